"""Repeat the study on the people whose outcomes are due. No model is stored."""

from datetime import date

from fairwatch.analysis.audit.trials import AuditPlan, repeat_study
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.reports.pages.audit import values
from fairwatch.reports.rendering import Pages
from fairwatch.reports.words import Words


def audit(context: Context, plan: AuditPlan) -> StepResult:
    workspace, as_of = context.workspace, context.as_of
    people = context.reader().read(date.min, workspace.due_through(as_of), id_hash=True)
    study = repeat_study(workspace, people, plan, as_of)
    pages = Pages(workspace, as_of, Words(workspace, study.disclosure))
    page = pages.write("audit.html", values(workspace.as_on(as_of), context.names(), study))
    return StepResult(notes=study.notes, report=page)
