"""A hierarchical fit's E-step, by adaptive importance sampling of one person's parameters.

The logit of each parameter's place in its range is Gaussian across people. The logits are
integrated out on Sobol points, from a Student's t proposal that adapts to the person. Laplace's
approximation would miss the long tails of weakly determined parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import stats
from scipy.special import expit, logit, logsumexp, ndtri, softmax

from reafference.engine.protocol import Array, Bound
from reafference.inference.optimise.local_optimisation import (
    ROUGH,
    best_of,
    curvature,
    derivatives,
    optimise_locally,
    stencil,
)
from reafference.inference.optimise.multistart import sobol

DF = 8  # of the t
SEQUENCES = 16
FARTHEST = 9.2  # the logit of a value at its bound
STEP = 1e-3  # in a shared logit, for finite differences


@dataclass(frozen=True)
class Link:
    """The link function, from logits to a model's parameter sets.

    `held` has every parameter's value, and those at `places` are replaced. `caps` pairs an ordered
    parameter's place with the other's.
    """

    held: Array
    places: Array
    lowest: Array
    highest: Array
    caps: tuple[tuple[int, int], ...]

    def values(self, logits: Array) -> Array:
        values = np.tile(self.held, (len(logits), 1))
        values[:, self.places] = self.lowest + (self.highest - self.lowest) * expit(logits)
        for place, cap in self.caps:
            if place in self.places:
                np.minimum(values[:, place], values[:, cap], out=values[:, place])
            else:
                np.maximum(values[:, place], values[:, cap], out=values[:, cap])
        return values

    def logits(self, values: Array) -> Array:
        """From [..., linked parameter]. A bound is taken a little way in."""
        shares = (values - self.lowest) / (self.highest - self.lowest)
        return logit(shares.clip(0, 1)).clip(-FARTHEST, FARTHEST)


@dataclass(frozen=True)
class Prior:
    """The population that one person comes from.

    The first logits differ between people: `rotation` turns them into independent ones, whose SDs
    are `spreads`. The rest are shared.
    """

    means: Array
    rotation: Array
    spreads: Array

    @cached_property
    def root(self) -> Array:
        """R such that standard normals @ R have the logits' covariance."""
        return self.spreads[:, None] * self.rotation

    @cached_property
    def precision(self) -> Array:
        return self.rotation.T / self.spreads**2 @ self.rotation

    def standardised(self, own: Array) -> Array:
        return (own - self.means[: len(self.spreads)]) @ self.rotation.T / self.spreads

    def with_shared(self, own: Array) -> Array:
        shared = self.means[len(self.spreads) :]
        return np.hstack([own, np.broadcast_to(shared, (len(own), len(shared)))])


class Proposal(NamedTuple):
    """Each person has their own `sequence` of points and `rotation`, so errors do not add up."""

    mean: Array
    covariance: Array
    sequence: int
    rotation: Array

    def moved(self, old: Prior, new: Prior) -> "Proposal":
        """The same Gaussian approximation to the person's likelihood, under another prior."""
        size, whiten = len(self.mean), np.linalg.inv(old.root)
        variances, axes = np.linalg.eigh(whiten.T @ self.covariance @ whiten)
        root = whiten @ axes * np.sqrt((1 / variances - 1).clip(0))
        before, after = root @ root.T + old.precision, root @ root.T + new.precision
        pull = before @ self.mean - old.precision @ old.means[:size]
        pull += new.precision @ new.means[:size]
        return self._replace(mean=np.linalg.solve(after, pull), covariance=np.linalg.inv(after))


class Weighted(NamedTuple):
    """A person's own logits [set, logit], with importance weights that sum to 1."""

    logits: Array
    weights: Array
    evidence: float  # the log marginal likelihood
    proposal: Proposal  # for next time


class Expectation(NamedTuple):
    """The log marginal likelihood, and its derivatives along the prior's means and then log SDs."""

    evidence: float
    gradient: Array
    observed: Array  # minus the Hessian
    complete: Array  # the same, were the person's logits known
    proposal: Proposal
    mean: Array
    effective: float  # the effective sample size


def first_proposal(bound: Bound, link: Link, prior: Prior, separate_fit: Array) -> Proposal:
    """Laplace's approximation at the mode, sought from the prior mean and the separate fit."""
    size, width = len(prior.spreads), 16  # the cube spans so many SDs

    def own(points: Array) -> Array:
        return prior.means[:size] + width * (points - 0.5) @ prior.root

    def objective(points: Array) -> Array:
        distances = ((width * (points - 0.5)) ** 2).sum(1)
        return bound.loglik(link.values(prior.with_shared(own(points)))) - distances / 2

    alone = np.where(np.isnan(separate_fit), prior.means, separate_fit)[:size]
    starts = np.full(size, 0.5), (prior.standardised(alone) / width + 0.5).clip(0.2, 0.8)
    optimum = best_of(optimise_locally(objective, start, ROUGH) for start in starts)
    information = np.nan_to_num(
        curvature(objective, optimum.point, np.arange(size)), posinf=0, neginf=0
    )
    eigenvalues, directions = np.linalg.eigh(information / width**2)
    root = (directions / np.sqrt(eigenvalues.clip(1))).T @ prior.root
    seed = crc32(np.nan_to_num(bound.observed).tobytes())
    rotation, _ = np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size)))
    return Proposal(own(optimum.point[None])[0], root.T @ root, seed % SEQUENCES, rotation)


