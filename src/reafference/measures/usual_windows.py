"""The windows that a paper on this schedule would use, for when none were given."""

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.measures.positions import Positions, response_of
from reafference.measures.windows import Windows
from reafference.trials.reading.window_settings import Window

# How many cycles, or else trials, each takes at most. None takes over a quarter of its block.
LENGTHS = {"early": (5, 10), "late": (10, 20), "aftereffect": (1, 5), "baseline": (2, 10)}
ENOUGH = 2  # responses that a window should expect to hold, where few trials have one
SHORTEST = 4  # cycles or trials of a block that has an early and a late part
UNPERTURBED = "test ", "washout "


def usual_windows(positions: Positions, series: str) -> dict[str, Window]:
    """Those that at least half of the people have the blocks for."""
    if not positions.of_reaches:
        return {}
    blocks = _Blocks(positions)
    if not blocks.usual("learning 1") or blocks.length("learning 1") < SHORTEST:
        return {}
    found = {role: blocks.window(role, "learning 1", series) for role in ("early", "late")}
    if blocks.usual("after learning 1", UNPERTURBED):
        found["aftereffect"] = blocks.window("aftereffect", "after learning 1", series)
    elif blocks.usual("after reversal 1", ("test ",)):
        found["rebound"] = blocks.window("late", "after reversal 1", series)
    again = found["early"].model_copy(update={"block": "learning 2"})
    if blocks.washed_out() and blocks.alike(found["early"], again):
        # Each exposure is counted from where it began, so that a partial washout is not savings.
        first = found["early"].less(blocks.window("baseline", "before learning 1", series))
        found["savings"] = again.less(blocks.window("baseline", "before learning 2", series), first)
        if "aftereffect" in found and blocks.usual("after learning 2", UNPERTURBED):
            second = found["aftereffect"].model_copy(update={"block": "after learning 2"})
            found["change in aftereffect"] = second.less("aftereffect")
    for other in positions.series:
        if response_of(other) != response_of(series):
            found.setdefault(
                f"late {response_of(other)}", blocks.window("late", "learning 1", other)
            )
    if not _sampled_alike(positions, found["early"], series):
        del found["early"]
    return found


def _sampled_alike(positions: Positions, window: Window, series: str) -> bool:
    """Where only a few trials have the response, one group's may all come later than another's.
    While people are learning quickly, that alone would make the groups differ.
    """
    rows = Windows(positions, {}, series).rows(window)
    place = pd.Series(
        positions.people.so_far(rows)
        / np.bincount(positions.person, rows).clip(1)[positions.person]
    )
    recorded = rows & positions.rows(series)
    middles = (
        place[recorded]
        .groupby(positions.groups.cat.codes.to_numpy()[positions.person][recorded])
        .mean()
    )
    return not middles.max() - middles.min() > 0.2


class _Blocks:
    """Everyone's blocks, to be asked for as a window does: "learning 1" or "after learning 1"."""

    def __init__(self, positions: Positions) -> None:
        self._positions, (time, self._unit) = positions, positions.time
        starts, lengths = positions.blocks.starts, positions.blocks.lengths
        self._names = pd.Series(positions.block[starts].astype(str))
        self._lengths = pd.Series(time[starts + lengths - 1] - time[starts] + 1)
        self._windows = Windows(positions, {}, "", whole=False)

    def _chosen(self, block: str) -> Array:
        return self._windows.rows(Window(block=block))[self._positions.blocks.starts]

    def usual(self, block: str, kinds: tuple[str, ...] = ("",)) -> bool:
        """Whether most people have it, and for nearly all of those it is of one of these kinds."""
        fitting = self._names[self._chosen(block)].str.startswith(kinds)
        return bool(2 * fitting.sum() >= len(self._positions.subjects) and fitting.mean() >= 0.9)

    def washed_out(self) -> bool:
        """Whether people begin a second exposure much as they began the first. Without feedback
        to undo what they learned, that takes far longer.
        """
        between = "before learning 2"
        if not (self.usual(between, UNPERTURBED) and self.usual("before learning 1")):
            return False
        needed = self.length("learning 1") / (4 if self.usual(between, ("washout ",)) else 1)
        return self.length(between) >= needed

    def alike(self, first: Window, second: Window) -> bool:
        """Whether people who have both meet perturbations of much the same size in them."""
        sizes = pd.Series(self._positions.size, self._positions.person)
        before, after = (
            sizes[self._windows.rows(window) & (sizes > 0).to_numpy()].groupby(level=0).mean()
            for window in (first, second)
        )
        ratios, groups = (after / before).dropna(), self._positions.groups.cat.codes.to_numpy()
        return bool(ratios.groupby(groups[ratios.index]).median().between(0.8, 1.25).all())

    def length(self, block: str) -> float:
        return self._lengths[self._chosen(block)].median()

    def window(self, role: str, block: str, series: str) -> Window:
        in_trials = self._unit == "trials" and self._positions.step == "trial"
        length = max(1, min(LENGTHS[role][in_trials], self.length(block) // 4))
        if (share := self._positions.rows(series).sum() / self._lengths.sum()) < 0.5:
            length = max(length, np.ceil(ENOUGH / share))
        span = (-int(length), -1) if role in ("late", "baseline") else (1, int(length))
        return Window.model_validate(
            {"block": block, "response": response_of(series), self._unit: span}
        )
