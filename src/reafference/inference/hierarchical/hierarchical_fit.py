"""A hierarchical fit from start to end: chains run until they converge, or reach their limit."""

import time
from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np

from reafference.engine.protocol import Array, Columns
from reafference.inference.dataset import Dataset
from reafference.inference.hierarchical.adaptation import Draws, Target, Team, advance
from reafference.inference.hierarchical.convergence import PERSONS_RHAT, has_converged
from reafference.inference.hierarchical.posterior import Posterior
from reafference.inference.hierarchical.reported_draws import monitored, of_population, posterior_of
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.starting_points import (
    first_teams,
    person_under,
    separate_coordinates,
)
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.person_fit import Row, criteria, estimates
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.settings import Settings
from reafference.inference.status import AT_BOUND, NOT_IDENTIFIED, Status
from reafference.progress import LOG

TEAMS, CHAINS = 2, 2  # chains in each team
WARM_UP = 10, 15, 25, 50  # iterations in each stretch
GROWTH = 0.5  # each further stretch, as a share of the iterations so far
PATIENCE = 10  # the most iterations of a chain, for each effective draw that is asked for
KEPT = 1.25  # draws of each chain, likewise


def fit_hierarchy(
    dataset: Dataset, settings: Settings, separate: Mapping[Hashable, Row], jobs: Jobs
) -> tuple[Posterior, dict[Hashable, Row]]:
    """The posterior, and each person's shrunken estimates and marginal likelihood."""
    fitted = {who: row for who, row in separate.items() if "ranges" in row}
    specification = Specification(dataset, settings, {k: row["ranges"] for k, row in fitted.items()})
    people = [(dataset.people[who], who in dataset.separated) for who in fitted]
    target = Target(dataset.model, settings.responses, people, specification.coordinates, specification.hierarchy)
    alone = np.array([[row.get(k, np.nan) for k in specification.names] for row in fitted.values()])
    own, costly = separate_coordinates(specification, alone), dataset.bind(next(iter(fitted))).costly
    teams = first_teams(target, own, TEAMS, CHAINS, costly, settings.seed, jobs)
    draws, iterations = _sampled(specification, target, teams, jobs)
    posterior = posterior_of(specification, draws, iterations)
    rows = _rows(specification, target, draws, posterior, jobs)
    return posterior, dict(zip(fitted, rows, strict=True))


def _sampled(
    specification: Specification, target: Target, teams: Sequence[Team], jobs: Jobs
) -> tuple[Draws, int]:
    """The draws that are kept, and each chain's iterations after the warm-up."""
    settings, stretches, name = specification.settings, [], target.model.name

    def run(lengths: Sequence[int], warming: int, stage: int, pace: float | None) -> list[Draws]:
        nonlocal teams
        tasks = [(team, lengths, warming, (settings.seed, k, stage)) for k, team in enumerate(teams)]
        found = for_each(partial(advance, target), tasks, jobs if pace else 1, keep=True, pace=pace)
        teams = [Team(*team) for team, _ in found]
        return [Draws(*draws) for _, draws in found]

    # The first stretch runs here, to compile the kernels once and to show the pace.
    run(WARM_UP[:1], 1, 1, None)
    began = time.perf_counter()
    run(WARM_UP[1:2], 1, 2, None)
    each = (time.perf_counter() - began) / (TEAMS * WARM_UP[1])
    done, length, most, warm_up = 0, settings.draws, PATIENCE * settings.draws * settings.effort, WARM_UP[2:]
    while True:
        pace = each * (done + length)
        stretches.append(run((*warm_up, length), len(warm_up), 3 + len(stretches), pace))
        done, warm_up = done + length, ()
        draws = _joined(stretches, int(KEPT * settings.draws))
        if done >= most or has_converged(monitored(of_population(specification, draws.vectors)), settings.draws):
            return draws, done
        LOG.info("%s: not yet converged after %d iterations of each chain", name, done)
        length = min(int(GROWTH * done), most - done)


def _joined(stretches: list[list[Draws]], count: int) -> Draws:
    """Up to `count` draws of each chain, evenly spaced. A long run's first stretch is left out."""
    del stretches[: -4]
    parts = [[np.concatenate(each) for each in zip(*teams, strict=True)] for teams in stretches]
    *series, scores = zip(*parts, strict=True)
    lengths = sum(each.shape[1] for each in series[0])
    chosen = np.linspace(0, lengths - 1, min(count, lengths)).astype(int)
    mean_scores = np.reshape(scores, (-1, *stretches[0][0].scores.shape)).mean(0)
    return Draws(*(np.concatenate(each, 1)[:, chosen] for each in series), mean_scores)


def _rows(
    specification: Specification, target: Target, draws: Draws, posterior: Posterior, jobs: Jobs
) -> list[Row]:
    hierarchy, settings = target.hierarchy, specification.settings
    means, roots = _mean_population(target, draws.vectors)
    own = draws.coordinates.mean((0, 1), dtype=float)
    tasks = list(zip(target.people, means.T, np.moveaxis(roots, -1, 0), own.T, strict=True))
    work = partial(_row, target._replace(people=(), hierarchy=None), settings)
    rows = for_each(work, tasks, jobs, keep=True)

    # People, not trials, are what inform a population (Delattre et al. 2014). Each bears a part.
    shared = int((np.abs(hierarchy.design[hierarchy.random]).max((0, 1)) < 1e-9).sum())
    penalty = (hierarchy.size - shared) * np.log(len(rows))
    penalty += shared * np.log(sum(row["n"] for row in rows))
    states = {cell: posterior.status(cell) for cell in posterior.places}
    levels = {name: family.levels for family in specification.families for name in family.names}
    found = []
    for row, (who, rhat) in zip(rows, posterior.people["rhat"].items(), strict=True):
        own_states = {k: states.get((k, levels[k][who])) for k in levels if k in row}
        unidentified, bounded = (
            [name for name, state in own_states.items() if state == flag]
            for flag in (NOT_IDENTIFIED, AT_BOUND)
        )
        settled = posterior.converged and rhat <= PERSONS_RHAT
        status = {"status": Status().amended(settled, unidentified, bounded)}
        found.append(row | status | criteria(row["loglik"], hierarchy.size / len(rows), penalty / len(rows)))
    return found


def _mean_population(target: Target, vectors: Array) -> tuple[Array, Array]:
    """Each person's means [coordinate, person] and root [coordinate, random one, person], at the
    posterior means of the effects, the SDs and the correlations.
    """
    hierarchy, flat = target.hierarchy, vectors.reshape(-1, vectors.shape[2]).T
    kinds, first, kind_of = np.unique(hierarchy.deviation_of, axis=1, return_index=True, return_inverse=True)
    _, spreads, root = hierarchy.of(first).gaussians(flat)
    signed = root * np.where(spreads[:, None, :, 0] < 0, -1, 1)
    correlations = np.einsum("jkd,lkd->jl", signed, signed) / flat.shape[1]
    roots = np.abs(spreads).mean(1)[:, None, kind_of] * np.linalg.cholesky(correlations)[..., None]
    means = hierarchy.gaussians(flat.mean(1, keepdims=True)).means[:, 0]
    return means, roots[:, hierarchy.random]


def _row(
    target: Target, settings: Settings, person: tuple[Columns, bool], mean: Array, root: Array, own: Array
) -> Row:
    problem, values = Problem(target.model, settings, *person), target.coordinates.values(own[:, None])
    evidence = person_under(target, (256, 1024), person, mean, root, own).evidence
    found = {"n": problem.squares.n, "loglik": evidence, "conditional": problem.loglik(values)[0]}
    return estimates(problem, values[0]) | found
