"""The objective of one person's fit, a penalised log-likelihood, and the search for its maximum."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from reafference.engine.protocol import Array, Columns, engine_for
from reafference.inference.optimise.least_squares import LeastSquares
from reafference.inference.optimise.local_optimisation import (
    FAR,
    FINE,
    ROUGH,
    Optimum,
    best_of,
    optimise_locally,
)
from reafference.inference.optimise.multistart import Search, evolve
from reafference.inference.optimise.nesting import (
    allowed,
    embedded,
    nested_settings,
    special_cases,
    with_default_bounds,
)
from reafference.inference.optimise.unit_cube import Space
from reafference.inference.parameter_values import completed, influential
from reafference.inference.settings import Settings
from reafference.machine_code import jit
from reafference.spec.model import Model, Nested


class Objective(ABC):
    """Something to maximise over a model's parameters, and the search for its maximum."""

    model: Model
    settings: Settings
    space: Space

    @abstractmethod
    def objective(self, values: Array) -> Array:
        """[set], from values[set, parameter]."""

    @abstractmethod
    def _for_model(self, model: Model, settings: Settings) -> "Objective":
        """The same data, for another model or other settings."""

    def objective_at(self, points: Array) -> Array:
        """[set], from points[set, axis] of the unit cube."""
        return self.objective(self.space.values(points))

    def optima(self) -> list[Optimum]:
        """The estimate, and then the other local maxima that were found, from the best down."""
        model, space, found = self.model, self.space, Search(self.objective_at)
        if not space.free:
            return [found.start_at(np.empty(0))]
        nested = [
            self._optimum_of(case, case.model, nested_settings(self.settings, model, case))
            for case in model.nested
            if case.model and allowed(case, self.settings)
        ]
        if usual := with_default_bounds(self.settings, model, space):
            nested.append(self._optimum_of(Nested({}), model, usual))
        for point in nested:
            found.start_at(point)
        effort = self.settings.effort * (1 if model.smooth else 3)
        found.multistart([(space.box(r.ranges), r.starts * effort) for r in model.regimes])
        for values in special_cases(model, space):
            # A whole search is spared where the data are decisively against the special case.
            case, moving = Nested(values), ~np.isin(space.free, list(values))
            near = embedded(space, case, space, found.best.point)
            if found.start_at(near, moving).objective > found.best.objective - FAR:
                nested.append(self._optimum_of(case, model, self.settings.fixing(values)))
                found.start_at(nested[-1])
        # A curve that cannot follow the data has many local optima. A likelihood has fewer, since
        # noise absorbs the misfit, and there a signed offset or gain needs no hop.
        multimodal = self.settings.method == "lsq"
        declared = [model.parameters[name] for name in space.free]
        hopping = [p.bounds[0] >= 0 for p in declared]
        found.hop(np.array(hopping) | multimodal, self.settings.effort, multimodal)
        optima = found.finished()
        optima = optima if model.smooth else [evolve(self.objective_at, optima), *optima]
        return self._no_worse_than_nested(optima, nested)

    def _no_worse_than_nested(self, optima: list[Optimum], nested: list[Array]) -> list[Optimum]:
        """`optima`, led by one whose likelihood is no less than at any of these points."""
        return optima

    def _optimum_of(self, case: Nested, model: Model, settings: Settings) -> Array:
        simpler = self._for_model(model, settings)
        return embedded(self.space, case, simpler.space, simpler.optima()[0].point)


