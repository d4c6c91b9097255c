"""Recognise a file of raw movement samples, which has many rows for each reach."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import responses_of, unused_columns
from reafference.trials.evidence.vocabulary import mentions, words
from reafference.trials.runs import Array, some

ROWS, COLUMNS = 2000, 60  # that are looked at


def refuse_samples(table: pd.DataFrame, source: str, keep: Collection[str]) -> None:
    """Samples have a clock that ticks evenly, and positions that keep their direction of travel."""
    names = unused_columns(table.columns[:COLUMNS], keep)
    names = [name for name in names if not mentions(name, "target")]
    numbered = "trial" in table and table["trial"].iloc[:30].is_unique
    if len(names) < 2 or len(table) < 30 or numbered:
        return
    head = table[names].iloc[:ROWS].select_dtypes("number")
    steps = {
        name: np.diff(column.to_numpy(float, na_value=np.nan)) for name, column in head.items()
    }
    clocks = [name for name in steps if _ticks(name, steps[name])]
    paths = [name for name in steps if name not in clocks and _travels(steps[name])]
    axes = [name for name in paths if {"x", "y"} & {word[-1] for word in words(name)}]
    # With a response that is new on every row, the rows are trials whatever else they hold.
    changes = (table[name].iloc[:ROWS] for name in responses_of(table))
    trials = any(
        _is_noisy(pd.to_numeric(each, errors="coerce").diff().to_numpy()) for each in changes
    )
    if clocks and (axes or len(paths) > 1) and not trials:
        raise InputError(
            f"{source} seems to hold raw samples of movements, with many rows for each trial: "
            f"{some(map(repr, paths), 4)} against the time {clocks[0]!r}. Work out one hand angle "
            "for each reach, such as its direction at peak speed, and save a row for each trial."
        )


def _ticks(name: str, steps: Array) -> bool:
    usual = np.median(np.nan_to_num(steps))
    even = usual > 0 and np.mean(abs(steps - usual) < 0.5 * usual) > 0.75
    timed = {"t", "time", "ms", "timestamp", "sample", "frame", "zeit", "temps", "tiempo"}
    return bool(even and (usual != 1 or timed & set(words(name))))


def _travels(steps: Array) -> bool:
    steps = steps[np.nan_to_num(steps) != 0]
    if len(np.unique(steps)) < 4 or min((steps > 0).sum(), (steps < 0).sum()) < 2:
        return False
    return bool(np.mean(steps[1:] * steps[:-1] > 0) > 0.65)  # it is a third for noise


def _is_noisy(steps: Array) -> bool:
    return bool(np.mean(np.nan_to_num(steps) != 0) > 0.5) and not _travels(steps)
