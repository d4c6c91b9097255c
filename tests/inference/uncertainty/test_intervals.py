import interval_coverage
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import chi2
from studies import TYPICAL, rebound, simulated

import reafference as rf
from reafference.inference.uncertainty.sandwich import sandwich_factors


def test_the_interval_of_a_mean_has_its_closed_form():
    trials = simulated("one-state", learning=0, state_sd=0)
    fit = rf.fit("one-state", trials, fix={"retention": 0, "learning": 0, "state_sd": 0})
    low, high = (
        fit.intervals(0.9, method="profile").set_index("parameter").loc["bias", ["low", "high"]]
    )
    hand = trials["hand_angle"]
    half = hand.std(ddof=0) * np.sqrt(np.expm1(chi2.ppf(0.9, 1) / len(hand)))
    assert (low, high) == pytest.approx((hand.mean() - half, hand.mean() + half), abs=0.005)


def test_refitting_at_either_end_loses_the_critical_amount():
    trials = simulated("two-state")
    fit = rf.fit("two-state", trials)
    intervals = fit.intervals(method="profile")
    assert list(intervals) == ["subject", "parameter", "low", "high", "status"]
    assert list(intervals["parameter"]) == list(fit.estimates)
    for row in intervals.itertuples():
        assert row.low < fit.table[row.parameter].item() < row.high
        for end in row.low, row.high:
            refit = rf.fit("two-state", trials, fix={row.parameter: end})
            assert fit.table["loglik"].item() - refit.table["loglik"].item() == pytest.approx(
                1.92, abs=0.05
            )


def test_intervals_usually_hold_the_truth():
    intervals = rf.fit("one-state", simulated("one-state", subjects=40), jobs=1).intervals(jobs=1)
    truth = intervals["parameter"].map(TYPICAL["one-state"])
    assert 0.88 < truth.between(intervals["low"], intervals["high"]).mean() < 0.99


def test_calibration_mends_the_plain_profile_where_there_is_little_noise():
    case = "two-state", rebound(), TYPICAL["two-state"] | {"state_sd": 0.06, "motor_sd": 0.9}, 40
    plain = interval_coverage.coverage(*case, method="profile", jobs=1)["held"]
    calibrated = interval_coverage.coverage(*case, jobs=1)
    assert plain["state_sd"] < 65 and calibrated["held"].min() >= 87
    assert calibrated.at["state_sd", "flagged"] > 90 and calibrated.at["motor_sd", "flagged"] < 20


@pytest.mark.parametrize("method", ["calibrated", "bootstrap"])
def test_where_the_likelihood_is_regular_every_method_agrees(method):
    trials = simulated("one-state", state_sd=0)
    fit = rf.fit("one-state", trials, fix={"state_sd": 0})
    plain, other = (
        fit.intervals(method=m, repeats=600)[["low", "high"]] for m in ("profile", method)
    )
    assert ((other - plain).abs().max(axis=1) < 0.12 * (plain["high"] - plain["low"])).all()


def test_an_optimum_on_a_bound_is_named_and_its_interval_is_one_sided():
    fit = rf.fit("one-state", simulated("one-state"), bounds={"learning": (0, 0.12)})
    assert fit.table[["learning", "status"]].iloc[0].tolist() == [0.12, "at bound: learning"]
    low, high = fit.intervals().set_index("parameter").loc["learning", ["low", "high"]]
    assert 0.08 < low < high == 0.12


def test_two_states_fitted_to_one_are_flagged_and_get_no_tight_interval():
    fit = rf.fit("two-state", simulated("one-state", subjects=20), jobs=1)
    flagged = fit.table["status"].str.contains(
        "not identified: fast_retention, fast_learning, slow_"
    )
    assert flagged.sum() >= 18
    first = rf.fit("two-state", simulated("one-state")).intervals().set_index("parameter")
    rates = first.filter(regex="fast|slow", axis=0)
    assert (rates["high"] - rates["low"] == 1).all()


def test_two_real_states_are_not_flagged():
    status = rf.fit("two-state", simulated("two-state", subjects=20), jobs=1).table["status"]
    assert status.str.contains("not identified").sum() <= 1


def test_least_squares_refuses_to_give_intervals():
    with pytest.raises(rf.InputError, match="method ml"):
        rf.fit("one-state", simulated("one-state"), method="lsq").intervals()


@pytest.mark.parametrize(("noise", "name"), [("uneven", "learning"), ("heavy", "motor_sd")])
def test_intervals_hold_when_the_noise_is_not_the_model_s(noise, name):
    case = "one-state", rebound(), TYPICAL["one-state"], 100
    plain, default = (
        interval_coverage.coverage(*case, method, jobs=1, noise=noise)["held"]
        for method in ("profile", "calibrated")
    )
    assert plain[name] < 87 and default.min() >= 89


def test_a_mean_s_interval_is_the_sandwich_s_where_noise_is_uneven():
    """This learner is a plain regression, so statsmodels has the answer."""

    @rf.learner("step", states={"x": rf.State("")}, parameters={"size": rf.offset("")})
    def step(state, p, trial, noise):
        trial.reach(p.size * trial.clamp)
        return {"x": state.x}

    trials = rf.schedule(rf.block(900, clamp=0), rf.block(100, clamp=1))
    trials["hand_angle"] = np.random.default_rng(0).normal(0, 1 + 2 * trials["clamp"])
    found = rf.fit(step, trials, jobs=1).intervals(jobs=1).set_index("parameter").loc["size"]
    robust = sm.OLS(trials["hand_angle"], sm.add_constant(trials["clamp"])).fit(cov_type="HC3")
    assert list(found[["low", "high"]]) == pytest.approx(list(robust.conf_int().iloc[1]), abs=0.03)


def test_intervals_are_seldom_widened_when_the_model_is_right():
    fit = rf.fit("one-state", simulated("one-state", subjects=80), jobs=1)

    def factors(problem, estimate):
        return sandwich_factors(problem, problem.space.locate(estimate[None])[0], 0.95)

    found = np.array(list(fit.for_people(factors, 1, "").values()))
    assert (found > 1).any(1).mean() < 0.15 and found.mean() < 1.02
