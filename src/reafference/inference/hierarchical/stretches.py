"""A stretch of sampling by one team of chains: the task that a worker is given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reafference.engine.protocol import Array, Bound, Columns, engine_for
from reafference.inference.hierarchical.adaptation import ACCEPTANCE, Experience, Tuning
from reafference.inference.hierarchical.hierarchy import Hierarchy
from reafference.inference.hierarchical.markov_chains import Chains
from reafference.inference.hierarchical.people_likelihoods import Emulated, Likelihoods
from reafference.inference.hierarchical.person_values import Coordinates
from reafference.spec.model import Model

Person = tuple[Columns, bool]  # their columns, and whether each target has its own state


class Scoring(NamedTuple):
    """How to score anyone's coordinates."""

    model: Model
    responses: tuple[str, ...]
    coordinates: Coordinates

    def bind(self, person: Person) -> Bound:
        return engine_for(self.model).bind(person[0], self.responses, person[1])


class Target(NamedTuple):
    """The posterior to sample."""

    scoring: Scoring
    people: Sequence[Person]
    hierarchy: Hierarchy


class Team(NamedTuple):
    """Where a few chains are. `known` is an emulator's, and empty if the likelihood is cheap."""

    vectors: Array
    u: Array
    known: Array


class Draws(NamedTuple):
    vectors: Array  # [chain, draw, entry]
    coordinates: Array  # [chain, draw, coordinate, person]
    evidence: Array  # [chain, draw, person]; see `Chains.move_people`


class Stretch(NamedTuple):
    """Every so many iterations are kept. While `warming`, the step size adapts on each."""

    length: int
    every: int
    warming: bool


def advance(
    target: Target, tuning: Tuning, stretch: Stretch, team: Team, seed: Sequence[int]
) -> tuple[Team, Draws, Experience]:
    people, random = list(map(target.scoring.bind, target.people)), np.random.default_rng(seed)
    likelihoods = Likelihoods(people, target.scoring.coordinates)
    if len(team.known):
        likelihoods = Emulated(people, target.scoring.coordinates, tuning.sites, team.known)
    root, step = np.linalg.inv(np.linalg.cholesky(tuning.mass)).T, tuning.step
    seen, kept = Experience.none(target.hierarchy), []
    with np.errstate(all="ignore"):  # a trajectory that diverges is rejected
        chains = Chains(
            target.hierarchy,
            likelihoods,
            tuning.sites,
            tuning.tethers,
            team.vectors,
            team.u,
            random,
        )
        for iteration in range(stretch.length):
            chains.move_people(8, np.exp(random.uniform(-2, -0.2, chains.u.shape[1])))
            evidence = chains.move_people(16)
            jittered, duration = step * random.uniform(0.5, 1.25), random.uniform(1.2, 2.2)
            point, acceptance = chains.move_population(root, jittered, duration)
            seen = seen.with_point(point, step, acceptance)
            if stretch.warming:
                step *= np.exp(2 * (acceptance.mean() - ACCEPTANCE) / (iteration + 3) ** 0.6)
            if iteration % stretch.every == 0:
                own = point.coordinates.reshape(len(point.u), *evidence.shape).swapaxes(0, 1)
                kept.append((point.vectors.T, own.astype(np.float32), evidence))
    draws = Draws(*(np.stack(each, 1) for each in zip(*kept, strict=True)))
    return Team(chains.vectors, chains.u, likelihoods.remembered()), draws, seen
