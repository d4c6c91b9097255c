"""Complete pooling: one set of parameters for several people."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Columns
from reafference.inference.optimise.least_squares import gaussian_loglik
from reafference.inference.optimise.objective import Objective, Problem
from reafference.inference.optimise.unit_cube import Space
from reafference.inference.settings import Settings
from reafference.spec.model import Model


class Pooled(Objective):
    """The summed log-likelihood, or for least squares the mean of everyone's squared errors."""

    def __init__(
        self, model: Model, settings: Settings, people: Sequence[tuple[Columns, bool]]
    ) -> None:
        self.model, self.settings, self._people = model, settings, people
        self.problems = [Problem(model, settings, *person) for person in people]
        spaces = [problem.space for problem in self.problems]
        fullest = max(spaces, key=lambda space: len(space.free))
        ranges = dict(fullest.bounds)
        for name in model.parameters:
            if spans := [space.bounds[name] for space in spaces if name in space.free]:
                ranges[name] = np.min(spans), np.max(spans)
        scales = pd.DataFrame([space.scales for space in spaces]).median()
        self.space = Space(fullest.parameters, dict(scales), ranges)
        self._n = sum(problem.squares.n for problem in self.problems)

    def _for_model(self, model: Model, settings: Settings) -> "Pooled":
        return Pooled(model, settings, self._people)

    def on(self, columns: Sequence[Columns]) -> "Pooled":
        """The same people, with other responses."""
        other = copy(self)
        other.problems = [p.on(own) for p, own in zip(self.problems, columns, strict=True)]
        return other

    def objective(self, values: Array) -> Array:
        return self.total(np.array([part(problem, values) for problem in self.problems]))

    def total(self, parts: Array) -> Array:
        """[set], from everyone's `part`[person, set]."""
        if self.settings.method != "lsq":
            return parts.sum(0)
        return gaussian_loglik(-parts.sum(0) / self._n, self._n, self.problems[0].squares.size)

    def weight(self, parts: Array) -> float:
        """How much the total gains from a unit of anyone's part, near these parts[person]."""
        if self.settings.method != "lsq":
            return 1.0
        return 0.5 / (-parts.sum() / self._n + 1e-8 * self.problems[0].squares.size ** 2)


def part(problem: Problem, values: Array) -> Array:
    """[set]: a person's term in the sum. That is their objective, or minus their squared errors."""
    if problem.settings.method != "lsq":
        return problem.objective(values)
    with np.errstate(all="ignore"):
        return -problem.squares.n * problem.squares.mse(values)
