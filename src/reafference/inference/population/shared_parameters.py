"""Parameters that everyone shares, while each person keeps their own values of the rest."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.optimise.local_optimisation import (
    FINE,
    ROUGH,
    STEP,
    TOGETHER,
    Optimum,
    optimise_locally,
    refine,
)
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.person_fit import Row, fit_person
from reafference.inference.optimise.ridges import LARGE_ERROR, on_edge
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.population.complete_pooling import Pooled, part
from reafference.inference.population.joint_fit import Joint
from reafference.inference.population.population_estimates import Population
from reafference.inference.settings import Settings
from reafference.spec.model import Model

MOST_ITERATIONS = 4
TOLERANCE = 1e-5  # a sum of many refits is too rough for a finer one


def fit_shared(joint: Joint, jobs: Jobs) -> tuple[Population, dict[Hashable, Row]]:
    """The best of the optima that each of `ProfiledObjective.starts` leads to."""
    if not joint.names:
        raise InputError(
            f"This fit has no use for {', '.join(joint.settings.share)}, so there is nothing to "
            "share. Leave `share` out, or name another parameter."
        )
    summed = ProfiledObjective(joint, jobs)
    optimum, rows = max(
        map(summed.optimum_from, summed.starts()), key=lambda found: found[0].objective
    )
    summed.resume(rows)
    covariance, flat = summed.jackknife(optimum.point)
    troubles = flat, summed.at_bound(optimum.point) & ~flat

    # Each person bears an equal part of the shared parameters' penalty.
    borne, total = len(joint.cells) / len(rows), sum(row["n"] for row in rows)
    for row, alone, cells in zip(rows, joint.rows, joint.cell_of, strict=True):
        for name in set(joint.names).difference(alone):
            del row[name]  # these trials cannot inform it
        own = {name: cell for name, cell in zip(joint.names, cells, strict=True) if name in row}
        unidentified, bounded = ([name for name in own if has[own[name]]] for has in troubles)
        row["status"] = row["status"].amended(optimum.converged, unidentified, bounded)
        if "loglik" in row:
            row["aic"] += 2 * borne
            row["bic"] += borne * np.log(total)
    declared = [joint.model.parameters[name] for name in joint.cells["parameter"]]
    table = joint.cells.assign(
        spacing=[p.spacing for p in declared],
        knee=[p.knee for p in declared] * joint.sizes[joint.place_of],
        centre=optimum.point,
        edge=0,
        spread=0.0,
        spread_error=0.0,
    )
    population = Population(table, covariance, len(table), optimum.converged)
    return population, dict(zip(joint.subjects, rows, strict=True))


def refit_means(
    dataset: Dataset, settings: Settings, fitted: pd.DataFrame, means: Iterable[Sequence[Columns]]
) -> Array:
    """[repeat, group, parameter]: the optimum near the `fitted` one, for each set of other means.

    Groups are few, so their own parameters are optimised at once with the shared ones.
    """
    rows = {
        who: fit_person(dataset.model, settings, dataset.people[who], who in dataset.separated)
        for who in fitted.index
    }
    names = list(dataset.model.parameters)
    apart = dict.fromkeys(set(names).difference(settings.share), "subject")
    joint = Joint(dataset, replace(settings, between={**settings.between, **apart}), rows, names, 1)
    summed = ProfiledObjective(joint, 1)
    start, found = summed.locate(fitted[joint.names].to_numpy(float)), []
    for columns in means:
        summed.pooled = summed.pooled.on(columns)
        found.append(
            summed.values(optimise_locally(summed.objective_at, start, ROUGH).point[None])[:, 0]
        )
    return np.array(found)


class ProfiledObjective:
    """The summed objective as a function of the shared values, with the others profiled out."""

    def __init__(self, joint: Joint, jobs: Jobs) -> None:
        self._joint, self._jobs, self.space = joint, jobs, joint.space()
        self.pooled = self._pooling(range(len(joint.tasks)))
        self._places = self.pooled.space.places(joint.names)
        self._all_shared = {*self.pooled.space.free} <= {*joint.names}
        self.resume(joint.rows)

    def _pooling(self, people: Iterable[int]) -> Pooled:
        joint = self._joint
        return Pooled(joint.model, joint.settings, [joint.tasks[person] for person in people])

    def starts(self) -> Iterator[Array]:
        """The best single set for everyone, that for each level, and the separate fits' medians."""
        joint = self._joint
        begun: list[Array] = []
        kinds, kind_of = np.unique(joint.cell_of, axis=0, return_inverse=True)

        def shared_values(pooled: Pooled) -> Array:
            return pooled.space.values(pooled.optima()[0].point[None])[0, self._places]

        starts = [np.broadcast_to(shared_values(self.pooled), joint.estimates.shape)]
        if len(kinds) > 1:
            members = (np.flatnonzero(kind_of == kind) for kind in range(len(kinds)))
            starts.append(
                np.array([shared_values(self._pooling(each)) for each in members])[kind_of]
            )
        for point in map(self.locate, [*starts, joint.estimates]):
            if all(np.abs(point - other).max(initial=0) > TOGETHER for other in begun):
                begun.append(point)
                yield point

    def locate(self, values: Array) -> Array:
        """The point nearest to the medians of values[person, shared parameter]."""
        informed = np.where(np.isnan(self._joint.estimates), np.nan, values)
        return self.space.locate(np.array([[*map(np.median, self._joint.by_cell(informed))]]))[0]

    def optimum_from(self, start: Array) -> tuple[Optimum, list[Row]]:
        """Optimise the shared values, refitting each person locally; then search each afresh.

        That repeats until no fresh search finds a better optimum.
        """
        optimum = Optimum(start, -np.inf)
        for _ in range(MOST_ITERATIONS):
            rows = self._search_afresh(optimum.point)
            if self.objective_at(optimum.point[None])[0] < optimum.objective + 10 * ROUGH:
                return optimum, rows
            optimum = refine(self.objective_at, optimum, FINE if self._all_shared else TOLERANCE)
        return replace(optimum, converged=False), self._search_afresh(optimum.point)

    def _shared(self, points: Array) -> Array:
        """[person, set, shared parameter], in order where one caps another."""
        joint = self._joint
        values = self.space.values(points)[:, joint.cell_of].swapaxes(0, 1)
        for place, name in enumerate(joint.names):
            if (cap := joint.model.parameters[name].at_most) in joint.names:
                values[..., place] = values[..., [place, joint.names.index(cap)]].min(-1)
        return values

    def at_bound(self, point: Array) -> Array:
        """[cell]: whether it is at an end of its range, or at the value that caps it."""
        joint, values, found = self._joint, self.values(point[None])[:, 0], on_edge(point)
        for cells, name in zip(joint.cell_of.T, joint.names, strict=True):
            if (cap := joint.model.parameters[name].at_most) in joint.names:
                own, other = values[:, self.pooled.space.places([name, cap])].T
                found[cells[np.isclose(own, other, 1e-6, 0)]] = True
        return found

    def values(self, points: Array) -> Array:
        """[person, set, parameter], with each person's own values as they last were."""
        values = self._own[:, None].repeat(len(points), 1)
        values[..., self._places] = self._shared(points)
        return values

    def resume(self, rows: Sequence[Row]) -> None:
        """Have later refits start from these fits."""
        spaces = (problem.space for problem in self.pooled.problems)
        self._own = np.array(
            [
                [row.get(name, low) for name, (low, _) in space.bounds.items()]
                for row, space in zip(rows, spaces, strict=True)
            ]
        )

    def _search_afresh(self, point: Array) -> list[Row]:
        """Each person's own fit at these shared values."""
        joint = self._joint
        tasks = [
            (joint.settings.fixing(dict(zip(joint.names, shared[0].tolist(), strict=True))), *task)
            for shared, task in zip(self._shared(point[None]), joint.tasks, strict=True)
        ]
        rows = for_each(
            partial(fit_person, joint.model), tasks, self._jobs, joint.model.name, keep=True
        )
        self.resume(rows)
        return rows

    def _parts(self, points: Array) -> Array:
        """[person, set]"""
        joint = self._joint
        if self._all_shared:
            return np.array([*map(part, self.pooled.problems, self.values(points))])
        tasks = [
            (*task, *rest)
            for task, *rest in zip(joint.tasks, self._shared(points), self._own, strict=True)
        ]
        work = partial(_refitted_parts, joint.model, joint.settings, joint.names)
        return np.array(for_each(work, tasks, self._jobs))

    def objective_at(self, points: Array) -> Array:
        return self.pooled.total(self._parts(points))

    def jackknife(self, point: Array) -> tuple[Array, Array]:
        """The jackknife covariance of the shared values, and which of them are not identified.

        Each person is left out in turn, by one Newton step. The likelihood's own curvature would
        give errors far too small wherever people truly differ. It is also not smooth where
        someone's fit meets a bound, so the curvature is measured across two standard errors.
        """
        steps = np.full(len(point), 1e-4 if self._all_shared else 1e-3)
        flat = np.zeros(len(point), bool)
        for _ in range(2):  # only a small step keeps to a curved ridge
            covariance, level = self._leave_one_out(point, steps)
            flat = level | flat
            # Where nobody's fit changes along a ridge, the jackknife alone would see no error.
            covariance += np.diag(1.0 * flat)
            steps = (2 * np.sqrt(np.diag(covariance))).clip(1e-4, 0.1)
        return covariance, flat

    def _leave_one_out(self, point: Array, steps: Array) -> tuple[Array, Array]:
        axes, weight = np.eye(len(point)), self.pooled.weight(self._parts(point[None]))

        def gradients(at: Array) -> Array:
            inward = STEP * np.copysign(1, 0.5 - at)
            objectives = weight * self._parts(np.vstack([at, at + axes * inward]))
            return (objectives[:, 1:] - objectives[:, :1]) / inward

        spans = zip((point - steps * axes).clip(0), (point + steps * axes).clip(max=1), strict=True)
        information = np.stack([(gradients(a) - gradients(b)) / (b - a).sum() for a, b in spans], 1)
        information = (information + information.swapaxes(1, 2)) / 2
        moves = np.einsum(
            "pij,pj->pi", _inverse(information.sum(0) - information), gradients(point)
        )
        people = self._joint.cells["people"].to_numpy()
        moves = (moves - moves.mean(0)) * np.sqrt((people - 1) / people)
        return moves.T @ moves, np.diag(_inverse(information.sum(0))) > LARGE_ERROR**2


def _inverse(information: Array) -> Array:
    eigenvalues, directions = np.linalg.eigh(information)
    return directions / np.abs(eigenvalues).clip(0.01)[..., None, :] @ directions.swapaxes(-1, -2)


def _refitted_parts(
    model: Model,
    settings: Settings,
    names: Sequence[str],
    columns: Columns,
    separate: bool,
    shared: Array,
    own: Array,
) -> Array:
    """One person's `part` at each of shared[set, parameter], refitted at the first alone.

    The others lie a small step away, which at an optimum needs no refit (the envelope theorem).
    """
    problem = Problem(model, settings, columns, separate)
    kinds, first, kind_of = np.unique(shared, axis=0, return_index=True, return_inverse=True)
    spaces = [problem.space.fixing(dict(zip(names, kind, strict=True))) for kind in kinds]
    here = spaces[first.argmin()]
    optimum = optimise_locally(
        lambda points: problem.objective(here.values(points)), here.locate(own[None])[0], FINE
    )
    best = here.values(optimum.point[None])
    values = [
        s.values(optimum.point[None] if s.free == here.free else s.locate(best)) for s in spaces
    ]
    return part(problem, np.vstack(values))[kind_of]
