"""The two-rate state-space model."""

from reafference.models.adaptation.one_state import one_state
from reafference.spec.learner import learner
from reafference.spec.model import Nested, Preset
from reafference.spec.parameters import Regime, offset, rate, retention, sd
from reafference.spec.reaching import Trial, reaching
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values

SMITH = Preset(
    {"fast_retention": 0.59, "fast_learning": 0.21, "slow_retention": 0.992, "slow_learning": 0.02}
    | {"state_sd": 0, "motor_sd": 0, "bias": 0, "overnight": 1},
    source="Smith, Ghazizadeh & Shadmehr (2006), whose model has no noise and no overnight loss",
)
# The second state may be a drift that is never forgotten, or a correction that lasts one trial.
REGIMES = (
    Regime(
        1,
        {
            "fast_retention": (0.9, 0.995),
            "slow_retention": (0.9995, 1),
            "slow_learning": (0, 0.003),
        },
    ),
    Regime(1, {"fast_retention": (0, 0.3), "fast_learning": (0.3, 1)}),
)
# States that are retained alike add up to one, and so do the variances of their noise.
AS_ONE = Nested(
    {
        "fast_retention": "retention",
        "slow_retention": "retention",
        "fast_learning": "learning",
        "slow_learning": 0,
        "state_sd": ("state_sd", 2**-0.5),
    },
    one_state,
)


def asymptote(p: Values) -> Number:
    """share of a constant rotation that is compensated in the end"""
    fast_loss, slow_loss = 1 - p.fast_retention, 1 - p.slow_retention
    learned = p.fast_learning * slow_loss + p.slow_learning * fast_loss
    return learned / (learned + fast_loss * slow_loss)


@learner(
    "two-state",
    source="Smith, Ghazizadeh & Shadmehr (2006), with noise as in Cheng & Sabes (2006)",
    states={
        "fast": State("fast process", retention="fast_retention"),
        "slow": State("slow process", retention="slow_retention"),
    },
    parameters={
        "fast_retention": retention("share of the fast state kept each trial", (0.2, 0.95)).but(
            at_most="slow_retention", distinct=True
        ),
        "fast_learning": rate("share of the error that the fast state corrects", (0.02, 0.6)),
        "slow_retention": retention("share of the slow state kept each trial", (0.9, 0.9995)),
        "slow_learning": rate("share of the error that the slow state corrects", (0.002, 0.2)).but(
            at_most="fast_learning"
        ),
        "state_sd": sd("noise added to each state on each reach", (0.01, 0.3), smallest=0),
    },
    presets={"smith2006": SMITH},
    derived={"asymptote": asymptote},
    starts=1,
    regimes=REGIMES,
    nested=[AS_ONE],
)
def two_state(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """A fast process that learns and forgets quickly, beside a slow one.

    command = fast + slow
    each state <- its retention * state - its learning * seen * cursor + N(state_sd)
    """
    _hand, cursor = trial.reach(command=state.fast + state.slow)
    error = trial.seen * cursor
    return {
        "fast": p.fast_retention * state.fast - p.fast_learning * error + noise(p.state_sd),
        "slow": p.slow_retention * state.slow - p.slow_learning * error + noise(p.state_sd),
    }


@learner(
    "two-state-aim",
    source="after McDougle, Bond & Taylor (2015)",
    states=two_state.states,
    parameters={
        **two_state.parameters,
        "aim_sd": sd("noise in the reported aim", (0.02, 1)).but(default="motor_sd"),
        "aim_bias": offset("constant error in the reported aim").but(default=0),
    },
    derived={"asymptote": asymptote},
    starts=1,
    regimes=REGIMES,
    nested=[Nested({}, two_state)],
)
def two_state_aim(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """The two-state model, with the reported aim as a reading of its fast process.

    command = fast + slow;   aim_report = fast + aim_bias + N(aim_sd)
    each state <- its retention * state - its learning * seen * cursor + N(state_sd)
    """
    learned = reaching(two_state).step(state, p, trial, noise)
    return {**learned, "aim_report": state.fast + p.aim_bias + noise(p.aim_sd)}
