"""Local optimisation on the unit cube, with gradients and Hessians by finite differences.

Every objective is maximised. One batch of points gives a value and its gradient.
"""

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
CubeFunction = Callable[[Array], Array]

ROUGH, FINE = 1e-3, 1e-7  # improvements in the objective at which to stop
FAR = 15  # an optimum so much worse than another is of no interest
TOGETHER = 0.02  # of every axis; runs that come so close have found the same optimum
STEP = 1e-7  # for finite differences
FLOOR = -1e100  # stands for the objective where an unstable learner has overflowed


@dataclass(frozen=True)
class Optimum:
    point: Array
    objective: float
    converged: bool = True


def optimise_locally(
    objective: CubeFunction,
    start: Array,
    tolerance: float,
    moving: Array | None = None,
    rival: Optimum | None = None,
) -> Optimum:
    """The local maximum that SLSQP reaches from `start`, along the `moving` axes or along all.

    It stops early if it has slowed far below a `rival` optimum. If every axis moves and it comes
    very close to the rival, it has found the same optimum.
    """
    axes = np.arange(len(start)) if moving is None else np.flatnonzero(moving)
    if not len(axes):
        return Optimum(start, float(objective(start[None])[0]))
    scaling, free = _scaling(objective, start, axes), len(axes) == len(start)
    best, recent = start, [-np.inf] * 3  # the last few values that were reached
    place, value, last_gradient, slight = b"", 0.0, np.zeros(len(axes)), tolerance / 10

    def merged_with(other: Optimum) -> bool:
        close = free and 0 < other.objective - recent[-1] < 5
        return close and bool(np.abs(best - other.point).max() < TOGETHER)

    def evaluate(x: Array, gradient: Array) -> float:
        nonlocal best, place, value
        if (here := x.tobytes()) != place:  # SLSQP asks again, for the gradient
            points = _forward_points(start, axes, x, scaling)
            place, value = here, _forward_differences(objective(points), x, scaling, last_gradient)
            if value > recent[-1] and value > FLOOR:
                best, recent[:] = points[0], (*recent[1:], value)
                hopeless = rival and rival.objective - value > FAR + 20 * (value - recent[0])
                if hopeless or (rival and merged_with(rival)):
                    raise StopIteration
            elif (
                recent[-1] - value < slight
                and abs(last_gradient @ (x - best[axes] * scaling)) < slight
            ):
                raise StopIteration  # a search along this line would find only rounding errors
        if gradient.size:
            gradient[:] = last_gradient
        return value

    maximise(evaluate, start[axes] * scaling, scaling, tolerance)
    return rival if rival and merged_with(rival) else Optimum(best, recent[-1])


def best_of(optima: Iterable[Optimum]) -> Optimum:
    return max(optima, key=attrgetter("objective"))


def refine(objective: CubeFunction, optimum: Optimum, tolerance: float = FINE) -> Optimum:
    """Restart until that gains nothing, since a quasi-Newton method can stall on a curved ridge."""
    for _ in range(8):
        before, optimum = optimum, optimise_locally(objective, optimum.point, tolerance)
        if optimum.objective - before.objective < 10 * ROUGH:
            return optimum
    return Optimum(optimum.point, optimum.objective, converged=False)


def curvature(objective: CubeFunction, point: Array, axes: Array, step: float = 1e-4) -> Array:
    """Minus the Hessian along these axes, taken just inside the cube."""
    centre = point.copy()
    centre[axes] = point[axes].clip(step, 1 - step)
    points = np.tile(centre, (len(stencil(len(axes))), 1))
    points[:, axes] += step * stencil(len(axes))
    return -derivatives(objective(points), len(axes), step)[1]


@cache
def stencil(size: int) -> Array:
    """Offsets that give first and second derivatives: half-steps along each pair of axes."""
    first, second = _pairs(size)
    sums = (np.eye(size)[first] + np.eye(size)[second]) / 2
    return np.vstack([sums, -sums, np.zeros(size)])


_pairs = cache(np.triu_indices)


def derivatives(values: Array, size: int, step: float) -> tuple[Array, Array]:
    """The gradient [..., axis] and Hessian [..., axis, axis], from values[..., stencil]."""
    upper = _pairs(size)
    ahead, behind = np.split(values[..., :-1], 2, axis=-1)
    pairs = np.empty((*values.shape[:-1], size, size))
    with np.errstate(invalid="ignore"):
        along = (ahead + behind - 2 * values[..., -1:]) / (step / 2) ** 2  # H_ii + 2 H_ij + H_jj
        pairs[..., upper[0], upper[1]] = pairs[..., upper[1], upper[0]] = along
        own = np.diagonal(pairs, axis1=-2, axis2=-1) / 4
        gradient = (ahead - behind)[..., upper[0] == upper[1]] / (2 * step)
        return gradient, (pairs - own[..., None, :] - own[..., None]) / 2


def _scaling(objective: CubeFunction, point: Array, axes: Array) -> Array:
    """A diagonal preconditioner: scales that make the curvature about 1, as SLSQP first assumes.

    They allow for half of the curvature, since it eases towards the optimum and a step that is too
    long is soon cut back.
    """
    return _root_curvatures(objective(_central_points(point, axes)))


@jit()
def _central_points(point: Any, axes: Any) -> Any:
    points = np.empty((2 * len(axes) + 1, len(point)))
    points[:] = point
    for k, axis in enumerate(axes):
        points[:, axis] = min(max(point[axis], 1e-3), 1 - 1e-3)
        points[2 * k + 1, axis] += 1e-3
        points[2 * k + 2, axis] -= 1e-3
    return points


@jit()
def _root_curvatures(objectives: Any) -> Any:
    roots = np.empty(len(objectives) // 2)
    for k in range(len(roots)):
        sides = max(objectives[2 * k + 1], FLOOR) + max(objectives[2 * k + 2], FLOOR)
        roots[k] = np.sqrt(min(max(abs(sides / 2 - max(objectives[0], FLOOR)) * 1e6, 400), 1e14))
    return roots


@jit()
def _forward_points(start: Any, axes: Any, x: Any, scaling: Any) -> Any:
    """The point at `x`, then a step from it along each axis, towards the middle."""
    points = np.empty((len(axes) + 1, len(start)))
    points[:] = start
    for k, axis in enumerate(axes):
        u = x[k] / scaling[k]
        points[:, axis] = 0.0 if u < 1e-13 else 1.0 if u > 1 - 1e-13 else u  # a bound, exactly
        points[k + 1, axis] += STEP if u < 0.5 else -STEP
    return points


@jit()
def _forward_differences(values: Any, x: Any, scaling: Any, gradient: Any) -> Any:
    for k in range(len(gradient)):
        gradient[k] = (values[k + 1] - values[0]) / (STEP * scaling[k])
        gradient[k] *= 1 if x[k] / scaling[k] < 0.5 else -1
        if not abs(gradient[k]) < -FLOOR:
            gradient[k] = 0
    return max(values[0], FLOOR)
