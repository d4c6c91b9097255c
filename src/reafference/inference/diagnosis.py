"""What is wrong with a fit, in the words of its status."""

from functools import cache

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.problem import Problem
from reafference.inference.search import Height, Peak, climb_along

EDGE = 1e-6  # of an axis
# Half the 95th percentile of chi-squared with two degrees of freedom: a second state has two rates.
DISTINCT = 3.0


def status(problem: Problem, peak: Peak) -> str:
    """ "ok", or each trouble in turn."""
    scored = [values[~np.isnan(values)] for values in problem.bound.observed.T]
    if all(np.ptp(values) == 0 for values in scored if values.size):
        return "constant responses"
    if not np.isfinite(peak.height):
        return "failed: the model gives these responses no finite likelihood"
    # A density this high means that each response is predicted to a few parts in a thousand.
    sharp = -np.log(0.01 * max(np.std(values) for values in scored if values.size))
    if problem.settings.method != "lsq" and peak.height / problem.squares.n > sharp:
        return "noiseless responses"
    troubles = [] if peak.converged else ["not converged"]
    lost = unidentified(problem, peak)
    bounded = [
        name for name, on in zip(problem.space.free, _on_edge(peak.point), strict=True) if on
    ]
    for trouble, names in (
        ("not identified", lost),
        ("at bound", [n for n in bounded if n not in lost]),
    ):
        if names:
            troubles.append(f"{trouble}: {', '.join(names)}")
    return "; ".join(troubles) or "ok"


def unidentified(problem: Problem, peak: Peak) -> list[str]:
    """Parameters on a flat ridge, and the rates of states that could as well be one state."""
    lost = _flat(problem, peak) | _indistinct(problem, peak)
    return [name for name in problem.space.free if name in lost]


def _on_edge(point: Array) -> Array:
    return np.minimum(point, 1 - point) < EDGE


def _flat(problem: Problem, peak: Peak) -> set[str]:
    """Those whose standard error, by the curvature, is half of all the range that was searched."""
    inside = np.flatnonzero(~_on_edge(peak.point))
    if not inside.size:
        return set()
    curvature = -_hessian(problem.height, peak.point, inside)
    if not np.isfinite(curvature).all():
        return set()
    strengths, directions = np.linalg.eigh(curvature)
    variances = directions**2 @ (1 / np.abs(strengths).clip(0.01))
    return {problem.space.free[axis] for axis in inside[variances > 0.5**2]}


def _hessian(height: Height, point: Array, axes: Array, step: float = 1e-4) -> Array:
    sums = _pair_sums(len(axes))
    points = np.tile(point, (2 * len(sums) + 1, 1))
    points[:, axes] = point[axes].clip(step, 1 - step) + step / 2 * np.vstack(
        [sums, -sums, 0 * sums[0]]
    )
    heights = height(points)
    with np.errstate(invalid="ignore"):
        along = (heights[:-1].reshape(2, -1).sum(0) - 2 * heights[-1]) / (step / 2) ** 2
    pairs = np.empty((len(axes), len(axes)))
    upper = np.triu_indices(len(axes))
    pairs[upper] = pairs.T[upper] = along  # H_ii + 2 H_ij + H_jj
    own = np.diag(pairs) / 4
    return (pairs - own - own[:, None]) / 2


@cache
def _pair_sums(size: int) -> Array:
    first, second = np.triu_indices(size)
    return np.eye(size)[first] + np.eye(size)[second]


def _indistinct(problem: Problem, peak: Peak) -> set[str]:
    parameters, space = problem.model.parameters, problem.space
    for axis, name in enumerate(space.free):
        if parameters[name].distinct:
            # The top of an ordered parameter's axis is where it equals the other.
            others = np.arange(len(space.free)) != axis
            best = climb_along(problem.height, np.where(others, peak.point, 1), others, 1e-2)
            if peak.height - best.height < DISTINCT:
                return {n for k, p in parameters.items() if p.at_most for n in (k, p.at_most)}
    return set()
