"""Where an address leads, and how to speak of it without giving it away."""

import os
import re

from fairwatch.config.schema import Address, Channel
from fairwatch.domain.errors import FairwatchError
from fairwatch.support.digest import digest

_PASSWORD = re.compile(r"(?<=://)([^:/?]*):[^/?]*@")


def channel_key(channel: Channel) -> str:
    """The name under which a channel is stored and shown. A new password does not change it."""
    if name := channel.name or channel.url_env:
        return name
    url = _PASSWORD.sub(r"\1@", (channel.url or "").strip(), count=1)
    scheme = re.match(r"[a-z][a-z0-9]{0,19}(?=://)", url.lower())
    return f"{scheme[0] if scheme else 'url'}-{digest(url)[:8]}"


def url_of(address: Address, place: str) -> str:
    url = os.environ.get(address.url_env, "") if address.url_env else address.url or ""
    if not url.strip():
        raise FairwatchError(
            f"{place}: the variable {address.url_env} is not set. Put the URL in it, in the "
            "environment that fairwatch runs in."
        )
    return url.strip()
