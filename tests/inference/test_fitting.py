import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import statsmodels_loglik
from scipy.optimize import minimize
from studies import CORE, TYPICAL, localisation, noiseless, rebound, simulated

import reafference as rf


@pytest.mark.parametrize("model", CORE)
def test_real_data_reach_the_best_known_optima(model, shared):
    trials = rf.read(shared / "reference/ruttle_varied.csv", outliers="keep")
    best = pd.read_csv(shared / "reference/ruttle_varied_best.csv").set_index(["model", "subject"])
    shortfall = best.loc[model, "loglik"] - rf.fit(model, trials, jobs=1).table["loglik"]
    assert shortfall.count() == 32
    assert shortfall.max() < 0.05


def rich_schedule():
    """Every disturbance and every kind of trial, so that every parameter is informed."""
    each = {"probe_every": 2}
    day = [
        rf.block(80, rotation=30, **each), rf.pause(), rf.block(20, rotation=-30, **each),
        rf.block(30, clamp=0, **each), rf.block(60, force=20, channel_every=4, **each),
        rf.block(20, feedback=False, **each), rf.block(50, proprio_shift=15, **each),
        rf.block(40, rotation=-30, **each),
    ]  # fmt: skip
    return rf.schedule(rf.block(20, **each), *day, rf.night(), *day, rf.night(), *day)


@pytest.mark.parametrize("model", CORE)
def test_each_model_recovers_its_own_parameters(model):
    truth = TYPICAL[model] | {"force_gain": 0.8, "compensation_gain": -0.5, "compensation_sd": 2}
    truth |= {} if model == "mle" else {"break_trials": 15}
    trials = rf.simulate(model, rich_schedule(), truth, subjects=16, seed=1)
    fit = rf.fit(model, trials, jobs=1)
    assert set(fit.estimates) == set(truth)
    assert (fit.table["loglik"] > rf.loglik(model, trials, truth)).all()
    assert fit.estimates.median().to_dict() == pytest.approx(truth, rel=0.25)
    for name in truth.keys() & {"retention", "slow_retention"}:
        assert 1 - fit.table[name].median() == pytest.approx(1 - truth[name], rel=0.25)


def test_an_independent_optimiser_on_statsmodels_finds_the_same_maximum():
    trials = simulated("one-state", rf.schedule(rf.block(20), rf.block(60, rotation=30)))
    row, names = (
        rf.fit("one-state", trials).table.iloc[0],
        ["retention", "learning", "state_sd", "motor_sd", "bias"],
    )
    table = trials.assign(force=0, break_before=False)

    def cost(values):
        return -statsmodels_loglik(
            "one-state", table, dict(zip(names, values, strict=True), force_gain=1)
        )

    peer = minimize(cost, [0.9, 0.2, 1, 2, 0], bounds=[(0, 1), (0, 1), (0, 9), (0.1, 9), (-9, 9)])
    assert row["loglik"] == pytest.approx(-peer.fun, abs=1e-4)
    assert_allclose(row[names].astype(float), peer.x, atol=0.01)


def test_the_table_counts_only_what_was_free_and_informed():
    trials = simulated("bayesian", subjects=2)
    fit = rf.fit("bayesian", trials, fix={"bias": 0}, bounds={"retention": (0.5, 0.9)})
    table, k = fit.table, 7
    assert not {"overnight", "report_sd", "report_bias", "force_gain"} & set(table)
    assert list(table.columns[-6:]) == ["loglik", "mse", "n", "aic", "bic", "status"]
    assert (fit.responses, fit.targets, table.index.name) == (("hand_angle",), "pooled", "subject")
    assert (table["bias"] == 0).all()
    assert table["retention"].between(0.5, 0.9).all()
    assert_allclose(table["loglik"], rf.loglik("bayesian", trials, table))
    assert_allclose(table["aic"], 2 * k - 2 * table["loglik"])
    assert_allclose(table["bic"], k * np.log(288) - 2 * table["loglik"])
    predicted = fit.predict()
    errors = (predicted["observed"] - predicted["curve"]) ** 2
    assert_allclose(table["mse"], errors.groupby(predicted["subject"]).mean())


