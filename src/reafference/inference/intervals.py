"""Profile-likelihood intervals."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.stats import chi2

from reafference.engine.protocol import Array, Columns
from reafference.inference.diagnosis import unidentified
from reafference.inference.problem import Problem, Settings
from reafference.inference.search import ROUGH, Peak, climb
from reafference.inference.space import Range
from reafference.models.model import Model


def profile_intervals(
    model: Model, settings: Settings, level: float, columns: Columns, separate: bool
) -> dict[str, Range]:
    """For each free parameter, the values that the best refit of the others does not reject.

    An interval that reaches a bound ends there. One that is not identified gets its whole range.
    """
    problem = Problem(model, settings, columns, separate)
    peaks = problem.peaks()
    floor = peaks[0].height - chi2.ppf(level, 1) / 2
    # Every peak above the floor is inside the interval, however far apart they lie.
    inside = problem.space.values(np.array([p.point for p in peaks if p.height >= floor]))
    lost = unidentified(problem, peaks[0])
    intervals = {}
    for name in problem.space.free:
        order = np.argsort(inside[:, problem.space.names.index(name)])
        intervals[name] = (
            problem.space.bounds[name]
            if name in lost
            else (
                _limit(problem, name, inside[order[0]], 0, peaks[0], floor),
                _limit(problem, name, inside[order[-1]], 1, peaks[0], floor),
            )
        )
    return intervals


def _limit(problem: Problem, name: str, inside: Array, end: int, best: Peak, floor: float) -> float:
    """Walk from `inside` towards one end of the axis until the profile meets `floor`."""
    axis, place = problem.space.alone(name), problem.space.names.index(name)
    accepted = [inside]

    def value(u: float) -> float:
        return float(axis.values(np.array([[u]]))[0, 0])

    @cache
    def margin(u: float) -> float:
        space = problem.space.fixing({name: value(u)})
        start = space.locate(accepted[-1][None])[0]
        peak = climb(lambda points: problem.objective(space.values(points)), start, ROUGH / 10)
        if peak.height >= floor:
            accepted.append(space.values(peak.point[None])[0])
        # The root of the drop is nearly linear in the parameter, which the root finder likes.
        drop = np.clip(best.height - peak.height, 0, 1e6)
        return float(np.sqrt(best.height - floor) - np.sqrt(drop))

    near, step = float(axis.locate(inside[None, [place]])[0, 0]), 0.01
    while near != end:
        far = float(np.clip(near + np.copysign(step, end - near), 0, 1))
        if margin(far) < 0:
            return value(brentq(margin, near, far, xtol=step / 300) if margin(near) > 0 else near)
        near, step = far, 2 * step
    return value(end)
