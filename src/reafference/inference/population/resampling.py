"""Intervals and tests across people: the nonparametric bootstrap, and t tests."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError
from reafference.inference.fitted_model import FittedModel
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.hierarchical.posterior import central, difference_of
from reafference.inference.optimise.objective import Problem
from reafference.inference.parallel import Jobs
from reafference.inference.population.population_estimates import (
    EVERYONE,
    Cell,
    Difference,
    Estimate,
    welch,
)
from reafference.inference.population.shared_parameters import refit_means
from reafference.inference.status import NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.trials.averaging import aligned, groups
from reafference.trials.person_arrays import counted

UNKNOWN = np.nan, np.nan


def bootstrapped(estimate: float, draws: Array, people: float, level: float) -> tuple[float, float]:
    """The percentiles, widened to Student's interval, since a bootstrap of few is too narrow."""
    if people < 2:
        return UNKNOWN
    half = stats.t.ppf((1 + level) / 2, people - 1) * _error(draws, people)
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return min(low, estimate - half), max(high, estimate + half)


def _error(draws: Array, people: float) -> float:
    return float(draws.std() * np.sqrt(people / (people - 1)))


def _possible(fit: FittedModel, name: str, ends: tuple[float, float]) -> tuple[float, float]:
    parameter = fit.model.parameters.get(name)  # a stored model of the user's has none
    low, high = np.clip(ends, *parameter.limits) if parameter else ends
    return low, high


