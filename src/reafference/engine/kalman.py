"""The analyst's filter, written once on symbols: condition on what was recorded, then step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reafference.engine.symbols import Linearised, Number, Symbol, is_affine
from reafference.engine.tracing import Transition

# Rounding can leave a variance just below zero, which would reward a wrong prediction.
SMALLEST_VARIANCE = 1e-100


@dataclass(frozen=True)
class Innovation:
    """A response's surprise, its variance, and the prediction's slope in the incoming state."""

    error: Number
    variance: Number
    precision: Number
    slope: Any


class Belief:
    """A Gaussian over the noisy states and one event's draws together.

    The draws belong in it because a response shares them with the update: motor noise moves the
    recorded hand and the cursor that the person learns from. The covariance is kept as the prior
    less one outer product for each response, which keeps the prior sparse and lets most of the
    arithmetic go ahead without waiting for a division.
    """

    def __init__(
        self, transition: Transition, states: Sequence[Symbol], covariance: Any, slopes: bool
    ) -> None:
        self._transition, self._states = transition, states
        self._variables = [*states, *transition.draws]
        n = len(states)
        self._prior_mean = np.array([*states, *[0.0] * len(transition.draws)], dtype=object)
        self._mean = self._prior_mean
        self._prior = np.eye(len(self._variables)).astype(object)
        self._prior[:n, :n] = covariance
        self._evidence: list[tuple[Any, Number, Number]] = []
        # How the mean moves with the incoming state. Only the smoother needs it.
        self._sensitivity = np.eye(len(self._variables), n if slopes else 0).astype(object)

    def _at(self, point: Any, outputs: Sequence[Number]) -> Linearised:
        return Linearised(outputs, dict(zip(self._variables, point, strict=True)))

    def _predict(self, response: str) -> tuple[Linearised, Any, Number]:
        line = self._at(self._mean, [self._transition.responses[response]])
        spread = line.times(self._prior)[0]
        for earlier, _, precision in self._evidence:
            spread = spread - earlier * (line.along(earlier)[0] * precision)
        return line, spread, line.along(spread)[0]

    def predict(self, response: str) -> tuple[Number, Number]:
        """A response's mean and variance."""
        line, _, variance = self._predict(response)
        return line.values[0], variance

    def condition(self, response: str, recorded: Symbol) -> Innovation:
        """Take one recorded response into account."""
        line, spread, variance = self._predict(response)
        variance = np.maximum(variance, SMALLEST_VARIANCE)
        precision = 1 / variance
        error, slope = recorded - line.values[0], line.times(self._sensitivity)[0]
        self._mean = self._mean + spread * (error * precision)
        self._evidence.append((spread, error, precision))
        self._sensitivity = self._sensitivity - np.outer(spread, slope * precision)
        return Innovation(error, variance, precision, slope)

    def step(self) -> tuple[Mapping[Symbol, Number], Any, Any]:
        """Each state's next mean; the noisy ones' covariance, and their slope in this state.

        Linearising after conditioning keeps a rule exact if it is nonlinear only in what was
        recorded.
        """
        changes = {state: state for state in self._states} | self._transition.changes
        outputs, n = list(changes.values()), len(self._states)
        # An affine step can start from the prior mean, and so need not wait for the responses.
        early = is_affine(outputs, self._variables)
        line = self._at(self._prior_mean if early else self._mean, outputs)
        means, covariance = line.values, line.times(line.times(self._prior)[:n].T)[:n]
        for spread, error, precision in self._evidence:
            carried = line.along(spread)
            means = means + early * carried * (error * precision)
            covariance = covariance - np.outer(carried[:n], carried[:n]) * precision
        slope = line.times(self._sensitivity)[:n]
        return dict(zip(changes, means, strict=True)), covariance, slope
