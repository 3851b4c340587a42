"""A workspace, and all that can be done with it."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, Self

from fairwatch import exports
from fairwatch.analysis.audit.trials import AuditPlan
from fairwatch.api.arguments import Day, Id, as_day, as_selection, as_texts, day_or_none
from fairwatch.api.frames import as_file
from fairwatch.config import CONFIG_FILE, Workspace
from fairwatch.demo import amas_config, write_demo
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.ledger import LedgerEntry
from fairwatch.domain.load import Load
from fairwatch.domain.metrics import Selection
from fairwatch.exports import writing
from fairwatch.exports.bundle import write_bundle
from fairwatch.models.loading import load_workspace
from fairwatch.pipeline import (
    alert,
    check,
    deliver,
    erase,
    gate,
    letter,
    models,
    night,
    policy,
    preview,
    publish,
    retention,
    status,
    withdraw,
)
from fairwatch.pipeline.check import Checked
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.models import Explained, ModelState
from fairwatch.pipeline.opening import as_last_run
from fairwatch.pipeline.status import Status
from fairwatch.pipeline.summary import AlertSummary, Summary
from fairwatch.sources import draft_config
from fairwatch.storage import loads
from fairwatch.support.files import make_private_folder, replacing

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


class Monitor:
    """A folder with fairwatch.toml. Each method does what the command of that name does.

    Every call reads the configuration afresh, and holds the workspace's lock only while it lasts.
    A wrong configuration or argument raises `ConfigError`, and any other fault `FairwatchError`.
    """

    def __init__(self, folder: str | PathLike[str] = ".") -> None:
        self.folder = Path(folder).resolve()

    def __repr__(self) -> str:
        return f"Monitor({str(self.folder)!r})"

    @classmethod
    def init(
        cls,
        folder: str | PathLike[str],
        sample: str | PathLike[str] | None = None,
        *,
        selection: Selection | None = None,
    ) -> Self:
        """Write a commented fairwatch.toml: for AMAS, or drafted from the file `sample`."""
        monitor = cls(folder)
        path = monitor.folder / CONFIG_FILE
        if path.exists():
            raise ConfigError(f"{path} exists. Edit it, or name another folder.")
        if sample:
            text = draft_config(Path(sample), monitor.folder, as_selection(selection))
        else:
            text = amas_config(date((date.today() - timedelta(days=365)).year - 1, 12, 31))
        make_private_folder(monitor.folder / "inbox")
        with replacing(path) as file:
            file.write(text.encode())
        return monitor

    @classmethod
    def demo(cls, folder: str | PathLike[str]) -> Self:
        """A workspace of simulated registrations, ready to run. One that is there is kept."""
        monitor = cls(folder)
        if (monitor.folder / CONFIG_FILE).exists() and monitor._workspace().config.simulated:
            log.info("%s holds a demo already.", folder)
        elif monitor.folder.exists() and any(monitor.folder.iterdir()):
            raise ConfigError(f"{folder} is not empty. Name a new folder for the demo.")
        else:
            log.info("Simulating two years of young job seekers ...")
            make_private_folder(monitor.folder)
            write_demo(monitor.folder, date.today())
        return monitor

    def check(self) -> Checked:
        """Read the configuration and every source, and store nothing."""
        return check.check(self._workspace())

    def run(self, as_of: Day | None = None) -> Summary:
        """Do one night's work, without Prefect. A failed step is among the summary's `problems`."""
        return night.run_night(self._workspace(), day_or_none(as_of))

    def train(self, *names: str, as_of: Day | None = None) -> Summary:
        """Load what is new, and fit new versions of these models or of all."""
        return night.run_training(self._workspace(), as_texts(names), day_or_none(as_of))

    def audit(
        self,
        *,
        seed: int = AuditPlan.seed,
        repeats: int = AuditPlan.repeats,
        where: Sequence[str] = (),
        as_of: Day | None = None,
    ) -> Summary:
        """Load what is new, and repeat the study. Each item of `where` is COLUMN=VALUE."""
        plan = AuditPlan(seed, repeats, (where,) if isinstance(where, str) else tuple(where))
        return night.run_audit(self._workspace(), plan, day_or_none(as_of))

    def preview(self, config: str | PathLike[str] | None = None) -> preview.Preview:
        """What this configuration, or the one in that file, would have found on the stored rows."""
        tried = load_workspace(self.folder, Path(config) if config else None)
        with self._last_run("preview") as context:
            return preview.preview(context, tried)

    def gate(
        self, data: "pd.DataFrame | str | PathLike[str]", model: str | None = None
    ) -> gate.Gate:
        """Judge a DataFrame or a file against the limits. It needs no id, date or store."""
        if isinstance(data, str | PathLike):
            return gate.gate(self._workspace(), Path(data), model)
        with as_file(data) as file:
            return gate.gate(self._workspace(), file, model)

    def export(
        self, table: str, *, model: str | None = None, alert: str | None = None
    ) -> "pd.DataFrame":
        """One of the tables that docs/commands.md lists, as the last run left it.

        "rules" may name a `model`. "review" needs a `model` and an `alert`.
        """
        with self._last_run("export") as context:
            return writing.as_frame(exports.export(context, table, model=model, alert=alert))

    def export_to(
        self,
        target: str | PathLike[str] | BinaryIO,
        table: str,
        format: writing.Format | None = None,
        *,
        model: str | None = None,
        alert: str | None = None,
    ) -> None:
        """Write a table a part at a time. By default the format is the file's ending, or CSV."""
        which = {"model": model, "alert": alert}
        if table == "review" and isinstance(target, str | PathLike):
            self._require_outside_reports(target, "The list names people")
        with self._last_run("export") as context:
            if not isinstance(target, str | PathLike):
                return exports.write(context, table, format or "csv", target, **which)
            format = format or writing.format_of(Path(target))
            # The collector runs as another user, and this file withholds what a page withholds.
            with self._replacing(context, Path(target), is_public=format == "prometheus") as file:
                return exports.write(context, table, format, file, **which)

    def status(self) -> Status:
        with self._last_run("status") as context:
            return status.status(context)

    def alerts(self, *, resolved: bool = False) -> list[AlertSummary]:
        """The open alerts and, if asked, the resolved ones too. The most pressing come first."""
        with self._last_run("alerts") as context:
            return status.listed_alerts(context, resolved=resolved)

    def acknowledge(self, id: str, *, note: str = "", by: str | None = None) -> AlertSummary:
        """Stop an alert's reminders. `by` is the login's name unless it is given."""
        with self._last_run("alerts") as context:
            return alert.handle(context, *as_texts([id]), note=note, actor=by, until=None)

    def silence(self, id: str, *, until: Day, reason: str, by: str | None = None) -> AlertSummary:
        """Send nothing about an alert up to a date."""
        with self._last_run("alerts") as context:
            return alert.handle(
                context, *as_texts([id]), note=reason, actor=by, until=as_day(until)
            )

    def test_channels(self) -> dict[str, str | None]:
        """Send a test message to each channel. Returns the failure, or None, by its name."""
        return deliver.try_channels(self._workspace())

    def models(self) -> list[ModelState]:
        with self._last_run("models") as context:
            return list(models.model_states(context))

    def explain(self, id: Id) -> Explained:
        """One registration's scores, term by term, and the single changes that would alter them."""
        with self._last_run("explain") as context:
            return models.explain_person(context, *as_texts([id]))

    def letter(self, id: Id, target: str | PathLike[str] | None = None) -> str:
        """A page for the person concerned, as HTML. It is written only to `target`, if given."""
        if target:
            self._require_outside_reports(target, "A letter is about one person")
        with self._last_run("explain") as context:
            html = letter.letter(context, *as_texts([id]))
            if target:
                with self._replacing(context, Path(target)) as file:
                    file.write(html)
        return html.decode()

    def record(
        self,
        first: Day | None = None,
        last: Day | None = None,
        *,
        segment: str | None = None,
        bundle: bool = False,
    ) -> Path:
        """Write a dated audit record for exactly these days, and return its path.

        With a `segment` such as "office=Graz", it covers only that. With `bundle`, the path is that
        of a confidential archive, which adds the plan, the ledger, the incidents and exact tables.
        """
        with self._last_run("record") as context:
            scope = publish.scope_of_record(context, day_or_none(first), day_or_none(last), segment)
            if bundle:
                return write_bundle(context, *scope)
            return context.workspace.reports / publish.write_record(context, *scope).page

    def restate(self, reason: str, *, by: str | None = None) -> list[LedgerEntry]:
        """Accept that the edited settings were true all along. The next run applies them."""
        with self._last_run("restate") as context:
            return policy.restate(context, reason, by)

    def drop_expired(self) -> int:
        """Drop the rows past `retention` now, without the grace period. Returns how many."""
        with self._last_run("forget") as context:
            return retention.drop_expired(context)

    def forget(
        self, *ids: Id, by: Literal["registration", "person"] | None = None
    ) -> erase.Forgotten:
        """Erase people from the store, and never load them again."""
        with self._last_run("forget") as context:
            return erase.forget(context, as_texts(ids), by)

    def withdraw(self, *files: str | PathLike[str], outdated: bool = False) -> list[Load]:
        """Take out these files and, if asked, the loads of a former source or without a column."""
        with self._last_run("withdraw") as context:
            return withdraw.withdraw(context, as_texts(files), outdated=outdated)

    def reinstate(self, *files: str | PathLike[str]) -> list[Load]:
        """Undo `withdraw`: the next run loads these files again."""
        with self._last_run("withdraw") as context:
            return withdraw.reinstate(context, as_texts(files))

    def _require_outside_reports(self, target: str | PathLike[str], because: str) -> None:
        if Path(target).resolve().is_relative_to((self.folder / "reports").resolve()):
            raise ConfigError(f"{because}, so it must stay out of reports/.")

    def _replacing(
        self, context: Context, path: Path, *, is_public: bool = False
    ) -> AbstractContextManager[BinaryIO]:
        inputs = [load.name for load in loads.all_loads(context.store)]
        kept = {self.folder / name for name in (CONFIG_FILE, context.store.path.name, *inputs)}
        if path.resolve() in map(Path.resolve, kept):
            raise ConfigError(f"{path} belongs to the workspace. Name another file.")
        return replacing(path, is_public=is_public)

    def _workspace(self) -> Workspace:
        return load_workspace(self.folder)

    def _last_run(self, purpose: str) -> AbstractContextManager[Context]:
        return as_last_run(self._workspace(), purpose)
