"""False alarms and delays of the breach detector and of simpler rules, on simulated counts.

Run `python -m benchmarks.evidence [runs]`. It exits 1 if a target is missed.
"""

import sys
import time
from dataclasses import dataclass, replace

import numpy as np

from fairwatch.counts.detector import Detector, Pair
from fairwatch.counts.intervals import Z
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS

YEAR = 365
START = np.datetime64("2020-01-01")
STEPS = (0.12, 0.15, 0.20, 0.35)


@dataclass(frozen=True)
class World:
    """People a day are Poisson. 40% have a positive outcome, which adds `skill` to their rate."""

    metric: str = "spd"
    limit: float = 0.10
    group: float = 250
    reference: float = 250
    rate: float = 0.3
    season: float = 0.0
    """How far rates swing over a year. Volumes then swing by half, in opposite directions."""
    skill: float = 0.0
    correlation: float = 0.0
    """Between the decisions of one cluster: 10 people of one group on one day."""
    wobble: float = 0.0
    """The standard deviation of each day's true gap."""
    monthly: bool = False
    """Each registration is dated on the last day of its 30."""

    def counts(self, rng, gaps):
        """The group's and the reference's daily cells, with the metric's true value at `gaps`."""
        wave = np.sin(2 * np.pi * (np.arange(len(gaps)) / YEAR + rng.random()))
        theirs = self.rate + self.season * wave
        ours = theirs + gaps + (self.wobble and rng.normal(0, self.wobble, len(gaps)))
        if self.metric == "di":
            ours = theirs * gaps
        if self.metric == "dis":
            ours = np.where(gaps > 0, theirs / (1 - gaps), theirs * (1 + gaps))
        swing = wave / 2 * (self.season > 0)
        return (
            self._cells(rng, self.group * (1 + swing), ours),
            self._cells(rng, self.reference * (1 - swing), theirs),
        )

    def _cells(self, rng, volume, rate):
        counts = np.zeros((len(rate), 12), int)
        if self.correlation:
            size = 1 / self.correlation - 1
            shape = (round(np.mean(volume) / 10), len(rate))
            selected = rng.binomial(10, rng.beta(rate * size, (1 - rate) * size, shape)).sum(axis=0)
            counts[:, cells.FP[0]], counts[:, cells.TN[0]] = selected, 10 * shape[0] - selected
            return counts
        for hit, miss, part, lift in (
            (cells.FP, cells.TN, 0.6, 0),
            (cells.TP, cells.FN, 0.4, self.skill),
        ):
            counts[:, hit[0]] = rng.poisson(volume * part * (rate + lift))
            counts[:, miss[0]] = rng.poisson(volume * part * (1 - rate - lift))
        return counts

    def breaches(self, rng, gaps):
        """Each breach as the day numbers of since, breached and resolved (or None)."""
        group, reference = self.counts(rng, gaps)
        if self.monthly:
            group, reference = (_on_every_30th(side) for side in (group, reference))
        kept = np.flatnonzero((group + reference).any(axis=1))
        found = find(self, kept, group[kept], reference[kept])
        return [
            [day and (day - START.item()).days for day in (b.since, b.breached, b.resolved)]
            for b in found
        ]


def find(world, days, group, reference):
    return Detector(
        METRICS[world.metric],
        low=world.limit if world.metric == "di" else -world.limit,
        high=None if world.metric == "di" else world.limit,
        days=START + days,
        pairs=[Pair(group, reference, np.full(len(days), 0.05))],
    ).breaches()


