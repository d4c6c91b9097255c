"""Bayesian causal inference (Koerding et al. 2007): do two sensations have one source, or two?

`x` holds the sensations and `V` the variances that the observer believes them to have. Sources are
expected around `prior_mean`, with an SD of `prior_sd`. A strategy turns the posterior probability
of one source into the weight of the fused estimate, and says "same" if that is above a half.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from reafference.models.cues.integration import minimum_variance
from reafference.spec.model import Nested
from reafference.spec.observer import CausalObserver, OneOf, Signals, Strategy, causal_observer
from reafference.spec.parameters import Parameter, Regime, offset
from reafference.spec.values import Number, Values

KOERDING = "Koerding et al. (2007), with the three strategies as in Liu et al. (2026)"

BELIEFS = {
    "p_common": Parameter(
        "prior probability that two cues have one source", (0, 1), (0.2, 0.9), (0, 1)
    ),
    "prior_mean": offset(
        "where sources are expected; free unless 0 is amid the stimuli", "position"
    ).but(bounds=(-2, 2), default=0, held=True, extension="prior_mean"),
    "prior_sd": Parameter(
        "how widely sources are expected to scatter",
        bounds=(0.02, 50),
        typical=(0.4, 3),
        limits=(1e-9, np.inf),
        unit="position",
        spacing="near_zero",
    ),
}

# A narrow prior, or a doubt that cues ever share a source, can explain the same data differently.
REGIMES = (
    Regime(2),
    Regime(6, {"prior_sd": (0.03, 0.3), "prior_mean": (-0.4, 0.4)}),
    Regime(1, {"prior_mean": (-1.2, 1.2), "report_sd": (0.1, 0.6)}),
    Regime(4, {"prior_mean": (0.7, 1.1), "prior_sd": (0.1, 1)}),  # amid rates, sizes or durations
    Regime(1, {"p_common": (0.01, 0.3), "prior_sd": (1, 10)}),
)

INFERRING = """
L1      = normal density of (x_1, x_2), with variances V_i + prior_sd^2 and covariance prior_sd^2
L2      = the same with no covariance; both are centred on prior_mean
post    = p_common L1 / (p_common L1 + (1 - p_common) L2)
fused   = (x_1 / V_1 + x_2 / V_2 + prior_mean / prior_sd^2) / (1 / V_1 + 1 / V_2 + 1 / prior_sd^2)
alone_i = (x_i / V_i + prior_mean / prior_sd^2) / (1 / V_i + 1 / prior_sd^2)"""


def source(x: Signals, V: Signals, p: Values) -> Number:
    """Where the one source of these sensations is: fused for two of them, and alone for one."""
    total, precision = p["prior_mean"] / p["prior_sd"] ** 2, 1 / p["prior_sd"] ** 2
    for sensation, variance in zip(x, V, strict=True):
        total, precision = total + sensation / variance, precision + 1 / variance
    return total / precision


def log_odds(x: Signals, V: Signals, p: Values) -> Number:
    """The log posterior odds of one source against two, given these sensations."""
    (V1, V2), V0 = V, p["prior_sd"] ** 2
    square1, square2 = ((sensation - p["prior_mean"]) ** 2 for sensation in x)
    one, two = V1 * V2 + V1 * V0 + V2 * V0, (V1 + V0) * (V2 + V0)  # the determinants
    mahalanobis_one = ((x[0] - x[1]) ** 2 * V0 + square1 * V2 + square2 * V1) / one
    mahalanobis_two = square1 / (V1 + V0) + square2 / (V2 + V0)
    return logit(p["p_common"]) + (np.log(two / one) + mahalanobis_two - mahalanobis_one) / 2


def perceive(
    weigh: Strategy, x: Signals, V: Signals, p: Values, one_of: OneOf
) -> tuple[list[Number], Number]:
    """Each cue's estimate, and whether their source seems the same."""
    weight, fused = weigh(expit(log_odds(x, V, p)), one_of), source(x, V, p)
    alone = [source([own], [variance], p) for own, variance in zip(x, V, strict=True)]
    return [weight * fused + (1 - weight) * own for own in alone], weight > 0.5


def strategy(name: str) -> Callable[[Strategy], CausalObserver]:
    return causal_observer(
        name,
        INFERRING,
        source=KOERDING,
        parameters=BELIEFS,
        regimes=REGIMES,
        nested=[
            Nested({"p_common": 1, "prior_sd": np.inf}, minimum_variance),
            Nested({"p_common": 0}),
            Nested({"p_common": 1}),
        ],
    )


@strategy("causal-averaging")
def averaging(posterior: Number, one_of: OneOf) -> Number:
    """Causal inference that averages the estimates for one source and for two.

    estimate_i = post * fused + (1 - post) * alone_i;   same = 1 if post > 1/2
    """
    return posterior


@strategy("causal-selection")
def selection(posterior: Number, one_of: OneOf) -> Number:
    """Causal inference that takes the likelier number of sources.

    same = 1 if post > 1/2;   estimate_i = fused if same, or else alone_i
    """
    return 1.0 * (posterior > 0.5)


@strategy("causal-matching")
def matching(posterior: Number, one_of: OneOf) -> Number:
    """Causal inference that takes one source as often as it is probable.

    same = 1 with probability post;   estimate_i = fused if same, or else alone_i
    """
    return 1.0 * one_of([posterior, 1 - posterior])[0]
