"""Training, listing, comparing and explaining models."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import fairwatch
from fairwatch.cli.common import (
    as_flow,
    as_of_option,
    direct_option,
    end_with,
    labelled,
    say,
    say_table,
    workspace_option,
)

if TYPE_CHECKING:
    from fairwatch.models.explanation import Explanation


@click.command()
@click.argument("names", metavar="[MODEL]...", nargs=-1)
@workspace_option
@as_of_option
@direct_option
def train(folder: Path, names: tuple[str, ...], as_of: date | None, direct: bool) -> None:
    """Fit new versions of these models, or of all, up to training.until.

    A new version scores the people who register from today. Earlier decisions stand.
    """
    summary = None if direct else as_flow(folder, "training", models=list(names), as_of=as_of)
    end_with(summary or fairwatch.Monitor(folder).train(*names, as_of=as_of))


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
    plan: dict[str, Any] = {"seed": seed, "repeats": repeats, "where": list(where), "as_of": as_of}
    summary = None if direct else as_flow(folder, "audit", **plan)
    end_with(summary or fairwatch.Monitor(folder).audit(**plan))


@click.command()
@workspace_option
def models(folder: Path) -> None:
    """List the models and their versions."""
    states, rows = fairwatch.Monitor(folder).models(), []
    for name, kind, fitted, state, _ in states:
        training: tuple[object, ...] = ("",) * 5
        if fitted:
            span, people = f"{fitted.since} to {fitted.until}", f"{fitted.people:,}"
            training = (fitted.version, fitted.trained_on, span, people, fitted.data_digest)
        rows.append((name, kind, *training, state))
    say_table(
        ("model", "kind", "version", "trained on", "training span", "people", "data", "state"), rows
    )
    for model in states:
        for warning in model.cautions:
            say(f"{model.name}: {warning}", label="Warning", colour="yellow")


@click.command()
@click.argument("id")
@click.option("--letter", is_flag=True, help="Write a page for the person concerned, as HTML.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="For the letter.  [default: standard output]",
)
@workspace_option
def explain(folder: Path, id: str, letter: bool, output: Path | None) -> None:
    """Show one registration's scores, term by term, and what would alter them."""
    if output and not letter:
        raise click.UsageError("-o is for --letter.")
    if letter and not output and sys.stdout.isatty():
        raise click.UsageError("A letter is HTML. Name a file with -o FILE.")
    if letter:
        html = fairwatch.Monitor(folder).letter(id, output)
        return say(str(output), label="Letter") if output else click.echo(html.encode())
    registered, simulated, explanations = fairwatch.Monitor(folder).explain(id)
    say(labelled(f"Registration {id} of {registered}", simulated))
    for explanation in explanations:
        say()
        _say_explanation(explanation)
    return None


def _say_explanation(result: "Explanation") -> None:
    verdicts = ("not selected", "selected", "unscored", "not scored")
    line = verdicts[result.decision] + (f": {result.reason}" if result.reason else "")
    if result.decision < 2:
        line += " (calculated)" if result.basis == "calculated" else " (as issued)"
    if result.by_rule is not None:
        line += f". By the rule: {verdicts[result.by_rule]}"
    if result.score is not None and result.threshold is not None:
        distance = result.score - result.threshold
        side = f"{abs(distance):.3f} {'above' if distance > 0 else 'below'}"
        side = side if distance else "exactly on"
        line += f". The score {result.score:.3f} is {side} the threshold {result.threshold:g}."
    name = f"{result.model}, by {result.uses}" if result.uses else result.model
    say(line, label=name + (f" v{result.version}" if result.version else ""))
    if result.terms:
        unit = "log odds" if any(term.contribution for term in result.terms) else ""
        rows = [
            (
                f"  {term.input}",
                term.value,
                "" if term.contribution is None else f"{term.contribution:+.3f}",
            )
            for term in result.terms
        ]
        say_table(("  input", "value", unit), rows)
    if result.terms and not result.reason:
        say(f"  {result.note}")
    for change in result.changes:
        score = "" if change.score is None else f" (score {change.score:.3f})"
        say(f"  With {change.input} = {change.value}: {verdicts[change.decision]}{score}.")
    if result.reason or result.changes or result.by_rule is not None:
        return
    if result.tried:
        say(f"  No single change that was tried alters this decision: {', '.join(result.tried)}.")
    elif result.is_external:
        say("  fairwatch cannot rerun this model, so it cannot say what would alter the decision.")
    else:
        say("  No other values were tried: none of its inputs is listed under `changeable`.")


COMMANDS = (train, audit, models, explain)
