"""Delivery: a message to a channel through Apprise, and the heartbeat.

Addresses hold secrets, so errors name the channel and a cause from a fixed list, never the URL.
"""

from fairwatch.notify.addresses import channel_key
from fairwatch.notify.sending import check, heartbeat, recipients, send

__all__ = ["channel_key", "check", "heartbeat", "recipients", "send"]
