"""What the sampler learns between one stretch and the next: sites, tethers, mass and step size.

Once the warm-up is over nothing changes during a stretch, and the stretches grow ever longer. So
the adaptation dies away, and the chains still converge to the posterior.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.hierarchical.hierarchy import Hierarchy
from reafference.inference.hierarchical.markov_chains import Point
from reafference.inference.hierarchical.transport import Sites

ACCEPTANCE = 0.8
LONGEST_STEP = 1.5
STIFFNESS = 3  # of a tether, as a multiple of the variance of the gradient that a site leaves


class Tuning(NamedTuple):
    """A person's tether has the information `tethers` @ `tethers`.T."""

    sites: Sites
    tethers: Array
    mass: Array
    step: float


class Experience(NamedTuple):
    """Sums over the points that were visited.

    `moments` are [person, k, k], the products among 1, their coordinates and their gradient.
    """

    points: int
    acceptance: float
    log_step: float
    fisher: Array
    scores: Array  # [entry, person]
    squares: Array  # [entry], of the whole gradient
    moments: Array

    @classmethod
    def none(cls, hierarchy: Hierarchy) -> Self:
        (size, people, _), entries = hierarchy.design.shape, hierarchy.size
        shapes: tuple[Any, ...] = (
            (entries, entries),
            (entries, people),
            entries,
            (people, 2 * size + 1, 2 * size + 1),
        )
        return cls(0, 0, 0, *map(np.zeros, shapes))

    @classmethod
    def pooled(cls, several: Iterable[Iterable[Any]]) -> Self:
        sums: list[Any] = list(map(sum, zip(*several, strict=True)))
        return cls(*sums)

    def with_point(self, point: Point, step: float, acceptance: Array) -> Self:
        entries, chains, people = point.scores.shape
        scores = point.scores.reshape(entries, -1)
        both = np.vstack([np.ones(chains * people), point.coordinates, point.by_coordinate])
        both = both.reshape(-1, chains, people).transpose(2, 0, 1)
        sums = (
            scores @ scores.T,
            point.scores.sum(1),
            (point.gradient**2).sum(1),
            both @ both.swapaxes(1, 2),
        )
        return self.pooled([self, (chains, acceptance.sum(), chains * np.log(step), *sums)])


def retuned(old: Tuning, hierarchy: Hierarchy, latest: Experience, seen: Experience) -> Tuning:
    """`seen` is all that is still worth learning from, the `latest` stretch included.

    The mass matrix is the posterior's mean curvature with z held, as people's Fisher information.
    """
    mass = latest.fisher / latest.points + np.diag(hierarchy.prior_precision)
    # If people differ in what they are said to share, their scores overstate that curvature.
    scaling, shared = np.ones(len(mass)), hierarchy.shared
    scaling[shared] = np.sqrt(latest.squares / latest.points / np.diag(mass))[shared].clip(0.01, 1)
    step = np.exp((latest.log_step + latest.acceptance) / latest.points - ACCEPTANCE)
    sites, tethers = _sites(old.sites, seen)
    tethers[np.delete(np.arange(len(tethers)), hierarchy.random)] = 0  # nobody can stay behind
    return Tuning(sites, tethers, mass * np.outer(scaling, scaling), min(float(step), LONGEST_STEP))


def _sites(old: Sites, seen: Experience) -> tuple[Sites, Array]:
    """Each person's gradient, regressed on their coordinates; and tethers for what that leaves.

    By Stein's identity the regression matches the moments of their posterior, with no sampling
    error where the likelihood is Gaussian or flat. The old site counts as a few more points.
    """
    size, moments = len(old.shift), seen.moments / seen.points
    means = moments[:, 1:, :1]
    centred = moments[:, 1:, 1:] - means * means.mT
    before, share = old.information.T, size / (size + seen.points)
    variances = np.einsum("pjj->pj", centred)[:, None, :size] + 1e-10
    expected = np.linalg.inv(before + np.eye(size) / variances)
    covariance = (1 - share) * centred[:, :size, :size] + share * expected
    cross = (1 - share) * centred[:, size:, :size] - share * before @ expected
    root = np.linalg.cholesky(covariance)
    whiten = np.linalg.inv(root).mT

    def positive_root(whitened: Array, most: float) -> Array:
        eigenvalues, axes = np.linalg.eigh((whitened + whitened.mT) / 2)
        return whiten @ axes * np.sqrt(eigenvalues.clip(0, most))[:, None]

    half = positive_root(-root.mT @ cross @ whiten, 1)
    information = half @ half.mT
    shift = means[:, size:] + information @ means[:, :size]
    left = root.mT @ np.dstack([information, np.broadcast_to(np.eye(size), before.shape)])
    tethers = positive_root(STIFFNESS * left @ centred @ left.mT, np.inf)
    stacked = [
        np.ascontiguousarray(np.moveaxis(k, 0, -1)) for k in (information, shift[..., 0], tethers)
    ]
    return Sites(*stacked[:2]), stacked[2]
