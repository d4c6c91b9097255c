"""Which observers' rules can be scored, judged from what each rule computes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import expit

from reafference.engine.compiler import tracing
from reafference.engine.compiler.graphs import ancestry, is_affine, substituted
from reafference.engine.compiler.step_errors import explained
from reafference.engine.compiler.symbols import Symbol
from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.spec.observer import CausalObserver, Integrator
from reafference.spec.values import Number

Decision = Literal["averaging", "selection", "matching"]

# Posteriors at which a strategy is tried, closest where selection switches and at the two ends.
POSTERIORS = expit(np.sinh(np.linspace(-4, 4, 2001)))


@lru_cache(maxsize=32)
def check_linear(model: Integrator) -> None:
    """Refuse a rule whose estimate is not a weighted sum of the sensations, after one choice."""
    for count in range(2, len(model.cues) + 1):
        x, variances = ([Symbol(letter) for _ in range(count)] for letter in "xV")
        noise = tracing.Noise([])
        with explained():
            estimate = model.rule(x, variances, noise.one_of)
        probabilities = [probability for choice in noise.choices for probability in choice.values()]
        (offset,) = substituted([estimate], dict.fromkeys(x, 0.0))
        weighted = is_affine([estimate], x) and not isinstance(offset, Symbol) and offset == 0
        if not weighted or len(noise.choices) > 1 or not set(x).isdisjoint(ancestry(probabilities)):
            raise InputError(
                f"The likelihood of {model.name} cannot be computed. Its estimate must be a "
                "weighted sum of the sensations, after at most one random choice, and neither the "
                "weights nor the probabilities may depend on the sensations."
            )


@lru_cache(maxsize=32)
def recognised(model: CausalObserver) -> Decision:
    """Which of the three decision strategies this one computes. Any other is refused."""
    offered: list[Sequence[Number]] = []

    def weight(option: int) -> Array:
        def one_of(probabilities: Sequence[Number]) -> list[Array]:
            offered.append(probabilities)
            return [np.full(len(POSTERIORS), float(k == option)) for k in range(len(probabilities))]

        return model.strategy(POSTERIORS, one_of)

    def same(first: Number, second: Number) -> bool:
        return np.allclose(first, second, rtol=0, atol=1e-12)

    first, second = weight(0), weight(1)
    if not offered and same(first, POSTERIORS):
        return "averaging"
    if not offered and same(first, POSTERIORS > 0.5):
        return "selection"
    either = [*map(len, offered)] == [2, 2] and same(first * second, 0) and same(first + second, 1)
    if either and same(first * offered[0][0] + second * offered[0][1], POSTERIORS):
        return "matching"
    raise InputError(
        f"The likelihood of {model.name} cannot be computed. Its strategy must be model averaging, "
        "model selection or probability matching."
    )
