"""The sampler's parts, each against an answer of its own, and then its calibration."""

import calibration
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from people import REFERENCE, STUDIES, population, short
from scipy import stats
from scipy.special import expit

import reafference as rf
from reafference.engine.state_space import learner_engine
from reafference.inference.hierarchical.hierarchy import Hierarchy
from reafference.inference.hierarchical.markov_chains import Chains, transport_of
from reafference.inference.hierarchical.stacked_matrices import inverse_cholesky, times
from reafference.inference.hierarchical.transport import Sites


def hierarchy(random, people=5):
    """Four coordinates: the second is shared, and the first has an SD for each of two groups."""
    deviation_of, varying = np.full((4, people), -1), np.array([0, 2, 3])
    deviation_of[0] = np.arange(people) % 2
    return Hierarchy(random.normal(size=(4, people, 6)), varying, varying, deviation_of)


@given(st.integers(0, 1000), st.integers(1, 9))
def test_stacked_algebra_is_numpys(seed, size):
    a = np.random.default_rng(seed).normal(size=(size, size, 3))
    b = times(a, a.swapaxes(0, 1)) + np.eye(size)[..., None]
    for k in range(3):
        assert b[..., k] == pytest.approx(a[..., k] @ a[..., k].T + np.eye(size))
        assert inverse_cholesky(b)[..., k] == pytest.approx(
            np.linalg.inv(np.linalg.cholesky(b[..., k]))
        )


class Bumpy:
    def guide(self, points):
        return np.sin(points).sum(0) - points[0] * points[1]

    def error(self, points):
        return np.zeros(points.shape[1])


@given(st.integers(0, 1000))
def test_the_gradient_is_that_of_the_density(seed):
    random = np.random.default_rng(seed)
    model, roots = hierarchy(random), random.normal(size=(4, 4, 5))
    sites = Sites(times(roots, roots.swapaxes(0, 1)), random.normal(size=(4, 5)))
    vectors, z = random.normal(size=(model.size, 2)), random.normal(size=(4, 10))
    chains = Chains(model, Bumpy(), sites, roots, vectors, z, random)
    transport = transport_of(model.gaussians(vectors), chains.sites)
    assert transport.z(transport.u(z)) == pytest.approx(z)

    def at(vectors):
        return chains.point(vectors, z, chains.sites, chains.sites + chains.sites)

    nudge = 1e-6 * random.normal(size=vectors.shape)
    expected = (at(vectors + nudge).density - at(vectors - nudge).density) / 2
    assert (at(vectors).gradient * nudge).sum(0) == pytest.approx(expected, abs=2e-9)


def test_the_prior_is_half_normal_and_lkj_and_its_density_agrees():
    model = hierarchy(random := np.random.default_rng(0))
    vectors = model.drawn(20_000, random)
    _, spreads, root, _ = model.gaussians(vectors)
    assert stats.kstest(spreads[2, :, 0], "halfnorm").pvalue > 0.01
    for j, k in zip(*model.pairs, strict=True):  # under LKJ(2) in 3 dimensions, each is beta(2.5)
        assert stats.kstest((root[j] * root[k]).sum(0), "beta", (2.5, 2.5, -1, 2)).pvalue > 0.01
    # Stein's identity holds only for the density that the draws come from.
    gradient = model.log_prior(vectors)[1]
    assert gradient.mean(1) == pytest.approx(0, abs=0.08)
    assert (gradient * vectors).mean(1) == pytest.approx(-1, abs=0.1)


def test_an_emulated_likelihood_gives_the_same_posterior(monkeypatch):
    trials = rf.simulate("one-state", short(), population("one-state", 5))
    options = {"method": "hierarchical", "fix": {"bias": 0, "motor_sd": 3}, "jobs": 1, "draws": 200}
    exact = rf.fit("one-state", trials, **options).posterior
    bind = learner_engine.LearnerEngine.bind

    def as_costly(*arguments):
        bound = bind(*arguments)
        bound.costly = True
        return bound

    monkeypatch.setattr(learner_engine.LearnerEngine, "bind", as_costly)
    monkeypatch.setattr("reafference.inference.hierarchical.people_likelihoods.KNOTS", 30)
    emulated = rf.fit("one-state", trials, **options).posterior
    for name in "effect", "sd":
        first, second = exact.pooled(name), emulated.pooled(name)
        assert 0 < abs((first.mean(0) - second.mean(0)) / first.std(0)).max() < 0.3
        assert second.std(0) == pytest.approx(first.std(0), rel=0.2)
    assert list(emulated.people["loo"]) == pytest.approx(list(exact.people["loo"]), abs=0.4)


def test_ranks_of_true_values_are_uniform():
    shares = pd.DataFrame([calibration.ranks("one-state", seed, 50)[0] for seed in range(12)])
    for quantity in "effect", "sd", "correlation", "person":
        assert stats.kstest(shares[quantity].to_numpy().ravel(), "uniform").pvalue > 0.001


@pytest.mark.skipif(not REFERENCE.exists(), reason="needs ../shared")
def test_real_people_have_the_posterior_that_nuts_found():
    trials = rf.read(STUDIES / "jonker2021.toml", outliers="keep")
    lost = (trials["hand_angle"] + trials["rotation"]).abs() > 30
    ends = np.array([-1.96, 1.96])
    priors = {
        "retention": expit(3 + 2 * ends),
        "learning": expit(-2 + 2 * ends),
        "state_sd": np.exp(-1 + 2 * ends),
        "motor_sd": np.exp(1 + 2 * ends),
        "bias": rf.Prior(*5 * ends, spread=3),
    }
    trials["hand_angle"] = trials["hand_angle"].mask(lost)
    posterior = rf.fit(
        "one-state", trials, method="hierarchical", priors=priors, draws=200, jobs=1
    ).posterior
    found = np.hstack([posterior.pooled(name) for name in ("effect", "sd", "correlation")])
    reference = pd.read_csv(REFERENCE / "jonker_posterior.csv")
    assert (abs(found.mean(0) - reference["mean"]) < 0.3 * reference["sd"]).all()
    assert found.std(0) == pytest.approx(reference["sd"], rel=0.15)
