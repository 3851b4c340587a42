"""Counts are kept under folded labels. This gives them back the spelling that people use."""

from collections.abc import Iterable

from fairwatch.config import Workspace
from fairwatch.domain.labels import fold, narrow


class Names:
    def __init__(self, workspace: Workspace, spelled: Iterable[tuple[str, str, int]]) -> None:
        """`spelled` holds (folded column, text, uses). The configured or commonest one wins."""
        self._attributes = workspace.attributes
        self._names = {
            (column, fold(text)): " ".join(narrow(text).split())
            for column, text, _ in sorted(spelled, key=lambda found: (found[2], found[1]))
        }
        for column, spellings in workspace.spellings.items():
            self._names |= {(column, fold(name)): name for name in spellings.values()}

    def value(self, column: str, label: str) -> str:
        if column in self._attributes and self._attributes[column].column != column:
            return self.group(column, label)
        return self._names.get((fold(column), label), label)

    def conditions(self, conditions: Iterable[tuple[str, str]]) -> str:
        return " & ".join(f"{column} = {self.value(column, label)}" for column, label in conditions)

    def reference(self, attribute: str) -> str:
        return self.group(attribute, self._attributes[attribute].reference)

    def group(self, attribute: str, label: str) -> str:
        if attribute not in self._attributes:
            return label
        spec, parts = self._attributes[attribute], label.split(" & ")
        if len(spec.of) == len(parts):
            return " & ".join(map(self.group, spec.of, parts))
        return self._names.get((fold(spec.column), label), label)
