"""The search on simulated people: nested models, rival optima and vast bounds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from people import short
from studies import CORE, TYPICAL, localisation, simulated

import reafference as rf
from reafference.inference.dataset import Dataset
from reafference.inference.optimise.multistart import Search
from reafference.inference.optimise.nesting import embedded
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.unit_cube import Space
from reafference.inference.settings import Settings

SLACK = 2e-3


def logliks(model, trials, **options):
    return rf.fit(model, trials, jobs=1, **options).table["loglik"]


def halves(trials):
    return trials.assign(half=trials["trial"] > trials["trial"].median())


@pytest.mark.parametrize(
    "model", ["two-state", "two-state-aim", "relevance", "pea", "causal-selection", "varied"]
)
def test_a_nested_model_has_the_same_likelihood_inside_the_fuller_one(model):
    if model == "causal-selection":
        truth = {"visual_sd": 2, "auditory_sd": 5, "report_sd": 1}
        trials = rf.simulate("minimum-variance", localisation(40), truth)
    else:
        trials = halves(simulated("one-state", short()))
    dataset = Dataset(rf.vary("two-state", bias="half") if model == "varied" else model, trials)
    (case,) = (case for case in dataset.model.nested if case.model)
    fuller, simpler = (
        Problem(each, Settings("ml", dataset.responses), dataset.people[1], False)
        for each in (dataset.model, case.model)
    )
    best = simpler.optima()[0]
    point = embedded(fuller.space, case, simpler.space, best.point)
    assert fuller.objective_at(point[None])[0] == pytest.approx(best.objective, abs=0.02)


@pytest.mark.parametrize(
    "person", [{"learning": 0.01}, {"state_sd": 3, "motor_sd": 1}], ids=["weak", "noisy"]
)
def test_no_learner_ends_below_one_nested_in_it(person):
    trials = halves(simulated("one-state", short(), subjects=40, seed=1, **person))
    one = logliks("one-state", trials)
    assert (logliks("two-state", trials) > one - SLACK).all()
    assert (logliks("one-state", trials, vary={"learning": "half"}) > one - SLACK).all()
    assert (one > logliks("one-state", trials, fix={"state_sd": 0}) - SLACK).all()


def test_nesting_holds_for_least_squares_and_under_constraints():
    trials = halves(simulated("one-state", short(), subjects=20, seed=2, learning=0.02))
    options = {"method": "lsq", "fix": {"bias": 0}, "jobs": 1}
    one = rf.fit("one-state", trials, **options).table["mse"]
    for fuller in "two-state", rf.vary("one-state", retention="half", bias="half"):
        table = rf.fit(fuller, trials, **options).table
        assert (table["mse"] < one * (1 + 1e-9)).all()
        assert (table.filter(like="bias") == 0).all(axis=None)


@pytest.mark.parametrize("p_common", [0, 1])
def test_a_causal_observer_ends_no_lower_than_its_special_cases(p_common):
    rates = np.random.default_rng(p_common).choice([8.0, 12, 16], (240, 2))
    schedule = pd.DataFrame(rates, columns=["cue_visual", "cue_auditory"])
    schedule = schedule.assign(buttons="8 12 16", asked=["report_visual", "report_auditory"] * 120)
    truth = {"visual_sd": 4, "auditory_sd": 2, "prior_mean": 12, "prior_sd": 5}
    trials = rf.simulate("causal-matching", schedule, truth | {"p_common": p_common}, seed=3)
    fix = {"lapse": 0}
    free = logliks("causal-selection", trials, fix=fix)[1]
    assert free > logliks("causal-selection", trials, fix=fix | {"p_common": p_common})[1] - SLACK
    assert free > logliks("minimum-variance", trials, fix=fix)[1] - 0.02


def test_an_extended_observer_ends_no_lower_than_the_classic_one():
    truth = {"visual_sd": 4, "auditory_sd": 4.2, "report_sd": 1}
    trials = rf.simulate("stochastic", localisation(90), truth, subjects=3)
    extended = logliks("stochastic", trials, free=["growth", "bias"])
    assert (extended > logliks("stochastic", trials) - SLACK).all()


def test_least_squares_beats_a_fine_grid_where_one_state_has_two_optima():
    """Two-rate people leave one state the choice of following either rate."""
    random = np.random.default_rng(5)
    people = pd.DataFrame({"fast_learning": random.uniform(0.3, 0.9, 60)}, range(1, 61))
    people = people.assign(fast_retention=random.uniform(0, 0.4, 60), slow_retention=1)
    people = people.assign(slow_learning=random.uniform(0.005, 0.04, 60), state_sd=0.5)
    schedule = rf.schedule(rf.block(20), rf.block(80, rotation=30), rf.block(30, clamp=0))
    trials = rf.simulate("two-state", schedule, people.assign(motor_sd=5, bias=0))
    hands = trials["hand_angle"].to_numpy().reshape(60, -1)

    grid = np.meshgrid(1 - np.geomspace(1e-4, 1, 80), np.geomspace(1e-3, 1, 80))
    retention, learning = np.reshape(grid, (2, -1))
    curves = np.zeros((130, len(learning)))
    for n in range(20, 129):
        curves[n + 1] = retention * curves[n] - learning * (curves[n] + 30) * (n < 100)
    least = [(hand[:, None] - curves).var(0).min() for hand in hands]  # the mean is the bias
    assert (rf.fit("one-state", trials, method="lsq", jobs=1).table["mse"] < least).all()


def test_hops_leave_an_optimum_that_every_start_reaches():
    def objective(points):
        x, y = points.T
        return np.logaddexp(-200 * (x - 0.3) ** 2, 3 - 2e3 * (x - 0.97) ** 2) - 900 * (y - x) ** 2

    found = Search(objective)
    found.multistart([((np.full(2, 0.1), np.full(2, 0.6)), 8)])
    assert_allclose(found.best.point, 0.3, atol=0.01)
    found.hop(np.ones(2, bool), effort=1)
    assert_allclose(found.finished()[0].point, 0.97, atol=0.001)


@pytest.mark.parametrize("model", CORE)
@pytest.mark.parametrize("far", [1e6, 1e300, np.inf])
def test_vast_bounds_cost_nothing(model, far):
    trials = simulated(model, short(), subjects=3, seed=4)
    bounds = {k: (0, far) for k in TYPICAL[model] if k.endswith("_sd")} | {"bias": (-far, far)}
    assert (logliks(model, trials, bounds=bounds) > logliks(model, trials) - SLACK).all()


def test_infinite_bounds_leave_estimates_and_intervals_as_they_were(tmp_path):
    trials = simulated("one-state", subjects=6, seed=5)
    bounds = dict.fromkeys(["bias", "retention", "motor_sd"], (-np.inf, np.inf))
    for options in {}, {"method": "hierarchical", "draws": 50}, {"share": "bias"}:
        usual, wide = (
            rf.fit("one-state", trials, bounds=b, jobs=1, **options) for b in ({}, bounds)
        )
        for one in usual.population(), usual.intervals(jobs=1):
            other = wide.population() if "mean" in one else wide.intervals(jobs=1)
            ends = ["low", "high"]
            assert (other[ends] - one[ends]).abs().max(axis=1).lt(0.2 * (one.high - one.low)).all()
        rf.save(wide, tmp_path / "wide.json")
        assert rf.load(tmp_path / "wide.json").settings.bounds == wide.settings.bounds


def test_wider_bounds_reach_beyond_the_usual_range():
    def drifting(gain):
        @rf.learner("own", states={"x": rf.State("")}, parameters={"gain": gain}, starts=1)
        def step(state, p, trial, noise):
            _hand, cursor = trial.reach(command=state.x)
            return {"x": state.x - p.gain / 1000 * cursor}

        return step

    modest, endless = rf.Parameter("", (0, 2)), rf.Parameter("", (-np.inf, np.inf))
    trials = rf.simulate(drifting(modest), short(), {"gain": 300, "motor_sd": 0.5, "bias": 0})
    for gain, bounds in (
        (modest, {"gain": (0, np.inf)}),
        (modest, {"gain": (50, 1e9)}),
        (endless, {}),
    ):
        fitted = rf.fit(drifting(gain), trials, bounds=bounds, jobs=1).estimates["gain"]
        assert fitted[1] == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_an_axis_is_monotone_and_invertible_for_any_bounds(seed):
    random, declared = np.random.default_rng(seed), rf.MODELS["one-state"].parameters
    ranges = {"bias": (-(10 ** random.uniform(-2, 15)), 10 ** random.uniform(-2, 15))}
    ranges["state_sd"] = tuple(np.sort(10 ** random.uniform(-3, 15, 2)))
    space = Space({name: declared[name] for name in ranges}, {"hand_angle": 7.0}, ranges)
    points = np.linspace([0, 0], [1, 1], 101)
    values = space.values(points)
    assert (np.diff(values, axis=0) > 0).all()
    assert_allclose(values[[0, -1]].T, list(ranges.values()))
    assert_allclose(space.locate(values), points, atol=1e-7)


def test_a_search_ends_where_no_likelihood_is_finite():
    trials, fix = simulated("one-state", short(), subjects=2), {"motor_sd": 0, "state_sd": 0}
    table = rf.fit("two-state", trials, fix=fix, jobs=1).table
    assert table["status"].str.contains("no finite likelihood").all()