class SeparateEstimates:
    """People who were fitted one by one. Their estimates are the data."""

    def __init__(self, fit: FittedModel) -> None:
        self._fit = fit
        self._values: dict[Cell, pd.Series] = {}
        self._levels: dict[str, pd.Series] = {}

    def add(self, name: str, column: str, values: pd.Series) -> Iterator[tuple[Cell, int]]:
        """Take in people's values. Gives each of their cells, and how many people are in it."""
        values = values.dropna()
        values = values[values.index.isin(self._fit.informative)]
        if column not in self._levels:
            everyone = pd.Series(EVERYONE, self._fit.table.index)
            self._levels[column] = level_of(self._fit.trials, column) if column else everyone
        for level, own in values.groupby(self._levels[column], observed=True):
            self._values[name, level] = own
            yield (name, level), len(own)

    def estimate(self, cell: Cell, level: float) -> Estimate:
        values = self._values[cell]
        people = len(values)
        unidentified = self._fit.where(lambda status: cell[0] in status.undetermined)[values.index]
        status = NOT_IDENTIFIED if unidentified.mean() > 0.5 else OK
        if people < 2 or status != OK:
            return Estimate(values.mean(), *UNKNOWN, status=status)
        repeats = int(np.clip(2e6 // people, 400, 4000))
        draws = np.random.default_rng(0).choice(values.to_numpy(), (repeats, people))
        ends = _possible(
            self._fit, cell[0], bootstrapped(values.mean(), draws.mean(1), people, level)
        )
        # The SD's percentiles are widened likewise, to what Gaussian people would give.
        tails = np.array([1 - level, 1 + level]) / 2
        resampled = np.quantile(draws.std(1, ddof=1), tails)
        gaussian = values.std() * np.sqrt((people - 1) / stats.chi2.isf(tails, people - 1))
        low, high = min(resampled[0], gaussian[0]), max(resampled[1], gaussian[1])
        return Estimate(values.mean(), *ends, values.std(), low, high)

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference:
        """A paired t test where the people are the same, and otherwise Welch's."""
        first, second = self._values[cell], self._values[versus]
        paired = (first - second).dropna()
        parts = [paired] if len(paired) > 1 else [first, -second]
        counts = np.array([len(part) for part in parts])
        difference = sum(part.mean() for part in parts)
        variances = np.array([part.var() for part in parts]) / counts
        if not variances.sum() > 0:
            return Difference(difference, *UNKNOWN, np.nan)
        df = welch(variances, counts)
        error = stats.t(df, 0, np.sqrt(variances.sum()))
        low, high = difference + np.array(error.interval(level))
        return Difference(difference, low, high, 2 * error.sf(abs(difference)))


class Draws:
    """Each cell's `best` value, and `draws` that scatter as it would over repeats of the study."""

    def __init__(self, fit: FittedModel) -> None:
        self._fit = fit
        self.people: dict[Cell, int] = {}
        self.best: dict[Cell, float] = {}
        self.draws: dict[Cell, Array] = {}

    def estimate(self, cell: Cell, level: float) -> Estimate:
        ends = bootstrapped(self.best[cell], self.draws[cell], self.people[cell], level)
        return Estimate(self.best[cell], *_possible(self._fit, cell[0], ends))

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference:
        draws = self.draws[cell] - self.draws[versus]
        difference = self.best[cell] - self.best[versus]
        counts = np.array([self.people[cell], self.people[versus]])
        if counts.min() < 2 or not draws.std() > 0:
            return Difference(difference, *UNKNOWN, np.nan)
        people = counts.min()
        if cell[1] != versus[1]:
            people = 1 + welch([self.draws[cell].var(), self.draws[versus].var()], counts)
        # As large as either of the interval's two parts makes it, so that they agree.
        student = stats.t.sf(abs(difference) / _error(draws, people), people - 1)
        p = 2 * max(student, min((draws <= 0).mean(), (draws >= 0).mean()))
        return Difference(difference, *bootstrapped(difference, draws, people, level), min(1, p))


class PosteriorDraws(Draws):
    """The `draws` are those of a posterior."""

    def estimate(self, cell: Cell, level: float) -> Estimate:
        status = NOT_CONVERGED if self._fit.warning else OK
        return Estimate(*central(self.draws[cell], level), status=status)  # type: ignore[misc]

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference:
        return difference_of(self.draws[cell], self.draws[versus], self.people[cell], level)


class GroupBootstrap(Draws):
    """Each group's mean, refitted after drawing its people again with replacement."""

    def __init__(self, fit: FittedModel, repeats: int, jobs: Jobs = None) -> None:
        if fit.individuals is None:
            raise InputError("This result holds the groups' means but not their people. Refit it.")
        super().__init__(fit)
        table = aligned(fit.individuals, together=bool(fit.settings.share))
        members = table["subject"].map(groups(table))
        extras: dict[Hashable, tuple[Any, ...]] = {}
        sizes = {}
        for seed, group in enumerate(fit.estimates.index):
            rows = table[members == group]
            sizes[group] = rows["subject"].nunique()
            responses = {
                r: counted(rows, r).to_numpy().reshape(sizes[group], -1) for r in fit.responses
            }
            extras[group] = responses, seed
        if fit.settings.share:
            means = (_resampled(fit.dataset.people[g], repeats, *own) for g, own in extras.items())
            drawn = refit_means(fit.dataset, fit.settings, fit.estimates, zip(*means, strict=True))
            found = dict(zip(extras, drawn.swapaxes(0, 1), strict=True))
        else:
            found = fit.for_people(partial(_refits, repeats), jobs, "bootstrap", extras)
        self.refits, self.sizes, self._group_of = found, sizes, {}
        self._common = set(fit.settings.share).difference(fit.settings.between)
        places = {name: place for place, name in enumerate(fit.model.parameters)}
        for name in fit.estimates:
            for group, value in fit.estimates[name].dropna().items():
                cell = self._own((name, str(group)))
                self.people[cell] = self.people.get(cell, 0) + sizes[group]
                self._group_of[cell], self.best[cell] = group, value
                self.draws[cell] = np.array(found[group])[:, places[name]]

    def _own(self, cell: Cell) -> Cell:
        return (cell[0], EVERYONE) if cell[0] in self._common else cell

    def estimate(self, cell: Cell, level: float) -> Estimate:
        cell = self._own(cell)
        if cell[0] in self._fit.statuses[self._group_of[cell]].undetermined:
            return Estimate(self.best[cell], *UNKNOWN, status=NOT_IDENTIFIED)
        return super().estimate(cell, level)


def _refits(
    repeats: int, problem: Problem, _estimate: Array, responses: dict[str, Array], seed: int
) -> Array:
    """[repeat, parameter]"""
    starts, means = (
        problem.rivals(problem.optima()),
        _resampled(problem.columns, repeats, responses, seed),
    )
    return problem.space.values(np.array([problem.on(each).best_from(starts) for each in means]))


def _resampled(
    mean: Columns, repeats: int, responses: dict[str, Array], seed: int
) -> Iterator[Columns]:
    """A group's mean with its people drawn again, from each response's [person, row]."""
    people, random = len(next(iter(responses.values()))), np.random.default_rng(seed)
    for weights in random.multinomial(people, np.full(people, 1 / people), repeats):
        columns = dict(mean)
        for name, values in responses.items():
            counts = columns[f"{name}_count"] = weights @ ~np.isnan(values)
            columns[name] = weights @ np.nan_to_num(values) / np.where(counts, counts, np.nan)
        yield columns
