"""Körding, Tenenbaum & Shadmehr's learner, whose body changes on many time scales.

The learner sees only the sum of its disturbances, and neighbouring time scales are nearly alike. So
ten, chosen to give that sum the same autocovariance, behave as the paper's 30 do, at a sixth of the
cost. `with_timescales(30)` is the model as published.
"""

import numpy as np

from reafference.spec.learner import learner
from reafference.spec.model import Preset
from reafference.spec.parameters import sd
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Learner, Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.theory.steady_covariances import periodic_covariance, reduced

PAPER = "Körding, Tenenbaum & Shadmehr (2007)"
TIMESCALES = np.geomspace(2, 1 / 3e-6, 30)  # in trials
SACCADES = Preset(
    {"drift_sd": 1.475e-6**0.5, "motor_sd": 0.05, "visual_sd": 0, "bias": 0, "overnight": 1},
    source=f"{PAPER}, for the gain of saccades. Multiply the SDs alike for other units",
)


def with_timescales(count: int, name: str = "many-timescales") -> Learner:
    """The learner with the paper's time scales reduced to `count`."""
    a, share = reduced(1 - 1 / TIMESCALES, 1 / TIMESCALES / np.sum(1 / TIMESCALES), count)
    labels = tuple(f"{float(f'{tau:.2g}'):,.0f} trials" for tau in 1 / (1 - a))
    drift_sd = sd("believed drift of all disturbances together", (0.005, 0.5), smallest=1e-5)

    def lifelong_uncertainty(p: Values) -> Number:
        Q = np.multiply.outer(p["drift_sd"] ** 2, np.diag(share))
        # The doubling algorithm divides by R, which is 0 for a learner without noise.
        R = np.maximum(p["motor_sd"] ** 2 + p["visual_sd"] ** 2, 1e-10 * p["drift_sd"] ** 2)
        return periodic_covariance(a, [np.ones((1, count))], Q, R[:, None, None])

    @learner(
        name,
        source=PAPER,
        states={
            "r": State(
                "disturbance",
                retention=lambda p: a,
                start=lambda p: np.zeros(count),
                labels=labels,
            ),
            "P": State(
                "the learner's uncertainty",
                start=lifelong_uncertainty,
                numerical=True,
                covariance=True,
            ),
        },
        parameters={
            "drift_sd": drift_sd.but(knee=0.002, limits=(1e-100, np.inf)),
            "visual_sd": sd("noise in the seen cursor", (0.05, 2), smallest=0),
        },
        presets={"kording2007": SACCADES},
        starts=1,
    )
    def many_timescales(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
        """A Kalman filter over disturbances that last from two trials to a lifetime.

        command = -sum(r);   a_i = 1 - 1 / tau_i;   Q_i is drift_sd^2, shared out as 1 / tau_i
        K = P 1 / (1' P 1 + motor_sd^2 + visual_sd^2), or 0 when nothing is seen
        r <- a * (r + K (cursor + N(visual_sd)))
        P <- a a' * (P - K 1' P) + diag(Q)
        """
        _hand, cursor = trial.reach(command=-state.r.sum())
        r, P = state.r, state.P
        if trial.seen:
            with_sum = P.sum(axis=1)
            K = with_sum * (1 / (with_sum.sum() + p.motor_sd**2 + p.visual_sd**2))
            r, P = r + K * (cursor + noise(p.visual_sd)), P - np.outer(K, with_sum)
        return {"r": a * r, "P": np.outer(a, a) * P + np.diag(share) * p.drift_sd**2}

    return many_timescales


many_timescales = with_timescales(10)
