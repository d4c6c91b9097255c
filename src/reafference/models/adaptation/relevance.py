"""Wei & Körding's relevance estimation.

Their rule is x <- a x - b cursor g / (g + C), in which a large C leaves only b / C identified. Here
learning = b / (1 + C) and relevance = 1 / (1 + C), so that this limit is a bound and not a ridge.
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
from reafference.spec.values import Values

CALIBRATED = Preset(
    {"retention": 0.98, "learning": 0.25, "error_width": 12, "relevance": 0.7}
    | {"state_sd": 0.5, "motor_sd": 3, "bias": 0, "overnight": 0.7},
    source="calibrated, in degrees, so that the correction peaks for errors near 15 degrees",
)


@learner(
    "relevance",
    source="after Wei & Körding (2009)",
    states={"x": State("adaptation", retention="retention")},
    parameters=ONE_STATE
    | {
        "learning": rate("share of a small error corrected on the next trial"),
        "error_width": error_size("SD of the errors believed to be one's own", (0.2, 4)),
        "relevance": Parameter(
            "believed probability that a small error is one's own",
            bounds=(0, 0.999),
            limits=(0, 1 - 1e-9),
            spacing="near_one",
        ),
    },
    presets={"calibrated": CALIBRATED},
    starts=3,
    # From a broad width, which changes little, no gradient leads to a narrow one.
    regimes=[Regime(6, {"error_width": (0.02, 0.6), "learning": (0.1, 1)})],
    nested=[Nested({"error_width": np.inf, "relevance": 1}, one_state)],
)
def relevance(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """One process that discounts large errors as unlikely to be of its own making.

    command = x;   g = exp(-cursor^2 / (2 error_width^2))
    weight = g / (relevance * g + 1 - relevance)
    x <- retention * x - learning * weight * seen * cursor + N(state_sd)
    """
    _hand, cursor = trial.reach(command=state.x)
    error = trial.seen * cursor
    g = np.exp(-(error**2) / (2 * p.error_width**2))
    weight = g / (p.relevance * g + 1 - p.relevance)
    return {"x": p.retention * state.x - p.learning * weight * error + noise(p.state_sd)}
