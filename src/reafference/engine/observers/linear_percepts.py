"""The percepts of linear rules, which are Gaussian mixtures: probabilities, moments and draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from reafference.engine.protocol import Array
from reafference.spec.observer import OneOf, Rule

ALL = -1  # a response is about one of the cues that were shown, by its place, or about them all
TINY = 1e-100  # a variance that stands in for zero

Named = Mapping[str, Array]


@dataclass(frozen=True)
class Sensations:
    """For each cue shown, its sensation's mean and variance, and the variance that is believed.

    Each is [row, set].
    """

    means: Sequence[Array]
    variances: Sequence[Array]
    believed: Sequence[Array]


@dataclass(frozen=True)
class Answers:
    """Responses by what they are about, each [row, 1] or one number for all rows.

    A button, or left or right, gives `limits` that an estimate lay within.
    """

    reports: Mapping[int, Array] = field(default_factory=dict)
    limits: Mapping[int, tuple[Any, Any]] = field(default_factory=dict)
    same: Any = None


class LinearPercept:
    """One estimate, which every response reads.

    Given its choice, if it makes one, a rule is linear in the sensations. So the estimate is a
    mixture of Gaussians, and everything here is exact.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def reads(self, about: int, cues: int) -> int:
        """The estimate that a response reads, when so many cues were shown."""
        return ALL

    def mixture(self, sensed: Sensations, p: Named) -> list[tuple[Any, Any, Any]]:
        """The estimate's components: probability, mean and variance."""
        means, variances = sensed.means, sensed.variances
        if len(means) == 1:
            return [(1.0, means[0], variances[0])]
        probabilities: list[Any] = [1.0]
        components: list[tuple[Any, Any, Any]] = []

        def next_option(offered: Sequence[Array]) -> list[float]:
            probabilities[:] = offered
            return [float(option == len(components)) for option in range(len(offered))]

        while len(components) < len(probabilities):
            # A linear rule's weights are its answers to unit sensations.
            units = list(np.eye(len(means))[..., None, None])
            weights = self._rule(units, sensed.believed, next_option)
            mean = sum(w * m for w, m in zip(weights, means, strict=True))
            variance = sum(w * w * v for w, v in zip(weights, variances, strict=True))
            components.append((probabilities[len(components)], mean, variance))
        return components

    def log_density(self, sensed: Sensations, answers: Answers, p: Named, floor: Any) -> Array:
        """Of all a trial's answers. `floor` is the density that lapses will add to it."""
        terms = [
            np.log(probability) + _log_normal(answers, mean, variance, p["report_sd"] ** 2)
            for probability, mean, variance in self.mixture(sensed, p)
        ]
        return log_sum(terms)

    def moment(self, sensed: Sensations, about: int, p: Named, power: int) -> Any:
        """The mean of an estimate, or of its square."""
        return sum(w * (m if power == 1 else m * m + v) for w, m, v in self.mixture(sensed, p))

    def draw(self, x: Sequence[Array], sensed: Sensations, p: Named, one_of: OneOf) -> Any:
        """The estimates from sensations x, by what they are about, and "same" or None."""
        return {ALL: self._rule(x, sensed.believed, one_of)}, None


def log_sum(terms: Sequence[Array]) -> Array:
    """log(sum(exp(terms))), for arrays that broadcast against each other."""
    result = terms[0]
    for term in terms[1:]:
        top = np.maximum(result, term)
        # Two terms of -inf differ by NaN, which fmin passes over.
        result = top + np.log1p(np.exp(np.fmin(np.minimum(result, term) - top, 0)))
    return result


def _log_normal(answers: Answers, mean: Array, variance: Array, noise: Array) -> Any:
    """Of answers that all read one Gaussian estimate."""
    total: Any = 0.0
    for place, report in enumerate(answers.reports.values(), 1):
        predictive, error = variance + noise + TINY, report - mean
        total = total - (np.log(2 * np.pi * predictive) + error**2 / predictive) / 2
        if place < len(answers.reports) or answers.limits:
            mean, variance = mean + variance / predictive * error, variance * noise / predictive
    if answers.limits:
        (low, high), *others = answers.limits.values()
        for other in others:
            low, high = np.maximum(low, other[0]), np.minimum(high, other[1])
        sd = np.sqrt(variance + TINY)
        a, b = (low - mean) / sd, (high - mean) / sd
        # Mirrored into the lower tail, where a small probability keeps its digits.
        most, less = log_ndtr(np.minimum(b, -a)), log_ndtr(np.minimum(a, -b))
        total = total + most + np.log1p(-np.exp(np.fmin(less - most, 0)))
    return total
