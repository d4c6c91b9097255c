"""Curves, single trials and generalisation, and a model's beside them. Everyone is simulated."""

import numpy as np
import pandas as pd
import pytest
from studies import TYPICAL, simulated

import reafference as rf

QUIET = TYPICAL["one-state"] | {"bias": 0}


def irregular(people=8):
    """Catch trials lie at random, washouts end at different times, and directions alternate."""
    random, plans = np.random.default_rng(0), []
    for who in range(people):
        turn = 30 * (-1) ** who
        blocks = (
            rf.block(10),
            rf.block(40, rotation=turn),
            rf.block(20 + 4 * who),
            rf.block(30, rotation=turn),
        )
        plan = rf.schedule(*blocks).assign(subject=who)
        plan.loc[random.choice(np.arange(12, 48, 3), 4, replace=False), "fb_mode"] = "none"
        plans.append(plan)
    return simulated("one-state", pd.concat(plans), subjects=None)


def test_everyone_is_in_a_curve_whose_blocks_are_aligned():
    trials = irregular()
    curve = rf.learning_curves(trials)
    hands = [
        -((-1) ** who) * own["hand_angle"].to_numpy() for who, own in trials.groupby("subject")
    ]
    assert len(curve) == 10 + 40 + 34 + 30
    assert curve["mean"][:50].array == pytest.approx(np.mean([hand[:50] for hand in hands], 0))
    assert curve["mean"][-30:].array == pytest.approx(np.mean([hand[-30:] for hand in hands], 0))
    assert curve["sem"][-30:].array == pytest.approx(
        np.std([hand[-30:] for hand in hands], 0, ddof=1) / 8**0.5
    )


def test_the_models_curve_is_its_mean_over_the_same_trials():
    trials = irregular()
    fit = rf.fit("one-state", trials, jobs=1)
    axes = rf.figure(fit, "reaches").axes[0]
    (line,) = (line for line in axes.lines if line.get_label() == "one-state")
    curves = fit.predict().groupby("subject")["curve"]
    expected = np.mean([-((-1) ** who) * own.to_numpy()[:50] for who, own in curves], 0)
    assert axes.get_title("left") == "8 people"
    assert line.get_ydata()[:50] == pytest.approx(expected, abs=1e-4)


def test_every_group_is_drawn_on_one_scale_and_a_large_clamp_flattens_nothing():
    sizes = [45, 1, 10, 2, 3.5, 6, 15, 30]
    plans = [
        rf.schedule(rf.block(5), rf.block(30, clamp=size)).assign(
            subject=f"{size} {k}", group=str(size)
        )
        for size in sizes
        for k in range(2)
    ]
    trials = simulated("one-state", pd.concat(plans), subjects=None, learning=0.01)
    panels = rf.figure(rf.fit("one-state", trials, method="lsq", jobs=1), "reaches").axes[::2]
    assert [axes.get_title("left") for axes in panels] == [
        f"group {size}" for size in sorted(sizes)
    ]
    (limits,) = {axes.get_ylim() for axes in panels}
    assert limits[1] < 25


def test_uneven_cycles_give_way_to_rounds_of_the_targets():
    plan = rf.schedule(rf.block(8), rf.block(32, rotation=30), targets=[0, 90, 180, 270])
    trials = simulated("one-state", plan, subjects=4)
    odd = trials.assign(
        cycle=trials["cycle"].mask(trials["subject"] == 2, (trials["trial"] + 4) // 5)
    )
    pd.testing.assert_frame_equal(rf.learning_curves(odd), rf.learning_curves(trials))


def test_the_change_across_a_trial_and_its_slope():
    sizes = np.random.default_rng(0).choice([-4.0, -2, 0, 2, 4], 200)
    plan = pd.DataFrame({"rotation": np.stack([0 * sizes, sizes, 0 * sizes], 1).ravel()})
    values = QUIET | {"retention": 0, "learning": 0.3}
    trials = rf.simulate("one-state", plan, values | {"motor_sd": 0.01, "state_sd": 0}, subjects=2)
    hand = trials["hand_angle"].to_numpy()[:600]
    changes = rf.single_trial_change(trials).query("subject == 1").set_index("size")["change"]
    for size in -4, 2:
        assert changes[size] == pytest.approx((hand[2::3] - hand[::3])[sizes == size].mean())
    assert rf.measure(trials)["single-trial learning[rotation]"].array == pytest.approx(
        0.3, abs=0.03
    )


def test_generalisation_falls_with_distance_on_the_side_of_adaptation():
    plans = [
        rf.schedule(
            rf.block(40, rotation=turn, targets=[90]),
            rf.block(5, feedback=False, targets=[30, 60, 90, 120, 180]),
        ).assign(subject=turn)
        for turn in (-30, 30)
    ]
    values = QUIET | {"retention": 1, "width": 40}
    trials = rf.simulate("one-state", pd.concat(plans), values, targets="generalise", noise=False)
    found = rf.generalisation(trials).set_index(["subject", "distance"])["adaptation"]
    assert found[-30].index.tolist() == [-60, -30, 0, 30, 90]
    assert found[30].index.tolist() == [-90, -30, 0, 30, 60]
    distance = found.index.get_level_values("distance")
    assert found.array == pytest.approx(found[30, 0] * np.exp(-(distance**2) / 3200).array)


def test_a_true_models_measures_are_near_the_datas_and_a_wrong_ones_are_not():
    trials = simulated("two-state", subjects=20, state_sd=0.1)
    table = rf.model_measures([rf.fit(name, trials, jobs=1) for name in ("one-state", "two-state")])
    rebound = table[table["measure"] == "rebound"].set_index("model")
    assert rebound["observed"].array == pytest.approx(rf.measure(trials)["rebound"].mean())
    assert rebound.eval("low < observed < high").tolist() == [False, True]


def test_one_parameter_set_serves_groups_whichever_way_most_of_them_went():
    plans = [
        rf.schedule(rf.block(9), rf.block(30, clamp=size)).assign(
            subject=f"{size} {k}", group=abs(size)
        )
        for size in (3, -12)
        for k in range(2)
    ]
    trials = rf.simulate("one-state", pd.concat(plans), QUIET, noise=False)
    trials["hand_angle"] -= 2 * np.sign(trials.groupby("subject")["clamp"].transform("sum"))
    fit = rf.fit("one-state", trials, method="lsq", average="group", share="all", jobs=1)
    assert fit.table["mse"].max() < 1e-4
    table = rf.model_measures(fit)
    assert table["predicted"].array == pytest.approx(table["observed"].array, abs=0.01)
