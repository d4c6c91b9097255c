"""A Gaussian-sum filter: one event, summed over its discrete draws and a missing response's values.

Each such branch is a component of a mixture, and has a Kalman filter of its own. The mixture is
collapsed to one Gaussian by moment matching. An event with neither has just one component.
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
from reafference.engine.state_space.kalman_filter import Filtered, Gaussian

# Quadrature nodes for a missing response, in SDs from its prediction. Even steps suit rules that
# are not smooth better than Gauss-Hermite nodes do.
NODES = np.linspace(-4, 4, 17)
PROBABILITIES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
NODES /= np.sqrt(PROBABILITIES @ NODES**2)

Imputations = Sequence[tuple[float, Sequence[Number]]]  # a weight, and a node for each response


def filter_step(
    event: Event, states: Sequence[Symbol], covariance: Any, smoothing: bool
) -> Filtered:
    """One event. Without `smoothing`, the smoother's parts are left empty."""
    probabilities, gaussians = _branches(event, states, covariance, smoothing, _on_grid(event))
    return _collapsed(probabilities, [gaussian.step() for gaussian in gaussians])


def mixture_step(
    step: Filtered, probabilities: Sequence[Number], gaussians: Sequence[Mapping[Symbol, Number]]
) -> Filtered:
    """The same step from each of several Gaussians, which replace its means and covariance."""
    outcomes, n = [], len(step.means)
    results = [step.determinant, step.mahalanobis, *step.means.values(), *step.covariance.flat]
    for gaussian in gaussians:
        determinant, mahalanobis, *new = substituted(results, gaussian)
        means = dict(zip(step.means, new[:n], strict=True))
        covariance = np.array(new[n:], dtype=object).reshape(step.covariance.shape)
        outcomes.append(
            replace(
                step,
                means=means,
                covariance=covariance,
                determinant=determinant,
                mahalanobis=mahalanobis,
            )
        )
    return _collapsed(probabilities, outcomes)


def particle_step(
    event: Event,
    states: Sequence[Symbol],
    covariance: Any,
    uniform: Symbol,
    normals: Sequence[Symbol],
) -> Filtered:
    """One event for one particle, which draws what the filter would sum over."""
    probabilities, gaussians = _branches(event, states, covariance, False, [(1.0, normals)])
    return _collapsed(probabilities, [gaussian.step() for gaussian in gaussians], uniform)


def predictions(
    event: Event, states: Sequence[Symbol], covariance: Any
) -> dict[str, tuple[Number, Number]]:
    """Each response's mean and variance, for an event in which none is recorded."""
    probabilities, gaussians = _branches(event, states, covariance, False, _on_grid(event))
    predicted = {}
    for name in event.transition.responses:
        moments = [gaussian.predict(name) for gaussian in gaussians]
        centre = _mixed([m for m, _ in moments], probabilities)
        variances = [v + (m - centre) ** 2 if gaussians[1:] else v for m, v in moments]
        predicted[name] = centre, _mixed(variances, probabilities)
    return predicted


def _on_grid(event: Event) -> Imputations:
    return list(zip(PROBABILITIES, NODES[:, None], strict=True)) if event.imputed else [(1.0, ())]


def _branches(
    event: Event,
    states: Sequence[Symbol],
    covariance: Any,
    smoothing: bool,
    imputations: Imputations,
) -> tuple[list[Number], list[Gaussian]]:
    """Each component's prior probability, and its Gaussian after the measurement updates."""
    probabilities, gaussians = [], []
    for (probability, branch), (share, nodes) in product(event.transition.branches(), imputations):
        gaussian = Gaussian(replace(event, transition=branch), states, covariance, smoothing)
        imputed = dict(zip(event.imputed, nodes, strict=False))
        for name in branch.responses:
            if name in event.recorded:
                gaussian.condition(name, event.recorded[name])
            elif name in imputed:
                gaussian.impute(name, imputed[name])
        probabilities.append(gaussian.expected(probability) * share)
        gaussians.append(gaussian)
    return probabilities, gaussians


def _mixed(values: Sequence[Any], weights: Sequence[Number]) -> Any:
    return sum(value * weight for value, weight in zip(values, weights, strict=True))


def _collapsed(
    probabilities: Sequence[Number], outcomes: Sequence[Filtered], uniform: Symbol | None = None
) -> Filtered:
    """Moment matching: the one Gaussian with the mean and covariance of a mixture.

    The event's own density is exact. What is lost is the shape of the next state's distribution.
    Given a `uniform` draw, one component is kept instead, by its posterior probability.
    """
    if not outcomes[1:]:
        return outcomes[0]
    deviances = [outcome.mahalanobis + np.log(outcome.determinant) for outcome in outcomes]
    least = reduce(np.minimum, deviances)
    densities = [np.exp((least - deviance) / 2) for deviance in deviances]
    joint = [prior * density for prior, density in zip(probabilities, densities, strict=True)]
    total = sum(joint)
    posterior = [share / total for share in joint]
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
        mixed([o.jacobian + np.outer(m, s) for o, m, s in apart]),
        list(zip(posterior, outcomes, strict=True)),
    )
