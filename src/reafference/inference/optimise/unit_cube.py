"""Parameter transformations, which map the region that a fit searches to a unit cube."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, get_args

import numpy as np

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.machine_code import jit
from reafference.spec.parameters import Parameter, Spacing

Range = tuple[float, float]
EVEN, NEAR_ZERO, NEAR_ONE, VARIANCE = range(len(get_args(Spacing)))
WIDEST = 30  # typical ranges, either side of the typical one, that an even axis keeps to scale
TAIL = 0.05  # of the usual range: the length of axis that each e-fold beyond it gets


def usual_range(p: Parameter) -> Range:
    """Its declared bounds, unless those are vast beside its typical values."""
    low, high = p.typical if p.typical and p.spacing == "even" else p.bounds
    reach = WIDEST * (high - low) or np.inf
    return max(p.bounds[0], low - reach), min(p.bounds[1], high + reach)


class Space:
    """Maps points of the cube to parameter sets. A range of no width fixes its parameter.

    Each axis runs from its parameter's lower bound to its upper bound, which for an ordered
    parameter is the other's value. So every point is allowed, and an optimiser needs only a box.
    Beyond the parameter's usual range an axis is logarithmic, so that vast bounds leave it room.
    """

    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        scales: Mapping[str, float],
        ranges: Mapping[str, Range],
    ) -> None:
        self.parameters, self.scales, self._ranges = parameters, scales, ranges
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
                    *(end * size[name] for end in usual_range(p)),
                ]
                for name in axes
                for p in [parameters[name]]
            ]
        ).reshape(-1, 9)
        self._lowest = np.array([low for low, _ in self.bounds.values()], float)
        self._sizes = np.array(list(size.values()))

    def box(self, ranges: Mapping[str, Range]) -> tuple[Array, Array]:
        """The corners of a regime: these ranges, and the typical one for every other parameter."""
        first, last = self._corners(
            ranges.get(name) or p.typical or p.bounds for name, p in self.parameters.items()
        )
        least, most = self._corners(map(usual_range, self.parameters.values()))
        least, most = np.where(least < most, least, 0), np.where(least < most, most, 1)
        # Bounds that cut into the typical range say more about where to look than it does.
        own = [name not in ranges and name in self._narrowed for name in self.free]
        return np.where(own, least, first), np.where(own, most, last)

    def _corners(self, ranges: Iterable[Range]) -> Array:
        return self.locate(np.array(list(ranges)).T.copy() * self._sizes)

    @cached_property
    def _narrowed(self) -> set[str]:
        return {
            name
            for (name, p), size in zip(self.parameters.items(), self._sizes, strict=True)
            if name in self._ranges
            for low, high in [p.typical or p.bounds]
            if self._ranges[name][0] > low * size or self._ranges[name][1] < high * size
        }

    def places(self, names: Iterable[str]) -> list[int]:
        """Where these parameters are in a set."""
        return [self.names.index(name) for name in names]

    def alone(self, name: str) -> "Space":
        """One parameter's whole range, as a space of its own."""
        return Space({name: self.parameters[name].but(at_most=None)}, self.scales, self.bounds)

    def fixing(self, values: Mapping[str, float]) -> "Space":
        """The same space with these parameters held."""
        held = {name: (value, value) for name, value in values.items()}
        return Space(self.parameters, self.scales, {**self._ranges, **held})

    def values(self, points: Array) -> Array:
        """[set, parameter] from [set, axis]."""
        return _values(points, self._axes, self._lowest)

    def log_jacobian(self, values: Array) -> Array:
        """[set]: the log Jacobian of the map from the axes to the values, up to a constant."""
        return _log_jacobian(values, self._axes)

    def locate(self, values: Array) -> Array:
        """[set, axis]: the nearest allowed points to values[set, parameter]."""
        return _locate(values, self._axes)


@jit(inline="always")
def _transform(value: float, spacing: float, knee: float) -> float:
    if spacing == NEAR_ZERO:
        return np.log(value + knee)
    if spacing == NEAR_ONE:
        return -np.log(1 - value + knee)
    return np.log(value**2 + knee**2) if spacing == VARIANCE else value


