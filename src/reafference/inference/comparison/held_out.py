"""Cross-validation by forward chaining: each fold is predicted from the trials before it."""

from copy import copy
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError
from reafference.inference.fitting import fit_dataset
from reafference.inference.optimise.objective import Problem
from reafference.inference.parallel import Jobs
from reafference.inference.parameter_values import as_full_matrix
from reafference.inference.results import Fit

# The first fit needs enough of the schedule to see learning, so half is never held out.
EDGES = np.linspace(0.5, 1, 6)


def cross_validate(fit: Fit, jobs: Jobs) -> pd.Series:
    """By subject and fold, the log-likelihood of a tenth of the trials, refitted on those before.

    For least squares it is minus the summed squared error. It is NaN where that tenth depends on
    a parameter that the earlier trials cannot inform, such as `overnight` before any night.
    """
    scores, model = {}, fit.dataset.model
    for fold, (first, last) in enumerate(pairwise(EDGES), 1):
        earlier = copy(fit.dataset)
        earlier.people = {
            who: _between(columns, fit.responses, 0, first)
            for who, columns in earlier.people.items()
        }
        try:
            trained = fit_dataset(earlier, fit.settings, jobs)
        except InputError:  # too few people have met some parameter yet, for a joint fit
            scores[fold] = pd.Series(np.nan, fit.estimates.index)
            continue
        subjects = list(trained.estimates.index.intersection(fit.estimates.index))
        uninformed = (
            trained.table.reindex(subjects, columns=list(model.parameters)).isna().to_numpy()
        )
        values = as_full_matrix(model, trained.table, subjects)
        extras = dict(zip(subjects, zip(values, uninformed, strict=True), strict=True))
        scores[fold] = pd.Series(
            fit.for_people(partial(_score, first, last), jobs, "", extras), dtype=float
        )
    return pd.DataFrame(scores).rename_axis(index="subject", columns="fold").stack()


def _score(
    first: float, last: float, problem: Problem, _estimate: Array, trained: Array, uninformed: Array
) -> float:
    def part(start: float, stop: float) -> Problem:
        return problem.on(_between(problem.columns, problem.settings.responses, start, stop))

    # A second parameter set shows whether the fold depends on an untrained parameter.
    untrained = uninformed & np.isin(list(problem.model.parameters), problem.space.free)
    sets = np.array([trained, np.where(untrained, 0.9 * trained + 0.01, trained)])
    if problem.settings.method == "lsq":
        scores = -(part(first, last).squares.errors(sets) ** 2).sum(0)
    else:
        scores = part(0, last).loglik(sets) - part(0, first).loglik(sets)
    return float(scores[0]) if np.isclose(scores[0], scores[1], rtol=1e-9) else np.nan


def _between(
    columns: Columns, responses: tuple[str, ...], first: float, last: float
) -> dict[str, Array]:
    """The same trials, with the responses of one part of them."""
    place = (np.arange(len(columns["trial"])) + 0.5) / len(columns["trial"])
    kept = (place >= first) & (place < last)
    return {**columns, **{name: np.where(kept, columns[name], np.nan) for name in responses}}
