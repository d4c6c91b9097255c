"""The settings that change codes, units, signs and frames of reference."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.errors import InputError, unknown
from reafference.trials.cells import (
    as_floats,
    as_labels,
    as_numbers,
    each_value,
    is_any_of,
    label,
    meaning,
)
from reafference.trials.columns import (
    BOOKKEEPING,
    LABELS,
    OF_CURSOR,
    numbers_of,
    ours,
    responses_of,
)
from reafference.trials.reading.layout import column_named
from reafference.trials.reading.rules import Rows
from reafference.trials.reading.study_file import Part
from reafference.trials.validate import Checked


def convert(table: pd.DataFrame, part: Part, flips: list[tuple[str, Rows]], source: str) -> None:
    """Recode, read numbers and labels, and change units and signs."""
    for name, codes in part.recode.items():
        require(name, list(table), "recode", source)
        new = {meaning(code): np.nan if value == "" else value for code, value in codes.items()}
        table[name] = each_value(table[name], lambda v, new=new: new.get(meaning(v), v))  # type: ignore[misc]
    numbers = numbers_of(table)
    for name in table:
        if name in numbers:
            table[name] = as_numbers(table[name])
        elif name in LABELS:
            table[name] = as_labels(table[name])
        elif name.startswith("reliability_"):
            levels = as_numbers(table[name])
            numeric = levels.dtype.kind in "biuf"
            table[name] = levels if numeric else table[name].map(label, na_action="ignore")
    if part.missing:
        for name in responses_of(table):
            table[name] = as_numbers(table[name].mask(is_any_of(table[name], part.missing)))

    changes: list[tuple[str, str, Any]] = [("radians", name, 180 / np.pi) for name in part.radians]
    changes += [("scale", name, factor) for name, factor in part.scale.items()]
    changes += [("flip", name, -1) for name in part.flip]
    changes += [("flip", name, np.where(rows, -1, 1)) for name, rows in flips]
    for setting, name, factor in changes:
        require(name, numbers, setting, source)
        _write(table, name, as_floats(table[name]) * factor)


def subtract(
    table: pd.DataFrame, raw: pd.DataFrame, theirs: dict[str, str], part: Part, source: str
) -> None:
    """Subtract a constant, one of our columns as converted, or any other as the file has it."""
    numbers, our_name = numbers_of(table), {their: name for name, their in theirs.items()}

    def amounts(other: str, needed: pd.Series) -> NDArray[np.float64]:
        if ours(other) in numbers:
            return as_floats(table[ours(other)])
        their = column_named(other, raw, source)
        if our_name.get(their) in numbers:
            return as_floats(table[our_name[their]])
        values = as_floats(raw[their])
        problem = "{cell} is not a number to subtract."
        Checked(raw, source).refuse(np.isnan(values) & needed.to_numpy(), their, problem)
        return values

    for name, other in part.subtract.items():
        require(name, numbers, "subtract", source)
        values = as_floats(table[name])
        less = amounts(other, table[name].notna()) if isinstance(other, str) else other
        of_cursor = name in OF_CURSOR
        _write(table, name, _unrounded(values - less, values) if of_cursor else values - less)


def _unrounded(difference: NDArray[Any], term: NDArray[Any]) -> NDArray[Any]:
    """A cursor less a hand, each rounded in the file, is a rotation give or take that rounding."""
    known = term[~np.isnan(term)][:1000]
    places = next((d for d in range(1, 5) if np.allclose(known, known.round(d), 0, 1e-9)), 4)
    halves = np.round(difference * 2) / 2
    off = (difference - halves)[~np.isnan(difference)]
    rounded = off.size and abs(off).max() < 1.01 * 10.0**-places and abs(np.median(off)) < 1e-4
    return (halves if rounded else difference.round(6)) + 0.0


def _write(table: pd.DataFrame, name: str, numbers: NDArray[Any]) -> None:
    """Text among a column's numbers stays, for validation to name."""
    text = np.isnan(as_floats(table[name])) & table[name].notna().to_numpy()
    table[name] = np.where(text, table[name].to_numpy(object), numbers) if text.any() else numbers


def require(name: str, columns: list[str], setting: str, source: str) -> None:
    if name not in columns:
        choices = [column for column in columns if column not in BOOKKEEPING]
        raise InputError(f"{source}, setting `{setting}`: {unknown('column', name, choices)}")
