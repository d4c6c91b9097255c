"""A text that is equal, in any process, for two models only if they compute the same."""

import numpy as np

from reafference.engine.compiler.graphs import ancestry
from reafference.engine.compiler.symbols import Symbol
from reafference.engine.state_space.learner_engine import learner_engine
from reafference.spec.learner import Learner
from reafference.spec.model import Model


def identity(model: Model) -> str:
    """What the model declares; and for a learner, which a user may have written, its graph."""
    declared = model.name, model.table, model.parameters, model.regimes, model.varying, model.smooth
    if not isinstance(model, Learner):
        return repr(declared)
    traced = learner_engine(model).traced
    results = list(traced.start.values())
    for t in traced.transitions:
        results += [*t.responses, *t.changes, *t.results, *t.chances.values()]
    numbers: dict[Symbol, int] = {}

    def named(part: object) -> object:
        if isinstance(part, Symbol):
            return part.name, numbers.setdefault(part, len(numbers))
        return part

    graph = [[named(part) for part in (node, *node.arguments)] for node in ancestry(results)]
    # A numerical start is not in the graph, so it is tried at three places in the typical ranges.
    low, high = np.array([p.typical or p.bounds for p in model.parameters.values()]).T
    starts = traced.supply(low + np.outer([0.2, 0.5, 0.9], high - low)).tobytes()
    return repr((declared, list(map(named, results)), graph, starts))