def _on_every_30th(counts):
    moved = np.zeros_like(counts)
    moved[29::30] = counts[: len(counts) // 30 * 30].reshape(-1, 30, 12).sum(axis=1)
    return moved


def path(*spans):
    """A true gap for each day, from pairs of days and gap."""
    return np.concatenate([np.full(days, gap) for days, gap in spans])


def false_alarms(world, rng, runs, gap=None):
    gaps = path((YEAR, world.limit if gap is None else gap))
    return np.mean([bool(world.breaches(rng, gaps)) for _ in range(runs)])


def delay(world, rng, runs, gap, history=((YEAR, 0.05),)):
    """Mean days from a step to its breach, counting the step's day. A miss is infinite.

    A run in which a false alarm is still open at the step has no delay to measure.
    """
    gaps = path(*history, (2 * YEAR, gap))
    step = len(gaps) - 2 * YEAR
    firsts = [
        next((day for _, day, end in world.breaches(rng, gaps) if (end or np.inf) >= step), np.inf)
        for _ in range(runs)
    ]
    return np.mean([day for day in firsts if day >= step]) - step + 1


def resolution(world, rng, runs, length):
    """Mean days to resolve after `length` days at 0.20, and the share resolved too soon."""
    gaps = path((length, 0.20), (YEAR, 0.05))
    ends = [world.breaches(rng, gaps)[0][2] or np.inf for _ in range(runs)]
    return np.mean(ends) - length + 1, np.mean(np.array(ends) < length)


def window_z(world, rng, gaps, window):
    """How many standard errors the last `window` days lie over the limit, on each day."""
    rates, variance = [], 0
    for side in world.counts(rng, gaps):
        k, n = (
            np.convolve(count(side, which), np.ones(window))[: len(gaps)]
            for which in (cells.CHOSEN, cells.SCORED)
        )
        rates.append(k / n)
        variance += k * (n - k) / n**3
    z = (rates[0] - rates[1] - world.limit) / np.sqrt(variance)
    return np.where(np.arange(len(gaps)) >= window - 1, z, -np.inf)


def window_rule(world, rng, runs, window, z=None):
    """False alarms and delays of a rolling window. Without `z`, it is tuned to 5% on other runs."""

    def peaks():
        gaps = path((YEAR, world.limit))
        return np.array([window_z(world, rng, gaps, window).max() for _ in range(runs)])

    z = np.quantile(peaks(), 0.95) if z is None else z
    delays = []
    for gap in STEPS:
        gaps = path((window, 0.05), (8 * YEAR if gap == STEPS[0] else YEAR, gap))
        over = [window_z(world, rng, gaps, window)[window:] > z for _ in range(runs)]
        delays.append(np.mean([np.append(run, True).argmax() + 1 for run in over]))
    return np.mean(peaks() > z), delays


def later_years(world, rng, runs):
    """For years 2 to 5 on the limit: the share of runs without a breach so far that get one."""
    gaps = path((5 * YEAR, world.limit))
    years = np.array(
        [next((b[1] // YEAR for b in world.breaches(rng, gaps)), 5) for _ in range(runs)]
    )
    return [np.sum(years == year) / np.sum(years >= year) for year in range(1, 5)]


def start_held(rng, runs):
    held = []
    for _ in range(runs):
        group, reference = World().counts(rng, path((100, 0.05), (200, 0.15)))
        earliest, latest = find(World(), np.arange(300), group, reference)[0].began
        held.append((earliest or START) <= START + 100 <= latest)
    return np.mean(held)


def impact_false_alarms(rng, runs, groups=5):
    """One group at four fifths of the rate that all others have."""
    rates, found = np.array([0.32] + [0.4] * (groups - 1)), []
    for _ in range(runs):
        counts = np.zeros((YEAR, groups, 12), int)
        for cell, share in ((cells.FP[0], rates), (cells.TN[0], 1 - rates)):
            counts[..., cell] = rng.poisson(100 * share, (YEAR, groups))
        shares = np.full(YEAR, 0.05 / (groups - 1))
        pairs = [Pair(counts[:, 0], counts[:, other], shares) for other in range(1, groups)]
        days = START + np.arange(YEAR)
        detector = Detector(METRICS["impact_ratio"], low=0.8, high=None, days=days, pairs=pairs)
        found.append(bool(detector.breaches()))
    return np.mean(found)


def real_conditions(rng, runs):
    """Data that is not independent, or not daily."""
    for correlation, target in ((0.05, 5), (0.11, 7)):
        rate = false_alarms(World(correlation=correlation), rng, runs)
        yield f"clusters of 10, correlation {correlation}: false alarms, %", 100 * rate, target
    rate = false_alarms(World(group=1500, reference=1500, wobble=0.04), rng, runs, 0.05)
    yield "1,500 a day, mean gap 0.05, wobble 0.04: false alarms, %", 100 * rate, 5
    rate = false_alarms(World(group=1500, reference=1500, wobble=0.04), rng, runs)
    yield "the same with the mean gap on the limit: breached, %", 100 * rate, None
    yield "'since when' held the true day, step to 0.15, %", 100 * start_held(rng, runs // 2), None
    batch = World(group=1000, reference=1000)
    missed = np.mean([not batch.breaches(rng, path((1, 0.20))) for _ in range(runs)])
    yield "one batch of 1,000 a group at 0.20: not breached, %", 100 * missed, 30
    rate = np.mean([bool(batch.breaches(rng, path((1, 0.10)))) for _ in range(runs)])
    yield "one batch of 1,000 a group on the limit: false alarms, %", 100 * rate, 5
    monthly = World(group=20, reference=20, monthly=True)
    found = (monthly.breaches(rng, path((3 * YEAR, 0.15))) for _ in range(runs))
    days = np.median([each[0][1] + 1 if each else np.inf for each in found])
    yield "monthly dates, 20 a day, 0.15 from the start: median days", days, 130
    yield "monthly dates, 20 a day: false alarms, %", 100 * false_alarms(monthly, rng, runs), 5
    rate = impact_false_alarms(rng, runs // 2)
    yield "impact ratio of 0.8 against each of four groups: false alarms, %", 100 * rate, 5
    clustered = World(correlation=0.11)
    yield (
        "clusters, correlation 0.11: days to breach at 0.20",
        delay(clustered, rng, runs // 4, 0.2),
        None,
    )


def milliseconds(rng):
    group, reference = World().counts(rng, path((900, 0.05), (100, 0.2), (800, 0.05)))
    start = time.process_time()
    for _ in range(200):
        find(World(), np.arange(1800), group, reference)
    return (time.process_time() - start) * 5


def measurements(rng, runs):
    """Yield a name, a figure and its target, or None for a figure that has none."""
    usual, few, rare = World(), World(group=10, reference=10), World(group=40, reference=40)
    rare = replace(rare, rate=0.05)
    for name, world, targets in (
        ("250 a day", usual, {0.12: 80, 0.15: 17, 0.20: 5, 0.35: 2}),
        ("10 a day", few, {0.20: 80, 0.35: 18}),
        ("40 a day, rate 0.05", rare, {0.15: 40, 0.20: 14}),
    ):
        yield f"{name}: false alarms, %", 100 * false_alarms(world, rng, runs), 5
        for gap, target in targets.items():
            yield f"{name}: days to breach at {gap:.2f}", delay(world, rng, runs, gap), target
    yield (
        "250 a day: false alarms on the low side, %",
        100 * false_alarms(usual, rng, runs, -0.1),
        5,
    )
    for metric in (
        usual,
        World("dis", 0.2),
        World("di", 0.8),
        World("eod_fpr", skill=0.3),
        World("aod", skill=0.3),
    ):
        for name, change in {
            "250 a day": {},
            "2 against 500": {"group": 2, "reference": 500},
            "seasonal": {"season": 0.15},
            "2 against 500, seasonal": {"group": 2, "reference": 500, "season": 0.15},
            "0.2 against 500, seasonal": {"group": 0.2, "reference": 500, "season": 0.15},
            "500 against 0.2, seasonal": {"group": 500, "reference": 0.2, "season": 0.15},
        }.items():
            rate = false_alarms(replace(metric, **change), rng, runs)
            yield f"{metric.metric}, {name}: false alarms, %", 100 * rate, 5
    for name, world in {
        "250 a day": usual,
        "10 a day": few,
        "2 against 500, seasonal": World(group=2, reference=500, season=0.15),
    }.items():
        for year, rate in enumerate(later_years(world, rng, 2 * runs), start=2):
            yield f"{name}: false alarms in year {year}, %", 100 * rate, 5
    for length in (30, YEAR, 5 * YEAR):
        days, early = resolution(usual, rng, runs, length)
        yield f"days to resolve after {length} days at 0.20", days, 21
        yield f"resolved during those {length} days, %", 100 * early, None
    on_limit = path((30, 0.20), (YEAR, 0.10))
    resolved = np.mean([bool(usual.breaches(rng, on_limit)[0][2]) for _ in range(runs)])
    yield "resolved within a year on the limit, %", 100 * resolved, 5
    history = ((YEAR, 0.20), (90, 0.05))
    yield "days to a second breach at 0.15", delay(usual, rng, runs, 0.15, history), 17
    yield from real_conditions(rng, runs)
    yield "CPU ms for 1,800 days with one breach", milliseconds(rng), None


def report(rows):
    """Print each figure against its target, an upper bound. Return whether all were met."""
    met = []
    for name, value, target in rows:
        verdict = ""
        if target is not None:
            met.append(value <= target)
            verdict = f"target {target:g} or less: {'met' if met[-1] else 'MISSED'}"
        print(f"{name:<66}{value:8.2f}  {verdict}", flush=True)
    print(f"{sum(met)} of {len(met)} targets met")
    return all(met)


def main(runs=2000):
    print(
        f"Simulated data, {runs} runs a figure. False alarms a year, then days to alarm at {STEPS}"
    )
    rng = np.random.default_rng(1)
    for name, window, z in (
        ("7-day value over the limit", 7, 0),
        ("7-day 95% interval over the limit", 7, Z),
        ("7-day interval, widened", 7, None),
        ("28-day interval, widened", 28, None),
        ("91-day interval, widened", 91, None),
    ):
        rate, delays = window_rule(World(), rng, runs, window, z)
        print(f"{name:<36}{rate:7.1%}", *(f"{days:7.1f}" for days in delays), flush=True)
    return report(measurements(np.random.default_rng(2), runs))


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
