"""Give a DataFrame the checks of `rf.read`, whichever public function it is passed to.

A table that has passed is remembered by its checksum, so that it is checked once.
"""

import weakref
import zlib
from collections.abc import Hashable

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.files import READ_WITH
from reafference.trials.columns import (
    BOOKKEEPING,
    CONDITIONS,
    GIVEN,
    ours,
    responses_of,
)
from reafference.trials.evidence.screens import left_out_note, screens, without
from reafference.trials.evidence.subjects import named_person
from reafference.trials.reading.assemble import Assembled, in_hand, recall, refuse_restarts
from reafference.trials.reading.intake import take_in, warn_of_sign
from reafference.trials.reading.layout import has_single_values
from reafference.trials.reading.remembered_settings import NUMBERING
from reafference.trials.reading.roles import settle
from reafference.trials.reading.study_file import Study
from reafference.trials.reading.window_settings import MEASURING

MOST_REMEMBERED = 1000

# By digest: None for a table that passed as it is, and otherwise what it became.
_passed: dict[Hashable, pd.DataFrame | None] = {}


def admit(trials: pd.DataFrame, source: str = "The table") -> pd.DataFrame:
    """The table, guarded and with its gaps restored, but not screened for outliers.

    Rows keep their labels, and a restored trial's is None.
    """
    if not isinstance(trials, pd.DataFrame):
        raise InputError(
            f"Expected a trial table (a DataFrame), not {type(trials).__name__}. "
            "Use rf.read to load a file."
        )
    key = _digest(trials)
    if key not in _passed:
        try:
            table = vouch_for(_prepared(trials, source))
        except InputError as error:
            hint = " Settings go to rf.read, as in rf.read(table, ...), whose result keeps them."
            raise InputError(f"{error}{hint * (' = ' in str(error))}") from None
        _passed[key] = None if _digest(table) == key else table
        if _passed[key] is not None:
            weakref.finalize(trials, _passed.pop, key, None)
        return table
    known = _passed[key]
    return trials if known is None else known


def vouch_for(trials: pd.DataFrame) -> pd.DataFrame:
    """Mark a table that was just read or simulated as checked, for as long as it is unchanged."""
    _passed[_digest(trials)] = None
    while len(_passed) > MOST_REMEMBERED:
        del _passed[next(iter(_passed))]
    return trials


def _prepared(trials: pd.DataFrame, source: str) -> pd.DataFrame:
    table = in_hand(trials, source)
    table = table[[name for name, column in table.items() if has_single_values(column)]]
    # A column such as "Subject" acts as ours, and stays too, since `vary` may name it.
    spelled = {ours(name): name for name in table if ours(name) not in (None, *CONDITIONS)}
    theirs = {name: their for name, their in spelled.items() if name and name not in table}
    table = table.assign(**{name: table[their] for name, their in theirs.items()})
    table[GIVEN] = np.arange(len(table))
    reading = Assembled(table, source, theirs, partial_feedback="fb_mode" not in table)
    study = recall(Study(), reading, trials)

    settle(reading, study, named_person)
    if "rows" not in study.trust:
        answered = table[responses_of(table)].notna().any(axis=1).to_numpy()
        if (rows := screens(reading, answered, np.zeros(len(table), bool))).any():
            reading.table = without(table, rows)
            reading.notes.append(left_out_note(rows))
    if "ids" not in study.trust:
        refuse_restarts(reading.table, [], source)
    take_in(reading, study)
    warn_of_sign(reading, study)

    given = reading.table[GIVEN].fillna(-1).to_numpy(int)
    labels = trials.index[given]
    if given.min() < 0:
        labels = pd.Index(np.where(given < 0, None, labels.to_flat_index()), dtype=object)
    table = reading.table.drop(columns=list(BOOKKEEPING), errors="ignore").set_axis(labels)
    table = table.rename_axis(index=[None if name in table else name for name in labels.names])
    table.attrs = dict(trials.attrs)
    if reading.notes:
        earlier = trials.attrs.get("preparation", [])
        table.attrs["preparation"] = list(dict.fromkeys([*earlier, *reading.notes]))
    return table


def _digest(table: pd.DataFrame) -> Hashable:
    """Equal for two tables only if their labels, cells and notes are."""
    index = table.index
    labels = repr(index) if isinstance(index, pd.RangeIndex) else _checksum(index.to_flat_index())
    columns = tuple((name, str(column.dtype), _checksum(column)) for name, column in table.items())
    notes = [
        table.attrs.get(key)
        for key in ("unit", "time_unit", "preparation", READ_WITH, NUMBERING, MEASURING)
    ]
    return tuple(index.names), labels, columns, hash(repr(notes))


def _checksum(cells: pd.Series | pd.Index) -> Hashable:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return zlib.crc32(np.ascontiguousarray(cells).data)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, values = cells.array.codes, cells.dtype.categories
    else:
        codes, values = pd.factorize(cells if has_single_values(cells) else cells.map(str))
    return zlib.crc32(np.ascontiguousarray(codes).data), hash(repr(values.tolist()))
