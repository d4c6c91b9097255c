"""A fitted model."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar, get_args

import numpy as np
import pandas as pd

from reafference.engine.engines import engine_for
from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError, check_names, check_share, check_whole
from reafference.inference.dataset import Sample, Targets
from reafference.inference.evaluate import Given, Person, hidden_states, predictions
from reafference.inference.optimise.objective import Method, Problem, Settings
from reafference.inference.optimise.person_fit import failure
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.parameter_values import STATISTICS, as_full_matrix
from reafference.inference.population import summaries
from reafference.inference.population.population_estimates import Population
from reafference.inference.storage.verification import verify
from reafference.inference.uncertainty import identifiability, predictive_checks
from reafference.inference.uncertainty.intervals import Way, intervals
from reafference.models.catalogue import MODELS
from reafference.options import checked
from reafference.spec.edit_detection import Uses
from reafference.spec.model import Model

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Estimates for each subject, with the trials and the settings that gave them.

    `table` has a column for each parameter, empty for a person whose trials cannot inform it.
    `separated` lists the subjects whose targets each had their own state. `observations` is a
    digest of the responses that were scored, and `exact` is false for an approximate likelihood.
    `joint` is what was fitted to everyone together. Where `trials` are group means, `individuals`
    are the people behind them. `peaks` has each person's optima as [optimum, parameter], which
    intervals start from. `conditional` has a hierarchical fit's log-likelihoods at the estimates.
    """

    model: Model
    settings: Settings
    table: pd.DataFrame
    trials: pd.DataFrame
    separated: tuple[Hashable, ...]
    observations: str
    exact: bool
    joint: Population | None = None
    individuals: pd.DataFrame | None = None
    peaks: Mapping[Hashable, Array] = field(default_factory=dict)
    conditional: Mapping[Hashable, float] = field(default_factory=dict)
    # What the model used when it last gave this table. That is empty for a result just loaded.
    _verified: list[object] | None = None
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self._verified is None:
            object.__setattr__(self, "_verified", Uses(self.model).found)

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
    def options(self) -> dict[str, Any]:
        """The arguments with which `rf.fit` would fit other trials in the same way."""
        same = "method", "fix", "bounds", "free", "share", "average", "effort"
        targets = self.targets if self.targets in ("separate", "generalise") else None
        options = {"vary": self.settings.between, "targets": targets}
        return options | {name: getattr(self.settings, name) for name in same}

    @property
    def informative(self) -> pd.Index:
        """Those who count in means and comparisons: fitted, and not on constant responses."""
        return self.table.index[
            self.table["mse"].notna() & (self.table["status"] != "constant responses")
        ]

    @property
    def usable(self) -> pd.Index:
        """The subjects who were fitted, on responses that were neither constant nor noiseless."""
        return self.table.index[~self.table["status"].str.contains("responses$|^failed")]

    @property
    def estimates(self) -> pd.DataFrame:
        """The parameters that were free, for the people who could be fitted."""
        fitted = self.table[self.table["mse"].notna()]
        return fitted.drop(columns=[*STATISTICS, *self.settings.fix], errors="ignore")

    @checked
    def intervals(
        self,
        level: float = 0.95,
        jobs: Jobs = None,
        *,
        method: Way = "calibrated",
        repeats: int = 200,
    ) -> pd.DataFrame:
        """Each person's intervals, with columns subject, parameter, low, high and status.

        They are profile-likelihood intervals, at a "calibrated" threshold or at the plain one
        ("profile"), or else a parametric "bootstrap" of so many `repeats`. A hierarchical fit
        gives each person's posterior, and a fit of group means a bootstrap across people.
        """
        check_share("level", level)
        check_names("method for intervals", [method], get_args(Way))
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
        table = predictions(self.sample, self.people())
        return table.assign(predicted=table["curve"], sd=np.nan) if self.method == "lsq" else table

    @checked
    def states(self, given: Given = "smoothed") -> pd.DataFrame:
        """As `rf.states`. After least squares, these are the states behind the noiseless curve."""
        table = hidden_states(self.sample, self.people(scored=self.method != "lsq"), given)
        return table.assign(sd=np.nan) if self.method == "lsq" else table

    def of(self, subjects: Sequence[Hashable]) -> "Fit":
        """The same fit, cut down to some of its subjects."""
        if self.table.index.isin(subjects).all():
            return self
        return replace(
            self,
            table=self.table[self.table.index.isin(subjects)],
            trials=self.trials[self.trials["subject"].isin(subjects)],
            separated=tuple(who for who in self.separated if who in subjects),
        )

    @property
    def sample(self) -> Sample:
        """The trials, bound to the model. Whatever needs the model's equations starts here."""
        if self._verified != Uses(self.model).found:
            self._verify()
        return self._sample

    @property
    def has_equations(self) -> bool:
        """Whether the model that was fitted is at hand, which it may not be for a stored result."""
        try:
            return bool(self.sample)
        except InputError:
            return False

    @cached_property
    def _sample(self) -> Sample:
        targets: Targets = "generalise" if self.settings.generalise else "pooled"
        sample = Sample(self.model, self.trials, self.responses, targets)
        sample.separated = set(self.separated)
        return sample

    def _verify(self) -> None:
        """Refuse a model that has changed since the fit, in a file, a notebook or a release."""
        engine_for(self.model)  # a model that is only a name is refused here
        vars(self).pop("_sample", None)
        try:
            verify(self, self._sample)
        except InputError as error:
            object.__setattr__(self, "_verified", [])
            remedy = "Fit it again, or load the result with the model as it was."
            if self.model.declared in MODELS.values():
                remedy = "Fit it again, or use the release of reafference that fitted it."
            raise InputError(
                f"The model {self.model.name!r} is no longer the one that was fitted. {error} "
                f"The fit's tables still stand, but nothing new can be computed from it. {remedy}"
            ) from None
        object.__setattr__(self, "_verified", Uses(self.model).found)

    def people(
        self, subjects: Sequence[Hashable] | None = None, scored: bool = True
    ) -> Iterator[Person]:
        """Each fitted subject, the model bound to their rows, and their parameters as an array."""
        sample = self.sample if scored else self.sample.scoring(())
        subjects = list(self.estimates.index if subjects is None else subjects)
        return zip(subjects, map(sample.bind, subjects), self._values(subjects), strict=True)

    def for_people(
        self,
        work: Callable[..., Found],
        jobs: Jobs,
        label: str,
        extras: dict[Hashable, tuple[Any, ...]] | None = None,
    ) -> dict[Hashable, Found]:
        """`work(problem, estimates, *extra)` for each fitted subject, or for each in `extras`.

        Work that has a `label` is long, so it shows its progress and is kept. Anyone for whom it
        fails is left out, with a warning.
        """
        extras = dict.fromkeys(self.estimates.index, ()) if extras is None else extras
        sample = self.sample
        tasks = [
            (sample.people[who], who in sample.separated, values, *extra)
            for (who, extra), values in zip(extras.items(), self._values(list(extras)), strict=True)
        ]
        posed = partial(_posed, work, sample.model, self.settings)
        found = {}
        for who, own in zip(extras, for_each(posed, tasks, jobs, label, bool(label)), strict=True):
            if isinstance(own, str):
                warnings.warn(
                    f"Subject {who} is left out, as their {label or 'check'} {own}.", stacklevel=2
                )
            else:
                found[who] = own
        return found

    def remembered(self, find: Callable[..., Found], *arguments: Any, **how: Any) -> Found:
        """`find(self, *arguments)`, worked out once. `how` must not change the result."""
        if (find, arguments) not in self._memory:
            self._memory[find, arguments] = find(self, *arguments, **how)
        return self._memory[find, arguments]

    def _values(self, subjects: list[Hashable]) -> Array:
        model = self.sample.model
        return as_full_matrix(model, self.table, subjects)

    def __repr__(self) -> str:
        head = f"{self.model.name} fitted to {', '.join(self.responses)} by {self.method}"
        return f"{head}{'' if self.exact else ' (approximate likelihood)'}\n{self.table!r}"


def _posed(
    work: Callable[..., Found],
    model: Model,
    settings: Settings,
    columns: Columns,
    separate: bool,
    values: Array,
    *extra: Any,
) -> Found | str:
    shared = {k: v for k, v in zip(model.parameters, values, strict=True) if k in settings.share}
    problem = Problem(model, settings.fixing(shared), columns, separate)
    try:
        return work(problem, values, *extra)
    except InputError:
        raise
    except Exception as error:
        return failure(error)
