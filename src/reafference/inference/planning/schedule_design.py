"""Experimental design: expected standard errors, Kullback-Leibler divergences and power."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import brentq

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names, check_share, check_whole
from reafference.inference.analysis import options_for, response_sets
from reafference.inference.dataset import Dataset
from reafference.inference.formulas.varying import varied
from reafference.inference.freeing import freed
from reafference.inference.optimise.multistart import search
from reafference.inference.optimise.objective import Problem
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.parameter_values import as_full_matrix, by_level, constraints
from reafference.inference.planning.generating_models import Truth
from reafference.inference.settings import Settings
from reafference.inference.simulation import simulate
from reafference.inference.uncertainty.fisher_information import FisherInformation
from reafference.spec.model import Model
from reafference.trials.reading.admission import vouch_for
from reafference.trials.validate import validate

FOR_PRECISION, FOR_SEPARATION = 1024, 32  # simulated people
ALPHA, MOST_PEOPLE = 0.05, 1e6


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What each candidate schedule can be expected to give. `rf.design` returns one.

    Attributes:
        ranking: A row for each schedule, best first: by the least `margin` between two models, or
            with one model by `relative_error`. That is the geometric mean of the standard errors,
            each as a multiple of the best schedule's, over the parameters that every schedule
            involves. `open` counts those that a schedule leaves undetermined, each of which counts
            as at least ten times the best. `separation` is the mean over pairs of models, and
            `people` the most that any difference needs.
        precision: A row for each `schedule`, `model` and `parameter`, with its true `value` and one
            person's standard `error`, from the Fisher information. That is infinite if the schedule
            leaves the parameter undetermined.
        separation: A row for each `schedule`, `true` model and `rival`. `separation` is one
            person's expected log-likelihood ratio against the rival's closest parameters (the
            Kullback-Leibler divergence), with its Monte Carlo `error`. `margin` is what remains
            once both are fitted and BIC's penalty is paid, so the true model wins where that is
            well above 0.
        people: A row for each `schedule`, `model` and `parameter` that was given a `difference`,
            with its `spread` (the SD between people) and the `people` needed in each of two groups.
        trials: The number of rows in each schedule.
    """

    trials: pd.Series
    precision: pd.DataFrame
    separation: pd.DataFrame
    people: pd.DataFrame

    @property
    def ranking(self) -> pd.DataFrame:
        """The schedules, best first."""
        errors = self.precision.pivot(
            index="schedule", columns=["model", "parameter"], values="error"
        )
        errors = errors.reindex(self.trials.index).dropna(axis=1)
        ratios = (errors / errors.min()).dropna(axis=1)
        ratios = ratios.replace(np.inf, np.nan)
        ratios = ratios.fillna(ratios.max().clip(lower=10))
        table = self.trials.to_frame("trials").assign(
            relative_error=np.exp(np.log(ratios).mean(axis=1)), open=np.isinf(errors).sum(axis=1)
        )
        table = table.sort_values("relative_error", kind="stable")
        if len(self.people):
            table["people"] = self.people.groupby("schedule")["people"].max()
        if len(self.separation):
            pairs = self.separation.groupby("schedule")
            table = table.assign(
                separation=pairs["separation"].mean(), margin=pairs["margin"].min()
            )
            return table.sort_values("margin", ascending=False, kind="stable")
        return table

    def __repr__(self) -> str:
        return self.ranking.round(2).to_string()


