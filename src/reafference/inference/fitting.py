"""Fit a model to each person, or to everyone together."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.dataset import Dataset, Targets
from reafference.inference.fit_request import requested
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.formulas.parsing import Formulas
from reafference.inference.formulas.varying import Vary
from reafference.inference.freeing import Free
from reafference.inference.hierarchical.hierarchical_fit import fit_hierarchy
from reafference.inference.hierarchical.posterior import Posterior
from reafference.inference.hierarchical.priors import Priors
from reafference.inference.hierarchical.specification import check_size
from reafference.inference.optimise.person_fit import Row, fit_person
from reafference.inference.optimise.unit_cube import Range
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.parameter_values import STATISTICS, completed
from reafference.inference.population.joint_fit import Joint
from reafference.inference.population.population_estimates import Population
from reafference.inference.population.shared_parameters import fit_shared
from reafference.inference.results import Fit
from reafference.inference.settings import EFFECTIVE_DRAWS, Average, Method, Settings
from reafference.inference.variants import Variant
from reafference.spec.model import Model
from reafference.trials.averaging import aligned, group_means, groups, with_cycles
from reafference.trials.columns import CURSOR


def fit(
    model: str | Model | Variant,
    trials: pd.DataFrame,
    *,
    fix: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    free: Free = None,
    method: Method = "ml",
    formula: Formulas | None = None,
    vary: Vary | None = None,
    share: str | Sequence[str] = (),
    priors: Priors | None = None,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
    average: Average | None = None,
    effort: int = 1,
    draws: int = EFFECTIVE_DRAWS,
    seed: int = 0,
    jobs: Jobs = None,
) -> Fit:
    """Fit a model to each subject, or to all of them together.

    Args:
        model: A model, the name of a built-in one, or a `Variant`.
        trials: The trial table. It is checked and its gaps are restored as in `rf.read`, but
            outliers are not screened.
        fix: Values at which to hold parameters, as in {"bias": 0}.
        bounds: (low, high) for parameters, in their own units, in place of the default bounds,
            which scale with each person's data. An end may be infinite.
        free: Names of parameters to fit although the model holds them by default, such as an
            observer's "visual_bias", or "gain" for every cue's.
        method: "ml", the default, is maximum likelihood for each person. "em" reaches the same
            estimates by expectation-maximisation. "lsq" is least squares on the noiseless curve.
            "hierarchical" treats people as draws from a population, and samples the posterior.
        formula: What a parameter depends on, as in "learning ~ group * phase + age", or a list of
            these. Predictors act on the parameter's link scale, and may lie between people or
            change within them.
        vary: For each parameter, the column whose levels each get a value, as in {"learning":
            "session"}. Several columns are crossed. A column alone serves every parameter.
        share: Names of parameters that have one value for everyone, or for everyone at one level of
            a column; or "all".
        priors: For a hierarchical fit, (low, high) or an `rf.Prior` for parameters, in place of the
            weak defaults. The range holds the population's median with a probability of 95%.
        responses: The response columns to score. By default, all that the model predicts and the
            table holds.
        targets: With "pooled", all targets share one state. With "separate", each has its own, and
            with "generalise", learning spreads between them. By default a person's targets are
            pooled if they share one schedule, and are otherwise separate.
        average: For least squares, fit the means of each person's cycles ("cycle") or of each
            group's ("group"), in place of single trials.
        effort: A factor, from 1 (the default) to 1,000, on the optimiser's number of starts, and
            on the iterations after which a hierarchical fit gives up.
        draws: The effective sample size that a hierarchical fit samples for, from 50 to 10,000 and
            by default 400.
        seed: The seed of a hierarchical fit's random draws, 0 by default.
        jobs: A number of processes, -1 for all cores, or a Dask scheduler's address. By default,
            all cores once the work is long. The result is the same for any.

    Returns:
        A `Fit`. Someone who could not be fitted has a row in its `table`, whose `status` says why.
    """
    asked: dict[str, Any] = {
        "fix": fix,
        "bounds": bounds,
        "free": free,
        "formula": formula,
        "vary": vary,
    }
    asked |= {"share": share, "priors": priors, "method": method, "average": average}
    asked |= {"responses": responses, "targets": targets, "effort": effort, "draws": draws}
    dataset, settings = requested(model, trials, **asked, seed=seed)
    if average is None:
        result = fit_dataset(dataset, settings, jobs)
    else:
        result = fit_dataset(_averaged(dataset, settings), settings, jobs)
        result = replace(result, individuals=dataset.table) if average == "group" else result
    result.warn()
    return result


def fit_dataset(dataset: Dataset, settings: Settings, jobs: Jobs) -> Fit:
    """`fit`, once its arguments have been checked."""
    model = dataset.model
    for subject, columns in dataset.people.items():  # refuse now, rather than minutes in
        with dataset.naming(subject):
            dataset.engine.check(columns)
    if settings.method == "hierarchical":
        check_size(dataset, settings)
    tasks = [
        (settings, columns, who in dataset.separated) for who, columns in dataset.people.items()
    ]
    fitted = for_each(partial(fit_person, model), tasks, jobs, model.name, keep=True)
    rows: dict[Hashable, Row] = dict(zip(dataset.people, fitted, strict=True))
    scored = sorted(f"{who}:{row['fingerprint']}" for who, row in rows.items())

    population: Posterior | Population | None = None
    of_means = settings.average == "group"
    if settings.method == "hierarchical":
        population, together = fit_hierarchy(dataset, settings, rows, jobs)
    elif settings.share:
        joint = Joint(dataset, settings, rows, settings.share, 1 if of_means else 2)
        population, together = fit_shared(joint, jobs)
        settings = replace(settings, share=tuple(joint.names))  # without those that had no part
    if population:  # whoever was left out has no estimates of this kind
        rows = {who: {"n": row["n"], "status": row["status"]} for who, row in rows.items()}
        rows |= together

    estimated = [name for name in model.parameters if any(name in row for row in rows.values())]
    subjects = pd.Index(list(rows), name="subject", tupleize_cols=False)
    worded = [row | {"status": str(row["status"])} for row in rows.values()]
    return Fit(
        model=model,
        settings=settings,
        table=pd.DataFrame(worded, subjects, [*estimated, *STATISTICS]),
        statuses={who: row["status"] for who, row in rows.items()},
        trials=dataset.table,
        separated=tuple(who for who in dataset.people if who in dataset.separated),
        observations=hashlib.sha256(repr(scored).encode()).hexdigest(),
        exact=all(row["exact"] for row in fitted),
        joint=None if of_means else population,  # the error of means is that of their people
        optima={who: row["optima"] for who, row in rows.items() if "optima" in row},
        conditional={who: row["conditional"] for who, row in rows.items() if "conditional" in row},
    )


def _averaged(dataset: Dataset, settings: Settings) -> Dataset:
    method, average, between = settings.method, settings.average, settings.between
    check_names("average", [average], ["cycle", "group"])
    if method != "lsq":
        raise InputError("Means have no trial-by-trial likelihood. Fit them with method lsq.")
    table = with_cycles(dataset.table)
    if average == "cycle":
        return Dataset(dataset.model, table, dataset.responses, dataset.targets)
    for column in {*between.values()}:
        if level_of(table, column).groupby(groups(table), observed=True).nunique().max() > 1:
            raise InputError(
                f"A group's mean would mix the levels of {column!r}. Make those the groups, or fit "
                "individuals."
            )
    table = aligned(table, together=bool(settings.share))
    table = table.drop(columns=CURSOR, errors="ignore")  # a mean hand has no one cursor
    targets = "separate" if dataset.separated else dataset.targets or "pooled"
    means = group_means(table, targets != "pooled")
    _check_one_curve(Dataset(dataset.model, table, dataset.responses, targets))
    return Dataset(dataset.model, means, dataset.responses, targets)


def _check_one_curve(dataset: Dataset) -> None:
    """A group's mean is fitted on its first person's rows, and a model may read any column."""
    values = completed(dataset.model, np.full((1, len(dataset.model.parameters)), np.nan))
    group_of = groups(dataset.table)
    for group, (first, *others) in group_of.groupby(group_of, observed=True).groups.items():
        curve = dataset.bind(first).curve(values)
        for other in others:
            if (np.abs(dataset.bind(other).curve(values) - curve) > 1e-4).any():
                raise InputError(
                    f"Subjects {first} and {other} ({group}) differ in a column that "
                    f"{dataset.model.name} reads or varies by, so their mean would describe "
                    "neither. Give each order of conditions its own group, or fit individuals."
                )
