"""The analyst's filter, written once on symbols: condition on what was recorded, then step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reafference.engine.compiler.graphs import Linearised, is_affine
from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.state_space.conditioning import Event

# Rounding can leave a variance just below zero, which would reward a wrong prediction.
SMALLEST_VARIANCE = 1e-100
# A value is supposed with this much variance to spare, in case it was certain already.
BLUR = 1e-12


@dataclass(frozen=True)
class Filtered:
    """What one event does to the analyst's belief.

    `means` and `covariance` are the next state's, noisy states first. The recorded responses have
    density exp(-misfit / 2) / sqrt(volume), less the constant in 2 pi.

    The rest is for the smoother. `score` and `information` are the log density's slope and
    curvature in the incoming mean, and `carry` is the next mean's slope in it.

    If this is a mixture's summary, `parts` are its branches with their posterior chances.
    """

    means: Mapping[Symbol, Number]
    covariance: Any
    volume: Number
    misfit: Number
    score: Any
    information: Any
    carry: Any
    parts: Sequence[tuple[Number, "Filtered"]] = ()


class Belief:
    """A Gaussian over the noisy states and one event's draws together.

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
        self._variables = [*random, *event.supposed.values()]
        self._stand_ins = {name: place for place, name in enumerate(event.supposed, len(random))}
        self._prior_mean = np.array([*states, *[0.0] * len(self._variables[n:])], dtype=object)
        self._mean = self._prior_mean
        self._prior = np.diag([1.0] * len(random) + [0.0] * len(event.supposed)).astype(object)
        self._prior[:n, :n] = covariance
        self._evidence: list[tuple[Any, Number, Number]] = []
        self._volume, self._misfit = 1.0, 0.0

        followed = n if smoothing else 0
        moves = [state in event.unsure for state in states[:followed]]
        self._sensitivity = (np.eye(len(self._variables), followed) * moves).astype(object)
        self._score = np.zeros(followed, object)
        self._information = np.zeros((followed, followed), object)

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

    def condition(self, response: str, recorded: Symbol) -> None:
        """Take one recorded response into account."""
        line, spread, variance = self._predict(response)
        variance = np.maximum(variance, SMALLEST_VARIANCE)
        precision, error = 1 / variance, recorded - line.values[0]
        self._volume, self._misfit = self._volume * variance, self._misfit + error**2 * precision
        self._absorb(line, spread, error, precision)

    def suppose(self, response: str, node: Number) -> None:
        """Take it that a response lay so many SDs from its prediction. That is no evidence."""
        line, spread, variance = self._predict(response)
        variance = np.maximum(variance, 0) + BLUR
        error = node * np.sqrt(variance)
        self._absorb(line, spread, error, 1 / variance)
        place = self._stand_ins[response]
        self._mean[place] = self._prior_mean[place] = line.values[0] + error

    def expected(self, value: Number) -> Number:
        """With everything hidden at its prior mean."""
        return self._at(self._prior_mean, [value]).values[0]

    def _absorb(self, line: Linearised, spread: Any, error: Number, precision: Number) -> None:
        self._mean = self._mean + spread * (error * precision)
        self._evidence.append((spread, error, precision))
        slope = line.times(self._sensitivity)[0]
        self._sensitivity = self._sensitivity - np.outer(spread, slope * precision)
        self._score = self._score + slope * (error * precision)
        self._information = self._information + np.outer(slope, slope * precision)

    def step(self) -> Filtered:
        """What still bends is linearised, about the mean that the responses have left."""
        changes = {state: state for state in self._states} | self._transition.changes
        outputs, n = list(changes.values()), len(self._states)
        # An affine step can start from the prior mean, and so need not wait for the responses.
        early = is_affine(outputs, self._hidden)
        point = self._prior_mean if early else self._mean
        line = self._at(point, outputs[:n])
        means, covariance = line.values, line.times(line.times(self._prior).T)
        for spread, error, precision in self._evidence:
            carried = line.along(spread)
            means = means + early * carried * (error * precision)
            covariance = covariance - np.outer(carried, carried * precision)
        return Filtered(
            dict(zip(changes, [*means, *outputs[n:]], strict=True)),
            covariance,
            self._volume,
            self._misfit,
            self._score,
            self._information,
            line.times(self._sensitivity),
        )
