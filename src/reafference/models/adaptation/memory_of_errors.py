"""A memory of errors, after Herzfeld, Vaswani, Marko & Shadmehr.

Three details are ours. An error beyond the outermost basis function counts as lying on it, so that
the divisor cannot underflow. The sensitivity stays between 0 and 1. And the sign function is
smoothed by tanh, or the likelihood would jump whenever `bias` carried a recorded error across zero.
"""

import numpy as np

from reafference.models.adaptation.one_state import ONE_STATE, one_state
from reafference.spec.learner import learner
from reafference.spec.model import Nested, Preset
from reafference.spec.parameters import Parameter, Regime, rate
from reafference.spec.reaching import Trial, error_size
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values

CENTRES = np.arange(-4.0, 5)  # of the bases, in units of their width
CALIBRATED = Preset(
    {"retention": 0.98, "learning": 0.05, "memory": 0.01, "error_width": 8}
    | {"state_sd": 0.5, "motor_sd": 3, "bias": 0, "overnight": 0.7},
    source="calibrated, in degrees, to show savings after the washout of a 30 degree rotation",
)


def for_each_basis(meaning: str) -> State:
    return State(meaning, start=lambda p: np.zeros(len(CENTRES)), drawn=False)


def bases(error: Number) -> Number:
    return np.exp(-((np.clip(error, CENTRES[0], CENTRES[-1]) - CENTRES) ** 2) / 2)


@learner(
    "memory-of-errors",
    source="after Herzfeld, Vaswani, Marko & Shadmehr (2014)",
    states={
        "x": State("adaptation", retention="retention"),
        "w": for_each_basis("sensitivity gained at each size of error"),
        "trace": for_each_basis("what the last error left"),
    },
    parameters=ONE_STATE
    | {
        "learning": rate("share of an error corrected at first"),
        "memory": rate("change in sensitivity when an error's sign repeats", (0.0003, 0.03)).but(
            bounds=(0, 0.2), knee=0.001
        ),
        "error_width": error_size("SD and spacing of the bases over error", (0.1, 2)),
        "softness": Parameter(
            "errors within this share of the hand's noise have no clear sign",
            bounds=(0.01, 1),
            limits=(0, np.inf),
            spacing="near_zero",
            default=0.25,
            held=True,
        ),
    },
    presets={"calibrated": CALIBRATED},
    starts=2,
    # Narrow bases leave just two sensitivities, one for each direction of error.
    regimes=[Regime(3, {"error_width": (0, 0.08), "learning": (0, 0.15)})],
    nested=[Nested({"memory": 0}, one_state)],
)
def memory_of_errors(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """One process that grows more sensitive to errors that persist, and less to those that flip.

    command = x;   e = cursor / error_width;   phi_k = exp(-(e - k)^2 / 2) for k = -4 ... 4
    x <- retention * x - clip(learning + w' phi, 0, 1) * seen * cursor + N(state_sd)
    w <- w + memory * sign(e) * trace,   with sign(e) = seen * tanh(cursor / unclear)
    trace <- sign(e) * phi / (phi' phi);   unclear = softness * sqrt(motor_sd^2 + state_sd^2)
    """
    _hand, cursor = trial.reach(command=state.x)
    error = trial.seen * cursor
    unclear = np.maximum(p.softness * np.sqrt(p.motor_sd**2 + p.state_sd**2), 1e-12)
    phi, sign = bases(error / p.error_width), np.tanh(error / unclear)
    sensitivity = np.clip(p.learning + state.w @ phi, 0, 1)
    return {
        "x": p.retention * state.x - sensitivity * error + noise(p.state_sd),
        "w": state.w + p.memory * sign * state.trace,
        "trace": sign / (phi @ phi) * phi,
    }
