"""Repeat the study on the people whose outcomes are due. No model is stored."""

from datetime import date

from fairwatch.analysis.audit.trials import AuditPlan, repeat_study
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.publish import refresh_documents
from fairwatch.pipeline.summary import StepResult
from fairwatch.reports.pages.audit import values
from fairwatch.reports.rendering import Pages


def audit(context: Context, plan: AuditPlan) -> StepResult:
    workspace, as_of = context.workspace, context.as_of
    people = context.reader().read(date.min, workspace.due_through(as_of), id_hash=True)
    study = repeat_study(workspace, people, plan, as_of)
    words = context.words()
    with words.speaking():
        figures = values(workspace.as_on(as_of), context.names(), study)
    page = Pages(workspace, as_of, words).write("audit.html", figures)
    refresh_documents(context.as_counted())
    return StepResult(notes=study.notes, report=page)
