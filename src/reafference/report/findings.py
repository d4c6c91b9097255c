"""What a report says beyond the estimates. Each part is worked out when it is first needed."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import get_args

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.analysis import Analysis
from reafference.inference.comparison.criteria import labelled, ranked_by_criterion
from reafference.inference.dataset import evenly
from reafference.inference.formulas.factor_levels import factors
from reafference.inference.hierarchical import convergence, prior_predictive
from reafference.inference.hierarchical.prior_predictive import STUDIES, predicted
from reafference.inference.parallel import Jobs
from reafference.inference.population import regression_effects
from reafference.inference.population.regression_effects import link_of
from reafference.inference.results import Fit
from reafference.inference.uncertainty import intervals, predictive_checks
from reafference.inference.uncertainty.intervals import IntervalMethod
from reafference.measures.disagreements import Disagreement, disagreements
from reafference.measures.model_measures import beside_the_data, trials_of
from reafference.measures.study_measures import Measures
from reafference.progress import LOG
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import MOST_PEOPLE, colours
from reafference.trials.reading.window_settings import MEASURING

# Unless they are asked for, people's own intervals get this many seconds of one core for a model.
BUDGET, LIKELIHOODS_PER_PARAMETER = 180, 200

COLUMNS = {
    "effects": regression_effects.COLUMNS,
    "correlations": ["first", "second", "mean", "low", "high"],
    "priors": ["parameter", "link", "low", "high", "spread", "effect", "given"],
    "diagnostics": ["quantity", "name", *convergence.COLUMNS],
}


def check_interval_method(method: str | None, fit_method: str | None) -> None:
    check_names("method for intervals", filter(None, [method]), [*get_args(IntervalMethod), "none"])
    limited = {"lsq": ["none"], "hierarchical": ["none", "calibrated"]}
    if method and fit_method in limited and method not in limited[fit_method]:
        raise InputError(f"A fit by {fit_method} has no {method} intervals. Leave out that option.")


@dataclass(frozen=True)
class Findings:
    """Each table has a `model` column, and is of that model's fit to the most responses.

    One with no rows is written too, so that it replaces an earlier run's.
    """

    analysis: Analysis
    interval_method: str | None = None
    held_out: bool = False
    jobs: Jobs = None

    @cached_property
    def fits(self) -> dict[str, Fit]:
        return labelled(self.analysis.fullest)

    @cached_property
    def comparisons(self) -> list[pd.DataFrame]:
        """One for each set of responses."""
        return self.analysis.comparison_tables(self.held_out, self.jobs)

    @cached_property
    def measures(self) -> Measures:
        """Unless the study file says otherwise, groups are those by which the fits vary."""
        trials = trials_of(self.analysis.fullest)
        between = {column for fit in self.fits.values() for column in fit.settings.between.values()}
        stated = trials.attrs.get(MEASURING, {}).get("by") or len(between) != 1
        return Measures(trials, by=None if stated else factors(trials, between.pop()))

    @cached_property
    def study(self) -> MeasuredStudy:
        """With the models in the order of the verdict, and then of its ranking."""
        order = [
            *self.analysis.standing,
            *ranked_by_criterion(self.comparisons[self.analysis.primary]).index,
            *self.fits,
        ]
        fits = {name: self.fits[name] for name in order if name in self.fits}
        return MeasuredStudy(self.measures, fits, colours(self.analysis.fullest))

    @cached_property
    def model_measures(self) -> pd.DataFrame:
        return beside_the_data(self.study.predictions if self.measures.averages else {})

    @cached_property
    def disagreements(self) -> dict[str, list[Disagreement]]:
        study = self.study
        return {
            name: disagreements(self.fits[name], of_model(self.contrasts, name), study.drawn, own)
            for name, own in (study.predictions.items() if self.measures.averages else ())
        }

    @property
    def factors(self) -> pd.DataFrame:
        return self.analysis.factors

    @cached_property
    def intervals(self) -> pd.DataFrame:
        LOG.info("Finding intervals")
        return self._by_model(self._intervals)

    @cached_property
    def population(self) -> pd.DataFrame:
        return self._by_model(partial(_with_derived, Fit.population))

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return self._by_model(partial(_with_derived, Fit.contrasts))

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Of hierarchical fits, and of others that were given a formula."""
        return self._of_those(
            lambda fit: fit.posterior or fit.settings.formula, Fit.effects, COLUMNS["effects"]
        )

    @cached_property
    def links(self) -> dict[str, dict[str, str]]:
        """For each model and each parameter that has effects, its link in a word, or ""."""
        return {
            name: {
                key: link_of(self.fits[name], key).replace("identity", "")
                for key in own["parameter"]
            }
            for name, own in self.effects.groupby("model")
        }

    @cached_property
    def correlations(self) -> pd.DataFrame:
        return self._of_those(attrgetter("posterior"), Fit.correlations, COLUMNS["correlations"])

    @cached_property
    def priors(self) -> pd.DataFrame:
        return _of_each(self._sampled, Fit.priors, COLUMNS["priors"])

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        return _of_each(self._sampled, Fit.diagnostics, COLUMNS["diagnostics"])

    @cached_property
    def prior_predictive(self) -> pd.DataFrame:
        def check(fit: Fit) -> pd.DataFrame:
            return predicted(fit.dataset, fit.settings, STUDIES, 0.95)

        return self._of_those(attrgetter("posterior"), check, prior_predictive.COLUMNS)

    @property
    def _sampled(self) -> dict[str, Fit]:
        """The fits that have a posterior, or else those by which the models were compared."""
        fits = self.analysis.populations or [fit for fit in self.fits.values() if fit.posterior]
        return labelled(Analysis(fits).fullest)

    def _of_those(
        self, test: Callable[[Fit], object], find: Callable[[Fit], pd.DataFrame], columns: list[str]
    ) -> pd.DataFrame:
        return _of_each(
            {k: fit for k, fit in self.fits.items() if test(fit) and len(fit.usable)}, find, columns
        )

    @cached_property
    def identifiability(self) -> pd.DataFrame:
        return self._by_model(lambda fit: fit.identifiability(self.jobs))

    @cached_property
    def checks(self) -> pd.DataFrame:
        LOG.info("Checking the fits")
        return self._by_model(self._checks)

    def _checks(self, fit: Fit) -> pd.DataFrame:
        if fit.method == "lsq":
            return pd.DataFrame(columns=predictive_checks.COLUMNS)
        return fit.checks(self.jobs)

    def _intervals(self, fit: Fit) -> pd.DataFrame:
        people = fit.usable
        if self.interval_method == "none" or (
            fit.method == "lsq" and fit.settings.average != "group"
        ):
            people = people[:0]
        elif self.interval_method is None and len(people):
            people = evenly(people, min(MOST_PEOPLE, int(BUDGET / _cost(fit))))
        if people.empty:
            return pd.DataFrame(columns=intervals.COLUMNS)
        method: IntervalMethod = self.interval_method or "calibrated"  # type: ignore[assignment]
        return fit.of(people).intervals(jobs=self.jobs, method=method)

    def _by_model(self, find: Callable[[Fit], pd.DataFrame]) -> pd.DataFrame:
        return _of_each(self.fits, find, [])


