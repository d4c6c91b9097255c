"""Find what is wrong with one person's fit."""

import numpy as np

from reafference.inference.optimise.local_optimisation import Peak
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.ridges import on_edge, ridges
from reafference.inference.status import Status
from reafference.trials.columns import with_role


def diagnose(problem: Problem, peak: Peak) -> Status:
    scored = [values[~np.isnan(values)] for values in problem.bound.observed.T]
    scored = [values for values in scored if values.size]
    if all(values.min() == values.max() for values in scored):
        return Status("constant")
    if not np.isfinite(peak.height):
        return Status("failed", "the model gives these responses no finite likelihood")
    # A density this high means that each response is predicted to a few parts in a thousand.
    sharp = -np.log(0.01 * max(values.std() for values in scored))
    if problem.settings.method != "lsq" and peak.height / problem.squares.n > sharp:
        return Status("noiseless")

    found, free = ridges(problem, peak), problem.space.free
    lost = {name for ridge in found if ridge.kind != "scale" for name in ridge.parameters}
    scaled = {name for ridge in found for name in ridge.parameters} - lost
    bounded = {name for name, on in zip(free, on_edge(peak.point), strict=True) if on}

    def in_order(names: set[str]) -> tuple[str, ...]:
        return tuple(name for name in free if name in names)

    return Status(
        not_converged=not peak.converged,
        no_better_than_mean=_explains_nothing(problem, peak),
        not_identified=in_order(lost),
        scale_not_identified=in_order(scaled),
        at_bound=in_order(bounded - lost - scaled),
        implausible=in_order(implausible(problem, peak) - lost - bounded),
    )


def implausible(problem: Problem, peak: Peak) -> set[str]:
    """The free parameters whose values the model finds absurd for these trials."""
    model, space = problem.model, problem.space
    if not model.implausible:
        return set()
    values = dict(zip(space.names, space.values(peak.point[None])[0], strict=True))
    return set(model.implausible(values, problem.columns)).intersection(space.free)


def _explains_nothing(problem: Problem, peak: Peak) -> bool:
    """Whether the stimuli move, yet the fit lies no nearer to any response than its mean does."""
    cues = (problem.columns[name] for name in with_role("cue", problem.model.columns))
    if not any(len(set(own[~np.isnan(own)])) > 1 for own in cues):
        return False
    curves = problem.bound.curve(problem.space.values(peak.point[None]))[..., 0]
    return all(
        np.nanmean((curve - own) ** 2) > 0.99 * np.nanvar(own)
        for curve, own in zip(curves.T, problem.bound.observed.T, strict=True)
        if not np.isnan(own).all()
    )
