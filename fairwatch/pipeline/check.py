"""`check`: load every source as a run would, into a store that is thrown away."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date

from msgspec import structs

from fairwatch import notify
from fairwatch.config import Workspace
from fairwatch.config.feeds import OUTCOME, Feed
from fairwatch.domain.errors import ConfigError, FairwatchError, PassingError
from fairwatch.domain.labels import MISSING, YES, fold, twins
from fairwatch.domain.load import Load, share_if_unsound
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import day_name
from fairwatch.models.kinds.column import Column
from fairwatch.models.kinds.onnx import Onnx
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.guard import check_policy
from fairwatch.pipeline.intake import Intake
from fairwatch.pipeline.load import require_clarity, take_in
from fairwatch.pipeline.opening import working_on
from fairwatch.pipeline.trial import trial_decisions
from fairwatch.storage import columns, loads, runs
from fairwatch.storage.opening import trial_store
from fairwatch.storage.vocabulary import spellings

Values = dict[str, Counter[str]]
"""How often each text stands in a category column."""
_EXAMPLES = 3


@dataclass
class Checked:
    """These lines may quote cells, so they are for the terminal alone."""

    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    exit_status: int = 0

    def fail(self, problem: str, exit_status: int) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
        self.exit_status = max(self.exit_status, exit_status)


def check(workspace: Workspace) -> Checked:
    checked, has_store = Checked(), workspace.store_path.exists()
    _check_afresh(workspace, checked, has_store=has_store)
    if has_store:
        with working_on(workspace, "check", None) as context:
            if fault := check_policy(context):
                checked.fail(fault, 2)
            else:
                _check_next_run(context, checked)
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
    for table, given in (("models", workspace.config.models), ("groups", workspace.config.groups)):
        if not given:
            checked.notes.append(f"There is no [{table}.NAME] table, so no decisions are compared.")
    if not workspace.config.limits:
        checked.notes.append("There are no [[limits]], so no fairness alert can open.")
    return checked


def _check_afresh(workspace: Workspace, checked: Checked, *, has_store: bool) -> None:
    """Every file, loaded or not. What a store has already settled is left to `_check_next_run`."""
    if has_store:
        lenient = structs.replace(workspace.config.registrations, allow_redating=True)
        workspace = replace(
            workspace, config=structs.replace(workspace.config, registrations=lenient)
        )
    with trial_store(workspace) as store:
        context = Context(workspace, store, workspace.now().date())
        for feed in context.feeds():
            intake = _try(context, feed, checked, asks=not has_store)
            _describe(context, intake, checked)
        values: Values = defaultdict(Counter)
        for column, text, uses in spellings(store):
            values[column][text] = uses
        _check_values(workspace, checked, values)
        for feed in context.feeds():
            _check_columns(context, feed, checked, values)
        if not checked.problems:
            _check_decisions(context, checked)
        if workspace.config.spells:
            spans = [
                f"from {day_name(first)} up to {day_name(last)}"
                if first > date.min
                else f"up to {day_name(last)}"
                for first, last in context.reader().spells.covered
            ]
            reach = f"windows {', or '.join(spans)}" if spans else "no window yet"
            checked.lines.append(f"The spells give outcomes for {reach}.")


def _check_next_run(context: Context, checked: Checked) -> None:
    with context.store.transaction(is_trial=True):
        for feed in context.feeds():
            _try(context, feed, checked, asks=True)


def _try(context: Context, feed: Feed, checked: Checked, *, asks: bool) -> Intake:
    intake = Intake(context, feed, runs.next_number(context.store))
    try:
        result = take_in(context, intake)
        for name, reason in result.problems.items():
            checked.fail(f"{reason} {intake.private.get(name, '')}".strip(), 1)
        if asks:
            checked.notes += result.notes
            require_clarity(context.store, feed, replace(result, problems={}))
    except (ConfigError, PassingError) as error:
        checked.fail(f"{error} {error.private}".strip(), error.exit_status)
    return intake


def _describe(context: Context, intake: Intake, checked: Checked) -> None:
    feed, rejects = intake.stage.feed, loads.reject_counts(context.store)
    if feed.source.path and not (intake.stage.loads or intake.refused or intake.put_off):
        checked.notes.append(f'No file matches {feed.name}.path = "{feed.source.path}" yet.')
    for load in sorted(intake.stage.loads.values(), key=lambda load: load.name):
        line = f"{load.name}: {load.rows:,} rows"
        if cells := sum(rejects[load.load].values()):
            line += f", {cells:,} rejects"
        if days := intake.days.get(load.load):
            line += f", dated {day_name(days[0])} to {day_name(days[1])}"
        checked.lines.append(line)
        checked.lines += [
            f"    row {row}, {column or 'whole row'}: {reason}"
            for row, column, reason in loads.first_rejects(context.store, load.load, _EXAMPLES)
        ]
        faults = list(_wholly_rejected(feed, load, rejects[load.load]))
        if not faults and (share := share_if_unsound([load])):
            faults.append(
                f"{share:.0%} of its rows have a reject, which is too many for sound figures. "
                "If a cell only means that the value is not known, list it under [values] as "
                '"(missing)".'
            )
        for fault in faults:
            checked.fail(f"{load.name}: {fault}", 1)


def _wholly_rejected(feed: Feed, load: Load, rejects: dict[str | None, int]) -> Iterator[str]:
    if load.rejected and not load.rows:
        yield "every row is rejected."
    for column in feed.fields:  # A young cohort's outcomes may all read "pending".
        if column.required or column.name == OUTCOME:
            continue
        if 0 < load.rows <= rejects.get(column.header, 0):
            yield f'every cell of column "{column.header}" is rejected.'


def _check_columns(context: Context, feed: Feed, checked: Checked, values: Values) -> None:
    """Those without any usable cell in the whole feed."""
    own = [load for load in loads.in_force(context.store) if load.feed == feed.name]
    rejects = loads.reject_counts(context.store)
    for column in feed.fields if any(load.rows for load in own) else ():
        is_rejected = any(rejects[load.load].get(column.header) for load in own)
        if column.words is not None:
            if is_rejected and not any(column.words & {*twins(fold(t))} for t in values[OUTCOME]):
                found = ", ".join(text for text, _ in values[OUTCOME].most_common(6))
                checked.fail(
                    f'No cell of column "{column.header}" is an outcome (found: {found}). List its '
                    "words under [outcomes], as positive = [...] and negative = [...].",
                    1,
                )
        elif not columns.has_values(context.store, feed, column):
            if not is_rejected and not column.has_role:
                checked.notes.append(f'Column "{column.header}" is empty in every row.')
            elif is_rejected and not any(column.header in problem for problem in checked.problems):
                checked.fail(f'Every filled cell of column "{column.header}" is rejected.', 1)


def _check_decisions(context: Context, checked: Checked) -> None:
    try:
        for line, fault in trial_decisions(context):
            checked.lines.append(line)
            if fault:
                checked.fail(fault, 1)
    except FairwatchError as error:
        checked.fail(str(error), error.exit_status)


def _check_values(workspace: Workspace, checked: Checked, values: Values) -> None:
    def lacking(column: str, labels: set[str]) -> str | None:
        """The column's commonest values, if it has some and none of `labels` is among them."""
        found = values[fold(column)]
        if found and not labels & {MISSING, *workspace.labels(column, found)}:
            return ", ".join(text for text, _ in found.most_common(12))
        return None

    for name, attribute in workspace.attributes.items():
        if not attribute.bands and (found := lacking(attribute.column, {attribute.reference})):
            reference = workspace.config.groups[name].reference
            place = f'is not in column "{attribute.column}" (found: {found})'
            checked.fail(f'fairwatch.toml: reference "{reference}" {place}.', 2)
    for name, timeline in workspace.timelines.items():
        model = timeline.on(workspace.now().date()).settings
        if isinstance(model, Onnx) and (last := model.last_class(workspace)):
            checked.notes.append(f'A higher score of {name} speaks for the class "{last}".')
        for read in filter(None, [model.decided_in, model.issued_in]):
            if fold(read.column) in map(fold, workspace.config.features):
                checked.notes.append(
                    f'"{read.column}" holds the decisions of {name}, so it would seem to explain '
                    "every gap. Take it out of [features]."
                )
        if isinstance(model, Column) and model.positive:
            labels = {workspace.label(model.column, word) for word in model.positive}
            if found := lacking(model.column, labels | set(YES) if labels & set(YES) else labels):
                checked.notes.append(
                    f"{name} selects nobody: no value is positive (found: {found})."
                )
    checked.notes += _uncovered(workspace, values)
    checked.notes += _unknown_exceptions(workspace, values)


def _unknown_exceptions(workspace: Workspace, values: Values) -> Iterator[str]:
    attributes = [workspace.attributes[name] for name in workspace.plain_attributes]
    known = {MISSING}
    for attribute in attributes:
        texts = attribute.band_labels if attribute.bands else values[fold(attribute.column)]
        known.update(workspace.labels(attribute.column, texts))
    for by in workspace.segmentations:
        known.update(workspace.labels(by, values[fold(by)]))
    for word in (word for limit in workspace.config.limits for word in limit.excepted):
        labels = {workspace.label(attribute.column, word) for attribute in attributes}
        if len(known) > 1 and not labels & known and " & " not in str(word):
            yield f'A limit has except = ["{word}"], but no group is called that.'


def _uncovered(workspace: Workspace, values: Values) -> Iterator[str]:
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
