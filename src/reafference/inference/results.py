"""The `Fit` that `rf.fit` returns, and the questions that a user can ask of it."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from reafference.errors import check_names, check_share, check_whole
from reafference.inference.evaluate import Given, hidden_states, predictions
from reafference.inference.fitted_model import FittedModel
from reafference.inference.parallel import Jobs
from reafference.inference.population import summaries
from reafference.inference.uncertainty import identifiability, predictive_checks
from reafference.inference.uncertainty.intervals import IntervalMethod, intervals
from reafference.options import checked


@dataclass(frozen=True, eq=False, repr=False)
class Fit(FittedModel):
    """Estimates for each subject, with the trials and the settings that gave them."""

    @checked
    def intervals(
        self,
        level: float = 0.95,
        jobs: Jobs = None,
        *,
        method: IntervalMethod = "calibrated",
        repeats: int = 200,
    ) -> pd.DataFrame:
        """Each person's intervals, with columns subject, parameter, low, high and status.

        They are profile-likelihood intervals, at a "calibrated" threshold or at the plain one
        ("profile"), or else a parametric "bootstrap" of so many `repeats`. A hierarchical fit
        gives each person's posterior, and a fit of group means a bootstrap across people.
        """
        check_share("level", level)
        check_names("method for intervals", [method], get_args(IntervalMethod))
        check_whole("repeats", repeats, 20, 100_000)
        return intervals(self, method, level, repeats, jobs)

    @checked
    def population(self, level: float = 0.95, *, by: str | None = None) -> pd.DataFrame:
        """Each parameter's mean across people and the SD between them, with their intervals.

        There is a row for each level of the column that it varies `by`, by default `group`.
        """
        check_share("level", level)
        return summaries.population(self, level, by)

    @checked
    def contrasts(self, level: float = 0.95, *, by: str | None = None) -> pd.DataFrame:
        """The difference between each two levels of a parameter, within people and between them."""
        check_share("level", level)
        return summaries.contrasts(self, level, by)

    @checked
    def identifiability(self, jobs: Jobs = None) -> pd.DataFrame:
        """What these trials do not determine, for how many people, and what would."""
        return identifiability.identifiability(self, jobs)

    @checked
    def checks(self, jobs: Jobs = None) -> pd.DataFrame:
        """Whether the responses look like those that the fitted model simulates."""
        return self.remembered(predictive_checks.checks, jobs=jobs).copy()

    def predict(self) -> pd.DataFrame:
        """As `rf.predict`. Least squares fits no noise, so it predicts its curve and has no SD."""
        table = predictions(self.dataset, self.people())
        return table.assign(predicted=table["curve"], sd=np.nan) if self.method == "lsq" else table

    @checked
    def states(self, given: Given = "smoothed") -> pd.DataFrame:
        """As `rf.states`. After least squares, these are the states behind the noiseless curve."""
        table = hidden_states(self.dataset, self.people(scored=self.method != "lsq"), given)
        return table.assign(sd=np.nan) if self.method == "lsq" else table

    def __repr__(self) -> str:
        head = f"{self.model.name} fitted to {', '.join(self.responses)} by {self.method}"
        return f"{head}{'' if self.exact else ' (approximate likelihood)'}\n{self.table!r}"
