"""Ghahramani, Wolpert & Jordan's (1997) four rules by which senses that disagree recalibrate.

A rule gives each sense's change, per unit of learning rate, from the sensations x, their variances
and the estimate of the integration rule that it goes with.
"""

from reafference.models.cues.integration import competitive, minimum_variance, stochastic
from reafference.spec.localising import recalibrator
from reafference.spec.observer import Signals
from reafference.spec.parameters import Parameter, rate
from reafference.spec.values import Number

SHARE = rate("share of a sense's error that is removed on a paired trial", (0.002, 0.2))
PER_VARIANCE = Parameter(
    "share of the discrepancy removed on a paired trial, per unit of the sense's variance",
    bounds=(0, 300),
    typical=(0.01, 2),
    limits=(0, float("inf")),
    unit="precision",
    spacing="near_zero",
    knee=0.05,
)


@recalibrator("delta", competitive, SHARE)
def delta(x: Signals, variances: Signals, dominant: Number) -> Signals:
    """The least variable sense teaches the others, and does not adapt.

    change in x_j = learning * (x_dominant - x_j)        (eq. 14)
    """
    return [dominant - own for own in x]


@recalibrator("weighted-delta", minimum_variance, SHARE)
def weighted_delta(x: Signals, variances: Signals, estimate: Number) -> Signals:
    """Each sense adapts towards the minimum-variance estimate.

    change in x_1 = learning * (estimate - x_1) = learning * w_2 * (x_2 - x_1)        (eq. 11)
    """
    return [estimate - own for own in x]


@recalibrator("variance-weighted-delta", minimum_variance, PER_VARIANCE)
def variance_weighted_delta(x: Signals, variances: Signals, estimate: Number) -> Signals:
    """Each sense adapts towards the others in proportion to its own variance.

    change in x_1 = learning * V_1 * (x_2 - x_1)        (eq. 12; with more cues, summed over them)
    """
    return [V * (sum(x) - len(x) * own) for own, V in zip(x, variances, strict=True)]


@recalibrator("stochastic-delta", stochastic, SHARE)
def stochastic_delta(x: Signals, variances: Signals, chosen: Number) -> Signals:
    """The sense that was chosen on this trial teaches the others.

    change in x_j = learning * (x_chosen - x_j)        (section 2.4.2)
    """
    return [chosen - own for own in x]
