"""Nested models, whose optima are starting points for the model that contains them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from reafference.engine.protocol import Array
from reafference.inference.optimise.unit_cube import Space
from reafference.inference.settings import Settings
from reafference.spec.model import Model, Nested

Constraint = TypeVar("Constraint")


def special_cases(model: Model, space: Space) -> list[dict[str, float]]:
    """Values to fix: those that the model names, and the defaults of whatever was freed."""
    declared = [case.values for case in model.nested if not case.model]
    classic = {name: p.default for name, p in model.parameters.items() if p.held}
    cases = [
        {
            name: float(np.clip(value, *space.bounds[name]))
            for name, value in case.items()
            if name in space.free and isinstance(value, float | int)
        }
        for case in (*declared, classic)
    ]
    return list(filter(None, cases))


def with_default_bounds(settings: Settings, model: Model, space: Space) -> Settings | None:
    """The settings without those bounds that only add to the model's own, if there are any."""
    covering, wider = [], False
    for name in settings.bounds:
        p, (low, high) = model.parameters[name], space.bounds[name]
        least, most = (end * p.size(space.scales) for end in p.bounds)
        if low <= least and most <= high:
            covering.append(name)
            wider |= (low, high) != (least, most)
    bounds = {name: span for name, span in settings.bounds.items() if name not in covering}
    return replace(settings, bounds=bounds, free=(*settings.free, *covering)) if wider else None


def allowed(case: Nested, settings: Settings) -> bool:
    """Whether no fixed value contradicts it."""
    sources = ((case.source(name), value) for name, value in settings.fix.items())
    return all(source or number == value for (source, number), value in sources)


def nested_settings(settings: Settings, model: Model, case: Nested) -> Settings:
    """The simpler model's settings. It takes a constraint that all derived parameters have."""
    assert case.model
    derived = {
        name: [own for own in model.parameters if case.source(own)[0] == name]
        for name in case.model.parameters
    }

    def common(given: Mapping[str, Constraint]) -> dict[str, Constraint]:
        return {
            name: given[own[0]]
            for name, own in derived.items()
            if own and own[0] in given and all(given.get(k) == given[own[0]] for k in own)
        }

    free = tuple(common(dict.fromkeys(settings.free, True)))
    return replace(settings, fix=common(settings.fix), bounds=common(settings.bounds), free=free)


def embedded(space: Space, case: Nested, simpler: Space, point: Array) -> Array:
    """A point of the simpler model's space in the fuller one's. Other parameters are typical."""
    known = dict(zip(simpler.names, simpler.values(point[None])[0], strict=True))
    values = space.values(np.mean(space.box({}), 0)[None])[0]
    for place, name in enumerate(space.names):
        source, number = case.source(name)
        if name in space.free and (source is None or source in known):
            values[place] = number if source is None else number * known[source]
    return space.locate(values[None])[0]
