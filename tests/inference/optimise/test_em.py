from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import TYPICAL, random_study, simulated

import reafference as rf
from reafference.inference.dataset import Dataset
from reafference.inference.optimise.em import em_step, iterations
from reafference.inference.optimise.objective import Problem
from reafference.inference.settings import Settings

STATE_SPACE = ["one-state", "two-state"]


def loglik(problem, points):
    return problem.bound.loglik(problem.space.values(points))


def awkward(model, seed, separate=False):
    """A person with lost trials, probes, channels, nights and pauses, and a point to start from."""
    table, params = random_study(model, seed, rows=120)
    table["target_angle"] = np.resize([0, 90], 120)
    trials = rf.simulate(model, table, params, seed=seed)
    trials["hand_angle"] = trials["hand_angle"].where(table["hand_angle"].notna())
    dataset = Dataset(model, trials)
    problem = Problem(dataset.model, Settings("em", dataset.responses), dataset.people[1], separate)
    return problem, np.random.default_rng(seed).uniform(*problem.space.box({})).clip(0.05, 0.95)


@pytest.mark.parametrize("model", STATE_SPACE)
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32 - 1), separate=st.booleans())
def test_the_e_step_has_the_likelihood_s_own_gradient(model, seed, separate):
    """Fisher's identity, which fails if any smoothed moment is wrong."""
    problem, point = awkward(model, seed, separate)
    Q = problem.bound.e_step(problem.space.values(point[None])[0])
    above, below = (point + step * np.eye(len(point)) for step in (1e-6, -1e-6))
    slopes = Q(problem.space.values(above)) - Q(problem.space.values(below))
    assert slopes / 2e-6 == pytest.approx(
        (loglik(problem, above) - loglik(problem, below)) / 2e-6, rel=1e-4, abs=1e-2
    )


@pytest.mark.parametrize("model", STATE_SPACE)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32 - 1))
def test_no_step_lowers_the_likelihood(model, seed):
    problem, start = awkward(model, seed)
    points = [start]
    for _ in range(15):
        points.append(em_step(problem, points[-1]))
    accelerated = [optimum.objective for optimum in islice(iterations(problem, start), 10)]
    for objectives in loglik(problem, np.array(points)), accelerated:
        assert np.diff(objectives).min() > -1e-8
        assert objectives[-1] > objectives[0] + 1


@pytest.mark.parametrize("model", STATE_SPACE)
def test_it_ends_at_the_direct_maximum(model):
    trials = simulated(model, subjects=4)
    trials.loc[::9, "hand_angle"] = np.nan
    em, direct = (rf.fit(model, trials, method=m, fix={"bias": 0.5}, jobs=1) for m in ("em", "ml"))
    assert (em.table["status"] == "ok").all()
    assert np.abs(em.table["loglik"] - direct.table["loglik"]).max() < 0.01
    assert len(rf.compare([em, direct])) == 2


def test_it_says_when_it_ends_at_a_bound():
    trials = simulated("one-state", subjects=3, learning=0.2)
    fit = rf.fit("one-state", trials, method="em", bounds={"learning": (0, 0.15)})
    assert list(fit.table["status"]) == ["at bound: learning"] * 3


def test_a_long_session_needs_few_iterations():
    schedule = rf.schedule(*(rf.block(1500, rotation=turn) for turn in (0, 30, -15)))
    trials = rf.simulate("two-state", schedule, TYPICAL["two-state"])
    dataset = Dataset("two-state", trials)
    problem = Problem(dataset.model, Settings("em", dataset.responses), dataset.people[1], False)
    *_, last = islice(iterations(problem, np.mean(problem.space.box({}), 0)), 50)
    assert last.objective == pytest.approx(problem.optima()[0].objective, abs=0.01)


def test_a_run_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr("reafference.inference.optimise.em.MOST_ITERATIONS", 1)
    trials = simulated("two-state", state_sd=0)
    em, direct = (rf.fit("two-state", trials, method=m).table.iloc[0] for m in ("em", "ml"))
    assert em["loglik"] < direct["loglik"] - 0.01
    assert "not converged" in em["status"]


@pytest.mark.parametrize(
    ("model", "fix"), [("bayesian", {}), ("mle", {}), ("one-state", {"state_sd": 0})]
)
def test_other_models_are_sent_to_direct_maximisation(model, fix):
    with pytest.raises(rf.InputError, match="method ml"):
        rf.fit(
            model,
            rf.simulate(model, rf.schedule(rf.block(40, rotation=9)), TYPICAL[model]),
            method="em",
            fix=fix,
        )
