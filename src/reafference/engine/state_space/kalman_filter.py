"""The Kalman filter that gives a learner's likelihood, written once on symbols.

Each event has a measurement update for each recorded response, and then a time update. A step that
is still nonlinear after `conditioning.py` is linearised, as in the extended Kalman filter. This is
not the filter that a Bayesian learner runs itself, which is part of that learner's step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reafference.engine.compiler.graphs import Linearised, is_affine
from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.state_space.conditioning import Event

# Rounding can leave a variance just below zero, which would reward a wrong prediction.
SMALLEST_VARIANCE = 1e-100
# Added to the variance of an imputed value, which may be zero.
JITTER = 1e-12


@dataclass(frozen=True)
class Filtered:
    """The filter's output for one event.

    `means` and `covariance` are the next state's, noisy states first. The recorded responses have
    density exp(-mahalanobis / 2) / sqrt(determinant), less the constant in 2 pi, where
    `mahalanobis` is the squared Mahalanobis distance of the innovations (the prediction errors).

    The rest is for the smoother. `score` and `information` are the gradient and the negative
    Hessian of the log density in the incoming mean, and `jacobian` is the next mean's derivative in
    it.

    If this summarises a mixture, `parts` are its components with their posterior probabilities.
    """

    means: Mapping[Symbol, Number]
    covariance: Any
    determinant: Number
    mahalanobis: Number
    score: Any
    information: Any
    jacobian: Any
    parts: Sequence[tuple[Number, "Filtered"]] = ()


class Gaussian:
    """The joint distribution of the noisy states and one event's draws.

    The draws belong in it because a response shares them with the update: motor noise moves the
    recorded hand and the cursor that the person learns from. The covariance is kept as the prior
    less one outer product for each response, which keeps the prior sparse and lets most of the
    arithmetic go ahead without waiting for a division.
    """

    def __init__(
        self, event: Event, states: Sequence[Symbol], covariance: Any, smoothing: bool
    ) -> None:
        self._transition, self._states, self._hidden = event.transition, states, event.hidden
        n, random = len(states), [*states, *event.transition.draws]
        self._variables = [*random, *event.imputed.values()]
        self._imputed_at = {name: place for place, name in enumerate(event.imputed, len(random))}
        self._prior_mean = np.array([*states, *[0.0] * len(self._variables[n:])], dtype=object)
        self._mean = self._prior_mean
        self._prior = np.diag([1.0] * len(random) + [0.0] * len(event.imputed)).astype(object)
        self._prior[:n, :n] = covariance
        self._updates: list[tuple[Any, Number, Number]] = []
        self._determinant, self._mahalanobis = 1.0, 0.0

        followed = n if smoothing else 0
        moves = [state in event.uncertain for state in states[:followed]]
        self._sensitivity = (np.eye(len(self._variables), followed) * moves).astype(object)
        self._score = np.zeros(followed, object)
        self._information = np.zeros((followed, followed), object)

    def _at(self, point: Any, outputs: Sequence[Number]) -> Linearised:
        return Linearised(outputs, dict(zip(self._variables, point, strict=True)))

    def _predict(self, response: str) -> tuple[Linearised, Any, Number]:
        """A response's linearisation, its covariance with the variables, and its variance."""
        line = self._at(self._mean, [self._transition.responses[response]])
        cross = line.times(self._prior)[0]
        for earlier, _, precision in self._updates:
            cross = cross - earlier * (line.along(earlier)[0] * precision)
        return line, cross, line.along(cross)[0]

    def predict(self, response: str) -> tuple[Number, Number]:
        """A response's mean and variance."""
        line, _, variance = self._predict(response)
        return line.values[0], variance

    def condition(self, response: str, recorded: Symbol) -> None:
        """The measurement update: condition on one recorded response."""
        line, cross, variance = self._predict(response)
        variance = np.maximum(variance, SMALLEST_VARIANCE)
        precision, innovation = 1 / variance, recorded - line.values[0]
        self._determinant *= variance
        self._mahalanobis += innovation**2 * precision
        self._update(line, cross, innovation, precision)

    def impute(self, response: str, node: Number) -> None:
        """Set a missing response to `node` SDs from its mean, adding nothing to the likelihood."""
        line, cross, variance = self._predict(response)
        variance = np.maximum(variance, 0) + JITTER
        innovation = node * np.sqrt(variance)
        self._update(line, cross, innovation, 1 / variance)
        place = self._imputed_at[response]
        self._mean[place] = self._prior_mean[place] = line.values[0] + innovation

    def expected(self, value: Number) -> Number:
        """With everything hidden at its prior mean."""
        return self._at(self._prior_mean, [value]).values[0]

    def _update(self, line: Linearised, cross: Any, innovation: Number, precision: Number) -> None:
        self._mean = self._mean + cross * (innovation * precision)
        self._updates.append((cross, innovation, precision))
        derivative = line.times(self._sensitivity)[0]
        self._sensitivity = self._sensitivity - np.outer(cross, derivative * precision)
        self._score = self._score + derivative * (innovation * precision)
        self._information = self._information + np.outer(derivative, derivative * precision)

    def step(self) -> Filtered:
        """The time update. Any nonlinearity that remains is linearised about the filtered mean."""
        changes = {state: state for state in self._states} | self._transition.changes
        outputs, n = list(changes.values()), len(self._states)
        # An affine step can start from the prior mean, and so need not wait for the responses.
        early = is_affine(outputs, self._hidden)
        point = self._prior_mean if early else self._mean
        line = self._at(point, outputs[:n])
        means, covariance = line.values, line.times(line.times(self._prior).T)
        for cross, innovation, precision in self._updates:
            carried = line.along(cross)
            means = means + early * carried * (innovation * precision)
            covariance = covariance - np.outer(carried, carried * precision)
        return Filtered(
            dict(zip(changes, [*means, *outputs[n:]], strict=True)),
            covariance,
            self._determinant,
            self._mahalanobis,
            self._score,
            self._information,
            line.times(self._sensitivity),
        )
