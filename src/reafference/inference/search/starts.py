"""Global search: screen quasi-random points in each region, then climb from the best of them."""

from collections.abc import Sequence
from functools import cache
from math import ceil

import numpy as np
from scipy.optimize import Bounds, differential_evolution
from scipy.stats import qmc

from reafference.engine.protocol import Array
from reafference.inference.search.climbing import (
    FAR,
    ROUGH,
    TOGETHER,
    Height,
    Peak,
    climb,
    highest,
    summit,
)

Box = tuple[Array, Array]

SCREENED_PER_START = 64


def search(height: Height, regions: Sequence[tuple[Box, int]], rugged: bool = False) -> list[Peak]:
    """Peaks reached from up to so many starts in each box, highest first. Nothing here is random.

    A quarter of the starts go first, and the rest are needed only if those leave doubt or the
    height is `rugged`. A box that is flat along some axis is searched within that face, or its
    starts would slide off.
    """
    peaks: list[Peak] = []
    first = [ceil(starts / 4) for _, starts in regions]
    rest = [starts - count for (_, starts), count in zip(regions, first, strict=True)]
    # Often one stray climb is all that kept the first from agreeing, so one more is tried early.
    again = [min(1, count) * (index == 0) for index, count in enumerate(rest)]
    for stage, counts in (0, first), (2, again), (1, rest):
        for index, (((low, high), _), count) in enumerate(zip(regions, counts, strict=True)):
            for point in screen(height, (low, high), count, index + stage * len(regions)):
                rival = highest(peaks) if peaks else None
                peaks.append(climb(height, point, ROUGH, low != high, rival))
        if not rugged and _plain(peaks):
            break
    peaks += _on_near_faces(height, highest(peaks))
    peaks.sort(key=lambda peak: -peak.height)
    return [summit(height, peaks[0]), *peaks[1:]]


def _plain(peaks: Sequence[Peak]) -> bool:
    """Whether many climbs met at one peak, clear of every bound, and no other comes near it."""
    best = highest(peaks)
    near = [peak.point for peak in peaks if peak.height > best.height - FAR]
    many = len(near) > max(1, 0.4 * len(peaks))
    together = many and np.abs(near - best.point).max(initial=0) < TOGETHER
    return bool(together and np.abs(best.point - 0.5).max(initial=0) < 0.499)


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


def _on_near_faces(height: Height, peak: Peak) -> list[Peak]:
    """Where a bound is nearly as high as the peak, a shallow dip may hide a higher peak on it."""
    if not len(peak.point):
        return []
    moved = np.tile(np.eye(len(peak.point), dtype=bool), (2, 1))
    points = np.where(moved, np.repeat([0, 1], len(peak.point))[:, None], peak.point)
    near = (height(points) > peak.height - 2) & (np.abs(points - peak.point).sum(1) > 0.02)
    return [climb(height, p, ROUGH, ~m) for p, m in zip(points[near], moved[near], strict=True)]


@cache
def sobol(axes: int, count: int, seed: int) -> Array:
    if not axes:
        return np.empty((1, 0))
    return qmc.Sobol(axes, rng=seed).random_base2(int(np.ceil(np.log2(count))))
