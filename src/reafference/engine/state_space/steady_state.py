"""The steady-state shortcut: trials on which a learner's own Kalman gain is constant.

A learner whose covariance starts at its steady state remains there for as long as it gets feedback.
For a person who always did, the covariance is a constant, and over half of each trial's work falls
away.
"""

import numpy as np

from reafference.engine.compiler.graphs import ancestry, substituted
from reafference.engine.compiler.symbols import Symbol
from reafference.engine.compiler.tracing import Traced, Transition
from reafference.engine.protocol import Array

NON_SMOOTH = {"less", "maximum", "absolute"}


def keeps_steady_state(traced: Traced) -> Array:
    """For each case, whether it leaves every steady covariance at its start. False if none is.

    The start is declared to be exact, and an update made of smooth operations is analytic. So a
    case keeps the start everywhere if it does so at a few random parameter sets.
    """
    own = [state for state in traced.start if state.name in traced.steady]
    starts = [traced.start[state] for state in own]
    if not own or traced.supplied or {*traced.columns.values()} & {*ancestry(starts)}:
        return np.zeros(len(traced.transitions), bool)
    typical = [p.typical or p.bounds for p in traced.learner.parameters.values()]
    points = []
    for seed in range(3):
        values = np.random.default_rng(seed).uniform(*np.clip(typical, -1e3, 1e3).T).tolist()
        point = dict(zip(traced.parameters.values(), values, strict=True))
        points.append(point | dict(zip(own, substituted(starts, point), strict=True)))
    return np.array([_keeps(t, own, points) for t in traced.transitions])


def _keeps(transition: Transition, own: list[Symbol], points: list[dict[Symbol, float]]) -> bool:
    updates = [transition.changes.get(state, state) for state in own]
    nodes = ancestry(updates)
    if any(node.name in NON_SMOOTH if node.arguments else node not in points[0] for node in nodes):
        return False
    return all(
        np.allclose(substituted(updates, point), [point[state] for state in own], 1e-9, 0)
        for point in points
    )
