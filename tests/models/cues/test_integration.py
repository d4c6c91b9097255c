import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm
from studies import by_bic, localisation, simulated

import reafference as rf

RULES = ["minimum-variance", "competitive", "stochastic"]
SENSES = {"visual_sd": 2.0, "auditory_sd": 3.0, "report_sd": 1.0}
FULL = SENSES | {"visual_growth": 0.15, "auditory_growth": 0.05, "visual_bias": 0.5}
FULL |= {"auditory_gain": 0.8, "lapse": 0.04, "lapse_range": 50}
seeds = st.integers(0, 2**32 - 1)


def mixture(rule, row, p):
    """The estimate's components, straight from eqs. 6, 7, 13 and 15."""
    cues = {k[4:]: x for k, x in row.items() if k.startswith("cue_") and not np.isnan(x)}
    m = np.array([p.get(f"{c}_gain", 1) * x + p.get(f"{c}_bias", 0) for c, x in cues.items()])
    v = np.array([p[f"{c}_sd"] ** 2 + (p.get(f"{c}_growth", 0) * x) ** 2 for c, x in cues.items()])
    w = 1 / v / (1 / v).sum()
    return {
        "minimum-variance": [(1, w @ m, 1 / (1 / v).sum())],
        "competitive": [(1, m[v.argmin()], v.min())],
        "stochastic": list(zip(w, m, v, strict=True)),
    }[rule]


@pytest.mark.parametrize("rule", RULES)
@given(seed=seeds)
def test_pointing_to_three_cues_matches_scipy(rule, seed):
    random, p = np.random.default_rng(seed), FULL | {"touch_sd": 2.5}
    table = pd.DataFrame(
        random.normal(0, 12, (30, 4)), columns=["cue_visual", "cue_auditory", "cue_touch", "report"]
    )
    table.iloc[:, :2] = table.iloc[:, :2].mask(random.random((30, 2)) < 0.4)
    expected = 0
    for _, row in table.iterrows():
        density = sum(
            w * norm(m, (v + 1) ** 0.5).pdf(row["report"]) for w, m, v in mixture(rule, row, p)
        )
        expected += np.log(0.96 * density + 0.04 / 100 * (abs(row["report"]) <= 50))
    assert rf.loglik(rule, table, p).item() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_responses_on_one_trial_share_its_estimate(rule):
    row = {"cue_visual": 3.0, "cue_auditory": -2.0}
    parts = mixture(rule, row, FULL)

    def value(**responses):
        return np.exp(rf.loglik(rule, pd.DataFrame([row | responses]), FULL).item())

    both = sum(w * multivariate_normal([m, m], v + np.eye(2)).pdf([1, 2]) for w, m, v in parts)
    assert value(report_visual=1, report_auditory=2) == pytest.approx(0.96 * both + 0.04 / 100**2)
    right = sum(w * norm.cdf(m / v**0.5) for w, m, v in parts)
    assert value(right=0) == pytest.approx(0.96 * (1 - right) + 0.02)
    assert value(right_visual=1, right_auditory=0) == pytest.approx(0.01)

    def joint(x):
        return sum(w * norm(m, v**0.5).pdf(x) for w, m, v in parts) * norm(x, 1).pdf(0.5)

    assert value(report=0.5, right=1) == pytest.approx(0.96 * quad(joint, 0, 30)[0] + 0.02 / 100)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("response", ["report", "right"])
def test_simulated_moments_match_the_predicted(rule, response):
    plan = pd.DataFrame({"cue_visual": [0, np.nan, 4, 25], "cue_auditory": [np.nan, 2, -3, 20]})
    trials = rf.simulate(rule, plan.assign(asked=response), FULL, subjects=20_000)
    exact = rf.predict(rule, plan, FULL).query("response == @response")
    found = trials.groupby("trial")[response].agg(["mean", "std"])
    assert_allclose(found["mean"], exact["curve"], atol=0.03 * exact["sd"].max())
    assert_allclose(found["std"], exact["sd"], rtol=0.06, atol=0.005)


def test_a_cue_at_zero_is_a_cue():
    table = pd.DataFrame({"cue_visual": [0.0, np.nan], "cue_auditory": 13.0, "report": 0.0})
    assert list(rf.predict("minimum-variance", table, SENSES)["curve"]) == pytest.approx([4, 13])


def test_a_simulation_asks_what_the_table_asked():
    trials = rf.simulate("competitive", localisation(30), SENSES)
    assert (
        trials["report"].notna().equals(trials[["cue_visual", "cue_auditory"]].notna().all(axis=1))
    )
    assert trials["report_visual"].notna().equals(trials["cue_auditory"].isna())
    sides = trials.drop(columns="report").assign(
        right=(trials["report"] > 0).where(trials["report"].notna()).astype(float)
    )
    again = rf.simulate("stochastic", sides, SENSES)
    assert again[sides.columns].isna().equals(sides.isna())
    assert "report" not in again


