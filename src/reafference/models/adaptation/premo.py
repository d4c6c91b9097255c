"""PReMo, the proprioceptive re-alignment model of Tsay, Kim, Haith & Ivry.

Only ratios of its three variances matter, so the parameters are the two weights that they give:
Vu / (Vu + Vp) and Vu / (Vu + Vv). Reaches cannot tell a common scale of these weights and the
saturation from the learning rate, so the visual weight is held at 1, as for a sharp cursor.
"""

import numpy as np

from reafference.models.adaptation.felt_hand import REPORTS, probed, reported
from reafference.models.adaptation.one_state import ONE_STATE
from reafference.spec.learner import learner
from reafference.spec.model import Preset
from reafference.spec.parameters import Regime, rate, retention
from reafference.spec.reaching import Trial, error_size
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values

CALIBRATED = Preset(
    {"learning": 0.2, "proprio_weight": 0.25, "shift_gain": 0.5, "saturation": 5}
    | {"shift_retention": 0.95, "state_sd": 0.5, "motor_sd": 3, "bias": 0, "overnight": 0.7},
    source="calibrated, in degrees, to a shift of 5 and a hand that levels at 20 in large clamps",
)
# Slow learning from a large felt error can mimic quick learning from a small one.
REGIMES = (
    Regime(5, {"learning": (0.003, 0.1), "proprio_weight": (0.5, 1), "shift_gain": (0.5, 1)}),
    Regime(4, {"learning": (0.3, 1), "proprio_weight": (0.003, 0.05), "saturation": (0.02, 0.1)}),
)


def saturated(shift: Number, most: Number) -> Number:
    """clip(shift, -most, most), with its corners rounded by 0.05% of `most`.

    Under a sharp clip, `most` or the gain has no effect at all over much of its range, and a fit
    would take it for a parameter that the trials cannot inform.
    """
    corner = (most / 1000) ** 2
    return (np.sqrt((shift + most) ** 2 + corner) - np.sqrt((shift - most) ** 2 + corner)) / 2


def probe(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    return probed(state.shift, p, trial, noise)


@learner(
    "premo",
    source="after Tsay, Kim, Haith & Ivry (2022)",
    states={
        "x": State("adaptation"),
        "shift": State("proprioceptive shift", retention="shift_retention"),
    },
    parameters={
        "learning": rate("share of the felt error corrected on the next trial", (0.02, 0.9)),
        "proprio_weight": rate("weight of proprioception against the prediction", (0.02, 0.9)),
        "visual_weight": rate("weight of vision against the prediction").but(default=1, held=True),
        "shift_gain": rate("share of the senses' discrepancy that shifts the hand", (0.05, 1)),
        "saturation": error_size("largest shift of the felt hand", (0.05, 1.5)),
        "shift_retention": retention("share of the shift kept without feedback", (0.3, 0.995)),
        "state_sd": ONE_STATE["state_sd"],
        **REPORTS,
    },
    probe=probe,
    presets={"calibrated": CALIBRATED},
    starts=6,
    regimes=REGIMES,
)
def premo(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """Adaptation that brings the felt hand to the target, after the cursor has shifted it.

    command = x;   hp = proprio_weight * (hand + proprio_shift);   hv = visual_weight * cursor
    shift <- clip(shift_gain * (hv - hp), -saturation, saturation) when seen,
             and otherwise shift_retention * shift
    x <- x - learning * (hp + shift) + N(state_sd)
    hand_report = report_bias + N(report_sd) + hp + shift on a reach,
                  or + proprio_shift + shift on a probe
    """
    hand, cursor = trial.reach(command=state.x)
    hp, hv = p.proprio_weight * (hand + trial.proprio_shift), p.visual_weight * cursor
    if trial.seen:
        shift = saturated(p.shift_gain * (hv - hp), p.saturation)
    else:
        shift = p.shift_retention * state.shift
    felt = hp + shift
    x = state.x - p.learning * felt + noise(p.state_sd)
    return {"x": x, "shift": shift, **reported(felt, p, noise)}
