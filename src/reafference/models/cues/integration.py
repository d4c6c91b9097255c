"""Ghahramani, Wolpert & Jordan's (1997) three rules for combining any number of cues.

A rule takes each cue's sensation and variance, and returns the estimate. `one_of(probabilities)`
draws an option, as a 1 among 0s.
"""

from reafference.spec.observer import OneOf, Signals, observer
from reafference.spec.values import Number
from reafference.theory.fusion import inverse_variance_weights

GHAHRAMANI = "Ghahramani, Wolpert & Jordan (1997)"


@observer("minimum-variance", source=GHAHRAMANI)
def minimum_variance(x: Signals, variances: Signals, one_of: OneOf) -> Number:
    """Each cue is weighted by its inverse variance.

    estimate = sum of w_i x_i, with w_i = (1 / V_i) / sum of (1 / V_j)        (eq. 6)
    """
    return _weighted(x, inverse_variance_weights(variances))


@observer("competitive", source=GHAHRAMANI, smooth=False)
def competitive(x: Signals, variances: Signals, one_of: OneOf) -> Number:
    """The least variable cue takes all.

    estimate = x_i, where V_i <= V_j for all j        (eq. 13)
    """
    dominant = [1.0] * len(x)
    for i, own in enumerate(variances):
        for j, other in enumerate(variances[:i]):
            wins = 1.0 * (own < other)  # a tie goes to the earlier cue
            dominant[i], dominant[j] = dominant[i] * wins, dominant[j] * (1 - wins)
    return _weighted(x, dominant)


@observer("stochastic", source=GHAHRAMANI)
def stochastic(x: Signals, variances: Signals, one_of: OneOf) -> Number:
    """One cue is chosen on each trial, the more often the less variable it is.

    estimate = x_i with probability w_i        (eq. 15)
    """
    return _weighted(x, one_of(inverse_variance_weights(variances)))


def _weighted(x: Signals, w: Signals) -> Number:
    return sum(weight * signal for weight, signal in zip(w, x, strict=True))
