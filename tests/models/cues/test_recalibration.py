from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from studies import by_bic

import reafference as rf

PLACES = np.array([-20.0, 0, 20])
SENSES = {"visual_sd": 2.0, "auditory_sd": 3.0, "visual_growth": 0.12, "auditory_growth": 0.25}
SENSES |= {"report_sd": 1.0, "auditory_bias": 1.0, "width": 12.0, "retention": 0.98}
RATES = {
    "delta": 0.1,
    "weighted-delta": 0.1,
    "variance-weighted-delta": 0.005,
    "stochastic-delta": 0.1,
}
CUES = ["visual", "auditory"]


def params(rule):
    return SENSES | {"learning": RATES[rule]}


def session(rows, seed=0):
    """Single cues anywhere, and pairs whose light is one place to the right or on the sound."""
    random = np.random.default_rng(seed)
    kind, sound = random.integers(3, size=rows), random.integers(3, size=rows)
    light = np.where(kind == 2, np.minimum(sound + 1, 2), sound)
    cues = {"cue_visual": np.where(kind == 1, np.nan, PLACES[light])}
    return pd.DataFrame(
        cues | {"cue_auditory": np.where(kind == 0, np.nan, PLACES[sound]), "asked": "report"}
    )


def dense(rule, trials, choices=()):
    """Log density of the reports and of these choices, with everything as weights on the draws."""
    p, basis, choices = params(rule), np.eye(1 + 3 * len(trials)), iter(choices)
    maps, reports, log_probability = np.zeros((2, 3, len(basis))), [], 0.0
    for t, positions in enumerate(trials[[f"cue_{cue}" for cue in CUES]].to_numpy()):
        x, V = np.zeros((2, len(basis))), np.full(2, np.inf)
        for i in np.flatnonzero(~np.isnan(positions)):
            V[i] = p[f"{CUES[i]}_sd"] ** 2 + (p[f"{CUES[i]}_growth"] * positions[i]) ** 2
            mean = positions[i] + p.get(f"{CUES[i]}_bias", 0)
            x[i] = (
                mean * basis[0]
                + maps[i, list(PLACES).index(positions[i])]
                + V[i] ** 0.5 * basis[1 + 3 * t + i]
            )
        w, maps, paired = 1 / V / (1 / V).sum(), maps * p["retention"], np.isfinite(V).all()
        if paired and rule in ("delta", "stochastic-delta"):
            winner = V.argmin() if rule == "delta" else next(choices)
            log_probability += np.log(w[winner]) * (rule != "delta")
            w = np.eye(2)[winner]
        reports.append(w @ x + p["report_sd"] * basis[3 + 3 * t])
        for i in range(2 * paired):
            share = V[i] if rule == "variance-weighted-delta" else w[1 - i]
            spread = np.exp(-((PLACES - positions[i]) ** 2) / (2 * p["width"] ** 2))
            maps[i] += np.outer(spread, p["learning"] * share * (x[1 - i] - x[i]))
    kept = trials["report"].notna().to_numpy()
    weights = np.array(reports)[kept]
    gaussian = multivariate_normal(weights[:, 0], weights[:, 1:] @ weights[:, 1:].T)
    return log_probability + gaussian.logpdf(trials["report"][kept])


@pytest.mark.parametrize("rule", list(RATES)[:3])
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32 - 1))
def test_the_likelihood_matches_a_dense_gaussian(rule, seed):
    trials = rf.simulate(rule, session(60, seed), params(rule), seed=seed)
    trials.loc[::5, "report"] = np.nan
    assert rf.loglik(rule, trials, params(rule)).item() == pytest.approx(
        dense(rule, trials), abs=1e-8
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_stochastic_rule_s_likelihood_is_close_to_the_sum_over_every_choice(seed):
    rule = "stochastic-delta"
    trials = rf.simulate(rule, session(80, seed), params(rule), seed=seed)
    trials = trials[trials[["cue_visual", "cue_auditory"]].notna().all(axis=1).cumsum() <= 8]
    exact = logsumexp([dense(rule, trials, choices) for choices in product([0, 1], repeat=8)])
    assert rf.loglik(rule, trials, params(rule)).item() == pytest.approx(exact, abs=0.02)


def test_the_stochastic_rule_s_simulations_match_its_predictions():
    rule, plan = "stochastic-delta", session(40)
    found = rf.simulate(rule, plan, params(rule), subjects=8000).groupby("trial")["report"]
    exact = rf.predict(rule, plan, params(rule)).query("response == 'report'")
    assert_allclose(found.mean(), exact["curve"], atol=0.4)
    assert_allclose(found.std(), exact["sd"], rtol=0.05)


def test_a_later_report_shows_which_sense_taught_the_other():
    p = {"visual_sd": 0.3, "auditory_sd": 0.3, "learning": 0.5, "width": 1, "report_sd": 0.1}
    trials = pd.DataFrame(
        {"cue_visual": [20, np.nan, np.nan], "cue_auditory": 0.0, "report": [np.nan, np.nan, 10]}
    )
    second = {
        k: rf.states("stochastic-delta", trials, p, k).loc[1].set_index("state")
        for k in ("predicted", "smoothed")
    }
    assert list(second["predicted"]["mean"]) == pytest.approx([5, -5])
    assert list(second["smoothed"]["mean"]) == pytest.approx([10, 0], abs=0.1)


def test_a_map_adapts_locally_and_by_the_whole_change_between_its_places():
    pair = pd.DataFrame({"cue_visual": [13.3], "cue_auditory": [3.3]})
    tests = pd.DataFrame({"cue_auditory": [3.3, *np.linspace(-40, 40, 41)]})
    p = {"visual_sd": 1, "auditory_sd": 3, "learning": 0.5, "width": 12}
    trials = rf.simulate("delta", pd.concat([pair, tests], ignore_index=True), p, noise=False)
    shift = (trials["report_auditory"] - trials["cue_auditory"])[1:]
    assert shift[1] == pytest.approx(5)
    assert_allclose(shift, 5 * np.exp(-((tests["cue_auditory"] - 3.3) ** 2) / 288), atol=0.15)


@pytest.mark.parametrize("truth", RATES)
def test_fitting_tells_the_rules_apart_and_finds_the_rate(truth):
    known = {name: SENSES[name] for name in ("report_sd", "auditory_bias", "retention")}
    known |= {"visual_bias": 0, "visual_gain": 1, "auditory_gain": 1}
    trials = rf.simulate(truth, session(900), params(truth))
    analysis = rf.analyse(trials, list(RATES), fix=known, jobs=1)
    assert by_bic(analysis).index[0] == truth
    assert by_bic(analysis).iloc[1] > 6
    assert analysis[truth].table["learning"].item() == pytest.approx(RATES[truth], rel=0.3)
    assert analysis[truth].exact == (truth != "stochastic-delta")
