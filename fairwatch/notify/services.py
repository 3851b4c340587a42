"""What each kind of Apprise service is given."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, PersistentStoreMode
from apprise.common import OverflowMode
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.email import NotifyEmail
from apprise.plugins.mattermost import NotifyMattermost
from apprise.plugins.workflows import NotifyWorkflows

from fairwatch.domain.message import Message
from fairwatch.notify.parts import Piece, parts_of

ANSWER_SECONDS = 20
"""Apprise waits for 4, which a busy webhook or a mail server's spam check often passes."""
_LIVE_IN_CHAT = re.compile(r"@(?=\w)|<(?=\S)|\](?=\()")
"""The starts of mentions, of Slack's commands and of links under another name."""
_EMPHASIS = re.compile(r"[\\*~`|]|(?<![^\W_])_|_(?![^\W_])|^[#>]", re.MULTILINE)


def service_at(url: str) -> NotifyBase | None:
    asset = AppriseAsset(
        app_id="fairwatch",
        app_desc="fairwatch",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        interpret_emojis=False,
        storage_mode=PersistentStoreMode.MEMORY,
    )
    service = Apprise.instantiate(url, asset=asset)
    if service is None or not service.enabled:
        return None
    if not re.search(r"[?&]rto=", url):
        service.socket_read_timeout = ANSWER_SECONDS
    if isinstance(service, NotifyEmail) and not re.search(r"[?&]cto=", url):
        service.socket_connect_timeout = ANSWER_SECONDS  # For mail, this bounds every answer.
    return service


def mail_addresses(service: NotifyBase) -> list[str]:
    if not isinstance(service, NotifyEmail):
        return []
    named = [address for _, address in service.targets]
    return list(dict.fromkeys([*named, *sorted(service.cc), *sorted(service.bcc)]))


def address_only(service: NotifyBase, address: str) -> None:
    """Apprise counts a mail as failed for all if one recipient refuses it."""
    assert isinstance(service, NotifyEmail)
    name = next((name for name, target in service.targets if target == address), False)
    service.targets, service.cc, service.bcc = [(name, address)], set(), set()


def deliveries(service: NotifyBase, message: Message) -> list[Callable[[], bool]]:
    """Each sends one part of the message, and says whether the service took it."""
    parts = [Piece(" ".join(message.subject.split()), message.text)]
    form, overflow = NotifyFormat.TEXT, OverflowMode.UPSTREAM
    if isinstance(service, NotifyJSON):
        extras: dict[str, Any] = service.payload_extras
        extras["alerts"] = message.alerts
    elif _is_mail(service):
        # Apprise makes the plain-text part from the HTML, and takes no other.
        if service.resolve_format(NotifyFormat.HTML) == NotifyFormat.HTML:
            parts, form = [parts[0]._replace(body=message.html)], NotifyFormat.HTML
    else:
        fitted = parts_of(message, service.body_maxlen * 4 // 5)  # Escapes add length.
        parts = [Piece(_inert(service, title), _inert(service, body)) for title, body in fitted]
        overflow = OverflowMode.TRUNCATE
        if isinstance(service, NotifyWorkflows):
            parts = [Piece(title, _for_teams(body, message.links)) for title, body in parts]
            form, overflow = NotifyFormat.MARKDOWN, OverflowMode.UPSTREAM
    options = {"notify_type": message.tone, "body_format": form, "overflow": overflow}
    return [partial(service.notify, title=title, body=body, **options) for title, body in parts]


def _for_teams(body: str, links: Sequence[str]) -> str:
    """Teams runs single lines together, and shows a bare address as text."""

    def as_link(word: re.Match[str]) -> str:
        if word[0] not in links:
            return _EMPHASIS.sub(r"\\\g<0>", word[0])
        return f"[{word[0].rpartition('/')[2]}]({quote(word[0], safe=':/%?&=#@')})"

    return "\n\n".join(re.sub(r"\S+", as_link, line) for line in body.splitlines() if line)


def _is_mail(service: NotifyBase) -> bool:
    """Mail providers' own interfaces have a sender's address too."""
    senders = ("from_addr", "from_email")
    return isinstance(service, NotifyEmail) or any(hasattr(service, name) for name in senders)


def _inert(service: NotifyBase, text: str) -> str:
    """Apprise escapes markup for most services, but these two read even plain text as Markdown."""
    if isinstance(service, NotifyDiscord | NotifyMattermost):
        text = _EMPHASIS.sub(r"\\\g<0>", text)
    return _LIVE_IN_CHAT.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
