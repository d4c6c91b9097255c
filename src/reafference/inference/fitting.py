"""Fit a model to each person, or to everyone together."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import get_args

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names, check_whole
from reafference.inference.dataset import Dataset, Targets
from reafference.inference.factor_levels import level_of, named
from reafference.inference.freeing import Free, freed
from reafference.inference.optimise.person_fit import Row, fit_person
from reafference.inference.optimise.unit_cube import Range
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.parameter_values import STATISTICS, completed, constraints
from reafference.inference.population.hierarchical_em import fit_hierarchy
from reafference.inference.population.joint_fit import Joint
from reafference.inference.population.population_estimates import Population
from reafference.inference.population.shared_parameters import fit_shared
from reafference.inference.results import Fit
from reafference.inference.settings import Average, Method, Settings
from reafference.inference.variants import Variant
from reafference.inference.varying import Vary, varied
from reafference.spec.model import Model
from reafference.spec.varying_parameters import crossed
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
    vary: Vary | None = None,
    share: str | Sequence[str] = (),
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
    average: Average | None = None,
    effort: int = 1,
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
            "hierarchical" treats people as draws from a population.
        vary: For each parameter, the column whose levels each get a value, as in {"learning":
            "session"}. Several columns are crossed. A column alone serves every parameter.
        share: Names of parameters that have one value for everyone, or for everyone at one level of
            a column; or "all".
        responses: The response columns to score. By default, all that the model predicts and the
            table holds.
        targets: With "pooled", all targets share one state. With "separate", each has its own, and
            with "generalise", learning spreads between them. By default a person's targets are
            pooled if they share one schedule, and are otherwise separate.
        average: For least squares, fit the means of each person's cycles ("cycle") or of each
            group's ("group"), in place of single trials.
        effort: A factor, from 1 (the default) to 1,000, on the optimiser's number of starts.
        jobs: A number of processes, -1 for all cores, or a Dask scheduler's address. By default,
            all cores once the work is long. The result is the same for any.

    Returns:
        A `Fit`. Someone who could not be fitted has a row in its `table`, whose `status` says why.
    """
    if isinstance(model, Variant):
        own = model.constraining(
            {"fix": fix, "bounds": bounds, "free": free, "vary": vary, "share": share}
        )
        own |= {"method": method, "responses": responses, "targets": targets, "average": average}
        found = fit(model.model, trials, **own, effort=effort, jobs=jobs)
        factors = {name: str(level) for name, level in model.factors.items()}
        return replace(found, settings=replace(found.settings, variant=model.name, factors=factors))
    check_names("method", [method], get_args(Method))
    check_whole("effort", effort, 1, 1000)
    columns = [vary] if isinstance(vary, str) else [crossed(*each) for each in (vary or {}).items()]
    dataset = Dataset.admitting(model, trials, responses, targets, columns)
    dataset.require_responses()
    share = [share] if isinstance(share, str) else share
    dataset, between = varied(dataset, vary or {})
    fix, bounds = constraints(dataset.model, dict({} if fix is None else fix), bounds or {})
    shared = [k for stem in share if stem != "all" for k in named(dataset.model, stem)]
    free = freed(dataset, free, fix, between, shared)
    if "all" in share:
        given = Settings(method, (), fix, bounds, free=free).given(dataset.model)
        shared += compress(dataset.model.parameters, np.isnan(given))
    # Shrinking patients towards controls would bias both, in whichever parameter they differ.
    if method == "hierarchical" and not between and groups(dataset.table).nunique() > 1:
        between = {name: "group" for name in dataset.model.parameters if name not in shared}
    for name in set(shared).intersection(fix):
        raise InputError(f"{name} is both fixed and shared. Choose one.")
    if method == "em" and dataset.model.varying:
        raise InputError("EM cannot take a parameter that varies within a person. Use method ml.")
    if shared and method == "em":
        raise InputError("Shared parameters need method ml, lsq or hierarchical.")
    settings = Settings(
        method,
        dataset.responses,
        fix,
        bounds,
        average,
        effort,
        targets == "generalise",
        between,
        tuple(name for name in dataset.model.parameters if name in shared),
        free,
    )
    if average is None:
        result = fit_dataset(dataset, settings, jobs)
    else:
        result = fit_dataset(_averaged(dataset, settings), settings, jobs)
        result = replace(result, individuals=dataset.table) if average == "group" else result
    return result


def fit_dataset(dataset: Dataset, settings: Settings, jobs: Jobs) -> Fit:
    """`fit`, once its arguments have been checked."""
    model = dataset.model
    for subject, columns in dataset.people.items():  # refuse now, rather than minutes in
        with dataset.naming(subject):
            dataset.engine.check(columns)
    tasks = [
        (settings, columns, who in dataset.separated) for who, columns in dataset.people.items()
    ]
    fitted = for_each(partial(fit_person, model), tasks, jobs, model.name, keep=True)
    rows: dict[Hashable, Row] = dict(zip(dataset.people, fitted, strict=True))
    scored = sorted(f"{who}:{row['fingerprint']}" for who, row in rows.items())

    population: Population | None = None
    of_means = settings.average == "group"
    if settings.method == "hierarchical":
        names = sorted(model.parameters, key=lambda name: name in settings.share)
        population, together = fit_hierarchy(Joint(dataset, settings, rows, names, fewest=3), jobs)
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
