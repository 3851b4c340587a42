"""`check`: read the configuration and every source as a run would, and store nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow.compute as pc

from fairwatch import notify, sources
from fairwatch.config import Workspace
from fairwatch.config.columns import feeds_of
from fairwatch.config.feeds import Feed
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import FairwatchError, too_many_values
from fairwatch.domain.labels import MISSING, YES, fold
from fairwatch.domain.metrics import METRICS
from fairwatch.models.kinds.column import Column
from fairwatch.pipeline.guard import check_policy
from fairwatch.pipeline.load import most_values
from fairwatch.pipeline.opening import working_on
from fairwatch.support.progress import Progress

_EXAMPLES = 3


@dataclass
class Checked:
    """These lines may quote cells, so they are for the terminal alone."""

    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    exit_status: int = 0

    def fail(self, problem: str, exit_status: int) -> None:
        self.problems.append(problem)
        self.exit_status = max(self.exit_status, exit_status)


def check(workspace: Workspace) -> Checked:
    checked, values = Checked(), defaultdict[str, Counter[str]](Counter)
    for feed in feeds_of(workspace):
        try:
            _check_feed(workspace, feed, checked, values)
        except FairwatchError as error:
            checked.fail(f"{error} {error.private}".strip(), 1)
    _check_values(workspace, checked, values)
    if workspace.store_path.exists():
        with working_on(workspace, "check", None) as context:
            if fault := check_policy(context):
                checked.fail(fault, 2)
    for channel in workspace.config.notify:
        try:
            notify.check(channel)
        except FairwatchError as error:
            checked.fail(str(error), 2)
    for limit in workspace.config.limits:
        if not METRICS[limit.metric].has_evidence:
            checked.notes.append(f"The limit on {limit.metric} is watch-only: it never breaches.")
    if not workspace.selection:
        checked.notes.append(
            'Is being selected a "benefit" or a "burden"? Without selection = "..." at the top, '
            "pages cannot say who is worse off."
        )
    if not workspace.config.limits:
        checked.notes.append("There are no [[limits]], so no fairness alert can open.")
    return checked


def _check_feed(
    workspace: Workspace, feed: Feed, checked: Checked, values: dict[str, Counter[str]]
) -> None:
    origins: list[tuple[str, Iterable[Batch]]]
    if feed.source.url:
        pull = sources.Pull(workspace.root, feed, None)
        origins = [(pull.name, pull)]
    else:
        files = sources.find_files(workspace.root, feed)
        origins = [(file.name, sources.read_file(file, feed)) for file in files]
    if not origins:
        checked.notes.append(f'No file matches {feed.name}.path = "{feed.source.path}" yet.')
    categories = [column for column in feed.fields if column.kind == "category"]
    most, progress = most_values(workspace, feed), Progress()
    for name, batches in origins:
        rows, rejects, examples = 0, 0, []
        try:
            for batch in batches:
                rows, rejects = rows + len(batch.rows), rejects + len(batch.rejects)
                examples += batch.rejects.slice(0, _EXAMPLES).to_pylist()
                progress.report(f"{name}: {rows:,} rows read")
                for column in categories:
                    for found in pc.value_counts(batch.rows[column.key]).to_pylist():
                        values[column.name][found["values"] or ""] += found["counts"]
                    if len(values[column.name]) > most[column.key] + 1:
                        del values[column.name]
                        raise too_many_values(name, column.header, most[column.key])
        except FairwatchError as error:
            checked.fail(f"{error} {error.private}".strip(), 1)
            continue
        checked.lines.append(
            f"{name}: {rows:,} rows" + (f", {rejects:,} rejects" if rejects else "")
        )
        checked.lines += [
            f"    row {reject['row']}, {reject['column'] or 'whole row'}: {reject['reason']}"
            for reject in examples[:_EXAMPLES]
        ]


def _check_values(workspace: Workspace, checked: Checked, values: dict[str, Counter[str]]) -> None:
    def lacking(column: str, labels: set[str]) -> str | None:
        """The column's commonest values, if it has some and none of `labels` is among them."""
        found = values[fold(column)]
        if found and not labels & {workspace.label(column, text) for text in found}:
            return ", ".join(text or MISSING for text, _ in found.most_common(12))
        return None

    for name, attribute in workspace.attributes.items():
        if not attribute.bands and (found := lacking(attribute.column, {attribute.reference})):
            reference = workspace.config.groups[name].reference
            place = f'is not in column "{attribute.column}" (found: {found})'
            checked.fail(f'fairwatch.toml: reference "{reference}" {place}.', 2)
    for name, timeline in workspace.timelines.items():
        model = timeline.on(workspace.now().date()).settings
        if isinstance(model, Column) and model.positive:
            labels = {workspace.label(model.column, word) for word in model.positive}
            if found := lacking(model.column, labels | set(YES) if labels & set(YES) else labels):
                checked.notes.append(
                    f"{name} selects nobody: no value is positive (found: {found})."
                )
    checked.notes += _uncovered(workspace, values)


def _uncovered(workspace: Workspace, values: dict[str, Counter[str]]) -> Iterator[str]:
    for model, formula in workspace.formulas.items():
        for name, spec in formula.inputs.items():
            known = {MISSING, *(workspace.label(name, value) for value in spec.coefficients)}
            found = values[fold(name)].most_common()
            others = [text for text, _ in found if workspace.label(name, text) not in known]
            if others and spec.kind == "category" and spec.otherwise is None:
                yield (
                    f"{model} has no coefficient for {name} = {', '.join(others[:6])}, and leaves "
                    f"those people unscored. Your own codes can be mapped in [values.{name}]."
                )
