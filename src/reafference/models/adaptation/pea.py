"""PEA, the perceptual error adaptation model of Zhang, Wang, Zhang, Nie & Wei.

The three cues' SDs only set weights, so no data can fix their common scale. `prediction_sd` is held
at the paper's value, and the others are on its scale whatever the unit of the data.
"""

import numpy as np

from reafference.models.adaptation.felt_hand import REPORTS, probed, reported
from reafference.models.adaptation.one_state import ONE_STATE, one_state
from reafference.spec.learner import learner
from reafference.spec.model import Nested, Preset
from reafference.spec.parameters import Parameter, Regime, rate
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Values

PAPER = "Zhang, Wang, Zhang, Nie & Wei (2024)"
CLAMPS = Preset(
    {"retention": 0.974, "learning": 0.208, "proprio_sd": 11.119, "prediction_sd": 5.048}
    | {"visual_sd": 1.853, "visual_growth": 0.309}
    | {"state_sd": 0, "motor_sd": 0, "bias": 0, "overnight": 1},
    source=f"{PAPER}, for mean reaches in clamps of 2 to 95 degrees, with no noise",
    time_unit="cycle of targets",
)


def believed(meaning: str, typical: tuple[float, float]) -> Parameter:
    return Parameter(meaning, (0.05, 500), typical, (1e-9, np.inf), spacing="near_zero", knee=0.5)


def probe(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    return probed(p.carryover * state.misfelt, p, trial, noise)


@learner(
    "pea",
    source=PAPER,
    states={
        "x": State("adaptation", retention="retention"),
        "misfelt": State("felt − true hand on the last reach"),
    },
    parameters=ONE_STATE
    | {
        "learning": rate("share of the felt error corrected on the next trial", (0.02, 0.9)),
        "visual_sd": believed("believed noise in a cursor at the target", (0.5, 20)),
        "visual_growth": Parameter(
            "growth of that noise per unit of the cursor's error",
            bounds=(0, 1000),
            typical=(0.3, 20),
            limits=(0, np.inf),
            unit="per_hand_angle",
            spacing="near_zero",
            knee=0.5,
        ),
        "proprio_sd": believed("believed noise in the felt hand", (3, 60)),
        "prediction_sd": believed("believed noise in the predicted hand", (1, 20)).but(
            default=5.048, held=True
        ),
        "carryover": rate("share of the last reach's misperception in a probe", (0.05, 0.6)),
        **REPORTS,
    },
    probe=probe,
    presets={"zhang2024": CLAMPS},
    starts=6,
    regimes=[
        # Both senses may be far sharper than the prediction, or vision far more blurred.
        Regime(4, {"visual_sd": (0, 1), "visual_growth": (0, 3), "proprio_sd": (0.2, 3)}),
        Regime(2, {"visual_sd": (10, 60), "visual_growth": (0, 1), "retention": (0.998, 1)}),
    ],
    nested=[Nested({"visual_sd": 0, "visual_growth": 0, "proprio_sd": np.inf}, one_state)],
)
def pea(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """Adaptation to the felt hand: a fusion of prediction, proprioception and a cursor that blurs
    with its distance from the target.

    command = x;   Jv = seen / (visual_sd + visual_growth * |cursor|)^2
    Jp = 1 / proprio_sd^2;   Ju = 1 / prediction_sd^2
    felt = (Jv cursor + Jp (hand + proprio_shift)) / (Jv + Jp + Ju)
    x <- retention * x - learning * felt + N(state_sd);   misfelt <- felt - hand - proprio_shift
    hand_report = report_bias + N(report_sd) + (felt + Wp (hand + proprio_shift)) / (1 + Wp)
                  on a reach, with Wp = Jp / (Jv + Jp + Ju),
                  or + proprio_shift + carryover * misfelt on a probe
    """
    hand, cursor = trial.reach(command=state.x)
    sensed = hand + trial.proprio_shift
    Jv = trial.seen / (p.visual_sd + p.visual_growth * abs(cursor)) ** 2
    Jp, Ju = 1 / p.proprio_sd**2, 1 / p.prediction_sd**2
    felt = (Jv * cursor + Jp * sensed) / (Jv + Jp + Ju)  # the predicted hand is at the target
    x = p.retention * state.x - p.learning * felt + noise(p.state_sd)
    Wp = Jp / (Jv + Jp + Ju)  # the hand stays put while it is judged, so it is sensed again (eq. 8)
    report = (felt + Wp * sensed) / (1 + Wp)
    return {"x": x, "misfelt": felt - sensed, **reported(report, p, noise)}
