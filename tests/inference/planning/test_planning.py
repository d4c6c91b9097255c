"""Recovery and design."""

import numpy as np
import pandas as pd
import probes
import pytest
from people import population
from studies import TYPICAL, rebound

import reafference as rf

ONE = TYPICAL["one-state"]
STILL = {"retention": 0, "learning": 0, "state_sd": 0}
BASELINES = {"short": rf.schedule(rf.block(50)), "long": rf.schedule(rf.block(200))}


def test_expected_errors_of_a_mean_and_an_sd_have_their_closed_forms():
    plan = rf.design("one-state", BASELINES, ONE | STILL, fix=STILL)
    errors = plan.precision.set_index(["schedule", "parameter"])["error"]
    for name, n in ("short", 50), ("long", 200):
        assert errors[name].to_dict() == pytest.approx(
            {"motor_sd": 3 / np.sqrt(2 * n), "bias": 3 / np.sqrt(n)}, rel=0.1
        )
    assert plan.ranking["relative_error"].to_dict() == pytest.approx(
        {"long": 1, "short": 2}, rel=0.1
    )


def test_expected_errors_are_those_that_fits_make():
    errors = rf.design("one-state", rebound(), ONE).precision.set_index("parameter")["error"]
    made = rf.recover("one-state", rebound(), ONE, subjects=150).parameters.set_index("parameter")
    assert made["rmse"].to_dict() == pytest.approx(errors.to_dict(), rel=0.35)


def test_the_people_needed_are_those_of_a_t_tests_power():
    power = pytest.importorskip("statsmodels.stats.power")
    plan = rf.design(
        "one-state",
        BASELINES,
        ONE | STILL,
        fix=STILL,
        difference={"bias": 0.5},
        spread={"bias": 0.6},
        power=0.9,
    )
    for row, error in zip(
        plan.people.itertuples(), plan.precision.query("parameter == 'bias'")["error"], strict=True
    ):
        expected = power.TTestIndPower().solve_power(
            0.5 / np.hypot(0.6, error), power=0.9, alpha=0.05
        )
        assert row.people == pytest.approx(expected, abs=1.1)


def test_separation_is_the_divergence_to_the_nearest_rival():
    @rf.learner("drifting", states={"x": rf.State("time")}, parameters={"slope": rf.rate("drift")})
    def drifting(state, p, trial, noise):
        trial.reach(p.slope * state.x)
        return {"x": state.x + 1}

    plan = rf.design(
        [drifting, "one-state"], BASELINES["short"], ONE | STILL | {"slope": 0.2}, fix=STILL
    )
    table = plan.separation.set_index("true")
    expected = 25 * np.log(1 + np.var(0.2 * np.arange(50)) / 9)
    assert table.at["drifting", "separation"] == pytest.approx(
        expected, abs=3 * table.at["drifting", "error"]
    )
    assert table.at["one-state", "separation"] < 0.2


def test_probes_separate_the_bayesian_and_mle_learners_and_recovery_confirms_it():
    schedules = probes.schedules()
    ranking = rf.design(probes.MODELS, schedules, probes.PARAMS, jobs=1).ranking
    assert (
        ranking.index[0] == "probes"
        and ranking["margin"].tolist()[0] > 0 > ranking["margin"].tolist()[1]
    )
    assert probes.recovered(schedules["reaches"], 10, jobs=1)["bayesian"] <= 0.2
    assert min(probes.recovered(schedules["probes"], 10, jobs=1).values()) >= 0.7


def test_fitted_people_are_recovered_on_their_own_trials_with_their_own_settings():
    trials = rf.simulate("one-state", rebound(), population("one-state", 10))
    trials.loc[(trials["subject"] == 2) & (trials["trial"] > 3), "hand_angle"] = np.nan
    trials.loc[(trials["subject"] == 4) & (trials["trial"] > 64), "excluded_by_authors"] = True
    analysis = rf.analyse(trials, ["one-state", "two-state"], fix={"bias": 0.5})
    recovery = rf.recover(analysis, subjects=18)
    own = recovery.estimates.query("model == 'one-state'").pivot(
        index="subject", columns="parameter"
    )
    assert (
        own["true"]["learning"].tolist() == analysis["one-state"].estimates["learning"].tolist() * 2
    )
    assert "bias" not in own["true"]
    assert recovery.confusion.sum(axis=1).tolist() == pytest.approx([1, 1])
    assert (
        recovery.parameters.set_index(["model", "parameter"]).at[
            ("one-state", "motor_sd"), "correlation"
        ]
        > 0.8
    )
    pd.testing.assert_frame_equal(
        rf.recover(analysis, subjects=18, jobs=2).estimates, recovery.estimates
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rf.recover("one-state", rebound()), "no responses to fit"),
        (lambda: rf.recover("one-state", rebound(), {"lerning": 0.1}), "Did you mean 'learning'"),
        (
            lambda: rf.recover("one-state", rebound(), {"learning": 0.1}),
            "also needs a value for: retention",
        ),
        (lambda: rf.recover("one-state", rebound(), ONE, subjects=0), "subjects must be"),
        (lambda: rf.recover("one-state", rebound(), ONE, efort=2), "Did you mean 'effort'"),
        (
            lambda: rf.design("one-state", rebound(), ONE, difference={"learning": 0.1}),
            "Give their SD",
        ),
        (lambda: rf.design("one-state", rebound(), ONE, power=80), "between 0 and 1"),
        (lambda: rf.design("two-state", rebound(), preset="smith2006"), "--set motor_sd"),
        (
            lambda: rf.recover("two-state", rebound(), preset="smith2006", subjects=2),
            "without noise",
        ),
        (lambda: rf.design("one-state", [], ONE), "from 1 to 50 schedules"),
    ],
)
def test_an_incomplete_request_says_what_to_add(call, message):
    with pytest.raises(rf.InputError, match=message):
        call()


def test_a_hierarchy_of_groups_is_recovered_on_a_new_schedule_with_one_more_value_fixed():
    trials = rf.simulate("one-state", rebound(), population("one-state", 12))
    trials = trials.assign(group=trials["subject"] > 6, half=trials["trial"] > 144)
    fit = rf.fit(
        "one-state",
        trials,
        method="hierarchical",
        draws=50,
        fix={"bias": 0.5},
        vary={"learning": "half"},
    )
    schedule = rebound().assign(half=lambda t: t["trial"] > 100)
    estimates = rf.recover(fit, schedule, subjects=6, fix={"motor_sd": 3}).estimates
    assert set(estimates["parameter"]) == {
        "retention",
        "learning[False]",
        "learning[True]",
        "state_sd",
    }
    assert (
        estimates.query("parameter == 'retention'")["true"].tolist()
        == fit.table["retention"][::2].tolist()
    )


def test_least_squares_is_tried_on_people_whom_the_likelihood_fitted():
    trials = rf.simulate("one-state", rebound(), population("one-state", 3))
    table = rf.recover("one-state", trials, subjects=3, method="lsq").parameters
    assert table["parameter"].tolist() == ["retention", "learning", "bias"]


def test_a_schedule_gains_nothing_by_involving_one_more_parameter():
    brief = rf.schedule(rf.block(15, rotation=30), rf.night(), rf.block(15, rotation=30))
    assert (
        rf.design("one-state", {"brief": brief, "long": rebound()}, ONE).ranking.index[0] == "long"
    )
