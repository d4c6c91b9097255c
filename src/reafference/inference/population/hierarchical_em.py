"""Hierarchical fits: the population's means and SDs, by Monte Carlo EM across people.

Plain EM is slow wherever a person's trials say little, so each M-step is divided by the fraction of
the information that is observed (Louis 1982). The same information gives the standard errors.
"""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import compress

import numpy as np
from scipy import linalg

from reafference.engine.protocol import Array, Columns, engine_for
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.person_fit import Row, criteria, estimates
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.population.hierarchy import MEAN_SD, Hierarchy
from reafference.inference.population.importance_sampling import (
    Expectation,
    Link,
    Prior,
    Proposal,
    expectation,
    first_proposal,
)
from reafference.inference.population.joint_fit import Joint
from reafference.inference.population.population_estimates import Population
from reafference.inference.settings import Settings
from reafference.inference.status import AT_BOUND, NOT_IDENTIFIED, Status
from reafference.spec.model import Model

POINTS, MOST_POINTS, MOST_ITERATIONS = 512, 4096, 80
LEAST_FRACTION = 0.003  # the least observed fraction that a step is divided by
FEWEST_POINTS = 10  # the effective sample size below which estimates are not trusted
TOLERANCE = 0.02  # the gain in log marginal likelihood that one more iteration promises


