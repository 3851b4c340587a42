"""A first fairwatch.toml, guessed from a file's columns."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from fairwatch.config import shipped_formula
from fairwatch.config.feeds import FILE_NAME, ROW_NUMBER
from fairwatch.config.schema import ColumnKind
from fairwatch.config.workspace import MOST_GROUPS
from fairwatch.domain.labels import fold
from fairwatch.domain.metrics import Selection
from fairwatch.domain.periods import DAY, Period, last_day
from fairwatch.sources import names
from fairwatch.sources.draft import decisions, groups, words
from fairwatch.sources.draft.ending import ending_of
from fairwatch.sources.draft.groups import MOST_CODES, is_group
from fairwatch.sources.draft.sample import SAMPLE_ROWS, ColumnSample, Sample, sample_of
from fairwatch.sources.draft.steps import take_steps
from fairwatch.sources.parsing.coarse_dates import coarse_date
from fairwatch.sources.parsing.day_numbers import ONLY_EXCEL
from fairwatch.support import toml

_MOST_VALUES = 30
_LONG_AGO = timedelta(days=100)

Lines = Iterator[str]


def draft_config(path: Path, workspace_root: Path, selection: Selection | None = None) -> str:
    """A commented configuration for the file. It always loads; CHECK marks each guess to review.

    Raises `SourceError` if the file cannot be read.
    """
    path, root = path.resolve(), workspace_root.resolve()
    location = path.relative_to(root) if path.is_relative_to(root) else path
    draft = _Draft(sample_of(path, root), location.as_posix())
    return "\n".join(draft.lines(selection)) + "\n"


class _Draft:
    def __init__(self, sample: Sample, location: str) -> None:
        self._sample, self._location = sample, location
        self._free = sample.columns
        """The columns that have no role yet."""
        self._amas, self._inputs = _amas_inputs(sample.columns)
        self._results: dict[str, ColumnSample] = {}
        """The score, decision and outcome, by those words."""
        self._day = self._take_day()
        self._outcome = self._take_outcome()
        self._ending = self._day and ending_of(
            sample,
            self._day.header,
            self._outcome.header if self._outcome else None,
            self._period(),
        )
        self._selected: float | None = None
        """The share of people that the model selects."""

    def lines(self, selection: Selection | None) -> Lines:
        yield "# Drafted from a file's columns. Review each line marked CHECK, then run"
        yield "# `fairwatch check`.\n"
        yield 'name = "Fairness monitor"'
        yield f'period = "{self._period()}"  # day, week, month, quarter or year'
        yield 'timezone = "UTC"  # CHECK: for example "Europe/Vienna"'
        question = 'is being selected a "benefit" or a "burden" for the person?'
        if known := selection or ("burden" if self._amas else None):
            yield f'selection = "{known}"  # {question.capitalize()}'
        else:
            yield f'# selection = "burden"  # CHECK: {question}'
        yield from self._registrations()
        yield from self._outcomes()
        if renamed := {n: c.header for n, c in self._inputs.items() if fold(c.header) != n}:
            yield "\n[columns]  # The headers of AMAS's inputs in your files."
            yield from (f"{name} = {toml.value(header)}" for name, header in renamed.items())
        models, compared = list(self._models()), list(self._groups())
        yield from compared or _example(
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
        remark, *keys = decisions.limit_for(self._selected)
        limit = ["[[limits]]", *keys, *self._by()]
        yield from (
            [f"\n# CHECK: {remark}", *limit] if models and compared else _example(remark, *limit)
        )

    def _take(self, pattern: str, fits: Callable[[ColumnSample], object]) -> ColumnSample | None:
        """The first free column whose header matches, and whose cells fit."""
        for column in self._free:
            if re.search(pattern, column.words) and fits(column):
                self._free = [other for other in self._free if other is not column]
                return column
        return None

    def _take_day(self) -> ColumnSample | None:
        def unless_birth(
            fits: Callable[[ColumnSample], object],
        ) -> Callable[[ColumnSample], object]:
            return lambda column: fits(column) and not re.search(words.BIRTH, column.words)

        return (
            self._take(words.DAY, unless_birth(_is_dated))
            or self._take("", unless_birth(_is_dated))
            or self._take(
                "", unless_birth(lambda c: c.unit not in (None, "year") and not c.numbers)
            )
            or self._take(f"{words.DAY}|{words.CALENDAR}", unless_birth(lambda c: c.unit))
            or self._take("dat(e|um)", unless_birth(bool))
        )

    def _registrations(self) -> Lines:
        key = (
            self._take(words.ID, lambda c: c.is_unique and not re.search(words.PERSON, c.words))
            or self._take(words.ID, lambda c: c.is_unique)
            or self._take("", lambda c: c.is_unique and not c.is_date and _is_serial(c))
        )
        yield "\n[registrations]"
        yield f'path = {toml.value(self._location)}  # or a pattern, such as "inbox/*.csv"'
        sheets, header = self._sample.sheets, self._sample.header
        if others := ", ".join(map(toml.value, sheets[1:])):
            yield f"sheet = {toml.value(sheets[0])}  # CHECK: the others are {others}"
        if header:
            yield "# CHECK: the file has no header row. Name its columns here, and alike below."
            yield f"header = {toml.value(header)}"
        if key:
            yield f"id = {toml.value(key.header)}  # CHECK: names one registration"
        else:
            yield f'id = "{ROW_NUMBER}"  # CHECK: no id was found, so rows are numbered'
        yield from self._date()
        if (ending := self._ending) and last_day(
            ending.last_day, self._period()
        ) < _today() - _LONG_AGO:
            yield f"once = true  # CHECK: the file ends on {ending.last_day}, and no more will come"
        person = self._take(words.PERSON, lambda c: re.search(words.ID, c.words))
        person = person or self._take(words.ID, lambda c: len(c.counts) > c.counts.total() / 2)
        if person:
            yield f"person = {toml.value(person.header)}  # One person may register several times."

    def _date(self) -> Lines:
        day, lacking = self._day, "CHECK: no column holds the day of registration, so"
        if not day and names.date_cell(self._location, None):
            yield f'date = "{FILE_NAME}"  # {lacking} the file\'s name gives it'
        elif not day:
            yield f"date = {_today() - DAY}  # {lacking} all rows get this one"
        else:
            yield f"date = {toml.value(day.header)}  # CHECK: the day of registration"
            if day.is_date and any(re.match(r"\d\d?[/-]", cell) for cell in day.counts):
                yield '# date_order = "dmy"  # CHECK: "dmy" if 03/04/2025 is in April, else "mdy"'
            if day.is_day_number and day.numbers and day.numbers[-1] < ONLY_EXCEL:
                yield '# epoch = "sas"  # CHECK: "sas" or "stata" from 1960, "unix" from 1970'

    def _period(self) -> Period:
        if self._day:
            return self._day.unit or "month"
        if not (cell := names.date_cell(self._location, None)):
            return "day"  # Only a period that is over can open a watch.
        named = coarse_date(cell)
        return named.unit if named else "month"

    def _take_outcome(self) -> ColumnSample | None:
        def observed(column: ColumnSample) -> bool:
            return not re.search(f"{words.SCORE}|{words.EARLIER}", column.words)

        return self._take(
            words.OUTCOME, lambda c: observed(c) and (c.is_yes_no or not c.counts)
        ) or self._take(words.OUTCOME, lambda c: observed(c) and (len(c.counts) <= 4 or c.numbers))

    def _outcomes(self) -> Lines:
        column = self._outcome
        is_there = self._ending.has_outcomes if self._ending else not self._day
        if column and column.counts and is_there:
            horizon = [
                "# CHECK: even the latest people have an outcome. If theirs may still change, give",
                '# the time that it takes to be final, such as "7 months".',
                'horizon = "0 days"',
            ]
        else:
            horizon = ['horizon = "7 months"  # CHECK: how long after registration it is known']
        name = f"column = {toml.value(column.header if column else 'reemployed')}"
        if column:
            self._results["outcome"] = column
        if column and (column.is_yes_no or not column.counts):
            yield from ("\n[outcomes]", f"{name}  # CHECK", *horizon)
            return
        meaning = ['positive = ["yes"]', 'negative = ["no"]']
        if column and column.numbers and len(column.counts) > 2:
            meaning = ["above = 0  # The outcome is yes where the number is above this."]
        elif column and len(column.known) == 2:
            meaning = [
                f"{key} = {toml.value([word])}"
                for key, word in zip(("positive", "negative"), column.known[::-1], strict=True)
            ]
        remark = "CHECK: to measure error rates too, say which outcomes are positive."
        yield from _example(
            remark if column else "With true outcomes, error rates are measured too.",
            "[outcomes]",
            name,
            *meaning,
            horizon[-1],
        )

    def _models(self) -> Lines:
        if self._amas:
            yield from ("\n[models.amas]", f'kind = "{self._amas}"', "live = true")
        score, decision, final, support = take_steps(self._take, has_model=bool(self._amas))
        if column := score or decision:
            yield from self._model(column, score, decision)
        if final or support:
            yield "\n[caseworkers]  # CHECK: what followed the model's decision"
        if final:
            yield from (f"decision = {toml.value(final.header)}", *decisions.as_model(final))
        if support:
            yield f"support = {toml.value(support.header)}"

    def _model(
        self, column: ColumnSample, score: ColumnSample | None, decision: ColumnSample | None
    ) -> Lines:
        self._results |= {k: c for k, c in (("score", score), ("decision", decision)) if c}
        self._selected = decisions.share_selected(score, decision)
        rule = "\n".join(
            decisions.of_score(score, decision) if score else decisions.as_model(column)
        )
        yield from (
            "\n[models.current]",
            'kind = "column"',
            f"column = {toml.value(column.header)}  # CHECK",
        )
        yield from (rule, "live = true")

    def _groups(self) -> Lines:
        renamed = {column.header: name for name, column in self._inputs.items()}
        for column in filter(is_group, self._free):
            yield from groups.tables(column, renamed.get(column.header, column.header))

    def _by(self) -> Lines:
        """Switched on only where the segments are large enough to be judged."""
        for column in self._free:
            is_place = re.search(words.PLACE, column.words) and not re.search(
                words.NO_PLACE, column.words
            )
            if (
                is_place
                and 2 <= len(column.counts) <= MOST_GROUPS
                and column.common
                and not is_group(column)
            ):
                is_large = len(column.cells) >= min(SAMPLE_ROWS, 500 * len(column.counts))
                line = f"by = {toml.value(column.header)}  # CHECK: judged inside each, too"
                yield line if is_large else f"# {line}"
                return

    def _features(self) -> Lines:
        found = []
        for column in self._free:
            if column.is_date or column in self._inputs.values() or not (kind := _kind(column)):
                continue
            line = f'{toml.key(column.header)} = "{kind}"'
            why = self._why_left_out(column)
            found.append(f"# {line}  # Left out: {why}." if why else line)
        if found:
            yield "\n[features]  # CHECK: stored, watched for drift, and used in training"
            yield from found

    def _why_left_out(self, column: ColumnSample) -> str | None:
        if restated := self._restated_by(column):
            return f"it restates the {restated}"
        if re.search(words.EARLIER, column.words):
            return None
        if re.search(words.OUTCOME, column.words) and not is_group(column):
            return "it may be an outcome"
        return "it may be a later decision" if re.search(words.LATER, column.words) else None

    def _restated_by(self, column: ColumnSample) -> str | None:
        """Such a feature would always drift, or seem to explain the whole of any gap."""
        if is_group(column):
            return None
        is_calendar = re.fullmatch(rf"(({words.DAY})\w* )?({words.CALENDAR})", column.words)
        if is_calendar or (self._day and column.follows_from(self._day)):
            return "date"
        for name, result in self._results.items():
            if column.follows_from(result) or result.follows_from(column):
                return name
        is_filled = ColumnSample("", [str(bool(cell)) for cell in column.cells])
        return "outcome" if self._outcome and self._outcome.follows_from(is_filled) else None


def _today() -> date:
    return datetime.now(UTC).date()


def _amas_inputs(columns: list[ColumnSample]) -> tuple[str | None, dict[str, ColumnSample]]:
    """The AMAS model whose inputs are all there, and the column of each."""
    for kind in ("amas-2018", "amas-youth"):
        inputs = shipped_formula(kind).inputs
        found = {
            name: column
            for name in inputs
            for column in columns
            if column.words == name.replace("_", " ")
            or re.fullmatch(words.AMAS_IN_GERMAN.get(name, name), column.words)
        }
        if len(found) == len(inputs):
            return kind, found
    return None, {}


def _is_dated(column: ColumnSample) -> bool:
    is_named = re.search(f"{words.DAY}|{words.CALENDAR}", column.words)
    return column.is_date or bool(is_named and column.is_day_number)


def _is_serial(column: ColumnSample) -> bool:
    """Whether cells that all differ look like ids, and not like amounts or times."""
    if column.is_whole:
        return column.numbers[-1] - column.numbers[0] < 2 * len(column.numbers)
    return not column.numbers and all(
        re.fullmatch(r"[\w-]*\d[\w-]*", cell) for cell in column.counts
    )


def _kind(column: ColumnSample) -> ColumnKind | None:
    """As a feature."""
    is_few = len(column.counts) <= MOST_CODES and column.common
    is_coded = is_group(column) and not re.search(words.AGE, column.words)
    if (is_coded or re.search(words.CODE, column.words)) and (
        column.is_whole or not column.numbers
    ):
        return "category" if is_few else None
    if re.search(words.ID, column.words):
        return None
    if column.numbers and not column.is_yes_no:
        return "number"
    return "category" if is_few and len(column.counts) <= _MOST_VALUES else None


def _example(remark: str, *lines: str) -> list[str]:
    return [f"\n# {remark}", *(f"# {line}" for line in lines)]
