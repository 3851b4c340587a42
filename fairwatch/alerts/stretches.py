"""One comparison over some days."""

from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured, count
from fairwatch.domain.facts import Rates, Stretch
from fairwatch.domain.figures import Fraction
from fairwatch.domain.metrics import Metric
from fairwatch.domain.periods import DateRange
from fairwatch.limits.scope import Comparison


def stretch_of(
    history: History, metric: Metric, about: Comparison, days: DateRange
) -> Stretch | None:
    """None where it has no value that may be shown."""
    found = measured(history, metric, about, days)
    if not history.disclosure.shows(found):
        return None
    days = days[0], history.last_with_people(about.model, days)
    reference = history.counterpart_name(
        about.attribute, counterpart_of(history, metric, about, days)
    )
    return Stretch(days, found.figure(), reference)


def measured(history: History, metric: Metric, about: Comparison, days: DateRange) -> Measured:
    return history.measure_days(*about[:2], metric, days).at(about.group)


def rates_of(history: History, metric: Metric, about: Comparison, days: DateRange) -> Rates:
    pair = [about.group, counterpart_of(history, metric, about, days)]
    return rates_in(metric, history.counts_on(*about[:2], days)[pair])


def rates_in(metric: Metric, sides: Counts) -> Rates:
    """Of the counts of a group and of the one that it is set against."""
    rates = []
    for rate in metric.rates if metric.has_evidence else ():
        ours, theirs = map(
            Fraction, count(sides, rate.hits).tolist(), count(sides, rate.among).tolist()
        )
        rates.append((ours, theirs))
    return tuple(rates)


def counterpart_of(history: History, metric: Metric, about: Comparison, days: DateRange) -> int:
    return history.counterpart(*about[:2], metric, about.group, days)
