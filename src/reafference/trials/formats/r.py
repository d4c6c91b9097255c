"""R's .rda, .RData and .rds files, as nested plain values. No R code is run."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import rdata

from reafference.trials.formats.nested import Node


def load_r(data: bytes) -> Node:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a tibble, say, is read as the data frame that it is
        return _plain(rdata.conversion.convert(rdata.parser.parse_data(data)))


def _plain(value: Any) -> Node:
    if hasattr(value, "to_pandas") and value.ndim == 2:  # a matrix with named columns
        return value.to_pandas()
    if isinstance(value, pd.DataFrame):
        floats = value.select_dtypes("float").rename(columns=str)
        return value.assign(**{name: _quiet(column.to_numpy()) for name, column in floats.items()})
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if np.ma.is_masked(value):
        value = value.astype(float).filled(np.nan)
    values = _quiet(np.asarray(value).squeeze())
    return values.item() if values.size == 1 else values


def _quiet(values: np.ndarray) -> np.ndarray:
    """R's NA is a signalling NaN, at which arithmetic warns."""
    return np.where(np.isnan(values), np.nan, values) if values.dtype.kind == "f" else values
