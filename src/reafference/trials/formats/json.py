"""JSON and JSON Lines, as nested plain values."""

import json
from typing import Any

import numpy as np
import pandas as pd

from reafference.trials.formats.nested import Node, is_single


def load_json(data: bytes) -> Node:
    """One value, or one on each line: a trial, or a person's list of trials."""
    text, decoder = data.decode(json.detect_encoding(data)).strip(), json.JSONDecoder()
    values, end = [], 0
    while end < len(text):
        value, end = decoder.raw_decode(text, end)
        values.append(value)
        while text[end : end + 1].isspace():
            end += 1
    return _plain(values[0] if len(values) == 1 else values)


def _plain(value: Any) -> Node:
    if isinstance(value, dict):
        return _record(value)
    if not isinstance(value, list):
        return np.nan if value is None else value
    items = list(map(_plain, value))
    if all(map(is_single, items)):
        return np.array(items, dtype=object) if items else np.nan
    rows = all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items)
    return np.array(items) if rows else items


def _record(fields: dict[str, Any]) -> Node:
    """Records inside a record, such as a trial's `response`, become columns like response.key."""
    if fields.keys() - {"index"} == {"columns", "data"}:  # names, then rows
        return pd.DataFrame(fields["data"], columns=fields["columns"])
    keyed = all(key.isdigit() and isinstance(value, dict) for key, value in fields.items())
    if keyed and list(fields)[:2] == ["0", "1"]:
        return _plain(list(fields.values()))  # rows, keyed by number
    record = {}
    for name, value in fields.items():
        value = _plain(value)
        if not isinstance(value, dict) or not all(map(is_single, value.values())):
            record[name] = value
        elif len(value) > 1 and all(map(str.isdigit, value)):  # a column, keyed by row
            record[name] = np.array(list(value.values()), dtype=object)
        else:
            record |= {f"{name}.{inner}": cell for inner, cell in value.items()}
    return record
