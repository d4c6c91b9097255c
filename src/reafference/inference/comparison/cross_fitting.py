"""Parametric bootstrap cross-fitting (Wagenmakers et al. 2004).

Could a model have done this badly against a rival, if it were true? A criterion such as BIC cannot
say, since some models mimic others far better than their number of parameters suggests. So a
replicate of each person is simulated from the model's own fit, and both models are fitted to the
replicates as they were to the real people.

A fit has absorbed some of its people's noise, so their replicates favour it more than they did. A
double bootstrap, which simulates again from the fits to the replicates, estimates that bias.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.engine.protocol import Array
from reafference.inference.comparison.simulated_copies import Replicates
from reafference.inference.dataset import evenly
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit

FEWEST_REPLICATES = 12  # in all, so a study of fewer people has several of each
MOST_PEOPLE = 128
DECISIVE = 1e-4  # a p-value from the first few people that makes the rest needless
LEAST_VARIANCE = 0.1  # models that fit alike differ by rounding, which is no evidence
# The double bootstrap's correction is approximate, however many people there are.
CORRECTION_ERROR = 0.5  # its standard error, as a share of its size


class Test(NamedTuple):
    """By how much BIC, or the prediction of people left out, favours the model over the rival, for
    the average person.
    """

    observed: float
    expected: float  # in people simulated from the model
    people: int
    p: float


def cross_fit(fit: Fit, rival: Fit, level: float, jobs: Jobs) -> Test:
    """A one-sided paired test of whether the model does worse on people than on their replicates.

    Each step is taken only if it could change on which side of `level` the p-value falls.
    """
    everyone = evenly(fit.informative.intersection(rival.informative), MOST_PEOPLE)
    if everyone.empty:
        return Test(np.nan, np.nan, 0, np.nan)
    replicates = [
        fit.remembered(Replicates, (repeat,))
        for repeat in range(-(-FEWEST_REPLICATES // len(everyone)))
    ]

    def log_ratios(generation: list[Replicates]) -> Array:
        return np.array(
            [c.loglik(fit, everyone, jobs) - c.loglik(rival, everyone, jobs) for c in generation]
        )

    # At the generating parameters, the model does worse on its replicates than if refitted. If it
    # does worse still on the people, it is ruled out.
    steps = [(everyone, level)]
    if not fit.joint and len(everyone) > FEWEST_REPLICATES:
        steps.insert(0, (evenly(everyone, FEWEST_REPLICATES), min(DECISIVE, level)))
    for people, enough in steps:
        unfitted = np.array(
            [c.true_loglik(people) - c.loglik(rival, people, jobs) for c in replicates]
        )
        if (test := _test(fit, rival, people, unfitted)).p < enough:
            return test
    first = log_ratios(replicates)
    if not (test := _test(fit, rival, everyone, first)).p < level:
        return test
    return _test(
        fit,
        rival,
        everyone,
        first,
        log_ratios([c.second_level(everyone, jobs) for c in replicates]),
    )


def _test(
    fit: Fit, rival: Fit, people: pd.Index, first: Array, second: Array | None = None
) -> Test:
    """From log-likelihood ratios [repeat, person] of the first and second level of bootstrap."""
    real = (fit.table["loglik"] - rival.table["loglik"])[people].to_numpy()
    expected = (
        _signed_root(first) if second is None else 2 * _signed_root(first) - _signed_root(second)
    )
    known = np.isfinite(real) & np.isfinite(expected).all(0)
    observed = float((rival.table["bic"] - fit.table["bic"])[people].mean())
    if expected[:, known].size < 4:
        return Test(observed, np.nan, int(known.sum()), np.nan)
    real, first, expected = real[known], first[:, known], expected[:, known]
    p = _paired(_signed_root(real), _signed_root(first), expected)
    return Test(observed, observed + 2 * float(np.mean(first - real)), len(real), p)


def _signed_root(log_ratio: Array) -> Array:
    """The signed root of a likelihood ratio, whose variance is about the same for everyone."""
    return np.sign(log_ratio) * np.sqrt(2 * abs(log_ratio))


def _paired(real: Array, replicates: Array, expected: Array) -> float:
    """A t test of real[person] against expected[repeat, person].

    The variance is pooled from between people and, given repeats, from each person's `replicates`.
    `expected` is those after the correction for bias, whose own error is added.
    """
    repeats, people = expected.shape
    gaps, df = real - expected.mean(0), expected.size - 1
    within = expected.size * (replicates.var(0) + expected.var(0) / repeats).mean()
    variance = max((people * gaps.var() + within) / df, LEAST_VARIANCE)
    correction_error = CORRECTION_ERROR * np.mean(replicates - expected)
    return float(stdtr(df, gaps.mean() / np.sqrt(variance / people + correction_error**2)))
