"""Whether a model is still the one that was fitted, by working out again what its fit found.

This asks nothing of the model's code, so a rule may be rewritten as long as it computes the same.
"""

from collections.abc import Hashable, Iterator

import numpy as np

from reafference.errors import InputError
from reafference.inference.dataset import Dataset, evenly
from reafference.inference.fit_record import FitRecord
from reafference.inference.hierarchical.released_fits import ReleasedFit
from reafference.inference.optimise.objective import Problem
from reafference.inference.parameter_values import STATISTICS, as_full_matrix

SAMPLING = 0.1  # in the median person's marginal likelihood
MOST_SAMPLED = 9


def verify(fit: FitRecord, dataset: Dataset) -> None:
    """Raise an InputError that says how the data set's model differs from the fit's."""
    model, table = dataset.model, fit.table
    if gone := [k for k in table.columns.drop(list(STATISTICS)) if k not in model.parameters]:
        raise InputError(f"It has no parameter {gone[0]!r}.")
    subjects, usable = list(fit.estimates.index), set(fit.usable)
    share, most = dataset.engine.tolerances
    # A hierarchical fit's table holds marginal likelihoods, which are not of one parameter set.
    logliks = fit.conditional if fit.method == "hierarchical" else table["loglik"].dropna()
    logliks, errors = dict(logliks), dict(table["mse"])
    for who, values in zip(subjects, as_full_matrix(model, table, subjects), strict=True):
        problem = Problem(model, fit.settings, dataset.people[who], who in dataset.separated)
        if added := [name for name in problem.space.free if name not in table]:
            raise InputError(f"It has a parameter {added[0]!r} that was not fitted.")
        if who not in usable:
            continue
        if who in logliks:
            now = problem.bound.loglik(values[None])[0]
            _compare(who, "log-likelihood", logliks[who], now, most)
        allowed = share * (errors[who] + 1e-4 * problem.squares.size**2)
        now = problem.squares.mse(values[None])[0]
        _compare(who, "mean squared error", errors[who], now, allowed)

    # Earlier releases stored no conditional likelihoods.
    if fit.method == "hierarchical" and not logliks and usable:
        change = np.median(np.abs(list(_changes_in_evidence(fit, dataset))))
        if not change <= SAMPLING:
            raise InputError(f"A typical person's log-likelihood differs by {change:.3g}.")


def _compare(subject: Hashable, what: str, then: float, now: float, allowed: float) -> None:
    if not np.isclose(now, then, rtol=1e-9, atol=allowed):
        raise InputError(
            f"At the same estimates, subject {subject}'s {what} is {now:.8g}, and was {then:.8g}."
        )


def _changes_in_evidence(fit: FitRecord, dataset: Dataset) -> Iterator[float]:
    """For a few people, the marginal likelihood under the stored population, less the table's."""
    released = ReleasedFit(fit, dataset, widened=False)
    for who in evenly(fit.usable, MOST_SAMPLED):
        yield released.person(who)[1] - fit.table["loglik"][who]
