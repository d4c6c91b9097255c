"""A hierarchical fit from start to end, and each person's row of its table."""

from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.dataset import Dataset
from reafference.inference.hierarchical.convergence import PERSONS_RHAT
from reafference.inference.hierarchical.hierarchy import Hierarchy
from reafference.inference.hierarchical.posterior import Posterior
from reafference.inference.hierarchical.reported_draws import posterior_of
from reafference.inference.hierarchical.sampling import Sampler
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.starting_points import first_teams, person_under
from reafference.inference.hierarchical.stretches import Draws, Person, Scoring, Target
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.person_fit import Row, criteria, estimates
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.settings import Settings
from reafference.inference.status import AT_BOUND, NOT_IDENTIFIED, Status


def fit_hierarchy(
    dataset: Dataset, settings: Settings, separate: Mapping[Hashable, Row], jobs: Jobs
) -> tuple[Posterior, dict[Hashable, Row]]:
    """The posterior, and each person's shrunken estimates and marginal likelihood."""
    fitted = {who: row for who, row in separate.items() if "ranges" in row}
    specification = Specification(
        dataset, settings, {k: row["ranges"] for k, row in fitted.items()}
    )
    scoring = Scoring(dataset.model, settings.responses, specification.coordinates)
    people = [(dataset.people[who], who in dataset.separated) for who in fitted]
    target = Target(scoring, people, specification.hierarchy)
    alone = np.array([[row.get(k, np.nan) for k in specification.names] for row in fitted.values()])
    sampler = Sampler(specification, target, *first_teams(specification, target, alone, jobs), jobs)
    draws, scores = sampler.run()
    posterior = posterior_of(specification, draws, scores, sampler.iterations)
    rows = dict(zip(fitted, _rows(target, settings, draws, jobs), strict=True))
    statuses = _statuses(specification, posterior, rows)
    return posterior, {who: row | {"status": statuses[who]} for who, row in rows.items()}


def _rows(target: Target, settings: Settings, draws: Draws, jobs: Jobs) -> list[Row]:
    hierarchy, own = target.hierarchy, draws.coordinates.mean((0, 1), dtype=float)
    means, roots = _mean_population(hierarchy, draws.vectors)
    tasks = list(zip(target.people, means.T, np.moveaxis(roots, -1, 0), own.T, strict=True))
    rows = for_each(partial(_row, target.scoring, settings), tasks, jobs, keep=True)
    # People, not trials, are what inform a population (Delattre et al. 2014). Each bears a part.
    shared = len(hierarchy.shared)
    penalty = (hierarchy.parameters - shared) * np.log(len(rows))
    penalty += shared * np.log(sum(row["n"] for row in rows))
    borne = hierarchy.parameters / len(rows), penalty / len(rows)
    return [row | criteria(row["loglik"], *borne) for row in rows]


def _mean_population(hierarchy: Hierarchy, vectors: Array) -> tuple[Array, Array]:
    """Each person's means [coordinate, person] and root [coordinate, random one, person], at the
    posterior means of the effects, the SDs and the correlations.
    """
    flat = vectors.reshape(-1, hierarchy.size).T
    _, first, kind_of = np.unique(hierarchy.deviation_of, True, True, axis=1)
    _, spreads, root, _ = hierarchy.of(first).gaussians(flat)
    correlations = np.einsum("jkd,lkd->jl", root, root) / flat.shape[1]
    roots = spreads.mean(1)[:, None, kind_of.ravel()] * np.linalg.cholesky(correlations)[..., None]
    return hierarchy.gaussians(flat.mean(1, keepdims=True)).means[:, 0], roots[:, hierarchy.random]


def _row(
    scoring: Scoring, settings: Settings, person: Person, mean: Array, root: Array, own: Array
) -> Row:
    problem = Problem(scoring.model, settings, *person)
    values = scoring.coordinates.values(own[:, None])
    evidence = person_under(scoring, person, mean, root, own, (256, 1024)).evidence
    found = {"n": problem.squares.n, "loglik": evidence, "conditional": problem.loglik(values)[0]}
    return estimates(problem, values[0]) | found


def _statuses(
    specification: Specification, posterior: Posterior, rows: Mapping[Hashable, Row]
) -> dict[Hashable, Status]:
    """A person has the troubles of their population, and of their own chains."""
    states = {cell: posterior.status(cell) for cell in posterior.places}
    levels = {name: dict(f.levels) for f in specification.families for name in f.names}
    found = {}
    for (who, row), rhat in zip(rows.items(), posterior.people["rhat"], strict=True):
        own = {name: states.get((name, levels[name][who])) for name in levels if name in row}
        unidentified, bounded = (
            [k for k in own if own[k] == it] for it in (NOT_IDENTIFIED, AT_BOUND)
        )
        settled = posterior.converged and rhat <= PERSONS_RHAT
        found[who] = Status().amended(settled, unidentified, bounded)
    return found