def _of_each(
    fits: dict[str, Fit], find: Callable[[Fit], pd.DataFrame], columns: list[str]
) -> pd.DataFrame:
    """With a `model` column. With no fits it is empty, and has these columns."""
    with warnings.catch_warnings():  # the report itself says which did not converge
        warnings.filterwarnings("ignore", "The hierarchical fit")
        tables = {name: find(fit) for name, fit in fits.items()} or {
            "": pd.DataFrame(columns=columns)
        }
    tables = {name: table for name, table in tables.items() if len(table)} or tables
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


def _with_derived(summarise: Callable[..., pd.DataFrame], fit: Fit) -> pd.DataFrame:
    """The parameters' rows, and then those of the quantities that the model derives from them."""
    tables = [summarise(fit)]
    if fit.model.derived and len(fit.estimates):
        tables.append(summarise(fit, derived=list(fit.model.derived)))
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def of_model(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[table["model"] == name]


def _cost(fit: Fit) -> float:
    """Roughly the seconds that one person's intervals take."""
    _, bound, values = next(fit.of(fit.usable[:1]).people())
    sets, times = np.tile(values, (fit.estimates.shape[1] + 1, 1)), []
    for _ in range(3):  # the first may compile
        began = time.perf_counter()
        bound.loglik(sets)
        times.append(time.perf_counter() - began)
    return max(min(times), 1e-6) * len(sets) * LIKELIHOODS_PER_PARAMETER
