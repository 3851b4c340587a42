"""What selection and its errors mean for the people concerned."""

from msgspec import structs

from fairwatch.config import Workspace
from fairwatch.config.schema import Wording

_AMAS = Wording(
    selected="being put in group A, and so being refused most support",
    outcome="finding lasting work in time",
    false_positive="someone who needed help and did not get it: the job seeker's cost",
    false_negative="help given to someone who did not need it: the agency's cost",
)
_PLAIN = Wording(
    selected="getting the model's positive decision, which may be a benefit or a burden",
    outcome="that the predicted event happened",
    false_positive="someone who was selected although the predicted event did not follow",
    false_negative="someone who was not selected although the predicted event followed",
)


def wording(workspace: Workspace) -> Wording:
    """The owner's words, then AMAS's if it is among the models, then neutral ones."""
    config = workspace.config
    is_amas = any(model.kind.startswith("amas") for model in config.models.values())
    own = {key: text.rstrip(". ") for key, text in structs.asdict(config.wording).items() if text}
    return structs.replace(_AMAS if is_amas else _PLAIN, **own)


def listed(words: list[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def plural(n: int, one: str, many: str = "") -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
