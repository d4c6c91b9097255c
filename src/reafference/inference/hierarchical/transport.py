"""A change of variables under which people move with the population.

A Gibbs sampler stalls where people's trials say little, since the population cannot move far from
where they are. So each person's likelihood is approximated by a Gaussian, their `site`, and they
are described by `z`: their place in the posterior that the site and the population would give.
With z held, a person follows the population just as far as their trials allow. A poor site makes
sampling slower, but no less exact.

    coordinates = mean + A u,   with u standard normal in the population
    B = I + A' information A = inverse(W' W)
    u = W' (y + z),   y = W A' (shift - information mean)

People lie along the last axis of every array.
"""

from typing import NamedTuple

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.hierarchical.stacked_matrices import (
    inverse_cholesky,
    outer,
    times,
    transposed,
    transposed_times,
)


class Sites(NamedTuple):
    """log-likelihood(x) is about shift @ x - x @ information @ x / 2."""

    information: Array
    shift: Array

    def repeated(self, chains: int) -> "Sites":
        return Sites(np.tile(self.information, chains), np.tile(self.shift, chains))

    def __add__(self, other: "Sites") -> "Sites":  # type: ignore[override]
        return Sites(self.information + other.information, self.shift + other.shift)


class Transport:
    def __init__(self, means: Array, roots: Array, sites: Sites) -> None:
        self.means, self.A, self._identity = means, roots, np.eye(len(means))[..., None]
        self._informed = times(sites.information, roots)
        self._B = transposed_times(roots, self._informed) + self._identity
        self.W = inverse_cholesky(self._B)
        self._pull = sites.shift - times(sites.information, means)
        self.y = times(self.W, transposed_times(roots, self._pull))
        self.log_jacobian = np.log(np.einsum("jjn->jn", self.W).prod(0))

    def u(self, z: Array) -> Array:
        """From z[coordinate, person], or z[coordinate, proposal, person]."""
        return transposed_times(self.W, z + (self.y[:, None] if z.ndim == 3 else self.y))

    def z(self, u: Array) -> Array:
        return times(self.W, times(self._B, u)) - self.y

    def coordinates(self, u: Array) -> Array:
        return times(self.A, u) + (self.means[:, None] if u.ndim == 3 else self.means)

    def gradients(self, z: Array, u: Array, by_coordinate: Array) -> tuple[Array, Array]:
        """Those of loglik - u @ u / 2 + log_jacobian along the means and A, with z held.

        `by_coordinate` is the gradient of the log-likelihood. This is reverse-mode differentiation
        of the formulas above, with Murray's (2016) rule for the Cholesky factor.
        """
        a = times(self.W, transposed_times(self.A, by_coordinate) - u)
        by_pull = transposed_times(self.W, a)
        half = outer(z, a) * (np.tri(len(z))[..., None] - self._identity / 2) + outer(a, self.y)
        middle = half + transposed(half) + self._identity
        by_precision = transposed_times(self.W, times(middle, self.W))
        by_root = outer(by_coordinate, u) + outer(self._pull, by_pull)
        by_root -= times(self._informed, by_precision)
        return by_coordinate - times(self._informed, by_pull), by_root
