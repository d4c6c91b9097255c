"""Parameters that take a value for each level of a column, such as `learning[1]`, `learning[2]`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from reafference.errors import InputError
from reafference.spec.model import Columns, Model, Nested, Varying
from reafference.spec.parameters import Parameter, Regime
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Learner, Task, Update
from reafference.spec.values import Number, Values


def crossed(parameter: str, columns: object) -> str:
    """One name for one column or several, as a formula writes their interaction."""
    listed = columns if isinstance(columns, list | tuple) else [columns]
    if not (listed and all(isinstance(column, str) for column in listed)):
        raise InputError(
            f"Name the column by which {parameter} varies, as in {parameter}='session'."
        )
    return ":".join(dict.fromkeys(map(str, listed)))


@lru_cache(maxsize=32)
def by_levels(model: Model, varying: tuple[Varying, ...]) -> Model:
    """The model with a parameter for each level."""
    levels = {v.parameter: v for v in varying}

    def partner(name: str, column: str | None, place: int) -> str:
        """Another parameter, at the same level if they share a column, or else at its first."""
        other = levels.get(name)
        return name if other is None else other.names[place if other.column == column else 0]

    def own(p: Parameter, column: str | None, place: int) -> Parameter:
        return p.but(
            at_most=p.at_most and partner(p.at_most, column, place),
            default=partner(p.default, column, place) if isinstance(p.default, str) else p.default,
            spike=p.spike and (partner(p.spike[0], column, place), p.spike[1]),
        )

    def names(name: str) -> tuple[str, ...]:
        return levels[name].names if name in levels else (name,)

    changes: dict[str, Any] = {
        "parameters": {
            each: own(p, levels[name].column if name in levels else None, place)
            for name, p in model.parameters.items()
            for place, each in enumerate(names(name))
        },
        "regimes": [
            Regime(r.starts, {each: span for k, span in r.ranges.items() for each in names(k)})
            for r in model.regimes
        ],
        "nested": [
            Nested({each: v.parameter for v in varying for each in v.names}, model),
            *(
                Nested({each: value for k, value in case.values.items() for each in names(k)})
                for case in model.nested
                if not case.model
            ),
        ],
        "vary": {v.parameter: v.column for v in varying},
        "varying": varying,
        "unvaried": model,
        "made_from": model.declared,
    }
    if not model.sequential:
        return replace(model, **changes, engine="reafference.engine.by_condition:ConditionsEngine")
    if not isinstance(model, Learner):
        raise InputError(f"The parameters of {model.name} cannot vary within a person.")
    general = _switching(replace(model, **changes, states={}), model, (0,) * len(varying))
    return replace(general, for_person=partial(_for_person, general, model))


def _for_person(general: Learner, plain: Learner, columns: Columns) -> Learner:
    first = tuple(int(columns[v.codes][0]) for v in general.varying)
    return _switching(general, plain.for_person(columns) if plain.for_person else plain, first)


@lru_cache(maxsize=32)
def _switching(general: Learner, plain: Learner, first: tuple[int, ...]) -> Learner:
    """States start from the parameters of the `first` trial's levels."""
    at_first = {v.parameter: v.names[k] for v, k in zip(general.varying, first, strict=True)}

    def start(own: Any, p: Values) -> Number:
        return own(Replaced(p, {name: p[level] for name, level in at_first.items()}))

    states = {
        name: replace(state, retention=None, start=partial(start, state.start))
        for name, state in plain.states.items()
    }
    task: Any = Switching(plain.task, general.varying)
    return replace(general, states=states, task=task, for_person=None)


@dataclass(frozen=True)
class Switching:
    """A task whose every event meets the parameters of its own row's levels."""

    task: Task
    varying: tuple[Varying, ...]

    def advance(
        self, case: Hashable, state: Values, p: Values, column: Values, noise: Noise
    ) -> Update:
        now = {
            v.parameter: sum((column[v.codes] == k) * p[name] for k, name in enumerate(v.names))
            for v in self.varying
        }
        return self.task.advance(case, state, Replaced(p, now), column, noise)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "task"), name)


class Replaced:
    """Values by name, with some of them replaced."""

    def __init__(self, values: Values, replacements: Mapping[str, Number]) -> None:
        self._values, self._replacements = values, replacements

    def __getitem__(self, name: str) -> Number:
        return self._replacements[name] if name in self._replacements else self._values[name]

    __getattr__ = __getitem__
