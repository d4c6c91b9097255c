"""A model whose parameters follow their formulas from row to row, as one table needs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.formulas.coding import Coder, Span, confounded, resolved
from reafference.inference.formulas.factor_levels import levels, named
from reafference.spec.links import Link, linked, unlinked
from reafference.spec.model import Model
from reafference.spec.predictors import Formula, Varying
from reafference.spec.varying_parameters import with_varying

MOST_LEVELS, MOST_PARAMETERS = 20, 200
FAR = 40  # on a link scale, stands for the end of its domain


def conditioned(
    model: Model, table: pd.DataFrame, vary: Mapping[str, Formula], known: Sequence[Varying] = ()
) -> Model:
    """The model with a parameter for each level in this table, and for each slope.

    The slopes that are `known` from another table stay as they are.
    """
    slopes = {v.parameter: v.slopes for v in known}
    varying = []
    for stem, formula in vary.items():
        for name in named(model, stem):
            own = beyond_reliability(name, resolved(formula, table))
            v = _by_level(name, own, table)
            v = replace(v, slopes=slopes[name]) if name in slopes else _with_slopes(v, own, table)
            varying += [v] * bool(v.column or v.slopes)
    if (count := sum(len(v.names) + len(v.slopes) for v in varying)) > MOST_PARAMETERS:
        raise InputError(
            f"That makes {count} parameters, over the limit of {MOST_PARAMETERS}. Let fewer vary."
        )
    return with_varying(model, tuple(varying)) if varying else model


def beyond_reliability(name: str, formula: Formula) -> Formula:
    """A cue's SD has a value for each of its reliabilities already."""
    own = f"reliability_{name.partition('_sd[')[0]}" if "_sd[" in name else None
    if all(predictor.column != own for predictor in formula.predictors):
        return formula
    return formula.without(lambda predictor: predictor.column == own)


def _by_level(name: str, formula: Formula, table: pd.DataFrame) -> Varying:
    """The levels are the cells of the highest interaction of factors."""
    highest = max((t for t in formula.terms if all(each.is_factor for each in t)), key=len)
    column = ":".join(each.column for each in highest)
    labels = levels(table, column)[1] if column else ()
    if len(labels) > MOST_LEVELS:
        raise InputError(
            f"Column {column!r} has {len(labels):,} levels, over the limit of {MOST_LEVELS}: each "
            "gets a value of its own. Round or bin it, or give a formula in which it is a number."
        )
    return Varying(name, column, labels)


def _with_slopes(v: Varying, formula: Formula, table: pd.DataFrame) -> Varying:
    """A slope for each regressor that the levels do not span."""
    levelled = {*resolved(v.formula, table).predictors}
    if not (others := [term for term in formula.terms if not {*term} <= levelled]):
        return v
    coder, span, slopes = Coder(table), Span(), []
    for column in regressors_of(v, table).T:
        span.add(column)
    for term in others:
        found = [
            replace(regressor, sd=float(values.std()))
            for regressor in coder.regressors(term)
            if span.add(values := coder.values(regressor))
        ]
        if not found:
            raise confounded(v.parameter, term)
        slopes += found
    return replace(v, slopes=tuple(slopes))


def regressors_of(v: Varying, table: pd.DataFrame) -> Array:
    """[row, level or slope]: what each of a person's values is multiplied by, on the link scale."""
    codes, labels = levels(table, v.column) if v.column else (np.zeros(len(table), int), [""])
    cells = (np.array(labels, object)[:, None] == np.array(v.labels or [""], object))[codes]
    return np.column_stack([cells, *map(Coder(table).values, v.slopes)]).astype(float)


def with_inputs(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The table with the columns from which the model reads each row's levels and regressors."""
    coder, added = Coder(table), {}
    for v in model.varying:
        if v.column:
            added[v.codes] = levels(table, v.column)[0].astype(np.float64)
        added |= dict(zip(v.inputs, map(coder.values, v.slopes), strict=True))
    return table.assign(**added)


def recoded(
    values: pd.DataFrame, old: Varying, new: Varying, link: Link, table: pd.DataFrame
) -> pd.DataFrame:
    """[subject, level or slope]: the `new` values that give each person's rows what the `old` do.

    A predictor that is constant for a person is thereby taken into their levels.
    """

    def changed(own: Array, v: Varying, change: Callable[[Link, Array], Array]) -> Array:
        levels, slopes = np.split(own, [len(v.names)], 1)
        return np.hstack([change(link, levels), slopes])

    before, after = regressors_of(old, table), regressors_of(new, table)
    rows_of = table.groupby("subject", observed=True).indices
    given = np.nan_to_num(changed(values.to_numpy(), old, linked), posinf=FAR, neginf=-FAR)
    found = [
        np.linalg.lstsq(after[rows_of[who]], before[rows_of[who]] @ own)[0]
        for who, own in zip(values.index, given, strict=True)
    ]
    columns = list(new.members)
    return pd.DataFrame(changed(np.array(found), new, unlinked), values.index, columns)
