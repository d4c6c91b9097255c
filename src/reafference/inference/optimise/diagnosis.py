"""Diagnostics of one person's fit: convergence, bounds, identifiability and plausibility."""

import numpy as np

from reafference.inference.optimise.local_optimisation import Optimum
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.ridges import on_edge, ridges
from reafference.inference.status import Status
from reafference.trials.columns import with_role


def diagnose(problem: Problem, optimum: Optimum) -> Status:
    scored = [values[~np.isnan(values)] for values in problem.bound.observed.T]
    scored = [values for values in scored if values.size]
    if all(values.min() == values.max() for values in scored):
        return Status("constant")
    if not np.isfinite(optimum.objective):
        return Status("failed", "the model gives these responses no finite likelihood")
    # A density this high means that each response is predicted to a few parts in a thousand.
    sharp = -np.log(0.01 * max(values.std() for values in scored))
    if problem.settings.method != "lsq" and optimum.objective / problem.squares.n > sharp:
        return Status("noiseless")

    found, free = ridges(problem, optimum), problem.space.free
    unidentified = {name for ridge in found if ridge.kind != "scale" for name in ridge.parameters}
    scaled = {name for ridge in found for name in ridge.parameters} - unidentified
    bounded = {name for name, on in zip(free, on_edge(optimum.point), strict=True) if on}

    def in_order(names: set[str]) -> tuple[str, ...]:
        return tuple(name for name in free if name in names)

    return Status(
        not_converged=not optimum.converged,
        no_better_than_mean=_explains_nothing(problem, optimum),
        not_identified=in_order(unidentified),
        scale_not_identified=in_order(scaled),
        at_bound=in_order(bounded - unidentified - scaled),
        implausible=in_order(implausible(problem, optimum) - unidentified - bounded),
    )


def implausible(problem: Problem, optimum: Optimum) -> set[str]:
    """The free parameters whose values the model finds implausible for these trials."""
    model, space = problem.model, problem.space
    if not model.implausible:
        return set()
    values = dict(zip(space.names, space.values(optimum.point[None])[0], strict=True))
    return set(model.implausible(values, problem.columns)).intersection(space.free)


def _explains_nothing(problem: Problem, optimum: Optimum) -> bool:
    """Whether the stimuli move, yet the fit lies no nearer to any response than its mean does."""
    cues = (problem.columns[name] for name in with_role("cue", problem.model.columns))
    if not any(len(set(own[~np.isnan(own)])) > 1 for own in cues):
        return False
    curves = problem.bound.curve(problem.space.values(optimum.point[None]))[..., 0]
    return all(
        np.nanmean((curve - own) ** 2) > 0.99 * np.nanvar(own)
        for curve, own in zip(curves.T, problem.bound.observed.T, strict=True)
        if not np.isnan(own).all()
    )
