"""Haith & Vijayakumar's learner by maximum-likelihood estimation (MLE) of the hand's position.

Two of their equations are corrected. Their motor update has the wrong sign, and diverges as
printed. And they scale each sense's recalibration by the other sense's variance, against their own
text and eq. 12 of Ghahramani, Wolpert & Jordan (1997), which is followed here.
"""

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
from reafference.spec.parameters import Regime, rate
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.values import Values

# Haith & Vijayakumar list variances, and their gamma is recalibration / (Vv + Vp).
FITTED = Preset(
    {"visual_sd": 0.2789**0.5, "proprio_sd": 0.7320**0.5, "motor_sd": 0.5050**0.5}
    | {"learning": 0.1187, "recalibration": 0.0052 * (0.2789 + 0.7320), "overnight": 0.6534}
    | {"bias": 0, "report_bias": 0, "report_sd": 0},
    source="Haith & Vijayakumar's fit to Krakauer et al. (2006), which has no probes",
    time_unit="cycle of 8 targets",
)
# Either kind of learning can move the hand by itself.
MOTOR_ALONE = {"learning": (0.01, 0.3), "recalibration": (0, 0.002)}
SENSES_ALONE = {"learning": (0, 0.005), "recalibration": (0.03, 0.6)}
ALIKE = dict.fromkeys(SHARP_SENSES, (0.2, 0.4))
# A hand that corrects itself at once leaves the slow change to the senses.
QUICK = {"learning": (0.3, 1), "recalibration": (0, 0.05)} | dict.fromkeys(SHARP_SENSES, (0.3, 3))
REGIMES = (
    Regime(2, SENSES_ALONE),
    Regime(2, SENSES_ALONE | ALIKE),
    Regime(2, MOTOR_ALONE),
    Regime(2, MOTOR_ALONE | ALIKE),
    Regime(2, MOTOR_ALONE | SHARP_SENSES),
    Regime(3, QUICK),
    Regime(1, {"visual_sd": (0, 0.1), "proprio_sd": (1, 10)}),
)


@learner(
    "mle",
    source=f"{HAITH}, with recalibration as in Ghahramani, Wolpert & Jordan (1997, eq. 12)",
    states=estimates(),
    parameters={
        "learning": rate("share of the motor error corrected on each trial", (0.002, 0.8)),
        "recalibration": rate("share of the senses' discrepancy removed on each trial"),
        **SENSES,
    },
    probe=report,
    presets={"poster": FITTED},
    starts=2,
    regimes=REGIMES,
)
def mle(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """Motor adaptation to the fused hand estimate, beside a separate recalibration of the senses.

    command = -rv - ru;   v = cursor + N(visual_sd);   p = hand + proprio_shift + N(proprio_sd)
    Vv = visual_sd^2;   Vp = proprio_sd^2;   ev = v - rv;   ep = p - rp
    estimate = (Vp ev + Vv ep) / (Vv + Vp), or ep if unseen
    ru <- ru + learning * (estimate - command - ru)
    rv <- rv + recalibration * Vv / (Vv + Vp) * (ev - ep), if seen
    rp <- rp + recalibration * Vp / (Vv + Vp) * (ep - ev), if seen
    hand_report = report_bias + proprio_shift - rp + N(report_sd)
    visual_report = report_bias - rv + N(report_sd)
    """
    command, seen, felt = reach_and_sense(state, p, trial, noise)
    ev, ep = seen - state.rv, felt - state.rp
    if not trial.seen:
        return {"ru": state.ru + p.learning * (ep - command - state.ru)}

    Vv, Vp = p.visual_sd**2, p.proprio_sd**2
    estimate = (Vp * ev + Vv * ep) / (Vv + Vp)
    return {
        "ru": state.ru + p.learning * (estimate - command - state.ru),
        "rv": state.rv + p.recalibration * Vv / (Vv + Vp) * (ev - ep),
        "rp": state.rp + p.recalibration * Vp / (Vv + Vp) * (ep - ev),
    }
