"""A schedule on a time axis, and how it is drawn behind the data."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reafference.engine.protocol import Array
from reafference.report.figures.panels import FAINT, GREY, INK
from reafference.trials.averaging import perturbations
from reafference.trials.columns import MOVEMENTS, reach_columns
from reafference.trials.runs import Runs, subject_codes

# Each kind of feedback that is shaded: its name in a legend, and its colour.
SHADES = {
    "clamped": ("clamped", "#e4eef8"),
    "none": ("no feedback", "#eeeeee"),
    "channel": ("force channel", "#faf0cf"),
}
MOST_SPANS = 16

Line = TypeVar("Line", bound=pd.Series | pd.DataFrame)


@dataclass(frozen=True)
class Timeline:
    """The rows of one person or of a group, each with its `time`, which may be empty."""

    rows: pd.DataFrame
    time: Array
    label: str

    @classmethod
    def of_person(cls, rows: pd.DataFrame) -> "Timeline":
        """On an axis of reaches. A probe lies at its last reach."""
        time = rows["trial_kind"].isin(MOVEMENTS).cumsum().to_numpy()
        return cls(rows, time, rows.attrs.get("time_unit", "reach"))

    @cached_property
    def moved(self) -> Array:
        return self.rows["trial_kind"].isin(MOVEMENTS).to_numpy()

    @cached_property
    def nights(self) -> Array:
        """Where most people began a new session."""
        if "session" not in self.rows:
            return np.array([])
        person = subject_codes(self.rows)
        begins = Runs(person, pd.factorize(self.rows["session"])[0]).first & ~Runs(person).first
        people = pd.Series(self.time[begins] - self.moved[begins] + 0.5).value_counts()
        return people.index[2 * people > person[-1]].to_numpy()

    def spans(self, mode: str) -> list[tuple[float, float]]:
        """The start and length of each stretch in which most reaches had this feedback."""
        share = self.mean(np.where(self.moved, self.rows["fb_mode"] == mode, np.nan))
        edges = np.flatnonzero(np.diff(share > 0.5, prepend=False, append=False)).reshape(-1, 2)
        times = share.index
        return [(times[first] - 0.5, times[last - 1] - times[first] + 1) for first, last in edges]

    def perturbations(self, signs: Array) -> dict[str, pd.Series]:
        """The mean of each that is drawn, but for a clamp, which no hand can cancel.

        A rotation is shown as the hand that would cancel it. `signs` align the people.
        """
        declared, found = reach_columns(self.rows), {}
        for name, values in perturbations(self.rows).items():
            if declared[name].drawn and name != "clamp" and values.any():
                acts = self.moved
                if name == "rotation":
                    values, acts = (
                        -values,
                        acts & self.rows["fb_mode"].isin(["veridical", "rotated"]),
                    )
                values = values * (signs if declared[name].signed else 1)
                found[name] = with_breaks(self.mean(np.where(acts, values, np.nan)))
        return found

    def mean(self, values: Array) -> pd.Series:
        """At each time that has a value."""
        return pd.Series(values).groupby(self.time).mean().dropna()


def with_breaks(line: Line) -> Line:
    """A line that is indexed by time, with an empty row at each end of every long gap in it."""
    steps = line.index.to_series().diff()
    usual = steps.quantile(0.9)
    gaps = steps[steps > 4 * usual]
    ends = [*gaps.index - gaps + usual, *gaps.index - usual]
    return line.reindex(np.sort([*line.index, *ends]))


def shade(axes: Axes, timeline: Timeline, modes: Iterable[str], named: bool = False) -> None:
    """Shade the stretches with these kinds of feedback."""
    height = axes.get_xaxis_transform()
    for mode in modes:
        spans = timeline.spans(mode)
        if spans and (named or len(spans) <= MOST_SPANS):  # scattered trials would only be stripes
            name, colour = SHADES[mode]
            bars = axes.broken_barh(spans, (0, 1), transform=height, color=colour, lw=0, zorder=0)
            bars.set_label(name if named else None)


def backdrop(axes: Axes, timeline: Timeline) -> None:
    shade(axes, timeline, SHADES)
    axes.axhline(0, color=FAINT, linewidth=0.6, zorder=1)
    for night in timeline.nights:
        axes.axvline(night, color=GREY, linewidth=0.6, linestyle=":")


def dots(axes: Axes, x: Array, y: Array, colour: str = INK) -> None:
    size, many = 2.2 if len(x) < 150 else 1.4, len(x) > 150
    axes.plot(x, y, "o", color=colour, ms=size, markeredgewidth=0, rasterized=many, zorder=3)
