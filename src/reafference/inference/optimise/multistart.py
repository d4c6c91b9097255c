"""Global optimisation: multistart from screened Sobol points, then basin hopping."""

from collections.abc import Sequence
from functools import cache
from math import ceil

import numpy as np
from scipy.optimize import Bounds, differential_evolution
from scipy.stats import qmc

from reafference.engine.protocol import Array
from reafference.inference.optimise.local_optimisation import (
    ROUGH,
    CubeFunction,
    Optimum,
    best_of,
    curvature,
    optimise_locally,
    refine,
)

Box = tuple[Array, Array]

SCREENED_PER_START = 64
MOST_BATCHES = 8  # each of a quarter of the starts
# Differences in the objective: within one optimum, between close rivals, and worth following up.
SAME, CLOSE, PROMISING = 0.05, 6, 10
SMALL_ERROR = 0.03  # a standard error, as a share of an axis


def search(objective: CubeFunction, regions: Sequence[tuple[Box, int]]) -> list[Optimum]:
    """The optima reached from starts in each box, best first."""
    found = Search(objective)
    found.multistart(regions)
    return found.finished()


class Search:
    """The local optima that have been found so far. Nothing here is random."""

    def __init__(self, objective: CubeFunction) -> None:
        self._objective = objective
        self._optima: list[Optimum] = []
        self._started: list[float] = []  # the objective that each screened start reached

    @property
    def best(self) -> Optimum:
        return best_of(self._optima)

    def start_at(self, point: Array, moving: Array | None = None) -> Optimum:
        rival = self.best if self._optima else None
        self._optima.append(optimise_locally(self._objective, point, ROUGH, moving, rival))
        return self._optima[-1]

    def multistart(self, regions: Sequence[tuple[Box, int]]) -> None:
        """Take each box's starts a quarter at a time until the search settles, or twice over.

        A box that has no width along some axis is searched with that axis held.
        """
        for batch in range(MOST_BATCHES):
            for index, ((low, high), starts) in enumerate(regions):
                count = ceil(starts * (batch + 1) / 4) - ceil(starts * batch / 4)
                for point in screen(
                    self._objective, (low, high), count, index + batch * len(regions)
                ):
                    self._started.append(self.start_at(point, low != high).objective)
            # Before the declared starts are spent, it takes a majority to end the search.
            may_end = batch >= 3 or 2 * (self._gaps() < SAME).sum() > len(self._started)
            if may_end and self._settled(0 if batch == 0 else 1 / 3):
                return

    def _gaps(self) -> Array:
        """How far short of the best each start ended, for those that came close."""
        started = np.array(self._started)
        return self.best.objective - started[started > self.best.objective - CLOSE]

    def _settled(self, tolerated: float = 1 / 3) -> bool:
        """Whether several starts reached the best optimum, and few of its rivals were seen once.

        As in Good and Turing's estimate, optima seen once measure those that are yet to be seen.
        """
        gaps = self._gaps()
        hits, once = (gaps < SAME).sum(), ((np.abs(gaps - gaps[:, None]) < SAME).sum(1) == 1).sum()
        return bool(hits >= min(4, 0.6 * len(self._started)) and once <= tolerated * hits)

    def hop(self, axes: Array, effort: int, multimodal: bool = False) -> None:
        """Basin hopping: restart far along each axis from the best optimum, and any better one.

        More `effort`, or a search that has not settled, hops from close rivals too. Such a search,
        or a `multimodal` objective, tries the quarters of each axis as well as its ends and middle.
        """
        multimodal = multimodal or not self._settled()
        if effort == 1 and not multimodal and (self._gaps() < SAME).all():
            axes = axes & ~_well_determined(self._objective, self.best.point)
        visited: list[float] = []
        rivals = effort - self._settled()
        while True:
            optimum = self.best
            if visited and optimum.objective <= max(visited) + 4 * SAME:
                others = [other for other in self._optima if _rival(other, optimum, visited)]
                if not (others and rivals):
                    return
                optimum, rivals = best_of(others), rivals - 1
            self._optima.append(refined := refine(self._objective, optimum, ROUGH / 10))
            visited += [optimum.objective, refined.objective]
            for axis in np.flatnonzero(axes).tolist():
                self._hop_along(axis, refined, 4 if multimodal else 2)

    def _hop_along(self, axis: int, optimum: Optimum, parts: int) -> None:
        """Hold the axis at evenly spaced places while the rest are optimised, then release it."""
        held, flat = np.arange(len(optimum.point)) == axis, False
        for place in np.linspace(0, 1, parts + 1):
            if abs(place - optimum.point[axis]) > (0.4 / parts if 0 < place < 1 else 0.02):
                start = np.where(held, place, optimum.point)
                there = optimise_locally(self._objective, start, 10 * ROUGH, ~held, self.best)
                flat |= abs(there.objective - optimum.objective) < ROUGH
                if there.objective > self.best.objective - PROMISING:
                    self.start_at(there.point)
        if flat:  # a plateau has no gradient towards a narrow optimum beside it
            line = np.where(held, 0, optimum.point), np.where(held, 1, optimum.point)
            best_on_line = screen(self._objective, line, 1)
            if self._objective(best_on_line)[0] > self.best.objective + SAME:
                self.start_at(best_on_line[0])

    def finished(self) -> list[Optimum]:
        """The optima, best first, with that one refined to full precision."""
        best, *others = sorted(self._optima, key=lambda optimum: -optimum.objective)
        return [refine(self._objective, best), *others]