class Problem(Objective):
    """One person's responses, a model and the settings of a fit.

    `loglik` is the log-likelihood, or for least squares the concentrated Gaussian one. Parameters
    that these trials cannot inform are listed as `uninformed` and held at placeholder values. So
    are those that the model holds at their defaults.
    """

    def __init__(self, model: Model, settings: Settings, columns: Columns, separate: bool) -> None:
        self.model, self.settings, self._separate = model, settings, separate
        self._engine = engine_for(model)
        self.responses = self._engine.responses
        self._bind(columns)

        given = settings.given(model)
        free = influential(model, self.bound.scales, self.loglik, given) if self.squares.n else []
        standing = zip(model.parameters, completed(model, given), strict=True)
        held = {name: value for name, value in standing if name not in free}
        self.uninformed = [name for name in held if name not in settings.fix]
        # An uninformed parameter's value is arbitrary, so it must not cap another or be capped.
        parameters = {
            name: p.but(at_most=None) if p.at_most and {name, p.at_most} & {*self.uninformed} else p
            for name, p in model.parameters.items()
        }
        ranges = {**settings.bounds, **{name: (value, value) for name, value in held.items()}}
        # An offset that people share cannot equal each one's first response, so needs no penalty.
        self._penalised, offsets = (
            [],
            {*free} - {*settings.share} if settings.method != "lsq" else (),
        )
        for place, (name, p) in enumerate(parameters.items()):
            if p.spike and name in free and p.spike[0] in offsets:
                size = p.size(self.bound.scales)
                low, high = ranges.get(name, (0, p.bounds[1] * size))
                if low == 0:  # which leaves the likelihood without a maximum
                    ranges[name] = min(p.bounds[0] * size, high / 2), high
                    self._penalised.append((place, p.spike[1] * size))
        self.space = Space(parameters, self.bound.scales, ranges)

    def _bind(self, columns: Columns) -> None:
        self.columns, by_cycle = columns, self.settings.average is not None
        self.bound = self._engine.bind(columns, self.settings.responses, self._separate)
        self.squares = LeastSquares(self.bound, self.responses, columns, by_cycle)
        self.loglik = self.squares.loglik if self.settings.method == "lsq" else self.bound.loglik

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
        """The penalised log-likelihood: `loglik` + min(0, log(sd / threshold)) for each such SD.

        A free offset can equal the first response, whose density then grows as 1 / sd without
        limit. The penalty cancels that growth below the threshold. See `Parameter.spike`.
        """
        objectives = self.loglik(values)
        for place, threshold in self._penalised:
            _add_penalty(objectives, values, place, threshold)
        return objectives

    def _no_worse_than_nested(self, optima: list[Optimum], nested: list[Array]) -> list[Optimum]:
        """A nested fit that is worse only by its penalty would have the higher reported likelihood.

        It then becomes the estimate, and is optimised with the penalised SDs held.
        """
        points = np.array([optima[0].point, *nested])
        logliks = self.loglik(self.space.values(points))
        if not (self._penalised and logliks.max() > logliks[0] + ROUGH):
            return optima
        moving = ~np.isin(
            self.space.places(self.space.free), [place for place, _ in self._penalised]
        )
        return [
            optimise_locally(self.objective_at, points[logliks.argmax()], FINE, moving),
            *optima,
        ]

    def gauss_newton_information(self, point: Array, mse: float | None = None) -> Array:
        """The Gauss-Newton curvature of least squares, which is exactly 0 along a ridge."""
        step = 1e-5
        centre, steps = point.clip(step, 1 - step), step * np.eye(len(point))
        errors = self.squares.errors(
            self.space.values(np.vstack([centre + steps, centre - steps, centre]))
        )
        with np.errstate(all="ignore"):
            jacobian = np.subtract(*np.split(errors[:, :-1], 2, axis=1)) / (2 * step)
            mse = np.mean(errors[:, -1] ** 2) if mse is None else mse
            return jacobian.T @ jacobian / (mse + 1e-8 * self.squares.size**2)

    def _for_model(self, model: Model, settings: Settings) -> "Problem":
        return Problem(model, settings, self.columns, self._separate)

    @staticmethod
    def rivals(optima: list[Optimum]) -> list[Array]:
        """The distinct optima that other responses could well make the best."""
        near = [optimum for optimum in optima if optimum.objective > optima[0].objective - 5]
        return list(
            {round(optimum.objective, 1): optimum.point for optimum in reversed(near)}.values()
        )

    def best_from(self, starts: list[Array]) -> Array:
        """The best point that local optimisation reaches from any of these."""
        return best_of(optimise_locally(self.objective_at, start, ROUGH) for start in starts).point

    def fingerprint(self) -> str:
        """Equal for two problems only if they score the same observations."""
        digest = hashlib.sha256(repr(self.settings.average).encode())
        for name, values in sorted(zip(self.responses, self.bound.observed.T, strict=True)):
            scored = values[~np.isnan(values)]
            digest.update(name.encode() + scored.tobytes() if scored.size else b"")
        return digest.hexdigest()


@jit()
def _add_penalty(objectives: Any, values: Any, place: int, threshold: float) -> None:
    for i in range(len(objectives)):
        if values[i, place] < threshold:
            objectives[i] += np.log(values[i, place] / threshold)
