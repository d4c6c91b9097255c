import numpy as np
import pandas as pd
import pytest
from studies import TYPICAL, noiseless, rebound, simulated

import reafference as rf

RATES = ["fast_retention", "fast_learning", "slow_retention", "slow_learning"]


@pytest.mark.parametrize(("model", "file"), [("one-state", "One"), ("two-state", "Two")])
def test_reaches_the_authors_stored_errors(model, file, shared):
    """Ruttle, 't Hart & Henriques (2021), active group."""
    folder = shared / "data/ruttle2021"
    wide = pd.read_csv(folder / "active_reaches.csv")
    trials = wide.melt("distortion", var_name="subject", value_name="hand_angle")
    trials = trials.assign(
        rotation=trials["distortion"], clamp=np.where(trials["distortion"].isna(), 0, np.nan)
    )
    stored = pd.read_csv(
        folder / f"{file} Rate Parameters for Active Reaches.csv", index_col="participant"
    )
    table = rf.fit(model, trials, method="lsq", fix={"bias": 0}, jobs=1).table
    excess = table["mse"] - stored["MSE"]
    assert excess.count() == 32
    assert excess.max() < 1e-6


def test_a_noiseless_curve_gives_back_its_rates():
    plan = rebound()
    trials = plan.assign(
        hand_angle=noiseless("two-state", plan, TYPICAL["two-state"])["hand_angle"]
    )
    fit = rf.fit("two-state", trials, method="lsq")
    expected = {name: TYPICAL["two-state"][name] for name in [*RATES, "bias"]}
    assert fit.estimates.iloc[0].to_dict() == pytest.approx(expected, abs=1e-4)
    assert fit.table[["loglik", "aic", "bic"]].isna().all(axis=None)
    total = fit.states().groupby("trial")["mean"].sum().to_numpy()
    assert total + 0.5 == pytest.approx(trials["hand_angle"], abs=1e-2)


def counterbalanced(people=20):
    def plan(turn):
        blocks = (
            rf.block(32),
            rf.block(160, rotation=turn),
            rf.block(16, rotation=-turn),
            rf.block(48, clamp=0),
        )
        return rf.schedule(*blocks, targets=[0, 90, 180, 270])

    plans = pd.concat(plan(30 * (-1) ** n).assign(subject=n, group="young") for n in range(people))
    return rf.simulate("two-state", plans, TYPICAL["two-state"] | {"bias": 0})


def test_group_means_are_aligned_then_averaged_by_cycle():
    trials = counterbalanced()
    trials["hand_angle"] = trials["hand_angle"].mask(
        np.random.default_rng(0).random(len(trials)) < 0.1
    )
    fit = rf.fit("two-state", trials, method="lsq", average="group")
    row = fit.table.loc["young"]
    assert row["n"] == 64
    assert row[RATES].to_dict() == pytest.approx(
        {k: TYPICAL["two-state"][k] for k in RATES}, rel=0.2
    )

    curve = fit.predict().set_index("trial")["curve"]
    errors = trials["hand_angle"] * (-1) ** trials["subject"] - trials["trial"].map(curve)
    assert row["mse"] == pytest.approx((errors.groupby(trials["cycle"]).mean() ** 2).mean())


def test_without_a_cycle_column_a_cycle_is_a_round_of_the_targets():
    trials = counterbalanced(2)
    fits = [
        rf.fit("one-state", t, method="lsq", average="cycle")
        for t in (trials, trials.drop(columns="cycle"))
    ]
    pd.testing.assert_frame_equal(fits[0].table, fits[1].table)
    assert list(fits[0].table["n"]) == [64, 64]


def test_people_whose_conditions_came_in_different_orders_are_not_averaged():
    trials = counterbalanced(3)
    late = trials["trial"] > trials["trial"].median()
    options = {"method": "lsq", "average": "group", "vary": {"learning": "hand"}}
    assert len(rf.fit("one-state", trials.assign(hand=late), **options).table) == 1
    with pytest.raises(rf.InputError, match=r"Subjects 0 and 2 \(young\) differ in a column"):
        rf.fit("one-state", trials.assign(hand=late ^ (trials["subject"] == 2)), **options)


def test_a_mean_does_not_mix_the_levels_that_a_parameter_varies_by():
    trials = counterbalanced(4)
    trials["hand"] = np.where(trials["subject"] < 2, "left", "right")
    options = {"method": "lsq", "average": "group", "vary": {"learning": "hand"}}
    with pytest.raises(rf.InputError, match="would mix the levels of 'hand'"):
        rf.fit("one-state", trials, **options)
    assert len(rf.fit("one-state", trials.assign(group=trials["hand"]), **options).table) == 2


def test_unequal_schedules_are_not_averaged():
    trials = counterbalanced(3)
    trials.loc[trials["subject"] == 2, "rotation"] *= 1.5
    with pytest.raises(rf.InputError, match=r"Subjects 0 and 2 \(young\) had different schedules"):
        rf.fit("two-state", trials, method="lsq", average="group")


def test_mean_reaches_do_not_fix_the_bayesian_learner_s_noise():
    status = rf.fit("bayesian", simulated("bayesian"), method="lsq").table["status"].item()
    assert "not identified" in status
    assert "bias" not in status


def test_groups_may_be_true_and_false():
    trials = simulated("one-state", subjects=4)
    trials["group"] = trials["subject"] > 2
    fit = rf.fit("one-state", trials, method="lsq", average="group")
    assert set(fit.intervals(repeats=20)["subject"]) == {False, True}
