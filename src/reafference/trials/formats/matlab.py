"""MATLAB files, of any version, as nested plain values."""

import struct
import warnings
import zlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy.io import loadmat

from reafference.errors import InputError
from reafference.trials.formats.nested import Node, as_table, is_single
from reafference.trials.reading.limits import check_unpacked

HEADER_BYTES, COMPRESSED = 128, 15  # from MathWorks' "MAT-File Format"


def load_matlab(path: Path) -> Node:
    check_unpacked(_unpacked_size(path), path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old tables arrive unconverted, and `_plain` reads them
        variables = _by_matio(path) if find_spec("matio") else _by_scipy(path)
    return {name: _plain(value) for name, value in variables.items() if not name.startswith("__")}


def _by_matio(path: Path) -> Any:
    """Importing mat-io sets this option of pandas, which must not outlast the reading."""
    with pd.option_context("future.infer_string", True):
        import matio

        return matio.load_from_mat(path)


def _by_scipy(path: Path) -> Any:
    """Where mat-io has no wheels. SciPy reads arrays, structs and cells, but no object."""
    if h5py.is_hdf5(path) or "__function_workspace__" in (variables := loadmat(path)):
        raise InputError(
            f"{path.name} holds tables, strings or other objects, or is of version 7.3, so it "
            "needs mat-io. Run `pip install mat-io`, which needs a C compiler on this computer, "
            "or save the trials as CSV."
        )
    return variables


def _unpacked_size(path: Path) -> int:
    """The size that the variables declare, found without unpacking them."""
    sizes = []
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        return sum(sizes)
    with path.open("rb") as file:
        order = {b"IM": "<II", b"MI": ">II"}.get(file.read(HEADER_BYTES)[-2:])
        while order and len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(order, tag)
            end = file.tell() + size
            if kind == COMPRESSED:
                size = struct.unpack(order, zlib.decompressobj().decompress(file.read(512), 8))[1]
            sizes.append(size)
            file.seek(end)
    return sum(sizes)


def _plain(value: Any) -> Node:
    if isinstance(value, pd.DataFrame):
        named = value.reset_index(drop=isinstance(value.index, pd.RangeIndex))
        return as_table({n: c.map(_plain) if c.dtype == object else c for n, c in named.items()})
    if getattr(value, "classname", None) == "table":
        return _old_table(value.properties)
    if isinstance(value, pd.Categorical):
        value = np.asarray(value, dtype=object)
    if not isinstance(value, np.ndarray):
        return value if np.isscalar(value) else np.nan  # objects and functions are not data
    values = np.asarray(value).squeeze()
    if not values.size:
        return np.nan
    if values.dtype.names is None and values.dtype != object:
        return values.item() if values.size == 1 else values
    if values.size == 1:
        item = values.flat[0]
        names = values.dtype.names
        return {name: _plain(item[name]) for name in names} if names else _plain(item)
    items = [_plain(values[i, ...]) for i in range(len(values))]
    if all(map(is_single, items)):
        return np.array(items, dtype=object)
    in_rows = values.ndim == 2 and all(isinstance(item, np.ndarray) for item in items)
    return np.array(items) if in_rows else items


def _old_table(properties: dict[str, Any]) -> Node:
    columns: dict[str, Any] = {}
    rows = int(properties["nrows"].item())
    for name, data in zip(properties["varnames"].flat, properties["data"].flat, strict=True):
        values = _plain(data)
        if isinstance(values, np.ndarray) and values.ndim == 2:
            columns |= {f"{_plain(name)}_{i}": column for i, column in enumerate(values.T, 1)}
        else:
            columns[_plain(name)] = pd.Series([values] * rows if is_single(values) else values)
    return as_table(columns)
