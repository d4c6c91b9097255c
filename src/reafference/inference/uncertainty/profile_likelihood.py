"""One parameter's profile: how well the others can be refitted, wherever it is held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.local_optimisation import ROUGH, Peak, climb
from reafference.inference.optimise.objective import Problem


class Knot(NamedTuple):
    place: float  # on the parameter's own axis
    depth: float
    values: Array


class Profile:
    """A depth is the root of twice the log-likelihood that is lost.

    That counts standard errors, so it is nearly linear and a few refits find a limit.
    """

    def __init__(self, problem: Problem, name: str, peaks: Sequence[Peak], error: float) -> None:
        self._problem, self._name, self._top = problem, name, peaks[0].height
        self._axis, self._column = problem.space.alone(name), problem.space.names.index(name)
        self._error = error  # a guess at the standard error along the axis
        values = problem.space.values(np.array([peak.point for peak in peaks]))
        depths = [self._depth(peak.height) for peak in peaks]
        self._peaks = list(map(Knot, self._places(values), depths, values))
        self._knots = self._peaks[:1]

    def interval(self, depth: float) -> tuple[float, float]:
        """Every peak within `depth` is inside, however far apart they lie."""
        return self._value(self._limit(depth, -1)), self._value(self._limit(depth, 1))

    def within(self, depth: float) -> Array:
        """[set, parameter]: the refits so far that lie within `depth`."""
        return np.array([knot.values for knot in self._knots if knot.depth <= depth])

    def depth_holding(self, sample: Array, share: float) -> float:
        """The depth whose interval holds this share of sample[set, parameter]."""
        places = self._places(sample)
        order, tail = np.argsort(places), (1 - share) * len(sample)
        for rank in int(tail), int(tail / 4), -1 - int(tail), -1 - int(tail / 4):
            chosen, known = order[rank], [knot.place for knot in self._knots]
            if not min(known) <= places[chosen] <= max(known):
                self._refit(places[chosen], sample[chosen])
        at, depths = np.array([knot[:2] for knot in sorted(self._knots, key=lambda k: k.place)]).T
        # An interval has no holes, so a place is as shallow as any beyond it.
        shallowest = np.minimum.accumulate
        outward = np.maximum(shallowest(depths), shallowest(depths[::-1])[::-1])
        return float(np.quantile(np.interp(places, at, outward), share))

    def _limit(self, depth: float, side: int) -> float:
        best = self._knots[0].place
        for _ in range(30):
            within = (knot for knot in (*self._knots, *self._peaks) if knot.depth <= depth)
            near = max(within, key=lambda knot: side * knot.place)
            if near.place == (side > 0):
                break
            beyond = [knot for knot in self._knots if side * (knot.place - near.place) > 0]
            gone = abs(near.place - best)
            if not beyond:  # step out to just past where the limit should be
                further = gone * min(1.003 * depth / (near.depth + 1e-9), 3)
                if near.depth <= 1:
                    further = max(further, gone + depth * self._error)
                self._refit(np.clip(best + side * further, 0, 1), near.values)
                continue
            far = min(beyond, key=lambda knot: side * knot.place)
            gap, share = far.place - near.place, (depth - near.depth) / (far.depth - near.depth)
            close = min(depth - near.depth, far.depth - depth) < 0.02 and far.depth < 2 * depth
            if close or abs(gap) < 0.005 * gone + 1e-7:
                return near.place + share * gap
            share = 0.5 if far.depth > 2 * depth else np.clip(share, 0.02, 0.98)  # halve at a cliff
            self._refit(near.place + share * gap, near.values)
        return near.place

    def _refit(self, place: float, hint: Array) -> None:
        """Climb from the best of the hint, the known points, and the line through two of them."""
        problem, space = self._problem, self._problem.space
        knots = sorted(self._knots, key=lambda knot: abs(knot.place - place))[:2]
        starts = np.array([hint, *(knot.values for knot in knots)])
        if len(knots) == 2 and knots[0].place != knots[1].place:
            first, second = space.locate(starts[1:])
            share = (place - knots[0].place) / (knots[1].place - knots[0].place)
            ahead = first + (second - first) * share
            starts = np.vstack([starts, space.values(ahead.clip(0, 1)[None])])
        held = space.fixing({self._name: self._value(place)})

        def height(points: Array) -> Array:
            return problem.objective(held.values(points))

        points = held.locate(starts)
        peak = climb(height, points[height(points).argmax()], ROUGH)
        self._knots.append(Knot(place, self._depth(peak.height), held.values(peak.point[None])[0]))

    def _depth(self, height: float) -> float:
        return float(np.sqrt(2 * np.clip(self._top - height, 0, 1e6)))

    def _places(self, values: Array) -> Array:
        return self._axis.locate(values[:, [self._column]])[:, 0]

    def _value(self, place: float) -> float:
        return float(self._axis.values(np.array([[place]]))[0, 0])
