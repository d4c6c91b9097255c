"""One person's schedule on a time axis, and how it is drawn behind the data."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reafference.engine.protocol import Array
from reafference.report.figures.panels import FAINT, GREY, INK
from reafference.trials.averaging import perturbations
from reafference.trials.columns import MOVEMENTS, OF_CURSOR, reach_columns
from reafference.trials.runs import felt

# Each kind of feedback that is shaded: its name in a legend, and its colour.
SHADES = {
    "clamped": ("clamped", "#e4eef8"),
    "none": ("no feedback", "#eeeeee"),
    "channel": ("force channel", "#faf0cf"),
}


@dataclass(frozen=True)
class Timeline:
    """One person's rows on an axis of reaches, or of cycles. A probe lies at its last reach."""

    rows: pd.DataFrame
    by_cycle: bool

    @cached_property
    def time(self) -> Array:
        if not self.by_cycle:
            return self.rows["trial_kind"].isin(MOVEMENTS).cumsum().to_numpy()
        labels = self.rows[self.rows.columns.intersection(["session", "cycle"])]
        return (labels != labels.shift()).any(axis=1).cumsum().to_numpy()

    @property
    def label(self) -> str:
        return "cycle" if self.by_cycle else self.rows.attrs.get("time_unit", "reach")

    @property
    def nights(self) -> Array:
        if "session" not in self.rows:
            return np.array([])
        return self.time[:-1][np.diff(pd.factorize(self.rows["session"])[0]) != 0] + 0.5

    def spans(self, mode: str) -> list[tuple[float, float]]:
        """The start and length of each stretch in which most reaches had this feedback."""
        moved = self.rows["trial_kind"].isin(MOVEMENTS).to_numpy()
        times, share = self.mean(np.where(moved, self.rows["fb_mode"] == mode, np.nan)[None])
        edges = np.flatnonzero(np.diff(share > 0.5, prepend=False, append=False)).reshape(-1, 2)
        return [(times[first] - 0.5, times[last - 1] - times[first] + 1) for first, last in edges]

    def perturbation(self) -> tuple[Array, Array]:
        """The hand direction that would cancel the rotation or oppose the clamp."""
        moved = self.rows["trial_kind"].isin(MOVEMENTS)
        seen = self.rows["fb_mode"].isin(["veridical", "rotated", "clamped"])
        opposed = -sum(felt(self.rows, name) for name in OF_CURSOR)
        return self.mean(np.where(moved & seen, opposed, np.nan)[None])

    def other_perturbations(self) -> dict[str, tuple[Array, Array]]:
        """Each that is drawn and does not move the cursor, such as a jump of the target."""
        acting, declared = perturbations(self.rows), reach_columns(self.rows)
        moved = self.rows["trial_kind"].isin(MOVEMENTS)
        return {
            name: self.mean(acting[name].where(moved).to_numpy()[None])
            for name in acting
            if declared[name].drawn and name not in OF_CURSOR and acting[name].any()
        }

    def mean(self, values: Array) -> tuple[Array, Array]:
        """The times that have a value, and the mean of values[person, row, ...] at each."""
        known = ~np.isnan(values)
        starts = np.flatnonzero(np.diff(self.time, prepend=-1))
        total = np.add.reduceat(np.where(known, values, 0).sum(0), starts)
        number = np.add.reduceat(known.sum(0), starts)
        some = number.reshape(len(starts), -1).all(1)
        return self.time[starts][some], total[some] / number[some]


def shade(axes: Axes, timeline: Timeline, modes: Iterable[str], named: bool = False) -> None:
    """Shade the stretches with these kinds of feedback."""
    height = axes.get_xaxis_transform()
    for mode in modes:
        if spans := timeline.spans(mode):
            name, colour = SHADES[mode]
            bars = axes.broken_barh(spans, (0, 1), transform=height, color=colour, lw=0, zorder=0)
            bars.set_label(name if named else None)


def backdrop(axes: Axes, timeline: Timeline) -> None:
    shade(axes, timeline, ["clamped", "none"])
    axes.axhline(0, color=FAINT, linewidth=0.8, zorder=1)
    for night in timeline.nights:
        axes.axvline(night, color=GREY, linewidth=0.8, linestyle=":")


def dots(axes: Axes, x: Array, y: Array, colour: str = INK) -> None:
    size, many = 3 if len(x) < 150 else 1.9, len(x) > 150
    axes.plot(x, y, "o", color=colour, ms=size, markeredgewidth=0, rasterized=many, zorder=3)
