"""Parameters that everyone shares, while each person keeps their own values of the rest."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reafference.engine.protocol import Array, Columns
from reafference.inference.groups.joint import Joint
from reafference.inference.groups.population import Population
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.search.climbing import FINE, ROUGH, STEP, Peak, climb, summit
from reafference.inference.search.person import Row, fit_person
from reafference.inference.search.problem import Problem, Settings
from reafference.models.model import Model

MOST_ROUNDS = 4
CLOSE = 1e-5  # a sum of many refits is too rough for a finer climb


def fit_shared(joint: Joint, jobs: Jobs) -> tuple[Population, dict[Hashable, Row]]:
    """Climb over the shared values, refitting each person nearby; then search each afresh.

    That repeats until no fresh search finds a higher peak.
    """
    summed = Summed(joint, jobs)
    medians = [np.median(values) for values in joint.by_cell(joint.estimates)]
    peak = Peak(summed.space.locate(np.array([medians]))[0], -np.inf)
    for _ in range(MOST_ROUNDS):
        rows = summed.search_afresh(peak.point)
        if summed.height(peak.point[None])[0] < peak.height + 10 * ROUGH:
            break
        peak = summit(summed.height, peak, CLOSE)
    else:
        rows, peak = summed.search_afresh(peak.point), replace(peak, converged=False)

    # Each person bears an equal part of the shared parameters' penalty.
    part, total = len(joint.cells) / len(rows), sum(row["n"] for row in rows)
    for row, alone in zip(rows, joint.rows, strict=True):
        for name in set(joint.names).difference(alone):
            del row[name]  # these trials are blind to it
        if "loglik" in row:
            row["aic"] += 2 * part
            row["bic"] += part * np.log(total)
    declared = [joint.model.parameters[name] for name in joint.cells["parameter"]]
    cells = joint.cells.assign(
        spacing=[p.spacing for p in declared],
        knee=[p.knee for p in declared] * joint.sizes[joint.place_of],
        centre=peak.point,
        edge=0,
        spread=0.0,
        spread_error=0.0,
    )
    population = Population(cells, summed.jackknife(peak.point), len(cells), peak.converged)
    return population, dict(zip(joint.subjects, rows, strict=True))


class Summed:
    """Everyone's best height, as a function of the shared values."""

    def __init__(self, joint: Joint, jobs: Jobs) -> None:
        self._joint, self._jobs = joint, jobs
        self.space = joint.space()

    def _shared(self, points: Array) -> Array:
        """[person, set, shared parameter], in order where one caps another."""
        joint = self._joint
        values = self.space.values(points)[:, joint.cell_of].swapaxes(0, 1)
        for place, name in enumerate(joint.names):
            if (cap := joint.model.parameters[name].at_most) in joint.names:
                values[..., place] = values[..., [place, joint.names.index(cap)]].min(-1)
        return values

    def search_afresh(self, point: Array) -> list[Row]:
        """Each person's own fit at these shared values, from which later refits start."""
        joint = self._joint
        tasks = [
            (joint.settings.fixing(dict(zip(joint.names, shared[0].tolist(), strict=True))), *task)
            for shared, task in zip(self._shared(point[None]), joint.tasks, strict=True)
        ]
        rows = for_each(
            partial(fit_person, joint.model), tasks, self._jobs, joint.model.name, keep=True
        )
        self._own = [np.array([row.get(k, 0.0) for k in joint.model.parameters]) for row in rows]
        return rows

    def heights(self, points: Array) -> Array:
        """[person, set]"""
        joint = self._joint
        tasks = [
            (*task, *rest)
            for task, *rest in zip(joint.tasks, self._shared(points), self._own, strict=True)
        ]
        work = partial(_heights, joint.model, joint.settings, joint.names)
        return np.array(for_each(work, tasks, self._jobs))

    def height(self, points: Array) -> Array:
        return self.heights(points).sum(0)

    def jackknife(self, point: Array) -> Array:
        """The covariance of the shared values, from one Newton step without each person in turn.

        The likelihood's own curvature would be far too sure wherever people truly differ. And it
        has kinks, where someone's fit meets a bound, so it is measured across two standard errors.
        """
        steps = np.full(len(point), 0.01)
        for _ in range(2):
            covariance = self._without_each(point, steps)
            steps = (2 * np.sqrt(np.diag(covariance))).clip(1e-3, 0.1)
        return covariance

    def _without_each(self, point: Array, steps: Array) -> Array:
        axes = np.eye(len(point))

        def slopes(at: Array) -> Array:
            inward = STEP * np.copysign(1, 0.5 - at)
            heights = self.heights(np.vstack([at, at + axes * inward]))
            return (heights[:, 1:] - heights[:, :1]) / inward

        spans = zip((point - steps * axes).clip(0), (point + steps * axes).clip(max=1), strict=True)
        bends = np.stack([(slopes(a) - slopes(b)) / (b - a).sum() for a, b in spans], 1)
        bends = (bends + bends.swapaxes(1, 2)) / 2
        strengths, directions = np.linalg.eigh(bends.sum(0) - bends)
        inverses = directions / np.abs(strengths).clip(0.01)[:, None] @ directions.swapaxes(1, 2)
        moves = np.einsum("pij,pj->pi", inverses, slopes(point))
        people = self._joint.cells["people"].to_numpy()
        moves = (moves - moves.mean(0)) * np.sqrt((people - 1) / people)
        # Where nobody's fit changes along a ridge, the jackknife alone would see no error in it.
        flat = np.diag(inverses.mean(0)) > 0.5**2
        return moves.T @ moves + np.diag(1.0 * flat)


def _heights(
    model: Model,
    settings: Settings,
    names: Sequence[str],
    columns: Columns,
    separate: bool,
    shared: Array,
    own: Array,
) -> Array:
    """One person's height at each of shared[set, parameter], refitted at the first alone.

    The others lie a small step away, and at a peak a small step needs no refit.
    """
    problem = Problem(model, settings, columns, separate)
    kinds, first, kind_of = np.unique(shared, axis=0, return_index=True, return_inverse=True)
    spaces = [problem.space.fixing(dict(zip(names, kind, strict=True))) for kind in kinds]
    here = spaces[first.argmin()]
    peak = climb(
        lambda points: problem.objective(here.values(points)), here.locate(own[None])[0], FINE
    )
    best = here.values(peak.point[None])
    values = [s.values(peak.point[None] if s.free == here.free else s.locate(best)) for s in spaces]
    return problem.objective(np.vstack(values))[kind_of]
