"""One person's posterior, by differential-evolution Markov chain Monte Carlo (ter Braak 2006).

Its proposals follow a ridge without tuning. Its random numbers are fixed, so a person's result is
always the same.
"""

from functools import cache
from typing import Any

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.objective import Problem
from reafference.machine_code import jit

CHAINS = 32  # in each of two halves, which move in turn
BURN_IN, ITERATIONS = 200, 500
FLATNESS, JITTER = 0.6, 0.04  # both calibrated on simulated people


def posterior(problem: Problem, starts: Array) -> Array:
    """[set, parameter], from starts[set, axis].

    The prior lies between flat in each parameter and flat along its logarithmic axis. The first
    alone favours much noise, and the second none.
    """
    space = problem.space

    def density(points: Array) -> Array:
        values = space.values(points)
        return problem.objective(values) + FLATNESS * space.log_jacobian(values)

    jitter, pairs, step_sizes, thresholds = _random_numbers(len(space.free))
    # Where noise vanishes the likelihood is a narrow funnel, so the chains start well outside.
    spread = starts[np.linspace(0, len(starts) - 1, 2 * CHAINS).astype(int)] + jitter
    chains = 1 - np.abs(1 - np.abs(spread))
    densities, kept = density(chains), []
    for iteration in range(ITERATIONS):
        if iteration < BURN_IN and iteration % 10 == 9:  # stragglers join the rest
            stragglers = ~(densities >= np.median(densities) - 2 * len(space.free))
            chains[stragglers], densities[stragglers] = (
                a[~stragglers][: stragglers.sum()] for a in (chains, densities)
            )
        half = iteration % 2 * CHAINS
        proposed = _propose(chains, half, pairs[iteration], step_sizes[iteration])
        _accept(chains, densities, half, proposed, density(proposed), thresholds[iteration])
        if iteration >= BURN_IN and iteration % 10 == 9:
            kept.append(chains.copy())
    return space.values(np.vstack(kept))


@cache
def _random_numbers(axes: int) -> tuple[Array, ...]:
    random, shape = np.random.default_rng(0), (ITERATIONS, CHAINS)
    return (
        random.normal(0, JITTER, (2 * CHAINS, axes)),
        random.integers(CHAINS, size=(*shape, 2)),
        2.38 / np.sqrt(2 * axes) * np.exp(random.uniform(-1.6, 0.4, shape)),
        np.log(random.random(shape)),
    )


@jit()
def _propose(chains: Any, half: int, pairs: Any, step_sizes: Any) -> Any:
    """Move each chain of one half along the difference of two in the other, within the cube."""
    proposed, others = chains[half : half + CHAINS].copy(), chains[CHAINS - half :]
    for i in range(CHAINS):
        inside = True
        for k in range(chains.shape[1]):
            proposed[i, k] += step_sizes[i] * (others[pairs[i, 0], k] - others[pairs[i, 1], k])
            inside &= 0 <= proposed[i, k] <= 1
        if not inside:
            proposed[i] = chains[half + i]
    return proposed


@jit()
def _accept(
    chains: Any, densities: Any, half: int, proposed: Any, new: Any, thresholds: Any
) -> None:
    for i in range(CHAINS):
        if new[i] - densities[half + i] > thresholds[i]:
            chains[half + i], densities[half + i] = proposed[i], new[i]
