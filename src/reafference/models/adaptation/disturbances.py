"""What Haith & Vijayakumar's two learners share: three disturbances, two senses and the probes."""

from reafference.spec.parameters import offset, sd
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values

HAITH = "Haith & Vijayakumar, A Bayesian Model of Multi-modal Visuomotor Adaptation (poster)"

SENSES = {
    "visual_sd": sd("noise in the seen cursor").but(knee=0.002),
    "proprio_sd": sd("noise in the felt hand").but(knee=0.002),
    "report_sd": sd("noise in a probe's report", (0.1, 1)),
    "report_bias": offset("constant error in a probe's report"),
}

# Senses far sharper than the hand is steady: the learner then runs almost without noise.
SHARP_SENSES = dict.fromkeys(["visual_sd", "proprio_sd"], (0.001, 0.06))


def estimates(retention: str | None = None) -> dict[str, State]:
    """The learner's estimates of the three disturbances."""
    return {
        "rv": State("visual disturbance", retention),
        "rp": State("proprioceptive disturbance", retention),
        "ru": State("motor disturbance", retention),
    }


def reach_and_sense(
    state: Values, p: Values, trial: Trial, noise: Noise
) -> tuple[Number, Number, Number]:
    """Aim the cursor at the target. Returns the command, the seen cursor and the felt hand."""
    command = -state.rv - state.ru
    hand, cursor = trial.reach(command)
    return command, cursor + noise(p.visual_sd), hand + trial.proprio_shift + noise(p.proprio_sd)


def report(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """A probe: each sense's reading, corrected by the disturbance believed to be in it."""
    error = p.report_bias + noise(p.report_sd)
    if trial.kind == "visual_probe":
        return {"visual_report": error - state.rv}
    return {"hand_report": error + trial.proprio_shift - state.rp}
