"""Intervals for each person's parameters: profile likelihood, bootstrap or posterior.

A profile's `threshold` is a root deviance, which is 1.96 for a plain 95% interval.
"""

from collections.abc import Hashable, Iterator
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.fitted_model import FittedModel
from reafference.inference.hierarchical.posterior import central
from reafference.inference.hierarchical.released_fits import ReleasedFit
from reafference.inference.optimise.local_optimisation import Optimum
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.person_fit import near_best
from reafference.inference.optimise.ridges import standard_errors, unidentified
from reafference.inference.optimise.unit_cube import Range
from reafference.inference.parallel import Jobs
from reafference.inference.population.resampling import GroupBootstrap
from reafference.inference.status import AT_BOUND, FRAGILE, NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.inference.uncertainty.posterior_sampling import posterior
from reafference.inference.uncertainty.profile_likelihood import Profile
from reafference.inference.uncertainty.sandwich import sandwich_factors

IntervalMethod = Literal["calibrated", "profile", "bootstrap"]

FRAGILE_BEYOND = 1.5  # times the usual threshold
WIDE_RATIO = 2  # the ratio of the ends of an SD's interval


class Interval(NamedTuple):
    parameter: str
    low: float
    high: float
    status: str


COLUMNS = ["subject", *Interval._fields]


def intervals(
    fit: FittedModel, method: IntervalMethod, level: float, repeats: int, jobs: Jobs
) -> pd.DataFrame:
    if fit.settings.average == "group":
        found = _of_group_means(fit, level, repeats, jobs)
    elif fit.method == "lsq":
        raise InputError(
            "Least squares treats a learner's errors as independent, which would make one "
            "person's intervals too tight. Fit with method ml, or use fit.population()."
        )
    elif fit.joint and fit.method == "hierarchical":
        if method != "calibrated":
            raise InputError(
                f"A hierarchical fit's intervals are from the posterior, so leave out {method!r}."
            )
        found = {who: _credible(fit, who, draws, level) for who, draws in _draws_of_people(fit)}
    else:
        optima = {who: (np.array(fit.optima.get(who, [])),) for who in fit.estimates.index}
        found = fit.for_people(
            partial(_of_one_person, method, level, repeats), jobs, "intervals", optima
        )
    rows = [(subject, *interval) for subject, own in found.items() for interval in own]
    return pd.DataFrame(rows, columns=COLUMNS)


def _of_group_means(
    fit: FittedModel, level: float, repeats: int, jobs: Jobs
) -> dict[Hashable, list[Interval]]:
    refitted = fit.remembered(GroupBootstrap, repeats, jobs=jobs)
    return {
        group: [
            Interval(name, e.low, e.high, e.status)
            for name in row.dropna().index
            for e in [refitted.estimate((name, str(group)), level)]
        ]
        for group, row in fit.estimates.iterrows()
    }


def _draws_of_people(fit: FittedModel) -> Iterator[tuple[Hashable, pd.DataFrame]]:
    if fit.posterior:
        return ((who, fit.posterior.of_person(who)) for who in fit.usable)
    released = ReleasedFit(fit, fit.dataset, widened=True)
    return ((who, released.person(who)[0]) for who in fit.usable)


def _credible(fit: FittedModel, who: Hashable, draws: pd.DataFrame, level: float) -> list[Interval]:
    """Central intervals, for the parameters that are their own and that their trials inform."""
    status, own = fit.statuses[who], fit.table.loc[who].dropna()
    flags = dict.fromkeys(status.at_bound, AT_BOUND) | dict.fromkeys(
        status.undetermined, NOT_IDENTIFIED
    )
    _, lows, highs = central(draws.to_numpy(), level)
    return [
        Interval(name, low, high, NOT_CONVERGED if status.not_converged else flags.get(name, OK))
        for name, low, high in zip(draws, lows, highs, strict=True)
        if name in own and name not in fit.settings.share
    ]


def _of_one_person(
    method: IntervalMethod,
    level: float,
    repeats: int,
    problem: Problem,
    _estimate: Array,
    stored: Array,
) -> list[Interval]:
    """An interval that reaches a bound ends there. One on a ridge is the whole range."""
    space = problem.space
    if not space.free:
        return []
    points = space.locate(stored if len(stored) else near_best(problem, problem.optima()))
    optima, fragile = list(map(Optimum, points, problem.objective_at(points))), set()
    if not np.isfinite(optima[0].objective):
        return []
    if method == "bootstrap":
        found = _bootstrapped(problem, optima, level, repeats)
    else:
        usual = float(ndtri((1 + level) / 2))
        errors = standard_errors(problem, optima[0].point).clip(1e-4, 0.05)
        profiles = {
            k: Profile(problem, k, optima, e) for k, e in zip(space.free, errors, strict=True)
        }
        found = {name: profile.interval(usual) for name, profile in profiles.items()}
        # Only a hidden state's noise can be mistaken for signal, so only learners need this.
        if method == "calibrated" and problem.model.sequential:
            thresholds = _calibrated(problem, profiles, usual, level)
            wider = dict(
                zip(profiles, sandwich_factors(problem, optima[0].point, level), strict=True)
            )
            found = {
                k: profiles[k].interval(threshold * wider[k]) for k, threshold in thresholds.items()
            }
            fragile = {
                name for name, threshold in thresholds.items() if threshold > FRAGILE_BEYOND * usual
            }

    on_ridge, intervals = unidentified(problem, optima[0]), []
    for name, (low, high) in found.items():
        least, most = space.bounds[name]
        low, high = (least, most) if name in on_ridge else (low, high)
        status = AT_BOUND if low == least or high == most else OK
        # In a funnel, it is the noise at its bound whose limit is least sure.
        status = FRAGILE if name in fragile or (fragile and status == AT_BOUND) else status
        status = NOT_IDENTIFIED if high - low > 0.9 * (most - least) else status
        intervals.append(Interval(name, low, high, status))
    return intervals


def _calibrated(
    problem: Problem, profiles: dict[str, Profile], usual: float, level: float
) -> dict[str, float]:
    """For each parameter, the threshold whose interval holds `level` of the posterior."""
    visited = np.vstack([profile.within(1.5 * usual) for profile in profiles.values()])
    sample = posterior(problem, problem.space.locate(visited))
    thresholds = {
        k: max(usual, profile.threshold_holding(sample, level)) for k, profile in profiles.items()
    }
    if not problem.model.confounded_noise:
        return thresholds
    # SDs that can stand in for each other share a funnel, which a posterior sample can miss.
    imprecise = [
        name
        for name, profile in profiles.items()
        if problem.model.parameters[name].spacing == "variance"
        for low, high in [profile.interval(thresholds[name])]
        if high > WIDE_RATIO * low
    ]
    return thresholds | {
        k: max(thresholds[k], fmean(thresholds[other] for other in imprecise)) for k in imprecise
    }


def _bootstrapped(
    problem: Problem, optima: list[Optimum], level: float, repeats: int
) -> dict[str, Range]:
    """Percentiles of the estimates from responses that the fitted model simulates."""
    space = problem.space
    fitted = space.values(optima[0].point[None])
    replicates = problem.replicates(fitted.repeat(repeats, 0), np.random.default_rng(0))
    rivals = problem.rivals(optima)
    estimates = [replicate.best_from(rivals) for replicate in replicates]
    ends = np.quantile(space.values(np.array(estimates)), [(1 - level) / 2, (1 + level) / 2], 0)
    low, high = np.minimum(ends[0], fitted[0]), np.maximum(ends[1], fitted[0])
    return {name: (low[k], high[k]) for k, name in enumerate(space.names) if name in space.free}
