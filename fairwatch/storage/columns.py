"""Where a feed's fields are kept."""

from fairwatch.config.feeds import Feed, Field
from fairwatch.storage.store import Store, quote

_TYPES = {"key": "VARCHAR", "date": "DATE", "number": "DOUBLE", "category": "INTEGER"}


def column_name(field: Field) -> str:
    return field.name[1:] if field.has_role else field.key


def value_columns(feed: Feed) -> list[str]:
    """The quoted columns that make one version of a record differ from another."""
    return [quote(name) for name in map(column_name, feed.fields) if name != "id"]


def add_columns(store: Store, feed: Feed) -> None:
    present = {name for name, *_ in store.rows(f"DESCRIBE {feed.name}")}
    for field in feed.fields:
        if (name := column_name(field)) not in present:
            store.execute(f"ALTER TABLE {feed.name} ADD COLUMN {quote(name)} {_TYPES[field.kind]}")


def has_values(store: Store, feed: Feed, field: Field) -> bool:
    empty = " AND {0} <> 0" if field.kind == "category" else ""
    condition = f"{{0}} IS NOT NULL{empty}".format(quote(column_name(field)))
    return bool(store.rows(f"SELECT 1 FROM {feed.name} WHERE {condition} LIMIT 1"))
