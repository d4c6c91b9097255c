"""A sample of the parameters that one person's trials make plausible.

The sampler is differential-evolution Monte Carlo (ter Braak 2006), whose moves follow a ridge
without tuning. Its random numbers are fixed, so a person's result is always the same.
"""

from functools import cache
from typing import Any

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.objective import Problem
from reafference.machine_code import jit

WALKERS = 32  # in each of two teams, which move in turn
WARMING, MOVES = 200, 500
FLATNESS, SCATTER = 0.6, 0.04  # both calibrated on simulated people


def posterior(problem: Problem, starts: Array) -> Array:
    """[set, parameter], from starts[set, axis].

    The prior lies between flat in each parameter and flat along its logarithmic axis. The first
    alone favours much noise, and the second none.
    """
    space = problem.space

    def density(points: Array) -> Array:
        values = space.values(points)
        return problem.objective(values) + FLATNESS * space.log_volume(values)

    scatter, pairs, strides, thresholds = _chance(len(space.free))
    # Where noise vanishes the likelihood is a narrow funnel, so the walkers start well outside.
    spread = starts[np.linspace(0, len(starts) - 1, 2 * WALKERS).astype(int)] + scatter
    walkers = 1 - np.abs(1 - np.abs(spread))
    heights, kept = density(walkers), []
    for move in range(MOVES):
        if move < WARMING and move % 10 == 9:  # stragglers join the rest
            lost = ~(heights >= np.median(heights) - 2 * len(space.free))
            walkers[lost], heights[lost] = (a[~lost][: lost.sum()] for a in (walkers, heights))
        team = move % 2 * WALKERS
        proposed = _propose(walkers, team, pairs[move], strides[move])
        _accept(walkers, heights, team, proposed, density(proposed), thresholds[move])
        if move >= WARMING and move % 10 == 9:
            kept.append(walkers.copy())
    return space.values(np.vstack(kept))


@cache
def _chance(axes: int) -> tuple[Array, ...]:
    random, shape = np.random.default_rng(0), (MOVES, WALKERS)
    return (
        random.normal(0, SCATTER, (2 * WALKERS, axes)),
        random.integers(WALKERS, size=(*shape, 2)),
        2.38 / np.sqrt(2 * axes) * np.exp(random.uniform(-1.6, 0.4, shape)),
        np.log(random.random(shape)),
    )


@jit()
def _propose(walkers: Any, team: int, pairs: Any, strides: Any) -> Any:
    """Each of a team strides as from one of the other team to another, within the cube."""
    proposed, others = walkers[team : team + WALKERS].copy(), walkers[WALKERS - team :]
    for i in range(WALKERS):
        inside = True
        for k in range(walkers.shape[1]):
            proposed[i, k] += strides[i] * (others[pairs[i, 0], k] - others[pairs[i, 1], k])
            inside &= 0 <= proposed[i, k] <= 1
        if not inside:
            proposed[i] = walkers[team + i]
    return proposed


@jit()
def _accept(
    walkers: Any, heights: Any, team: int, proposed: Any, new: Any, thresholds: Any
) -> None:
    for i in range(WALKERS):
        if new[i] - heights[team + i] > thresholds[i]:
            walkers[team + i], heights[team + i] = proposed[i], new[i]
