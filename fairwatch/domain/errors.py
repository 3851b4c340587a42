"""The errors that users are meant to read. Each gives the place, the value and the remedy."""

import traceback
from pathlib import Path


class FairwatchError(Exception):
    """A step failed. The message is safe for logs: it holds no person's values and no secret.

    `private` may hold a person's value. Only `check` shows it.
    """

    exit_status = 1

    def __init__(self, message: str, *, private: str = "") -> None:
        super().__init__(message)
        self.private = private

    def __reduce__(self) -> tuple[type["FairwatchError"], tuple[str]]:
        # Prefect pickles the exception of a failed flow.
        return type(self), (str(self),)


class ConfigError(FairwatchError):
    """The configuration, or the way a command was called, is wrong."""

    exit_status = 2


class SourceError(FairwatchError):
    """A file or query cannot be loaded. Nothing of it is stored; other sources go on."""


class PassingError(FairwatchError):
    """A fault that may be gone in a moment, such as a database that does not answer."""


class StoreError(FairwatchError):
    """The store cannot be opened or written."""


def too_many_values(source: str, column: str, most: int) -> SourceError:
    return SourceError(
        f'{source}: column "{column}" has more than {most:,} different values, which is the '
        "limit. Is it an id? A number can be divided with bands = [...]."
    )


def safe_description(error: BaseException) -> str:
    """Describe any error without the row values that a library's message may quote."""
    if isinstance(error, FairwatchError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    package = Path(__file__).parents[1]
    places = [
        f" in {Path(frame.filename).relative_to(package)}, line {frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(package)
    ]
    return (
        f"Unexpected {type(error).__name__}{''.join(places[-1:])}. Its text may quote personal "
        "data; to see it, set FAIRWATCH_DEBUG=1 and use `fairwatch run --direct`."
    )
