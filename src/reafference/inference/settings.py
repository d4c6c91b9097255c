"""Everything but the data that decides a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.unit_cube import Range
from reafference.spec.model import Model
from reafference.spec.parameters import Prior

Method = Literal["ml", "lsq", "em", "hierarchical"]
Average = Literal["cycle", "group"]

EFFECTIVE_DRAWS = 400


@dataclass(frozen=True)
class Settings:
    method: Method
    responses: tuple[str, ...]
    fix: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, Range] = field(default_factory=dict)
    average: Average | None = None
    effort: int = 1
    generalise: bool = False
    between: Mapping[str, str] = field(default_factory=dict)  # parameter: a column between people
    share: tuple[str, ...] = ()
    free: tuple[str, ...] = ()  # of the parameters that the model holds
    demanded: Mapping[str, float] = field(default_factory=dict)  # extension: BIC saved a person
    variant: str = ""  # the name of one, and its level of each of some factors
    factors: Mapping[str, str] = field(default_factory=dict)
    formula: Mapping[str, str] = field(default_factory=dict)  # parameter: its right-hand side
    priors: Mapping[str, Prior] = field(default_factory=dict)
    seed: int = 0
    draws: int = EFFECTIVE_DRAWS

    @property
    def estimator(self) -> Method:
        """Only fits that share this can be compared. EM is an algorithm for the estimate of ml."""
        return "ml" if self.method == "em" else self.method

    def given(self, model: Model) -> Array:
        """Each parameter's value if it is fixed or held, and otherwise NaN."""
        parameters, free = model.parameters.items(), {*self.bounds, *self.free}
        standing = {k: p.default for k, p in parameters if p.held and k not in free}
        return np.array([{**standing, **self.fix}.get(k, np.nan) for k in model.parameters], float)

    def fixing(self, values: Mapping[str, float]) -> "Settings":
        return replace(self, fix={**self.fix, **values})
