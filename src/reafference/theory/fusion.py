"""The minimum-variance estimate as plain functions: for scalars, vectors and correlated noise."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reafference.errors import InputError
from reafference.spec.values import Number


def inverse_variance_weights(variances: Sequence[Number]) -> list[Number]:
    total = sum(1 / variance for variance in variances)
    return [1 / variance / total for variance in variances]


class Fused(NamedTuple):
    """The result of minimum-variance fusion.

    Attributes:
        estimate: The fused estimate.
        variance: Its variance, or its covariance for vector signals.
        weights: Each cue's weight.
    """

    estimate: NDArray[Any]
    variance: NDArray[Any]
    weights: NDArray[Any]


def fuse(signals: ArrayLike, variances: ArrayLike) -> Fused:
    """Combine cues with independent noise, weighting each by its inverse variance.

    These are eqs. 6 and 7 of Ghahramani, Wolpert & Jordan (1997).

    Args:
        signals: Each cue's value, as [..., cue].
        variances: The variance of each cue's noise, above 0, as [..., cue].

    Returns:
        A named tuple of the `estimate`, its `variance` and the `weights`, which are [..., cue] and
        sum to 1.
    """
    x, V = np.asarray(signals, float), np.asarray(variances, float)
    if not x.ndim or x.shape[-1:] != V.shape[-1:] or not (V > 0).all():
        raise InputError("Give one variance above 0 for each signal.")
    weights = np.stack(inverse_variance_weights(list(np.moveaxis(V, -1, 0))), -1)
    return Fused((weights * x).sum(-1), 1 / (1 / V).sum(-1), weights)


def fuse_correlated(signals: ArrayLike, covariance: ArrayLike) -> Fused:
    """Combine cues whose noise is correlated, by generalised least squares.

    Args:
        signals: Each cue's value, as [..., cue].
        covariance: The covariance of their noise, as [cue, cue]. It must be positive definite.

    Returns:
        A named tuple of the minimum-variance `estimate`, its `variance` and the `weights`, which
        are [cue] and sum to 1. A weight may be negative.
    """
    x = np.asarray(signals, float)
    shares = _precision(covariance, x.shape[-1:] * 2).sum(-1)
    return Fused(x @ shares / shares.sum(), 1 / shares.sum(), shares / shares.sum())


def fuse_vectors(signals: ArrayLike, covariances: ArrayLike) -> Fused:
    """Combine independent cues that are vectors, weighting each by its inverse covariance.

    Args:
        signals: Each cue's vector, as [..., cue, axis].
        covariances: The covariance of each cue's noise, as [cue, axis, axis]. Each must be positive
            definite.

    Returns:
        A named tuple of the `estimate`, as [..., axis]; its covariance, as `variance`; and the
        `weights`, a matrix for each cue.
    """
    x = np.atleast_2d(np.asarray(signals, float))
    precisions = _precision(covariances, x.shape[-2:] + x.shape[-1:])
    covariance = np.linalg.inv(precisions.sum(0))
    weights = covariance @ precisions
    return Fused(np.einsum("cij,...cj->...i", weights, x), covariance, weights)


def _precision(covariance: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    C = np.asarray(covariance, float)
    if not shape or C.shape != shape:
        raise InputError(f"These signals need covariances of shape {shape}, not {C.shape}.")
    if not np.allclose(C, C.mT) or np.linalg.eigvalsh(C).min() <= 0:
        raise InputError("A covariance must be symmetric and positive definite.")
    return np.linalg.inv(C)
