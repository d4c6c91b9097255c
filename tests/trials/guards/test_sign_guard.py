"""The guard of signs, for many targets, for groups, and for forces and probes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import assert_same, blocks, study

import reafference as rf

LEARN = blocks((40, 0), (100, 30), (20, 0))


def stops(table, message, **settings):
    with pytest.raises(rf.InputError, match=message):
        rf.read(table, **settings)


def in_groups(table):
    return table.assign(group=np.where(table["subject"] > "p4", "old", "young"))


def reversed_in(table, name, rows=True):
    return table.assign(**{name: table[name] * np.where(rows, -1, 1)})


@given(targets=st.sampled_from([1, 2, 8, 20, 40, 160]), seed=st.integers(0, 99))
def test_any_number_of_targets(targets, seed):
    random, table = np.random.default_rng(seed), study(LEARN, seed=seed)
    rounds = [random.permutation(targets) * 360 / targets for _ in range(len(table) // targets)]
    table["target_angle"] = np.concatenate(rounds)
    assert_same(rf.read(table), table)
    stops(reversed_in(table, "hand_angle"), "in 6 of 6 people")


def test_one_group_or_a_large_minority():
    table = in_groups(study(LEARN, 9))
    wrong = reversed_in(table, "hand_angle", table["group"] == "young")
    stops(wrong, r'4 of 4 people of group young.*where = { group = \["young"\] }')
    assert_same(rf.read(wrong, rule=[{"where": {"group": "young"}, "flip": "hand_angle"}]), table)
    stops(wrong.drop(columns="group"), r"4 of 9 people \(p1, p2, p3, p4\)")


def field(counterbalanced):
    table = in_groups(
        study(LEARN / 6, 8, kind="force", noise=0.5, drift=0.05, counterbalanced=counterbalanced)
    )
    channel = table["trial"] % 5 == 0
    return table.assign(
        fb_mode=np.where(channel, "channel", "veridical"),
        compensation=(table["force"] - table["hand_angle"]).where(channel) / 20,
        hand_angle=table["hand_angle"].mask(channel),
    )


@pytest.mark.parametrize("name", ["hand_angle", "compensation"])
def test_a_force_may_have_either_gain_but_not_both(name):
    table = field(counterbalanced=False)
    for right in table, reversed_in(table, name), field(counterbalanced=True):
        assert_same(rf.read(right, unit="cm"), right)
    stops(
        reversed_in(table, name, table["group"] == "old"),
        f"{name} goes with group young's",
        unit="cm",
    )
    table = field(counterbalanced=True)
    always_positive = reversed_in(
        table, name, table.groupby("subject")["force"].transform("sum") < 0
    )
    stops(always_positive, "mix two conventions.*adaptation_positive", unit="cm")
    assert len(rf.read(always_positive, unit="cm", adaptation_positive=name)) == len(table)


@pytest.mark.parametrize("name", ["hand_report", "visual_report"])
def test_probes(name):
    """The signs that are taken to be right are those of the Bayesian learner."""
    schedule = rf.schedule(rf.block(40, probe_every=2), rf.block(100, rotation=30, probe_every=2))
    senses = {"visual_sd": 7, "proprio_sd": 9, "motor_sd": 3, "report_sd": 2, "report_bias": 0}
    drifts = {f"{sense}_drift_sd": 0.4 for sense in ("visual", "proprio", "motor")}
    values = senses | drifts | {"retention": 0.995, "bias": 0}
    table = rf.simulate("bayesian", schedule, values, subjects=8)
    table["group"] = np.where(table["subject"] > 4, "old", "young")
    rf.read(table)
    stops(reversed_in(table, name), f"{name} .* in 8 of 8 people")
    stops(reversed_in(table, name, table["group"] == "old"), f"{name} .* of group old")
