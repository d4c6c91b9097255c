import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import Dense
from studies import CORE, TYPICAL, random_study, rebound, simulated

import reafference as rf
from reafference.engine.state_space.learner_engine import BoundLearner


@pytest.mark.parametrize("model", CORE)
@pytest.mark.parametrize(("kind", "ahead"), [("predicted", -1), ("filtered", 0), ("smoothed", 99)])
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32 - 1))
def test_states_match_a_dense_gaussian(model, kind, ahead, seed):
    table, params = random_study(model, seed, rows=40)
    dense = Dense(model, table, params)
    expected = [dense.conditional(weights, t + ahead) for t, weights in enumerate(dense.states)]
    means, sds = np.moveaxis(expected, 1, 0)
    found = rf.states(model, table, params, kind)
    assert_allclose(found["mean"], means.ravel(), atol=1e-8)
    assert_allclose(found["sd"], sds.ravel(), atol=1e-6)


@pytest.mark.parametrize("model", CORE)
def test_predictions_match_a_dense_gaussian(model):
    table, params = random_study(model, seed=1)
    dense = Dense(model, table, params)
    expected = [
        dense.conditional(w[None], t - 1) for t, w in zip(dense.rows, dense.given, strict=True)
    ]
    found = rf.predict(model, table, params).dropna(subset="observed")
    assert list(found.index) == list(dense.rows)
    assert_allclose(found[["predicted", "sd"]], np.squeeze(expected), atol=1e-8)
    assert_allclose(found["curve"], dense.mean, atol=1e-9)


def test_a_state_without_noise_is_known_exactly():
    params = TYPICAL["two-state"] | {"state_sd": 0, "slow_retention": 1}
    trials = rf.simulate("two-state", rebound(), params)
    smoothed = rf.states("two-state", trials, params)
    cursor = (trials["hand_angle"] - params["bias"] + trials["rotation"]).fillna(0)
    expected = -params["slow_learning"] * cursor.cumsum().shift(fill_value=0)
    assert_allclose(smoothed.loc[smoothed["state"] == "slow", "mean"], expected, atol=1e-8)
    assert smoothed["sd"].between(0, 1e-6).all()


@pytest.mark.parametrize("model", CORE)
def test_long_gaps_at_either_end_stay_finite_and_widen_the_band(model):
    trials = simulated(model)
    trials["hand_angle"] = trials["hand_angle"].where(trials["trial"].between(100, 180))
    filtered, smoothed = (
        rf.states(model, trials, TYPICAL[model], k) for k in ("filtered", "smoothed")
    )
    assert np.isfinite(smoothed[["mean", "sd"]]).all(axis=None)
    assert (smoothed["sd"] <= filtered["sd"] + 1e-9).all()
    assert smoothed.loc[[287], "sd"].sum() > smoothed.loc[[140], "sd"].sum()


def test_results_carry_the_caller_s_row_labels():
    trials = simulated("one-state", subjects=2).sample(frac=1, random_state=0)
    trials.index += 1000
    predicted = rf.predict("one-state", trials, TYPICAL["one-state"])
    assert predicted["observed"].sort_index().equals(trials["hand_angle"].sort_index())


def test_predictions_do_none_of_the_smoother_s_work(monkeypatch):
    trials, params = simulated("two-state"), TYPICAL["two-state"]
    monkeypatch.delattr(BoundLearner, "filtered")
    assert rf.predict("two-state", trials, params)["sd"].notna().all()
    assert rf.states("two-state", trials, params, "predicted")["sd"].notna().all()


def test_states_need_a_parameter_that_no_response_shows():
    states = {"habit": rf.State("")}

    @rf.learner("silent", states=states, parameters={"pull": rf.rate("")})
    def silent(state, p, trial, noise):
        _, cursor = trial.reach(0)
        return {"habit": state.habit + p.pull * (cursor - state.habit)}

    task_values = {"motor_sd": 2, "bias": 0}
    trials = rf.simulate(silent, rebound(), task_values)
    assert len(rf.predict(silent, trials, task_values)) == len(trials)
    with pytest.raises(rf.InputError, match="needs a value for: pull"):
        rf.states(silent, trials, task_values)