def fit_hierarchy(joint: Joint, jobs: Jobs) -> tuple[Population, dict[Hashable, Row]]:
    """The population, and each person's shrunken estimates and marginal likelihood."""
    hierarchy = Hierarchy(joint)
    # What each person's next E-step starts from: their separate fit, and then their last.
    last: list[Array | tuple[Proposal, Prior]] = list(hierarchy.link.logits(joint.estimates))

    def e_step(vector: Array, points: int) -> list[Expectation]:
        work = partial(_expect, joint.model, joint.settings, hierarchy.link, points)
        priors = hierarchy.priors(vector)
        tasks = [(*task, *rest) for task, *rest in zip(joint.tasks, priors, last, strict=True)]
        people = for_each(work, tasks, jobs)
        last[:] = zip((person.proposal for person in people), priors, strict=True)
        return people

    vector, converged = _maximise(
        hierarchy, e_step, min(POINTS * joint.settings.effort, MOST_POINTS)
    )
    people, priors = e_step(vector, MOST_POINTS // 2), hierarchy.priors(vector)
    fractions, directions = _observed_fractions(*hierarchy.summed(vector, people)[1:])
    # Sampling error can hide a direction's last few per cent, which leaves it to the priors.
    floor = (directions**2).sum(0) / MEAN_SD**2
    covariance = directions / np.maximum(fractions, floor) @ directions.T
    covariance = _with_sandwich_errors(hierarchy, people, covariance)
    logits = [p.with_shared(person.mean[None])[0] for p, person in zip(priors, people, strict=True)]
    shrunken = hierarchy.link.values(np.array(logits))
    tasks = [(*task, values) for task, values in zip(joint.tasks, shrunken, strict=True)]
    rows = for_each(partial(_row, joint.model, joint.settings), tasks, jobs)
    # People, not trials, are what inform a population (Delattre et al. 2014). Each bears a part.
    shared = joint.cells["parameter"].isin(joint.settings.share).sum()
    penalty = (hierarchy.size - shared) * np.log(len(rows))
    penalty += shared * np.log(sum(row["n"] for row in rows))
    population = hierarchy.population(vector, covariance, converged)
    states = np.array([population.estimate(cell, 0.95).status for cell in population.places])
    for row, person, cells in zip(rows, people, joint.cell_of, strict=True):
        row |= criteria(person.evidence, hierarchy.size / len(rows), penalty / len(rows))
        unidentified, bounded = (
            [name for name in compress(joint.names, states[cells] == flag) if name in row]
            for flag in (NOT_IDENTIFIED, AT_BOUND)
        )
        trusted = converged and person.effective > FEWEST_POINTS
        row["status"] = Status().amended(trusted, unidentified, bounded)
    return population, dict(zip(joint.subjects, rows, strict=True))


def _with_sandwich_errors(
    hierarchy: Hierarchy, people: list[Expectation], covariance: Array
) -> Array:
    """People differ even in what they are said to share, so that gets sandwich standard errors."""
    joint, gradient = hierarchy.joint, np.zeros((len(people), hierarchy.size))
    for own, index, person in zip(gradient, hierarchy.index, people, strict=True):
        np.add.at(own, index, person.gradient)
    shared = np.flatnonzero(joint.cells["parameter"].isin(joint.settings.share))
    counts, block = joint.cells["people"].to_numpy()[shared], np.ix_(shared, shared)
    moves = gradient @ covariance[:, shared] * np.sqrt(counts / (counts - 1))
    # In each direction, the larger of the two.
    excess, directions = np.linalg.eigh(moves.T @ moves - covariance[block])
    widened = covariance.copy()
    widened[block] += directions * excess.clip(0) @ directions.T
    return widened


def _maximise(
    hierarchy: Hierarchy, e_step: Callable[[Array, int], list[Expectation]], points: int
) -> tuple[Array, bool]:
    """The population with the highest posterior density, and whether the iterations converged."""
    vector, step, damping = hierarchy.start(), np.zeros(hierarchy.size), 1.0
    furthest = 0.7 * np.sqrt(hierarchy.joint.cells["people"].max())  # most of a spread, for a mean
    is_spread, gains, evidence = np.arange(hierarchy.size) >= hierarchy.count, [0.0], []
    for done in range(1, MOST_ITERATIONS + 1):
        people = e_step(vector, points)
        gradient, observed, complete = hierarchy.summed(vector, people)
        fractions, directions = _observed_fractions(observed, complete)
        overshot = gradient @ step < -gains[-1] / 2
        damping = damping / 2 if overshot else min(1.0, 1.5 * damping)
        lengths = (directions.T @ gradient / fractions.clip(LEAST_FRACTION)).clip(
            -furthest, furthest
        )
        fell, step = (step < 0) & is_spread, damping * directions @ lengths
        step /= max(1, np.abs(step).max())
        step = np.where(fell & (step < 0), _in_variance(step), step)
        vector = vector + step

        gains.append(float(gradient @ step))
        evidence.append(sum(person.evidence for person in people))
        # Along a ridge, sampling error keeps promising gains that never come.
        plateau = done > 16 and np.mean(evidence[-8:]) - np.mean(evidence[-16:-8]) < 5 * TOLERANCE
        if plateau or (done > 3 and max(gains[-2:]) / 2 < TOLERANCE):
            return vector, True
        if done % 10 == 0:
            points = min(2 * points, MOST_POINTS)
    return vector, False


def _in_variance(falls: Array) -> Array:
    """The objective is nearly linear in a small variance, so a falling SD takes its step in that.

    Newton's steps in its logarithm would never exceed a half, however far it had to go.
    """
    return np.minimum(falls, np.log(np.maximum(1 + 2 * falls, 0.2)) / 2)


def _row(model: Model, settings: Settings, columns: Columns, separate: bool, values: Array) -> Row:
    problem = Problem(model, settings, columns, separate)
    conditional = float(problem.loglik(values[None])[0])
    return estimates(problem, values) | {"n": problem.squares.n, "conditional": conditional}


def _observed_fractions(observed: Array, complete: Array) -> tuple[Array, Array]:
    """The fraction of the complete-data information that is observed, along each eigenvector."""
    eigenvalues, axes = np.linalg.eigh(complete)
    fractions, directions = linalg.eigh(
        observed, axes * np.abs(eigenvalues).clip(MEAN_SD**-2) @ axes.T
    )
    return np.abs(fractions), directions


def _expect(
    model: Model,
    settings: Settings,
    link: Link,
    points: int,
    columns: Columns,
    separate: bool,
    prior: Prior,
    last: Array | tuple[Proposal, Prior],
) -> Expectation:
    bound = engine_for(model).bind(columns, settings.responses, separate)
    if isinstance(last, tuple):
        return expectation(bound, link, prior, last[0].moved(last[1], prior), points)
    return expectation(bound, link, prior, first_proposal(bound, link, prior, last), points)
