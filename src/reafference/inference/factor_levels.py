"""The columns by which parameters vary: their levels, and whether they change within a person."""

from collections.abc import Mapping
from operator import getitem

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names
from reafference.spec.model import Model, Varying
from reafference.spec.parameters import stem_of
from reafference.spec.varying_parameters import by_levels
from reafference.trials.cells import as_floats, label
from reafference.trials.columns import responses_of
from reafference.trials.validate import is_ranked

MOST_LEVELS, MOST_PARAMETERS = 20, 200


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


def conditioned(model: Model, table: pd.DataFrame, vary: Mapping[str, str]) -> Model:
    """The model with a parameter for each level in this table."""
    varying = tuple(
        Varying(name, column, levels(table, column)[1])
        for stem, column in vary.items()
        for name in named(model, stem)
        # A cue's SD has a value for each of its reliabilities already.
        if not name.startswith(f"{column.removeprefix('reliability_')}_sd[")
    )
    for v in varying:
        if len(v.labels) > MOST_LEVELS:
            raise InputError(
                f"Column {v.column!r} has {len(v.labels):,} levels, over the limit of "
                f"{MOST_LEVELS}: each gets a value of its own. Round or bin it."
            )
    if (count := sum(len(v.labels) for v in varying)) > MOST_PARAMETERS:
        raise InputError(
            f"That makes {count} parameters, over the limit of {MOST_PARAMETERS}. Let fewer vary."
        )
    return by_levels(model, varying) if varying else model


def with_codes(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The table with the columns from which the model reads each row's levels."""
    return table.assign(
        **{v.codes: levels(table, v.column)[0].astype(np.float64) for v in model.varying}
    )
