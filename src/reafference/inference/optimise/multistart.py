"""Global search: local optimisation from screened starts, then basin hopping along each axis."""

from collections.abc import Sequence
from functools import cache
from math import ceil

import numpy as np
from scipy.optimize import Bounds, differential_evolution
from scipy.stats import qmc

from reafference.engine.protocol import Array
from reafference.inference.optimise.local_optimisation import (
    ROUGH,
    Height,
    Peak,
    climb,
    curvature,
    highest,
    summit,
)

Box = tuple[Array, Array]

SCREENED_PER_START = 64
MOST_ROUNDS = 8  # each of a quarter of the starts
# Differences in height: within one optimum, between close rivals, and worth following up.
SAME, CLOSE, PROMISING = 0.05, 6, 10
PINNED = 0.03  # a standard error, as a share of an axis


def search(height: Height, regions: Sequence[tuple[Box, int]]) -> list[Peak]:
    """The optima reached from starts in each box, highest first."""
    found = Search(height)
    found.multistart(regions)
    return found.finished()


class Search:
    """The local optima that have been found so far. Nothing here is random."""

    def __init__(self, height: Height) -> None:
        self._height = height
        self._peaks: list[Peak] = []
        self._started: list[float] = []  # the height that each screened start reached

    @property
    def best(self) -> Peak:
        return highest(self._peaks)

    def start_at(self, point: Array, moving: Array | None = None) -> Peak:
        rival = self.best if self._peaks else None
        self._peaks.append(climb(self._height, point, ROUGH, moving, rival))
        return self._peaks[-1]

    def multistart(self, regions: Sequence[tuple[Box, int]]) -> None:
        """Take each box's starts a quarter at a time until the search settles, or twice over.

        A box that is flat along some axis is searched within that face, or its starts would slide
        off.
        """
        for turn in range(MOST_ROUNDS):
            for index, ((low, high), starts) in enumerate(regions):
                count = ceil(starts * (turn + 1) / 4) - ceil(starts * turn / 4)
                for point in screen(self._height, (low, high), count, index + turn * len(regions)):
                    self._started.append(self.start_at(point, low != high).height)
            # Before the declared starts are spent, it takes a majority to end the search.
            may_end = turn >= 3 or 2 * (self._gaps() < SAME).sum() > len(self._started)
            if may_end and self._settled(0 if turn == 0 else 1 / 3):
                return

    def _gaps(self) -> Array:
        """How far short of the best each start ended, for those that came close."""
        started = np.array(self._started)
        return self.best.height - started[started > self.best.height - CLOSE]

    def _settled(self, tolerated: float = 1 / 3) -> bool:
        """Whether several starts reached the best optimum, and few of its rivals were seen once.

        As in Good and Turing's estimate, optima seen once measure those that are yet to be seen.
        """
        gaps = self._gaps()
        hits, once = (gaps < SAME).sum(), ((np.abs(gaps - gaps[:, None]) < SAME).sum(1) == 1).sum()
        return bool(hits >= min(4, 0.6 * len(self._started)) and once <= tolerated * hits)

    def hop(self, axes: Array, effort: int, rugged: bool = False) -> None:
        """Leave the best optimum along each of these axes, and again from any better one.

        More `effort`, or a search that has not settled, leaves from its close rivals too. Such a
        search, or a `rugged` one, tries the quarters of each axis as well as its ends and middle.
        """
        rugged = rugged or not self._settled()
        if effort == 1 and not rugged and (self._gaps() < SAME).all():
            axes = axes & ~_pinned(self._height, self.best.point)
        left: list[float] = []
        rivals = effort - self._settled()
        while True:
            peak = self.best
            if left and peak.height <= max(left) + 4 * SAME:
                others = [other for other in self._peaks if _rival(other, peak, left)]
                if not (others and rivals):
                    return
                peak, rivals = highest(others), rivals - 1
            self._peaks.append(refined := summit(self._height, peak, ROUGH / 10))
            left += [peak.height, refined.height]
            for axis in np.flatnonzero(axes).tolist():
                self._hop_along(axis, refined, 4 if rugged else 2)

    def _hop_along(self, axis: int, peak: Peak, parts: int) -> None:
        """Hold the axis at evenly spaced places while the rest adjust, and then let go."""
        held, level = np.arange(len(peak.point)) == axis, False
        for place in np.linspace(0, 1, parts + 1):
            if abs(place - peak.point[axis]) > (0.4 / parts if 0 < place < 1 else 0.02):
                start = np.where(held, place, peak.point)
                there = climb(self._height, start, 10 * ROUGH, ~held, self.best)
                level |= abs(there.height - peak.height) < ROUGH
                if there.height > self.best.height - PROMISING:
                    self.start_at(there.point)
        if level:  # a plateau has no slope towards a narrow optimum beside it
            line = np.where(held, 0, peak.point), np.where(held, 1, peak.point)
            highest_on_line = screen(self._height, line, 1)
            if self._height(highest_on_line)[0] > self.best.height + SAME:
                self.start_at(highest_on_line[0])

    def finished(self) -> list[Peak]:
        """Highest first, and that one to full precision."""
        best, *others = sorted(self._peaks, key=lambda peak: -peak.height)
        return [summit(self._height, best), *others]


def _rival(other: Peak, best: Peak, left: Sequence[float]) -> bool:
    """Whether this is nearly as high as the best, far from it, and none of those already `left`."""
    fresh = all(abs(other.height - height) > 2 * SAME for height in left)
    apart = np.abs(other.point - best.point).max() > 0.2
    return bool(other.height > best.height - CLOSE / 2 and fresh and apart)


def _pinned(height: Height, point: Array) -> Array:
    """[axis]: whether the optimum is inside the cube and sharply determined."""
    pinned = np.abs(point - 0.5) < 0.499
    axes = np.flatnonzero(pinned)
    bend = curvature(height, point, axes) if len(axes) else np.empty((0, 0))
    strengths, directions = np.linalg.eigh(bend if np.isfinite(bend).all() else np.eye(len(axes)))
    pinned[axes] = directions**2 @ (1 / strengths.clip(0.01)) < PINNED**2
    return pinned


def screen(height: Height, box: Box, starts: int, sequence: int = 0) -> Array:
    """The highest of many points in the box."""
    low, high = box
    if not starts:
        return np.empty((0, len(low)))
    points = low + (high - low) * sobol(len(low), SCREENED_PER_START * starts, sequence)
    # In batches, so that a model that holds every trial for every point stays within memory.
    heights = np.concatenate([height(points[i : i + 64]) for i in range(0, len(points), 64)])
    return points[np.argsort(-heights, kind="stable")[:starts]]


def evolve(height: Height, peaks: Sequence[Peak]) -> Peak:
    """Slopes cannot see a jump in the likelihood; differential evolution from the peaks can."""
    points = np.resize([peak.point for peak in peaks], (len(peaks) + 48, len(peaks[0].point)))
    if not points.size:
        return peaks[0]
    points[len(peaks) :] += np.random.default_rng(0).normal(0, 0.03, points[len(peaks) :].shape)
    found = differential_evolution(
        lambda columns: -height(columns.T.copy()).clip(-1e100),
        Bounds(np.zeros(points.shape[1]), 1),
        init=points.clip(0, 1),
        recombination=0.9,
        maxiter=400,
        tol=0,
        atol=10 * ROUGH,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=0,
    )
    return summit(height, Peak(found.x, -found.fun))


@cache
def sobol(axes: int, count: int, seed: int) -> Array:
    if not axes:
        return np.empty((1, 0))
    return qmc.Sobol(axes, rng=seed).random_base2(int(np.ceil(np.log2(count))))
