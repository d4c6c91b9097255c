"""A fitted model."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.evaluate import Given, Person, hidden_states, predictions
from reafference.inference.intervals import profile_intervals
from reafference.inference.parallel import for_each
from reafference.inference.problem import Method, Settings
from reafference.inference.sample import Sample, Targets
from reafference.inference.values import STATISTICS, as_matrix, completed
from reafference.models.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Estimates for each subject, with the trials and the settings that gave them.

    `table` has a column for each parameter, empty for a person whose trials cannot inform it.
    `separated` lists the subjects whose targets each had their own state. `observations` is a
    digest of the responses that were scored, and `exact` is false for an approximate likelihood.
    """

    model: Model
    settings: Settings
    table: pd.DataFrame
    trials: pd.DataFrame
    separated: tuple[Hashable, ...]
    observations: str
    exact: bool

    @property
    def method(self) -> Method:
        return self.settings.method

    @property
    def responses(self) -> tuple[str, ...]:
        return self.settings.responses

    @property
    def targets(self) -> str:
        """As in `rf.fit`, or "by person" where only some people's targets could be pooled."""
        if self.settings.generalise:
            return "generalise"
        if not self.separated:
            return "pooled"
        return "separate" if len(self.separated) == len(self.table) else "by person"

    @property
    def estimates(self) -> pd.DataFrame:
        """The parameters that were free, for the people who could be fitted."""
        fitted = self.table[self.table["mse"].notna()]
        return fitted.drop(columns=[*STATISTICS, *self.settings.fix], errors="ignore")

    def intervals(self, level: float = 0.95, jobs: int | None = None) -> pd.DataFrame:
        """Profile-likelihood intervals, with columns subject, parameter, low and high."""
        if self.method == "lsq":
            raise InputError(
                "Least squares treats a learner's errors as independent, which would make its "
                "intervals too tight. Fit with method ml to get intervals."
            )
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, such as 0.95, not {level}.")
        subjects, sample = self.estimates.index, self._sample
        tasks = [(sample.people[who], who in sample.separated) for who in subjects]
        work = partial(profile_intervals, self.model, self.settings, level)
        rows = [
            (subject, name, *interval)
            for subject, own in zip(subjects, for_each(work, tasks, jobs, "intervals"), strict=True)
            for name, interval in own.items()
        ]
        return pd.DataFrame(rows, columns=["subject", "parameter", "low", "high"])

    def predict(self) -> pd.DataFrame:
        """As `rf.predict`. Least squares fits no noise, so it predicts its curve and has no SD."""
        table = predictions(self._sample, self.people())
        return table.assign(predicted=table["curve"], sd=np.nan) if self.method == "lsq" else table

    def states(self, given: Given = "smoothed") -> pd.DataFrame:
        """As `rf.states`. After least squares, these are the states behind the noiseless curve."""
        table = hidden_states(self._sample, self.people(scored=self.method != "lsq"), given)
        return table.assign(sd=np.nan) if self.method == "lsq" else table

    @cached_property
    def _sample(self) -> Sample:
        targets: Targets = "generalise" if self.settings.generalise else "pooled"
        sample = Sample(self.model, self.trials, self.responses, targets)
        sample.separated = set(self.separated)
        return sample

    def people(
        self, subjects: Sequence[Hashable] | None = None, scored: bool = True
    ) -> Iterator[Person]:
        """Each fitted subject, the model bound to their rows, and their parameters as an array."""
        sample = self._sample if scored else self._sample.scoring(())
        subjects = list(self.estimates.index if subjects is None else subjects)
        values = completed(self.model, as_matrix(self.model, self.table, subjects))
        return zip(subjects, map(sample.bind, subjects), values, strict=True)

    def __repr__(self) -> str:
        head = f"{self.model.name} fitted to {', '.join(self.responses)} by {self.method}"
        return f"{head}{'' if self.exact else ' (approximate likelihood)'}\n{self.table!r}"
