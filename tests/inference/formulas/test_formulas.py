"""Formulas in likelihoods, separate fits, simulation and planning. The people are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from people import population
from scipy import stats
from scipy.special import expit, logit
from studies import TYPICAL, localisation, rebound

import reafference as rf
from reafference.inference.formulas.design_matrices import families
from reafference.inference.population.regression_effects import Regression

ONE = TYPICAL["one-state"]
PHASES = rf.schedule(
    *(rf.block(25, rotation=r, phase=k) for k in ("early", "late") for r in (30, 0, -30, 0))
)
FORMULA = "learning ~ group * phase + age"


def study(people=16, seed=0):
    """Patients relearn faster, and learning falls with age."""
    values, random = population("one-state", people, seed, spread=0.1), np.random.default_rng(seed)
    who = pd.DataFrame({"age": random.uniform(20, 80, people)}, values.index)
    who["group"] = np.where(who.index % 2, "control", "patient")
    early = logit(values["learning"]) - 0.02 * (who["age"] - 50)
    values["learning[early]"] = expit(early)
    values["learning[late]"] = expit(early + 0.6 * (who["group"] == "patient"))
    return rf.simulate(rf.vary("one-state", learning="phase"), PHASES, values, seed=seed).join(
        who, on="subject"
    )


@given(st.integers(0, 1000))
def test_slopes_on_each_link_have_the_likelihood_of_a_plain_filter(seed):
    random = np.random.default_rng(seed)
    schedule = PHASES[::4].drop(columns="trial")
    schedule = schedule.assign(x=random.normal(size=50), cue=random.permutation(["a", "b"] * 25))
    formulas = ["learning ~ phase * x + cue", "motor_sd ~ x", "bias ~ x"]
    slopes = ["learning:x", "learning:phase[late]:x", "learning:cue[b]", "motor_sd:x", "bias:x"]
    b = random.normal(0, 0.3, 5)
    params = ONE | {"learning[late]": 0.3} | dict(zip(slopes, b, strict=True))
    trials = rf.simulate("one-state", schedule, params, formula=formulas, seed=seed)
    mean = variance = expected = 0
    for row in trials.itertuples():
        late = row.phase == "late"
        change = (b[0] + b[1] * late) * row.x + b[2] * (row.cue == "b")
        rate = expit(logit(0.3 if late else ONE["learning"]) + change)
        hand = row.hand_angle - ONE["bias"] - b[4] * row.x
        spread = variance + (ONE["motor_sd"] * np.exp(b[3] * row.x)) ** 2
        expected += stats.norm.logpdf(hand, mean, np.sqrt(spread))
        mean, variance = mean + variance / spread * (hand - mean), variance - variance**2 / spread
        mean = ONE["retention"] * mean - rate * (hand + row.rotation)
        variance = ONE["retention"] ** 2 * variance + ONE["state_sd"] ** 2
    found = rf.loglik(rf.vary("one-state", *formulas), trials, params)
    assert found.item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "parameter", "schedule", "params"),
    [
        ("bayesian", "visual_sd", rebound()[50:100], TYPICAL["bayesian"]),
        ("minimum-variance", "visual_sd", localisation(60), {"visual_sd": 2, "auditory_sd": 5}),
    ],
)
def test_a_covariate_gives_each_person_their_own_value_from_the_start(
    model, parameter, schedule, params
):
    trials = rf.simulate(model, schedule, params, 3).assign(dose=lambda t: t["subject"] / 2)
    each = pd.DataFrame(params, [1, 2, 3])
    each[parameter] *= np.exp(0.4 * each.index / 2)
    sloped = rf.vary(model, f"{parameter} ~ dose")
    assert list(rf.loglik(sloped, trials, params | {f"{parameter}:dose": 0.4})) == pytest.approx(
        list(rf.loglik(model, trials, each))
    )


def test_vary_and_share_are_short_for_formulas():
    trials = study(6)
    short = rf.fit("one-state", trials, vary={"learning": ["phase", "group"]}, share="bias")
    long = rf.fit("one-state", trials, formula=["learning ~ phase * group", "bias ~ (0 | subject)"])
    assert long.table.equals(short.table)
    assert long.contrasts().equals(short.contrasts())


@pytest.fixture(scope="module")
def separate():
    return rf.fit("one-state", study(), formula=[FORMULA, "motor_sd ~ group"])


def test_separate_fits_have_the_effects_of_a_regression(separate):
    who = separate.trials.groupby("subject")[["group", "age"]].first()
    each = {k: logit(separate.table[f"learning[{k}]"]) for k in ("early", "late")}
    long = pd.concat([who.assign(phase=k, y=y) for k, y in each.items()])
    found = separate.effects().set_index(["parameter", "term"])
    expected = smf.ols("y ~ group * phase + age", long).fit().params
    expected = expected.rename(lambda term: term.replace("T.", ""))
    assert dict(found.loc["learning", "estimate"]) == pytest.approx(dict(expected))
    assert found.loc[("learning", "age"), "low"] < -0.02 < found.loc[("learning", "age"), "high"]

    control, patient = (own for _, own in np.log(separate.table["motor_sd"]).groupby(who["group"]))
    row = found.loc["motor_sd", "group[patient]"]
    assert row["p"] == pytest.approx(stats.ttest_ind(patient, control).pvalue)
    student = stats.ttest_1samp(separate.table["bias"], 0).confidence_interval()
    assert list(found.loc[("bias", "Intercept"), ["low", "high"]]) == pytest.approx(student)


def test_a_fit_with_slopes_is_stored_cut_down_and_repeated(tmp_path):
    trials = study(4)
    fit = rf.fit("one-state", trials, formula="learning ~ scale(trial) + age")
    assert fit.model.parameters["learning:scale(trial)"].meaning.startswith("change in logit")
    rf.save(fit, tmp_path / "fit.json")
    loaded = rf.load(tmp_path / "fit.json")
    assert loaded.effects().equals(fit.effects())
    assert loaded.predict().equals(fit.predict())
    assert rf.fit(fit.model, trials, **fit.options).effects().equals(fit.effects())
    half = trials[trials["trial"] <= 100]  # whose own mean and SD differ
    assert list(rf.predict(fit.model, half, fit.table)["curve"]) == pytest.approx(
        list(fit.predict().query("trial <= 100")["curve"])
    )


def test_a_lost_trial_needs_no_value_and_a_column_may_be_in_any_case():
    trials = study(3).assign(Load=lambda t: np.sin(t["trial"]))
    lost = trials["trial"] % 20 == 0
    trials.loc[lost, ["hand_angle", "Load"]] = np.nan
    filled = trials.assign(Load=trials["Load"].ffill())
    first, second = (rf.fit("one-state", t, formula="learning ~ load") for t in (trials, filled))
    assert first.table.equals(second.table)


def test_a_shared_parameter_may_follow_a_covariate():
    fit = rf.fit("one-state", study(8), formula="learning ~ center(age)", share="learning")
    assert fit.table["learning:center(age)"].nunique() == 1
    row = fit.effects().set_index("term").loc["center(age)"]
    assert row["estimate"] == pytest.approx(fit.table["learning:center(age)"].iloc[0])
    assert row["low"] < -0.02 < row["high"] < 0


def test_group_means_have_effects_too():
    trials = study(8)
    fit = rf.fit(
        "one-state", trials, method="lsq", average="group", formula="learning ~ group * phase"
    )
    row = fit.effects().set_index("term").loc["group[patient]:phase[late]"]
    assert 0 < row["low"] < 0.6 < row["high"]


def test_recovery_finds_a_covariates_effect_and_each_persons_value():
    schedule = study(12).drop(columns=["hand_angle", "simulated"])
    values = ONE | {"learning:center(age)": -0.03, "learning[late]": 0.25}
    formula = "learning ~ phase + center(age)"
    recovery = rf.recover("one-state", schedule, values, subjects=12, formula=formula)
    effects = recovery.effects.set_index("term")
    assert list(effects["true"]) == pytest.approx([logit(0.25) - logit(ONE["learning"]), -0.03])
    assert effects["true"].between(effects["low"] - 0.01, effects["high"] + 0.01).all()
    assert (recovery.parameters.set_index("parameter")["correlation"].dropna() > 0.8).sum() == 2


def test_design_gives_a_slopes_standard_error():
    schedule = PHASES.assign(x=np.resize([-1.0, 0, 1], len(PHASES)))
    schedules = {"narrow": schedule, "wide": schedule.assign(x=3 * schedule["x"])}
    plan = rf.design("one-state", schedules, ONE, formula="bias ~ x")
    errors = plan.precision.query("parameter == 'bias:x'").set_index("schedule")["error"]
    assert errors["narrow"] == pytest.approx(3 * errors["wide"], rel=0.05)
    trials = rf.simulate("one-state", schedule, ONE, 60)
    scatter = rf.fit("one-state", trials, formula="bias ~ x").table["bias:x"].std()
    assert errors["narrow"] == pytest.approx(scatter, rel=0.3)


def test_a_formula_serves_each_model_that_has_its_parameter():
    sloped = rf.Variant("sloped", "one-state", formula="learning ~ trial")
    analysis = rf.analyse(study(3), ["two-state", sloped], formula="motor_sd ~ phase")
    assert "motor_sd[late]" in analysis["two-state"].table
    assert {"motor_sd[late]", "learning:trial"} <= {*analysis["sloped"].table}


def test_unbalanced_designs_keep_their_error_rate():
    trials, random = study(8).assign(arm=lambda t: t["subject"] < 3), np.random.default_rng(0)
    trials["age"] = np.where(trials["subject"] == 8, 90, 20 + trials["subject"])
    fit = rf.fit("one-state", trials, formula=["bias ~ arm", "motor_sd ~ age"])
    _, _, _, by_age, by_arm = families(fit.model, fit.settings, fit.trials, fit.estimates.notna())
    for family, sds in (by_arm, np.where(np.arange(8) < 2, 1.5, 1)), (by_age, np.ones(8)):
        regression, rejected = Regression(family), 0
        for values in random.normal(0, sds, (1000, 8))[..., None]:
            variances, df = regression.across_people(values)
            t = abs(regression.effects(values)[1]) / np.sqrt(variances[1])
            rejected += t > stats.t.ppf(0.975, df[1])
        assert 0 < rejected < 80
    alone = rf.fit("one-state", trials.assign(arm=trials["subject"] == 3), formula="bias ~ arm")
    assert list(alone.effects().query("parameter == 'bias'")["p"].isna()) == [False, True]


def test_someone_whose_predictor_never_changes_says_nothing_of_its_slope():
    plan = study(6)
    plan["load"] = np.where(plan["subject"] > 3, np.sin(plan["trial"]), 2)
    options = {"formula": "bias ~ load"}
    fit = rf.fit(
        "one-state", rf.simulate("one-state", plan, ONE | {"bias:load": 3}, **options), **options
    )
    assert fit.effects().set_index("term").at["load", "estimate"] == pytest.approx(3, abs=0.5)


def test_an_empty_cell_of_a_factor_is_filled_or_refused():
    trials = study(4).assign(arm=lambda t: np.where(t["subject"] > 2, "a", "b"))
    options = {"formula": "learning ~ arm + phase"}
    trials.loc[7, "hand_angle"] = np.nan
    gappy = trials.copy()
    gappy.loc[3, "arm"] = gappy.loc[7, "phase"] = None
    first, second = (rf.fit("one-state", t, **options) for t in (trials, gappy))
    assert first.effects().equals(second.effects())
    gappy.loc[9, "phase"] = None
    with pytest.raises(rf.InputError, match=r"row 9.*'phase': the cell is empty"):
        rf.fit("one-state", gappy, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"formula": "learning ~ trial * age", "fix": {"learning": 0.2}},
            "its levels must be free",
        ),
        ({"formula": "learning ~ trial", "bounds": {"learning": (0, 2)}}, "from 0 to 1, not 2"),
        ({"formula": "learning ~ year + (0 | subject)"}, r"Write center\(year\)"),
        ({"formula": "learning ~ age + (age | subject)", "method": "hierarchical"}, "one value of"),
    ],
)
def test_what_would_change_a_formulas_meaning_is_refused(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.fit("one-state", study(4).assign(year=lambda t: 2000 + t["subject"]), **options)


def test_a_cues_sd_may_name_the_reliability_that_it_already_varies_by():
    plan = localisation(60).assign(reliability_visual=np.tile(["high", "low"], 30))
    trials = rf.simulate("minimum-variance", plan, {"visual_sd": 2, "auditory_sd": 5}, 4)
    trials["age"] = 20.0 + trials["subject"]
    fit = rf.fit("minimum-variance", trials, formula="visual_sd ~ reliability_visual + age")
    assert list(fit.effects().query("term == 'age'")["parameter"]) == [
        "visual_sd[high]",
        "visual_sd[low]",
    ]


def test_a_small_recovery_takes_people_from_every_group():
    plan = study(8).assign(group=lambda t: np.where(t["subject"] > 4, "p", "c"))
    values = ONE | {"learning[p]": 0.3}
    recovery = rf.recover("one-state", plan, values, subjects=4, formula="learning ~ group")
    assert recovery.effects["true"].item() == pytest.approx(logit(0.3) - logit(ONE["learning"]))
