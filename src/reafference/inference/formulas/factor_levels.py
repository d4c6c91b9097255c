"""The columns by which parameters vary: their levels, and whether they change within a person."""

from operator import getitem

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.trials.cells import as_floats, label
from reafference.trials.columns import responses_of
from reafference.trials.validate import is_ranked


def factors(table: pd.DataFrame, column: str) -> list[str]:
    """The columns that "drug:reward" crosses."""
    return [column] if column in table else str(column).split(":")


def levels(table: pd.DataFrame, column: str) -> tuple[Array, tuple[str, ...]]:
    """Each row's place among the column's sorted levels, and their labels."""
    if len(crossed := factors(table, column)) > 1:
        places, names = zip(*(levels(table, each) for each in crossed), strict=True)
        cells, codes = np.unique(np.transpose(places), axis=0, return_inverse=True)
        return codes.ravel(), tuple(":".join(map(getitem, names, cell)) for cell in cells)
    check_names("column to vary by", [column], table.columns.drop(responses_of(table)).astype(str))
    codes, values = pd.factorize(
        table[column].mask(table[column] == ""), sort=True, use_na_sentinel=False
    )
    numbers = as_floats(pd.Series(values))
    if not (is_ranked(table[column]) or np.isnan(numbers).any()):
        order = np.argsort(numbers, kind="stable")  # 10 comes after 2, even as text
        codes, values = np.argsort(order)[codes], values[order]
    labels = tuple("blank" if pd.isna(value) else label(value) for value in values)
    if len(set(labels)) < len(labels):
        raise InputError(f"Column {column!r} has levels that read alike. Give each its own name.")
    return codes, labels


def between_people(table: pd.DataFrame, column: str) -> bool:
    """Whether each person has one level of the column."""
    codes = pd.Series(levels(table, column)[0], table.index)
    return bool(codes.groupby(table["subject"], sort=False, observed=True).nunique().max() == 1)


def level_of(table: pd.DataFrame, column: str) -> pd.Series:
    """Each subject's label in a column that lies between people, as an ordered category."""
    labels = pd.Series(pd.Categorical.from_codes(*levels(table, column)), table.index)
    return labels.groupby(table["subject"], sort=False, observed=True).first()


def named(model: Model, stem: str) -> list[str]:
    """The parameters that a name stands for: itself, or each of its levels."""
    own = [name for name in model.parameters if stem in (name, stem_of(name))]
    check_names(f"parameter of {model.name}", [] if own else [stem], model.parameters)
    return own


def with_slopes(model: Model, stem: str) -> list[str]:
    """`named`, and the slopes of those parameters."""
    own = [v for v in model.varying if stem in (v.parameter, stem_of(v.parameter))]
    levels = [name for v in own for name in v.names]
    levels = levels if levels and stem != stem_of(stem) else named(model, stem)
    return [*levels, *(name for v in own for name in v.slope_names)]
