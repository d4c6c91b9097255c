from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_are
from studies import CORE, TYPICAL, noiseless

import reafference as rf
from reafference.models.adaptation.bayesian import beliefs, lifelong_uncertainty

SDS = [
    "visual_sd",
    "proprio_sd",
    "motor_sd",
    "visual_drift_sd",
    "proprio_drift_sd",
    "motor_drift_sd",
]


def last_states(model, schedule, params):
    states = rf.states(model, schedule, params, "predicted")
    return states.groupby("state", sort=False)["mean"].last()


@pytest.mark.parametrize(
    ("model", "error", "estimates"),
    [("bayesian", 1.33, [24.75, -4.98, 3.92]), ("mle", 7.37, [1.28, -3.37, 21.34])],
)
def test_haith_and_vijayakumar_s_values_after_32_updates(model, error, estimates):
    schedule, params = rf.schedule(rf.block(33, rotation=30)), rf.preset(model, "poster")
    hand = noiseless(model, schedule, params)["hand_angle"]
    assert hand.iloc[-1] + 30 == pytest.approx(error, abs=0.005)
    assert_allclose(last_states(model, schedule, params), estimates, atol=0.005)


@settings(max_examples=300)
@given(
    retention=st.floats(0, 0.9999),
    exponents=st.lists(st.floats(-2, 1.8), min_size=6, max_size=6),
)
def test_the_starting_covariance_matches_scipy(retention, exponents):
    p = SimpleNamespace(
        retention=retention, **dict(zip(SDS, 10 ** np.array(exponents), strict=True))
    )
    H, Q, R = beliefs(p)
    found, expected = lifelong_uncertainty(p), solve_discrete_are(retention * np.eye(3), H.T, Q, R)
    sizes = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert_allclose(found / sizes, expected / sizes, atol=1e-4)


def test_a_learner_that_believes_in_no_drift_does_not_learn():
    params = TYPICAL["bayesian"] | dict.fromkeys(SDS[3:], 0) | {"bias": 0}
    assert (noiseless("bayesian", rf.schedule(rf.block(9, rotation=30)), params) == 0).all(
        axis=None
    )


def test_smith_s_two_states_rebound_in_a_clamp():
    schedule = rf.schedule(
        rf.block(380, rotation=-1), rf.block(20, rotation=1), rf.block(60, clamp=0)
    )
    hand = rf.simulate("two-state", schedule, rf.preset("two-state", "smith2006"))["hand_angle"]
    assert hand[400] < 0 < 0.1 < hand[400:].max()


@pytest.mark.parametrize("model", CORE)
def test_a_night_scales_every_state_and_a_probe_changes_none(model):
    learn, params = rf.block(40, rotation=30), TYPICAL[model]
    evening = last_states(model, rf.schedule(learn, rf.probes()), params)
    morning = last_states(model, rf.schedule(learn, rf.probes(9), rf.night(), rf.probes()), params)
    assert_allclose(morning, 0.7 * evening)


def test_a_pause_decays_as_so_many_trials_without_feedback_would():
    learn, then = rf.block(40, rotation=30), rf.block(1)
    params = TYPICAL["two-state"] | {"break_trials": 6}
    paused = last_states("two-state", rf.schedule(learn, rf.pause(), then), params)
    waited = last_states("two-state", rf.schedule(learn, rf.block(6, feedback=False), then), params)
    assert_allclose(paused, waited)


@pytest.mark.parametrize("model", ["bayesian", "mle"])
@pytest.mark.parametrize("disturbance", ["rotation", "force", "proprio_shift"])
def test_each_disturbance_is_explained_and_the_cursor_returns_to_the_target(model, disturbance):
    params = TYPICAL[model] | {"bias": 0} | ({"retention": 0.9999} if model == "bayesian" else {})
    rv, rp, ru = last_states(model, rf.schedule(rf.block(1500, **{disturbance: 10})), params)
    assert rv + ru == pytest.approx(10 * (disturbance != "proprio_shift"), abs=0.05)
    assert rp + ru == pytest.approx(10 * (disturbance != "rotation"), abs=0.05)


def test_a_channel_reads_the_command():
    schedule = rf.schedule(rf.block(200, force=10), rf.block(1, force=10, channel_every=1))
    params = TYPICAL["one-state"] | {"compensation_gain": 2}
    last = noiseless("one-state", schedule, params).iloc[-1]
    assert last["compensation"] == pytest.approx(2 * -10 * 0.15 / 0.18)
    assert np.isnan(last["hand_angle"])


def test_unknown_names_get_the_nearest():
    with pytest.raises(rf.InputError, match="Did you mean 'two-state'"):
        rf.preset("two_state", "smith2006")
    with pytest.raises(rf.InputError, match="Did you mean 'smith2006'"):
        rf.preset("two-state", "smith")
