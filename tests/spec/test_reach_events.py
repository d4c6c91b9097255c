import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from studies import TYPICAL, rebound, simulated

import reafference as rf

PARAMS = TYPICAL["one-state"] | {"break_trials": 5}


def opposite_rotations():
    plan = rf.schedule(
        rf.block(40), rf.block(120, rotation=30), rf.pause(), rf.block(40, rotation=30),
        rf.night(), rf.block(40, rotation=-30), targets=[0, 180],
    )  # fmt: skip
    return plan.assign(rotation=plan["rotation"] * np.where(plan["target_angle"] == 0, 1, -1))


def test_targets_on_different_schedules_get_their_own_states():
    trials = rf.simulate("one-state", opposite_rotations(), PARAMS)
    fit = rf.fit("one-state", trials)
    assert fit.targets == "separate"
    assert fit.table["learning"].item() == pytest.approx(0.15, abs=0.04)
    assert (
        rf.fit("one-state", trials, targets="pooled").table["loglik"].item()
        < fit.table["loglik"].item() - 50
    )


def test_separate_targets_are_sequences_that_share_every_night_and_pause():
    trials = rf.simulate("one-state", opposite_rotations(), PARAMS)
    apart = trials.assign(subject=trials["target_angle"])
    apart["break_before"] |= apart["break_before"].shift(fill_value=False)
    apart = rf.read(apart, gaps="ignore")
    assert rf.loglik("one-state", trials, PARAMS).item() == pytest.approx(
        rf.loglik("one-state", apart, PARAMS).sum()
    )
    together = rf.states("one-state", trials, PARAMS).sort_values("trial")
    assert_allclose(
        together["mean"], rf.states("one-state", apart, PARAMS).sort_values("trial")["mean"]
    )


@given(seed=st.integers(0, 2**32 - 1), targets=st.integers(2, 16), noisy=st.booleans())
def test_targets_on_one_schedule_are_pooled(seed, targets, noisy):
    random, plan = np.random.default_rng(seed), rebound()
    plan["target_angle"] = random.integers(targets, size=len(plan)) * 20.0
    if noisy:
        plan = plan.assign(fb_mode="rotated", rotation=random.choice([-15, 0, 15], len(plan)))
    trials, params = simulated("one-state", plan), TYPICAL["one-state"]
    assert rf.loglik("one-state", trials, params).equals(
        rf.loglik("one-state", trials, params, targets="pooled")
    )


def test_training_one_target_and_testing_others_is_not_one_schedule():
    around = range(0, 360, 45)
    plan = rf.schedule(
        rf.block(80, targets=around),
        rf.block(100, rotation=30, targets=[0]),
        rf.block(24, feedback=False, targets=around),
    )
    assert rf.fit("one-state", simulated("one-state", plan)).targets == "separate"


def test_channels_or_vibration_at_some_targets_only_are_their_own_schedule():
    tests = [rf.block(1, channel_every=1, targets=[angle]) for angle in (0, 45, 135, 180)]
    field = rf.schedule(
        *[part for test in tests * 10 for part in (rf.block(3, force=15, targets=[90]), test)]
    )
    vibration = rf.schedule(rf.block(100), targets=[0, 180]).assign(proprio_shift=[10, -10] * 50)
    for plan in field, vibration:
        assert rf.fit("one-state", simulated("one-state", plan)).targets == "separate"
