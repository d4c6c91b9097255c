"""Where the chains start: near the separate fits, and each chain somewhere else."""

from functools import partial

import numpy as np

from reafference.engine.protocol import Array, Columns, engine_for
from reafference.inference.hierarchical.adaptation import Target, Team
from reafference.inference.hierarchical.hierarchy import KNEE, Hierarchy
from reafference.inference.hierarchical.importance_sampling import Weighted, importance_sample
from reafference.inference.hierarchical.people_likelihoods import REMEMBERED
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.transport import Sites, Transport
from reafference.inference.parallel import Jobs, for_each

FARTHEST = 2.5  # prior SDs from the centre, at which an estimate on a bound is taken


def separate_coordinates(specification: Specification, estimates: Array) -> Array:
    """[coordinate, person], from estimates[person, name]. One that is missing is at the centre."""
    coordinates, pairs = specification.coordinates, zip(specification.families, specification.priors, strict=True)
    reach = np.concatenate([
        np.where(f.constant, FARTHEST * specification.default(f.names[0]).width, np.inf) for f, _ in pairs
    ])
    usual = np.concatenate([f.constant * specification.default(f.names[0]).centre for f in specification.families])
    away = np.nan_to_num(coordinates.linked(estimates.T).T - usual, posinf=1e9, neginf=-1e9)
    inside = np.where(np.abs(away) < 1e9, away, away.clip(-reach, reach))
    return np.linalg.solve(coordinates.basis, (usual + inside - coordinates.centre).T)


def first_population(hierarchy: Hierarchy, own: Array) -> Array:
    """[entry]: a robust regression of people's own coordinates, and their robust SDs about it."""
    vector = np.zeros(hierarchy.size)
    effects, scales, _, _ = hierarchy.split(vector)
    design, weights = hierarchy.design.reshape(own.size, -1), np.ones(own.size)
    for _ in range(20):  # least absolute deviations, with the prior
        normal = design.T * weights @ design + np.eye(len(effects))
        effects[:] = np.linalg.solve(normal, design.T * weights @ own.ravel())
        residuals = own.ravel() - design @ effects
        weights = 1 / np.abs(residuals).clip(0.05)
    spreads = 1.48 * np.median(np.abs(residuals).reshape(own.shape), 1)
    scales[:] = np.arcsinh(spreads[hierarchy.random].clip(0.3, 1) / KNEE)
    return vector


def person_under(
    target: Target, counts: tuple[int, ...], person: tuple[Columns, bool], mean: Array, root: Array, start: Array
) -> Weighted:
    """Their posterior if the coordinates are mean + root @ u. `start` is a likely coordinate."""
    bound = engine_for(target.model).bind(person[0], target.responses, person[1])

    def loglik(u: Array) -> Array:
        return bound.loglik(target.coordinates.values(mean[:, None] + root @ u.T))

    return importance_sample(loglik, np.linalg.lstsq(root, start - mean)[0], counts)


def first_teams(target: Target, own: Array, teams: int, chains: int, costly: bool, seed: int, jobs: Jobs) -> list[Team]:
    hierarchy, size = target.hierarchy, len(own)
    vector = first_population(hierarchy, own)
    means, spreads, _ = hierarchy.gaussians(vector[:, None])
    spreads = np.where(spreads[:, 0], spreads[:, 0], 0.3)  # a shared coordinate needs a site too
    tasks = list(zip(target.people, means[:, 0].T, spreads.T, own.T, strict=True))
    work = partial(_first_site, target._replace(people=(), hierarchy=None), costly)
    found = for_each(work, tasks, jobs, keep=True)
    information, shift, known = (np.stack(each, -1) for each in zip(*found, strict=True))

    made = []
    for team in range(teams):
        random = np.random.default_rng([seed, team])
        vectors = vector[:, None] + 0.15 * random.standard_normal((len(vector), chains))
        gaussians = hierarchy.gaussians(vectors)
        sites = Sites(np.tile(information, chains), np.tile(shift, chains))
        roots = np.ascontiguousarray(gaussians.roots.reshape(size, size, -1))
        u = Transport(gaussians.means.reshape(size, -1), roots, sites).u(np.zeros_like(sites.shift))
        made.append(Team(vectors, u, information, shift, _first_mass(hierarchy, spreads), 0.3, known))
    return made


def _first_mass(hierarchy: Hierarchy, spreads: Array) -> Array:
    """As if people's coordinates were known, which can only overstate the curvature."""
    weighted = (hierarchy.design / spreads[..., None]).reshape(spreads.size, -1)
    mass, effects = np.diag(hierarchy.prior_precision + spreads.shape[1]), hierarchy.parts[0]
    mass[effects, effects] += weighted.T @ weighted
    return mass


def _first_site(
    target: Target, costly: bool, person: tuple[Columns, bool], mean: Array, spreads: Array, start: Array
) -> tuple[Array, Array, Array]:
    """The site that gives their posterior's moments, and the values that an emulator begins with."""
    found = person_under(target, (256, REMEMBERED), person, mean, np.diag(spreads), start)
    variances, axes = np.linalg.eigh(found.covariance)
    gained = axes * (1 / variances - 1).clip(0) @ axes.T
    information = gained / np.outer(spreads, spreads)
    shift = (found.mean + gained @ found.mean) / spreads + information @ mean
    known = np.column_stack([mean + spreads * found.points, found.logliks])
    return information, shift, known if costly else known[:0]
