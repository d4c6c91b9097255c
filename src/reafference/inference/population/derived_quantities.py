"""Functions of the parameters, such as the asymptote, with their uncertainty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.fitted_model import FittedModel
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.parameter_values import as_matrix
from reafference.inference.population.population_estimates import EVERYONE
from reafference.inference.population.resampling import Draws, GroupBootstrap
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.spec.predictors import Varying
from reafference.spec.values import Number, Values

Function = Callable[[Values], Number]
Derived = str | Sequence[str] | Mapping[str, Function]


class Reading:
    """Parameters by name, which notes those that were `read`."""

    def __init__(self, find: Callable[[str], Number]) -> None:
        vars(self).update(_find=find, read=[])

    def __getattr__(self, name: str) -> Number:
        self.read.append(name)
        return self._find(name)

    __getitem__ = __getattr__


@dataclass(frozen=True)
class Quantity:
    """A function at one level of any within-person columns. `inputs` are its parameters there."""

    function: Function
    inputs: Mapping[str, str]

    def __call__(self, values: Callable[[str], Number]) -> Number:
        with np.errstate(all="ignore"):
            found = np.asarray(
                self.function(Reading(lambda name: values(self.inputs[name]))), float
            )
        return np.where(np.isfinite(found), found, np.nan)


def functions_of(model: Model, derived: Derived) -> Mapping[str, Function]:
    if isinstance(derived, Mapping):
        for name, function in derived.items():
            if not callable(function) or stem_of(name) in map(stem_of, model.parameters):
                raise InputError(
                    "Give each derived quantity a new name and a function, as in "
                    f"{{'ratio': lambda p: p.a / p.b}}, not {name!r}."
                )
        return derived
    names = [derived] if isinstance(derived, str) else derived
    if not model.derived:
        raise InputError(
            f"{model.name} declares no derived quantity. Give a function, as in "
            f"{{'ratio': lambda p: p.a / p.b}}."
        )
    check_names(f"derived quantity of {model.name}", names, model.derived)
    return {name: model.derived[name] for name in names}


def inputs_of(model: Model, function: Function) -> list[str]:
    """The parameters that it reads."""
    known = [*model.parameters, *(v.parameter for v in model.varying)]

    def typical(name: str) -> float:
        check_names(f"parameter of {model.name}", [name], known)
        return np.float64(0.5)

    with np.errstate(all="ignore"):
        function(reading := Reading(typical))
    return list(dict.fromkeys(reading.read))


def quantities(
    model: Model, name: str, function: Function
) -> tuple[dict[str, Quantity], list[Varying]]:
    """One for each level of the columns by which its parameters vary within people; and those."""
    read = inputs_of(model, function)
    varying = [v for v in model.varying if v.parameter in read and v.labels]
    labels = {v.column: v.labels for v in varying}
    found = {}
    for cell in product(*labels.values()):
        level = dict(zip(labels, cell, strict=True))
        own = {v.parameter: f"{v.parameter}[{level[v.column]}]" for v in varying}
        found[":".join(cell)] = Quantity(function, {key: own.get(key, key) for key in read})
    if not varying:
        return {name: found[""]}, []
    levels = Varying(name, ":".join(labels), tuple(found))
    return dict(zip(levels.names, found.values(), strict=True)), [levels]


def each_persons(fit: FittedModel, quantity: Quantity) -> pd.Series:
    """Empty for someone whose trials do not inform one of its parameters."""
    people = fit.estimates.index
    values = pd.DataFrame(
        as_matrix(fit.model, fit.table, people), people, list(fit.model.parameters)
    )
    return pd.Series(quantity(lambda name: values[name].to_numpy()), people)


def draw_from_means(
    into: Draws, fit: FittedModel, name: str, quantity: Quantity, refitted: GroupBootstrap
) -> None:
    """Of each group's mean, and of its bootstrap refits."""
    best, places = each_persons(fit, quantity).dropna(), list(fit.model.parameters)
    common = all(
        key not in fit.estimates or (key, EVERYONE) in refitted.best
        for key in quantity.inputs.values()
    )
    for group, value in best.items():
        cell, refits = (name, EVERYONE if common else str(group)), np.array(refitted.refits[group])
        into.people[cell] = into.people.get(cell, 0) + refitted.sizes[group]
        draws = quantity(dict(zip(places, refits.T, strict=True)).__getitem__)
        into.best[cell], into.draws[cell] = value, np.where(np.isnan(draws), value, draws)


def draw_from_joint_fit(
    into: Draws, fit: FittedModel, name: str, quantity: Quantity, column: str
) -> None:
    """At the population's typical values, drawn with their errors. For a parameter that each person
    has alone, the people are drawn again. The first draw is the estimate, unless they are a
    posterior's.
    """
    joint, people = fit.joint, each_persons(fit, quantity).dropna().index
    assert joint
    repeats = len(joint.sample(next(iter(joint.places))))
    own = pd.DataFrame(as_matrix(fit.model, fit.table, people), people, list(fit.model.parameters))
    labels = level_of(fit.trials, column)[people] if column else pd.Series(EVERYONE, people)
    for seed, (level, members) in enumerate(labels.groupby(labels, observed=True).groups.items()):
        drawn = np.random.default_rng(seed).integers(len(members), size=(repeats, len(members)))
        drawn[0] = range(len(members))
        values = {}
        for key in quantity.inputs.values():
            by = fit.settings.between.get(key)
            cell = key, level_of(fit.trials, by)[members[0]] if by else EVERYONE
            if cell in joint.places:
                values[key] = joint.sample(cell)[:, None]
            else:
                values[key] = own.loc[members, key].to_numpy()[drawn]
        means = pd.DataFrame(quantity(values.__getitem__)).mean(axis=1).to_numpy()
        cell = name, str(level)
        into.people[cell], into.best[cell], into.draws[cell] = len(members), means[0], means[1:]