@pytest.mark.parametrize("levels", [["high", "low"], [0.7, 0.25]])
def test_each_reliability_has_its_own_sd_and_all_are_recovered(levels):
    plan = localisation(3000).assign(reliability_visual=np.resize(levels, 3000))
    truth = {k: v for k, v in FULL.items() if k != "visual_sd"}
    truth |= {f"visual_sd[{levels[0]}]": 1.5, f"visual_sd[{levels[1]}]": 5}
    trials = rf.simulate("minimum-variance", plan, truth | {"report_sd": 2}, subjects=6)
    fit = rf.fit(
        "minimum-variance", trials, fix={"lapse_range": 50}, free=["gain", "bias", "growth"], jobs=1
    )
    median = fit.table.drop(columns="status").median()
    for name, value in (truth | {"report_sd": 2}).items():
        assert median[name] == pytest.approx(value, rel=0.25, abs=0.03), name
    tied = rf.fit("minimum-variance", trials[trials["subject"] == 1], fix={"visual_sd": 3})
    assert (tied.table.filter(like="visual_sd[") == 3).sum(axis=1).item() == 2


@pytest.mark.parametrize("truth", RULES)
@pytest.mark.parametrize("response", ["report", "right"])
def test_fitting_tells_the_rules_apart(truth, response):
    rows, places = (600, (-20, 0, 20)) if response == "report" else (3000, (-6, -3, 0, 3, 6))
    plan = localisation(rows, conflict=9, places=places).assign(asked=response)
    plan["reliability_visual"] = np.resize(["sharp", "blurred"], rows)
    trials = rf.simulate(truth, plan, SENSES | {"visual_sd[blurred]": 4.5}, subjects=2)
    analysis = rf.analyse(trials, RULES, jobs=1)
    assert by_bic(analysis).index[0] == truth
    assert by_bic(analysis).iloc[1] > 6
    assert not analysis[truth].settings.free


def test_where_vision_always_wins_only_known_pointing_noise_separates_capture_from_weighting():
    trials = rf.simulate("competitive", localisation(600), SENSES)

    def lead(**fix):
        fits = [rf.fit(rule, trials, fix=fix) for rule in ("competitive", "minimum-variance")]
        return (fits[0].table["loglik"] - fits[1].table["loglik"]).item()

    assert abs(lead()) < 2
    assert lead(report_sd=1) > 10


def test_a_model_of_another_kind_of_table_is_refused():
    with pytest.raises(rf.InputError, match="Models of those include bayesian"):
        rf.fit("stochastic", simulated("one-state"))
    with pytest.raises(rf.InputError, match="Models of those include minimum-variance"):
        rf.simulate("mle", localisation(9), {})
    with pytest.raises(rf.InputError, match="over the limit of 20"):
        rf.simulate("stochastic", localisation(90).assign(reliability_visual=range(90)), SENSES)


@given(seed=seeds, cues=st.integers(1, 5))
def test_the_plain_functions_are_generalised_least_squares(seed, cues):
    random = np.random.default_rng(seed)
    root = random.normal(size=(cues, cues))
    x, C = random.normal(size=cues), root @ root.T + 0.1 * np.eye(cues)
    white = np.linalg.inv(np.linalg.cholesky(C))
    expected = np.linalg.lstsq(white @ np.ones((cues, 1)), white @ x)[0].item()
    fused = rf.fuse_correlated(x, C)
    assert fused.estimate == pytest.approx(expected)
    assert fused.variance == pytest.approx(fused.weights @ C @ fused.weights)

    independent = rf.fuse(x, np.diag(C))
    assert_allclose(independent.weights, rf.fuse_correlated(x, np.diag(np.diag(C))).weights)
    assert independent.variance <= np.diag(C).min() * (1 + 1e-12)

    roots = random.normal(size=(cues, 2, 2))
    points, covariances = random.normal(size=(cues, 2)), roots @ roots.mT + 0.1 * np.eye(2)
    whites = np.linalg.inv(np.linalg.cholesky(covariances))
    stacked = whites.reshape(-1, 2)
    vector = rf.fuse_vectors(points, covariances)
    assert_allclose(
        vector.estimate, np.linalg.lstsq(stacked, (whites @ points[..., None]).ravel())[0]
    )
    assert_allclose(vector.variance, np.linalg.inv(stacked.T @ stacked))


def test_the_plain_functions_refuse_what_is_not_a_variance():
    with pytest.raises(rf.InputError, match="above 0"):
        rf.fuse([1, 2], [1, 0])
    with pytest.raises(rf.InputError, match="positive definite"):
        rf.fuse_correlated([1, 2], [[1, 2], [2, 1]])
    with pytest.raises(rf.InputError, match=r"shape \(2, 2, 2\)"):
        rf.fuse_vectors([[1, 2], [3, 4]], np.eye(2))


def test_positions_far_from_zero_are_not_taken_for_noiseless():
    trials = rf.simulate("minimum-variance", localisation(300) * 10 + 960, SENSES)
    assert "noiseless" not in rf.fit("minimum-variance", trials).table["status"].item()
