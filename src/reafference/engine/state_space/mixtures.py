"""The filter through one event, summed over its discrete draws and its lost response's values.

Each such branch has a Gaussian belief of its own. An event with neither has just one branch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np

from reafference.engine.compiler.graphs import substituted
from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.compiler.tracing import indicators
from reafference.engine.state_space.conditioning import Event
from reafference.engine.state_space.kalman_filter import Belief, Filtered

# Where a lost response is tried, in SDs from its prediction. Even steps suit rules with kinks
# better than Gauss-Hermite's do.
NODES = np.linspace(-4, 4, 17)
CHANCES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
NODES /= np.sqrt(CHANCES @ NODES**2)

Suppositions = Sequence[tuple[float, Sequence[Number]]]  # a chance, and a node for each response


def filter_step(
    event: Event, states: Sequence[Symbol], covariance: Any, smoothing: bool
) -> Filtered:
    """One event. Without `smoothing`, the smoother's parts are left empty."""
    chances, beliefs = _branches(event, states, covariance, smoothing, _on_grid(event))
    return _merged(chances, [belief.step() for belief in beliefs])


def mixture_step(
    step: Filtered, chances: Sequence[Number], beliefs: Sequence[Mapping[Symbol, Number]]
) -> Filtered:
    """The same step from each of several beliefs, which replace its means and covariance."""
    outcomes, n = [], len(step.means)
    results = [step.volume, step.misfit, *step.means.values(), *step.covariance.flat]
    for belief in beliefs:
        volume, misfit, *new = substituted(results, belief)
        means = dict(zip(step.means, new[:n], strict=True))
        covariance = np.array(new[n:], dtype=object).reshape(step.covariance.shape)
        outcomes.append(
            replace(step, means=means, covariance=covariance, volume=volume, misfit=misfit)
        )
    return _merged(chances, outcomes)


def particle_step(
    event: Event,
    states: Sequence[Symbol],
    covariance: Any,
    uniform: Symbol,
    normals: Sequence[Symbol],
) -> Filtered:
    """One event for one particle, which draws what the filter would sum over."""
    chances, beliefs = _branches(event, states, covariance, False, [(1.0, normals)])
    return _merged(chances, [belief.step() for belief in beliefs], uniform)


def predictions(
    event: Event, states: Sequence[Symbol], covariance: Any
) -> dict[str, tuple[Number, Number]]:
    """Each response's mean and variance, for an event in which none is recorded."""
    chances, beliefs = _branches(event, states, covariance, False, _on_grid(event))
    predicted = {}
    for name in event.transition.responses:
        moments = [belief.predict(name) for belief in beliefs]
        centre = _mixed([m for m, _ in moments], chances)
        spreads = [v + (m - centre) ** 2 if beliefs[1:] else v for m, v in moments]
        predicted[name] = centre, _mixed(spreads, chances)
    return predicted


def _on_grid(event: Event) -> Suppositions:
    return list(zip(CHANCES, NODES[:, None], strict=True)) if event.supposed else [(1.0, ())]


def _branches(
    event: Event,
    states: Sequence[Symbol],
    covariance: Any,
    smoothing: bool,
    suppositions: Suppositions,
) -> tuple[list[Number], list[Belief]]:
    """For each discrete draw and supposition: its chance, and the belief once responses are in."""
    chances, beliefs = [], []
    for (chance, branch), (share, nodes) in product(event.transition.branches(), suppositions):
        belief = Belief(replace(event, transition=branch), states, covariance, smoothing)
        supposed = dict(zip(event.supposed, nodes, strict=False))
        for name in branch.responses:
            if name in event.recorded:
                belief.condition(name, event.recorded[name])
            elif name in supposed:
                belief.suppose(name, supposed[name])
        chances.append(belief.expected(chance) * share)
        beliefs.append(belief)
    return chances, beliefs


def _mixed(values: Sequence[Any], weights: Sequence[Number]) -> Any:
    return sum(value * weight for value, weight in zip(values, weights, strict=True))


def _merged(
    chances: Sequence[Number], outcomes: Sequence[Filtered], uniform: Symbol | None = None
) -> Filtered:
    """The Gaussian with the mean and covariance of a mixture over branches.

    The event's own density is kept. What is lost is the shape of the belief that it leaves.
    Given a `uniform` draw, one branch is kept instead, by its posterior chance.
    """
    if not outcomes[1:]:
        return outcomes[0]
    costs = [outcome.misfit + np.log(outcome.volume) for outcome in outcomes]
    least = reduce(np.minimum, costs)
    densities = [np.exp((least - cost) / 2) for cost in costs]
    likely = [chance * density for chance, density in zip(chances, densities, strict=True)]
    total = sum(likely)
    posterior = [share / total for share in likely]
    if uniform is not None:
        posterior = indicators(posterior, uniform)
    mixed = partial(_mixed, weights=posterior)
    variables, n = list(outcomes[0].means), len(outcomes[0].covariance)
    means = [np.array([outcome.means[v] for v in variables], dtype=object) for outcome in outcomes]
    mean, score = mixed(means), mixed([outcome.score for outcome in outcomes])
    apart = [(o, (m - mean)[:n], o.score - score) for o, m in zip(outcomes, means, strict=True)]
    return Filtered(
        dict(zip(variables, mean, strict=True)),
        mixed([o.covariance + np.outer(m, m) for o, m, _ in apart]),
        1.0,
        least - 2 * np.log(total),
        score,
        mixed([o.information - np.outer(s, s) for o, _, s in apart]),
        mixed([o.carry + np.outer(m, s) for o, m, s in apart]),
        list(zip(posterior, outcomes, strict=True)),
    )
