"""The sampler's moves. Each iteration redraws every person, and then the population.

A few chains move in step, so that their proposals fill the batches in which a model computes.
Arrays over people are [..., chain and person].
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from reafference.engine.protocol import Array
from reafference.inference.hierarchical.hierarchy import Gaussians, Hierarchy
from reafference.inference.hierarchical.people_likelihoods import Likelihoods
from reafference.inference.hierarchical.stacked_matrices import times, transposed
from reafference.inference.hierarchical.transport import Sites, Transport

DF = 6  # of the Student's t from which people's proposals come
DIFFERENCE = 1e-5  # the step of finite differences, in a coordinate
MOST_LEAPS = 24


class Point(NamedTuple):
    """The population, with the people where the transport puts them."""

    vectors: Array  # [entry, chain]
    u: Array
    coordinates: Array
    density: Array  # [chain]
    gradient: Array  # [entry, chain]
    scores: Array  # [entry, chain, person]: each person's part of the gradient
    by_coordinate: Array  # the gradient of each person's log-likelihood


def transport_of(gaussians: Gaussians, sites: Sites) -> Transport:
    size = len(gaussians.means)
    roots = np.ascontiguousarray(gaussians.roots.reshape(size, size, -1))
    return Transport(gaussians.means.reshape(size, -1), roots, sites)


class Chains:
    """`errors` are those of the guide, where each person now is."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        likelihoods: Likelihoods,
        sites: Sites,
        tethers: Array,
        vectors: Array,
        u: Array,
        random: np.random.Generator,
    ) -> None:
        self.hierarchy, self.likelihoods, self.random = hierarchy, likelihoods, random
        self.sites = sites.repeated(vectors.shape[1])
        self._tethers = np.tile(tethers, vectors.shape[1])
        self._stiffness = times(self._tethers, transposed(self._tethers))
        self.vectors, self.u = vectors, u
        self._nudges = DIFFERENCE * np.eye(len(u), len(u) + 1, 1)[..., None]
        self.transport = transport_of(hierarchy.gaussians(vectors), self.sites)
        self.errors = likelihoods.error(self.transport.coordinates(u))

    def _by_chain(self, values: Array) -> Array:
        return values.reshape(*values.shape[:-1], self.vectors.shape[1], -1)

    def _proposals(self, z: Array, count: int, step: Array | float) -> Array:
        """[coordinate, proposal, person], of which the first is z itself.

        They are Crank-Nicolson steps from a common midpoint (Tjelmeland 2004), which leave a
        Student's t unchanged. With a `step` of 1 they are independent draws from it.
        """
        size, people = z.shape
        scale = np.sqrt((DF + (z**2).sum(0)) / self.random.chisquare(DF + size, people))
        if np.all(step == 1):
            scale = np.sqrt(DF / self.random.chisquare(DF, (count, people)))
        noise = self.random.standard_normal((size, count, people)) * scale * step
        kept = np.sqrt(1 - step**2)
        proposals = kept * (kept * z + noise[:, 0])[:, None] + noise
        proposals[:, 0] = z
        return proposals

    def move_people(self, count: int, step: Array | float = 1.0) -> Array:
        """Redraw each person from among their own place and `count` - 1 proposals.

        Where those are independent, the result is [chain, person]: the log of an estimate of the
        marginal likelihood, whose reciprocal is unbiased over the posterior.
        """
        random, transport, (size, people) = self.random, self.transport, self.u.shape
        proposals = self._proposals(transport.z(self.u), count, step)
        u = transport.u(proposals)
        points = transport.coordinates(u)
        logs = self.likelihoods.guide(points) - (u**2).sum(0) / 2
        logs += (DF + size) / 2 * np.log1p((proposals**2).sum(0) / DF)
        highest = logs.max(0)
        cumulative = np.exp(logs - highest).cumsum(0)
        evidence = highest + np.log(cumulative[-1] / count) + transport.log_jacobian + self.errors

        chosen = (cumulative < random.random(people) * cumulative[-1]).sum(0), np.arange(people)
        errors = self.likelihoods.error(points[:, *chosen])
        accepted = np.log(random.random(people)) < errors - self.errors
        self.u = np.where(accepted, u[:, *chosen], self.u)
        self.errors = np.where(accepted, errors, self.errors)
        constant = gammaln(DF / 2) - gammaln((DF + size) / 2) + size / 2 * np.log(DF / 2)
        return self._by_chain(evidence + constant)

    def point(self, vectors: Array, z: Array, tether: Sites, sites: Sites) -> Point:
        gaussians = self.hierarchy.gaussians(vectors)
        transport = transport_of(gaussians, sites)
        u = transport.u(z)
        coordinates = transport.coordinates(u)
        logliks = self.likelihoods.guide(coordinates[:, None] + self._nudges)
        by_coordinate = (logliks[1:] - logliks[0]) / DIFFERENCE
        by_coordinate[~np.isfinite(by_coordinate)] = 0
        pull = tether.shift - times(tether.information, coordinates)
        each = logliks[0] + (coordinates * (pull + tether.shift) - u**2).sum(0) / 2
        by_population = map(self._by_chain, transport.gradients(z, u, by_coordinate + pull))
        scores = self.hierarchy.scores(vectors, gaussians, *by_population)
        prior, by_prior = self.hierarchy.log_prior(vectors)
        density = prior + self._by_chain(each + transport.log_jacobian).sum(1)
        return Point(
            vectors, u, coordinates, density, by_prior + scores.sum(2), scores, by_coordinate
        )

    def move_population(self, root: Array, step: float, duration: float) -> tuple[Point, Array]:
        """One trajectory of Hamiltonian Monte Carlo, with z held. `root` @ `root`.T is the inverse
        of the mass matrix. Gives the point where it began, and each chain's acceptance probability.

        Where a site is a poor guide, a person who followed it would hold the population back. So
        each is tethered there, by a noisy observation of where they are (Murray & Adams 2010).
        """
        observed = times(self._stiffness, self.transport.coordinates(self.u))
        observed += times(self._tethers, self.random.standard_normal(self.u.shape))
        tether = Sites(self._stiffness, observed)
        sites = self.sites + tether
        z = transport_of(self.hierarchy.gaussians(self.vectors), sites).z(self.u)

        start = end = self.point(self.vectors, z, tether, sites)
        momentum = self.random.standard_normal(self.vectors.shape)
        energy = (momentum**2).sum(0) / 2 - start.density
        for _ in range(min(MOST_LEAPS, int(np.ceil(duration / step)))):
            momentum += step / 2 * root.T @ end.gradient
            end = self.point(end.vectors + step * root @ momentum, z, tether, sites)
            momentum += step / 2 * root.T @ end.gradient

        errors = self.likelihoods.error(end.coordinates)
        gain = energy + end.density - (momentum**2).sum(0) / 2
        correction = self._by_chain(errors - self.errors).sum(1)
        accepted = np.log(self.random.random(len(gain))) < gain + correction
        everyone = accepted.repeat(len(errors) // len(accepted))
        self.vectors = np.where(accepted, end.vectors, self.vectors)
        self.u = np.where(everyone, end.u, self.u)
        self.errors = np.where(everyone, errors, self.errors)
        self.transport = transport_of(self.hierarchy.gaussians(self.vectors), self.sites)
        return start, np.nan_to_num(np.exp(np.minimum(gain, 0)))
