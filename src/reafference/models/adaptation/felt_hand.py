"""What PReMo and PEA share: each learns from where the hand is felt, and can report it."""

from reafference.models.adaptation.disturbances import SENSES
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.values import Number, Values

# Every reach gives a report, so a fit to reaches alone could not be simulated without defaults.
REPORTS = {
    "report_sd": SENSES["report_sd"].but(meaning="noise in a felt-hand report", default="motor_sd"),
    "report_bias": SENSES["report_bias"].but(meaning="constant error in that report", default=0),
}


def reported(felt: Number, p: Values, noise: Noise) -> Update:
    return {"hand_report": felt + p.report_bias + noise(p.report_sd)}


def probed(shift: Number, p: Values, trial: Trial, noise: Noise) -> Update:
    """A probe's report of felt minus true hand position."""
    if trial.kind == "visual_probe":
        return {}
    return reported(shift + trial.proprio_shift, p, noise)
