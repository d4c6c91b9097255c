"""R's .rda, .RData and .rds files, as nested plain values. No R code is run."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.conversion import DEFAULT_CLASS_MAP, dataframe_constructor
from rdata.parser import RObject, RObjectType

from reafference.trials.formats.nested import Node

DATA = {"NILVALUE", "SYM", "CHAR", "LGL", "INT", "REAL", "STR", "VEC", "LIST", "REF"}

# R marks an unbound value and the base namespace by a bare code. A glm holds them, and rdata does
# not know them, so it is told to take them as NULL.
RObjectType._value2member_map_ |= dict.fromkeys([247, 252], RObjectType.NILVALUE)


def load_r(data: bytes) -> Node:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a tibble, say, is read as the data frame that it is
        parsed = rdata.parser.parse_data(data)
        parsed = replace(parsed, object=_data_only(parsed.object))
        classes = {**DEFAULT_CLASS_MAP, "data.frame": _data_frame}
        return _plain(rdata.conversion.convert(parsed, classes))


def _data_only(item: RObject) -> RObject:
    """With NULL in place of functions, formulas, environments and fitted models."""
    target = item.referenced_object or item
    if target.info.type.name not in DATA or _is_model(target):
        null = replace(item.info, type=RObjectType.NILVALUE, object=False, attributes=False)
        return RObject(null, None, None)
    nested = item.info.type in (RObjectType.LIST, RObjectType.VEC)
    return replace(
        item,
        value=list(map(_data_only, item.value)) if nested else item.value,
        attributes=item.attributes and _data_only(item.attributes),
    )


def _is_model(item: RObject) -> bool:
    """A fitted model is a list with a class. It holds a copy of the trials, which is not meant."""
    if item.info.type != RObjectType.VEC or not item.info.object:
        return False
    return any(part.info.type in (RObjectType.LANG, RObjectType.CLO) for part in item.value)


def _data_frame(columns: dict[str, Any], attributes: Any) -> pd.DataFrame:
    """A matrix or a table inside a table becomes a column for each of its own. Lists are none."""
    flat = {}
    for name, column in columns.items():
        if getattr(column, "ndim", 0) == 1:
            flat[name] = column
        elif getattr(column, "ndim", 0) == 2:
            parts = np.asarray(column).T
            flat |= {f"{name}_{i}" if len(parts) > 1 else name: p for i, p in enumerate(parts, 1)}
    flat = {name: c for name, c in flat.items() if c.dtype != object or _is_text(c)}
    return dataframe_constructor(flat, attributes)


def _is_text(column: Any) -> bool:
    return all(cell is None or isinstance(cell, str) for cell in column)


def _plain(value: Any) -> Node:
    if hasattr(value, "to_pandas") and value.ndim == 2:  # a matrix with named columns
        return value.to_pandas()
    if isinstance(value, pd.DataFrame):
        floats = value.select_dtypes("float").rename(columns=str)
        return value.assign(**{name: _quiet(column.to_numpy()) for name, column in floats.items()})
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if np.ma.is_masked(value):
        value = value.astype(float).filled(np.nan)
    values = _quiet(np.asarray(value).squeeze())
    return values.item() if values.size == 1 else values


def _quiet(values: np.ndarray) -> np.ndarray:
    """R's NA is a signalling NaN, at which arithmetic warns."""
    return np.where(np.isnan(values), np.nan, values) if values.dtype.kind == "f" else values