@jit(inline="always")
def _untransform(t: float, spacing: float, knee: float) -> float:
    if spacing == NEAR_ZERO:
        return np.exp(t) - knee
    if spacing == NEAR_ONE:
        return 1 + knee - np.exp(-t)
    return np.sqrt(max(np.exp(t) - knee**2, 0.0)) if spacing == VARIANCE else t


@jit(inline="always")
def _beyond(t: float, least: float, most: float) -> tuple[float, float]:
    """How far `t` lies outside the usual range, in tails and with its sign; and a tail's length."""
    tail = TAIL * (most - least) if most > least else 1.0
    return (t - min(max(t, least), most)) / tail, tail


@jit(inline="always")
def _forward(value: float, axis: Any) -> float:
    """A value's place along an axis of any length."""
    _, _, _, spacing, knee, _, _, least, most = axis
    t = _transform(value, spacing, knee)
    if least <= value <= most:
        return t
    least, most = _transform(least, spacing, knee), _transform(most, spacing, knee)
    beyond, tail = _beyond(t, least, most)
    return min(max(t, least), most) + tail * np.sign(beyond) * np.log1p(abs(beyond))


@jit(inline="always")
def _backward(t: float, axis: Any) -> float:
    _, _, _, spacing, knee, low, high, least, most = axis
    if low < least or high > most:
        least, most = _transform(least, spacing, knee), _transform(most, spacing, knee)
        beyond, tail = _beyond(t, least, most)
        t = min(max(t, least), most) + tail * np.sign(beyond) * np.expm1(abs(beyond))
    return _untransform(t, spacing, knee)


@jit()
def _values(points: Any, axes: Any, lowest: Any) -> Any:
    values = np.empty((len(points), len(lowest)))
    values[:] = lowest
    for j in range(len(axes)):
        axis, place, cap, _, _, low, high, _, _ = axes[j]
        first, top, last, before, inside = _forward(low, axes[j]), np.nan, 0.0, np.nan, 0.0
        for i in range(len(points)):
            u, ceiling = points[i, int(axis)], min(high, values[i, int(cap)]) if cap >= 0 else high
            if ceiling != top:
                top, last, before = ceiling, _forward(ceiling, axes[j]), np.nan
            if u != before:  # a gradient's points are alike along most axes
                before, t = u, (1 - u) * first + u * last
                inside = min(max(_backward(t, axes[j]), low), top)
            values[i, int(place)] = low if u <= 0 else top if u >= 1 else inside
    return values


@jit()
def _log_jacobian(values: Any, axes: Any) -> Any:
    jacobians = np.ones(len(values))
    for i in range(len(values)):
        for j in range(len(axes)):
            _, place, _, spacing, knee, _, high, least, most = axes[j]
            value = values[i, int(place)]
            if not least <= value <= most:
                least, most = _transform(least, spacing, knee), _transform(most, spacing, knee)
                jacobians[i] *= 1 + abs(_beyond(_transform(value, spacing, knee), least, most)[0])
            if spacing == VARIANCE:
                jacobians[i] *= np.sqrt(value**2 + knee**2) / high
            elif spacing != EVEN:
                jacobians[i] *= (value if spacing == NEAR_ZERO else 1 - value) + knee
    return np.log(jacobians)


@jit()
def _locate(values: Any, axes: Any) -> Any:
    points = np.empty((len(values), len(axes)))
    for i in range(len(values)):
        for j in range(len(axes)):
            axis, place, cap, _, _, low, high, _, _ = axes[j]
            top = max(low, min(high, values[i, int(cap)])) if cap >= 0 else high
            first, last = _forward(low, axes[j]), _forward(top, axes[j])
            t = _forward(min(max(values[i, int(place)], low), top), axes[j])
            points[i, int(axis)] = (t - first) / (last - first) if last > first else 0.5
    return points
