import numpy as np
from numba import njit
from numpy.testing import assert_allclose
from scipy.special import ndtr

from reafference.engine.observers.simd import WIDTH, exp, item, normal_between, vector


@njit
def functions(low, high):
    results = exp(vector(low) * 19), normal_between(vector(low), vector(high))
    return [[item(result, place) for place in range(WIDTH)] for result in results]


def test_exp_and_the_normal_integral_keep_their_digits_in_the_tails():
    for low in np.random.default_rng(0).uniform(-35, 35, (20, WIDTH)):
        powers, probabilities = functions(low, low + 0.5)
        assert_allclose(powers, np.exp(19 * low), rtol=1e-12)
        near = -np.abs(low + 0.25)
        assert_allclose(probabilities, ndtr(near + 0.25) - ndtr(near - 0.25), rtol=1e-9)
    assert functions(low, low - 1)[1] == [0] * WIDTH
