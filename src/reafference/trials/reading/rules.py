"""The rows that a rule or `select` picks, and what a rule writes on them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.trials.cells import (
    as_floats,
    is_any_of,
)
from reafference.trials.columns import (
    ours,
)
from reafference.trials.reading.layout import column_named, find
from reafference.trials.reading.setting_types import Test, Where
from reafference.trials.reading.study_file import Rule
from reafference.trials.runs import count_within, person_of

Rows = NDArray[np.bool_]


def picked(where: Where, raw: pd.DataFrame, table: pd.DataFrame, source: str) -> Rows:
    rows = np.ones(len(raw), bool)
    for name, test in where.items():
        if find(name, raw) is None and ours(name) in table:
            column = table[ours(name)]
        elif find(name, raw) is None and ours(name) == "trial":
            column = pd.Series(_trial_numbers(table))
        else:
            column = raw[column_named(name, raw, source)]
        if not isinstance(test, Test):
            rows &= is_any_of(column, test)
            continue
        rows &= ~is_any_of(column, test.other_than)
        if test.low is not None:
            rows &= as_floats(column) >= test.low
        if test.high is not None:
            rows &= as_floats(column) <= test.high
    return rows


def _trial_numbers(table: pd.DataFrame) -> NDArray[Any]:
    return as_floats(table["trial"]) if "trial" in table else count_within(person_of(table)) + 1


def apply_rule(rule: Rule, rows: Rows, raw: pd.DataFrame, table: pd.DataFrame, source: str) -> Rows:
    """Write what a rule says, and return the rows on which it holds."""
    values: dict[str, Any] = {n: np.nan if v == "" else v for n, v in rule.set.items()}
    if rule.trials:
        first, last = rule.trials
        trial = _trial_numbers(table)
        rows = rows & (trial >= first) & (trial <= last)
        for name, ramp in rule.set.items():
            if isinstance(ramp, tuple):
                values[name] = np.interp(trial, rule.trials, ramp)
    for name, their in rule.columns.items():
        values[name] = raw[column_named(their, raw, source)].to_numpy()
    for name, rival in ("rotation", "clamp"), ("clamp", "rotation"):
        if name in {*rule.set, *rule.columns} and rival in table:
            values.setdefault(rival, np.nan)
    for name, value in values.items():
        old = table[name].to_numpy() if name in table else np.full(len(table), np.nan)
        new = np.asarray(value)
        if old.dtype.kind not in "iuf" or new.dtype.kind not in "iuf":
            old, new = old.astype(object), new.astype(object)
        table[name] = np.where(rows, new, old)
    return rows