def test_with_everything_fixed_a_fit_is_a_likelihood():
    trials, params = simulated("two-state"), TYPICAL["two-state"]
    row = rf.fit("two-state", trials, fix=params).table.iloc[0]
    assert row["loglik"] == pytest.approx(rf.loglik("two-state", trials, params).item())
    assert (row["aic"], row["status"]) == (-2 * row["loglik"], "ok")


@pytest.mark.parametrize(
    "fix", [{}, {"fast_retention": 0.995}, {"slow_learning": 0.4}, {"slow_retention": 0.5}]
)
def test_the_two_states_stay_in_order(fix):
    table = rf.fit("two-state", simulated("two-state", subjects=4), fix=fix).table
    assert (table["fast_retention"] <= table["slow_retention"]).all()
    assert (table["fast_learning"] >= table["slow_learning"]).all()


def test_people_are_fitted_as_if_alone_on_any_number_of_cores():
    plans = (
        rebound(),
        rf.schedule(rf.block(9), rf.night(), rf.block(50, rotation=-45), rf.night(), rf.block(30)),
    )
    people = [
        simulated("two-state", plans[n % 2], seed=n).assign(subject=f"p{n}") for n in range(5)
    ]
    alone = pd.concat(rf.fit("two-state", person).table for person in people)
    for jobs in 1, 2:
        together = rf.fit("two-state", pd.concat(people), jobs=jobs).table
        pd.testing.assert_frame_equal(together, alone[together.columns], check_exact=True)
    assert together["overnight"].isna().tolist() == [True, False, True, False, True]


def test_other_units_give_the_same_rates():
    degrees = simulated("two-state")
    metres = degrees.assign(**{name: degrees[name] / 500 for name in ("hand_angle", "rotation")})
    first, second = (rf.fit("two-state", table).estimates.iloc[0] for table in (degrees, metres))
    second[["state_sd", "motor_sd", "bias"]] *= 500
    assert_allclose(first, second, rtol=1e-3)


def test_people_without_enough_responses_get_a_status_and_the_rest_are_fitted():
    trials = simulated("two-state", subjects=4)
    kept = trials["subject"].map({1: 288, 2: 0, 3: 4, 4: 200}) > 288 - trials["trial"]
    fit = rf.fit("two-state", trials.assign(hand_angle=trials["hand_angle"].where(kept)))
    assert list(fit.table["status"][[2, 3]]) == ["no responses", "too few responses"]
    assert list(fit.table["n"]) == [288, 0, 4, 200]
    assert np.isfinite(fit.table.drop(columns="status").loc[[1, 4]]).all(axis=None)
    assert set(fit.states()["subject"]) == set(fit.intervals()["subject"]) == {1, 4}


