"""Identifiability, from the eigenvectors of the information matrix.

A ridge of the likelihood is a direction in which parameters can change without changing the fit.
One person's trials do not determine the parameters along it.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from reafference.engine.protocol import Array
from reafference.inference.optimise.local_optimisation import Optimum, curvature, optimise_locally
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.unit_cube import Space
from reafference.spec.parameters import stem_of

Kind = Literal["no effect", "scale", "sum", "product", "trade-off", "one state", "population"]

EDGE = 1e-6  # of an axis
LARGE_ERROR = 0.5  # a standard error, as a share of all the range that is searched
# Half the 95th percentile of chi-squared with two degrees of freedom: a second state has two rates.
DISTINCT = 3.0


@dataclass(frozen=True)
class Ridge:
    """These parameters can move in so many `directions` without changing the fit."""

    parameters: tuple[str, ...]
    kind: Kind
    directions: int = 1

    def __str__(self) -> str:
        count = len(self.parameters)
        return {
            "no effect": f"{'it barely changes' if count == 1 else 'they barely change'} the fit",
            "scale": "their ratios are determined, but not their common scale",
            "sum": "only their sum is determined",
            "product": "only their product is determined",
            "trade-off": f"only {count - self.directions} of {count} combinations "
            f"{'is' if count - self.directions == 1 else 'are'} determined",
            "one state": "two states fit no better than one",
            "population": "even everyone together leaves the mean open",
        }[self.kind]


def ridges(problem: Problem, optimum: Optimum) -> list[Ridge]:
    """Structural ridges, which no responses could remove; those at the optimum; and tied states."""
    space = problem.space
    found = _structural(problem) if problem.settings.method == "lsq" else []
    # The rest are sought with enough parameters held to remove each of those.
    unexamined = ~on_edge(optimum.point)
    for ridge in found:
        edges_first = sorted(map(space.free.index, ridge.parameters), key=unexamined.__getitem__)
        unexamined[edges_first[: ridge.directions]] = False
    if unexamined.any():
        axes = np.flatnonzero(unexamined)
        eigenvalues, directions = _eigenpairs(problem, optimum.point, axes)
        undetermined = directions**2 @ (1 / eigenvalues) > LARGE_ERROR**2
        weak = directions[np.ix_(undetermined, eigenvalues < LARGE_ERROR**-2)]
        for ridge in _along(space, optimum.point, axes[undetermined], weak, 0.2):
            found = _merged(found, ridge, space)
    return found + _indistinct(problem, optimum)


def unidentified(problem: Problem, optimum: Optimum) -> set[str]:
    return {name for ridge in ridges(problem, optimum) for name in ridge.parameters}


def on_edge(point: Array) -> Array:
    return np.minimum(point, 1 - point) < EDGE


def standard_errors(problem: Problem, point: Array) -> Array:
    """[axis], from the observed information."""
    eigenvalues, directions = _eigenpairs(problem, point, np.arange(len(point)))
    return np.sqrt(directions**2 @ (1 / eigenvalues))


def _eigenpairs(problem: Problem, point: Array, axes: Array) -> tuple[Array, Array]:
    """The information matrix's eigenvalues, and its eigenvectors as [axis, direction]."""
    if problem.settings.method == "lsq":
        information = problem.gauss_newton_information(point)[np.ix_(axes, axes)]
    else:
        information = curvature(problem.objective_at, point, axes)
    if not np.isfinite(information).all():  # the edge of a learner's stability is anything but flat
        return np.full(len(axes), 1e12), np.eye(len(axes))
    eigenvalues, directions = np.linalg.eigh(information)
    return np.abs(eigenvalues).clip(0.01), directions


def _structural(problem: Problem) -> list[Ridge]:
    """Directions that leave the noiseless curve as it is.

    They are sought at a typical point, because a fit may have slid along one to a bound.
    """
    if not problem.space.free:
        return []
    low, high = problem.space.box({})
    point = low + (high - low) * (0.4 + 0.2 * (0.618 * np.arange(len(low)) % 1))
    eigenvalues, directions = np.linalg.eigh(np.nan_to_num(problem.gauss_newton_information(point)))
    null = directions[:, eigenvalues < 1e-14 * eigenvalues.max()]
    undetermined = (null**2).sum(1) > 1e-6
    return _along(problem.space, point, np.flatnonzero(undetermined), null[undetermined], 1e-5)


def _along(space: Space, point: Array, axes: Array, weak: Array, linked: float) -> list[Ridge]:
    """Sort `axes` into groups that move together along the directions weak[axis, direction].

    Two are in one group if their movements' correlation exceeds `linked`.
    """
    if not len(axes):
        return []
    overlap = weak @ weak.T
    sizes = np.sqrt(np.diag(overlap))
    _, group_of = connected_components(np.abs(overlap) > linked * np.outer(sizes, sizes))
    found = []
    for group in (group_of == number for number in np.unique(group_of)):
        names = tuple(space.free[axis] for axis in axes[group])
        shares, directions = np.linalg.eigh(overlap[np.ix_(group, group)])
        count = max(1, int((shares > 0.5).sum()))
        kind: Kind = "no effect" if count == len(names) else "trade-off"
        if kind == "trade-off" and count == 1:
            ahead = point.copy()
            ahead[axes[group]] += EDGE * directions[:, -1]
            before, after = space.values(np.array([point, ahead]))[:, space.places(names)]
            kind = _invariant(before, after - before)
        found.append(Ridge(names, kind, count))
    return found


def _invariant(values: Array, change: Array) -> Kind:
    """What a small change along a ridge leaves as it is."""
    growth = change / (np.abs(values) + 1e-300)
    if np.allclose(growth, growth[0], 0.05, 0):
        return "scale"
    product, total = (len(v) == 2 and np.isclose(v[0], -v[1], 0.05, 0) for v in (growth, change))
    # Where the two are equal, a small change that keeps their sum keeps their product too.
    return "trade-off" if product == total else "product" if product else "sum"


def _merged(found: list[Ridge], new: Ridge, space: Space) -> list[Ridge]:
    touching = [ridge for ridge in found if {*ridge.parameters} & {*new.parameters}]
    if touching:
        parts = [*touching, new]
        names = tuple(k for k in space.free if any(k in part.parameters for part in parts))
        count = sum(part.directions for part in parts)
        new = Ridge(names, "trade-off" if count < len(names) else "no effect", count)
    return [*(ridge for ridge in found if ridge not in touching), new]


def _indistinct(problem: Problem, optimum: Optimum) -> list[Ridge]:
    """Two states, if a likelihood-ratio test cannot tell their retentions apart."""
    parameters, free = problem.model.parameters, problem.space.free
    tied = np.array([parameters[name].distinct for name in free], bool)
    if not tied.any():
        return []
    # The top of an ordered parameter's axis is where it equals the other.
    best = optimise_locally(
        problem.objective_at, np.where(tied, 1, optimum.point), 1e-2, ~tied, optimum
    )
    if optimum.objective - best.objective >= DISTINCT:
        return []
    ordered = {name for k, p in parameters.items() if p.at_most for name in (k, p.at_most)}
    stems = {stem_of(name) for name in ordered}
    return [Ridge(tuple(k for k in free if stem_of(k) in stems), "one state", 2)]
