"""Plain data as TOML, for lines that users are to read or paste."""

import json
import re
from collections.abc import Mapping
from typing import Any


def value(data: Any) -> str:
    if isinstance(data, Mapping):
        return "{" + ", ".join(_pairs(data)) + "}"
    if isinstance(data, list | tuple):
        return "[" + ", ".join(map(value, data)) + "]"
    if isinstance(data, str | bool):
        # JSON's escapes are TOML's, but TOML also forbids a bare DEL.
        return json.dumps(data, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(data)


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else value(name)


def table(header: str, data: Mapping[str, Any]) -> str:
    return "\n".join([header, *_pairs(data)])


def _pairs(data: Mapping[str, Any]) -> list[str]:
    return [f"{key(name)} = {value(item)}" for name, item in data.items() if item is not None]
