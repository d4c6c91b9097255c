"""Haith & Vijayakumar's Bayesian learner.

The Kalman filter here is the learner's own, with which it estimates three disturbances. The
likelihood comes from a second Kalman filter, which the engine runs over those estimates. How the
learner reaches, senses and answers a probe is in `disturbances.py`.
"""

import numpy as np

from reafference.models.adaptation.disturbances import (
    HAITH,
    SENSES,
    SHARP_SENSES,
    estimates,
    reach_and_sense,
    report,
)
from reafference.spec.learner import learner
from reafference.spec.model import Preset
from reafference.spec.parameters import Parameter, Regime, retention, sd
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.theory.steady_covariances import inverse, steady_covariance


def beliefs(p: Values) -> tuple[Number, Number, Number]:
    """H, Q and R: how disturbances reach the senses, how they drift, and the senses' noise."""
    Vv, Vp, Vu = p.visual_sd**2, p.proprio_sd**2, p.motor_sd**2
    H = np.array([[1, 0, 1], [0, 1, 1]])
    Q = np.diag([p.visual_drift_sd**2, p.proprio_drift_sd**2, p.motor_drift_sd**2])
    R = np.array([[Vv + Vu, Vu], [Vu, Vp + Vu]])
    return H, Q, R


def infer(
    r: Number, P: Number, z: Number, H: Number, Q: Number, R: Number, a: Number, seen: bool
) -> tuple[Number, Number]:
    """The estimates and their covariance for the next trial."""
    if not seen:
        z, H, R = z[1:], H[1:], R[1:, 1:]
    K = P @ H.T @ inverse(H @ P @ H.T + R)
    return a * (r + K @ (z - H @ r)), a**2 * (P - K @ (H @ P)) + Q


def lifelong_uncertainty(p: Values) -> Number:
    """The steady-state P, which a lifetime of full feedback would leave."""
    return steady_covariance(p.retention, *beliefs(p))


# Haith & Vijayakumar list variances, under the other model's heading.
FITTED = Preset(
    {"visual_sd": 0.0845**0.5, "proprio_sd": 0.0189**0.5, "motor_sd": 1.6380**0.5}
    | {"visual_drift_sd": 0.0219**0.5, "proprio_drift_sd": 0.0144**0.5}
    | {"motor_drift_sd": 0.0050**0.5, "retention": 0.9961, "overnight": 0.7}
    | {"bias": 0, "report_bias": 0, "report_sd": 0},
    source="Haith & Vijayakumar's fit to Krakauer et al. (2006), which has no probes",
    time_unit="cycle of 8 targets",
)
SENSORY_DRIFTS = "visual_drift_sd", "proprio_drift_sd"
SLOW_DRIFT = dict.fromkeys([*SENSORY_DRIFTS, "motor_drift_sd"], (0, 0.04))
LASTING = SLOW_DRIFT | {"retention": (0.9995, 0.9999)} | dict.fromkeys(SHARP_SENSES, (0.001, 2))
# Starting points for a fit. Which disturbance the learner blames, and which sense it trusts, make
# separate local optima.
REGIMES = (
    Regime(4, SHARP_SENSES | SLOW_DRIFT),
    Regime(4, LASTING),
    Regime(4, LASTING | SHARP_SENSES),
    Regime(4, dict.fromkeys(SENSORY_DRIFTS, (0, 0.005))),
    Regime(4, dict.fromkeys(SENSORY_DRIFTS, (0.002, 0.2)) | {"motor_drift_sd": (2, 10)}),
    Regime(2, dict.fromkeys(["proprio_drift_sd", "motor_drift_sd"], (0, 0.005))),
    Regime(2, {"proprio_sd": (0, 0.01)}),
    Regime(2, {"retention": (0, 0.7), "motor_drift_sd": (2, 10), "proprio_sd": (2, 10)}),
    # Least squares sees only ratios, and reaches the most extreme through a large motor_sd.
    Regime(2, {"motor_sd": (20, 400), "retention": LASTING["retention"]}),
)
UNCERTAINTY = State(
    "the learner's uncertainty", start=lifelong_uncertainty, covariance=True, steady=True
)


def drift(disturbance: str) -> Parameter:
    meaning = f"believed drift of the {disturbance} disturbance"
    return sd(meaning, typical=(0.005, 1.5), smallest=1e-5).but(knee=0.002)


@learner(
    "bayesian",
    source=HAITH,
    states=estimates(retention="retention") | {"P": UNCERTAINTY},
    parameters={
        "retention": retention("share of each disturbance believed to persist").but(
            bounds=(0, 0.9999), limits=(0, 1 - 1e-9)
        ),
        "visual_drift_sd": drift("visual"),
        "proprio_drift_sd": drift("proprioceptive"),
        "motor_drift_sd": drift("motor"),
        **SENSES,
    },
    probe=report,
    presets={"poster": FITTED},
    starts=2,
    regimes=REGIMES,
)
def bayesian(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """Joint Bayesian inference of the visual, proprioceptive and motor disturbances.

    command = -rv - ru;   v = cursor + N(visual_sd);   p = hand + proprio_shift + N(proprio_sd)
    Vv = visual_sd^2;   Vp = proprio_sd^2;   Vu = motor_sd^2
    r = (rv, rp, ru);   z = (v - command, p - command)
    H = [[1, 0, 1], [0, 1, 1]];   R = [[Vv + Vu, Vu], [Vu, Vp + Vu]], less vision if unseen
    Q = diag(visual_drift_sd^2, proprio_drift_sd^2, motor_drift_sd^2)
    K = P H' (H P H' + R)^-1
    r <- retention * (r + K (z - H r))
    P <- retention^2 * (P - K H P) + Q
    hand_report = report_bias + proprio_shift - rp + N(report_sd)
    visual_report = report_bias - rv + N(report_sd)
    """
    command, seen, felt = reach_and_sense(state, p, trial, noise)
    r, z = np.array([state.rv, state.rp, state.ru]), np.array([seen, felt]) - command
    (rv, rp, ru), P = infer(r, state.P, z, *beliefs(p), p.retention, trial.seen)
    return {"rv": rv, "rp": rp, "ru": ru, "P": P}