def design(
    truths: Mapping[str, Truth],
    schedules: Mapping[str, pd.DataFrame],
    difference: Mapping[str, float],
    spread: Mapping[str, float],
    power: float,
    seed: int,
    jobs: Jobs = None,
    **options: Any,
) -> Plan:
    check_share("power", power)
    check_whole("seed", seed, 0, 2**32)
    check_names("option", options, ["fix", "bounds", "free", "formula", "vary", "targets"])
    plans = {name: _first_person(table, name) for name, table in schedules.items()}
    models, targets = [truth.model for truth in truths.values()], options.get("targets")
    every_trial = pd.concat(plans.values(), ignore_index=True).drop(columns="trial")
    asked = options_for(models, every_trial, options)
    fitting = {k: t.refitting(own) for (k, t), own in zip(truths.items(), asked, strict=True)}
    truths = {
        k: _as_fitted(t, own, next(iter(plans.values())))
        for (k, t), own in zip(truths.items(), asked, strict=True)
    }
    effects = _effects(truths, difference, spread)

    cases = list(product(plans, truths))
    tasks = [(plans[s], truths[m].model, truths[m].typical, fitting[m]) for s, m in cases]
    each_case = for_each(partial(_errors, seed), tasks, jobs, "precision", keep=True)
    errors = dict(zip(cases, each_case, strict=True))
    precision = [
        (s, m, name, truths[m].typical.get(name, np.nan), error)
        for (s, m), own in errors.items()
        for name, error in own.items()
    ]

    pairs = [(s, *pair) for s in plans for pair in permutations(truths, 2)]
    rivalries = [
        (plans[s], truths[a], fitting[a], truths[b].model, fitting[b]) for s, a, b in pairs
    ]
    found = for_each(partial(_separation, seed, targets), rivalries, jobs, "separation", keep=True)

    people = []
    for s, (m, name, change, sd) in product(plans, effects):
        other = truths[m].typical | {name: truths[m].typical[name] + change}
        both = errors[s, m], _errors(seed, plans[s], truths[m].model, other, fitting[m])
        variance = sd**2 + np.mean([own.get(name, np.inf) ** 2 for own in both])
        needed = people_needed(abs(change) / np.sqrt(variance), power)
        people.append((s, m, name, change, sd, needed))
    return Plan(
        pd.Series({name: len(plan) for name, plan in plans.items()}).rename_axis("schedule"),
        pd.DataFrame(precision, columns=["schedule", "model", "parameter", "value", "error"]),
        pd.DataFrame(
            [(*pair, *each) for pair, each in zip(pairs, found, strict=True)],
            columns=["schedule", "true", "rival", "responses", "separation", "error", "margin"],
        ),
        pd.DataFrame(
            people, columns=["schedule", "model", "parameter", "difference", "spread", "people"]
        ),
    )


def _as_fitted(truth: Truth, options: Mapping[str, Any], schedule: pd.DataFrame) -> Truth:
    """With every level and slope that the fit will have. A slope with no true value is 0."""
    if not (options.get("vary") or options.get("formula")):
        return truth
    alone = Dataset(truth.model, schedule, (), options.get("targets"))
    try:
        model = varied(alone, options.get("vary"), options.get("formula")).dataset.model
    except InputError as error:
        raise InputError(
            f"{error} A design is of the first person's schedule alone; for a difference between "
            "people, use `difference`."
        ) from None
    slopes = {name: 0.0 for v in model.varying for name in v.slope_names}
    people = pd.DataFrame(slopes | by_level(model, dict(truth.people.items())))
    return replace(truth, model=model, people=people)


def people_needed(effect: float, power: float) -> float:
    """In each of two groups, for a two-sided t test of a difference of so many SDs."""

    def shortfall(people: float) -> float:
        df = 2 * people - 2
        critical = stats.t.isf(ALPHA / 2, df)
        return stats.nct.sf(critical, df, effect * np.sqrt(people / 2)) - power

    if shortfall(3) >= 0:
        return 3
    errors = stats.norm.isf(ALPHA / 2) + abs(stats.norm.ppf(power))
    roughly = 2 * errors**2 / (effect**2 + 1e-300)
    return np.ceil(brentq(shortfall, 3, 2 * roughly + 10)) if roughly < MOST_PEOPLE else np.inf


def _first_person(schedule: pd.DataFrame, name: str) -> pd.DataFrame:
    table = validate(schedule, f"The schedule {name!r}")
    return table[table["subject"] == table["subject"].iloc[0]].drop(columns="subject")


