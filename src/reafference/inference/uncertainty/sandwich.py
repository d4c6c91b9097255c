"""Sandwich standard errors, for a learner whose noise is heteroscedastic or heavy-tailed.

The likelihood ratio of a misspecified model is chi-squared times the ratio of the sandwich variance
to the model's own (Kent 1982). The gradients here are those of each response's Gaussian prediction
from the trials before it.
"""

import numpy as np
from scipy import stats

from reafference.engine.protocol import Array
from reafference.inference.optimise.objective import Problem
from reafference.inference.uncertainty.fisher_information import UNIFORM_PRECISION

STEP, FEWEST = 1e-6, 20
HETEROSCEDASTIC, HEAVY_TAILED = (
    0.1,
    0.02,
)  # test levels; a false alarm costs less than a miss


def sandwich_factors(problem: Problem, point: Array, level: float) -> Array:
    """[axis]: a factor on the root deviance. It is 1 unless the residuals speak against the model.

    The variance is HC3 (MacKinnon & White 1985), which allows for a few trials deciding a rate,
    and Student's t with Satterthwaite's degrees of freedom allows for its own error.
    """
    z, of_mean, of_log_sd = _residuals(problem, point)
    if len(z) < FEWEST or not np.isfinite([of_mean, of_log_sd]).all():
        return np.ones(len(point))
    information = of_mean.T @ of_mean + 2 * of_log_sd.T @ of_log_sd
    covariance = np.linalg.inv(information + UNIFORM_PRECISION * np.eye(len(point)))
    by_mean, by_sd = of_mean @ covariance, of_log_sd @ covariance
    unspent = 1 - (by_mean * of_mean).sum(1).clip(0, 0.9)  # one less each response's leverage
    if not (_heteroscedastic(z**2 / unspent, by_mean**2) or _heavy_tailed(z)):
        return np.ones(len(point))

    squares = (by_mean * (z / unspent)[:, None] + by_sd * (z**2 - 1)[:, None]) ** 2
    excess = (squares - by_mean**2 - 2 * by_sd**2).sum(0)
    variance = (np.diag(covariance) + excess).clip(1e-100)
    df = (3 * variance**2 / ((squares**2).sum(0) + 1e-200)).clip(2, 1e6)
    student = stats.t.ppf((1 + level) / 2, df) / stats.norm.ppf((1 + level) / 2)
    return np.maximum(1, np.sqrt(variance / np.diag(covariance)) * student)


def _residuals(problem: Problem, point: Array) -> tuple[Array, Array, Array]:
    """Standardised one-step errors, and the gradients [response, axis] of the mean and log SD."""
    steps, observed = STEP * np.copysign(1, 0.5 - point), problem.bound.observed
    sets = problem.space.values(np.vstack([point, point + np.diag(steps)]))
    mean, variance = problem.bound.predict(sets)
    scored = ~np.isnan(observed) & (variance > 0).all(-1)
    mean, sd = mean[scored], np.sqrt(variance[scored])
    return (
        (observed[scored] - mean[:, 0]) / sd[:, 0],
        (mean[:, 1:] - mean[:, :1]) / sd[:, :1] / steps,
        (sd[:, 1:] / sd[:, :1] - 1) / steps,
    )


def _heteroscedastic(squares: Array, weights: Array) -> bool:
    """Whether the errors are larger on the trials that decide some parameter (as in White 1980)."""
    shares = (weights + 1e-200) / (weights + 1e-200).sum(0)
    trials, ratios = 1 / (shares**2).sum(0), squares @ shares / (squares.mean() + 1e-100)
    return bool(stats.chi2.sf(ratios * trials, trials).min() * len(trials) < HETEROSCEDASTIC)


def _heavy_tailed(z: Array) -> bool:
    return bool(
        z.std() > 1e-6 and stats.kurtosistest(z, alternative="greater").pvalue < HEAVY_TAILED
    )
