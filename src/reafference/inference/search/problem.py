"""One person's fit, posed as a height to climb over a unit cube."""

import hashlib
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from reafference.engine.compiling import jit
from reafference.engine.engines import engine_for
from reafference.engine.protocol import Array, Columns
from reafference.inference.search.climbing import ROUGH, Peak, climb, highest
from reafference.inference.search.space import Range, Space
from reafference.inference.search.squares import Squares
from reafference.inference.search.starts import evolve, search
from reafference.inference.values import completed, matters
from reafference.models.model import Model
from reafference.models.parameters import stem_of

Method = Literal["ml", "lsq", "em", "hierarchical"]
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
    between: Mapping[str, str] = field(default_factory=dict)  # parameter: a column between people
    share: tuple[str, ...] = ()
    free: tuple[str, ...] = ()  # of the parameters that the model holds
    demanded: Mapping[str, float] = field(default_factory=dict)  # extension: BIC saved a person

    @property
    def footing(self) -> Method:
        """Fits can be compared only on one footing. EM is a way to the same maximum as ml."""
        return "ml" if self.method == "em" else self.method

    def given(self, model: Model) -> Array:
        """Each parameter's value if it is fixed or held, and otherwise NaN."""
        parameters, free = model.parameters.items(), {*self.bounds, *self.free}
        standing = {k: p.default for k, p in parameters if p.held and k not in free}
        return np.array([{**standing, **self.fix}.get(k, np.nan) for k in model.parameters], float)

    def fixing(self, values: Mapping[str, float]) -> "Settings":
        return replace(self, fix={**self.fix, **values})


class Problem:
    """Parameters that these trials cannot inform are held at harmless values, as `idle`.

    So are those that the model holds at their defaults.
    """

    def __init__(self, model: Model, settings: Settings, columns: Columns, separate: bool) -> None:
        self.model, self.settings, self._separate = model, settings, separate
        self._engine = engine_for(model)
        self.responses = self._engine.responses
        self._bind(columns)
        self.exact = getattr(self.bound, "exact", self._engine.exact)

        given = settings.given(model)
        free = matters(model, self.bound.scales, self.score, given) if self.squares.n else []
        standing = zip(model.parameters, completed(model, given), strict=True)
        held = {name: value for name, value in standing if name not in free}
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

    def _bind(self, columns: Columns) -> None:
        self.columns, by_cycle = columns, self.settings.average is not None
        self.bound = self._engine.bind(columns, self.settings.responses, self._separate)
        self.squares = Squares(self.bound, self.responses, columns, by_cycle)
        self.score = self.squares.height if self.settings.method == "lsq" else self.bound.loglik

    def on(self, columns: Columns) -> "Problem":
        """The same search, of other responses to the same trials."""
        other = copy(self)
        other._bind(columns)
        return other

    def replicates(self, values: Array, random: np.random.Generator) -> Iterator["Problem"]:
        """For each of values[set, parameter], these trials with their responses simulated."""
        scored = ~np.isnan(self.bound.observed)
        for first in range(0, len(values), 64):
            batch = self.bound.simulate(values[first : first + 64], random)
            for drawn in np.moveaxis(batch, -1, 0):
                responses = zip(self.responses, np.where(scored, drawn, np.nan).T, strict=True)
                yield self.on({**self.columns, **dict(responses)})

    def objective(self, values: Array) -> Array:
        """The score, less what any spike adds to it."""
        heights = self.score(values)
        for place, level in self._spikes:
            _discount(heights, values, place, level)
        return heights

    def height(self, points: Array) -> Array:
        return self.objective(self.space.values(points))

    def curve_information(self, point: Array, mse: float | None = None) -> Array:
        """Least squares' curvature by Gauss and Newton, which is exactly 0 along a ridge."""
        step = 1e-5
        centre, steps = point.clip(step, 1 - step), step * np.eye(len(point))
        errors = self.squares.errors(
            self.space.values(np.vstack([centre + steps, centre - steps, centre]))
        )
        with np.errstate(all="ignore"):
            slopes = np.subtract(*np.split(errors[:, :-1], 2, axis=1)) / (2 * step)
            mse = np.mean(errors[:, -1] ** 2) if mse is None else mse
            return slopes.T @ slopes / (mse + 1e-8 * self.squares.size**2)

    def peaks(self) -> list[Peak]:
        """The maxima found from every regime that the model names, highest first."""
        effort = self.settings.effort * (1 if self.model.smooth else 3)
        regions = [(self.space.box(r.ranges), r.starts * effort) for r in self.model.regimes]
        # A pause raises each retention to a power, which makes peaks that few starts reach.
        peaks = search(self.height, regions, "break_trials" in map(stem_of, self.space.free))
        return peaks if self.model.smooth else [evolve(self.height, peaks), *peaks]

    @staticmethod
    def rivals(peaks: list[Peak]) -> list[Array]:
        """The different peaks that other responses could well make the highest."""
        near = [peak for peak in peaks if peak.height > peaks[0].height - 5]
        return list({round(peak.height, 1): peak.point for peak in reversed(near)}.values())

    def best_from(self, starts: list[Array]) -> Array:
        """The highest point that a climb from any of these reaches."""
        return highest(climb(self.height, start, ROUGH) for start in starts).point

    def fingerprint(self) -> str:
        """Equal for two problems only if they score the same observations."""
        digest = hashlib.sha256(repr(self.settings.average).encode())
        for name, values in sorted(zip(self.responses, self.bound.observed.T, strict=True)):
            scored = values[~np.isnan(values)]
            digest.update(name.encode() + scored.tobytes() if scored.size else b"")
        return digest.hexdigest()


@jit()
def _discount(heights: Any, values: Any, place: int, level: float) -> None:
    for i in range(len(heights)):
        if values[i, place] < level:
            heights[i] += np.log(values[i, place] / level)
