"""The region that a fit searches, as a unit cube."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

import numpy as np

from reafference.engine.compiling import jit
from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.models.parameters import Parameter, Spacing

Range = tuple[float, float]
EVEN, NEAR_ZERO, NEAR_ONE, VARIANCE = range(len(get_args(Spacing)))


class Space:
    """Maps points of the cube to parameter sets. A range of no width fixes its parameter.

    Each axis runs from its parameter's lower bound to its upper bound, which for an ordered
    parameter is the other's value. So every point is allowed, and an optimiser needs only a box.
    """

    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        scales: Mapping[str, float],
        ranges: Mapping[str, Range],
    ) -> None:
        self._declared = parameters, scales, ranges
        self.names = list(parameters)
        size = {name: p.size(scales) for name, p in parameters.items()}
        self.bounds = {
            name: ranges.get(name) or (p.bounds[0] * size[name], p.bounds[1] * size[name])
            for name, p in parameters.items()
        }
        for name, p in parameters.items():
            if p.at_most:
                (low, high), (other_low, other_high) = self.bounds[name], self.bounds[p.at_most]
                if low > other_high:
                    raise InputError(f"{name} may not exceed {p.at_most}. Change fix or bounds.")
                self.bounds[name] = low, min(high, other_high)
                self.bounds[p.at_most] = max(low, other_low), other_high
        self.free = [name for name, (low, high) in self.bounds.items() if low < high]

        # Ordered parameters come last, after those that cap them.
        axes = sorted(self.free, key=lambda name: parameters[name].at_most is not None)
        self._axes = np.array(
            [
                [
                    self.free.index(name),
                    self.names.index(name),
                    self.names.index(p.at_most) if p.at_most else -1,
                    get_args(Spacing).index(p.spacing),
                    p.knee * size[name],
                    *self.bounds[name],
                ]
                for name in axes
                for p in [parameters[name]]
            ]
        ).reshape(-1, 7)
        self._lowest = np.array([low for low, _ in self.bounds.values()], float)
        self._sizes = np.array(list(size.values()))

    def box(self, ranges: Mapping[str, Range]) -> tuple[Array, Array]:
        """The corners of a regime: these ranges, and the typical one for every other parameter."""
        parameters, _, chosen = self._declared
        wanted = [ranges.get(name) or p.typical or p.bounds for name, p in parameters.items()]
        first, last = self.locate(np.array(wanted).T.copy() * self._sizes)
        # A user's own bounds say more about where to look than the model's habits do.
        own = [name in chosen and name not in ranges for name in self.free]
        return np.where(own, 0, first), np.where(own, 1, last)

    def places(self, names: Iterable[str]) -> list[int]:
        """Where these parameters are in a set."""
        return [self.names.index(name) for name in names]

    def alone(self, name: str) -> "Space":
        """One parameter's whole range, as a space of its own."""
        parameters, scales, _ = self._declared
        return Space({name: parameters[name].but(at_most=None)}, scales, self.bounds)

    def fixing(self, values: Mapping[str, float]) -> "Space":
        """The same space with these parameters held."""
        parameters, scales, ranges = self._declared
        return Space(parameters, scales, {**ranges, **{k: (v, v) for k, v in values.items()}})

    def values(self, points: Array) -> Array:
        """[set, parameter] from [set, axis]."""
        return _values(points, self._axes, self._lowest)

    def log_volume(self, values: Array) -> Array:
        """[set]: how much of the parameters' ranges a step on the axes covers, up to a constant."""
        return _log_volume(values, self._axes)

    def locate(self, values: Array) -> Array:
        """[set, axis]: the nearest allowed points to values[set, parameter]."""
        return _locate(values, self._axes)


@jit(inline="always")
def _stretch(value: float, spacing: float, knee: float) -> float:
    if spacing == NEAR_ZERO:
        return np.log(value + knee)
    if spacing == NEAR_ONE:
        return -np.log(1 - value + knee)
    return np.log(value**2 + knee**2) if spacing == VARIANCE else value


@jit(inline="always")
def _unstretch(t: float, spacing: float, knee: float) -> float:
    if spacing == NEAR_ZERO:
        return np.exp(t) - knee
    if spacing == NEAR_ONE:
        return 1 + knee - np.exp(-t)
    return np.sqrt(max(np.exp(t) - knee**2, 0.0)) if spacing == VARIANCE else t


@jit()
def _values(points: Any, axes: Any, lowest: Any) -> Any:
    values = np.empty((len(points), len(lowest)))
    values[:] = lowest
    for j in range(len(axes)):
        axis, place, cap, spacing, knee, low, high = axes[j]
        first, top, last, before, inside = _stretch(low, spacing, knee), np.nan, 0.0, np.nan, 0.0
        for i in range(len(points)):
            u, ceiling = points[i, int(axis)], min(high, values[i, int(cap)]) if cap >= 0 else high
            if ceiling != top:
                top, last, before = ceiling, _stretch(ceiling, spacing, knee), np.nan
            if u != before:  # a gradient's points are alike along most axes
                before, t = u, (1 - u) * first + u * last
                inside = min(max(_unstretch(t, spacing, knee), low), top)
            values[i, int(place)] = low if u <= 0 else top if u >= 1 else inside
    return values


@jit()
def _log_volume(values: Any, axes: Any) -> Any:
    volumes = np.ones(len(values))
    for i in range(len(values)):
        for j in range(len(axes)):
            _, place, _, spacing, knee, _, high = axes[j]
            value = values[i, int(place)]
            if spacing == VARIANCE:
                volumes[i] *= np.sqrt(value**2 + knee**2) / high
            elif spacing != EVEN:
                volumes[i] *= (value if spacing == NEAR_ZERO else 1 - value) + knee
    return np.log(volumes)


@jit()
def _locate(values: Any, axes: Any) -> Any:
    points = np.empty((len(values), len(axes)))
    for i in range(len(values)):
        for j in range(len(axes)):
            axis, place, cap, spacing, knee, low, high = axes[j]
            top = max(low, min(high, values[i, int(cap)])) if cap >= 0 else high
            first, last = _stretch(low, spacing, knee), _stretch(top, spacing, knee)
            t = _stretch(min(max(values[i, int(place)], low), top), spacing, knee)
            points[i, int(axis)] = (t - first) / (last - first) if last > first else 0.5
    return points
