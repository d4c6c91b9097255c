"""Random effects, held-out prediction and predictive checks."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from studies import localisation, rebound, simulated

import reafference as rf


def test_certain_people_give_a_beta_posterior_and_an_exact_protection():
    evidence = pd.DataFrame([[0, -np.inf]] * 9 + [[-900, 0]] * 3, columns=["a", "b"])
    row, ahead = rf.random_effects(evidence).loc["a"], stats.beta.sf(0.5, 10, 4)
    alike = 0.5**12 / (0.5**12 + special.beta(10, 4))
    assert row.tolist() == pytest.approx(
        [10 / 14, ahead, (1 - alike) * ahead + alike / 2], abs=1e-4
    )


@given(st.integers(0, 1000))
def test_frequencies_are_near_those_of_every_assignment_of_people_to_models(seed):
    logs = np.random.default_rng(seed).normal(0, 6, (6, 3))
    assignments = np.array(list(product(range(3), repeat=6)))
    counts = 1 + np.eye(3)[assignments].sum(1)
    weights = special.softmax(logs[range(6), assignments].sum(1) + special.gammaln(counts).sum(1))
    table = rf.random_effects(pd.DataFrame(logs))
    assert table["frequency"].tolist() == pytest.approx(weights @ counts / 9, abs=0.05)
    draws = np.random.default_rng(0).dirichlet(9 * table["frequency"], 40_000)
    assert table["exceedance"].tolist() == pytest.approx(
        np.bincount(draws.argmax(1), minlength=3) / 40_000, abs=0.01
    )


def test_one_extreme_person_sways_the_sum_but_not_the_frequencies():
    evidence = pd.DataFrame({"a": [0.0] * 12, "b": [-4] * 11 + [500]})
    assert rf.random_effects(evidence).at["a", "protected"] > 0.95


def test_held_out_scores_are_forecasts_from_earlier_trials_alone():
    trials = simulated("one-state", rebound()[:280], subjects=2)
    expected = 0
    for first in range(140, 280, 28):
        seen, next_too = (trials[trials["trial"] <= last] for last in (first, first + 28))
        fit = rf.fit("one-state", seen)
        expected += (rf.loglik("one-state", next_too, fit.table) - fit.table["loglik"]).sum()
    table = rf.compare([rf.fit("one-state", trials)], held_out=True)
    assert table["held_out"].item() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("method", ["ml", "lsq"])
def test_held_out_prediction_finds_the_rebound(method):
    trials = simulated("two-state", subjects=6, state_sd=0.1)
    fits = [rf.fit(model, trials, method=method) for model in ("one-state", "two-state")]
    loser = rf.compare(fits, held_out=True).loc["one-state"]
    assert loser["delta_held_out"] > 2 * loser["error_held_out"] > 0


def test_a_night_that_no_earlier_trial_has_seen_is_not_scored():
    schedule = rf.schedule(rf.block(85, rotation=30), rf.night(), rf.block(15, rotation=30))
    trials = simulated("one-state", schedule, overnight=0.1, state_sd=0.1)
    with_night = rf.compare([rf.fit("one-state", trials)], held_out=True)["held_out"].item()
    assert with_night == pytest.approx(40 * stats.norm.logpdf(3, 0, 3), rel=0.15)


def test_the_true_model_passes_its_checks_and_the_best_of_bad_ones_fails():
    trials = simulated("two-state", subjects=24, state_sd=0.1)
    assert rf.fit("two-state", trials).checks()["passed"].all()
    checks = rf.fit("one-state", trials).checks().set_index("check")
    assert not checks.at["curve", "passed"] and checks.at["tails", "passed"]


@pytest.mark.parametrize(
    ("check", "spoil"),
    [
        ("autocorrelation", lambda trial, random: 4 * np.sin(2 * np.pi * trial / 4)),
        ("scatter", lambda trial, random: random.normal(0, 6 * (trial > 200))),
        ("tails", lambda trial, random: random.normal(0, 15 * (random.random(len(trial)) < 0.03))),
    ],
)
def test_each_check_sees_its_own_kind_of_misfit(check, spoil):
    trials = simulated("one-state", subjects=4)
    trials["hand_angle"] += spoil(trials["trial"], np.random.default_rng(0))
    assert not rf.fit("one-state", trials).checks().set_index("check").at[check, "passed"]


def test_an_observer_is_checked_against_its_own_mixture():
    trials = rf.simulate(
        "stochastic", localisation(400), {"visual_sd": 2, "auditory_sd": 3, "report_sd": 1}, 2
    )
    fix = {"visual_growth": 0, "auditory_growth": 0, "report_sd": 1, "lapse": 0}
    assert rf.fit("stochastic", trials, fix=fix).checks()["passed"].all()
    assert not rf.fit("minimum-variance", trials, fix=fix).checks()["passed"].all()


def test_a_report_says_when_nothing_could_be_held_out(tmp_path):
    trials = simulated("one-state", rebound()[:100], subjects=3).assign(
        part=lambda t: (t["trial"] - 1) // 10
    )
    rf.analyse(trials, rf.vary("one-state", bias="part"), tmp_path, held_out=True, intervals="none")
    assert "No trials could be held out" in (tmp_path / "report.html").read_text(encoding="utf-8")
