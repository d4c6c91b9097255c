"""The engine of the arm models: each movement's error is an independent Gaussian."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from reafference.engine.gaussian_noise import gaussian_sd, refuse_lapses
from reafference.engine.protocol import Array, Bound, Columns, Engine, Moments
from reafference.errors import InputError
from reafference.spec.arm_model import Arm
from reafference.spec.parameters import size_of

LONGEST = 60  # seconds; anything longer is in milliseconds


class ArmEngine(Engine):
    model: Arm
    responses = ("error",)

    def __init__(self, model: Arm) -> None:
        refuse_lapses(model)
        self.model, self.report_sd = model, gaussian_sd(model)

    def methods(self, exact: bool) -> str:
        return "was Gaussian, with its mean and variance in closed form"

    def check(self, columns: Columns) -> None:
        wrong = (columns["duration"] <= 0) | (columns["duration"] > LONGEST)
        if wrong.any():
            raise InputError(
                f"trial {columns['trial'][wrong.argmax()]}, column 'duration': it must be in "
                f"seconds, above 0 and up to {LONGEST}. For milliseconds, set "
                "scale = { duration = 0.001 }."
            )

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> "BoundArm":
        self.check(columns)
        return BoundArm(self, columns, "error" in responses)


class BoundArm(Bound):
    model: Arm

    def __init__(self, engine: ArmEngine, columns: Columns, scored: bool) -> None:
        self.model, self._report_sd, self._columns = engine.model, engine.report_sd, columns
        self.observed = (columns["error"] if scored else np.nan * columns["duration"])[:, None]

    @cached_property
    def scales(self) -> Mapping[str, float]:
        return {"error": size_of({"error": self.observed[:, 0]}, "error")}

    def _moments(self, parameters: Array) -> Moments:
        """[row, 1, set]"""
        # What is the same in every set, as the arm's mechanics usually are, is worked out once.
        named = zip(self.model.parameters, parameters.T, strict=True)
        p = SimpleNamespace(**{k: v[:1] if (v == v[0]).all() else v for k, v in named})
        duration = self._columns["duration"][:, None]
        force = self._columns["force"][:, None] if "force" in self._columns else 0.0
        bias, variance = self.model.errors(duration, force, p)
        mean = bias * self.model.per_metre + p.bias
        variance = variance.clip(0) * self.model.per_metre**2 + self._report_sd(vars(p)) ** 2
        shape = len(duration), 1, len(parameters)
        return Moments(*(np.broadcast_to(each[:, None], shape) for each in (mean, variance)))

    def loglik(self, parameters: Array) -> Array:
        moments, scored = self._moments(parameters), ~np.isnan(self.observed)
        errors = self.observed[scored][:, None] - moments.mean[scored]
        variances = moments.variance[scored] + 1e-100
        return -(np.log(2 * np.pi * variances) + errors**2 / variances).sum(0) / 2

    def curve(self, parameters: Array) -> Array:
        return self._moments(parameters).mean

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        moments = self._moments(parameters)
        return random.normal(moments.mean.T, np.sqrt(moments.variance.T)).T

    def predict(self, parameters: Array) -> Array:
        moments = self._moments(parameters)
        return np.array([moments.mean, moments.variance])
