"""What is wrong with a fit, in the words of its status."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reafference.inference.optimise.local_optimisation import Peak
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.ridges import on_edge, ridges

NO_BETTER = "no better than the mean"


def status(problem: Problem, peak: Peak) -> str:
    """ "ok", or each trouble in turn."""
    scored = [values[~np.isnan(values)] for values in problem.bound.observed.T]
    scored = [values for values in scored if values.size]
    if all(values.min() == values.max() for values in scored):
        return "constant responses"
    if not np.isfinite(peak.height):
        return "failed: the model gives these responses no finite likelihood"
    # A density this high means that each response is predicted to a few parts in a thousand.
    sharp = -np.log(0.01 * max(values.std() for values in scored))
    if problem.settings.method != "lsq" and peak.height / problem.squares.n > sharp:
        return "noiseless responses"

    found, free = ridges(problem, peak), problem.space.free
    lost = {name for ridge in found if ridge.kind != "scale" for name in ridge.parameters}
    scaled = {name for ridge in found for name in ridge.parameters} - lost
    bounded = {name for name, on in zip(free, on_edge(peak.point), strict=True) if on}
    named = {
        "not identified": lost,
        "common scale not identified": scaled,
        "at bound": bounded - lost - scaled,
        "implausible": implausible(problem, peak) - lost - bounded,
    }
    in_order = {trouble: [k for k in free if k in names] for trouble, names in named.items()}
    start = NO_BETTER if _explains_nothing(problem, peak) else "ok"
    return amended(start, peak.converged, in_order)


def amended(status: str, converged: bool, named: Mapping[str, Sequence[str]]) -> str:
    """A status with more troubles, and the parameters that have each. A failure stays as it is."""
    if status.startswith("failed") or status.endswith("responses"):
        return status
    known = dict(trouble.partition(": ")[::2] for trouble in status.split("; "))
    troubles = ["not converged"] if "not converged" in known or not converged else []
    troubles += [NO_BETTER] * (NO_BETTER in known)
    for trouble in "not identified", "common scale not identified", "at bound", "implausible":
        if names := [*filter(None, [known.get(trouble)]), *named.get(trouble, ())]:
            troubles.append(f"{trouble}: {', '.join(names)}")
    return "; ".join(troubles) or "ok"


def implausible(problem: Problem, peak: Peak) -> set[str]:
    """The free parameters whose values the model finds absurd for these trials."""
    model, space = problem.model, problem.space
    if not model.implausible:
        return set()
    values = dict(zip(space.names, space.values(peak.point[None])[0], strict=True))
    return set(model.implausible(values, problem.columns)).intersection(space.free)


def _explains_nothing(problem: Problem, peak: Peak) -> bool:
    """Whether the stimuli move, yet the fit lies no nearer to any response than its mean does."""
    cues = [own[~np.isnan(own)] for name, own in problem.columns.items() if name.startswith("cue_")]
    if problem.model.table != "localisation" or not any(len(set(own)) > 1 for own in cues):
        return False
    curves = problem.bound.curve(problem.space.values(peak.point[None]))[..., 0]
    return all(
        np.nanmean((curve - own) ** 2) > 0.99 * np.nanvar(own)
        for curve, own in zip(curves.T, problem.bound.observed.T, strict=True)
        if not np.isnan(own).all()
    )


def naming(parameter: str, trouble: str = "") -> str:
    """The pattern of a status that names this parameter, under `trouble` or under any."""
    return rf"{trouble}:(?:[^;]*,)? {re.escape(parameter)}(?:[,;]|$)"


def doubts(table: pd.DataFrame, parameter: str, trouble: str = "") -> pd.Series:
    """For each row, whether its status names the parameter."""
    return table["status"].str.contains(naming(parameter, trouble))
