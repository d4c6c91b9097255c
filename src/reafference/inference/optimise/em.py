"""Expectation-maximisation (EM) for state-space learners, with Anderson acceleration."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.optimise.local_optimisation import Optimum, optimise_locally
from reafference.inference.optimise.multistart import screen
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.ridges import EDGE

STARTS, MOST_ITERATIONS = 3, 300
TOLERANCE, CLOSE = 1e-6, 0.01  # in log-likelihood
# The lengths of extrapolation that are tried.
ALONG_STEP = np.geomspace(1 / 8, 256, 15)
ALONG_ANDERSON = np.array(
    [-2, -1, -0.5, -0.2, -0.1, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2]
)


def expectation_maximisation(problem: Problem) -> Optimum:
    """The best of a few runs. It has converged if it is within 0.01 of direct maximisation.

    EM's own steps cannot show convergence: near a bound or on a ridge of the likelihood, they
    shrink long before it arrives.
    """
    direct, optima = _best(problem, problem.optima()[0].point[None]), []
    for start in screen(
        problem.objective_at, problem.space.box({}), STARTS * problem.settings.effort
    ):
        for last in iterations(problem, start.clip(0.02, 0.98)):
            if abs(last.objective - direct.objective) < CLOSE / 10:
                break
        optima.append(last)
        if abs(last.objective - direct.objective) < CLOSE:
            return last
    nearest = min(optima, key=lambda optimum: abs(optimum.objective - direct.objective))
    return Optimum(
        nearest.point, float(problem.objective_at(nearest.point[None])[0]), converged=False
    )


def _best(problem: Problem, points: Array) -> Optimum:
    objectives = problem.loglik(problem.space.values(points))
    return Optimum(points[objectives.argmax()], float(objectives.max()))


def iterations(problem: Problem, start: Array) -> Iterator[Optimum]:
    """The start, and the estimate after each iteration. The likelihood never falls.

    Plain EM is slow along ridges, and more so as the trials grow. So an iteration takes an EM step
    and then extrapolates: along that step, or from the last few steps (Anderson 1965).
    """
    now, stalled = _best(problem, start[None]), 0
    ends: deque[Array] = deque(maxlen=len(start) + 1)
    steps: deque[Array] = deque(maxlen=len(start) + 1)
    yield now
    for _ in range(MOST_ITERATIONS):
        ends.append(end := em_step(problem, now.point))
        steps.append(step := end - now.point)
        # Anderson's weights give the combination of recent steps that is nearest to zero.
        weights = np.linalg.lstsq((np.array(steps) - step).T, -step, rcond=1e-8)[0]
        anderson = weights @ (np.array(ends) - end)
        extrapolated = end + np.vstack(
            [np.outer(ALONG_STEP, step), np.outer(ALONG_ANDERSON, anderson)]
        )
        # Stay off the bounds, where a noise of zero would leave EM nothing to work with.
        extrapolated = extrapolated.clip(end / 10, 1 - (1 - end) / 10).clip(EDGE / 2, 1 - EDGE / 2)
        before, now = now, _best(problem, np.vstack([end, extrapolated]))
        yield now
        stalled = stalled + 1 if now.objective - before.objective < TOLERANCE else 0
        if stalled == 5:
            return


def em_step(problem: Problem, point: Array) -> Array:
    """The M-step is numerical, so that it honours bounds, order and fixed values."""
    with np.errstate(invalid="ignore", divide="ignore"):
        Q = problem.bound.e_step(problem.space.values(point[None])[0])
    optimum = optimise_locally(lambda points: Q(problem.space.values(points)), point, 1e-9)
    if not np.isfinite(optimum.objective):
        raise InputError("EM cannot work with a noise that is fixed at 0. Use method ml.")
    return optimum.point
