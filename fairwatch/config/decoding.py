"""TOML files to typed tables, with errors that name the key and the nearest valid one."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from fairwatch.domain.errors import ConfigError
from fairwatch.support.text import decode

T = TypeVar("T")

_TOML_WORDS = {
    " | null": "",
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list in [brackets]",
    "`object`": "a table",
    "`date`": "a date such as 2024-12-31",
    " matching regex '\\\\S'": " that is not empty",
}


def decode_file(path: Path, kind: type[T]) -> T:
    try:
        return decode_table(tomllib.loads(decode(path.read_bytes())), kind)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigError(f"{path.name}: {error}") from None


def decode_table(data: Mapping[str, Any], kind: type[T], place: str = "") -> T:
    """Raises `ValueError`."""
    try:
        return _convert(data, kind)
    except msgspec.ValidationError:
        _find_fault(data, kind, place)
        raise


def as_table(section: object) -> dict[str, Any]:
    """The plain data that `decode_table` would turn into this again."""
    return msgspec.to_builtins(section, enc_hook=str, builtin_types=[date])


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them."""
    known = list(known)
    near = get_close_matches(word.lower(), known, n=1)
    if near:
        return f'Did you mean "{near[0]}"?'
    return f"Known: {', '.join(known)}." if known else "None is configured."


def _convert(data: Any, kind: Any) -> Any:
    return msgspec.convert(data, kind, dec_hook=lambda own_type, text: own_type.parse(str(text)))


def _find_fault(data: Any, kind: Any, place: str) -> None:
    """Raise for the innermost value that does not fit. msgspec's own message omits table names."""
    try:
        _convert(data, kind)
        return
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `.*", "", str(error))
    shape = inspect.type_info(kind)
    options = shape.types if isinstance(shape, inspect.UnionType) else (shape,)
    tables = [option for option in options if isinstance(option, inspect.StructType)]
    if tables and isinstance(data, dict):
        _find_fault_in_table(data, tables, place)
    elif isinstance(shape, inspect.DictType) and isinstance(data, dict):
        for key, value in data.items():
            _find_fault(value, kind.__args__[1], f"{place}.{key}")
    elif isinstance(shape, inspect.VarTupleType) and isinstance(data, list):
        for number, value in enumerate(data, 1):
            _find_fault(value, kind.__args__[0], f"{place} no. {number}")
    if isinstance(options[0], inspect.LiteralType):
        problem = f'"{data}" is not valid. {suggestion(str(data), map(str, options[0].values))}'
    elif not isinstance(data, dict | list) and problem.startswith("Expected"):
        problem = f"{problem.split(', got')[0]}, not {data!r}."
    for word, plain in _TOML_WORDS.items():
        problem = problem.replace(word, plain)
    raise ValueError(f"{place.lstrip('.')}: {problem}")


def _find_fault_in_table(
    data: dict[str, Any], tables: list[inspect.StructType], place: str
) -> None:
    where = f"[{place.lstrip('.')}]" if place else "the top level"
    table = tables[0]
    if table.tag_field:
        kinds = {str(option.tag): option for option in tables}
        kind = str(data.get(table.tag_field, ""))
        if kind not in kinds:
            raise ValueError(f'{where}: kind "{kind}" is unknown. {suggestion(kind, kinds)}')
        table = kinds[kind]
    fields = {field.encode_name: field for field in msgspec.structs.fields(table.cls)}
    for key, value in data.items():
        if key in fields:
            _find_fault(value, fields[key].type, f"{place}.{key}")
        elif key != table.tag_field:
            raise ValueError(f'unknown key "{key}" in {where}. {suggestion(key, fields)}')
    for key, field in fields.items():
        if field.required and key not in data:
            raise ValueError(f'{where} needs the key "{key}".')
