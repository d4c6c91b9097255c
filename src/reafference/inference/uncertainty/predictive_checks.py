"""Predictive checks by simulation, so that the best of several bad models is seen to be bad."""

import numpy as np
import pandas as pd
from scipy import stats

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.dataset import evenly
from reafference.inference.fitted_model import FittedModel
from reafference.inference.optimise.objective import Problem
from reafference.inference.parallel import Jobs
from reafference.trials.averaging import directions

REPLICATES, BINS, LAGS, MOST_PEOPLE = 127, 16, 10, 200
# With enough people any misfit is significant, so one that fails must be sizeable as well.
UNLIKELY, SIZEABLE = 0.001, 1.25
COLUMNS = ["response", "check", "people", "observed", "expected", "p", "passed"]
MEANINGS = {
    "curve": "the mean response strays from the model's",
    "autocorrelation": "errors of prediction follow from earlier ones",
    "scatter": "the size of the errors changes more than it should",
    "tails": "large errors are too common",
}


def checks(fit: FittedModel, jobs: Jobs) -> pd.DataFrame:
    if fit.method == "lsq":
        raise InputError(
            "Least squares fits no noise, so it has no responses to simulate. Use method ml."
        )
    people = evenly(fit.usable, MOST_PEOPLE)
    fit = fit.of(people) if len(people) else fit
    found = fit.for_people(_measure, jobs, "", {who: (seed,) for seed, who in enumerate(people)})
    signs = directions(fit.trials).groupby(fit.trials["subject"], observed=True).first()
    rows = []
    for response in fit.responses:
        own = {who: each[response] for who, each in found.items() if response in each}
        if own:
            # People's deviations are summed before they are squared, since they share a misfit.
            deviations = np.sum([signs[who] * each[0] for who, each in own.items()], 0)
            pooled = [(deviations**2).mean(0) / len(own), *np.mean([e[1] for e in own.values()], 0)]
            rows += [
                (response, check, len(own), *_tested(values))
                for check, values in zip(MEANINGS, pooled, strict=True)
            ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _tested(values: Array) -> tuple[float, float, float, bool]:
    """Test the observed value, which is first, against a gamma with the simulated ones' moments."""
    observed, mean, variance = values[0], values[1:].mean(), values[1:].var(ddof=1) + 1e-300
    p = stats.gamma.sf(observed, mean**2 / variance, scale=variance / (mean + 1e-300))
    return observed, mean, p, not (p < UNLIKELY and observed > SIZEABLE * mean)


def _measure(problem: Problem, estimate: Array, seed: int) -> dict[str, tuple[Array, Array]]:
    """For each response, each bin's deviation and the other three statistics, as [..., session].

    The first session is the person's own, and the rest are simulated.
    """
    bound, random = problem.bound, np.random.default_rng(seed)
    learns = problem.model.sequential
    simulated = bound.simulate(np.tile(estimate, (REPLICATES, 1)), random)
    predicted, found = bound.prediction(estimate), {}
    for k, response in enumerate(problem.responses):
        rows = np.flatnonzero(~np.isnan(bound.observed[:, k]) & (predicted.variance[:, k] > 0))
        if len(rows) < 2 * BINS:
            continue
        sessions = np.column_stack([bound.observed[rows, k], simulated[rows, k]])
        mean, sd = predicted.mean[rows, k], np.sqrt(predicted.variance[rows, k])
        errors = (sessions - mean[:, None]) / sd[:, None]
        if learns:  # its predictions follow its own responses, and their errors are white noise
            errors[:, 1:] = random.standard_normal((len(rows), REPLICATES))
        # Bins are of time, or without learning of the predicted response.
        order = np.arange(len(rows)) if learns else np.argsort(mean, kind="stable")
        means = _bin_means((sessions if learns else errors)[order])
        deviations = (means - means[:, 1:].mean(1)[:, None]) / (means[:, 1:].std(1)[:, None] + 1e-9)
        squares = errors**2
        power = squares.mean(0) + 1e-300
        lagged = np.array([_summed(errors[lag:], errors[:-lag]) for lag in range(1, LAGS + 1)])
        autocorrelation = (lagged**2).mean(0) / (power**2 * len(rows))  # Box and Pierce's, per lag
        scatter = _bin_means(np.abs(errors[order])).var(0) * len(rows) / BINS / power
        tails = _summed(squares, squares) / (len(rows) * power**2)
        found[response] = deviations, np.array([autocorrelation, scatter, tails])
    return found


def _summed(first: Array, second: Array) -> Array:
    """[session]: the sum of their products over the trials."""
    return np.einsum("ts,ts->s", first, second)


def _bin_means(values: Array) -> Array:
    edges = np.linspace(0, len(values), BINS + 1).astype(int)
    return np.add.reduceat(values, edges[:-1]) / np.diff(edges)[:, None]
