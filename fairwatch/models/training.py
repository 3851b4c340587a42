"""Making a new version of a trained model."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from hashlib import sha256
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.schema import ColumnKind
from fairwatch.config.timeline import own_keys
from fairwatch.counts.direction import aims_at_negatives
from fairwatch.counts.measure import tally
from fairwatch.domain.cells import POSITIVE, SELECTED, UNSCORED
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.people import Categories, People
from fairwatch.models.cautions import MANY_BY_LOT, cautions_for
from fairwatch.models.kind import (
    PostProcessor,
    Trained,
    TrainingData,
    TrainingSpan,
)
from fairwatch.models.reading import parts_of
from fairwatch.models.scorer import ScoreCache, Scorer
from fairwatch.models.versions import Version, usable_versions
from fairwatch.support.digest import digest

TOO_GOOD_AUC = 0.99
"""Nothing that is known at registration foretells a person's future so well."""


def training_order(workspace: Workspace) -> list[str]:
    """The trained models, with bases before the post-processors that rest on them."""
    models = workspace.config.models
    trained = [name for name, model in models.items() if isinstance(model, Trained)]
    return sorted(trained, key=lambda name: isinstance(models[name], PostProcessor))


def span_of(workspace: Workspace, name: str) -> TrainingSpan:
    model = workspace.config.models[name]
    assert isinstance(model, Trained)
    return model.span(workspace)


def settings_changed(workspace: Workspace, fitted: Fitted) -> bool:
    """Whether today's configuration would fit the model differently on the same rows."""
    return bool(changed_settings(workspace, fitted))


