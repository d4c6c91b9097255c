import calibration
import estimators
import numpy as np
import pandas as pd
import pytest
from people import population, short
from scipy import stats
from studies import TYPICAL, localisation, rebound

import reafference as rf

STILL = {"retention": 0, "learning": 0, "state_sd": 0, "motor_sd": 3}


@pytest.fixture(scope="module")
def biased():
    """Only a bias differs between people, which makes this a one-way random-effects model."""
    people = pd.DataFrame({"bias": np.random.default_rng(0).normal(0.5, 0.8, 40), **STILL})
    trials = rf.simulate("one-state", rf.schedule(rf.block(20, rotation=30)), people)
    return trials, rf.fit("one-state", trials, method="hierarchical", fix=STILL)


def on_a_grid(means, prior):
    """The posterior of the mean and the SD between people, and each person's density under them."""
    mean, sd = np.meshgrid(np.linspace(-1, 2, 301), np.linspace(0.005, 2, 200))
    each = stats.norm.pdf(means.to_numpy()[:, None, None], mean, np.sqrt(sd**2 + 9 / 20))
    width = (prior["high"] - prior["low"]) / 3.92
    weights = each.prod(0) * stats.norm.pdf(mean, 0, width) * stats.norm.pdf(sd, 0, prior["spread"])
    return mean, sd, each, weights / weights.sum()


def test_a_random_intercept_has_the_posterior_of_a_grid(biased):
    trials, fit = biased
    means, row = trials.groupby("subject")["hand_angle"].mean(), fit.population().squeeze()
    mean, sd, _, weights = on_a_grid(means, fit.priors().squeeze())
    for grid, names in (
        (mean, ["low", "mean", "high"]),
        (sd, ["spread_low", "spread", "spread_high"]),
    ):
        expected = np.quantile(grid, [0.025, 0.5, 0.975], weights=weights, method="inverted_cdf")
        assert list(row[names]) == pytest.approx(expected, abs=0.04)

    kept = sd**2 / (sd**2 + 9 / 20)
    shrunken = [(weights * (mean + kept * (own - mean))).sum() for own in means]
    assert fit.table["bias"].tolist() == pytest.approx(shrunken, abs=0.06)
    widths = fit.intervals().eval("high - low")
    assert widths.median() == pytest.approx(
        3.92 * np.sqrt((weights * kept).sum() * 9 / 20), rel=0.05
    )


def test_a_person_left_out_is_predicted_as_by_a_refit_on_the_grid(biased):
    trials, fit = biased
    hands = trials["hand_angle"].to_numpy().reshape(40, 20)
    _, _, each, weights = on_a_grid(pd.Series(hands.mean(1)), fit.priors().squeeze())
    within = (
        stats.norm.logpdf(hands, hands.mean(1)[:, None], 3).sum(1) + np.log(2 * np.pi * 9 / 20) / 2
    )
    expected = within - np.log((weights / each).sum((1, 2)))
    assert list(fit.posterior.people["loo"]) == pytest.approx(expected, abs=0.08)
    assert rf.compare([fit])["loo"].item() == pytest.approx(expected.sum(), abs=0.3)


def test_the_marginal_likelihood_is_a_dense_gaussians(biased):
    trials, fit = biased
    mean, sd = (fit.posterior.pooled(name).mean() for name in ("effect", "sd"))
    dense = stats.multivariate_normal(np.full(20, mean), 9 * np.eye(20) + sd**2)
    expected = dense.logpdf(trials["hand_angle"].to_numpy().reshape(40, 20))
    assert fit.table["loglik"].tolist() == pytest.approx(expected, abs=0.01)
    assert fit.table["bic"].sum() == pytest.approx(2 * np.log(40) - 2 * expected.sum(), abs=0.3)


def test_a_shared_noise_is_the_pooled_variance_within_people(biased):
    trials, _ = biased
    fix = {name: value for name, value in STILL.items() if name != "motor_sd"}
    table = rf.fit(
        "one-state", trials, method="hierarchical", fix=fix, share="motor_sd"
    ).population()
    row, pooled = (
        table.set_index("parameter").loc["motor_sd"],
        trials.groupby("subject")["hand_angle"].var().mean() ** 0.5,
    )
    assert (row["mean"], row["spread"]) == (pytest.approx(pooled, rel=0.01), 0)
    assert row["high"] - row["low"] == pytest.approx(
        2 * 2.02 * pooled / np.sqrt(2 * 40 * 19), rel=0.15
    )


def test_the_bayesian_learner_has_a_population_too():
    trials = rf.simulate("bayesian", rebound(probe_every=4), population("bayesian", 10))
    table = (
        rf.fit("bayesian", trials, method="hierarchical", draws=100)
        .population(0.99)
        .set_index("parameter")
    )
    assert pd.Series(TYPICAL["bayesian"])[table.index].between(table["low"], table["high"]).all()
    assert (table["high"] - table["low"])["visual_drift_sd"] < 0.3


