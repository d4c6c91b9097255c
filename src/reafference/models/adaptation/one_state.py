"""The single-rate state-space model."""

from reafference.spec.learner import learner
from reafference.spec.parameters import rate, retention, sd
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values

ONE_STATE = {
    "retention": retention("share of the state kept from one trial to the next"),
    "learning": rate("share of the cursor's error corrected on the next trial"),
    "state_sd": sd("noise added to the state on each reach", (0.01, 0.4), smallest=0),
}


def asymptote(p: Values) -> Number:
    """share of a constant rotation that is compensated in the end"""
    return p.learning / (1 - p.retention + p.learning)


@learner(
    "one-state",
    source="Smith, Ghazizadeh & Shadmehr (2006), with noise as in Cheng & Sabes (2006)",
    states={"x": State("adaptation", retention="retention")},
    parameters=ONE_STATE,
    derived={"asymptote": asymptote},
    starts=1,
)
def one_state(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
    """One process that learns from the cursor's error and forgets.

    command = x
    x <- retention * x - learning * seen * cursor + N(state_sd)
    """
    _hand, cursor = trial.reach(command=state.x)
    error = trial.seen * cursor
    return {"x": p.retention * state.x - p.learning * error + noise(p.state_sd)}
