"""Templates to files. Every value is escaped, and every page is replaced whole."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, select_autoescape
from markupsafe import Markup, escape

from fairwatch import __version__
from fairwatch.config import Workspace
from fairwatch.domain.periods import day_name
from fairwatch.reports.wording import sentence, wording
from fairwatch.support.files import replacing

if TYPE_CHECKING:
    from fairwatch.reports.figures import Figures


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairwatch.reports"),
        autoescape=select_autoescape(["html"]),
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"day": day_name, "sentence": sentence, "code": _with_code}
    return environment


def _with_code(text: str) -> Markup:
    """Commands in backticks are set as code."""
    return Markup(re.sub(r"`(fairwatch [^`]*)`", r"<code>\1</code>", str(escape(text))))


class Pages:
    def __init__(self, workspace: Workspace, as_of: date, figures: "Figures | None" = None) -> None:
        self._folder = workspace.reports
        self._common = {
            "config": workspace.config,
            "as_of": as_of,
            "figures": figures,
            "words": wording(workspace),
            "version": __version__,
        }

    def write(self, name: str, template: str, values: Mapping[str, Any]) -> Path:
        """`name` is relative to the reports folder."""
        place = {"page": name, "root": "../" * name.count("/")}
        html = templates().get_template(template).render(self._common | place | dict(values))
        with replacing(self._folder / name) as file:
            file.write(html.encode(errors="replace"))
        return self._folder / name
