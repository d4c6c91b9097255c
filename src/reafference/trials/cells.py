"""Parse cells as numbers, dates and labels, however a person or a spreadsheet spelled them."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.files import FORMULA

# "None" is absent on purpose: it is a kind of feedback.
EMPTY = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", ".")
# How the C libraries of Linux and Windows print NaN, and what JavaScript and Python print for none.
NOT_A_NUMBER = re.compile(r"[-+]?(nan[qs]?(\(\w*\))?|1\.#(ind|[qs]nan)0*)|undefined|none", re.I)

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
PLAIN_INTEGER = re.compile(r"(0|-?[1-9]\d{0,14})(\.0+)?")


def each_value(column: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """Apply `change` once to each distinct value. Text comes back as categories."""
    codes, values = pd.factorize(column)
    values = [*values, np.nan] if codes.min(initial=0) < 0 else values  # an empty cell has code -1
    changed = pd.Series([change(value) for value in values], dtype=object)
    changed = changed.where(changed.notna(), np.nan).infer_objects()
    if changed.dtype.kind not in "biuf":
        merged, distinct = pd.factorize(changed)
        return pd.Series(pd.Categorical.from_codes(merged, distinct)[codes], index=column.index)
    return pd.Series(changed.to_numpy()[codes], index=column.index)


def side_by_side(columns: Mapping[str, Any], index: pd.Index) -> pd.DataFrame:
    """Columns as a table. Many are copied into blocks, or each later step would visit them all."""
    arrays = {name: getattr(column, "array", column) for name, column in columns.items()}
    return pd.DataFrame(arrays, index=index, copy=len(arrays) > 50)


def tidy(value: Any) -> Any:
    """Text without padding, with accents in one form and without the apostrophe of `as_csv`."""
    if not isinstance(value, str):
        return value
    text = unicodedata.normalize("NFC", value).strip().strip("\0")
    return (text[1:] if re.match(f"'{FORMULA}", text) else text) or np.nan


def tidied(column: pd.Series) -> pd.Series:
    """A column with each of its texts tidy."""
    if column.dtype.kind != "O" or getattr(column.dtype, "ordered", False):
        return column
    odd = r"^$|^[ ']| $|[^ -~]"
    distinct = pd.Series(np.asarray(column.unique()) if column.dtype != "str" else column.unique())
    if distinct.dtype == "str" and not distinct.str.contains(odd).any():
        return column
    if all(tidy(value) == value for value in distinct.dropna()):
        return column
    return each_value(column, tidy)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether a number such as 0,25 shows that commas are decimal, and none has a point."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    certain = any("," in number and not MAYBE_THOUSANDS.fullmatch(number) for number in numbers)
    return certain and not any("." in number for number in numbers)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()


def as_numbers(column: pd.Series) -> pd.Series:
    """Numbers that were stored as text, as numbers. Other text stays, for validation to name."""
    if column.dtype.kind in "biufmM":
        return column
    commas = has_decimal_commas(_plain(v) for v in column.unique() if isinstance(v, str))

    def number(value: Any) -> Any:
        if not isinstance(value, str):
            return float(value) if isinstance(value, bool) else value
        text = _plain(value)
        if NUMBER.fullmatch(text) and (commas or "," not in text):
            return float(text.replace(",", "."))
        return np.nan if text in EMPTY or NOT_A_NUMBER.fullmatch(text) else value

    return each_value(column, number)


def as_floats(column: pd.Series) -> NDArray[np.float64]:
    """A column's numbers, and NaN for anything else."""
    numbers = as_numbers(column)
    if numbers.dtype.kind not in "biuf":
        numbers = pd.to_numeric(numbers.astype(object), errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)


def as_times(column: pd.Series) -> pd.Series | None:
    """A column of dates. As text they must begin with the year, which is never ambiguous."""
    if column.dtype.kind != "M":
        first = str(column.iloc[column.notna().argmax()]) if column.dtype.kind == "O" else ""
        if not re.match(r"\d{4}-", first):
            return None
        text = column.astype(str).str.replace(
            r"_(\d\d)h(\d\d).*", r" \1:\2", regex=True
        )  # PsychoPy
        column = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    return column if column.isna().mean() < 0.1 else None


def as_labels(column: pd.Series) -> pd.Series:
    """Labels as integers where all are plain integers, and otherwise as text, so 007 stays 007."""
    if getattr(column.dtype, "ordered", False):  # the order of the categories is the user's choice
        return column
    if column.dtype.kind in "iu":
        return column.astype(float if column.hasnans else np.int64)
    column = column.astype("category") if column.dtype == "str" else column  # found once, not twice
    if all(PLAIN_INTEGER.fullmatch(str(value)) for value in column.unique() if pd.notna(value)):
        return each_value(column, lambda value: value if pd.isna(value) else int(float(value)))
    return each_value(column, lambda value: value if pd.isna(value) else label(value))


def label(value: Any) -> str:
    """A value as text, with 7.0 as 7."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def meaning(value: Any) -> Hashable:
    """What a setting and a cell are compared by: 1, 1.0, "1" and true are one value."""
    if pd.isna(value):
        return ""
    text = _plain(str(value)).casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    if NUMBER.fullmatch(text):
        return round(float(text.replace(",", ".")), 6)  # so that single precision matches too
    return "" if text in ("na", "nan") else text


def is_any_of(column: pd.Series, values: Iterable[Any]) -> NDArray[np.bool_]:
    """Which cells mean one of `values`."""
    wanted = set(map(meaning, values))
    if column.dtype.kind == "f":
        numbers = [np.nan if value == "" else value for value in wanted]
        return column.astype(float).round(6).isin(numbers).to_numpy()
    return each_value(column, lambda value: meaning(value) in wanted).to_numpy(bool)
