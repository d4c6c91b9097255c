"""The arm in the dark: section 4 of Ghahramani, Wolpert & Jordan (1997), in metres and seconds.

The hand is a damped mass. A constant net force drives it, and is then reversed until the hand is
still, at `duration`. The error is where the hand is then believed to be, less where it is.
"""

from collections.abc import Callable, Mapping

import numpy as np

from reafference.models.cues.integration import GHAHRAMANI
from reafference.spec.arm_model import Arm, Errors, arm_model
from reafference.spec.model import Preset
from reafference.spec.parameters import Parameter
from reafference.spec.values import Number, Values
from reafference.theory.kalman_bucy import filter_errors


def _positive(meaning: str, typical: tuple[float, float], bounds: tuple[float, float]) -> Parameter:
    return Parameter(meaning, bounds, typical, (1e-12, np.inf), spacing="near_zero", knee=bounds[0])


# Mass trades off with the gain, so it and the damping are measured and not fitted.
FORWARD_MODEL = {
    "internal_gain": Parameter("believed force per unit of true force", (-20, 20), (0.8, 2)),
    "process_noise": _positive("Q, in SI units", (1e-5, 3e-3), (1e-8, 1)),
    "own_force": Parameter(
        "added to the force column, in N",
        bounds=(0, 100),
        typical=(0.5, 5),
        limits=(0, np.inf),
        spacing="near_zero",
        knee=1,
        default=0,
        held=True,
    ),
    "mass": _positive("of the arm, in kg", (2, 6), (0.1, 100)).but(default=4, held=True),
    "damping": _positive("in N s/m", (2, 6), (0.1, 100)).but(default=3.9, held=True),
}
SENSES = {"sensory_noise": _positive("R, in SI units", (1e-5, 1e-3), (1e-8, 1))}
CALIBRATED = {"internal_gain": 1.4, "process_noise": 3.3e-4, "sensory_noise": 9.5e-5}
CALIBRATED |= {"mass": 4, "damping": 3.9}


def published(name: str, parameters: Mapping[str, Parameter]) -> Callable[[Errors], Arm]:
    values = {key: value for key, value in CALIBRATED.items() if key in parameters}
    preset = Preset(
        values or {"report_sd": 1.4},
        f"calibrated to the results of {GHAHRAMANI}, who print no values",
    )
    return arm_model(
        name, parameters, source=f"{GHAHRAMANI}, section 4", presets={"calibrated": preset}
    )


def dynamics(p: Values) -> tuple[Number, Number]:
    """A[set, 2, 2] and B[set, 2, 1], for a state of position and velocity."""
    sets = max(len(p.mass), len(p.damping))
    A, B = np.zeros((sets, 2, 2)), np.zeros((sets, 2, 1))
    A[:, 0, 1], A[:, 1, 1], B[:, 1, 0] = 1, -p.damping / p.mass, 1 / p.mass
    return A, B


def braking_starts(duration: Number, p: Values) -> Number:
    """When the force must reverse for the hand to be still at `duration`."""
    tau = p.mass / p.damping
    return tau * (np.logaddexp(duration / tau, 0) - np.log(2))


@published("arm-observer", FORWARD_MODEL | SENSES)
def kalman(duration: Number, force: Number, p: Values) -> tuple[Number, Number]:
    """A Kalman filter whose forward model overestimates the force, corrected by the senses.

    d estimate / dt = A estimate + internal_gain * B force + K (sensed - estimate)
    K = P / sensory_noise,   dP / dt = A P + P A' + process_noise I - K P,   P(0) = 0
    """
    A, B = dynamics(p)
    brake = braking_starts(duration, p)
    per_newton, variance = filter_errors(A, B, p.process_noise, p.sensory_noise, brake, duration)
    return (p.internal_gain - 1) * (p.own_force + force) * per_newton, variance


@published("dead-reckoning", FORWARD_MODEL)
def dead_reckoning(duration: Number, force: Number, p: Values) -> tuple[Number, Number]:
    """The forward model alone, with no sensory correction.

    d estimate / dt = A estimate + internal_gain * B force
    """
    tau = p.mass / p.damping
    distance = (p.own_force + force) / p.damping * (2 * braking_starts(duration, p) - duration)
    drifted = duration + tau * (2 * np.expm1(-duration / tau) - np.expm1(-2 * duration / tau) / 2)
    return (p.internal_gain - 1) * distance, p.process_noise * (duration + tau**2 * drifted)


@published("sensing-alone", {})
def sensing_alone(duration: Number, force: Number, p: Values) -> tuple[Number, Number]:
    """The senses alone, with no forward model: an error that neither time nor force changes.

    estimate = position + noise, which is part of report_sd
    """
    nothing = 0 * duration * p.bias
    return nothing, nothing