def test_an_observers_reliabilities_are_contrasted_within_people():
    plan = localisation(150).assign(reliability_visual=np.tile(["high", "low"], 75))
    params = {"visual_sd[high]": 2, "visual_sd[low]": 6, "auditory_sd": 5}
    trials = rf.simulate("minimum-variance", plan, params, subjects=5)
    fix = {"report_sd": 0, "visual_growth": 0, "auditory_growth": 0}
    row = rf.contrast(
        "minimum-variance", trials, "visual_sd", "reliability_visual", fix=fix, draws=50
    ).squeeze()
    assert 2 < row["low"] < 4 < row["high"] < 6


def test_marginal_evidence_prefers_the_true_model_and_survives_storage(tmp_path):
    trials = rf.simulate("two-state", rebound(), population("two-state", 8))
    trials.loc[trials["subject"] == 3, "hand_angle"] = np.nan
    analysis = rf.analyse(trials, ["one-state", "two-state"], method="hierarchical", draws=100)
    assert analysis.best == "two-state"
    assert analysis.comparison["model"].tolist() == ["two-state", "one-state"]
    assert analysis["two-state"].table.loc[3, "status"] == "no responses"
    rf.save(analysis, tmp_path / "result.json")
    loaded = rf.load(tmp_path / "result.json")["two-state"]
    for ask in rf.Fit.population, rf.Fit.intervals:
        pd.testing.assert_frame_equal(ask(loaded), ask(analysis["two-state"]))
    with pytest.raises(rf.InputError, match="different methods"):
        rf.compare([analysis["one-state"], rf.fit("one-state", trials)])


def test_a_mean_that_nobody_informs_is_flagged():
    @rf.learner("product", states={}, parameters={"a": rf.rate("one"), "b": rf.rate("other")})
    def product(state, p, trial, noise):
        trial.reach(1e-4 * p.a + 10 * p.b)
        return {}

    trials = rf.simulate(product, rebound()[:30], {"a": 0.2, "b": 0.3, "motor_sd": 1, "bias": 0}, 6)
    fit = rf.fit(product, trials, method="hierarchical", fix={"bias": 0})
    table = fit.population().set_index("parameter")
    assert table.loc["a", "status"] == "not identified"
    assert table.loc["b", "status"] == "ok"
    assert fit.identifiability()["parameters"].tolist() == ["a"]


def test_the_likelihood_beats_least_squares_and_the_hierarchy_beats_both():
    ratio = estimators.likelihood_against_squares(100, jobs=1)["ratio"]
    assert (ratio[["fast_retention", "fast_learning"]] <= 0.9).all()
    assert (estimators.hierarchical_against_separate(100, jobs=1, draws=50)["ratio"] < 0.85).all()


def test_effects_that_are_nothing_are_seldom_found():
    assert pd.DataFrame([calibration.null(seed, 12, 50) for seed in range(6)]).sum(axis=None) <= 4


def test_a_population_against_its_bound_says_so():
    trials = rf.simulate("one-state", rebound(), population("one-state", 5))
    fit = rf.fit(
        "one-state", trials, method="hierarchical", bounds={"learning": (0, 0.05)}, draws=50
    )
    assert fit.table["status"].str.contains("at bound: learning").all()
    for table in fit.population(), fit.intervals():
        row = table.query("parameter == 'learning'").iloc[0]
        assert (row["high"], row["status"]) == (0.05, "at bound")


def test_a_noise_that_most_separate_fits_put_at_zero_is_no_trap():
    trials = rf.simulate("one-state", short(), population("one-state", 40, state_sd=0.35))
    assert (rf.fit("one-state", trials).table["state_sd"] == 0).mean() > 0.5
    table = rf.fit("one-state", trials, method="hierarchical", draws=50).population(0.99)
    row = table.set_index("parameter").loc["state_sd"]
    assert 0.03 < row["low"] < 0.35 < row["high"]


def test_a_population_that_presses_on_a_cap_stays_under_it_and_says_so():
    people = population("two-state", 6, fast_learning=0.05, slow_learning=0.15)
    fix = {k: TYPICAL["two-state"][k] for k in ("fast_retention", "slow_retention", "bias")}
    trials = rf.simulate("two-state", rebound(), people.assign(**fix))
    fit = rf.fit("two-state", trials, method="hierarchical", fix=fix, draws=50)
    table = fit.population().set_index("parameter")
    assert (fit.table["slow_learning"] <= fit.table["fast_learning"]).all()
    assert table.at["slow_learning", "mean"] <= table.at["fast_learning", "mean"]
    assert table.at["slow_learning", "status"] == "at bound"
