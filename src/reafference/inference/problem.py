"""One person's fit, posed as a height to climb over a unit cube."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from reafference.engine.engines import engine_for
from reafference.engine.protocol import Array, Columns
from reafference.inference.search import Peak, evolve, search
from reafference.inference.space import Range, Space
from reafference.inference.squares import Squares
from reafference.inference.values import completed, matters
from reafference.models.model import Model

Method = Literal["ml", "lsq", "em"]
Average = Literal["cycle", "group"]


@dataclass(frozen=True)
class Settings:
    """Everything but the data that decides a fit."""

    method: Method
    responses: tuple[str, ...]
    fix: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, Range] = field(default_factory=dict)
    average: Average | None = None
    effort: int = 1
    generalise: bool = False


class Problem:
    """Parameters that these trials cannot inform are held at harmless values, as `idle`.

    So are those that the model holds at their defaults.
    """

    def __init__(self, model: Model, settings: Settings, columns: Columns, separate: bool) -> None:
        self.model, self.settings, engine = model, settings, engine_for(model)
        self.responses = engine.responses
        self.bound = engine.bind(columns, settings.responses, separate)
        self.squares = Squares(self.bound, self.responses, columns, settings.average is not None)
        self.score = self.squares.height if settings.method == "lsq" else self.bound.loglik

        standing = {
            k: p.default for k, p in model.parameters.items() if p.held and k not in settings.bounds
        }
        given = np.array(
            [{**standing, **settings.fix}.get(name, np.nan) for name in model.parameters], float
        )
        free = matters(model, self.bound.scales, self.score, given) if self.squares.n else []
        held = {
            k: v
            for k, v in zip(model.parameters, completed(model, given), strict=True)
            if k not in free
        }
        self.idle = [name for name in held if name not in settings.fix]
        # An idle parameter's value is arbitrary, so it must not cap another or be capped.
        parameters = {
            name: p.but(at_most=None) if p.at_most and {name, p.at_most} & {*self.idle} else p
            for name, p in model.parameters.items()
        }
        ranges = {**settings.bounds, **{name: (value, value) for name, value in held.items()}}
        self.space = Space(parameters, self.bound.scales, ranges)
        self._spikes = [
            (place, p.spike[1] * p.size(self.bound.scales))
            for place, (name, p) in enumerate(parameters.items())
            if p.spike and p.spike[0] in free and name not in ranges and settings.method != "lsq"
        ]

    def objective(self, values: Array) -> Array:
        """The score, less what any spike adds to it."""
        heights = self.score(values)
        for place, level in self._spikes:
            if values[:, place].min() < level:
                heights += np.log(np.minimum(values[:, place] / level, 1))
        return heights

    def height(self, points: Array) -> Array:
        return self.objective(self.space.values(points))

    def peaks(self) -> list[Peak]:
        """The maxima found from every regime that the model names, highest first."""
        effort = self.settings.effort * (1 if self.model.smooth else 3)
        regions = [(self.space.box(r.ranges), r.starts * effort) for r in self.model.regimes]
        peaks = search(self.height, regions)
        return peaks if self.model.smooth else [evolve(self.height, peaks), *peaks]

    def fingerprint(self) -> str:
        """Equal for two problems only if they score the same observations."""
        digest = hashlib.sha256(repr(self.settings.average).encode())
        for name, values in sorted(zip(self.responses, self.bound.observed.T, strict=True)):
            scored = values[~np.isnan(values)]
            digest.update(name.encode() + scored.tobytes() if scored.size else b"")
        return digest.hexdigest()
