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
        self._folder = workspace.reports
        self._shared = shared | {
            "workspace": workspace,
            "config": workspace.config,
            "as_of": as_of,
            "words": words,
            "show": words.show,
            "version": __version__,
        }

    def write(self, template: str, values: Mapping[str, Any], path: str = "") -> Path:
        """`path` is relative to the reports folder. By default it is the template's name."""
        path = path or template
        place = {"page": path, "root": "../" * path.count("/")}
        html = templates().get_template(f"pages/{template}").render(self._shared | place, **values)
        with replacing(self._folder / path) as file:
            file.write(html.encode(errors="replace"))
        return self._folder / path
