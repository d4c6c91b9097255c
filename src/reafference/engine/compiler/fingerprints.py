"""A text that is equal, in any process, for two steps only if they compute the same."""

import numpy as np

from reafference.engine.compiler.graphs import ancestry
from reafference.engine.compiler.symbols import Symbol
from reafference.engine.compiler.tracing import Traced


def fingerprint_of(traced: Traced) -> str:
    results = list(traced.start.values())
    for t in traced.transitions:
        results += [*t.responses, *t.changes, *t.results, *t.probabilities.values()]
    numbers: dict[Symbol, int] = {}

    def named(part: object) -> object:
        if isinstance(part, Symbol):
            return part.name, numbers.setdefault(part, len(numbers))
        return part

    graph = [[named(part) for part in (node, *node.arguments)] for node in ancestry(results)]
    # A numerical start is not in the graph, so it is tried at three points in the typical ranges.
    low, high = np.array([p.typical or p.bounds for p in traced.learner.parameters.values()]).T
    starts = traced.supply({}, low + np.outer([0.2, 0.5, 0.9], high - low)).tobytes()
    return repr((list(map(named, results)), graph, starts))
