"""A measure of a cell's runs, as points in percent of a plot's width and height."""

import math
from collections.abc import Callable, Sequence
from statistics import median

from msgspec import Struct

from tfci.dashboard.summary import Summary
from tfci.model import phrases

_INTERVALS = 4  # between the lines of the scale


class Point(Struct, frozen=True):
    run: Summary
    x: float
    y: float  # from the top
    text: str


class Plot(Struct, frozen=True):
    title: str
    points: list[Point]
    scale: list[tuple[float, str]]
    change: int | None  # in percent: the last green run against the median of those before it

    @property
    def green(self) -> list[Point]:
        """A run that fails stops early, so only these are joined up."""
        return [point for point in self.points if point.run.status == "passed"]


def durations(runs: Sequence[Summary]) -> Plot | None:
    values = [(run, run.seconds) for run in runs if run.seconds is not None]
    return _plot("Duration", values, phrases.duration, (1, 60, 3600))


def artifact_sizes(runs: Sequence[Summary]) -> Plot | None:
    values = [(run, run.artifact_bytes) for run in runs if run.artifact_bytes is not None]
    units = (1, 2**10, 2**20, 2**30)
    return _plot("Artifact size", values, lambda count: phrases.size(round(count)), units)


def _plot(
    title: str,
    values: Sequence[tuple[Summary, float]],
    phrase: Callable[[float], str],
    units: Sequence[int],
) -> Plot | None:
    if not values:
        return None
    step = _round_step(max(value for _, value in values) / _INTERVALS, units)
    intervals = max(1, math.ceil(max(value for _, value in values) / step))

    def height(value: float) -> float:
        return round(100 - 100 * value / (step * intervals), 1)

    points = [
        Point(run, round(100 * (number + 0.5) / len(values), 1), height(value), phrase(value))
        for number, (run, value) in enumerate(values)
    ]
    *before, last = [value for run, value in values if run.status == "passed"] or [0]
    change = round(100 * last / median(before) - 100) if before and median(before) >= 1e-3 else None
    scale = [(height(step * line), phrase(step * line)) for line in range(intervals + 1)]
    return Plot(title, points, scale, change)


def _round_step(at_least: float, units: Sequence[int]) -> float:
    at_least = max(at_least, 0.1)
    unit = max((each for each in units if each <= at_least), default=1)
    power = 10.0 ** math.floor(math.log10(at_least / unit))
    return unit * power * next(n for n in (1, 2, 5, 10, 20) if unit * power * n >= at_least)
