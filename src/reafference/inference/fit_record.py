"""What a fit found: all that is stored, and all that can be said without the model's equations."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.formulas.parsing import parsed
from reafference.inference.hierarchical.posterior import Posterior
from reafference.inference.parameter_values import STATISTICS
from reafference.inference.population.population_estimates import Population
from reafference.inference.settings import Method, Settings
from reafference.inference.status import Status
from reafference.spec.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class FitRecord:
    """The fields of a `Fit`, whose docstring describes those that users read.

    `statuses` are the records from which the table's `status` column was written. `separated` lists
    the subjects whose targets each had their own state. `observations` is a digest of the responses
    that were scored. `joint` is what was fitted to everyone together. `optima` has each person's
    local optima as [optimum, parameter], which intervals start from. `conditional` has a
    hierarchical fit's log-likelihoods at the estimates.
    """

    model: Model
    settings: Settings
    table: pd.DataFrame
    statuses: Mapping[Hashable, Status]
    trials: pd.DataFrame
    separated: tuple[Hashable, ...]
    observations: str
    exact: bool
    joint: Posterior | Population | None = None
    individuals: pd.DataFrame | None = None
    optima: Mapping[Hashable, Array] = field(default_factory=dict)
    conditional: Mapping[Hashable, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.settings.variant or self.model.name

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
        same: tuple[str, ...] = "method", "fix", "bounds", "free", "share", "average", "effort"
        same += ("priors", "seed", "draws") * (self.method == "hierarchical")
        targets = self.targets if self.targets in ("separate", "generalise") else None
        formula = self.settings.formula
        written = {k for v in self.model.varying if v.parameter in formula for k in v.members}
        vary = {k: by for k, by in self.settings.between.items() if k not in {*written, *formula}}
        options = {"vary": vary, "formula": [f"{k} ~ {text}" for k, text in formula.items()]}
        return options | {"targets": targets} | {k: getattr(self.settings, k) for k in same}

    @property
    def depends_on(self) -> dict[str, str]:
        """For a label: each parameter's formula, or else what it varies by within people."""
        written = {name: parsed(text) for name, text in self.settings.formula.items()}
        return {k: str(formula) for k, formula in {**self.model.vary, **written}.items()}

    @property
    def posterior(self) -> Posterior | None:
        return self.joint if isinstance(self.joint, Posterior) else None

    @property
    def warning(self) -> str:
        """What must be said before anything else: that its chains did not converge. Or ""."""
        said = self.posterior and self.posterior.warning
        return f"The hierarchical fit of {self.name} {said}" if said else ""

    def warn(self) -> None:
        if self.warning:
            warnings.warn(self.warning, stacklevel=4)

    @property
    def informative(self) -> pd.Index:
        """Those who count in means and comparisons: fitted, and not on constant responses."""
        varied = self.where(lambda status: status.outcome != "constant")
        return self.table.index[self.table["mse"].notna() & varied]

    @property
    def usable(self) -> pd.Index:
        """The subjects who were fitted, on responses that were neither constant nor noiseless."""
        return self.table.index[self.where(lambda status: status.outcome == "fitted")]

    def where(self, test: Callable[[Status], object]) -> pd.Series:
        """For each subject, whether their status passes the test."""
        passes = [bool(test(self.statuses[who])) for who in self.table.index.tolist()]
        return pd.Series(passes, self.table.index, bool)

    def flagged(self, parameter: str) -> pd.Series:
        """For each subject, whether their status names this parameter."""
        return self.where(lambda status: parameter in status.flagged)

    @property
    def estimates(self) -> pd.DataFrame:
        """The parameters that were free, for the people who could be fitted."""
        fitted = self.table[self.table["mse"].notna()]
        return fitted.drop(columns=[*STATISTICS, *self.settings.fix], errors="ignore")

    def of(self, subjects: Sequence[Hashable]) -> Self:
        """The same fit, cut down to some of its subjects."""
        if self.table.index.isin(subjects).all():
            return self
        return replace(
            self,
            table=self.table[self.table.index.isin(subjects)],
            trials=self.trials[self.trials["subject"].isin(subjects)],
            separated=tuple(who for who in self.separated if who in subjects),
        )