def changed_settings(workspace: Workspace, fitted: Fitted) -> list[str]:
    model, then = workspace.config.models.get(fitted.name), fitted.settings
    if not isinstance(model, Trained):
        return ["kind"]
    now = _settings(workspace, model)
    if then.get("aim") == 1:  # Versions up to format 5 store this where no aim was given.
        now.setdefault("aim", 1)
    return [key for key in now | then if now.get(key) != then.get(key)]


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Importing scikit-learn sets variables for OpenMP, which is loaded by the end of a fit."""
    absent = {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"} - set(os.environ)
    try:
        yield
    finally:
        for name in absent:
            os.environ.pop(name, None)


@_environment_kept()
def fit(
    workspace: Workspace,
    name: str,
    people: People,
    versions: Sequence[Fitted],
    *,
    until: date,
    trained_on: date,
    since: date = date.min,
) -> Fitted:
    """The next version of `name`, learned from `people`. Those before `since` only lend outcomes.

    The order of `people` makes no difference. Raises `FairwatchError` if they cannot support a fit.
    """
    model = workspace.config.models[name]
    assert isinstance(model, Trained)
    try:
        base = _base(workspace, model, versions)
        data = replace(_training_data(workspace, model, people, base), since=since)
        parameters, cautions = model.fit(data)
    except FairwatchError as error:
        raise FairwatchError(
            f"[models.{name}] cannot be trained on the registrations up to {until}: {error}. "
            "Change [training] or the model's table."
        ) from None
    own = data.people[data.people.day >= np.datetime64(since)]
    fitted = Fitted(
        name=name,
        version=1 + max((old.version for old in versions if old.name == name), default=0),
        kind=model.kind,
        settings=_settings(workspace, model),
        features=model.features_of(workspace, parameters),
        parameters=parameters
        | ({"base_version": base.number, "base_scores": base.scores} if base else {}),
        since=own.day.min().astype("datetime64[D]").item(),
        until=until,
        people=len(own),
        data_digest="",
        trained_on=trained_on,
    )
    if read := parts_of(workspace.attributes, model.attributes_of(fitted)):
        fitted.parameters["attributes"] = _plain(read)
    scorer = usable_versions(workspace, [*versions, fitted])[name][-1].scorer
    return msgspec.structs.replace(
        fitted,
        cautions=(*cautions, *_cautions(scorer, own)),
        data_digest=_data_digest(data.people, scorer.inputs, fitted.settings.get("protect")),
    )


def _base(workspace: Workspace, model: Trained, versions: Sequence[Fitted]) -> Version | None:
    if not isinstance(model, PostProcessor):
        return None
    usable = usable_versions(workspace, versions)
    if model.base not in usable:
        raise FairwatchError(f'its base model "{model.base}" is not trained')
    return usable[model.base][-1]


def _training_data(
    workspace: Workspace, model: Trained, people: People, base: Version | None
) -> TrainingData:
    assert people.id_hash is not None
    rows = np.flatnonzero((people.outcome <= POSITIVE) | (not model.NEEDS_OUTCOMES))
    people = people[rows[np.argsort(people.id_hash[rows])]]
    if not len(people):
        raise FairwatchError(
            "nobody has a known outcome" if model.NEEDS_OUTCOMES else "there are none"
        )
    if base:
        people = people[ScoreCache(people).scored(base.scorer).decision != UNSCORED]
        if not len(people):
            raise FairwatchError("its base model scores none of them")
    if model.NEEDS_OUTCOMES and np.ptp(people.outcome) == 0:
        raise FairwatchError("everyone has the same outcome")
    seed = _seed(workspace)
    if base:
        return TrainingData(
            workspace, people, seed, ScoreCache(people).scored(base.scorer), base.scorer
        )
    return TrainingData(workspace, people, seed)


def _settings(workspace: Workspace, model: Trained) -> dict[str, Any]:
    """As JSON would return them. A learner's threshold shapes no fit; a base model's does."""
    config = workspace.config
    first = model.span(workspace).first
    settings = _plain(model)
    settings = own_keys(settings, ["threshold", "select"])
    settings["seed"] = _seed(workspace)
    settings["since"] = first.isoformat() if first > date.min else None
    settings["min_group_size"] = config.min_group_size
    settings |= _plain(model.shaped_by(workspace))
    if isinstance(model, PostProcessor):
        base = config.models[model.base]
        settings["base_kind"] = base.kind
        settings["base_digest"] = digest(
            _plain(base),
            workspace.formulas.get(model.base),
            _settings(workspace, base) if isinstance(base, Trained) else None,
        )
    return settings


def _seed(workspace: Workspace) -> int:
    return workspace.config.training.seed if workspace.config.training else 0


def _plain(table: object) -> dict[str, Any]:
    return own_keys(msgspec.json.decode(msgspec.json.encode(table)), ["live", "issued"])


def _cautions(scorer: Scorer, people: People) -> list[Caution]:
    from sklearn.metrics import roc_auc_score

    scored = ScoreCache(people).scored(scorer)
    known, auc = (people.outcome <= POSITIVE) & ~np.isnan(scored.score), np.nan
    if len(np.unique(people.outcome[known])) == 2:
        auc = roc_auc_score(people.outcome[known], scored.rank_by[known])
        if aims_at_negatives(tally(scored.decision, people.outcome)):
            auc = max(auc, 1 - auc)
    too_good = [Caution("too_good", float(auc))] if auc >= TOO_GOOD_AUC else []
    drawn = 0.0 if scored.by_lot is None else float(scored.by_lot.mean())
    by_lot = [Caution("by_lot", drawn)] if drawn >= MANY_BY_LOT else []
    return by_lot + cautions_for(float((scored.decision == SELECTED).mean()), auc) + too_good


def _data_digest(people: People, inputs: dict[str, ColumnKind], protect: str | None) -> str:
    """Of the ids, outcomes and values that the fit read."""
    assert people.id_hash is not None
    columns = [
        people.category(name) if kind == "category" else people.number(name)
        for name, kind in inputs.items()
    ]
    if protect:
        columns.append(people.groups[protect])
    content = sha256(people.id_hash.astype("<u8").tobytes() + people.outcome.astype("i1").tobytes())
    labels = []
    for column in columns:
        if isinstance(column, Categories):
            used = np.bincount(column.codes, minlength=len(column.labels)) > 0
            labels.append(list(compress(column.labels, used)))
            content.update((used.cumsum(dtype="<i4")).take(column.codes).tobytes())
        else:
            content.update(np.where(np.isnan(column), np.inf, column).astype("<f8").tobytes())
    return digest(list(inputs), labels, content.hexdigest())
