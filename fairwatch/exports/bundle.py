"""An audit record with all that an auditor needs to check it, as one confidential archive."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from posixpath import dirname, join, normpath
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pyarrow.compute as pc

from fairwatch import notify
from fairwatch.alerts.detection import detection_times
from fairwatch.analysis.audit.recompute import RECOMPUTED, CheckedFigure, CrossCheck
from fairwatch.counts.history import History
from fairwatch.domain.ledger import WrittenRecord
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import ALWAYS, DateRange
from fairwatch.exports import measured, stored, writing
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.policy import snapshot_text
from fairwatch.pipeline.preview import detection_lines
from fairwatch.pipeline.publish import gather_report, write_record
from fairwatch.pipeline.recompute import compare_with_rows
from fairwatch.reports import site
from fairwatch.reports.pages import record
from fairwatch.reports.report import Report
from fairwatch.support.files import replacing


def write_bundle(context: Context, days: DateRange, by: str, label: str) -> Path:
    """Write the record, and under its name the bundle; neither if the rows contradict them."""
    report = gather_report(context)
    part = report.of_segment(by, label).of_days(days)
    cross_check = compare_with_rows(context, part.history, days)
    written = write_record(context, days, by, label)
    with report.words.speaking():
        pages = dict(_pages(context, report, part, written, cross_check))
    files = {path: _without_dead_links(path, html, set(pages)) for path, html in pages.items()}
    files |= {f"tables/{name}.csv": _csv(tables) for name, tables in _tables(context, part)}
    columns = [
        [figure[at] for figure in cross_check.figures] for at in range(len(CheckedFigure._fields))
    ]
    files["tables/recomputed.csv"] = _csv([pa.table(columns, CheckedFigure._fields)])
    files["configuration.json"] = snapshot_text(context).encode()
    sums = (f"{sha256(content).hexdigest()}  {path}\n" for path, content in sorted(files.items()))
    files["SHA256SUMS"] = "".join(sums).encode()
    target = context.workspace.root / "bundles" / f"confidential-{Path(written.page).stem}.zip"
    with replacing(target) as stream, ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return target


def _pages(
    context: Context, report: Report, part: Report, written: WrittenRecord, cross_check: CrossCheck
) -> Iterator[tuple[str, bytes]]:
    pages, alone = site.pages_of(report), {"is_alone": True, "is_confidential": True}
    days, config = (written.first, written.last), context.workspace.config
    of_record = record.values(part, days)
    incidents = [
        alert
        for alert in of_record["alerts"]
        if alert.breached or report.handling(alert).acknowledged
    ]
    in_force = report.in_force(ALWAYS)
    plan = in_force | {
        "detection": detection_lines(report.words, list(detection_times(report.history))),
        "channels": [(notify.channel_key(channel), channel) for channel in config.notify],
    }
    contents = {
        "record": written,
        "incidents": incidents,
        "segment": part.history.segment_name,
        "cross_check": cross_check,
        "left_out": [
            name
            for name, metric in METRICS.items()
            if name not in RECOMPUTED and not context.workspace.lacks_for(metric)
        ],
    }
    yield "index.html", pages.render("bundle.html", contents | alone, "index.html")
    # The checksum is that of this copy, which lacks only the links to pages outside the archive.
    yield written.page, (context.workspace.reports / written.page).read_bytes()
    yield "plan.html", pages.render("plan.html", plan | alone)
    yield "changes.html", pages.render("changes.html", in_force | alone)
    for alert in incidents:
        own_pages, values = site.alert_page(report, alert)
        yield alert.page, own_pages.render("alert.html", values | alone, alert.page)


def _tables(context: Context, part: Report) -> Iterator[tuple[str, Iterable[pa.Table]]]:
    names = [name for name, metric in METRICS.items() if metric.is_daily or not part.history.by]
    yield "counts", [measured.counts(part.history)]
    yield "metrics", [measured.metrics(part.history, names)]
    verdicts, alerts = (
        _of_segment(part.history, each(context)) for each in (stored.verdicts, stored.alerts)
    )
    yield "verdicts", [verdicts]
    yield "alerts", [alerts]
    yield (
        "events",
        (each.filter(pc.is_in(each["alert"], alerts["id"])) for each in stored.events(context)),
    )
    yield "changes", stored.changes(context)
    yield "loads", stored.loads(context)


def _of_segment(history: History, tables: Iterable[pa.Table]) -> pa.Table:
    """Without the rows of other segments, if the record is of one."""
    own = (pc.field("by") == history.by) & (pc.field("segment") == history.segment_name)
    table = pa.concat_tables(tables)
    return table.filter(pc.field("by").is_null() | own) if history.by else table


def _csv(tables: Iterable[pa.Table]) -> bytes:
    writing.write(tables, "csv", content := BytesIO())
    return content.getvalue()


def _without_dead_links(path: str, html: bytes, present: set[str]) -> bytes:
    def kept(link: re.Match[str]) -> str:
        is_there = normpath(join(dirname(path), link[1])) in present or link[1].endswith(".csv")
        return link[0] if is_there else link[2]

    text = re.sub(r"(?s)<nav.*?</nav>", "", html.decode())
    return re.sub(r"""(?s)<a [^>]*?href=["']([^"']*)["'][^>]*>(.*?)</a>""", kept, text).encode()
