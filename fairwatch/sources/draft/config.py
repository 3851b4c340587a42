"""A first fairwatch.toml, guessed from a file's columns."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from fairwatch.config import shipped_formula
from fairwatch.config.workspace import Attribute
from fairwatch.domain.labels import YES, fold
from fairwatch.domain.metrics import Selection
from fairwatch.sources.draft.sample import ColumnSample, sample_columns
from fairwatch.support import toml

_COMMON = 10
"""A value that fewer rows share is never written into the draft."""
_MOST_VALUES = 30
_AGE_BANDS = (25, 50)

_ID = r"\b(id|key|nr|no|number|case|fall)\b|nummer|kennung"
_PERSON = r"person|client|customer|kunde|svnr"
_DAY = r"regist|vormerk|zugang|meld|screen|claim|appl|start|beginn|created|^dat(e|um)$"
_BIRTH = r"birth|\bdob\b|geburt"
_OUTCOME = r"outcome|label|target|re ?employ|rehired|recid|default|success|erfolg|ergebnis|^y$"
_SCORE = r"score|prob|risk|chance|predict|prognose"
_DECISION = r"decision|predict|select|admit|approv|accept|entscheid|amas|segment"
_AGE = r"\b(age|alter)\b"
_GROUP = (
    rf"gender|\bsex\b|geschlecht|\brace\b|ethni|citizen|national|staats|migra|religio|{_AGE}|"
    r"altersgruppe|disab|impair|behinder|beeinträcht|care dut|betreuungspf"
)
_GERMAN = {
    "gender": "geschlecht|sex",
    "age": "alter",
    "citizenship": "staatsbürgerschaft|staatsangehörigkeit|staatengruppe",
    "education": "ausbildung|bildung",
    "care_duties": "betreuungspflicht(en)?",
    "health_impairment": "beeinträchtigt|(gesundheitliche )?beeinträchtigung",
    "occupation": "beruf(sgruppe)?",
    "region_type": "rgs typ|regionstyp",
    "prior_cases": "geschäftsfälle",
    "measures": "massnahmen?",
}

Lines = Iterator[str]


def draft_config(path: Path, workspace_root: Path, selection: Selection | None = None) -> str:
    """A commented configuration for the file. It always loads; CHECK marks each guess to review.

    Raises `SourceError` if the file cannot be read.
    """
    path, root = path.resolve(), workspace_root.resolve()
    location = path.relative_to(root) if path.is_relative_to(root) else path
    return (
        "\n".join(_Draft(sample_columns(path, root)).lines(location.as_posix(), selection)) + "\n"
    )


class _Draft:
    def __init__(self, columns: list[ColumnSample]) -> None:
        self._free = columns
        """The columns that have no role yet."""
        self._amas, self._inputs = _amas_inputs(columns)

    def lines(self, location: str, selection: Selection | None) -> Lines:
        yield "# Drafted from a file's columns. Review each line marked CHECK, then run"
        yield "# `fairwatch check`.\n"
        yield 'name = "Fairness monitor"'
        yield 'period = "month"  # day, week, month, quarter or year'
        yield 'timezone = "UTC"  # CHECK: for example "Europe/Vienna"'
        question = 'is being selected a "benefit" or a "burden" for the person?'
        if known := selection or ("burden" if self._amas else None):
            yield f'selection = "{known}"  # {question.capitalize()}'
        else:
            yield f'# selection = "burden"  # CHECK: {question}'
        yield from self._registrations(location)
        yield from self._outcomes()
        if renamed := {n: c.header for n, c in self._inputs.items() if fold(c.header) != n}:
            yield "\n[columns]  # The headers of AMAS's inputs in your files."
            yield from (f"{name} = {toml.value(header)}" for name, header in renamed.items())
        models, groups = list(self._models()), list(self._groups())
        yield from groups or _example(
            "No column looks like a group.", "[groups.gender]", 'reference = "male"'
        )
        yield from models or _example(
            "No column looks like a score or a decision.",
            "[models.current]",
            'kind = "column"',
            'column = "score"',
            "threshold = 0.66",
            "live = true",
        )
        yield from self._features()
        limit = ["[[limits]]", 'metric = "spd"', "within = 0.10"]
        remark = "Alert when a group's selection rate is over 10 points from its reference's."
        yield from (
            [f"\n# CHECK: {remark}", *limit] if models and groups else _example(remark, *limit)
        )

    def _take(self, words: str, fits: Callable[[ColumnSample], object]) -> ColumnSample | None:
        """The first free column whose header has one of the words, and whose cells fit."""
        for column in self._free:
            if re.search(words, _words(column)) and fits(column):
                self._free = [other for other in self._free if other is not column]
                return column
        return None

    def _registrations(self, location: str) -> Lines:
        def dated(column: ColumnSample) -> bool:
            return column.is_date and not re.search(_BIRTH, _words(column))

        day = self._take(_DAY, dated) or self._take("", dated) or self._take("dat(e|um)", bool)
        key = (
            self._take(_ID, lambda c: c.is_unique and not re.search(_PERSON, _words(c)))
            or self._take(_ID, lambda c: c.is_unique)
            or self._take(_ID, lambda c: len(c.counts) > c.counts.total() / 2)
            or self._take("", lambda c: c.is_unique and all(n % 1 == 0 for n in c.numbers))
        )
        yield "\n[registrations]"
        yield f'path = {toml.value(location)}  # or a pattern, such as "inbox/*.csv"'
        for name, column, meaning in (
            ("id", key, "names one registration"),
            ("date", day, "the day of registration"),
        ):
            header, lacking = (column.header, "") if column else (name, "; none was found")
            yield f"{name} = {toml.value(header)}  # CHECK: {meaning}{lacking}"
        if person := self._take(_PERSON, lambda c: re.search(_ID, _words(c))):
            yield f"person = {toml.value(person.header)}  # One person may register several times."
        if day and any(re.match(r"\d\d?[/-]", cell) for cell in day.counts):
            yield '# date_order = "dmy"  # CHECK: "dmy" if 03/04/2025 is in April, else "mdy"'

    def _outcomes(self) -> Lines:
        horizon = 'horizon = "7 months"  # CHECK: how long after registration an outcome is known'

        def observed(column: ColumnSample) -> bool:
            return not re.search(_SCORE, _words(column))

        if column := self._take(_OUTCOME, lambda c: observed(c) and (c.is_yes_no or not c.counts)):
            yield from ("\n[outcomes]", f"column = {toml.value(column.header)}  # CHECK", horizon)
            return
        column = self._take(_OUTCOME, lambda c: observed(c) and len(c.counts) <= 4)
        yield from _example(
            "With true outcomes, error rates are measured too.",
            "[outcomes]",
            f"column = {toml.value(column.header if column else 'reemployed')}",
            'positive = ["yes"]',
            'negative = ["no"]',
            horizon,
        )

    def _models(self) -> Lines:
        if self._amas:
            yield from ("\n[models.amas]", f'kind = "{self._amas}"', "live = true")
        if column := self._take(_SCORE, lambda c: c.numbers and not c.is_yes_no):
            scores = column.numbers
            middle = float(f"{scores[len(scores) // 2]:.2g}")
            threshold = 0.66 if scores[0] >= 0 and scores[-1] <= 1 else middle
            rule = f"threshold = {threshold}  # CHECK: selected means score > threshold"
        elif column := self._take(_DECISION, lambda c: len(c.counts) <= 5 and _common(c)):
            chosen = [value for value in _common(column) if fold(value) in YES] or ["yes"]
            values = ", ".join(
                map(toml.value, chosen if column.is_yes_no else [min(_common(column))])
            )
            rule = f"positive = [{values}]  # CHECK: the values that mean selected"
        else:
            return
        yield from (
            "\n[models.current]",
            'kind = "column"',
            f"column = {toml.value(column.header)}",
        )
        yield from (rule, "live = true")

    def _groups(self) -> Lines:
        names = {column.header: name for name, column in self._inputs.items()}
        for column in self._free:
            if not re.search(_GROUP, _words(column)):
                continue
            table = f"\n[groups.{toml.key(names.get(column.header, column.header))}]"
            remark = "# CHECK: others are compared with this, the commonest"
            if re.search(_AGE, _words(column)) and column.numbers and len(column.counts) > 5:
                sizes = Counter(bisect_right(_AGE_BANDS, age) for age in column.numbers)
                if sum(size >= _COMMON for size in sizes.values()) > 1:
                    labels = Attribute("", "", bands=_AGE_BANDS).band_labels
                    band = labels[sizes.most_common()[0][0]]
                    yield from (table, f"bands = {list(_AGE_BANDS)}")
                    yield f"reference = {toml.value(band)}  {remark}"
            elif len(column.counts) <= 10 * _MOST_VALUES and (common := _common(column)):
                yield from (table, f"reference = {toml.value(common[0])}  {remark}")

    def _features(self) -> Lines:
        found = []
        for column in self._free:
            if column.is_date or re.search(_ID, _words(column)) or column in self._inputs.values():
                continue
            if column.numbers and not column.is_yes_no:
                found.append(f'{toml.key(column.header)} = "number"')
            elif len(column.counts) <= _MOST_VALUES and _common(column):
                found.append(f'{toml.key(column.header)} = "category"')
        if found:
            yield "\n[features]  # CHECK: stored, watched for drift, and used in training"
            yield from found


def _amas_inputs(columns: list[ColumnSample]) -> tuple[str | None, dict[str, ColumnSample]]:
    """The AMAS model whose inputs are all there, and the column of each."""
    for kind in ("amas-2018", "amas-youth"):
        inputs = shipped_formula(kind).inputs
        found = {
            name: column
            for name in inputs
            for column in columns
            if _words(column) == name.replace("_", " ")
            or re.fullmatch(_GERMAN.get(name, name), _words(column))
        }
        if len(found) == len(inputs):
            return kind, found
    return None, {}


def _words(column: ColumnSample) -> str:
    return fold(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", column.header))


def _common(column: ColumnSample) -> list[str]:
    return [value for value, count in column.counts.most_common() if count >= _COMMON]


def _example(remark: str, *lines: str) -> list[str]:
    return [f"\n# {remark}", *(f"# {line}" for line in lines)]
