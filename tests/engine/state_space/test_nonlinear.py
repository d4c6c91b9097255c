"""Likelihoods of nonlinear rules: when they are exact, how close otherwise, and by particles."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import norm
from studies import CORE, TYPICAL, localisation, random_study

import reafference as rf

MOTOR = {"motor_sd": 3, "bias": 1}
GRID = np.linspace(-7, 7, 701)
WEIGHTS = norm.pdf(GRID) / norm.pdf(GRID).sum()


def declare(rule):
    """One state, whose next value is rule(x, cursor, noise)."""

    @rf.learner("own", states={"x": rf.State("adaptation")}, parameters={})
    def step(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": rule(state.x, cursor * trial.seen, noise)}

    return step


def pull(cursor):
    return -6 * np.tanh(cursor / 3)


# Learners that are nonlinear in the error, and in the hidden state.
IN_ERROR = declare(lambda x, cursor, noise: 0.9 * x + pull(cursor) + noise(1))
IN_STATE = declare(lambda x, cursor, noise: 4 * np.tanh(x) + noise(2))


def reaches(*hands, **options):
    return rf.schedule(rf.block(len(hands), **options)).assign(hand_angle=hands)


@pytest.mark.parametrize(
    ("model", "trials", "exact"),
    [
        (IN_ERROR, reaches(1, 2, 3), True),
        (IN_ERROR, reaches(1, np.nan, 3), False),
        (IN_ERROR, reaches(1, 2, np.nan), True),
        (IN_ERROR, reaches(1, np.nan, 3, clamp=5), True),
        (IN_ERROR, reaches(1, np.nan, 3, feedback=False), True),
        (IN_STATE, reaches(1, 2, 3), False),
        # Records fix this state, until one is lost.
        (declare(lambda x, cursor, noise: np.tanh(x) - cursor), reaches(1, 2, 3), True),
        (declare(lambda x, cursor, noise: np.tanh(x) - cursor), reaches(np.nan, 2, 3), False),
    ],
)
def test_exactness_is_judged_on_each_person_s_own_trials(model, trials, exact):
    found = rf.particle_loglik(model, trials, MOTOR, particles=100).iloc[0]
    assert found["exact"] == exact
    assert (found["se"] < 1e-12 and abs(found["error"]) < 1e-9) == exact


def after_a_lost_hand(second, third):
    """IN_ERROR's joint density of the next two hands, for each value of the lost first one."""
    x = pull(3 * GRID + 1)
    density = norm.pdf(second, x, 10**0.5)
    x = 0.9 * (x + (second - x) / 10) + pull(second + 1)
    return WEIGHTS * density * norm.pdf(third, x, (0.81 * 0.9 + 1 + 9) ** 0.5)


@pytest.mark.parametrize("second", [0, -5, 17])  # between the two likely places; at one; far out
def test_a_lost_error_is_integrated_out(second):
    trials = reaches(np.nan, second + 1, 3, rotation=1)
    expected = np.log(after_a_lost_hand(second, 2).sum())
    assert rf.loglik(IN_ERROR, trials, MOTOR).item() == pytest.approx(expected, abs=0.02)
    found = rf.particle_loglik(IN_ERROR, trials, MOTOR, particles=100_000).iloc[0]
    assert found["loglik"] == pytest.approx(expected, abs=4 * found["se"])
    assert 0 < found["se"] < 0.02


