"""One person's responses regressed on the cues, in several conditions that share a lapse rate."""

import warnings
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_ndtr

from reafference.engine.protocol import Array

LAPSE_SD = 0.05  # of a half-normal prior, for stimuli that are never easy enough to show lapses
SLOPE_SD = 10  # of a prior in probits, which keeps the slope of perfect answers finite
LOG_ROOT_2PI = np.log(2 * np.pi) / 2


def regress(
    conditions: Sequence[tuple[Array, Array]],
    guess_range: float | None,
    draws: int,
    random: np.random.Generator,
) -> list[Array]:
    """For each (X, y), its coefficients as [draw, coefficient]. Draw 0 is the estimate.

    Pointing has a last coefficient, its log variance, and lapses that are uniform over a
    `guess_range`. Without one, this is probit regression (Wichmann & Hill 2001).
    """
    parts = [_Pointing(X, y, guess_range) if guess_range else _Probit(X, y) for X, y in conditions]
    edges = np.cumsum([0, *(len(part.start) for part in parts)])
    spans = [slice(*ends) for ends in pairwise(edges)]
    precision = np.concatenate([*(part.precision for part in parts), [1]])

    def scores(theta: Array) -> tuple[float, Array]:
        """The log-likelihood, and each trial's gradient. The lapse is in units of its prior."""
        lapse, total, rows = LAPSE_SD * theta[-1], 0.0, []
        for part, span in zip(parts, spans, strict=True):
            without_lapse, gradients = part.without_lapse(theta[span])
            either = np.logaddexp(np.log1p(-lapse) + without_lapse, np.log(lapse) + part.guessed)
            own, guessed = np.exp(without_lapse - either), np.exp(part.guessed - either)
            rows.append(np.zeros((len(own), len(theta))))
            rows[-1][:, span] = gradients * ((1 - lapse) * own)[:, None]
            rows[-1][:, -1] = LAPSE_SD * (guessed - own)
            total += either.sum()
        return total, np.vstack(rows)

    def cost(theta: Array) -> tuple[float, Array]:
        total, gradients = scores(theta)
        return precision @ theta**2 / 2 - total, precision * theta - gradients.sum(0)

    start = np.concatenate([*(part.start for part in parts), [0.3]])
    bounds = [(-30, 30)] * edges[-1] + [(1e-3, 0.4 / LAPSE_SD)]
    with warnings.catch_warnings():  # older SciPy remarks on a last digit past a bound
        warnings.filterwarnings("ignore", "Values in x were outside bounds")
        best = minimize(cost, start, jac=True, method="SLSQP", bounds=bounds, tol=1e-8).x

    hessian = approx_fprime(best, lambda theta: cost(theta)[1], 1e-6)
    eigenvalues, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    covariance = directions / np.abs(eigenvalues).clip(1e-6) @ directions.T
    if guess_range:  # the sandwich estimator, since pointing need not be Gaussian
        gradients = scores(best)[1]
        covariance = covariance @ (gradients.T @ gradients + np.diag(precision)) @ covariance
    sample = random.multivariate_normal(best, covariance, draws, check_valid="ignore")
    sample[0] = best
    return [part.natural(sample[:, span]) for part, span in zip(parts, spans, strict=True)]


class _Probit:
    """Its coefficients are per root mean square of their columns."""

    guessed = np.log(0.5)

    def __init__(self, X: Array, y: Array) -> None:
        self._size = np.sqrt((X**2).mean(0)) + 1e-100
        self._signed = X / self._size * (2 * y[:, None] - 1)
        self.start, self.precision = np.zeros(X.shape[1]), np.full(X.shape[1], SLOPE_SD**-2)

    def without_lapse(self, theta: Array) -> tuple[Array, Array]:
        z = self._signed @ theta
        log_probability = log_ndtr(z)
        return log_probability, self._signed * np.exp(-(z**2) / 2 - LOG_ROOT_2PI - log_probability)[
            :, None
        ]

    def natural(self, thetas: Array) -> Array:
        return thetas / self._size


class _Pointing:
    """Its coefficients are changes from those of least squares, in units of their error."""

    def __init__(self, X: Array, y: Array, guess_range: float) -> None:
        size, self.guessed = np.sqrt((X**2).mean(0)) + 1e-100, -np.log(guess_range)
        self._least, _, rank, _ = np.linalg.lstsq(X, y)
        errors = y - X @ self._least
        self._sd = np.sqrt(np.mean(errors**2)) + 1e-9 * guess_range
        self._X, self._errors, self._units = X / size, errors / self._sd, self._sd / size
        self._bessel = len(y) / (len(y) - rank)
        self.start, self.precision = np.zeros(X.shape[1] + 1), np.full(X.shape[1] + 1, 1e-2)

    def without_lapse(self, theta: Array) -> tuple[Array, Array]:
        sd = np.exp(theta[-1] / 2)
        z = (self._errors - self._X @ theta[:-1]) / sd
        density = -(z**2) / 2 - np.log(sd * self._sd) - LOG_ROOT_2PI
        return density, np.column_stack([self._X * (z / sd)[:, None], (z**2 - 1) / 2])

    def natural(self, thetas: Array) -> Array:
        log_variance = thetas[:, -1] + np.log(self._sd**2 * self._bessel)
        return np.column_stack([self._least + thetas[:, :-1] * self._units, log_variance])
