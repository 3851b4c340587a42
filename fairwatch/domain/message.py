"""One message to one channel, in every form that a service may want."""

from dataclasses import dataclass
from typing import Any, Literal

Tone = Literal["info", "success", "warning", "failure"]


@dataclass(frozen=True)
class Message:
    subject: str
    html: str
    text: str
    alerts: list[dict[str, Any]]
    """The same news as plain data, for a webhook."""
    tone: Tone
    headlines: list[str]
    footer: str
    """For a service with little room: a line for each alert, and where to find the rest."""
    links: tuple[str, ...] = ()
    """The addresses of fairwatch's own pages in the text. No other may become a link."""
