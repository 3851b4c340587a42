"""What each kind of Apprise service is given."""

import re
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, PersistentStoreMode
from apprise.common import OverflowMode
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.email import NotifyEmail
from apprise.plugins.mattermost import NotifyMattermost

from fairwatch.domain.message import Message

CUT_SHORT = "\n... Cut short here: `fairwatch alerts` and the report list everything."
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
    return service if service is not None and service.enabled else None


def hand_over(service: NotifyBase, message: Message) -> bool:
    """Send exactly one message. True if the service took it."""
    title, body = " ".join(message.subject.split()), message.text
    form, overflow = NotifyFormat.TEXT, OverflowMode.UPSTREAM
    if isinstance(service, NotifyJSON):
        extras: dict[str, Any] = service.payload_extras
        extras["alerts"] = message.alerts
    elif _is_mail(service):
        # Apprise makes the plain-text part from the HTML, and takes no other.
        if service.resolve_format(NotifyFormat.HTML) == NotifyFormat.HTML:
            body, form = message.html, NotifyFormat.HTML
    else:
        title, body = _inert(service, title), _inert(service, body)
        room = service.body_maxlen * 4 // 5 - len(title) - len(CUT_SHORT)  # Escapes add length.
        if 0 < room < len(body) - len(CUT_SHORT):
            body = body[:room].rsplit("\n", 1)[0] + CUT_SHORT
        overflow = OverflowMode.TRUNCATE
    return service.notify(
        body=body, title=title, notify_type=message.tone, body_format=form, overflow=overflow
    )


def _is_mail(service: NotifyBase) -> bool:
    """Mail providers' own interfaces have a sender's address too."""
    senders = ("from_addr", "from_email")
    return isinstance(service, NotifyEmail) or any(hasattr(service, name) for name in senders)


def _inert(service: NotifyBase, text: str) -> str:
    """Apprise escapes markup for most services, but these two read even plain text as Markdown."""
    if isinstance(service, NotifyDiscord | NotifyMattermost):
        text = _EMPHASIS.sub(r"\\\g<0>", text)
    return _LIVE_IN_CHAT.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
