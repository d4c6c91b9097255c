"""Learning curves that exist for every group, however its people's schedules differ in detail."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reafference.measures.positions import Averages, Positions
from reafference.trials.runs import Array

MOST_POINTS, MOST_BLOCKS, MOST_EXPOSURES = 400, 12, 4


@dataclass(frozen=True)
class TimeAxis:
    """Each row's `time`, in cycles or in reaches, on an axis that everyone shares.

    It is `by_block` if blocks begin at different times for different people. Each block then has a
    place of its own, as long as that of a group's median person, and the rows beyond that have no
    time.
    """

    time: Array
    step: str
    by_block: bool

    @property
    def label(self) -> str:
        return self.step + ", aligned by block" * self.by_block


def time_axis(positions: Positions) -> TimeAxis:
    time, unit = positions.time
    step = "cycle" if unit == "cycles" else positions.step
    starts, lengths = positions.blocks.starts, positions.blocks.lengths
    blocks = pd.DataFrame(
        {
            "group": positions.groups.cat.codes.to_numpy()[positions.person[starts]],
            "name": positions.block[starts].astype(str),
            "start": time[starts],
            "length": time[starts + lengths - 1] - time[starts] + 1,
        }
    )
    # A washout may end on performance, and leave what follows it where it was. A catch trial at a
    # block's edge moves that edge by a trial or two.
    anchors = blocks[blocks["name"].str.startswith(("learning", "test"))]
    onsets = anchors.groupby(["group", "name"])["start"].agg(np.ptp)
    if (
        blocks["name"].nunique() > MOST_BLOCKS
        or not (onsets > (1 if unit == "cycles" else 3)).any()
    ):
        return TimeAxis(time.astype(float), step, by_block=False)

    # A block begins where the last of the groups that have it is ready to.
    room = np.ceil(blocks.groupby(["name", "group"])["length"].median())
    offsets, ends = {}, pd.Series(0.0, blocks["group"].unique())
    for name in blocks.groupby("name")["start"].median().sort_values().index:
        offsets[name] = ends[room[name].index].max()
        ends[room[name].index] = offsets[name] + room[name]
    offset = positions.blocks.spread(blocks["name"].map(offsets).to_numpy())
    limit = positions.blocks.spread(
        room[pd.MultiIndex.from_frame(blocks[["name", "group"]])].to_numpy()
    )
    within = time - positions.blocks.spread(time[starts]) + 1
    return TimeAxis(np.where(within <= limit, offset + within, np.nan), step, True)


def points(positions: Positions, axis: TimeAxis, rows: Array) -> Array:
    """Each row's point on a curve: its time, or the middle of a few times that are averaged.

    Those are enough for most people to have a response at each point.
    """
    timed = ~np.isnan(axis.time)
    steps = pd.DataFrame({"person": positions.person, "time": axis.time})
    held = steps[rows & timed].drop_duplicates()
    gap = held.groupby("person")["time"].diff().median()
    # Probes that everyone meets at the same times need no such help.
    scattered = len(held) < 0.5 * len(positions.subjects) * held["time"].nunique()
    width = max(gap if scattered and gap > 1 else 1, np.ceil(np.nanmax(axis.time) / MOST_POINTS))
    return (axis.time - 1) // width * width + (width + 1) / 2


def person_curves(positions: Positions, axis: TimeAxis, series: str) -> Averages:
    """Each person's aligned mean at each point."""
    time = points(positions, axis, positions.rows(series))
    return positions.means(series, ~np.isnan(time), time=time)


def exposures(positions: Positions, series: str) -> Averages | None:
    """Each person's mean against the time since each of their first few exposures began; None
    unless most people learned anew after an unperturbed block.
    """
    blocks, (time, _) = positions.blocks, positions.time
    names = pd.Series(positions.block[blocks.starts].astype(str))
    chosen = names.isin([f"learning {k}" for k in range(1, MOST_EXPOSURES + 1)])
    chosen &= names.shift().str.startswith(("baseline", "washout", "test"), na=False)
    if 2 * (names[chosen] == "learning 2").sum() < len(positions.subjects):
        return None
    within = time - blocks.spread(time[blocks.starts]) + 1.0
    shortest = (
        pd.Series(within[blocks.starts + blocks.lengths - 1])[chosen].groupby(names).median().min()
    )
    rows = blocks.spread(chosen.to_numpy()) & (within <= min(shortest, MOST_POINTS))
    return positions.means(series, rows, block=np.asarray(positions.block), time=within)
