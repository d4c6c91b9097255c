"""Models of where the hand is felt to be after a movement in the dark."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from reafference.errors import InputError
from reafference.spec.model import Model
from reafference.spec.parameters import Parameter, Regime, anywhere, offset, sd
from reafference.spec.response_noise import ResponseNoise, noisy_report
from reafference.spec.values import Number, Values
from reafference.trials.columns import Column, Kind
from reafference.trials.design_records import Design

# From a movement's duration and force, and the parameters, to the error's mean and variance.
Errors = Callable[[Number, Number, Values], tuple[Number, Number]]

PER_METRE = {"m": 1, "cm": 100, "mm": 1000}
ARM_COLUMNS = {
    "duration": Column("how long the movement lasted, in seconds"),
    "force": Column("the force on the hand, in N", default=0.0),
    "error": Column("where the hand was felt, less where it was", "response"),
}
REPORT_NOISE = ResponseNoise(
    noisy_report, {"report_sd": sd("noise in the report", (0.05, 1), "error").but(default=0)}
)
REPORTING = "error = estimate - position + bias + N(report_sd)"
REPORT_BIAS = offset("constant error in the report", "error").but(default=0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Arm(Model):
    """`errors` gives the bias and variance in metres; `per_metre` converts to the table's unit."""

    engine: str = "reafference.engine.arm_engine:ArmEngine"
    table: Kind = "arm"
    errors: Errors
    per_metre: float = 100


def arm_model(
    name: str,
    parameters: Mapping[str, Parameter],
    noise: ResponseNoise = REPORT_NOISE,
    **declared: Any,
) -> Callable[[Errors], Arm]:
    """Turn `errors(duration, force, p)` into a model."""
    every = {**parameters, **noise.parameters, "bias": REPORT_BIAS}

    def declare(errors: Errors) -> Arm:
        model: Arm = Arm(
            name=name,
            description=f"{inspect.getdoc(errors)}\n{REPORTING}",
            columns=ARM_COLUMNS,
            parameters=every,
            noise=noise,
            regimes=[Regime(3), anywhere(every, 3)],
            on_design=lambda design: _on_design(model, design),
            errors=errors,
            **declared,
        )
        return model

    return declare


def _on_design(model: Arm, design: Design) -> Arm:
    # A table that names no length is in centimetres, as in Ghahramani et al. (1997).
    unit = design.unit.lower().rstrip("s").replace("metre", "m").replace("meter", "m")
    unit = unit.replace("centi", "c").replace("milli", "m").replace("degree", "") or "cm"
    if unit not in PER_METRE:
        raise InputError(f"The arm's errors must be in m, cm or mm, not {design.unit!r}.")
    parameters = dict(model.parameters)
    if design.loads and "own_force" in parameters:  # only several loads reveal it
        parameters["own_force"] = parameters["own_force"].but(default=1.5, held=design.loads == 1)
    return replace(model, parameters=parameters, per_metre=PER_METRE[unit], made_from=model)
