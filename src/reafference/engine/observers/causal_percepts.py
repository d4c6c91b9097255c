"""The percepts of causal inference, from its equations and `quadrature.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reafference.engine.observers.linear_percepts import (
    ALL,
    Answers,
    LinearPercept,
    Named,
    Sensations,
)
from reafference.engine.observers.quadrature import STENCIL, integrate
from reafference.engine.observers.scorable_rules import Decision
from reafference.engine.protocol import Array
from reafference.models.cues.causal_inference import log_odds, perceive, source
from reafference.spec.observer import OneOf, Strategy

NOISES = STENCIL[..., None, None]


class CausalPercept(LinearPercept):
    """An estimate for each of two cues, and a judgement of whether they have one source.

    A cue alone, or a response to both cues as one, leaves no doubt of the number of sources. That
    estimate is linear in the sensations, and so is exact.
    """

    def __init__(self, strategy: Strategy, decision: Decision) -> None:
        self._strategy, self._decision = strategy, decision

    def reads(self, about: int, cues: int) -> int:
        return about if cues == 2 else ALL

    def mixture(self, sensed: Sensations, p: Named) -> list[tuple[Any, Any, Any]]:
        pairs = list(zip(sensed.variances, sensed.believed, strict=True))
        precision = sum((1 / believed for _, believed in pairs), p["prior_sd"] ** -2)
        variance = sum(true / (believed * precision) ** 2 for true, believed in pairs)
        return [(1.0, source(sensed.means, sensed.believed, p), variance)]

    def log_density(self, sensed: Sensations, answers: Answers, p: Named, floor: Any) -> Array:
        about = {*answers.reports, *answers.limits}
        if answers.same is None and (about == {ALL} or len(sensed.means) == 1):
            return super().log_density(sensed, answers, p, floor)
        values = _at_stencil(sensed, p)
        if ALL in about:
            values[:2] = values[2]
        averaging = self._decision == "averaging" and bool(about - {ALL})
        return np.log(self._integrate(values, answers, p, floor, averaging, 0))

    def moment(self, sensed: Sensations, about: int, p: Named, power: int) -> Array:
        if about == ALL:
            return super().moment(sensed, about, p, power)
        order = slice(None, None, -1 if about else 1)
        reordered = Sensations(sensed.means[order], sensed.variances[order], sensed.believed[order])
        values, averaging = _at_stencil(reordered, p), self._decision == "averaging"
        # About the one-cue estimate, so that the error is small beside the estimate's own spread.
        centre = values[0, 0].copy()
        values[:3] -= centre
        first = self._integrate(values, Answers(), p, values[0, 1], averaging, 1)
        if power == 1:
            return centre + first
        second = self._integrate(values, Answers(), p, values[0, 1] ** 2, averaging, 2)
        return second + centre * (centre + 2 * first)

    def draw(self, x: Sequence[Array], sensed: Sensations, p: Named, one_of: OneOf) -> Any:
        one = {ALL: source(x, sensed.believed, p)}
        if len(x) == 1:
            return one, None
        estimates, same = perceive(self._strategy, x, sensed.believed, p, one_of)
        return one | dict(enumerate(estimates)), same

    def _integrate(
        self, values: Array, answers: Answers, p: Named, floor: Any, averaging: bool, power: int
    ) -> Array:
        rows = values.shape[2]
        reported, same, floors = (
            np.empty((rows, 2, 3)),
            np.empty((rows, 1)),
            np.empty(values.shape[2:]),
        )
        reported[:], floors[:] = (np.nan, -np.inf, np.inf), floor
        same[:] = np.nan if answers.same is None else answers.same
        for about, report in answers.reports.items():
            reported[:, about, :1] = report
        for about, (low, high) in answers.limits.items():
            reported[:, about, 1:2], reported[:, about, 2:] = low, high
        noise, matching = np.array(p["report_sd"], float), self._decision == "matching"
        return integrate(values, reported, same.ravel(), noise, floors, averaging, matching, power)


def _at_stencil(sensed: Sensations, p: Named) -> Array:
    """The estimates are linear in the noises and the log odds quadratic, so six points fix them."""
    # A cue without noise is given a little, which keeps its slopes above the rounding error.
    jitter = 1e-14 * (sum(mean**2 for mean in sensed.means) + sum(sensed.variances))
    V = [believed + jitter for believed in sensed.believed]
    x = [
        mean + np.sqrt(variance + jitter) * noise
        for mean, variance, noise in zip(sensed.means, sensed.variances, NOISES, strict=True)
    ]
    odds = np.maximum(np.minimum(log_odds(x, V, p), 1e30), -1e30)  # p_common may be 0 or 1
    return np.array([source(x[:1], V[:1], p), source(x[1:], V[1:], p), source(x, V, p), odds])
