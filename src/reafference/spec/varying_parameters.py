"""Parameters that change from row to row: by level, as `learning[1]`, or by a slope, as
`learning:age`.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from reafference.errors import InputError
from reafference.spec.links import DOMAINS, shifted
from reafference.spec.model import Columns, Model, Nested
from reafference.spec.parameters import Parameter, Regime
from reafference.spec.predictors import Regressor, Varying
from reafference.spec.sequential import Learner
from reafference.spec.values import Number, Values


@lru_cache(maxsize=32)
def with_varying(model: Model, varying: tuple[Varying, ...]) -> Model:
    """The model with a parameter for each level and each slope."""
    of = {name: Varying(name) for name in model.parameters} | {v.parameter: v for v in varying}

    def partner(name: str, column: str, place: int) -> str:
        """Another parameter, at the same level if they share a column, or else at its first."""
        other = of.get(name, Varying(name))
        return other.names[place if other.column == column else 0]

    def at_level(p: Parameter, column: str, place: int) -> Parameter:
        return p.but(
            at_most=p.at_most and partner(p.at_most, column, place),
            default=partner(p.default, column, place) if isinstance(p.default, str) else p.default,
            spike=p.spike and (partner(p.spike[0], column, place), p.spike[1]),
        )

    parameters: dict[str, Parameter] = {}
    for name, p in model.parameters.items():
        v, (least, most) = of[name], DOMAINS[p.link_function]
        if v.slopes:  # which act on the link scale
            p = p.but(limits=(max(p.limits[0], least), min(p.limits[1], most)))
        parameters |= {each: at_level(p, v.column, place) for place, each in enumerate(v.names)}
        parameters |= dict(zip(v.slope_names, (_slope(name, p, s) for s in v.slopes), strict=True))

    def by_level(values: Mapping[str, Any]) -> dict[str, Any]:
        return {each: values[k] for k in values for each in of.get(k, Varying(k)).names}

    constant: dict[str, Any] = {each: v.parameter for v in varying for each in v.names}
    constant |= {each: 0 for v in varying for each in v.slope_names}
    changes: dict[str, Any] = {
        "parameters": parameters,
        "regimes": [Regime(r.starts, by_level(r.ranges)) for r in model.regimes],
        "nested": [
            Nested(constant, model),
            *(Nested(by_level(case.values)) for case in model.nested if not case.model),
        ],
        "vary": {v.parameter: v.formula for v in varying},
        "varying": varying,
        "unvaried": model,
        "made_from": model.declared,
    }
    if not model.sequential:
        return replace(model, **changes, engine="reafference.engine.by_condition:ConditionsEngine")
    if not isinstance(model, Learner):
        raise InputError(f"The parameters of {model.name} cannot vary within a person.")
    general = replace(model, **changes, states={}, on_row=partial(on_row, model, varying))
    return replace(
        _with_states(general, model),
        for_person=model.for_person and partial(_for_person, general, model.for_person),
    )


def _slope(name: str, p: Parameter, regressor: Regressor) -> Parameter:
    """Its range is in proportion to the regressor's SD, and to the parameter's own range."""
    low, high = p.typical or p.bounds
    additive = p.link_function == "identity"
    size = (high - low if additive else 1) / regressor.sd
    return Parameter(
        f"change in {'' if additive else f'{p.link_function} '}{name} per unit of {regressor}",
        bounds=(-10 * size, 10 * size),
        typical=(-0.2 * size, 0.2 * size),
        unit=p.unit if additive else None,
        default=0,
    )


def _for_person(general: Learner, plain_for: Any, columns: Columns) -> Learner:
    return _with_states(general, plain_for(columns))


@lru_cache(maxsize=32)
def _with_states(general: Learner, plain: Learner) -> Learner:
    states = {name: replace(state, retention=None) for name, state in plain.states.items()}
    return replace(general, states=states, task=plain.task, for_person=None)


def on_row(plain: Model, varying: tuple[Varying, ...], p: Values, column: Values) -> Values:
    """The plain model's parameters, as they are on a row with these columns."""
    now = {}
    for v in varying:
        levels = ((column[v.codes] == k) * p[name] for k, name in enumerate(v.names))
        now[v.parameter] = sum(levels) if v.column else p[v.parameter]
        if v.slopes:
            change = sum(p[k] * column[x] for k, x in zip(v.slope_names, v.inputs, strict=True))
            link = plain.parameters[v.parameter].link_function
            now[v.parameter] = shifted(link, now[v.parameter], change)
    return Replaced(p, now)


class Replaced:
    """Values by name, with some of them replaced."""

    def __init__(self, values: Values, replacements: Mapping[str, Number]) -> None:
        self._values, self._replacements = values, replacements

    def __getitem__(self, name: str) -> Number:
        return self._replacements[name] if name in self._replacements else self._values[name]

    __getattr__ = __getitem__
