"""A stretch of sampling, and what the sampler learns from it: sites, mass matrix and step size.

Nothing is learned during a stretch once the warm-up is over, and the stretches grow ever longer.
So the draws are those of a valid Markov chain (Chimisov et al. 2018).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reafference.engine.protocol import Array, Columns, engine_for
from reafference.inference.hierarchical.hierarchy import Hierarchy
from reafference.inference.hierarchical.markov_chains import Chains, Point
from reafference.inference.hierarchical.people_likelihoods import REMEMBERED, Emulated, Likelihoods
from reafference.inference.hierarchical.person_values import Coordinates
from reafference.inference.hierarchical.transport import Sites
from reafference.spec.model import Model

ACCEPTANCE = 0.75
MOST_KEPT = 500  # draws of one chain from one stretch


class Target(NamedTuple):
    """The posterior to sample. `people` are each one's columns, and whether targets are separate."""

    model: Model
    responses: tuple[str, ...]
    people: Sequence[tuple[Columns, bool]]
    coordinates: Coordinates
    hierarchy: Hierarchy


class Team(NamedTuple):
    """All that a few chains need to carry on. `known` is an emulator's, and otherwise empty."""

    vectors: Array
    u: Array
    information: Array
    shift: Array
    mass: Array
    step: float
    known: Array


class Draws(NamedTuple):
    vectors: Array  # [chain, draw, entry]
    coordinates: Array  # [chain, draw, coordinate, person]
    evidence: Array  # [chain, draw, person]; see `Chains.move_people`
    scores: Array  # [person, effect]: the mean gradient of each one's marginal likelihood


def advance(
    target: Target, team: Team, lengths: Sequence[int], warming: int, seed: tuple[int, ...]
) -> tuple[Team, Draws]:
    """Run stretches of these lengths, the first `warming` of them as warm-up. Gives the last's draws."""
    engine, random = engine_for(target.model), np.random.default_rng(seed)
    people = [engine.bind(columns, target.responses, apart) for columns, apart in target.people]
    with np.errstate(all="ignore"):  # a trajectory that diverges is rejected
        for place, length in enumerate(lengths):
            sites, likelihoods = Sites(team.information, team.shift), Likelihoods(people, target.coordinates)
            if len(team.known):
                likelihoods = Emulated(people, target.coordinates, sites, team.known)
            chains = Chains(target.hierarchy, likelihoods, sites, team.vectors, team.u, random)
            team, draws = _stretch(chains, team, length, place < warming)
    return team, draws


def _stretch(chains: Chains, team: Team, length: int, warming: bool) -> tuple[Team, Draws]:
    random, step, accepted = chains.random, team.step, 0.0
    root = np.linalg.inv(np.linalg.cholesky(team.mass)).T
    seen, kept, every = Experience(chains.hierarchy), [], -(-length // MOST_KEPT)
    for iteration in range(length):
        chains.move_people(8, np.exp(random.uniform(-2, -0.2, chains.u.shape[1])))
        evidence = chains.move_people(16)
        jittered, duration = step * random.uniform(0.6, 1.2), random.uniform(1.2, 2.2)
        point, acceptance = chains.move_population(root, jittered, duration)
        seen.add(point)
        accepted += acceptance.mean() / length
        if warming:
            step *= np.exp(2 * (acceptance.mean() - ACCEPTANCE) / (iteration + 2) ** 0.6)
        if iteration % every == 0:
            own = point.coordinates.reshape(len(point.u), *evidence.shape).swapaxes(0, 1)
            kept.append((point.vectors.T, own.astype(np.float32), evidence))

    step *= 1 if warming else np.exp(accepted - ACCEPTANCE)
    sites = seen.sites(Sites(team.information, team.shift), chains)
    known = chains.likelihoods.known[-REMEMBERED:] if len(team.known) else team.known
    mass = seen.mass() if warming else (seen.mass() + team.mass) / 2
    draws = Draws(*(np.stack(each, 1) for each in zip(*kept, strict=True)), seen.scores)
    return Team(chains.vectors, chains.u, *sites, mass, min(step, 1.5), np.array(known)), draws


class Experience:
    """Sums over the points that a stretch visited."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        size, people, _ = hierarchy.design.shape
        self._hierarchy, self._count = hierarchy, 0
        self._fisher, self._scores = np.zeros((hierarchy.size,) * 2), np.zeros((hierarchy.size, people))
        self._moments = np.zeros((people, 2 * size + 1, size + 1))

    def add(self, point: Point) -> None:
        entries, chains, people = point.scores.shape
        scores = point.scores.reshape(entries, -1)
        self._fisher += scores @ scores.T
        self._scores += point.scores.sum(1)
        both = np.concatenate([np.ones((1, chains * people)), point.coordinates, point.by_coordinate])
        both = both.reshape(-1, chains, people).transpose(2, 0, 1)
        self._moments += both @ both[:, : len(point.u) + 1].swapaxes(1, 2)
        self._count += chains

    @property
    def scores(self) -> Array:
        return self._scores[self._hierarchy.parts[0]].T / self._count

    def mass(self) -> Array:
        """The posterior's mean curvature with z held, as people's Fisher information."""
        return self._fisher / self._count + np.diag(self._hierarchy.prior_precision)

    def sites(self, old: Sites, chains: Chains) -> Sites:
        """Each person's gradient, regressed on their coordinates.

        By Stein's identity that matches the moments of their posterior, and with no sampling error
        where the likelihood is Gaussian or flat. The old site counts as a few more points.
        """
        size, moments = len(old.shift), self._moments / self._count
        means = moments[:, 1:, :1]
        centred = moments[:, 1:, 1:] - means * means[:, :size].swapaxes(1, 2)
        before, share = old.information.T, size / (size + self._count)
        spreads = chains.hierarchy.gaussians(chains.vectors).spreads[:, 0].T
        expected = np.linalg.inv(before + np.eye(size) / (spreads**2 + 0.01)[:, None])
        covariance = (1 - share) * centred[:, :size] + share * expected
        cross = (1 - share) * centred[:, size:] - share * before @ expected

        root = np.linalg.cholesky(covariance)
        whiten = np.linalg.inv(root).swapaxes(1, 2)
        slopes = root.swapaxes(1, 2) @ cross @ whiten
        eigenvalues, axes = np.linalg.eigh(-(slopes + slopes.swapaxes(1, 2)) / 2)
        half = whiten @ axes * np.sqrt(eigenvalues.clip(0, 1))[:, None]
        information = half @ half.swapaxes(1, 2)
        shift = means[:, size:] + information @ means[:, :size]
        return Sites(*(np.ascontiguousarray(each.T) for each in (information, shift[..., 0])))
