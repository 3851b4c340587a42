"""What a store from before the ledger lacks, and its migration cannot know: the configuration."""

import re
from datetime import date

from fairwatch.domain.ledger import WrittenRecord
from fairwatch.limits.evidence import with_proofs
from fairwatch.pipeline import count, deliver, policy
from fairwatch.pipeline.context import Context
from fairwatch.storage import alerts, ledger, state

_RECORD_NAME = re.compile(r"{0}-to-{0}-as-of-{0}\.html".format(r"(\d{4}-\d\d-\d\d)"))


def take_over(context: Context) -> None:
    """Put the first configuration that it meets on record, with its breaches and audit records."""
    store = context.store
    if not state.AWAITS_RECORD.read(store):
        return
    context = context.as_counted()
    pages = sorted(context.workspace.reports.glob("records/*.html"))
    with store.transaction():
        policy.put_on_record(context, is_settled=True)
        if count.is_current(context):
            alerts.save(store, list(with_proofs(context.history(), alerts.all_alerts(store))))
        deliver.note_listening(context)
        for page in pages:
            if found := _RECORD_NAME.fullmatch(page.name):
                first, last, as_of = map(date.fromisoformat, found.groups())
                ledger.add_records(
                    store, [WrittenRecord(f"records/{page.name}", first, last, as_of, 0, "")]
                )
        state.AWAITS_RECORD.write(store, False)
