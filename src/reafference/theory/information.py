"""Entropy and mutual information: eqs. 1 and 2 of Ghahramani, Wolpert & Jordan (1997)."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from reafference.errors import InputError


def entropy(probabilities: ArrayLike, base: float = 2) -> float:
    """Shannon's entropy, H(X) = -sum P log P.

    Args:
        probabilities: A count or a probability for each outcome. A table gives its joint entropy.
        base: The base of the logarithm. The default, 2, gives bits.

    Returns:
        The entropy.
    """
    return _nats(_distribution(probabilities, "probabilities")) / _nats_per_unit(base)


def mutual_information(joint: ArrayLike, base: float = 2) -> float:
    """The mutual information of two variables, I(X, Y) = H(X) + H(Y) - H(X, Y).

    Args:
        joint: A table of counts or probabilities, as [outcome of X, outcome of Y].
        base: The base of the logarithm. The default, 2, gives bits.

    Returns:
        The mutual information, which is 0 if the two are independent.
    """
    P = _distribution(joint, "joint")
    if P.ndim != 2:
        raise InputError(
            f"joint must be a table with a row for each outcome of one variable and a column for "
            f"each outcome of the other, but its shape is {P.shape}."
        )
    shared = _nats(P.sum(1)) + _nats(P.sum(0)) - _nats(P)
    return max(shared, 0.0) / _nats_per_unit(base)  # rounding can take independence below 0


def _nats(P: NDArray[np.float64]) -> float:
    return float(entr(P).sum())


def _nats_per_unit(base: float) -> float:
    if not (isinstance(base, Real) and 1 < base < math.inf):
        raise InputError(f"base must be a number above 1, such as 2 for bits, not {base!r}.")
    return math.log(base)


def _distribution(values: ArrayLike, name: str) -> NDArray[np.float64]:
    try:
        counts = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, in rows of equal length.") from error
    if counts.ndim == 0 or counts.size == 0:
        raise InputError(f"{name} must list a count or a probability for each outcome.")
    if not np.isfinite(counts).all():
        raise InputError(f"{name} holds a missing or infinite value. Use 0 for what never occurs.")
    if counts.min() < 0:
        raise InputError(f"{name} holds a negative value, {counts.min():g}.")
    if counts.max() == 0:
        raise InputError(f"{name} holds only zeros. At least one outcome must occur.")
    scaled = counts / counts.max()  # so that the sum cannot overflow
    return scaled / scaled.sum()
