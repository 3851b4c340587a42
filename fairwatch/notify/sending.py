"""Checking a channel, sending to it, and the heartbeat. Each raises `FairwatchError`."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from fairwatch.config.schema import Address, Channel
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.message import Message
from fairwatch.notify.addresses import channel_key, url_of
from fairwatch.notify.faults import Fault, fault_in, http_fault, overheard, persist

if TYPE_CHECKING:
    from apprise import NotifyBase

HEARTBEAT_TIMEOUT = 10
_MISTYPED = "(mistyped)"
"""It stands for the addresses that Apprise dropped. The others still get their mail."""


def check(channel: Channel) -> None:
    """Make sure that the URL is there and understood, without sending anything."""
    if _service(channel)[1]:
        raise _mistyped(channel)


def recipients(channel: Channel) -> list[str]:
    """The addresses of a mail to several, who are each sent their own. Otherwise one empty text."""
    from apprise.plugins.email import NotifyEmail

    from fairwatch.notify.services import mail_addresses

    service, has_dropped = _service(channel)
    found = mail_addresses(service)
    if has_dropped:
        return [*found, _MISTYPED] if isinstance(service, NotifyEmail) else ["", _MISTYPED]
    return found if len(found) > 1 else [""]


def send(channel: Channel, message: Message, recipient: str = "") -> None:
    from fairwatch.notify.services import address_only, deliveries

    if recipient == _MISTYPED:
        raise _mistyped(channel)
    service, _has_dropped = _service(channel)
    if recipient:
        address_only(service, recipient)
    for deliver in deliveries(service, message):
        if fault := persist(partial(_attempt, deliver)):
            to = f" to {recipient}" if recipient else ""
            raise FairwatchError(
                f"{_place(channel)}: the message was not delivered{to}: {fault.cause}. "
                "Try the channel with `fairwatch alerts test`."
            )


def _attempt(deliver: Callable[[], bool], said: list[str]) -> Fault | None:
    return None if deliver() else fault_in("\n".join(said))


def heartbeat(address: Address) -> None:
    import requests

    url = url_of(address, "[heartbeat]")
    if not url.lower().startswith(("http://", "https://")):
        raise FairwatchError("[heartbeat]: the URL must begin with https:// or http://.")

    def attempt(said: list[str]) -> Fault | None:
        with requests.get(url, timeout=HEARTBEAT_TIMEOUT, stream=True) as response:
            return None if response.ok else http_fault(response.status_code)

    if fault := persist(attempt):
        raise FairwatchError(f"[heartbeat]: the call failed: {fault.cause}. Check its URL.")


def _service(channel: Channel) -> tuple["NotifyBase", bool]:
    """And whether Apprise dropped a mail address, which it tells only its log."""
    from fairwatch.notify.services import service_at

    with overheard() as said:
        service = service_at(url_of(channel, _place(channel)))
    if service is None:
        raise FairwatchError(
            f"{_place(channel)}: Apprise does not understand the URL. Mail is "
            "mailtos://user:password@host?to=you@example.org, and a webhook is jsons://host/path."
        )
    return service, any(re.match(r"Dropped invalid .*email", line, re.IGNORECASE) for line in said)


def _mistyped(channel: Channel) -> FairwatchError:
    return FairwatchError(
        f"{_place(channel)}: one of the mail addresses in its URL is not valid, and gets nothing. "
        "Look for a missing @, or a comma in place of a dot."
    )


def _place(channel: Channel) -> str:
    return f'Channel "{channel_key(channel)}"'
