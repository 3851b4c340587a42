"""Training, listing, comparing and explaining models."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairwatch.cli.common import (
    as_of_option,
    direct_option,
    say,
    say_table,
    workspace_in,
    workspace_option,
)
from fairwatch.cli.running import say_summary
from fairwatch.domain.errors import ConfigError

if TYPE_CHECKING:
    from fairwatch.models import Explanation


@click.command()
@click.argument("names", metavar="[MODEL]...", nargs=-1)
@workspace_option
@as_of_option
@direct_option
def train(folder: Path, names: tuple[str, ...], as_of: date | None, direct: bool) -> None:
    """Fit new versions of these models, or of all, up to training.until.

    A new version scores the people registered after that date. Earlier scores stand.
    """
    from fairwatch.flows import run_training
    from fairwatch.pipeline import jobs

    workspace = workspace_in(folder)
    summary = jobs.train(folder, names, as_of) if direct else run_training(workspace, names, as_of)
    say_summary(summary)
    sys.exit(summary.exit_status)


@click.command()
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--repeats", type=click.IntRange(1, 200), default=10, show_default=True, help="Splits in all."
)
@click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="Also judge the models among these people.  [default: measures=none, for AMAS]",
)
@workspace_option
@as_of_option
@direct_option
def audit(
    folder: Path, seed: int, repeats: int, where: tuple[str, ...], as_of: date | None, direct: bool
) -> None:
    """Repeat the study on your data: all models on a 70/30 split, on one page."""
    from fairwatch.flows import run_audit
    from fairwatch.pipeline import jobs

    workspace, plan = workspace_in(folder), jobs.AuditPlan(seed, repeats, where)
    summary = jobs.audit(folder, plan, as_of) if direct else run_audit(workspace, plan, as_of)
    say_summary(summary)
    sys.exit(summary.exit_status)


@click.command()
@workspace_option
def models(folder: Path) -> None:
    """List the models and their versions."""
    from fairwatch.pipeline.context import as_last_run
    from fairwatch.pipeline.training import model_states

    with as_last_run(workspace_in(folder), "models") as context:
        states = model_states(context)
    say_table(
        ("model", "kind", "version", "trained on", "training span", "people", "data", "state"),
        (
            (state.name, state.kind)
            + (
                (
                    own.version,
                    own.trained_on,
                    f"{own.since} to {own.until}",
                    f"{own.people:,}",
                    own.data_digest,
                )
                if (own := state.fitted)
                else ("",) * 5
            )
            + (state.state,)
            for state in states
        ),
    )
    for state in states:
        for warning in state.cautions:
            say(f"{state.name}: {warning}", label="Warning", colour="yellow")


@click.command()
@click.argument("id")
@workspace_option
def explain(folder: Path, id: str) -> None:
    """Show one registration's scores, term by term, and what would alter them."""
    from fairwatch.pipeline.context import as_last_run

    with as_last_run(workspace_in(folder), "explain") as context:
        found = [person for _, person in context.reader().by_id(id.strip()) if len(person)]
        if not found:
            raise ConfigError(f'No registration with the id "{id}" is stored. Ids are exact.')
        explanations = context.panel().explain(found[0])
    simulated = " (simulated data)" * context.workspace.config.simulated
    say(f"Registration {id} of {found[0].day[0]}{simulated}")
    for explanation in explanations:
        say()
        _say_explanation(explanation)


def _say_explanation(own: "Explanation") -> None:
    verdicts = ("not selected", "selected", "unscored", "not scored")
    line = verdicts[own.decision] + (f": {own.reason}" if own.reason else "")
    if own.score is not None and own.threshold is not None:
        distance = own.score - own.threshold
        side = f"{abs(distance):.3f} {'above' if distance > 0 else 'below'}"
        line += f". The score {own.score:.3f} is {side} the threshold {own.threshold:g}."
    say(line, label=own.model + (f" v{own.version}" if own.version else ""))
    if own.terms:
        say_table(
            ("  input", "value", "log odds" if any(t.contribution for t in own.terms) else ""),
            (
                (
                    f"  {t.input}",
                    t.value,
                    "" if t.contribution is None else f"{t.contribution:+.3f}",
                )
                for t in own.terms
            ),
        )
    if own.terms and not own.reason:
        say(f"  {own.note}")
    for change in own.changes:
        score = "" if change.score is None else f" (score {change.score:.3f})"
        say(f"  With {change.input} = {change.value}: {verdicts[change.decision]}{score}.")
    if own.terms and not own.changes and not own.reason:
        say("  No single change to a changeable input alters this decision.")


COMMANDS = (train, audit, models, explain)