def _rival(other: Optimum, best: Optimum, visited: Sequence[float]) -> bool:
    """Whether this is nearly as good as the best, far from it, and not already `visited`."""
    fresh = all(abs(other.objective - objective) > 2 * SAME for objective in visited)
    apart = np.abs(other.point - best.point).max() > 0.2
    return bool(other.objective > best.objective - CLOSE / 2 and fresh and apart)


def _well_determined(objective: CubeFunction, point: Array) -> Array:
    """[axis]: whether the optimum is inside the cube and sharply determined."""
    determined = np.abs(point - 0.5) < 0.499
    axes = np.flatnonzero(determined)
    information = curvature(objective, point, axes) if len(axes) else np.empty((0, 0))
    eigenvalues, directions = np.linalg.eigh(
        information if np.isfinite(information).all() else np.eye(len(axes))
    )
    determined[axes] = directions**2 @ (1 / eigenvalues.clip(0.01)) < SMALL_ERROR**2
    return determined


def screen(objective: CubeFunction, box: Box, starts: int, sequence: int = 0) -> Array:
    """The `starts` best of many Sobol points in the box."""
    low, high = box
    if not starts:
        return np.empty((0, len(low)))
    points = low + (high - low) * sobol(len(low), SCREENED_PER_START * starts, sequence)
    # In batches, so that a model that holds every trial for every point stays within memory.
    objectives = np.concatenate([objective(points[i : i + 64]) for i in range(0, len(points), 64)])
    return points[np.argsort(-objectives, kind="stable")[:starts]]


def evolve(objective: CubeFunction, optima: Sequence[Optimum]) -> Optimum:
    """Differential evolution from the optima, for a likelihood with jumps that gradients miss."""
    points = np.resize(
        [optimum.point for optimum in optima], (len(optima) + 48, len(optima[0].point))
    )
    if not points.size:
        return optima[0]
    points[len(optima) :] += np.random.default_rng(0).normal(0, 0.03, points[len(optima) :].shape)
    found = differential_evolution(
        lambda columns: -objective(columns.T.copy()).clip(-1e100),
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
    return refine(objective, Optimum(found.x, -found.fun))


@cache
def sobol(axes: int, count: int, seed: int) -> Array:
    if not axes:
        return np.empty((1, 0))
    return qmc.Sobol(axes, rng=seed).random_base2(int(np.ceil(np.log2(count))))
