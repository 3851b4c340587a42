"""The stated limits on input. docs/sources.md lists them."""

from fairwatch.domain.errors import SourceError

MB = 1 << 20

COLUMNS = 5_000
LINE_BYTES = MB
CELL_BYTES = 1_000
CATEGORIES = 10_000
HEADER_ROWS = 100
"""How far down the header may stand."""

PACKING_RATIO = 200
ANY_RATIO_BYTES = 32 * MB
WORKBOOK_BYTES = 1024 * MB
SHEET_CELLS = 50_000_000


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise SourceError(
            f"it has {count:,} columns, and the limit is {COLUMNS:,}. Export only those in use."
        )


def check_unpacked(*, unpacked: int, packed: int) -> None:
    if unpacked > ANY_RATIO_BYTES + PACKING_RATIO * packed:
        raise SourceError(
            f"it unpacks to over {PACKING_RATIO} times its size, which is the limit. If it is "
            "really data, deliver it as a plain CSV file."
        )
