"""What `formula` and `vary` ask of a fit, sorted into what changes within people and what lies
between them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.formulas.coding import Coder, filled, refuse_stray_labels, resolved
from reafference.inference.formulas.factor_levels import named
from reafference.inference.formulas.parsing import Formulas, formulas_by_parameter, written
from reafference.inference.formulas.row_level import beyond_reliability
from reafference.models.catalogue import get_model
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.spec.predictors import Formula, Predictor
from reafference.trials.runs import subject_codes

Vary = str | Mapping[str, str | Sequence[str]]

# The SDs between 0 and the mean of a number whose slope is a parameter. Beyond them, the value at 0
# is too extreme to fit.
FARTHEST, FARTHEST_BETWEEN = 10, 2


def vary(model: str | Model, *formulas: str, **columns: str | Sequence[str]) -> Model:
    """Make a model whose parameters depend on columns of the table.

    With `vary("one-state", learning="session")`, `learning` becomes `learning[1]`, `learning[2]`
    and so on. With `vary("one-state", "learning ~ age")`, it gains the slope `learning:age`, which
    acts on its link scale. States carry over from one trial's values to the next.

    Args:
        model: A model, or the name of a built-in one.
        *formulas: Formulas, as for `rf.fit`, but with no part in (... | subject).
        **columns: For each parameter, the column that it varies by. With several columns, as a list
            or as "drug:reward", each combination of their levels is a level.

    Returns:
        A new model, to simulate, fit or compare like any other.
    """
    model, given = get_model(model), formulas_by_parameter(formulas)
    for name in (name for name, own in given.items() if own.random is not None):
        raise InputError(
            f"Whether people differ in {name} is a matter for the fit. Give that formula to "
            "rf.fit, or leave out its part with |."
        )
    by = {k: given.get(k, Formula()).crossed(*_listed(k, own)) for k, own in columns.items()}
    return _depending(model, {**model.vary, **given, **by})


def _depending(model: Model, formulas: Mapping[str, Formula]) -> Model:
    kept = tuple(v for v in model.varying if formulas.get(v.parameter) == v.formula)
    return replace(model, vary=formulas, varying=kept, made_from=model.declared)


def _listed(parameter: str, columns: object) -> Sequence[str]:
    listed = columns if isinstance(columns, list | tuple) else [columns]
    if not (listed and all(isinstance(column, str) and column for column in listed)):
        raise InputError(
            f"Name the column by which {parameter} varies, as in {parameter}='session'."
        )
    return list(map(str, listed))


def columns_named(wanted: Vary | None, formula: Formulas | None) -> list[str]:
    by = {"": wanted} if isinstance(wanted, str) else wanted or {}
    given = (p.column for f in formulas_by_parameter(formula).values() for p in f.predictors)
    return [*given, *(column for name in by for column in _listed(name, by[name]))]


def formulas_for(
    model: Model, table: pd.DataFrame, wanted: Vary | None, formula: Formulas | None
) -> dict[str, Formula]:
    """A formula for each parameter that has any, or for any one level that `wanted` singles out.

    A written formula replaces the model's own, and `wanted` is crossed with either. A column alone
    serves every parameter that has no written formula.
    """
    plain = model.unvaried or model
    given = {k: f for stem, f in formulas_by_parameter(formula).items() for k in named(plain, stem)}
    found = {k: f for stem, f in model.vary.items() for k in named(plain, stem)} | given
    if isinstance(wanted, str):
        wanted = {name: wanted for name in plain.parameters if name not in given}
    for stem, columns in (wanted or {}).items():
        of_levels = stem not in plain.parameters and stem_of(stem) in found
        for name in [stem] if of_levels and "[" in stem else named(plain, stem):
            found[name] = found.get(name, Formula()).crossed(*_listed(name, columns))
    return {name: beyond_reliability(name, resolved(own, table)) for name, own in found.items()}


def by_row(dataset: Dataset, wanted: Vary | None, formula: Formulas | None) -> Model:
    """The model in which every predictor acts on each row, as a simulation needs."""
    formulas = formulas_for(dataset.model, dataset.table, wanted, formula)
    return Dataset(_depending(dataset.model, formulas), dataset.table, (), dataset.targets).model


class Dependence(NamedTuple):
    """`between` has the factors between people by which each parameter is summarised. `formula` has
    the text of each formula that says more than those and the model's levels do.
    """

    dataset: Dataset
    between: dict[str, str]
    formula: dict[str, str]


def varied(
    dataset: Dataset, wanted: Vary | None, formula: Formulas | None, pooled: Collection[str] = ()
) -> Dependence:
    """The data set whose model varies within people, and what lies between them.

    A `pooled` parameter has no value of a person's own. So unless its formula gives each cell of
    people a value, its predictors all act on the rows.
    """
    given, within, between, texts = formulas_by_parameter(formula), {}, {}, {}
    dataset = _with_factors_filled(dataset, given.values())
    formulas, coder = (
        formulas_for(dataset.model, dataset.table, wanted, formula),
        Coder(dataset.table),
    )
    apart = {p for f in formulas.values() for p in f.predictors if _is_between(coder, p)}
    for name, own in formulas.items():
        for predictor in apart.intersection(p for term in own.random or () for p in term):
            raise InputError(
                f"Each person has one value of {predictor}, so its effect cannot differ between "
                "them. Leave it out of the part with |."
            )
        cells = [p.column for p in own.predictors if p in apart and p.is_factor]
        inside = own.without(apart.__contains__)
        if {name, stem_of(name), "all"} & {*pooled} and not _alike(own, inside.crossed(*cells)):
            inside = own
        elif cells:
            between[name] = ":".join(cells)
        for predictor in inside.predictors:
            _check_near_zero(coder, predictor, FARTHEST_BETWEEN if predictor in apart else FARTHEST)
        if inside.predictors:
            within[name] = Formula(inside.terms)
        every_cell = Formula().crossed(*(p.column for p in own.predictors))
        if {name, stem_of(name)} & {*given} or not _alike(own, every_cell):
            texts[name] = written(own)
    if within != dataset.model.vary:
        model = _depending(dataset.model, within)
        dataset = Dataset(model, dataset.table, dataset.responses, dataset.targets)
    members = {v.parameter: v.members for v in dataset.model.varying}
    by = {
        k: between[name]
        for name in between
        for k in members.get(name) or named(dataset.model, name)
    }
    return Dependence(dataset, by, texts)


def _alike(first: Formula, second: Formula) -> bool:
    return {*map(frozenset, first.terms)} == {*map(frozenset, second.terms)}


def _with_factors_filled(dataset: Dataset, formulas: Iterable[Formula]) -> Dataset:
    """To `vary` an empty cell is a level. To a formula it is missing, as a number would be."""
    table = dataset.table
    columns = (p.column for f in formulas for p in resolved(f, table).predictors if p.is_factor)
    labels = {k: table[k].mask(table[k] == "") for k in columns if not k.startswith("reliability_")}
    for name, own in labels.items():
        refuse_stray_labels(table, name, own)
    gappy = {name: own for name, own in labels.items() if own.hasnans}
    if not gappy:
        return dataset
    table = table.assign(**{name: filled(table, name, own) for name, own in gappy.items()})
    return Dataset(dataset.model, table, dataset.responses, dataset.targets)


def _is_between(coder: Coder, predictor: Predictor) -> bool:
    values = pd.Series(coder.read(predictor)[0])
    if values.nunique() < 2:
        raise InputError(f"Column {predictor.column!r} has one level, so nothing can vary by it.")
    return bool(values.groupby(subject_codes(coder.table)).nunique().max() == 1)


def _check_near_zero(coder: Coder, predictor: Predictor, farthest: float) -> None:
    values = coder.read(predictor)[0]
    if not predictor.is_factor and abs(values.mean()) > farthest * values.std():
        remedy = f"Write center({predictor.column}) in the formula."
        raise InputError(
            f"The fitted value would be that at {predictor} = 0, which is far from the data. "
            + ("Divide the column by a typical value." if predictor.function == "log" else remedy)
        )