def importance_sample(
    bound: Bound, link: Link, prior: Prior, proposal: Proposal, count: int
) -> Weighted:
    """Draw from the proposal, and again from a better one if few of the points carry the weight."""
    size = len(prior.spreads)
    standard, log_standard = _student(size, count, proposal.sequence)
    for _ in range(3):
        root = np.linalg.cholesky(proposal.covariance)
        logits = proposal.mean + standard @ (proposal.rotation @ root.T)
        log_prior = -(prior.standardised(logits) ** 2).sum(1) / 2 - np.log(prior.spreads).sum()
        logs = bound.loglik(link.values(prior.with_shared(logits))).clip(-1e100) + log_prior
        logs += np.log(np.diag(root)).sum() - log_standard - size / 2 * np.log(2 * np.pi)
        weights = np.exp(logs - logs.max())
        evidence, weights = logs.max() + np.log(weights.mean()), weights / weights.sum()
        proposal = _adapted(proposal, logits, weights)
        if 1 / (weights @ weights) > count / 10:
            break
    return Weighted(logits, weights, float(evidence), proposal)


def expectation(
    bound: Bound, link: Link, prior: Prior, proposal: Proposal, count: int
) -> Expectation:
    """The gradient and the information, by Louis's (1982) identities.

    The gradient is the mean of the complete-data gradients, and their covariance is the missing
    information.
    """
    logits, weights, evidence, proposal = importance_sample(bound, link, prior, proposal, count)
    size, total = len(prior.spreads), len(prior.means)
    e, inverse = prior.standardised(logits), prior.rotation / prior.spreads[:, None]
    shared_gradient, shared_information = _along_shared(
        lambda points: bound.loglik(link.values(points)), prior.with_shared(logits), weights, size
    )
    gradient = np.hstack([e @ inverse, shared_gradient, e**2 - 1])
    mean = weights @ gradient

    complete = np.zeros((total + size, total + size))
    complete[:size, :size] = inverse.T @ inverse
    complete[size:total, size:total] = shared_information
    observed = complete - (gradient - mean).T * weights @ (gradient - mean)
    complete[total:, total:] = 2 * np.eye(size)
    observed[total:, total:] += 2 * np.diag(weights @ e**2)
    observed[total:, :size] += (cross := 2 * (weights @ e)[:, None] * inverse)
    observed[:size, total:] += cross.T
    return Expectation(
        evidence, mean, observed, complete, proposal, weights @ logits, 1 / (weights @ weights)
    )


def _along_shared(
    loglik: Callable[[Array], Array], logits: Array, weights: Array, size: int
) -> tuple[Array, Array]:
    """The gradient [set, shared logit], and the mean of minus the Hessian."""
    shared = logits.shape[1] - size
    if not shared:
        return np.empty((len(logits), 0)), np.empty((0, 0))
    steps = STEP * np.pad(stencil(shared), [(0, 0), (size, 0)])
    gradient, hessians = derivatives(np.stack([loglik(logits + s) for s in steps], 1), shared, STEP)
    finite = np.isfinite(hessians.sum((1, 2)))
    return np.where(finite[:, None], gradient, 0), -np.tensordot(
        weights[finite], hessians[finite], 1
    )


def _adapted(old: Proposal, logits: Array, weights: Array) -> Proposal:
    """The weighted moments. A few heavy points must not collapse them, so those are tempered."""
    for _ in range(30):
        if 1 / (weights @ weights) > 4 * logits.shape[1]:
            break
        weights = weights**0.7 / (weights**0.7).sum()
    mean = weights @ logits
    covariance = (logits - mean).T * weights @ (logits - mean)
    return old._replace(mean=mean, covariance=0.75 * covariance + 0.25 * old.covariance)


@lru_cache(maxsize=4 * SEQUENCES)
def _student(size: int, count: int, sequence: int) -> tuple[Array, Array]:
    """Antithetic points of a standard t, and its log-density at each.

    They are adjusted until they integrate a Gaussian's mass and covariance exactly. What a person's
    trials add to the prior may be a few per cent, which the sampling error must not hide.
    """
    uniform = sobol(size + 1, count // 2, sequence)
    half = ndtri(uniform[:, 1:]) / np.sqrt(stats.chi2.ppf(uniform[:, :1], DF) / DF)
    points = np.vstack([half, -half])
    for _ in range(8):
        squares = (points**2).sum(1)
        density = -(DF + size) / 2 * np.log1p(squares / DF)
        logs = -squares / 2 - size / 2 * np.log(2 * np.pi) - density
        before, covariance = points, points.T * softmax(logs) @ points
        points = np.linalg.solve(np.linalg.cholesky(covariance), points.T).T
    return before, density + logsumexp(logs) - np.log(len(logs))
