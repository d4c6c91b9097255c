"""What a table remembers of how it was read, so that it can be read again as it is."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reafference.files import READ_WITH
from reafference.trials.columns import MOVEMENTS, kind_of
from reafference.trials.preparation.deleted_trials import Numbering
from reafference.trials.reading.assemble import Assembled
from reafference.trials.reading.layout import find
from reafference.trials.reading.study_file import Study, study_from
from reafference.trials.runs import is_word

LASTING = ("unit", "time_unit", "outliers", "gaps", "trust")

# A key of attrs, there if the trials were numbered one by one, so that a filter's gaps show. It
# holds the numbers that probes had, as in "9-10 19-20", since those are not reaches to restore.
NUMBERING = "probe_numbers"


def lasting_settings(study: Study) -> dict[str, Any]:
    lasting = study.model_dump(include=set(LASTING), exclude_defaults=True)
    return lasting | ({"trust": " ".join(study.trust)} if study.trust else {})


def with_lasting_settings(study: Study, reading: Assembled, source: object) -> Study:
    """Add the settings that the table was first read with, where none is given now."""
    lasting: dict[str, Any] = {}
    if isinstance(source, pd.DataFrame):
        units = {key: source.attrs[key] for key in ("unit", "time_unit") if key in source.attrs}
        lasting = units | source.attrs.get(READ_WITH, {})
        if lasting.get("time_unit") != "cycle":
            lasting.pop("outliers", None)  # a table in hand may have changed since
        spans = [list(map(int, s.split("-"))) for s in source.attrs.get(NUMBERING, "").split()]
        probes = frozenset(number for first, last in spans for number in range(first, last + 1))
        reading.numbering = Numbering(NUMBERING in source.attrs, probes)
    if column := find(READ_WITH, reading.table):
        for text in reading.table.pop(column).dropna().unique():
            lasting |= dict(item.partition(": ")[::2] for item in str(text).split("; "))
    if "trust" in lasting:
        lasting["trust"] = lasting["trust"].split()
    checked = study_from(lasting, f"{reading.source}, column {READ_WITH!r}")
    unset = set(LASTING) & checked.model_fields_set - study.model_fields_set
    return study.model_copy(update={name: getattr(checked, name) for name in unset})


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
