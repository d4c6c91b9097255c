"""A learner's own covariance is held constant only where it would stay so anyway."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Dense
from studies import TYPICAL, random_study

import reafference as rf
from reafference.inference.dataset import Dataset


def at_steady_state(model, table):
    return all(state.name != "P" for state in Dataset(model, table).bind(1).engine.traced.start)


def with_feedback(table):
    unseen = (table["trial_kind"] == "reach") & (table["fb_mode"] == "none")
    return table.assign(fb_mode=table["fb_mode"].mask(unseen, "rotated"))


@given(seed=st.integers(0, 2**32 - 1))
def test_a_learner_at_its_steady_state_matches_a_dense_gaussian(seed):
    table, params = random_study("bayesian", seed)
    table = with_feedback(table)
    assert at_steady_state("bayesian", table)
    expected = Dense("bayesian", table, params).loglik()
    assert rf.loglik("bayesian", table, params).item() == pytest.approx(expected, abs=1e-8)


def test_one_reach_without_feedback_or_a_change_of_belief_ends_the_steady_state():
    table = rf.simulate("bayesian", rf.schedule(rf.block(30, rotation=9)), TYPICAL["bayesian"])
    assert at_steady_state("bayesian", table)
    assert not at_steady_state("bayesian", table.assign(fb_mode=["rotated"] * 29 + ["none"]))
    table["half"] = np.arange(30) // 15
    assert not at_steady_state(rf.vary("bayesian", visual_sd="half"), table)
    assert at_steady_state(rf.vary("bayesian", bias="half"), table)


@pytest.mark.parametrize(
    ("steady", "excess", "constant"), [(True, 0, True), (True, 1e-6, False), (False, 0, False)]
)
def test_ones_own_covariance_is_constant_if_it_is_called_steady_and_is_so(steady, excess, constant):
    def start(p):
        return p.drift * (p.drift + np.sqrt(p.drift**2 + 4)) / 2 + excess

    doubt = rf.State("doubt", start=start, covariance=True, steady=steady)
    parameters = {"drift": rf.Parameter("believed drift", (0, np.inf), (0.1, 1))}
    parameters["unused"] = rf.Parameter("without limit", (0, np.inf), default=1)

    @rf.learner("scalar", states={"x": rf.State("estimate"), "P": doubt}, parameters=parameters)
    def scalar(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        gain = state.P / (state.P + 1)
        return {"x": state.x - gain * cursor, "P": (1 - gain) * state.P + p.drift**2}

    params = {"drift": 0.3, "motor_sd": 0, "bias": 0}
    table = rf.simulate(scalar, rf.schedule(rf.block(20, rotation=10)), params)
    assert at_steady_state(scalar, table) == constant
    settled = 0.3 * (0.3 + np.sqrt(4.09)) / 2
    expected = -10 * (1 - (1 + settled) ** -np.arange(20))
    assert table["hand_angle"].to_numpy() == pytest.approx(expected, abs=1e-4)
