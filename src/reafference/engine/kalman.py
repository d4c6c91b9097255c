"""The analyst's filter, written once on symbols: condition on what was recorded, then step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from reafference.engine.symbols import Linearised, Number, Symbol, is_affine
from reafference.engine.tracing import Transition

# Rounding can leave a variance just below zero, which would reward a wrong prediction.
SMALLEST_VARIANCE = 1e-100


@dataclass(frozen=True)
class Filtered:
    """What one event does to the analyst's belief.

    `means` and `covariance` are the next state's, noisy states first. The recorded responses have
    density exp(-misfit / 2) / sqrt(volume), less the constant in 2 pi.

    The rest is for the smoother. `predicted` is each response's mean and variance. `score` and
    `information` are the log density's slope and curvature in the incoming mean, and `carry` is
    the next mean's slope in it.
    """

    means: Mapping[Symbol, Number]
    covariance: Any
    volume: Number
    misfit: Number
    predicted: Mapping[str, tuple[Number, Number]]
    score: Any
    information: Any
    carry: Any


def filter_step(
    transition: Transition,
    states: Sequence[Symbol],
    covariance: Any,
    recorded: Mapping[str, Symbol],
    smoothing: bool,
) -> Filtered:
    """One event. Without `smoothing`, the smoother's parts are left empty."""
    chances, outcomes = [], []
    for chance, branch in transition.branches():
        belief = Belief(branch, states, covariance, smoothing)
        predicted = {name: belief.predict(name) for name in branch.responses if smoothing}
        for name, value in recorded.items():
            belief.condition(name, value)
        chances.append(chance)
        outcomes.append(belief.step(predicted))
    return _merged(chances, outcomes) if outcomes[1:] else outcomes[0]


class Belief:
    """A Gaussian over the noisy states and one event's draws together.

    The draws belong in it because a response shares them with the update: motor noise moves the
    recorded hand and the cursor that the person learns from. The covariance is kept as the prior
    less one outer product for each response, which keeps the prior sparse and lets most of the
    arithmetic go ahead without waiting for a division.
    """

    def __init__(
        self, transition: Transition, states: Sequence[Symbol], covariance: Any, smoothing: bool
    ) -> None:
        self._transition, self._states = transition, states
        self._variables = [*states, *transition.draws]
        n = len(states)
        self._prior_mean = np.array([*states, *[0.0] * len(transition.draws)], dtype=object)
        self._mean = self._prior_mean
        self._prior = np.eye(len(self._variables)).astype(object)
        self._prior[:n, :n] = covariance
        self._evidence: list[tuple[Any, Number, Number]] = []
        self._volume, self._misfit = 1.0, 0.0

        followed = n if smoothing else 0
        self._sensitivity = np.eye(len(self._variables), followed).astype(object)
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
        self._mean = self._mean + spread * (error * precision)
        self._evidence.append((spread, error, precision))
        self._volume, self._misfit = self._volume * variance, self._misfit + error**2 * precision

        slope = line.times(self._sensitivity)[0]
        self._sensitivity = self._sensitivity - np.outer(spread, slope * precision)
        self._score = self._score + slope * (error * precision)
        self._information = self._information + np.outer(slope, slope * precision)

    def step(self, predicted: Mapping[str, tuple[Number, Number]]) -> Filtered:
        """Linearising after conditioning keeps a rule exact if it bends only what was recorded."""
        changes = {state: state for state in self._states} | self._transition.changes
        outputs, n = list(changes.values()), len(self._states)
        # An affine step can start from the prior mean, and so need not wait for the responses.
        early = is_affine(outputs, self._variables)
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
            predicted,
            self._score,
            self._information,
            line.times(self._sensitivity),
        )


def _merged(chances: Sequence[Number], outcomes: Sequence[Filtered]) -> Filtered:
    """The Gaussian with the mean and covariance of a mixture over a discrete draw.

    The event's own density is exact. What is lost is the shape of the belief that it leaves.
    """
    costs = [outcome.misfit + np.log(outcome.volume) for outcome in outcomes]
    least = reduce(np.minimum, costs)
    likely = [
        chance * np.exp((least - cost) / 2) for chance, cost in zip(chances, costs, strict=True)
    ]
    total = sum(likely)
    posterior = [share / total for share in likely]

    def mixed(values: Sequence[Any], weights: Sequence[Number] = posterior) -> Any:
        return sum(value * weight for value, weight in zip(values, weights, strict=True))

    variables, n = list(outcomes[0].means), len(outcomes[0].covariance)
    means = [np.array([outcome.means[v] for v in variables], dtype=object) for outcome in outcomes]
    mean, score = mixed(means), mixed([outcome.score for outcome in outcomes])
    apart = [(o, (m - mean)[:n], o.score - score) for o, m in zip(outcomes, means, strict=True)]

    predicted = {}
    for name in outcomes[0].predicted:
        moments = [outcome.predicted[name] for outcome in outcomes]
        centre = mixed([m for m, _ in moments], chances)
        predicted[name] = centre, mixed([v + (m - centre) ** 2 for m, v in moments], chances)
    return Filtered(
        dict(zip(variables, mean, strict=True)),
        mixed([o.covariance + np.outer(m, m) for o, m, _ in apart]),
        1.0,
        least - 2 * np.log(total),
        predicted,
        score,
        mixed([o.information - np.outer(s, s) for o, _, s in apart]),
        mixed([o.carry + np.outer(m, s) for o, m, s in apart]),
    )
