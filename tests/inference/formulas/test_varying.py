"""Parameters that vary by a column, or that everyone shares."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from people import population
from scipy import optimize, stats
from studies import TYPICAL, localisation, rebound, simulated

import reafference as rf

ONE = TYPICAL["one-state"]
SAVINGS = rf.vary("one-state", learning="session")
TWO_DAYS = rf.schedule(*[rf.block(10), rf.block(60, rotation=30), rf.block(30), rf.night()] * 2)


def groups(each=8, **patients):
    people = population("one-state", each, 1), population("one-state", each, 2, **patients)
    trials = rf.simulate("one-state", rebound(), pd.concat(people, ignore_index=True))
    return trials.assign(group=np.where(trials["subject"] < each, "control", "patient"))


@given(st.integers(0, 1000))
def test_a_rate_by_condition_has_the_likelihood_of_a_plain_filter(seed):
    random = np.random.default_rng(seed)
    schedule = TWO_DAYS.drop(columns="session").assign(cue=random.choice(["b", "a"], len(TWO_DAYS)))
    rates = dict(zip("ab", random.uniform(0.05, 0.4, 2), strict=True))
    model, params = (
        rf.vary("one-state", learning="cue"),
        {f"learning[{k}]": rates[k] for k in rates},
    )
    trials = rf.simulate(model, schedule, ONE | params, seed=seed)
    mean = variance = expected = 0
    for row in trials.itertuples():
        hand, spread = row.hand_angle - ONE["bias"], variance + ONE["motor_sd"] ** 2
        expected += stats.norm.logpdf(hand, mean, np.sqrt(spread))
        mean, variance = mean + variance / spread * (hand - mean), variance - variance**2 / spread
        mean = ONE["retention"] * mean - rates[row.cue] * (hand + row.rotation)
        variance = ONE["retention"] ** 2 * variance + ONE["state_sd"] ** 2
    assert rf.loglik(model, trials, ONE | params).item() == pytest.approx(expected)


def test_a_learner_starts_from_the_parameters_of_its_own_first_level():
    trials = simulated("bayesian", rf.schedule(rf.block(30, rotation=30)), subjects=2)
    trials["drug"] = trials["subject"].map({1: "on", 2: "off"})
    params = TYPICAL["bayesian"] | {"visual_sd[on]": 9}
    both = rf.loglik(rf.vary("bayesian", visual_sd="drug"), trials, params)
    assert both[1] == pytest.approx(
        rf.loglik("bayesian", trials, TYPICAL["bayesian"] | {"visual_sd": 9})[1]
    )
    assert both[2] == pytest.approx(rf.loglik("bayesian", trials, TYPICAL["bayesian"])[2])


def test_an_observer_by_condition_is_its_conditions_apart():
    params = {"visual_sd": 2, "auditory_sd": 5, "report_sd": 1}
    plan = localisation(90).assign(load=np.tile(["high", "low", "low"], 30))
    model = rf.vary("minimum-variance", auditory_sd="load")
    trials = rf.simulate(model, plan, params | {"auditory_sd[high]": 9})
    apart = [
        (trials[trials["load"] == load], params | {"auditory_sd": sd})
        for load, sd in [("high", 9), ("low", 5)]
    ]
    assert rf.loglik(model, trials, params | {"auditory_sd[high]": 9}).item() == pytest.approx(
        sum(rf.loglik("minimum-variance", *part).item() for part in apart)
    )
    expected = pd.concat(rf.predict("minimum-variance", *part) for part in apart).sort_index(
        kind="stable"
    )
    pd.testing.assert_frame_equal(
        rf.predict(model, trials, params | {"auditory_sd[high]": 9}), expected
    )


def test_faster_relearning_is_one_call():
    people = population("one-state", 10)
    people["learning[2]"] = 1.5 * people["learning"]
    trials = rf.simulate(SAVINGS, TWO_DAYS, people)
    row = rf.contrast("one-state", trials, "learning", by="session", draws=100).squeeze()
    assert (row["level"], row["versus"]) == ("2", "1")
    assert 0 < row["low"] < people["learning"].mean() / 2 < row["high"] and row["p"] < 0.001

    separate = rf.fit("one-state", trials, vary={"learning": "session"})
    paired = stats.ttest_rel(separate.table["learning[2]"], separate.table["learning[1]"])
    found = separate.contrasts().squeeze()
    assert found[["low", "high", "p"]].tolist() == pytest.approx(
        [*paired.confidence_interval(), paired.pvalue]
    )
    assert (
        rf.compare([rf.fit("one-state", trials), separate]).index[0]
        == "one-state (learning by session)"
    )


def test_less_retention_in_patients_is_one_call_and_other_differences_do_not_leak_in():
    row = rf.contrast("one-state", groups(retention=0.9), "retention", draws=50).squeeze()
    assert (row["level"], row["versus"]) == ("patient", "control")
    assert row["low"] < -0.07 < row["high"] < 0
    assert (
        rf.contrast("one-state", groups(learning=0.3, motor_sd=6), "retention", draws=50)[
            "p"
        ].item()
        > 0.05
    )


def test_separate_fits_are_contrasted_by_welchs_test_with_holms_correction():
    fit = rf.fit("one-state", groups(retention=0.9))
    table = fit.contrasts(0.9).set_index("parameter")
    welch = stats.ttest_ind(fit.table["retention"][8:], fit.table["retention"][:8], equal_var=False)
    assert table.loc["retention", ["low", "high", "p"]].tolist() == pytest.approx(
        [*welch.confidence_interval(0.9), welch.pvalue]
    )
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    assert table["p_holm"].tolist() == pytest.approx(
        multitest.multipletests(table["p"], method="holm")[1]
    )


def test_a_bootstrap_across_people_is_near_students_interval():
    fit = rf.fit("one-state", simulated("one-state", subjects=30))
    row = fit.population().set_index("parameter").loc["motor_sd"]
    student = stats.ttest_1samp(fit.table["motor_sd"], 0).confidence_interval()
    assert [row["low"], row["high"]] == pytest.approx(student, abs=0.1 * np.ptp(student))
    assert row["spread_low"] < fit.table["motor_sd"].std() < row["spread_high"]


def test_a_shared_value_maximises_the_sum_of_everyones_fits():
    trials = rf.simulate("one-state", rebound(), population("one-state", 4))
    fit = rf.fit("one-state", trials, share="retention")
    best = optimize.minimize_scalar(
        lambda value: -rf.fit("one-state", trials, fix={"retention": value}).table["loglik"].sum(),
        bounds=(0.9, 1),
    )
    assert fit.table["retention"].tolist() == pytest.approx([best.x] * 4, abs=1e-4)
    assert fit.table["loglik"].sum() == pytest.approx(-best.fun, abs=0.01)
    assert fit.table["aic"].sum() == pytest.approx(2 * best.fun + 2 * (4 * 4 + 1), abs=0.02)
    assert "retention" not in set(fit.intervals()["parameter"])


def test_a_shared_means_interval_is_students_across_people():
    still = {"retention": 0, "learning": 0, "state_sd": 0, "motor_sd": 3}
    trials = rf.simulate("one-state", rebound(), population("one-state", 6).assign(**still))
    row = rf.fit("one-state", trials, fix=still, share="bias").population().squeeze()
    student = stats.ttest_1samp(trials.groupby("subject")["hand_angle"].mean(), 0)
    assert [row["low"], row["high"]] == pytest.approx(student.confidence_interval(), abs=1e-3)


def test_a_value_can_be_shared_within_each_group():
    fit = rf.fit(
        "one-state", groups(4, retention=0.9), share="retention", vary={"retention": "group"}
    )
    assert fit.table["retention"].nunique() == 2
    row = fit.contrasts().squeeze()
    assert row["difference"] == pytest.approx(np.diff(fit.table["retention"].unique()).item())
    assert row["low"] < -0.07 < row["high"]


def test_shared_ordered_rates_stay_in_order():
    table = rf.fit(
        "two-state", simulated("two-state", subjects=3), share=["slow_learning", "slow_retention"]
    ).table
    assert (table["fast_learning"] >= table["slow_learning"]).all()
    assert table["slow_retention"].tolist() == pytest.approx([0.99] * 3, abs=0.01)


def test_group_means_are_bootstrapped_across_people(tmp_path):
    fit = rf.fit("one-state", groups(retention=0.9), method="lsq", average="group")
    rf.save(fit, tmp_path / "fit.json")
    intervals = rf.load(tmp_path / "fit.json").intervals().set_index(["parameter", "subject"])
    assert (
        intervals.loc[("retention", "patient"), "low"]
        < 0.9
        < intervals.loc[("retention", "patient"), "high"]
    )
    row = fit.contrasts().set_index("parameter").loc["retention"]
    assert row["low"] < -0.07 < row["high"] < 0 and row["p"] < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"lerning": "group"}}, "Did you mean 'learning'"),
        ({"vary": {"learning": "grup"}}, "Did you mean 'group'"),
        ({"vary": {"learning": "trial"}}, "288 levels, over the limit of 20"),
        ({"vary": {"learning": "session"}}, "has one level"),
        ({"share": "bias", "fix": {"bias": 0}}, "both fixed and shared"),
        ({"share": "bias", "method": "em"}, "need method ml"),
        ({"method": "hierarchical"}, "Only 2 of the people whose group is 'control'"),
    ],
)
def test_impossible_requests_name_the_remedy(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.fit("one-state", groups(2), **options)


def test_a_column_within_people_needs_a_refit():
    with pytest.raises(rf.InputError, match="Refit with vary"):
        rf.fit("one-state", rf.simulate("one-state", TWO_DAYS, ONE, 2)).contrasts(by="session")


@pytest.mark.parametrize(
    "options", [{}, {"share": "bias"}, {"method": "hierarchical", "draws": 50}]
)
def test_someone_with_constant_responses_counts_in_no_mean_or_comparison(options):
    trials = groups(4)
    broken = trials.assign(hand_angle=trials["hand_angle"].mask(trials["subject"] == 0, 0))
    with_them, without = (
        rf.fit("one-state", t, **options) for t in (broken, trials.query("subject > 0"))
    )
    pd.testing.assert_frame_equal(with_them.population(), without.population())
    pd.testing.assert_frame_equal(rf.compare([with_them]), rf.compare([without]))


def test_levels_keep_their_own_text():
    schedule = rebound().assign(cue=np.resize(["a[1]", "a[2]", ""], 288))
    table = rf.contrast(
        "one-state", rf.simulate("one-state", schedule, ONE, 3), "learning", "cue", method="ml"
    )
    assert list(zip(table["level"], table["versus"], strict=True)) == [
        ("a[2]", "a[1]"),
        ("blank", "a[1]"),
        ("blank", "a[2]"),
    ]


def test_a_contrast_takes_further_conditions_and_says_when_there_is_none():
    trials = groups(3).assign(half=lambda t: t["trial"] > 144)
    table = rf.contrast(
        "one-state", trials, "learning", vary={"learning": "half"}, share="bias", draws=50
    )
    assert table["parameter"].tolist() == ["learning[False]", "learning[True]"]
    with pytest.raises(rf.InputError, match="not fixed"):
        rf.contrast("one-state", trials, "bias", fix={"bias": 0}, draws=50)


def test_what_a_hierarchy_shares_is_one_value_and_its_test_allows_for_real_differences():
    trials = groups(6)
    assert (
        rf.fit("one-state", trials, method="hierarchical", share="motor_sd", draws=50)
        .table["motor_sd"]
        .nunique()
        == 1
    )
    shared, free = (
        rf.contrast("one-state", trials, "motor_sd", share=s, draws=100).squeeze()
        for s in ("motor_sd", ())
    )
    assert shared["high"] - shared["low"] > 0.8 * (free["high"] - free["low"])


def test_three_people_get_no_tighter_interval_than_students():
    fit = rf.fit("one-state", simulated("one-state", subjects=3))
    row, values = fit.population().set_index("parameter").loc["bias"], fit.table["bias"]
    assert [row["low"], row["high"]] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), rel=0.05
    )
    assert row["spread_high"] == pytest.approx(6.285 * values.std(), rel=0.001)


def test_many_groups_are_each_set_against_the_first(tmp_path):
    trials = simulated("one-state", rebound()[50:100], subjects=44).assign(
        group=lambda t: t["subject"] % 22
    )
    table = rf.analyse(trials, "one-state", tmp_path, intervals="none")["one-state"].contrasts()
    assert len(table) == 5 * 21 and set(table["versus"]) == {"0"}


def test_several_columns_act_as_one_that_holds_their_combinations(tmp_path):
    trials = simulated("one-state", subjects=4)
    trials = trials.assign(
        hand=np.where(trials["trial"] % 2, "left", "right"),
        dose=trials["trial"] // 20 % 2,
        age=np.where(trials["subject"] > 2, "old", "young"),
    )
    trials["cell"] = trials["hand"] + ":" + trials["dose"].astype(str)
    by_hand = rf.fit("one-state", trials, vary={"learning": "cell"}, jobs=1)
    for columns in ["hand", "dose"], "hand:dose", ["hand", "age", "dose"]:
        fit = rf.fit("one-state", trials, vary={"learning": columns}, jobs=1)
        assert fit.table.equals(by_hand.table)
    assert set(fit.contrasts().query("parameter.str.startswith('learning')")["by"]) == {
        "hand:dose",
        "age",
    }
    rf.save(fit, tmp_path / "fit.json")
    assert rf.load(tmp_path / "fit.json").predict().equals(fit.predict())
    with pytest.raises(rf.InputError, match="Did you mean 'dose'"):
        rf.fit("one-state", trials, vary={"learning": ["hand", "doze"]})