def _effects(
    truths: Mapping[str, Truth], difference: Mapping[str, float], spread: Mapping[str, float]
) -> list[tuple[str, str, float, float]]:
    """Each model that has a parameter in `difference`, its change, and its SD between people."""
    valued = sorted({name for truth in truths.values() for name in truth.typical})
    check_names("parameter with a value", difference, valued)
    check_names("parameter with a difference", spread, difference)
    effects = []
    for (label, truth), name in product(truths.items(), difference):
        if name in truth.typical:
            if name not in spread and truth.people[name].nunique() < 3:
                raise InputError(
                    f"How much people differ in {name} decides how many are needed. Give their SD "
                    f"as spread={{{name!r}: SD}} or --spread {name}=SD, or plan from fits."
                )
            try:
                change = float(difference[name])
                sd = float(spread.get(name, truth.people[name].std()))
            except (TypeError, ValueError):
                raise InputError(
                    f"The difference and the spread of {name} must be numbers."
                ) from None
            if not (0 < abs(change) < np.inf and 0 <= sd < np.inf):
                raise InputError(f"{name} needs a difference other than 0, and a spread from 0 up.")
            effects.append((label, name, change, sd))
    return effects


def _settings(dataset: Dataset, options: Mapping[str, Any]) -> Settings:
    fix, bounds = constraints(dataset.model, options.get("fix", {}), options.get("bounds", {}))
    return Settings(
        "ml", dataset.responses, fix, bounds, free=freed(dataset, options.get("free"), fix)
    )


def _posed(dataset: Dataset, options: Mapping[str, Any]) -> Problem:
    settings = _settings(dataset, options)
    return Problem(dataset.model, settings, dataset.people[1], 1 in dataset.separated)


def _errors(
    seed: int,
    schedule: pd.DataFrame,
    model: Model,
    params: Mapping[str, float],
    options: Mapping[str, Any],
) -> dict[str, float]:
    targets = options.get("targets")
    person = simulate(model, vouch_for(schedule), params, seed=seed, targets=targets)
    dataset = Dataset(model, person, targets=targets)
    expected = FisherInformation(dataset, params, _settings(dataset, options), FOR_PRECISION, seed)
    return expected.standard_errors().to_dict()


def _separation(
    seed: int,
    targets: Any,
    schedule: pd.DataFrame,
    truth: Truth,
    fitting: Mapping[str, Any],
    rival: Model,
    options: Mapping[str, Any],
) -> tuple[str, float, float, float]:
    """The Kullback-Leibler divergence to the rival, minimised by one fit of it to many people.

    It is scored on other people, so that the rival gains nothing by fitting their noise.
    """
    targets = targets or truth.options.get("targets")
    table = simulate(
        truth.model, vouch_for(schedule), truth.typical, 8 * FOR_SEPARATION, seed, targets=targets
    )
    responses, _ = response_sets([truth.model, rival], table, None, targets)[0]
    own, other = (Dataset(model, table, responses, targets) for model in (truth.model, rival))
    problem = _posed(other, options)
    everyone = [other.bind(who) for who in other.people]

    def objective(points: Array) -> Array:
        values = problem.space.values(points)
        return np.mean([bound.loglik(values) for bound in everyone[:FOR_SEPARATION]], 0)

    regions = [(problem.space.box(r.ranges), r.starts) for r in other.model.regimes]
    nearest = problem.space.values(search(objective, regions)[0].point[None])
    true = as_full_matrix(own.model, truth.typical, [1])
    log_ratios = [
        own.bind(who).loglik(true)[0] - bound.loglik(nearest)[0]
        for who, bound in list(zip(own.people, everyone, strict=True))[FOR_SEPARATION:]
    ]
    separation = max(0.0, float(np.mean(log_ratios)))
    # Each parameter gains a half by fitting noise, and costs half the logarithm of n.
    extra = len(problem.space.free) - len(_posed(own, fitting).space.free)
    margin = separation + extra * (np.log(problem.squares.n) - 1) / 2
    return "+".join(own.responses), separation, float(stats.sem(log_ratios)), margin
