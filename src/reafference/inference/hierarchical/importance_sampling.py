"""One person's posterior under a given population, by adaptive importance sampling.

It works in `u`, which is standard normal in the population. The proposal is a Student's t, on Sobol
points, that starts from Laplace's approximation. That alone would miss the long tails of weakly
determined parameters.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logsumexp, ndtri, softmax

from reafference.engine.protocol import Array
from reafference.inference.optimise.local_optimisation import (
    FLOOR,
    ROUGH,
    best_of,
    curvature,
    optimise_locally,
)
from reafference.inference.optimise.multistart import sobol

DF = 8  # of the t
WIDTH = 16  # the SDs of the population that the search for the mode spans


class Weighted(NamedTuple):
    """Points [point, axis] with their log-likelihoods, and importance weights that sum to 1."""

    points: Array
    logliks: Array
    weights: Array
    evidence: float  # the log marginal likelihood
    mean: Array
    covariance: Array


def importance_sample(
    loglik: Callable[[Array], Array], start: Array, counts: Sequence[int]
) -> Weighted:
    """The last of several samples, each drawn from the moments of the one before."""
    size = len(start)
    mean, covariance = _laplace(loglik, start)
    for count in counts:
        standard, log_standard = _student(size, count)
        root = np.linalg.cholesky(covariance)
        points = mean + standard @ root.T
        logliks = loglik(points).clip(FLOOR)
        logs = logliks - (points**2).sum(1) / 2 - size / 2 * np.log(2 * np.pi)
        logs += np.log(np.diag(root)).sum() - log_standard
        weights = softmax(logs)
        mean, found = _moments(points, weights)
        covariance = 0.75 * found + 0.25 * covariance
    return Weighted(points, logliks, weights, logsumexp(logs) - np.log(count), mean, covariance)


def _laplace(loglik: Callable[[Array], Array], start: Array) -> tuple[Array, Array]:
    """At the mode, which is sought from the population's mean and from `start`."""

    def objective(points: Array) -> Array:
        u = WIDTH * (points - 0.5)
        return loglik(u) - (u**2).sum(1) / 2

    starts = np.full(len(start), 0.5), (start / WIDTH + 0.5).clip(0.2, 0.8)
    mode = best_of(optimise_locally(objective, each, ROUGH) for each in starts).point
    information = curvature(objective, mode, np.arange(len(mode)), 1e-3) / WIDTH**2
    eigenvalues, axes = np.linalg.eigh(np.nan_to_num(information, posinf=0, neginf=0))
    return WIDTH * (mode - 0.5), axes / eigenvalues.clip(1) @ axes.T


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """A few heavy points must not collapse them, so the weights are tempered."""
    for _ in range(30):
        if 1 / (weights @ weights) > 4 * points.shape[1]:
            break
        weights = weights**0.7 / (weights**0.7).sum()
    mean = weights @ points
    return mean, (points - mean).T * weights @ (points - mean)


@lru_cache(maxsize=16)
def _student(size: int, count: int) -> tuple[Array, Array]:
    """Antithetic points of a standard t, and its log-density at each.

    They are adjusted until they integrate a Gaussian's mass and covariance exactly. What a person's
    trials add to the prior may be a few per cent, which the sampling error must not hide.
    """
    uniform = sobol(size + 1, count // 2, 0)
    half = ndtri(uniform[:, 1:]) / np.sqrt(stats.chi2.ppf(uniform[:, :1], DF) / DF)
    points = np.vstack([half, -half])
    for _ in range(8):
        squares = (points**2).sum(1)
        density = -(DF + size) / 2 * np.log1p(squares / DF)
        logs = -squares / 2 - size / 2 * np.log(2 * np.pi) - density
        before, covariance = points, points.T * softmax(logs) @ points
        points = np.linalg.solve(np.linalg.cholesky(covariance), points.T).T
    return before, density + logsumexp(logs) - np.log(len(logs))
