"""Nights and pauses between trials, during which every learner forgets in the same way."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reafference.spec.model import Columns
from reafference.spec.parameters import Parameter
from reafference.spec.sequential import Update
from reafference.spec.states import State
from reafference.spec.values import Values

GAPS = ("night", "pause")  # the last two cases of every task

FORGETTING = {
    "overnight": Parameter("share of each state kept overnight", (0, 1), (0.3, 1), limits=(0, 1)),
    "break_trials": Parameter(
        "trials' worth of decay in a pause",
        bounds=(0, 1000),
        typical=(1, 150),
        limits=(0, np.inf),
        spacing="near_zero",
        knee=1,
    ),
}


def with_gaps(
    cases: NDArray[Any], columns: Columns, night: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each event's case and row. A night or a pause is an event of its own, ahead of its row."""
    gaps = np.zeros(len(cases), int)
    if "break_before" in columns:
        gaps[columns["break_before"]] = night + 1
    if "session" in columns:
        gaps[1:][np.diff(columns["session"]) != 0] = night
    gaps[0] = 0
    rows, after = np.arange(len(cases)), np.flatnonzero(gaps)
    if not after.size:
        return cases, rows
    return np.insert(cases, after, gaps[after]), np.insert(rows, after, after)


def forget(gap: str, states: Mapping[str, State], state: Values, p: Values) -> Update:
    fading = {name: s for name, s in states.items() if not s.covariance}
    if gap == "night":
        return {name: p.overnight * state[name] for name in fading}
    kept = {name: s.kept(p) for name, s in fading.items() if s.retention}
    return {name: kept[name] ** p.break_trials * state[name] for name in kept}
