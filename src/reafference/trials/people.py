"""A validated table as plain arrays, one set for each person: all that the engine sees."""

from collections.abc import Hashable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.trials.columns import RESPONSES

Columns = dict[str, NDArray[np.generic]]


def counted(table: pd.DataFrame, response: str) -> pd.Series:
    """A response column, empty wherever it is masked."""
    if "excluded_by_authors" in table:
        return table[response].mask(table["excluded_by_authors"])
    return table[response]


def people(table: pd.DataFrame) -> dict[Hashable, Columns]:
    """Each subject's columns, as views. Masked responses are NaN; words and labels are codes.

    A word's code is its place in `columns.WORDS`.
    """
    arrays = {}
    for name, column in table.items():
        if name in RESPONSES:
            arrays[name] = counted(table, name).to_numpy()
        elif isinstance(column.dtype, pd.CategoricalDtype):
            arrays[name] = column.cat.codes.to_numpy()
        elif name == "session":
            arrays[name] = pd.factorize(column)[0]
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            arrays[name] = column.to_numpy()
    person, subjects = pd.factorize(table["subject"])
    edges = np.searchsorted(person, np.arange(len(subjects) + 1))
    return {
        subject: {name: values[start:stop] for name, values in arrays.items()}
        for subject, (start, stop) in zip(subjects.tolist(), pairwise(edges), strict=True)
    }
