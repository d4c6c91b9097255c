"""Tables and the values in them as JSON, to be read back under any version of pandas."""

import base64
import datetime as dt
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

TEXT = pd.Series([""]).dtype  # "str" from pandas 3, and "object" before it


def _zone(zone: Any) -> str | None:
    """The name by which pandas knows a time zone, whichever library made it."""
    if zone is None or (offset := zone.utcoffset(None)) is not None:
        return zone and str(dt.timezone(offset))
    file = getattr(zone, "_filename", None)  # dateutil's zones have no other name
    return f"dateutil/{file.rpartition('zoneinfo/')[2]}" if file else str(zone)


def _in_zone(times: Any, zone: str | None) -> Any:
    """A zone that this computer does not know leaves the same instants as they were stored."""
    with suppress(LookupError, ValueError):
        return times.tz_convert(zone) if zone else times
    return times


def _array(kind: str, shape: list[int], cells: list[Any]) -> Any:
    return np.fromiter(cells, object).reshape(shape).astype(kind)


# What JSON lacks is stored as {"$": [name, *parts]}. For each name: the type, its parts, and how
# to join them. A subclass comes before its parent.
KINDS: dict[str, tuple[Any, Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    "NA": (type(pd.NA), lambda _: [], lambda: pd.NA),
    "NaT": (type(pd.NaT), lambda _: [], lambda: pd.NaT),
    "float": (float, lambda x: [str(x)], float),
    "complex": (complex, lambda x: [x.real, x.imag], complex),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
    "bytes": (bytes, lambda x: [x.hex()], bytes.fromhex),
    "tuple": (tuple, list, lambda *items: items),
    "set": (set, list, lambda *items: set(items)),
    "frozenset": (frozenset, list, lambda *items: frozenset(items)),
    "dict": (Mapping, lambda x: map(list, x.items()), lambda *pairs: dict(pairs)),
    "array": (np.ndarray, lambda x: [x.dtype.str, list(x.shape), list(x.flat)], _array),
    "timestamp": (
        pd.Timestamp,
        lambda x: [x.isoformat(), x.unit, _zone(x.tz)],
        lambda text, unit, zone: _in_zone(pd.Timestamp(text).as_unit(unit), zone),
    ),
    "duration": (
        pd.Timedelta,
        lambda x: [int(x.asm8.view("i8")), x.unit],
        lambda n, unit: pd.Timedelta(np.timedelta64(n, unit)),
    ),
    "datetime": (dt.datetime, lambda x: [x.isoformat()], dt.datetime.fromisoformat),
    "date": (dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "time": (dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    "timedelta": (dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    "period": (
        pd.Period,
        lambda x: [x.ordinal, x.freqstr],
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "path": (PurePath, lambda x: [x.as_posix()], Path),
}


def encoded(value: Any) -> Any:
    """The value in JSON's own types. An object of any other class is kept as its text."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Index([value])[0]
    elif isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return list(map(encoded, value))
    if isinstance(value, Mapping) and all(isinstance(key, str) and key != "$" for key in value):
        return {key: encoded(item) for key, item in value.items()}
    for name, (kind, parts, _) in KINDS.items():
        if isinstance(value, kind):
            return {"$": [name, *map(encoded, parts(value))]}
    return str(value)


def packed(array: np.ndarray) -> list[Any]:
    """A large array of numbers, as its bytes, which take less room than its digits."""
    return [array.dtype.str, list(array.shape), base64.b64encode(array.tobytes()).decode()]


def unpacked(stored: list[Any]) -> np.ndarray:
    kind, shape, text = stored
    return np.frombuffer(base64.b64decode(text, validate=True), kind).reshape(shape).copy()


def decoded(text: bytes) -> Any:
    """All that `pieces` wrote. Tables are still to go through `read_table`."""

    def value(stored: dict[str, Any]) -> Any:
        match stored:
            case {"$": [str(name), *parts]} if name in KINDS:
                return KINDS[name][2](*parts)
        return stored

    return json.loads(text, object_hook=value)


def pieces(item: object) -> Iterator[str]:
    """JSON, a little at a time: millions of trials as Python objects would take gigabytes."""
    if isinstance(item, pd.DataFrame):
        # Paths belong to one computer, and a result is meant to be passed on.
        notes = {key: value for key, value in item.attrs.items() if key != "sources"}
        columns = [column for _, column in item.items()]
        yield from pieces({"columns": columns, "notes": encoded(notes)})
    elif isinstance(item, pd.Series):
        yield from pieces({"name": item.name} | _column(item))
    elif isinstance(item, dict):
        yield from _joined(
            "{}", (chain([f"{_text(key)}:"], pieces(part)) for key, part in item.items())
        )
    elif isinstance(item, list):
        yield from _joined("[]", map(pieces, item))
    elif isinstance(item, np.ndarray):
        parts = (item[first : first + 100_000] for first in range(0, len(item), 100_000))
        yield from _joined("[]", ([_text(_cells(part))[1:-1]] for part in parts))
    else:
        yield _text(encoded(item))


_text = partial(json.dumps, allow_nan=False, separators=(",", ":"), default=str)


def _joined(brackets: str, parts: Iterable[Iterable[str]]) -> Iterator[str]:
    yield brackets[0]
    for place, part in enumerate(parts):
        yield from chain([","] * bool(place), part)
    yield brackets[1]


def _cells(values: Any) -> list[Any]:
    """Numbers have null for an empty cell, and infinities as text."""
    if values.dtype == object:
        return list(map(encoded, values))
    cells, infinite = values.astype(object), np.isinf(values)
    cells[np.isnan(values)], cells[infinite] = None, values[infinite].astype(str)
    return cells.tolist()


def _column(column: pd.Series) -> dict[str, Any]:
    """Numbers and times as numbers; any other column as labels and codes."""
    kind, entry = column.dtype, _type(column)
    if isinstance(kind, pd.DatetimeTZDtype):
        return _column(column.dt.tz_convert(None)) | {"zone": _zone(kind.tz)}
    if isinstance(kind, np.dtype) and kind.kind in "biufmM":
        values = column.to_numpy()
        return entry | {"values": values.view("i8") if kind.kind in "mM" else values}
    if isinstance(kind, pd.CategoricalDtype):
        entry |= {"categories": _type(kind.categories), "ordered": bool(kind.ordered)}
        codes, labels = column.cat.codes.to_numpy(), kind.categories
    else:
        codes, labels = np.arange(len(column)), column
        # Among mixed objects, 1, 1.0 and True would share a code, and a list can have none.
        if entry["type"] != "object" or infer_dtype(column) in ("string", "boolean", "integer"):
            with suppress(TypeError, NotImplementedError):
                codes, labels = pd.factorize(column)
                entry["empty"] = next(iter(column[codes < 0]), None)
    return entry | {"labels": np.fromiter(labels, object), "codes": codes}


def _type(values: pd.Series | pd.Index) -> dict[str, Any]:
    kind = values.dtype
    if isinstance(kind, pd.ArrowDtype):  # their names are ambiguous, or cannot be parsed
        import pyarrow as pa

        schema = pa.schema({"": kind.pyarrow_dtype}).serialize()
        return {"type": str(kind), "arrow": base64.b64encode(schema).decode()}
    return {"type": "str" if kind == TEXT and infer_dtype(values) == "string" else str(kind)}


def read_table(stored: dict[str, Any]) -> pd.DataFrame:
    columns = [_read_column(column) for column in stored["columns"]]
    table = pd.DataFrame(dict(enumerate(columns)))
    table.columns = pd.Index([column["name"] for column in stored["columns"]], tupleize_cols=False)
    table.attrs = stored["notes"]
    return table


def _read_column(stored: dict[str, Any]) -> pd.Series:
    if "values" in stored:
        column = pd.Series(np.array(stored["values"], stored["type"]))
        if "zone" in stored:
            return pd.Series(_in_zone(pd.DatetimeIndex(column, tz="UTC"), stored["zone"]))
        return column
    codes = np.array(stored["codes"], int)
    if stored["type"] != "category":
        return _typed(np.fromiter([*stored["labels"], stored.get("empty")], object)[codes], stored)
    labels = stored["labels"]
    if "categories" in stored:
        labels = _typed(np.fromiter(labels, object), stored["categories"])
    # Objects that were kept as their text may now read alike.
    places, labels = pd.Series(labels).factorize()
    codes = np.append(places, -1)[codes]
    return pd.Series(pd.Categorical.from_codes(codes, labels, stored.get("ordered", False)))


def _typed(cells: Any, stored: dict[str, Any]) -> pd.Series:
    """A type that this pandas lacks, such as another library's, leaves the cells as objects."""
    column, kind = pd.Series(cells, dtype=object), stored["type"]
    with suppress(TypeError, ValueError, NotImplementedError, ImportError):
        if "arrow" in stored:
            import pyarrow as pa  # which Windows on ARM lacks

            schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored["arrow"])))
            kind = pd.ArrowDtype(schema.types[0])
        return column.astype(TEXT if stored["type"] == "str" else kind)
    return column
