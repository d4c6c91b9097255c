"""From a lab's files to a trial table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.files import READ_WITH, PathLike
from reafference.trials.cells import side_by_side
from reafference.trials.columns import (
    BOOKKEEPING,
    KNOWN,
    WORDS,
    kind_of,
    numbers_of,
    ours,
    outlier_column,
    responses_of,
)
from reafference.trials.evidence.samples import refuse_samples
from reafference.trials.guards.unmodelled import unmodelled_notes
from reafference.trials.preparation.outliers import mask_outliers
from reafference.trials.reading.admission import vouch_for
from reafference.trials.reading.assemble import Assembled, assemble, in_hand, recall
from reafference.trials.reading.draft import is_familiar, unfamiliar
from reafference.trials.reading.intake import take_in, warn_of_sign
from reafference.trials.reading.notes import conversions, reservations
from reafference.trials.reading.patterns import at_home
from reafference.trials.reading.remembered_settings import (
    lasting_settings,
    numbering,
)
from reafference.trials.reading.study_file import Study, merged, settings_in, study_from
from reafference.trials.reading.window_settings import MEASURING


def read(
    source: PathLike | pd.DataFrame | None = None,
    columns: Mapping[str, str] | None = None,
    outliers: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Read a lab's data as a trial table that has been checked and prepared for fitting.

    It raises an `InputError` that names the remedy if the table is malformed, or seems to have a
    mistake such as a reversed sign. No file is changed.

    Args:
        source: A data file or a pattern of files, a study file (.toml), or a DataFrame. With None,
            the setting `file` or `part` names the data.
        columns: Which of the source's columns is each of ours, as in `{"hand_angle": "Handdeg"}`.
            Columns that have our names need no entry.
        outliers: "mask", the default, leaves outlying responses unscored. "keep" scores them all.
        **settings: Any other setting of a study file, such as `flip`, `rule`, `select` or `keep`.
            It takes the place of the study file's, except that dicts, rules and `keep` add up.

    Returns:
        A DataFrame with a row for each trial, with each person's rows together and in order. Its
        `attrs` hold `preparation` (what was done, in sentences), `sources` (the files that were
        read), `unit` and `time_unit`.
    """
    given = {"columns": columns, "outliers": outliers, **settings}
    given = {name: value for name, value in given.items() if value is not None}
    study, reading = _gather(source, given)
    study = recall(study, reading, source)
    if not is_familiar(reading.table, reading.keep):
        refuse_samples(reading.table, reading.source, reading.keep)
        raise unfamiliar(_under_their_names(reading), reading.source)

    reading.notes += conversions(study)
    take_in(reading, study)
    if kind_of(reading.table) == "reach":
        _screen_for_outliers(reading, study)
    warn_of_sign(reading, study)

    table = _finished(reading.table)
    earlier = source.attrs if isinstance(source, pd.DataFrame) else {}
    notes = [*earlier.get("preparation", []), *reading.notes, *reservations(table)]
    notes += unmodelled_notes(table)
    table.attrs = {
        "preparation": list(dict.fromkeys(notes)),
        "sources": list(dict.fromkeys([*earlier.get("sources", []), *map(str, reading.files)])),
        "unit": "degrees" if study.in_degrees else study.unit,
        "time_unit": study.time_unit,
        READ_WITH: lasting_settings(study, table),
        **numbering(table, earlier),
    }
    windows = {name: window.as_data() for name, window in study.windows.items()}
    measuring = {"windows": windows, "by": study.by, "trend": study.trend}
    if measuring := earlier.get(MEASURING, {}) | {k: v for k, v in measuring.items() if v}:
        table.attrs[MEASURING] = measuring
    return vouch_for(table)


def as_saved(path: PathLike) -> pd.DataFrame:
    """A file's rows under its own names, unchecked."""
    return _under_their_names(_gather(path, {"trust": ["ids", "rows"]})[1])


def _under_their_names(reading: Assembled) -> pd.DataFrame:
    table = reading.table.drop(columns=list(BOOKKEEPING), errors="ignore")
    return table.rename(columns=reading.theirs)


def _gather(source: object, settings: dict[str, Any]) -> tuple[Study, Assembled]:
    """The study's settings, and its rows under our names."""
    name, folder, table, files = "The table", Path(), None, []
    if isinstance(source, pd.DataFrame):
        table = in_hand(source, name)
    elif isinstance(source, str | os.PathLike):
        path = at_home(source)
        name = path.name
        if path.suffix.lower() == ".toml":
            settings, folder, files = merged(settings_in(path), settings), path.parent, [path]
        else:
            settings = {**settings, "file": str(path)}
    elif source is not None:
        raise InputError(f"Expected a path or a DataFrame to read, not {type(source).__name__}.")
    study = study_from(settings, name)
    reading = assemble(study, folder, table, name)
    reading.files = [path.absolute() for path in (*files, *reading.files)]
    return study, reading


def _screen_for_outliers(reading: Assembled, study: Study) -> None:
    table = reading.table
    if study.outliers == "mask":
        reading.notes += mask_outliers(table, study.in_degrees)
    elif responses := responses_of(table):
        reading.table = table.drop(columns=map(outlier_column, responses), errors="ignore")
        reading.notes.append("Responses were not screened for outliers.")


def _finished(table: pd.DataFrame) -> pd.DataFrame:
    """Our columns first, in one order, and types that do not depend on the kind of file."""
    table = table.drop(columns=list(BOOKKEEPING), errors="ignore").reset_index(drop=True)
    first = ("subject", "group", "session", "trial", "cycle")
    rank = {name: i for i, name in enumerate(dict.fromkeys((*first, *KNOWN)))}
    known = sorted(filter(ours, table), key=lambda name: (rank.get(name, len(rank)), name))
    typed = {*WORDS, *numbers_of(table)}
    columns = {
        name: table[name] if name in typed else _plain(table[name])
        for name in dict.fromkeys([*known, *table])
    }
    return side_by_side(columns, table.index)


def _plain(column: pd.Series) -> Any:
    if column.dtype == "category" and not str(column.name).startswith("reliability_"):
        levels = column.cat.categories.infer_objects()
        return levels.array.take(column.cat.codes.to_numpy(), allow_fill=True)
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        if (abs(values) < 2**53).all() and (values % 1 == 0).all():
            return values.astype(np.int64)
    return column
