"""Global search: screen quasi-random points in each region, then climb from the best of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import Bounds, differential_evolution, minimize
from scipy.stats import qmc

from reafference.engine.protocol import Array

# A log-likelihood, or something on its scale, over the unit cube: [set, axis] -> [set].
Height = Callable[[Array], Array]
Box = tuple[Array, Array]

SCREENED_PER_START = 64
ROUGH, FINE = 1e-3, 1e-7  # gains in height that end a climb
STEP = 1e-7  # for slopes


@dataclass(frozen=True)
class Peak:
    point: Array
    height: float
    converged: bool = True


def search(height: Height, regions: Sequence[tuple[Box, int]]) -> list[Peak]:
    """Peaks reached from so many starts in each box, highest first. Nothing here is random.

    A box that is flat along some axis is searched within that face, or its starts would slide off.
    """
    peaks = []
    for index, ((low, high), starts) in enumerate(regions):
        points = screen(height, (low, high), starts, index)
        peaks += [climb_along(height, point, low != high, ROUGH) for point in points]
    peaks += _on_near_faces(height, max(peaks, key=lambda peak: peak.height))
    peaks.sort(key=lambda peak: -peak.height)
    return [summit(height, peaks[0]), *peaks[1:]]


def screen(height: Height, box: Box, starts: int, sequence: int = 0) -> Array:
    """The highest of many points in the box."""
    low, high = box
    points = low + (high - low) * _sobol(len(low), SCREENED_PER_START * starts, sequence)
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
    return [
        climb_along(height, p, ~m, ROUGH) for p, m in zip(points[near], moved[near], strict=True)
    ]


def summit(height: Height, peak: Peak) -> Peak:
    """Climb afresh until that gains nothing: a quasi-Newton method can stall on a curved ridge."""
    for _ in range(8):
        before, peak = peak, climb(height, peak.point, FINE)
        if peak.height - before.height < 10 * ROUGH:
            return peak
    return Peak(peak.point, peak.height, converged=False)


def climb_along(height: Height, start: Array, moving: Array, tolerance: float) -> Peak:
    """Climb with only some axes free."""
    if moving.all():
        return climb(height, start, tolerance)
    free, held = np.eye(len(start))[moving], np.where(moving, 0, start)
    peak = climb(lambda points: height(points @ free + held), start[moving], tolerance)
    return Peak(peak.point @ free + held, peak.height)


def climb(height: Height, start: Array, tolerance: float) -> Peak:
    """The local maximum above `start`. One batch of points gives a value and its slopes."""
    if not len(start):
        return Peak(start, float(height(start[None])[0]))
    stretch = _stretch(height, start)
    steps = STEP * np.eye(len(start) + 1, len(start), -1)
    best: list[Any] = [start, -np.inf]
    slopes = np.zeros(len(start))

    def depth(x: Array) -> float:
        point = (x / stretch).round(14).clip(0, 1)  # so that a bound is met exactly
        inward = np.copysign(1, 0.5 - point)
        heights = height(point + steps * inward)
        if heights[0] > best[1]:
            best[:] = point, float(heights[0])
        if heights.min() < -1e100:  # an unstable learner has overflowed
            return 1e100
        slopes[:] = (heights[0] - heights[1:]) * inward / (STEP * stretch)
        return -heights[0]

    # SLSQP keeps a full Hessian, and so needs fewer steps here than L-BFGS-B. It asks for slopes
    # only where it has just asked for the value.
    minimize(
        depth,
        start * stretch,
        jac=lambda x: slopes.copy(),
        method="SLSQP",
        bounds=Bounds(0, stretch),
        options={"ftol": tolerance, "maxiter": 200},
    )
    return Peak(*best)


def _stretch(height: Height, point: Array, step: float = 1e-3) -> Array:
    """Scales that make the curvature about 1 along every axis, as the optimiser first assumes."""
    offsets = step * np.eye(len(point))
    centre = point.clip(step, 1 - step)
    heights = height(np.vstack([centre + offsets, centre - offsets, centre])).clip(-1e100)
    above, below = heights[:-1].reshape(2, -1)
    return np.sqrt((np.abs(above + below - 2 * heights[-1]) / step**2).clip(100, 1e14))


@cache
def _sobol(axes: int, count: int, seed: int) -> Array:
    if not axes:
        return np.empty((1, 0))
    return qmc.Sobol(axes, rng=seed).random_base2(int(np.ceil(np.log2(count))))
