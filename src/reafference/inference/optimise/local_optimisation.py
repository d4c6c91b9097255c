"""Local moves over the unit cube. One batch of points gives a value and slopes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.slsqp import maximise
from reafference.machine_code import jit

# A log-likelihood, or something on its scale, over the unit cube: [set, axis] -> [set].
Height = Callable[[Array], Array]

ROUGH, FINE = 1e-3, 1e-7  # gains in height that end a climb
FAR = 15  # a peak so much lower than another is of no interest
TOGETHER = 0.02  # of every axis; climbs that come so close have met at one peak
STEP = 1e-7  # for slopes
ABYSS = -1e100  # where an unstable learner has overflowed


@dataclass(frozen=True)
class Peak:
    point: Array
    height: float
    converged: bool = True


def climb(
    height: Height,
    start: Array,
    tolerance: float,
    moving: Array | None = None,
    rival: Peak | None = None,
) -> Peak:
    """The local maximum above `start`, along the `moving` axes or along all.

    The climb ends early if it has slowed far beneath a `rival` peak. If it is free to move and
    comes right beneath that peak, it has found the same one.
    """
    axes = np.arange(len(start)) if moving is None else np.flatnonzero(moving)
    if not len(axes):
        return Peak(start, float(height(start[None])[0]))
    stretch, free = _stretch(height, start, axes), len(axes) == len(start)
    best, recent = start, [-np.inf] * 3  # the last few heights that were reached
    place, value, known, slight = b"", 0.0, np.zeros(len(axes)), tolerance / 10

    def joined(other: Peak) -> bool:
        close = free and 0 < other.height - recent[-1] < 5
        return close and bool(np.abs(best - other.point).max() < TOGETHER)

    def measure(x: Array, slopes: Array) -> float:
        nonlocal best, place, value
        if (here := x.tobytes()) != place:  # SLSQP asks for a value, and then again with slopes
            points = _around(start, axes, x, stretch)
            place, value = here, _differences(height(points), x, stretch, known)
            if value > recent[-1] and value > ABYSS:
                best, recent[:] = points[0], (*recent[1:], value)
                hopeless = rival and rival.height - value > FAR + 20 * (value - recent[0])
                if hopeless or (rival and joined(rival)):
                    raise StopIteration
            elif recent[-1] - value < slight and abs(known @ (x - best[axes] * stretch)) < slight:
                raise StopIteration  # a search along this line would find only rounding errors
        if slopes.size:
            slopes[:] = known
        return value

    maximise(measure, start[axes] * stretch, stretch, tolerance)
    return rival if rival and joined(rival) else Peak(best, recent[-1])


def highest(peaks: Iterable[Peak]) -> Peak:
    return max(peaks, key=attrgetter("height"))


def summit(height: Height, peak: Peak, tolerance: float = FINE) -> Peak:
    """Climb afresh until that gains nothing: a quasi-Newton method can stall on a curved ridge."""
    for _ in range(8):
        before, peak = peak, climb(height, peak.point, tolerance)
        if peak.height - before.height < 10 * ROUGH:
            return peak
    return Peak(peak.point, peak.height, converged=False)


def curvature(height: Height, point: Array, axes: Array, step: float = 1e-4) -> Array:
    """Minus the Hessian along these axes, taken just inside the cube."""
    centre = point.copy()
    centre[axes] = point[axes].clip(step, 1 - step)
    points = np.tile(centre, (len(stencil(len(axes))), 1))
    points[:, axes] += step * stencil(len(axes))
    return -derivatives(height(points), len(axes), step)[1]


@cache
def stencil(size: int) -> Array:
    """Offsets that give first and second derivatives: half-steps along each pair of axes."""
    first, second = _pairs(size)
    sums = (np.eye(size)[first] + np.eye(size)[second]) / 2
    return np.vstack([sums, -sums, np.zeros(size)])


_pairs = cache(np.triu_indices)


def derivatives(values: Array, size: int, step: float) -> tuple[Array, Array]:
    """The slopes [..., axis] and Hessian [..., axis, axis], from values[..., stencil]."""
    upper = _pairs(size)
    ahead, behind = np.split(values[..., :-1], 2, axis=-1)
    pairs = np.empty((*values.shape[:-1], size, size))
    with np.errstate(invalid="ignore"):
        along = (ahead + behind - 2 * values[..., -1:]) / (step / 2) ** 2  # H_ii + 2 H_ij + H_jj
        pairs[..., upper[0], upper[1]] = pairs[..., upper[1], upper[0]] = along
        own = np.diagonal(pairs, axis1=-2, axis2=-1) / 4
        slopes = (ahead - behind)[..., upper[0] == upper[1]] / (2 * step)
        return slopes, (pairs - own[..., None, :] - own[..., None]) / 2


def _stretch(height: Height, point: Array, axes: Array) -> Array:
    """Scales that make the curvature about 1 along every axis, as the optimiser first assumes.

    They allow for half of it, since it eases uphill and a step that is too long is soon cut back.
    """
    return _root_curvatures(height(_either_side(point, axes)))


@jit()
def _either_side(point: Any, axes: Any) -> Any:
    points = np.empty((2 * len(axes) + 1, len(point)))
    points[:] = point
    for k, axis in enumerate(axes):
        points[:, axis] = min(max(point[axis], 1e-3), 1 - 1e-3)
        points[2 * k + 1, axis] += 1e-3
        points[2 * k + 2, axis] -= 1e-3
    return points


@jit()
def _root_curvatures(heights: Any) -> Any:
    roots = np.empty(len(heights) // 2)
    for k in range(len(roots)):
        sides = max(heights[2 * k + 1], ABYSS) + max(heights[2 * k + 2], ABYSS)
        roots[k] = np.sqrt(min(max(abs(sides / 2 - max(heights[0], ABYSS)) * 1e6, 400), 1e14))
    return roots


@jit()
def _around(start: Any, axes: Any, x: Any, stretch: Any) -> Any:
    """The point at `x`, then a step from it along each axis, towards the middle."""
    points = np.empty((len(axes) + 1, len(start)))
    points[:] = start
    for k, axis in enumerate(axes):
        u = x[k] / stretch[k]
        points[:, axis] = 0.0 if u < 1e-13 else 1.0 if u > 1 - 1e-13 else u  # a bound, exactly
        points[k + 1, axis] += STEP if u < 0.5 else -STEP
    return points


@jit()
def _differences(values: Any, x: Any, stretch: Any, slopes: Any) -> Any:
    for k in range(len(slopes)):
        slopes[k] = (values[k + 1] - values[0]) / (STEP * stretch[k])
        slopes[k] *= 1 if x[k] / stretch[k] < 0.5 else -1
        if not abs(slopes[k]) < -ABYSS:
            slopes[k] = 0
    return max(values[0], ABYSS)
