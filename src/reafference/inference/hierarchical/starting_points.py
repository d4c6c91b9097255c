"""Where the chains start: near the separate fits, and each chain somewhere else."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.hierarchical.adaptation import Tuning
from reafference.inference.hierarchical.hierarchy import Hierarchy, scale_of
from reafference.inference.hierarchical.importance_sampling import Weighted, importance_sample
from reafference.inference.hierarchical.markov_chains import transport_of
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.stretches import Person, Scoring, Target, Team
from reafference.inference.hierarchical.transport import Sites
from reafference.inference.parallel import Jobs, for_each

TEAMS, CHAINS = 2, 2  # the second is in each team
FARTHEST = 2.5  # default prior SDs from its centre, at which an estimate on a bound is taken
SCATTER = 0.2  # between the chains, in each entry of the population's vector


def first_teams(
    specification: Specification, target: Target, estimates: Array, jobs: Jobs
) -> tuple[list[Team], Tuning]:
    """From the separate fits' estimates[person, name]."""
    hierarchy, own = target.hierarchy, _separate_coordinates(specification, estimates)
    vector = _first_population(hierarchy, own)
    means, spreads, *_ = hierarchy.gaussians(vector[:, None])
    spreads = np.where(spreads[:, 0], spreads[:, 0], 0.3)  # a shared coordinate needs a site too
    tasks = list(zip(target.people, means[:, 0].T, spreads.T, own.T, strict=True))
    costly = target.scoring.bind(target.people[0]).costly
    found = for_each(partial(_first_site, target.scoring, costly), tasks, jobs, keep=True)
    information, shift, known = (np.stack(each, -1) for each in zip(*found, strict=True))

    teams, sites = [], Sites(information, shift)
    random = np.random.default_rng(specification.settings.seed)
    for vectors in vector[:, None] + SCATTER * random.standard_normal((TEAMS, len(vector), CHAINS)):
        transport = transport_of(hierarchy.gaussians(vectors), sites.repeated(CHAINS))
        teams.append(Team(vectors, transport.u(np.zeros_like(transport.y)), known))
    return teams, Tuning(sites, 0 * information, _first_mass(hierarchy, spreads), 0.5)


def _separate_coordinates(specification: Specification, estimates: Array) -> Array:
    """[coordinate, person]. An estimate that is missing is taken to be typical."""
    coordinates = specification.coordinates
    priors = np.array([specification.default(name)[1:3] for name in specification.names])
    usual, reach = priors[:, 0], FARTHEST * priors[:, 1]
    away = coordinates.linked(estimates.T).T - usual
    away = np.nan_to_num(np.where(np.isinf(away), np.sign(away) * reach, away))
    return np.linalg.solve(coordinates.basis, (usual + away - coordinates.centre).T)


def _first_population(hierarchy: Hierarchy, own: Array) -> Array:
    """[entry]: a robust regression of people's own coordinates, and their robust SDs about it."""
    vector = np.zeros(hierarchy.size)
    effects, scales, *_ = hierarchy.split(vector)
    design, weights = hierarchy.design.reshape(own.size, -1), np.ones(own.size)
    for _ in range(20):  # least absolute deviations, with the prior
        normal = design.T * weights @ design + np.eye(len(effects))
        effects[:] = np.linalg.solve(normal, design.T * weights @ own.ravel())
        residuals = own.ravel() - design @ effects
        weights = 1 / np.abs(residuals).clip(0.05)
    spreads = 1.48 * np.median(np.abs(residuals).reshape(own.shape), 1)
    scales[:] = scale_of(spreads[hierarchy.random].clip(0.3, 1))
    return vector


def _first_mass(hierarchy: Hierarchy, spreads: Array) -> Array:
    """About as if people's coordinates were known, which can only overstate the curvature."""
    weighted = (hierarchy.design / spreads[..., None]).reshape(spreads.size, -1)
    mass, effects = np.diag(hierarchy.prior_precision + spreads.shape[1] / 2), hierarchy.parts[0]
    mass[effects, effects] += weighted.T @ weighted
    return mass


def person_under(
    scoring: Scoring, person: Person, mean: Array, root: Array, start: Array, counts: Sequence[int]
) -> Weighted:
    """Their posterior in u, if their coordinates are mean + root @ u. `start` is near them."""
    bound, root = scoring.bind(person), root.copy()  # a view would round otherwise in a worker

    def loglik(u: Array) -> Array:
        return bound.loglik(scoring.coordinates.values(mean[:, None] + root @ u.T))

    return importance_sample(loglik, np.linalg.lstsq(root, start - mean)[0], counts)


def _first_site(
    scoring: Scoring, costly: bool, person: Person, mean: Array, spreads: Array, start: Array
) -> tuple[Array, Array, Array]:
    """The site that gives their posterior's moments, and an emulator's first values."""
    found = person_under(scoring, person, mean, np.diag(spreads), start, (256, 512))
    variances, axes = np.linalg.eigh(found.covariance)
    gained = axes * (1 / variances - 1).clip(0) @ axes.T
    information = gained / np.outer(spreads, spreads)
    shift = (found.mean + gained @ found.mean) / spreads + information @ mean
    known = np.column_stack([mean + spreads * found.points, found.logliks])
    return information, shift, known if costly else known[:0]