def test_states_and_reports_after_a_lost_error_have_the_rule_s_mean_and_spread():
    @rf.learner("own", states={"x": rf.State("")}, parameters={})
    def reporting(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": pull(cursor), "hand_report": pull(cursor) + noise(2)}

    pulls, trials = pull(3 * GRID + 1), reaches(np.nan, 0, rotation=1)
    mean = WEIGHTS @ pulls
    variance = WEIGHTS @ (pulls - mean) ** 2
    state = rf.states(reporting, trials, MOTOR, "predicted").iloc[1]
    assert (state["mean"], state["sd"] ** 2) == pytest.approx((mean, variance), rel=0.005)
    recorded = reaches(4.0, 0, rotation=1).assign(hand_report=1.0)
    report = rf.predict(reporting, recorded, MOTOR, responses=["hand_angle", "hand_report"]).iloc[1]
    assert (report["predicted"], report["sd"] ** 2) == pytest.approx(
        (mean, variance + 4), rel=0.005
    )

    # A recorded report says where the lost hand went.
    joint = WEIGHTS * norm.pdf(3, pulls, 2) * norm.pdf(-1, pulls, 3)
    found = rf.loglik(reporting, trials.assign(hand_report=[3, np.nan]), MOTOR).item()
    assert found == pytest.approx(np.log(joint.sum()), abs=0.02)


def test_the_smoother_passes_through_a_lost_error():
    def model(curve):
        return declare(lambda x, cursor, noise: 0.9 * x - 0.3 * curve(cursor) + noise(1))

    trials = reaches(1, 4, np.nan, -3, np.nan, np.nan, 2, 0, rotation=10)
    linear, nearly = model(lambda c: c), model(lambda c: 1e4 * np.tanh(c / 1e4))
    found, expected = (rf.states(m, trials, MOTOR)[["mean", "sd"]] for m in (nearly, linear))
    assert_allclose(found, expected, atol=1e-4)


def test_particles_follow_a_nonlinearity_in_a_hidden_state_and_know_their_error():
    trials, first = reaches(1, 2, 5), 2 * GRID
    joint = WEIGHTS * norm.pdf(1, first, 3) * norm.pdf(4, 4 * np.tanh(first), 13**0.5)
    expected = norm.logpdf(0, 0, 3) + np.log(joint.sum())
    copies = pd.concat(trials.assign(subject=k) for k in range(150))
    found = rf.particle_loglik(IN_STATE, copies, MOTOR, particles=1000)
    assert found["loglik"].mean() == pytest.approx(expected, abs=0.01)
    assert found["se"].mean() == pytest.approx(found["loglik"].std(), rel=0.2)
    # Here the filter only linearises, and the check shows it.
    assert found["error"].abs().min() > 0.1
    assert found.equals(rf.particle_loglik(IN_STATE, copies, MOTOR, particles=1000))


def test_choices_whose_probability_follows_the_error_match_a_sum_over_all_of_them():
    def probability(cursor):
        return 1 / (1 + np.exp(2 - abs(cursor) / 3))

    def rule(x, cursor, noise):
        jump, _ = noise.one_of([probability(cursor), 1 - probability(cursor)])
        return x - jump * cursor

    model = declare(rule)
    trials = rf.simulate(model, rf.schedule(rf.block(9, rotation=8)), MOTOR)
    hand = trials["hand_angle"].to_numpy() - 1
    jumps, cursor = np.array(list(product([0, 1], repeat=8))), hand[:-1] + 8
    x = np.insert(-np.cumsum(jumps * cursor, 1), 0, 0, axis=1)
    probabilities = np.where(jumps, probability(cursor), 1 - probability(cursor))
    expected = logsumexp(np.log(probabilities).sum(1) + norm.logpdf(hand, x, 3).sum(1))
    found = rf.particle_loglik(model, trials, MOTOR, particles=50_000).iloc[0]
    assert found["loglik"] == pytest.approx(expected, abs=4 * found["se"])
    assert 0 < found["se"] < 0.02


@pytest.mark.parametrize("model", CORE)
def test_particles_agree_with_the_exact_models(model):
    trials, params = random_study(model, seed=1)
    found = rf.particle_loglik(model, trials, params).iloc[0]
    assert found["loglik"] == pytest.approx(rf.loglik(model, trials, params).item(), abs=1e-9)
    assert found["exact"]


def test_particles_that_must_draw_every_state_agree_with_an_exact_model():
    p = TYPICAL["one-state"] | MOTOR
    # The maximum never binds, but the engine cannot know that.
    model = declare(
        lambda x, cursor, noise: np.maximum(0.97 * x, -1e9) - 0.15 * cursor + noise(0.8)
    )
    schedule = rf.schedule(rf.block(120, rotation=20), targets=[0, 90])
    trials = rf.simulate("one-state", schedule, p, targets="separate")
    trials.loc[::50, "hand_angle"] = np.nan
    found = rf.particle_loglik(model, trials, MOTOR, particles=20_000, targets="separate").iloc[0]
    expected = rf.loglik("one-state", trials, p, targets="separate").item()
    assert found["loglik"] == pytest.approx(expected, abs=4 * found["se"])
    assert 0.005 < found["se"] < 0.1


@pytest.mark.parametrize("model", ["relevance", "memory-of-errors", "premo", "pea"])
def test_lost_reaches_cost_the_rivals_little_accuracy(model):
    (preset,) = rf.MODELS[model].presets
    p = rf.preset(model, preset) | {"motor_sd": 4, "state_sd": 1}
    trials = rf.simulate(model, rf.schedule(rf.block(20), rf.block(40, rotation=30)), p)
    trials.loc[[9, 21, 22], "hand_angle"] = np.nan
    found = rf.particle_loglik(model, trials, p, particles=20_000).iloc[0]
    assert not found["exact"]
    assert abs(found["error"]) < 0.1
    assert found["se"] < 0.03


def test_a_surprise_after_a_lost_reach_in_real_data_is_scored_accurately(shared):
    trials = rf.read(Path(__file__).parents[2] / "trials/studies/ruttle2021.toml")
    trials = trials[trials["subject"] == "active/p20"]
    p = {"retention": 0.968, "learning": 0.376, "error_width": 4.454, "relevance": 0.999}
    p |= {"state_sd": 2.839, "motor_sd": 4.508, "bias": -0.68}
    assert abs(rf.particle_loglik("relevance", trials, p, particles=50_000)["error"].item()) < 0.1


def test_what_particles_cannot_do_is_refused():
    with pytest.raises(rf.InputError, match="particles must be a whole number"):
        rf.particle_loglik(IN_ERROR, reaches(1, 2), MOTOR, particles=5)
    with pytest.raises(rf.InputError, match="seed must be"):
        rf.particle_loglik(IN_ERROR, reaches(1, 2), MOTOR, seed=-1)
    p = {"visual_sd": 2, "auditory_sd": 4, "report_sd": 1}
    trials = rf.simulate("minimum-variance", localisation(20), p)
    with pytest.raises(rf.InputError, match="no hidden state"):
        rf.particle_loglik("minimum-variance", trials, p)
