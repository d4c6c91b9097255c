"""A validated table as plain arrays, one set for each person: all that the engine sees."""

from collections.abc import Hashable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.trials.columns import (
    CURSOR,
    CURSOR_TURN,
    WORDS,
    kind_of,
    outlier_column,
    responses_of,
    stimuli_of,
)

Columns = dict[str, NDArray[np.generic]]


def counted(table: pd.DataFrame, response: str) -> pd.Series:
    """The responses that are scored: NaN where the authors excluded one or it is an outlier."""
    values = table[response]
    for mask in ("excluded_by_authors", outlier_column(response)):
        if mask in table:
            values = values.mask(table[mask].to_numpy())
    return values


def farthest_column(name: str) -> str:
    """Among a person's columns, the size of a cue's or response's farthest value.

    It is on every row, so that any part of their trials is scored as it is within the whole.
    """
    return f"farthest {name}"


def people(table: pd.DataFrame) -> dict[Hashable, Columns]:
    """Each subject's columns, as views. Masked responses are NaN; words and labels are codes.

    A word's code is its place in `columns.WORDS`. A reliability level that is text has its place
    among its column's categories, and -1 where the cell is empty.
    """
    arrays = {}
    responses = responses_of(table)
    for name, column in table.items():
        if name in responses:
            arrays[name] = counted(table, name).to_numpy()
        elif name == "session":
            arrays[name] = pd.factorize(column)[0]
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            arrays[name] = column.to_numpy()
        elif column.dtype == "category" and (name in WORDS or str(name).startswith("reliability_")):
            arrays[name] = column.cat.codes.to_numpy()
        elif getattr(column.dtype, "categories", column).dtype.kind in "biuf":
            arrays[name] = column.astype("Float64").to_numpy(float, na_value=np.nan)
    if CURSOR in arrays:  # worked out here, so that it holds for simulated hands too
        arrays[CURSOR_TURN] = arrays[CURSOR] - arrays["hand_angle"]
    person, subjects = pd.factorize(table["subject"])
    edges = np.searchsorted(person, np.arange(len(subjects) + 1))
    if kind_of(table) == "localisation":
        for name in *stimuli_of(table), *responses:
            sizes = pd.Series(np.abs(arrays[name])).groupby(person).transform("max")
            arrays[farthest_column(name)] = sizes.to_numpy()
    return {
        subject: {name: values[start:stop] for name, values in arrays.items()}
        for subject, (start, stop) in zip(subjects.tolist(), pairwise(edges), strict=True)
    }
