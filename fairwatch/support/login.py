"""Who is running this."""

import getpass
import os


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return f"user {os.getuid()}"
