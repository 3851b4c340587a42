"""Run as a program: `prefect server start`, which ends when its parent does."""

import os
import runpy
import threading


def _end_with_parent() -> None:
    """The parent holds the other end of standard input, which closes even on `kill -9`."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
