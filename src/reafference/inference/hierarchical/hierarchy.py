"""The population: people's coordinates are multivariate Gaussian, with means from the formulas.

Everything about it is one unconstrained vector, whose five parts and their priors are:

    effects      standard normal; they give each person's means
    scales       each SD between people is `spread_of` its scale, and is half-normal
    deviations   standard normal; a group's SD is the common one times exp(GROUP_SD * deviation)
    tilts        standard normal; below the diagonal of the correlations' Cholesky factor
    diagonal     logarithms of chi variates on its diagonal

Scaled to unit length, the rows of that factor give the correlations an LKJ prior (Bartlett's
decomposition).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from reafference.engine.protocol import Array

KNEE, GROUP_SD, LKJ = 0.03, 0.5, 2


def spread_of(scales: Array) -> tuple[Array, Array]:
    """SDs, and their slopes. A logarithm near 0, and much like a square root beyond the knee."""
    soft = np.logaddexp(0, scales)
    return KNEE * soft * (1 + soft), KNEE * (1 + 2 * soft) * expit(scales)


def scale_of(spreads: Array) -> Array:
    return np.log(np.expm1((np.sqrt(1 + 4 * spreads / KNEE) - 1) / 2))


class Gaussians(NamedTuple):
    """For each chain, the population that each person comes from.

    `means` and `spreads` are [coordinate, chain, person]. `root` is the Cholesky factor of the
    correlations, as [coordinate, coordinate, chain].
    """

    means: Array
    spreads: Array
    root: Array
    lengths: Array  # [coordinate, chain], of its rows before they were scaled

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

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what it has cached, which would change the digest by which work is kept."""
        return Hierarchy, (self.design, self.random, self.correlated, self.deviation_of)

    @property
    def shared(self) -> Array:
        """The effects that move a coordinate in which people do not differ."""
        constant = np.abs(np.delete(self.design, self.random, 0))
        return np.flatnonzero(constant.max((0, 1), initial=0) > 1e-9)

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        later, earlier = np.tril_indices(len(self.correlated), -1)
        return self.correlated[later], self.correlated[earlier]

    @cached_property
    def parts(self) -> list[slice]:
        sizes = self.design.shape[2], len(self.random), self.deviation_of.max() + 1
        ends = np.cumsum([0, *sizes, len(self.pairs[0]), len(self.correlated[1:])])
        return list(map(slice, ends[:-1], ends[1:]))

    @property
    def size(self) -> int:
        return int(self.parts[-1].stop)

    @property
    def parameters(self) -> int:
        """The number that the data can inform, which leaves out the rows' lengths."""
        return int(self.parts[-1].start)

    @property
    def _freedom(self) -> Array:
        """[diagonal entry, 1]: the degrees of freedom of each chi variate."""
        size = len(self.correlated)
        return size + 2 * LKJ - 1 - np.arange(1, size)[:, None]

    def of(self, people: Array) -> "Hierarchy":
        """The same population, for some of the people."""
        some = replace(
            self, design=self.design[:, people], deviation_of=self.deviation_of[:, people]
        )
        vars(some)["parts"] = self.parts
        return some

    def split(self, vectors: Array) -> list[Array]:
        """The effects, scales, deviations, tilts and diagonal of vectors[entry, chain]."""
        return [vectors[part] for part in self.parts]

    def gaussians(self, vectors: Array) -> Gaussians:
        effects, scales, deviations, tilts, diagonal = self.split(vectors)
        size, chains, later = len(self.design), vectors.shape[1], self.correlated[1:]
        common, root = np.zeros((size, chains, 1)), np.eye(size)[..., None].repeat(chains, 2)
        common[self.random, :, 0] = spread_of(scales)[0]
        root[self.pairs], root[later, later] = tilts, np.sqrt(self._freedom) * np.exp(diagonal)
        lengths = np.sqrt((root**2).sum(1))
        means = effects.T @ self.design.swapaxes(1, 2)
        return Gaussians(
            means, common * self._factors(deviations), root / lengths[:, None], lengths
        )

    def _factors(self, deviations: Array) -> Array:
        """[coordinate, chain, person]"""
        padded = np.concatenate([deviations, np.zeros((1, deviations.shape[1]))])
        return np.exp(GROUP_SD * padded)[self.deviation_of].swapaxes(1, 2)

    def log_prior(self, vectors: Array) -> tuple[Array, Array]:
        """[chain], up to a constant, and its gradient [entry, chain]."""
        logs, gradient = -(vectors**2) / 2, -vectors
        (_, scales, _, _, diagonal), freedom = self.split(vectors), self._freedom
        (spreads, slopes), squares = spread_of(scales), np.exp(2 * diagonal)
        rising = expit(scales)
        logs[self.parts[1]] = np.log(slopes) - spreads**2 / 2
        gradient[self.parts[1]] = 1 - rising + 2 * KNEE * rising**2 / slopes - spreads * slopes
        logs[self.parts[4]] = freedom * (diagonal - squares / 2)
        gradient[self.parts[4]] = freedom * (1 - squares)
        return logs.sum(0), gradient

    @property
    def prior_precision(self) -> Array:
        """[entry], roughly."""
        precision = np.ones(self.size)
        precision[self.parts[1]] = 0.2
        precision[self.parts[4]] = 2 * self._freedom[:, 0]
        return precision

    def scores(self, vectors: Array, gaussians: Gaussians, by_mean: Array, by_root: Array) -> Array:
        """[entry, chain, person]: the chain rule, from gradients along `means` and `roots`."""
        (_, scales, deviations, _, _), (_, spreads, root, lengths) = self.split(vectors), gaussians
        by_spread = np.einsum("jkcn,jkc->jcn", by_root, root)
        by_effect = (self.design.transpose(1, 2, 0) @ by_mean.transpose(2, 0, 1)).transpose(1, 2, 0)
        by_scale = (by_spread * self._factors(deviations))[self.random]
        by_scale *= spread_of(scales)[1][..., None]
        coordinate, members = self._groups
        by_deviation = GROUP_SD * (by_spread * spreads)[coordinate] * members[:, None]

        def by_entry(j: Array, k: Array) -> Array:
            """Along the scaled row, with its length held at 1."""
            return (by_root[j, k] - root[j, k, :, None] * by_spread[j]) * spreads[j]

        later = self.correlated[1:]
        by_tilt = by_entry(*self.pairs) / lengths[self.pairs[0], :, None]
        by_diagonal = by_entry(later, later) * root[later, later, :, None]
        return np.concatenate([by_effect, by_scale, by_deviation, by_tilt, by_diagonal])

    @cached_property
    def _groups(self) -> tuple[Array, Array]:
        """Each deviation's coordinate, and its people as [deviation, person]."""
        members = self.deviation_of == np.arange(self.deviation_of.max() + 1)[:, None, None]
        return members.any(2).argmax(1) if len(members) else np.empty(0, int), members.any(1)

    def drawn(self, count: int, random: np.random.Generator) -> Array:
        """[entry, draw], from the prior."""
        vectors = random.standard_normal((self.size, count))
        _, scales, _, _, diagonal = self.split(vectors)
        scales[:] = scale_of(np.abs(scales))
        diagonal[:] = np.log(random.chisquare(self._freedom, diagonal.shape) / self._freedom) / 2
        return vectors
