"""Templates to files. Every page is replaced whole."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from fairwatch.config import Workspace
from fairwatch.reports.templating import templates
from fairwatch.reports.words import Words
from fairwatch.support.files import replacing
from fairwatch.support.version import __version__


class Pages:
    def __init__(self, workspace: Workspace, as_of: date, words: Words, **shared: Any) -> None:
        """Every template also gets the values in `shared`."""
        self._folder, self._words = workspace.reports, words
        self._shared = {
            "workspace": workspace,
            "config": workspace.config,
            "as_of": as_of,
            "words": words,
            "show": words.show,
            "is_alone": False,
            "is_confidential": False,
            "version": __version__,
        } | shared

    def render(self, template: str, values: Mapping[str, Any], path: str = "") -> bytes:
        """`path` is relative to the reports folder. By default it is the template's name."""
        path = path or template
        place = {"page": path, "root": "../" * path.count("/")}
        with self._words.speaking():
            page = templates().get_template(f"pages/{template}")
            return page.render(self._shared | place, **values).encode(errors="replace")

    def write(self, template: str, values: Mapping[str, Any], path: str = "") -> Path:
        html, target = self.render(template, values, path), self._folder / (path or template)
        with replacing(target) as file:
            file.write(html)
        return target
