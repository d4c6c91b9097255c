"""From a person's coordinates, in which the population is Gaussian, to a model's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.parameter_values import completed
from reafference.inference.settings import Settings
from reafference.machine_code import jit
from reafference.spec.links import Link, linked
from reafference.spec.model import Model


@dataclass(frozen=True)
class Completion:
    """Puts the free parameters' values among the others, which are `held`.

    `caps` pairs the place of an ordered parameter with that of the one that it may not exceed.
    """

    held: Array
    places: Array
    caps: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, model: Model, settings: Settings, names: Sequence[str]) -> "Completion":
        every, known = list(model.parameters), {*names, *settings.fix}
        caps = tuple(
            (every.index(name), every.index(p.at_most))
            for name, p in model.parameters.items()
            if p.at_most and {name, p.at_most} <= known
        )
        places = np.array([every.index(name) for name in names])
        return cls(completed(model, settings.given(model)), places, caps)

    def __call__(self, free: Array) -> Array:
        """[..., parameter] from [free parameter, ...]."""
        values = _among(self.held, self.places, free.reshape(len(free), -1))
        for place, cap in self.caps:
            if place in self.places:
                np.minimum(values[:, place], values[:, cap], out=values[:, place])
            else:
                np.maximum(values[:, place], values[:, cap], out=values[:, cap])
        return values.reshape(*free.shape[1:], -1)


@jit()
def _among(held: Any, places: Any, free: Any) -> Any:
    values = np.empty((free.shape[1], len(held)))
    for row in range(len(values)):
        for place in range(len(held)):
            values[row, place] = held[place]
        for k in range(len(places)):
            values[row, places[k]] = free[k, row]
    return values


@dataclass(frozen=True)
class Coordinates:
    """On their link scales, the free parameters are centre + basis @ coordinates.

    A value beyond its bounds is taken at the bound.
    """

    centre: Array
    basis: Array
    links: tuple[Link, ...]
    lowest: Array
    highest: Array
    completion: Completion

    def values(self, coordinates: Array) -> Array:
        """[..., parameter] from [coordinate, ...]."""
        free = self.basis @ coordinates.reshape(len(self.centre), -1) + self.centre[:, None]
        for row, link, low, high in zip(free, self.links, self.lowest, self.highest, strict=True):
            if link != "identity":  # in place, since this runs on every step of the sampler
                np.exp(np.minimum(row, 300, out=row), out=row)
            if link == "logit":
                row /= 1 + row
            np.minimum(np.maximum(row, low, out=row), high, out=row)
        return self.completion(free.reshape(coordinates.shape))

    def linked(self, free: Array) -> Array:
        """[free parameter, ...] on the link scales, from the same in natural units."""
        return np.array(list(map(linked, self.links, free)))
