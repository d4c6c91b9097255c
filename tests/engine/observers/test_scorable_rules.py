"""An observer's likelihood follows from its code, or the engine refuses it."""

import numpy as np
import pytest
from studies import localisation

import reafference as rf
from reafference.models.cues.causal_inference import strategy
from reafference.spec.observer import observer

SENSES = {"visual_sd": 2, "auditory_sd": 5, "report_sd": 1}
BELIEFS = SENSES | {"p_common": 0.5, "prior_sd": 15}


@pytest.mark.parametrize(
    ("name", "weigh"),
    [
        ("causal-averaging", lambda posterior, one_of: 1 - (1 - posterior)),
        ("causal-selection", lambda posterior, one_of: np.where(posterior <= 0.5, 0, 1)),
        ("causal-matching", lambda posterior, one_of: one_of([1 - posterior, posterior])[1]),
    ],
)
def test_a_strategy_is_known_by_what_it_computes(name, weigh):
    trials = rf.simulate(name, localisation(30), BELIEFS)
    own = rf.loglik(strategy("own")(weigh), trials, BELIEFS)
    assert own.equals(rf.loglik(name, trials, BELIEFS))


@pytest.mark.parametrize(
    "weigh",
    [
        lambda posterior, one_of: posterior**2,
        lambda posterior, one_of: 1.0 * (posterior > 0.51),
        lambda posterior, one_of: one_of([posterior**2, 1 - posterior**2])[0],
        lambda posterior, one_of: posterior * one_of([posterior, 1 - posterior])[0],
    ],
)
def test_any_other_strategy_is_refused(weigh):
    with pytest.raises(rf.InputError, match="must be model averaging"):
        rf.simulate(strategy("own")(weigh), localisation(30), BELIEFS)


@pytest.mark.parametrize(
    "rule",
    [
        lambda x, V, one_of: np.maximum(*x),
        lambda x, V, one_of: np.clip(x[0], -1000, 1000),
        lambda x, V, one_of: x[0] + 1,
        lambda x, V, one_of: x[0] + V[0],
        lambda x, V, one_of: np.dot(one_of([x[0] > 0, x[0] <= 0]), x),
        lambda x, V, one_of: one_of([0.5, 0.5])[0] * x[0] + one_of([0.5, 0.5])[0] * x[1],
    ],
)
def test_a_rule_that_is_not_a_weighted_sum_is_refused(rule):
    with pytest.raises(rf.InputError, match="weighted sum of the sensations"):
        rf.simulate(observer("own")(rule), localisation(30), SENSES)
