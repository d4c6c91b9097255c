"""The population: people's coordinates are multivariate Gaussian, with means from the formulas.

Everything about it is one unconstrained vector, whose four parts and their priors are:

    effects      standard normal; they give each person's means
    scales       each SD between people is KNEE * sinh(scale), and is half-normal
    deviations   standard normal; a group's SD is the common one times exp(GROUP_SD * deviation)
    tilts        the correlations' Cholesky factor has rows (tilts, 1) / their length, and is LKJ

An SD keeps its sign, so that the sampler passes through 0 where a logarithm would stall. A change
of sign is the same population, with the signs of that coordinate's correlations reversed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reafference.engine.protocol import Array

KNEE, GROUP_SD, LKJ = 0.2, 0.5, 2


class Gaussians(NamedTuple):
    """For each chain, the population that each person comes from.

    `means` and `spreads` are [coordinate, chain, person]. `root` is [coordinate, coordinate, chain],
    the Cholesky factor of the correlations.
    """

    means: Array
    spreads: Array
    root: Array

    @property
    def roots(self) -> Array:
        """[coordinate, coordinate, chain, person]: A such that A @ A.T is the covariance."""
        return self.spreads[:, None] * self.root[..., None]


@dataclass(frozen=True)
class Hierarchy:
    """`design` is [coordinate, person, effect]. Only the `random` coordinates differ between people
    of one design, and only the `correlated` ones among those are correlated. `deviation_of` is
    [coordinate, person], with -1 for none.
    """

    design: Array
    random: Array
    correlated: Array
    deviation_of: Array

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        later, earlier = np.tril_indices(len(self.correlated), -1)
        return self.correlated[later], self.correlated[earlier]

    @cached_property
    def parts(self) -> list[slice]:
        sizes = self.design.shape[2], len(self.random), self.deviation_of.max() + 1
        ends = np.cumsum([0, *sizes, len(self.pairs[0])])
        return list(map(slice, ends[:-1], ends[1:]))

    @property
    def size(self) -> int:
        return int(self.parts[-1].stop)

    def of(self, people: Array) -> "Hierarchy":
        """The same population, for some of the people."""
        some = replace(self, design=self.design[:, people], deviation_of=self.deviation_of[:, people])
        vars(some)["parts"] = self.parts
        return some

    def split(self, vectors: Array) -> list[Array]:
        """The effects, scales, deviations and tilts of vectors[entry, chain]."""
        return [vectors[part] for part in self.parts]

    def gaussians(self, vectors: Array) -> Gaussians:
        effects, scales, deviations, tilts = self.split(vectors)
        size, chains = len(self.design), vectors.shape[1]
        common, root = np.zeros((size, chains, 1)), np.eye(size)[..., None].repeat(chains, 2)
        common[self.random, :, 0] = KNEE * np.sinh(scales)
        root[self.pairs] = tilts
        root /= np.sqrt((root**2).sum(1, keepdims=True))
        means = effects.T @ self.design.swapaxes(1, 2)
        return Gaussians(means, common * self._factors(deviations), root)

    def _factors(self, deviations: Array) -> Array:
        """[coordinate, chain, person]"""
        padded = np.concatenate([deviations, np.zeros((1, deviations.shape[1]))])
        return np.exp(GROUP_SD * padded)[self.deviation_of].swapaxes(1, 2)

    def log_prior(self, vectors: Array, gaussians: Gaussians) -> tuple[Array, Array]:
        """[chain], up to a constant, and its gradient [entry, chain]."""
        effects, scales, deviations, tilts = self.split(vectors)
        spreads, diagonal = KNEE * np.sinh(scales), np.einsum("jjc->jc", gaussians.root)
        power = len(self.correlated) + 2 * LKJ - 1  # with the Jacobian of the tilts
        squares = (effects**2).sum(0) + (spreads**2).sum(0) + (deviations**2).sum(0)
        density = np.log(np.cosh(scales)).sum(0) + power * np.log(diagonal).sum(0) - squares / 2
        by_scale = np.tanh(scales) - spreads * KNEE * np.cosh(scales)
        by_tilt = -power * tilts * diagonal[self.pairs[0]] ** 2
        return density, np.concatenate([-effects, by_scale, -deviations, by_tilt])

    @property
    def prior_precision(self) -> Array:
        """[entry], roughly."""
        sizes = [part.stop - part.start for part in self.parts]
        return np.repeat([1, 0.5, 1, len(self.correlated) / 2 + 1], sizes)

    def scores(self, vectors: Array, gaussians: Gaussians, by_mean: Array, by_root: Array) -> Array:
        """[entry, chain, person]: the chain rule, from gradients along `means` and `roots`."""
        (_, scales, deviations, _), (_, spreads, root) = self.split(vectors), gaussians
        by_spread = np.einsum("jkcn,jkc->jcn", by_root, root)
        by_effect = (self.design.transpose(1, 2, 0) @ by_mean.transpose(2, 0, 1)).transpose(1, 2, 0)
        by_scale = (by_spread * self._factors(deviations))[self.random]
        by_scale *= KNEE * np.cosh(scales)[..., None]
        coordinate, members = self._groups
        by_deviation = GROUP_SD * (by_spread * spreads)[coordinate] * members[:, None]
        j, k = self.pairs
        by_tilt = (by_root[j, k] - root[j, k, :, None] * by_spread[j]) * spreads[j]
        return np.concatenate([by_effect, by_scale, by_deviation, by_tilt * root[j, j, :, None]])

    @cached_property
    def _groups(self) -> tuple[Array, Array]:
        """Each deviation's coordinate, and its people as [deviation, person]."""
        members = self.deviation_of == np.arange(self.deviation_of.max() + 1)[:, None, None]
        return members.any(2).argmax(1) if len(members) else np.empty(0, int), members.any(1)

    def drawn(self, count: int, random: np.random.Generator) -> Array:
        """[entry, draw], from the prior. A row's tilts are multivariate t."""
        vectors = random.standard_normal((self.size, count))
        _, scales, _, tilts = self.split(vectors)
        scales[:] = np.arcsinh(scales / KNEE)
        size = len(self.correlated)
        freedom = size + 2 * LKJ - 1 - np.arange(size)
        tilts /= np.sqrt(random.chisquare(freedom, (count, size))).T[np.tril_indices(size, -1)[0]]
        return vectors
