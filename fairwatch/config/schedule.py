"""The one reading of `schedule`, by which `serve` runs and `status` judges."""

from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim

from fairwatch.config.schema import Config


def next_runs(config: Config, after: datetime, count: int) -> list[datetime]:
    """A time that a clock change skips comes an hour later; one that it repeats comes once.

    Raises `CronSimError` if the schedule cannot be read.
    """
    zone = ZoneInfo(config.timezone)
    on_the_clock = CronSim(config.schedule, after.astimezone(zone).replace(tzinfo=None))
    moments = (time.replace(tzinfo=zone).astimezone(UTC) for time in on_the_clock)
    return list(islice((moment.astimezone(zone) for moment in moments if moment > after), count))