@pytest.mark.parametrize("model", CORE)
def test_constant_and_noiseless_responses_are_named(model):
    plan = rebound()
    curve = noiseless(model, plan, TYPICAL[model])["hand_angle"]
    hands = {"zero": 0.0, "seven": 7.0, "smooth": curve}
    trials = pd.concat(plan.assign(subject=name, hand_angle=hand) for name, hand in hands.items())
    table = rf.fit(model, trials).table
    assert list(table["status"]) == ["constant responses"] * 2 + ["noiseless responses"]
    assert np.isfinite(table.drop(columns="status")).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": {"bais": 0}}, "Did you mean 'bias'"),
        ({"method": "lsqq"}, "Did you mean 'lsq'"),
        ({"targets": "seperate"}, "Did you mean 'separate'"),
        ({"responses": ["hand_report"]}, "Unknown response of two-state"),
        ({"responses": ["compensation"]}, "has no compensation"),
        ({"bounds": {"bias": (1, 0)}}, "must rise"),
        ({"bounds": {"bias": 3}}, "must be a pair"),
        ({"bounds": {"bias": (0, 1)}, "fix": {"bias": 0}}, "both fixed and bounded"),
        ({"fix": {"fast_retention": 0.9, "slow_retention": 0.8}}, "may not exceed"),
        ({"fix": {"slow_retention": 1.2}}, "from 0 to 1"),
        ({"average": "group"}, "method lsq"),
        ({"jobs": 0}, "jobs must be"),
        ({"efort": 2}, "Did you mean 'effort'"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.fit("two-state", simulated("two-state"), **options)


def test_a_table_without_responses_says_how_to_name_them():
    with pytest.raises(rf.InputError, match="--column hand_angle=NAME"):
        rf.fit("two-state", rebound())


def test_the_first_reach_s_singularity_is_not_mistaken_for_the_optimum():
    plan = rf.schedule(rf.block(40), rf.block(160, rotation=30))
    trials = simulated("one-state", plan, subjects=20, state_sd=1.5, motor_sd=1)
    table = rf.fit("one-state", trials, jobs=1).table
    assert table["motor_sd"].between(0.4, 1.6).all()
    assert_allclose(table["loglik"], rf.loglik("one-state", trials, table))
    singular = table.assign(bias=trials.groupby("subject")["hand_angle"].first(), motor_sd=1e-30)
    assert (rf.loglik("one-state", trials.groupby("subject").head(1), singular) > 60).all()


@pytest.mark.parametrize("method", ["ml", "lsq", "em"])
def test_a_row_of_an_earlier_fit_can_fix_every_parameter(method):
    trials = simulated("one-state")
    first = rf.fit("one-state", trials)
    again = rf.fit("one-state", trials, fix=first.estimates.iloc[0], method=method)
    assert again.table["mse"].item() == pytest.approx(first.table["mse"].item())


def test_people_who_were_not_fitted_are_not_simulated_or_predicted():
    trials = simulated("one-state", subjects=2)
    short = trials[(trials["subject"] == 1) | (trials["trial"] < 3)]
    again = rf.simulate("one-state", rebound(), rf.fit("one-state", short).table)
    assert set(again["subject"]) == {1}
    assert rf.fit("one-state", short[short["subject"] == 2]).predict().empty


def test_every_family_gives_the_same_result_in_worker_processes():
    senses = {"visual_sd": 2, "auditory_sd": 3, "report_sd": 1}
    cues = localisation(90, places=(0, 10), conflict=0)
    moves = pd.DataFrame({"duration": np.linspace(0.5, 3, 40), "force": 1.5})
    reaches = rf.schedule(rf.block(60, rotation=30), targets=[0, 45])
    for model, plan, params, targets in (
        ("competitive", cues, senses, None),
        ("weighted-delta", cues, senses | {"learning": 0.1, "width": 9}, None),
        ("dead-reckoning", moves, rf.preset("dead-reckoning", "calibrated"), None),
        ("one-state", reaches, TYPICAL["one-state"] | {"width": 40}, "generalise"),
    ):
        trials = rf.simulate(model, plan, params, subjects=2, targets=targets)
        alone, shared = (rf.fit(model, trials, targets=targets, jobs=n).table for n in (1, 2))
        pd.testing.assert_frame_equal(alone, shared, check_exact=True)


@pytest.mark.parametrize("model", ["two-state", "mle"])
def test_scipys_slsqp_reaches_the_same_optima(model, monkeypatch):
    trials = simulated(model, rebound(probe_every=4), subjects=4)
    usual = rf.fit(model, trials, jobs=1).table["loglik"]
    monkeypatch.setattr("reafference.inference.optimise.slsqp.BY_NLOPT", False)
    assert rf.fit(model, trials, jobs=1).table["loglik"].tolist() == pytest.approx(usual, abs=0.05)
