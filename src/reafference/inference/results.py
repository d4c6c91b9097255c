"""The `Fit` that `rf.fit` returns, and the questions that a user can ask of it."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names, check_share, check_whole
from reafference.inference.evaluate import Given, hidden_states, predictions
from reafference.inference.fitted_model import FittedModel
from reafference.inference.hierarchical.posterior import Posterior
from reafference.inference.parallel import Jobs
from reafference.inference.population import summaries
from reafference.inference.population.derived_quantities import Derived
from reafference.inference.population.regression_effects import effects
from reafference.inference.uncertainty import identifiability, predictive_checks
from reafference.inference.uncertainty.intervals import IntervalMethod, intervals
from reafference.options import checked


@dataclass(frozen=True, eq=False, repr=False)
class Fit(FittedModel):
    """A model's estimates for each subject, with the trials and the settings that gave them.

    `rf.fit` returns one.

    Attributes:
        table: A row for each subject and a column for each parameter, in its own units. A cell is
            empty if that person's trials cannot inform it. Then come `loglik` (for a hierarchical
            fit, the marginal one), `mse` (the mean squared distance from the noiseless curve), `n`
            (the responses scored), `aic`, `bic`, and `status`, which is "ok" or says what is wrong.
        estimates: The free parameters alone, for the people who could be fitted.
        model: The model, as it was fitted to this table.
        trials: The trial table that was fitted. For `average="group"`, these are the means.
        individuals: For `average="group"`, the trials of the people behind the means; otherwise
            None.
        method: "ml", "lsq", "em" or "hierarchical".
        responses: The names of the response columns that were scored.
        targets: "pooled", "separate" or "generalise", as in `rf.fit`; or "by person", where only
            some people's targets could be pooled.
        exact: False if the likelihood is an approximation.
        warning: A sentence if a hierarchical fit's chains did not converge, and otherwise "".
        options: A dict of the arguments with which `rf.fit` would fit other trials in the same way.
        settings: A record of the settings, such as `fix`, `bounds`, `free` and `share`. Its
            `demanded` has each extension that `rf.analyse` freed, with the BIC that it saved a
            person.
        informative: The subjects who count in means and comparisons: those who were fitted, and
            whose responses were not constant.
        usable: Those of them whose responses were not noiseless either, and whose fit did not fail.
    """

    @checked
    def intervals(
        self,
        level: float = 0.95,
        jobs: Jobs = None,
        *,
        method: IntervalMethod = "calibrated",
        repeats: int = 200,
    ) -> pd.DataFrame:
        """Find an interval for each person's parameters.

        A hierarchical fit gives central credible intervals, and a fit of group means a bootstrap
        across people. Least squares gives none for an individual.

        Args:
            level: The confidence level, 0.95 by default.
            jobs: Where the work runs, as in `rf.fit`.
            method: "profile" gives profile-likelihood intervals at the chi-squared threshold.
                "calibrated", the default, raises that threshold where a learner's trials need it.
                "bootstrap" gives percentiles of a parametric bootstrap.
            repeats: The number of bootstrap samples, from 20 to 100,000 and by default 200.

        Returns:
            A table with a row for each `subject` and `parameter`, with `low`, `high` and a
            `status`: "ok", "at bound", "fragile" or "not identified". A shared parameter's interval
            is in `population`.
        """
        check_share("level", level)
        check_names("method for intervals", [method], get_args(IntervalMethod))
        check_whole("repeats", repeats, 20, 100_000)
        return intervals(self, method, level, repeats, jobs)

    @checked
    def population(
        self, level: float = 0.95, *, by: str | None = None, derived: Derived | None = None
    ) -> pd.DataFrame:
        """Estimate each parameter's mean across people, and the SD between them.

        Args:
            level: The confidence level, 0.95 by default.
            by: A column between people, whose levels are summarised apart. By default it is the
                column that the parameter varies by, or else `group`, if the table has one.
            derived: Quantities to summarise in place of the parameters: names that the model
                declares, such as "asymptote", or functions, as in {"loss": lambda p: 1 -
                p.retention}.

        Returns:
            A table with a row for each `parameter` and each `level` of the column `by`. It has the
            number of `people`, the `mean` with its `low` and `high`, the SD between people as
            `spread` with `spread_low` and `spread_high`, and a `status`.
        """
        check_share("level", level)
        return summaries.population(self, level, by, derived)

    @checked
    def contrasts(
        self, level: float = 0.95, *, by: str | None = None, derived: Derived | None = None
    ) -> pd.DataFrame:
        """Test the difference between each two levels of a parameter, within people and between.

        Beyond 12 levels, each is compared with the first alone.

        Args:
            level: The confidence level, 0.95 by default.
            by: A column between people, as in `population`.
            derived: Quantities to contrast in place of the parameters, as in `population`.

        Returns:
            A table with a row for each contrast of a `parameter`. `difference` is its mean at
            `level` minus that at `versus`, two levels of the column `by`, with `low`, `high` and a
            two-sided `p`. `within` names the group, if the contrast is made within one. `p_holm`
            has Holm's correction for all the rows, and `status` is that of the means.
        """
        check_share("level", level)
        return summaries.contrasts(self, level, by, derived)

    @checked
    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Estimate each term of each parameter's formula, on the parameter's link scale.

        A factor's levels are compared with its first, and a number's effect is for one unit of it.
        Without a posterior, people's estimates are regressed on the predictors.

        Args:
            level: The level of the intervals, 0.95 by default.

        Returns:
            A table with a row for each `parameter` and `term`, such as "Intercept", "age" or
            "group[patient]:phase[late]". It has the `estimate`, `low` and `high`, and a two-sided
            `p`. In a hierarchical fit those are the posterior's mean, its central interval, and
            twice the probability that the sign is wrong.
        """
        check_share("level", level)
        self.warn()
        return self.posterior.effects(level) if self.posterior else effects(self, level)

    @checked
    def correlations(self, level: float = 0.95) -> pd.DataFrame:
        """Estimate the correlations between parameters across people, on their link scales.

        This needs a hierarchical fit, which keeps them apart from the errors of estimation.

        Args:
            level: The level of the intervals, 0.95 by default.

        Returns:
            A table with a row for each pair, `first` and `second`, with the posterior `mean`, `low`
            and `high`. An effect within people has a name such as "learning:phase[late]".
        """
        check_share("level", level)
        return self._sampled().correlations(level)

    def priors(self) -> pd.DataFrame:
        """List a hierarchical fit's priors.

        Returns:
            A table with a row for each `parameter`: its `link`, the fields of its `rf.Prior`, and
            whether that was `given` or is the default.
        """
        return self._sampled(warn=False).priors.copy()

    def diagnostics(self) -> pd.DataFrame:
        """List the convergence diagnostics of a hierarchical fit, from ArviZ.

        Returns:
            A table with a row for each effect, SD and correlation, by `quantity` and `name`. It has
            the rank-normalised `rhat`, and the effective sample sizes `ess_bulk` and `ess_tail`.
        """
        return self._sampled(warn=False).diagnostics.copy()

    def to_arviz(self) -> Any:
        """Give a hierarchical fit's draws to ArviZ, for its plots and summaries.

        Returns:
            An `xarray.DataTree`. Its `posterior` has each `effect`, `sd` and `correlation` on the
            link scale, and in natural units the population's `median` and each `person`. Its
            `log_likelihood` has a value for each subject, with their parameters integrated out.
        """
        return self._sampled().to_arviz()

    def _sampled(self, warn: bool = True) -> Posterior:
        if not self.posterior:
            raise InputError(
                f"This fit of {self.name} has no posterior draws. Fit it again with "
                "method='hierarchical'."
            )
        if warn:
            self.warn()
        return self.posterior

    @checked
    def identifiability(self, jobs: Jobs = None) -> pd.DataFrame:
        """Find the parameters that these trials do not determine, and what would help.

        Args:
            jobs: Where the work runs, as in `rf.fit`.

        Returns:
            A table with a row for each set of `parameters` that is not identified, with the number
            of `people`, the `trouble` in words, and as `remedy` the additions to the schedule that
            would reduce it most. It is empty if everything is identified.
        """
        return identifiability.identifiability(self, jobs)

    @checked
    def checks(self, jobs: Jobs = None) -> pd.DataFrame:
        """Run predictive checks: do the responses look like those that the fitted model simulates?

        Up to 200 people are each simulated 127 times. Least squares cannot be checked.

        Args:
            jobs: Where the work runs, as in `rf.fit`.

        Returns:
            A table with a row for each `response` and `check`: "curve", "autocorrelation",
            "scatter" or "tails". It has the number of `people`, the `observed` statistic, its
            `expected` value and `p`. `passed` is false if it is over 1.25 times that value, with p
            below 0.001.
        """
        return self.remembered(predictive_checks.checks, jobs=jobs).copy()

    def predict(self) -> pd.DataFrame:
        """Predict each response at the estimates.

        Returns:
            The table of `rf.predict`. Least squares fits no noise, so its `predicted` is the
            noiseless curve and its `sd` is empty.
        """
        table = predictions(self.dataset, self.people())
        return table.assign(predicted=table["curve"], sd=np.nan) if self.method == "lsq" else table

    @checked
    def states(self, given: Given = "smoothed") -> pd.DataFrame:
        """Estimate a learner's hidden states on each trial, at the estimates.

        Args:
            given: "predicted", "filtered" or, by default, "smoothed", as in `rf.states`.

        Returns:
            The table of `rf.states`. After least squares, these are the states behind the noiseless
            curve, and `sd` is empty.
        """
        table = hidden_states(self.dataset, self.people(scored=self.method != "lsq"), given)
        return table.assign(sd=np.nan) if self.method == "lsq" else table

    def __repr__(self) -> str:
        head = f"{self.name} fitted to {', '.join(self.responses)} by {self.method}"
        head += "" if self.exact else " (approximate likelihood)"
        return "\n".join(filter(None, [self.warning, head, repr(self.table)]))
