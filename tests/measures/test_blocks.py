"""Blocks, and the windows that follow from them by rule. Everyone is simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import simulated

import reafference as rf
from reafference.trials.schedule_blocks import blocks_of
from reafference.trials.validate import validate


def named(*blocks):
    return list(blocks_of(validate(rf.schedule(*blocks))))


def study(**groups):
    """Two people in each group, on its blocks."""
    plans = [
        rf.schedule(rf.block(20), *blocks).assign(subject=f"{group} {who}", group=group)
        for group, blocks in groups.items()
        for who in range(2)
    ]
    return simulated("one-state", pd.concat(plans), subjects=None)


@given(st.integers(0, 10_000))
def test_catch_trials_do_not_divide_a_block(seed):
    random = np.random.default_rng(seed)
    plan = rf.schedule(rf.block(30), rf.block(100, rotation=20), rf.block(30))
    tests, catches = random.choice(np.arange(33, 127, 3), (2, 6), replace=False)
    plan.loc[tests, "fb_mode"] = "none"
    plan.loc[catches, ["fb_mode", "rotation"]] = "veridical", 0
    expected = ["baseline"] * 30 + ["learning 1"] * 100 + ["washout 1"] * 30
    assert list(blocks_of(validate(plan))) == expected


def test_a_control_group_has_the_blocks_of_the_others():
    plans = [
        rf.schedule(rf.block(9), rf.block(30, clamp=size)).assign(subject=size) for size in (0, 5)
    ]
    assert (
        list(blocks_of(validate(pd.concat(plans)))) == (["baseline"] * 9 + ["learning 1"] * 30) * 2
    )


@given(st.integers(0, 10_000), st.sampled_from([(-16, -4, 4, 16), (2, 4, 8), (-4, 4)]))
def test_single_clamps_among_tests_are_one_mixture(seed, sizes):
    random = np.random.default_rng(seed)
    tests, gap = rf.block(int(random.integers(1, 3)), feedback=False), int(random.integers(3))
    triplets = [
        [tests, rf.block(1, clamp=float(size)), tests, *[rf.block(1)] * gap]
        for size in random.permutation(np.resize(sizes, 48))
    ]
    found = named(rf.block(20), *(block for own in triplets for block in own))
    assert set(found[23:-5]) == {"mixed 1"}


@given(st.integers(0, 10_000))
def test_rotations_of_random_sign_are_one_mixture(seed):
    sizes = np.random.default_rng(seed).permutation([-10.0, 10.0] * 30)
    found = named(rf.block(20), *(rf.block(1, rotation=size) for size in sizes))
    assert found.count("mixed 1") >= 49  # but for a very long run at one end


def test_a_staircase_with_dense_catch_trials_is_no_mixture():
    steps = [rf.block(12, rotation=size) for size in (2, 4, 6, 8, 6, 4, 2)]
    plan = rf.schedule(rf.block(20), *steps)
    lone = np.arange(24, 100, 8)
    plan.loc[[*lone - 1, *lone + 1], "fb_mode"] = "none"
    assert set(blocks_of(validate(plan))[20:]) == {"learning 1"}


@pytest.mark.parametrize("length", [1, 4, 8])
def test_a_short_test_that_ends_a_perturbation_is_its_aftereffect(length):
    test = rf.block(length, feedback=False)
    found = named(rf.block(10), test, rf.block(80, rotation=45), test, rf.block(20))
    assert found[10 + length :] == ["learning 1"] * 80 + ["test 1"] * length + ["washout 1"] * 20


def test_the_size_of_a_ramp_is_its_height():
    ramps = {
        f"over {length}": [rf.block(length, rotation=(1, 30)), rf.block(95 - length, rotation=30)]
        for length in (2, 60, 90)
    }
    assert "error size" not in rf.measure(study(**ramps).drop(columns="group"))


TRAINING, WASHOUT = rf.block(60, rotation=30), rf.block(40)


@pytest.mark.parametrize(
    ("groups", "offered"),
    [
        ({"a": [TRAINING, WASHOUT, TRAINING]}, ["aftereffect", "savings"]),
        ({"a": [TRAINING, rf.block(9, feedback=False), TRAINING]}, ["aftereffect"]),
        ({"a": [TRAINING, WASHOUT, rf.block(60, rotation=15)]}, ["aftereffect"]),
        ({"a": [rf.block(60, rotation=(1, 30)), WASHOUT, TRAINING]}, ["aftereffect"]),
        (
            {
                "a": [TRAINING, WASHOUT, TRAINING],
                "b": [TRAINING, rf.block(40, rotation=-30), TRAINING],
            },
            [],
        ),
    ],
)
def test_the_rule_compares_only_like_with_like(groups, offered):
    assert list(rf.measure(study(**groups))) == ["group", "early", "late", *offered]
