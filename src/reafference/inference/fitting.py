"""Fit a model to each person."""

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd

from reafference.engine.protocol import Columns
from reafference.errors import InputError, check_names, naming_options
from reafference.inference.averaging import group_means, with_cycles
from reafference.inference.diagnosis import status
from reafference.inference.em import expectation_maximisation
from reafference.inference.parallel import for_each
from reafference.inference.problem import Average, Method, Problem, Settings
from reafference.inference.results import Fit
from reafference.inference.sample import Sample, Targets
from reafference.inference.space import Range
from reafference.inference.values import STATISTICS, by_level, check_value
from reafference.models.model import Model
from reafference.trials.sign import check_sign
from reafference.trials.validate import Checked


@naming_options
def fit(
    model: str | Model,
    trials: pd.DataFrame,
    *,
    fix: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    method: Method = "ml",
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
    average: Average | None = None,
    effort: int = 1,
    jobs: int | None = None,
) -> Fit:
    """Fit `model` to each subject, by maximum likelihood ("ml"), least squares ("lsq") or "em".

    `fix` holds parameters at values and `bounds` within (low, high). Least squares can be on
    means: of each person's cycles (`average="cycle"`), or of each group's (`average="group"`).
    `effort` multiplies the number of starts. The result is the same for any number of `jobs`.
    """
    sample = Sample(model, trials, responses, targets)
    sample.require_responses()
    fix, bounds = _constraints(sample.model, dict({} if fix is None else fix), bounds or {})
    check_names("method", [method], get_args(Method))
    if not (isinstance(effort, int) and 1 <= effort <= 1000):
        raise InputError(f"effort must be a whole number from 1 to 1000, not {effort!r}.")
    if average is not None:
        sample = _averaged(sample, method, average)
    settings = Settings(
        method, sample.responses, fix, bounds, average, effort, targets == "generalise"
    )

    for subject, columns in sample.people.items():  # refuse now, rather than minutes in
        with sample.naming(subject):
            sample.engine.check(columns)
    tasks = [(columns, subject in sample.separated) for subject, columns in sample.people.items()]
    rows = for_each(partial(_fit_person, sample.model, settings), tasks, jobs, sample.model.name)

    scored = sorted(
        f"{who}:{row.pop('fingerprint')}" for who, row in zip(sample.people, rows, strict=True)
    )
    estimated = [name for name in sample.model.parameters if any(name in row for row in rows)]
    subjects = pd.Index(list(sample.people), name="subject")
    result = Fit(
        model=sample.model,
        settings=settings,
        table=pd.DataFrame(rows, subjects, [*estimated, *STATISTICS]),
        trials=sample.table,
        separated=tuple(who for who in sample.people if who in sample.separated),
        observations=hashlib.sha256(repr(scored).encode()).hexdigest(),
        exact=sample.engine.exact,
    )
    if result.table["status"].str.contains("at bound").mean() > 0.5:
        _warn_of_a_flipped_hand(sample)
    return result


def _warn_of_a_flipped_hand(sample: Sample) -> None:
    """rf.read refuses a hand that follows its rotation. A table that skipped it may hold one."""
    if sample.model.table == "reach" and "preparation" not in sample.table.attrs:
        try:
            check_sign(Checked(sample.table, "The table"))
        except InputError as error:
            warnings.warn(f"{error} These are settings of rf.read.", stacklevel=4)


def _constraints(
    model: Model, fix: Mapping[str, float], bounds: Mapping[str, Range]
) -> tuple[dict[str, float], dict[str, Range]]:
    fixed = {name: check_value(model, name, value) for name, value in by_level(model, fix).items()}
    ranges = {}
    for name, pair in by_level(model, bounds).items():
        if np.shape(pair) != (2,):
            raise InputError(f"The bounds of {name} must be a pair (low, high), not {pair!r}.")
        low, high = ranges[name] = (
            check_value(model, name, pair[0]),
            check_value(model, name, pair[1]),
        )
        if name in fixed:
            raise InputError(f"{name} is both fixed and bounded. Choose one.")
        if low >= high:
            raise InputError(f"The bounds of {name} must rise. To hold it at one value, fix it.")
    return fixed, ranges


def _averaged(sample: Sample, method: Method, average: Average) -> Sample:
    check_names("average", [average], ["cycle", "group"])
    if method != "lsq":
        raise InputError("Means have no trial-by-trial likelihood. Fit them with method lsq.")
    if sample.model.table != "reach":
        raise InputError("Only reaches have cycles. Leave out `average`.")
    table = with_cycles(sample.table)
    if average == "cycle":
        return Sample(sample.model, table, sample.responses, sample.targets)
    targets = "separate" if sample.separated else sample.targets or "pooled"
    return Sample(sample.model, group_means(table, targets != "pooled"), sample.responses, targets)


def _fit_person(
    model: Model, settings: Settings, columns: Columns, separate: bool
) -> dict[str, Any]:
    problem = Problem(model, settings, columns, separate)
    n, k = problem.squares.n, len(problem.space.free)
    row = {"n": n, "fingerprint": problem.fingerprint()}
    if n <= k:
        return row | {"status": "too few responses" if n else "no responses"}

    best = expectation_maximisation(problem) if settings.method == "em" else problem.peaks()[0]
    values = problem.space.values(best.point[None])
    row |= {k: v for k, v in zip(model.parameters, values[0], strict=True) if k not in problem.idle}
    mse = float(problem.squares.mse(values)[0])
    if settings.method != "lsq":
        loglik = float(problem.score(values)[0])
        row |= {"loglik": loglik, "aic": 2 * k - 2 * loglik, "bic": k * np.log(n) - 2 * loglik}
    return row | {"mse": mse, "status": status(problem, best)}
