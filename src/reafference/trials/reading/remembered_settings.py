"""What a table remembers of how it was read, so that it can be read again as it is."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from reafference.files import READ_WITH
from reafference.trials.columns import MOVEMENTS, added_columns, kind_of, ours
from reafference.trials.preparation.deleted_trials import Numbering
from reafference.trials.reading.layout import find
from reafference.trials.reading.study_file import Study, study_from
from reafference.trials.runs import is_word

LASTING = ("unit", "time_unit", "outliers", "gaps", "trust")

# A key of attrs, there if the trials were numbered one by one, so that a filter's gaps show. It
# holds the numbers that probes had, as in "9-10 19-20", since those are not reaches to restore.
NUMBERING = "probe_numbers"


def lasting_settings(study: Study, table: pd.DataFrame) -> dict[str, Any]:
    """Those that a table carries with it. A list becomes words, so that one cell can hold it."""
    keep = [name for name in study.keep if name in table and not ours(name)]
    lists: dict[str, Sequence[str]] = {"trust": study.trust, "keep": keep}
    lasting = study.model_dump(include=set(LASTING), exclude_defaults=True)
    return lasting | {key: " ".join(map(quote, each)) for key, each in lists.items() if each}


def with_lasting_settings(study: Study, table: pd.DataFrame, source: object, name: str) -> Study:
    """Add the settings that the table was first read with, where none is given now.

    They are in the attrs of a `source` that is a DataFrame, or in a column of the `table`. The
    columns to keep add up: those given now, those given then, and those that models declared.
    """
    lasting: dict[str, Any] = {}
    if isinstance(source, pd.DataFrame):
        units = {key: source.attrs[key] for key in ("unit", "time_unit") if key in source.attrs}
        lasting = units | source.attrs.get(READ_WITH, {})
        if lasting.get("time_unit") != "cycle":
            lasting.pop("outliers", None)  # a DataFrame may have been changed since
    if column := find(READ_WITH, table):
        for text in table[column].dropna().unique():
            lasting |= dict(item.partition(": ")[::2] for item in str(text).split("; "))
    for key in lasting.keys() & {"trust", "keep"}:
        lasting[key] = list(map(unquote, lasting[key].split()))
    earlier = study_from(lasting, f"{name}, column {READ_WITH!r}")
    unset = set(LASTING) & earlier.model_fields_set - study.model_fields_set
    keep = list(dict.fromkeys([*study.keep, *earlier.keep, *added_columns(source)]))
    return study.model_copy(update={key: getattr(earlier, key) for key in unset} | {"keep": keep})


def earlier_numbering(source: object) -> Numbering:
    """How a DataFrame was numbered when it was read or simulated."""
    attrs = getattr(source, "attrs", {})
    spans = [list(map(int, span.split("-"))) for span in attrs.get(NUMBERING, "").split()]
    probes = frozenset(number for first, last in spans for number in range(first, last + 1))
    return Numbering(NUMBERING in attrs, probes)


def numbering(table: pd.DataFrame, earlier: Mapping[Hashable, Any]) -> dict[str, str]:
    """For the attrs of a validated table, given those of the table that it came from."""
    if NUMBERING in earlier:
        return {NUMBERING: earlier[NUMBERING]}
    trial = table["trial"].to_numpy()
    if kind_of(table) != "reach" or trial.dtype.kind != "i" or trial.min() < 0:
        return {}
    steps = np.diff(trial, prepend=-1)
    if not (steps[1:] == 1).any():
        return {}
    numbers = np.unique(trial[~is_word(table, "trial_kind", *MOVEMENTS) & (steps != 0)])
    spans = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return {NUMBERING: " ".join(f"{span[0]}-{span[-1]}" for span in spans if len(span))}
