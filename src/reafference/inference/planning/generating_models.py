"""Models with known parameters, from which to simulate: given by the user, or fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.analysis import Analysis, known_names
from reafference.inference.comparison.criteria import labelled
from reafference.inference.dataset import Dataset
from reafference.inference.formulas.factor_levels import factors
from reafference.inference.formulas.parsing import parsed
from reafference.inference.freeing import departing
from reafference.inference.parameter_values import as_table, by_level, check_value
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of


@dataclass(frozen=True)
class Truth:
    """A generating model, with a row of true parameters for each of its `people`.

    `options` are how to fit the model, and `levels` has each person's value in the columns between
    people that those name.
    """

    model: Model
    people: pd.DataFrame
    options: Mapping[str, Any] = field(default_factory=dict)
    levels: Mapping[str, pd.Series] = field(default_factory=dict)

    def refitting(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The options with these changes. What is fixed or bounded adds to what was."""
        named = {*changes.get("fix", ()), *changes.get("bounds", ())}
        options = {**self.options, **changes}
        for key in "fix", "bounds":
            kept = {k: v for k, v in self.options.get(key, {}).items() if k not in named}
            options[key] = kept | dict(changes.get(key, {}))
        kept_free = [
            name for name in self.options.get("free", ()) if not named & {name, stem_of(name)}
        ]
        return options | {"free": [*kept_free, *changes.get("free", ())]}

    @property
    def typical(self) -> dict[str, float]:
        return dict(self.people.median().dropna())


def fitted(analysis: Analysis, values: Mapping[str, Any]) -> dict[str, Truth]:
    """Each model's fit to the most responses, without anyone constant or noiseless.

    Each of `values` replaces the estimates of the models that have it.
    """
    truths, names = {}, [known_names(fit.dataset.model) for fit in analysis.fullest]
    check_names("parameter", values, sorted(set().union(*names)))
    for name, fit in labelled(analysis.fullest).items():
        if fit.method == "lsq":
            raise InputError(
                "Least squares fits no noise to simulate. Fit by ml, or give parameters."
            )
        usable = fit.estimates.loc[fit.usable]
        if usable.empty:
            raise InputError(f"Nobody could be fitted by {name}, so there is nobody to simulate.")
        predictors = (p for text in fit.settings.formula.values() for p in parsed(text).predictors)
        crossed = [*fit.settings.between.values(), *(each.column for each in predictors)]
        columns = {column for by in crossed for column in factors(fit.trials, by)}
        each = fit.trials.groupby("subject", observed=True)
        levels = {k: each[k].first() for k in sorted(columns) if each[k].nunique().max() == 1}
        own = by_level(fit.model, values)
        own = {k: check_value(fit.model, k, own[k]) for k in own.keys() & fit.model.parameters}
        truths[name] = Truth(
            fit.model, usable.assign(**{**fit.settings.fix, **own}), fit.options, levels
        )
    return truths


def given(
    models: Sequence[Model], schedule: pd.DataFrame, params: Sequence[Any], targets: Any
) -> dict[str, Truth]:
    """From each model's dict or table. A name need only be a parameter of one of the models."""
    names = [known_names(Dataset(model, schedule, targets=targets).model) for model in models]
    tables = [
        as_table(p) if isinstance(p, pd.DataFrame) else pd.DataFrame([dict(p)]) for p in params
    ]
    check_names("parameter", [k for table in tables for k in table], sorted(set().union(*names)))
    truths = {}
    for model, table, own in zip(models, tables, names, strict=True):
        varied = ", ".join(f"{name} by {formula}" for name, formula in model.vary.items())
        label = f"{model.name} ({varied})" if varied else model.name
        if label in truths:
            raise InputError(
                f"Two of the models are called {label!r}. Leave one out, or rename it."
            )
        try:
            people = table[[k for k in table if k in own]].astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"The parameters of {label} must be numbers: {error}.") from None
        free = departing(Dataset(model, schedule, targets=targets).model, people)
        truths[label] = Truth(model, people, {"free": free})
    return truths
