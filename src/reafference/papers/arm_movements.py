"""The arm observer by simulation: whole movements, step by step."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.linalg import expm

from reafference.errors import InputError, check_whole
from reafference.inference.parameter_values import Params, as_matrix, require
from reafference.models.arm import braking_starts, dynamics
from reafference.models.catalogue import MODELS
from reafference.theory.linear_observer import LinearObserver

STEPS, MOST_REPEATS = 400, 20_000


def simulate_movement(
    params: Params, duration: float, force: float, repeats: int = 1, seed: int | None = 0
) -> pd.DataFrame:
    """Simulate whole arm movements in the dark, and a Kalman filter's estimate of them.

    This runs eqs. 8 to 10 of Ghahramani, Wolpert & Jordan (1997) in 400 small steps.

    Args:
        params: The parameters of "arm-observer". There is no report, so `bias` and `report_sd` play
            no part.
        duration: The length of the movement, in seconds.
        force: The force that drives the hand, in newtons. Any `own_force` is added to it.
        repeats: How many movements to simulate, up to 20,000.
        seed: The seed of the noise, or None for different noise on each call.

    Returns:
        A row for each `repeat` and `time`, with the hand's `position`, its `estimate`, and the
        estimate less the position, `error`, all in cm.
    """
    check_whole("repeats", repeats, 1, MOST_REPEATS)
    model = MODELS["arm-observer"]
    values = dict(zip(model.parameters, as_matrix(model, params, [1]).T, strict=True))
    require(model, [name for name, value in values.items() if np.isnan(value[0])])
    p, dt, eye = SimpleNamespace(**values), duration / STEPS, np.eye(2)
    net_force = p.own_force + force
    if not (duration > 0 and net_force > 0):
        raise InputError("Give a duration and a net force above 0.")

    step = expm(np.vstack([np.hstack([matrix[0] for matrix in dynamics(p)]), np.zeros(3)]) * dt)
    A, B = step[:2, :2], step[:2, 2]
    Q, R = p.process_noise * dt * eye, p.sensory_noise / dt * eye
    observer = LinearObserver(A, B, eye, Q, R, internal={"B": p.internal_gain * B})
    pushing = (braking_starts(duration, p) / dt - np.arange(STEPS)).clip(0, 1)
    runs = observer.simulate(net_force * (2 * pushing - 1), repeats, seed)

    position, estimate = (100 * x[..., 0].ravel() for x in (runs.states, runs.estimates))
    repeat, steps = np.divmod(np.arange(position.size), STEPS + 1)
    columns = {"repeat": repeat + 1, "time": steps * dt, "position": position, "estimate": estimate}
    return pd.DataFrame(columns).assign(error=estimate - position)
