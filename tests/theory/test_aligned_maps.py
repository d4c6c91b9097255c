"""All inputs here are simulated. Maps are judged on samples that they did not learn from."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import reafference as rf
from reafference.papers import map_alignment
from reafference.theory import aligned_maps

SEEDS = range(100, 110)
SEEN, UNSEEN = slice(1000), slice(1000, None)


def rank(a, b):
    return stats.spearmanr(a, b).statistic


def positions(learned, first, second):
    return learned.first.position(first[UNSEEN]), learned.second.position(second[UNSEEN])


def order_and_alignment(learned, first, second, shared):
    """Either end of the shared attribute may come first, but it must do so in both maps."""
    u, v = positions(learned, first, second)
    return abs(rank(u, shared[UNSEEN])), abs(rank(v, shared[UNSEEN])), rank(u, v)


@cache
def trained(seed, topographic=True):
    first, second, shared = rf.paired_inputs(2000, seed)
    learned = rf.align_maps(first[SEEN], second[SEEN], topographic=topographic, seed=seed)
    return learned, first, second, shared


def test_entropy_in_closed_form():
    assert rf.entropy([3] * 8) == pytest.approx(3)
    assert rf.entropy([0.5, 0.25, 0.25, 0]) == pytest.approx(1.5)
    assert rf.entropy([0, 7]) == 0
    assert rf.entropy([[1, 1], [1, 1]], base=np.e) == pytest.approx(np.log(4))
    assert rf.entropy([1e308, 1e308]) == pytest.approx(1)


def test_information_in_closed_form():
    assert rf.mutual_information(np.eye(4)) == pytest.approx(2)
    assert rf.mutual_information(np.eye(10), base=10) == pytest.approx(1)
    assert rf.mutual_information(np.outer([1, 2, 3], [4, 5])) == pytest.approx(0, abs=1e-14)
    noisy_channel = 1 + 0.1 * np.log2(0.1) + 0.9 * np.log2(0.9)
    assert rf.mutual_information([[9, 1], [1, 9]]) == pytest.approx(noisy_channel)

    grid = np.stack(np.meshgrid(*[np.linspace(-7, 7, 141)] * 2), axis=-1)
    gaussian = stats.multivariate_normal(cov=[[1, 0.8], [0.8, 1]]).pdf(grid)
    assert rf.mutual_information(gaussian) == pytest.approx(-np.log2(1 - 0.8**2) / 2)


TABLES = arrays(int, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.integers(0, 50))


@given(TABLES.filter(np.any), st.integers(0, 1000))
def test_information_is_bounded_and_blind_to_labels(counts, seed):
    bits, random = rf.mutual_information(counts), np.random.default_rng(seed)
    rows, columns = counts.sum(1), counts.sum(0)
    assert 0 <= bits <= min(rf.entropy(rows), rf.entropy(columns)) + 1e-12

    divergence = stats.entropy(counts.ravel(), np.outer(rows, columns).ravel(), base=2)
    relabelled = random.permutation(random.permutation(counts), axis=1).T / counts.sum()
    assert_allclose([divergence, rf.mutual_information(relabelled)], bits, atol=1e-12)
    merged = np.vstack([counts[0] + counts[1], counts[2:]])
    assert rf.mutual_information(merged) <= bits + 1e-12


@pytest.mark.parametrize("function", [rf.entropy, rf.mutual_information])
@pytest.mark.parametrize(
    ("values", "base", "message"),
    [
        ([[1, -1]], 2, "negative"),
        ([[1, np.nan]], 2, "missing"),
        ([[1, np.inf]], 2, "infinite"),
        ([[0, 0]], 2, "only zeros"),
        ([], 2, "each outcome"),
        (0.5, 2, "each outcome"),
        ([[1, 2], [3]], 2, "equal length"),
        ([["left", "right"]], 2, "numbers"),
        ([[1, 2]], 1, "base"),
        ([[1, 2]], "e", "base"),
    ],
)
def test_bad_distributions_are_refused(function, values, base, message):
    with pytest.raises(rf.InputError, match=message):
        function(values, base)


@pytest.mark.parametrize("shape", [(4,), (2, 2, 2)])
def test_information_needs_two_variables(shape):
    with pytest.raises(rf.InputError, match="shape"):
        rf.mutual_information(np.ones(shape))


def small_problem():
    random = np.random.default_rng(0)
    centres = random.normal(0, 0.5, (5, 2)), random.normal(0, 0.5, (5, 3))
    return centres, (random.normal(size=(2, 60)), random.normal(size=(3, 60)))


def test_the_cost_is_the_formula_in_its_docstring():
    centres, inputs = small_problem()
    tuned = [
        np.array([stats.multivariate_normal(centre, (2 / 5) ** 2).pdf(x.T) for centre in c])
        for c, x in zip(centres, inputs, strict=True)
    ]
    a, b = (g / g.sum(0) for g in tuned)
    P = np.mean([np.outer(a[:, n], b[:, n]) for n in range(60)], axis=0)
    distance = sum(P[i, j] * ((i - j) / 4) ** 2 for i, j in np.ndindex(5, 5))
    roughness = 4**3 * sum(((c[:-2] - 2 * c[1:-1] + c[2:]) ** 2).sum() for c in centres)
    spread = sum((c**2).sum(1).mean() for c in centres)
    expected = -rf.mutual_information(P) + 0.7 * distance + 0.002 * roughness + 0.01 * spread
    assert aligned_maps.cost(centres, inputs, 0.002, 0.7)[0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("weights", [(0, 0), (0.003, 0), (0, 1), (0.003, 1)])
def test_the_gradient_matches_finite_differences(weights):
    centres, inputs = small_problem()
    _, slopes = aligned_maps.cost(centres, inputs, *weights)
    for c, slope in zip(centres, slopes, strict=True):
        for index in np.ndindex(c.shape):
            middle, ends = c[index], []
            for step in (1e-6, -1e-6):
                c[index] = middle + step
                ends.append(aligned_maps.cost(centres, inputs, *weights)[0])
            c[index] = middle
            assert slope[index] == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_maps_are_ordered_and_aligned(seed):
    learned, first, second, shared = trained(seed)
    assert learned.converged
    assert min(order_and_alignment(learned, first, second, shared)) > 0.95
    u, v = positions(learned, first, second)
    assert np.abs(u - v).mean() < 0.5 / 9  # in register to within half a unit, not only in rank
    for sense in (learned.first, learned.second):
        assert abs(rank(sense.centres[:, 0], np.arange(10))) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
def test_private_attributes_are_rejected(seed):
    learned, first, second, _ = trained(seed)
    for sense, inputs in ((learned.first, first[UNSEEN]), (learned.second, second[UNSEEN])):
        place = sense.position(inputs)
        assert abs(rank(place, inputs[:, 1])) < 0.15  # chance has an SD of 0.03
        assert np.std(sense.position(inputs * [1, -1]) - place) < 0.1 * place.std()


@pytest.mark.parametrize("seed", SEEDS)
def test_information_alone_leaves_the_maps_scrambled(seed):
    learned, first, second, shared = trained(seed, topographic=False)
    a, b = learned.first.activity(first[UNSEEN]), learned.second.activity(second[UNSEEN])
    assert rf.mutual_information(a.T @ b) > 1.5
    assert max(order_and_alignment(learned, first, second, shared)) < 0.95


def rotated(inputs, random):
    return inputs @ stats.ortho_group.rvs(inputs.shape[1], random_state=random)


def crowded(inputs, extra, random):
    return rotated(np.hstack([inputs, random.normal(size=(len(inputs), extra))]), random)


def warped(inputs):
    return np.column_stack([np.exp(2 * inputs[:, 0]), inputs[:, 1]])


HARDER = {
    "rotated": lambda x, y, r: (rotated(x, r), rotated(y, r)),
    "louder private": lambda x, y, r: (rotated(x * [1, 20], r), rotated(y * [1, 20], r)),
    "reversed": lambda x, y, r: (x, y * [-1, 1]),
    "nonlinear": lambda x, y, r: (x, rotated(warped(y), r)),
    "many attributes": lambda x, y, r: (crowded(x, 8, r), crowded(y, 3, r)),
    "unlike scales": lambda x, y, r: (x * [1e-9, 1e9], y + 1e6),
    "redundant": lambda x, y, r: (np.c_[x, 2 * x[:, 1], np.full(len(x), 0.1)], y[:, 0]),
}


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("case", HARDER)
def test_harder_inputs(case, seed):
    first, second, shared = rf.paired_inputs(2000, seed)
    first, second = HARDER[case](first, second, np.random.default_rng([seed, 1]))
    learned = rf.align_maps(first[SEEN], second[SEEN], seed=seed)
    assert min(order_and_alignment(learned, first, second, shared)) > 0.95


def test_unpaired_inputs_share_next_to_nothing():
    assert rf.align_maps(rf.paired_inputs(seed=1)[0], rf.paired_inputs(seed=2)[1]).information < 0.1


def test_the_result_describes_the_restart_of_lowest_cost():
    learned, first, second, _ = trained(SEEDS[0], topographic=False)
    senses, inputs = (learned.first, learned.second), (first[SEEN], second[SEEN])
    centres = tuple(sense.whitening(sense.centres).T for sense in senses)
    white = tuple(sense.whitening(x) for sense, x in zip(senses, inputs, strict=True))
    assert len(set(learned.costs)) == 4
    assert aligned_maps.cost(centres, white, 0, 0)[0] == pytest.approx(
        min(learned.costs), abs=1e-10
    )
    a, b = (sense.activity(x) for sense, x in zip(senses, inputs, strict=True))
    assert_allclose(a.sum(1), 1)
    assert_allclose(learned.joint, a.T @ b / 1000, atol=1e-12)
    assert learned.information == pytest.approx(rf.mutual_information(a.T @ b))


def test_centres_are_in_the_inputs_units_and_columns_go_by_name():
    first, second, _ = rf.paired_inputs(500)
    table = pd.DataFrame(first * [40, 100] + [90, 550], columns=["azimuth", "wavelength"])
    learned = rf.align_maps(table, second, restarts=1)
    seen = learned.first
    assert seen.attributes == ("azimuth", "wavelength")
    assert_allclose(np.sort(seen.centres[:, 0]), np.linspace(50, 130, 10), atol=6)
    assert_allclose(seen.centres[:, 1], 550, atol=25)
    assert_array_equal(seen.activity(seen.centres).argmax(1), np.arange(10))
    assert_array_equal(rf.align_maps(table, second, restarts=1).first.centres, seen.centres)

    shuffled = table[["wavelength", "azimuth"]].assign(note="text")
    assert_allclose(seen.position(shuffled), seen.position(table.to_numpy()))
    with pytest.raises(rf.InputError, match="wavelength"):
        seen.position(table[["azimuth"]])
    with pytest.raises(rf.InputError, match="one row"):
        seen.position([90, 550])


def test_a_descent_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(map_alignment, "ITERATIONS", 2)
    assert not rf.align_maps(*rf.paired_inputs()[:2]).converged


X = np.random.default_rng(0).normal(size=(100, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"first": X[:99]}, "99 rows"),
        ({"first": X[:20], "second": X[:20]}, "at least 50 samples"),
        ({"first": np.ones(100_001), "second": np.ones(100_001)}, "limit"),
        ({"first": np.ones((100, 101))}, "limit"),
        ({"first": np.ones((100, 2))}, "same in every sample"),
        ({"first": np.ones((100, 2, 2))}, "shape"),
        ({"first": []}, "shape"),
        ({"second": np.vstack([X[:99], [0, np.nan]])}, "second has a missing.*row 99"),
        ({"second": pd.DataFrame({"side": ["left"] * 100})}, "only numbers"),
        ({"first": pd.DataFrame(X), "second": pd.DataFrame(X)[::-1]}, "indexes"),
        ({"units": 2}, "units"),
        ({"units": 4.5}, "units"),
        ({"restarts": 0}, "restarts"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_inputs_are_refused(change, message):
    with pytest.raises(rf.InputError, match=message):
        rf.align_maps(**{"first": X, "second": X} | change)


def test_simulated_inputs_share_one_attribute():
    first, second, shared = rf.paired_inputs(20_000)
    noises = first[:, 0] - shared, second[:, 0] - shared
    assert_allclose(np.std(noises, axis=1), 0.05, rtol=0.03)
    assert_allclose(np.corrcoef([*noises, first[:, 1], second[:, 1], shared]), np.eye(5), atol=0.03)
    with pytest.raises(rf.InputError, match="samples"):
        rf.paired_inputs(0)
