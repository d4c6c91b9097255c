"""Two topographic maps that learn a common coordinate.

Ghahramani, Wolpert & Jordan (1997, section 2.1) add "a term incorporating topographic order" to
the mutual information of eq. 2. They give no formula, so the cost here is our own.

Inputs are whitened, and held as [attribute, sample]. Centres are [unit, attribute].
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

WIDTH = 2.0  # over the number of units: about 0.6 of their spacing when they tile a uniform input
ORDER, ALIGNMENT = 0.003, 1.0  # the weights of the topographic terms, in bits
# Moving a whole map at right angles to itself changes no activity, so without this it would drift.
WEIGHT_DECAY = 0.01


def places(units: int) -> Array:
    """Where each unit lies along its map, from 0 to 1."""
    return np.linspace(0, 1, units)


def tuning_width(units: int) -> float:
    """The SD of every unit's Gaussian."""
    return WIDTH / units


def activity(centres: Array, inputs: Array) -> Array:
    """Normalised Gaussian tuning, [unit, sample].

    a_i(x) = g_i(x) / sum_k g_k(x), with g_i(x) = exp(-|x - c_i|^2 / (2 width^2))
    """
    pull = centres / tuning_width(len(centres)) ** 2
    drive = pull @ inputs - (pull * centres).sum(1, keepdims=True) / 2  # |x|^2 cancels
    drive -= drive.max(0)
    # The floor is far below rounding. It keeps logarithms finite, and avoids slow underflows.
    tuned = np.exp(np.maximum(drive, -100, out=drive), out=drive)
    return tuned / tuned.sum(0)


def joint_activity(a: Array, b: Array) -> Array:
    """P_ij, the probability that unit i of the first map and unit j of the second fire together."""
    return a @ b.T / a.shape[1]


def cost(
    centres: tuple[Array, Array], inputs: tuple[Array, Array], order: float, alignment: float
) -> tuple[float, tuple[Array, Array]]:
    """The cost in bits, and its gradient in each map's centres.

    cost = -sum_ij P_ij log2(P_ij / (P_i P_j))                          eq. 2
           + alignment * sum_ij P_ij (place_i - place_j)^2
           + order * (roughness of the first map + roughness of the second)
           + weight_decay * (mean_i |c_i|^2 + mean_j |d_j|^2)
    """
    (c, d), (x, y) = centres, inputs
    a, b = activity(c, x), activity(d, y)
    P = joint_activity(a, b)

    pointwise = np.log2(P / np.outer(P.sum(1), P.sum(0)))
    distance = np.subtract.outer(places(len(c)), places(len(d))) ** 2
    # This is also d cost / d P, but for a constant that has no effect because P sums to 1.
    upstream = alignment * distance - pointwise

    (rough_c, gradient_c), (rough_d, gradient_d) = roughness(c), roughness(d)
    squares = (c**2).sum() / len(c) + (d**2).sum() / len(d)
    return float((P * upstream).sum() + order * (rough_c + rough_d) + WEIGHT_DECAY * squares), (
        _backpropagated(upstream @ b, a, c, x) + order * gradient_c + 2 * WEIGHT_DECAY * c / len(c),
        _backpropagated(upstream.T @ a, b, d, y)
        + order * gradient_d
        + 2 * WEIGHT_DECAY * d / len(d),
    )


def roughness(centres: Array) -> tuple[float, Array]:
    """A roughness penalty, which is 0 for an evenly spaced straight line, and its gradient.

    roughness = (units - 1)^3 sum_i |c_(i-1) - 2 c_i + c_(i+1)|^2

    The factor makes it the integral of squared curvature along the map, however many units it has.
    """
    units = len(centres)
    second_differences = np.diff(np.eye(units), 2, axis=0)
    gradient = 2 * (units - 1) ** 3 * second_differences.T @ (second_differences @ centres)
    return float((gradient * centres).sum() / 2), gradient


def _backpropagated(upstream: Array, a: Array, centres: Array, inputs: Array) -> Array:
    """The gradient in the centres of the mean over samples of sum_i upstream_i a_i."""
    excess = a * (upstream - (upstream * a).sum(0))
    moved = excess @ inputs.T - excess.sum(1, keepdims=True) * centres
    return moved / (inputs.shape[1] * tuning_width(len(centres)) ** 2)
