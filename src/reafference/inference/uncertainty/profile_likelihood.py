"""The profile likelihood: the maximum over the other parameters, wherever one is held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.local_optimisation import ROUGH, Optimum, optimise_locally
from reafference.inference.optimise.objective import Problem


class ProfilePoint(NamedTuple):
    place: float  # on the parameter's own axis
    root_deviance: float
    values: Array


class Profile:
    """One parameter's profile, as a root deviance: the root of twice the log-likelihood lost.

    That counts standard errors, so it is nearly linear and a few refits find a limit.
    """

    def __init__(
        self, problem: Problem, name: str, optima: Sequence[Optimum], error: float
    ) -> None:
        self._problem, self._name, self._maximum = problem, name, optima[0].objective
        self._axis, self._column = problem.space.alone(name), problem.space.names.index(name)
        self._error = error  # a guess at the standard error along the axis
        values = problem.space.values(np.array([optimum.point for optimum in optima]))
        root_deviances = [self._root_deviance(optimum.objective) for optimum in optima]
        self._optima = list(map(ProfilePoint, self._places(values), root_deviances, values))
        self._points = self._optima[:1]

    def interval(self, root_deviance: float) -> tuple[float, float]:
        """Every optimum within this `root_deviance` is inside, however far apart they lie."""
        return self._value(self._limit(root_deviance, -1)), self._value(
            self._limit(root_deviance, 1)
        )

    def within(self, root_deviance: float) -> Array:
        """[set, parameter]: the refits so far that lie within this `root_deviance`."""
        return np.array(
            [point.values for point in self._points if point.root_deviance <= root_deviance]
        )

    def threshold_holding(self, sample: Array, share: float) -> float:
        """The root deviance whose interval holds this share of sample[set, parameter]."""
        places = self._places(sample)
        order, tail = np.argsort(places), (1 - share) * len(sample)
        for rank in int(tail), int(tail / 4), -1 - int(tail), -1 - int(tail / 4):
            chosen, known = order[rank], [point.place for point in self._points]
            if not min(known) <= places[chosen] <= max(known):
                self._refit(places[chosen], sample[chosen])
        at, root_deviances = np.array(
            [point[:2] for point in sorted(self._points, key=lambda k: k.place)]
        ).T
        # An interval has no holes, so a place's root deviance is at most that of any beyond it.
        running_minimum = np.minimum.accumulate
        outward = np.maximum(
            running_minimum(root_deviances), running_minimum(root_deviances[::-1])[::-1]
        )
        return float(np.quantile(np.interp(places, at, outward), share))

    def _limit(self, root_deviance: float, side: int) -> float:
        best = self._points[0].place
        for _ in range(30):
            within = (
                point
                for point in (*self._points, *self._optima)
                if point.root_deviance <= root_deviance
            )
            near = max(within, key=lambda point: side * point.place)
            if near.place == (side > 0):
                break
            beyond = [point for point in self._points if side * (point.place - near.place) > 0]
            gone = abs(near.place - best)
            if not beyond:  # step out to just past where the limit should be
                further = gone * min(1.003 * root_deviance / (near.root_deviance + 1e-9), 3)
                if near.root_deviance <= 1:
                    further = max(further, gone + root_deviance * self._error)
                self._refit(np.clip(best + side * further, 0, 1), near.values)
                continue
            far = min(beyond, key=lambda point: side * point.place)
            gap, share = (
                far.place - near.place,
                (root_deviance - near.root_deviance) / (far.root_deviance - near.root_deviance),
            )
            close = (
                min(root_deviance - near.root_deviance, far.root_deviance - root_deviance) < 0.02
                and far.root_deviance < 2 * root_deviance
            )
            if close or abs(gap) < 0.005 * gone + 1e-7:
                return near.place + share * gap
            share = (
                0.5 if far.root_deviance > 2 * root_deviance else np.clip(share, 0.02, 0.98)
            )  # halve at a cliff
            self._refit(near.place + share * gap, near.values)
        return near.place

    def _refit(self, place: float, hint: Array) -> None:
        """Optimise from the best of the hint, the known points, and a line through two of them."""
        problem, space = self._problem, self._problem.space
        nearest = sorted(self._points, key=lambda point: abs(point.place - place))[:2]
        starts = np.array([hint, *(point.values for point in nearest)])
        if len(nearest) == 2 and nearest[0].place != nearest[1].place:
            first, second = space.locate(starts[1:])
            share = (place - nearest[0].place) / (nearest[1].place - nearest[0].place)
            ahead = first + (second - first) * share
            starts = np.vstack([starts, space.values(ahead.clip(0, 1)[None])])
        held = space.fixing({self._name: self._value(place)})

        def objective(points: Array) -> Array:
            return problem.objective(held.values(points))

        points = held.locate(starts)
        optimum = optimise_locally(objective, points[objective(points).argmax()], ROUGH)
        self._points.append(
            ProfilePoint(
                place, self._root_deviance(optimum.objective), held.values(optimum.point[None])[0]
            )
        )

    def _root_deviance(self, objective: float) -> float:
        return float(np.sqrt(2 * np.clip(self._maximum - objective, 0, 1e6)))

    def _places(self, values: Array) -> Array:
        return self._axis.locate(values[:, [self._column]])[:, 0]

    def _value(self, place: float) -> float:
        return float(self._axis.values(np.array([[place]]))[0, 0])
