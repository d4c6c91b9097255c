"""From a lab's files to a trial table."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.files import READ_WITH, PathLike
from reafference.trials import guards, prepare
from reafference.trials.assemble import Assembled, assemble
from reafference.trials.columns import (
    KNOWN,
    WORDS,
    kind_of,
    numbers_of,
    ours,
    outlier_column,
    responses_of,
    stimuli_of,
)
from reafference.trials.draft import Unfamiliar, looks_like
from reafference.trials.gaps import restore_gaps
from reafference.trials.layout import find
from reafference.trials.notes import conversions, reservations
from reafference.trials.outliers import mask_outliers
from reafference.trials.patterns import at_home
from reafference.trials.sign import check_sign
from reafference.trials.study import Study, merged, settings_in, study_from
from reafference.trials.validate import ORIGIN, standardise

# The settings that a clean table needs in order to be read again as it is.
LASTING = ("unit", "time_unit", "outliers", "gaps", "trust")


def read(
    source: PathLike | pd.DataFrame | None = None,
    columns: Mapping[str, str] | None = None,
    outliers: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Read a data file, a study file (.toml) or a DataFrame as a checked, prepared trial table.

    `columns` maps our names to the source's. Outliers are masked unless `outliers` is "keep".
    Any other setting of a study file may be given too, and takes the place of the file's.

    The table's `attrs` hold `preparation` (what was done, in sentences), `sources` (the files that
    were read), `unit` and `time_unit`.
    """
    given = {"columns": columns, "outliers": outliers, **settings}
    given = {name: value for name, value in given.items() if value is not None}
    study, reading = _gather(source, given)
    study = _with_lasting_settings(study, reading, source)
    table = reading.table
    if not _is_familiar(table):
        as_saved = table.drop(columns=ORIGIN).rename(columns=reading.theirs)
        raise Unfamiliar(as_saved, reading.source)

    _check(reading, study)
    notes = [*reading.notes, *conversions(study)]
    if kind_of(table) == "reach":
        notes += _prepare(reading, study)
    elif wrong := study.model_fields_set & {"baseline", "cycle", "adaptation_positive"}:
        raise InputError(f"{reading.source}: `{min(wrong)}` is for tables of reaches. Remove it.")

    table = _finished(reading.table)
    lasting = study.model_dump(include=set(LASTING), exclude_defaults=True)
    if "trust" in lasting:
        lasting["trust"] = " ".join(study.trust)
    earlier = source.attrs if isinstance(source, pd.DataFrame) else {}
    notes = [*earlier.get("preparation", []), *notes, *reservations(table)]
    table.attrs = {
        "preparation": list(dict.fromkeys(notes)),
        "sources": list(dict.fromkeys([*earlier.get("sources", []), *map(str, reading.files)])),
        "unit": "degrees" if study.in_degrees else study.unit,
        "time_unit": study.time_unit,
        READ_WITH: lasting,
    }
    return table


def _gather(source: object, settings: dict[str, Any]) -> tuple[Study, Assembled]:
    """The study's settings, and its rows under our names."""
    name, folder, table, files = "The table", Path(), None, []
    if isinstance(source, pd.DataFrame):
        table = source.reset_index() if any(source.index.names) else source
        table = table.rename(columns=str)
        if table.index.nlevels > 1:
            table = table.reset_index(drop=True)
        if table.columns.has_duplicates or table.empty:
            standardise(Assembled(table, name))  # which says so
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


def _is_familiar(table: pd.DataFrame) -> bool:
    """Whether a table has a response, or else is a schedule with nothing like a hand in it."""
    hands = [name for name in table.select_dtypes("float") if looks_like(name) == "hand_angle"]
    schedule = stimuli_of(table) or {"fb_mode", "trial_kind"} & set(table)
    return bool(responses_of(table) or (schedule and not hands))


def _with_lasting_settings(study: Study, reading: Assembled, source: object) -> Study:
    """Add the settings that the table was first read with, where none is given now."""
    lasting: dict[str, Any] = {}
    if isinstance(source, pd.DataFrame):
        units = {key: source.attrs[key] for key in ("unit", "time_unit") if key in source.attrs}
        lasting = units | source.attrs.get(READ_WITH, {})
        if lasting.get("time_unit") != "cycle":
            lasting.pop("outliers", None)  # a table in hand may have changed since
    if column := find(READ_WITH, reading.table):
        for text in reading.table.pop(column).dropna().unique():
            lasting |= dict(item.partition(": ")[::2] for item in str(text).split("; "))
    if "trust" in lasting:
        lasting["trust"] = lasting["trust"].split()
    if reading.cut and kind_of(reading.table) == "reach":
        lasting["gaps"] = "ignore"
        reading.notes.append(
            "`select` left out some of the trials of people who were kept. Models take the "
            "remaining trials as consecutive."
        )
    checked = study_from(lasting, f"{reading.source}, column {READ_WITH!r}")
    unset = set(LASTING) & checked.model_fields_set - study.model_fields_set
    return study.model_copy(update={name: getattr(checked, name) for name in unset})


def _check(reading: Assembled, study: Study) -> None:
    """Validate the table, and run the guards that judge it as the lab saved it."""
    table = reading.table
    if "group" in table and "subject" in table and 0 < table["group"].count() < len(table):
        # A group may be written once for each person, and an experiment may have none.
        group = table.groupby("subject", dropna=False)["group"].ffill()
        table["group"] = group.astype(object).fillna("none").astype(str) if group.hasnans else group
    if "ids" not in study.trust:
        guards.undeclared_people(reading)
        guards.respelled_people(reading)
        guards.changing_group(reading)
    guards.undeclared_perturbation(reading)
    ids = table["subject"].nunique() if "subject" in table and "group" in table else None
    standardise(reading)
    if ids and reading.table["subject"].nunique() > ids:
        reading.notes.append("Ids recur across groups, so people are named group/subject.")
    if "sentinel" not in study.trust:
        guards.sentinels(reading, study.in_degrees)


def _prepare(reading: Assembled, study: Study) -> list[str]:
    """Guard and prepare a table of reaches, and say what was done."""
    if "feedback" not in study.trust:
        said = [name for part in study.parts() for rule in part.rule for name in rule.set]
        said += [name for part in study.parts() for name in part.set]
        tested = [find(n, reading.table) or n for part in study.parts() for n in part.tested()]
        guards.undeclared_feedback(reading, [*said, *tested])
    if "targets" not in study.trust:
        guards.numbered_targets(reading)
    if study.in_degrees and "radians" not in study.trust:
        guards.radians(reading)
    if study.in_degrees and "offset" not in study.trust:
        guards.offset_hand(reading)

    notes = prepare.wrap_angles(reading.table) if study.in_degrees else []
    prepare.wrap_targets(reading.table)
    notes += prepare.undo_alignment(reading, study.adaptation_positive)
    if study.gaps != "ignore" and responses_of(reading.table):
        notes += restore_gaps(reading, assume_previous=study.gaps == "previous")
    if study.baseline:
        notes += prepare.subtract_baseline(reading, study.baseline)
    if study.cycle:
        notes += prepare.number_cycles(reading, study.cycle)
    table = reading.table
    if study.outliers == "mask":
        notes += mask_outliers(table, study.in_degrees)
    elif responses := responses_of(table):
        reading.table = table.drop(columns=map(outlier_column, responses), errors="ignore")
        notes.append("Responses were not screened for outliers.")
    if "sign" not in study.trust:
        for warning in check_sign(reading):
            warnings.warn(warning, stacklevel=4)
            notes.append(warning)
    return notes


def _finished(table: pd.DataFrame) -> pd.DataFrame:
    """Our columns first, in one order, and types that do not depend on the kind of file."""
    table = table.drop(columns=ORIGIN).reset_index(drop=True)
    first = ("subject", "group", "session", "trial", "cycle")
    rank = {name: i for i, name in enumerate(dict.fromkeys((*first, *KNOWN)))}
    known = sorted(filter(ours, table), key=lambda name: (rank.get(name, len(rank)), name))
    table = table[[*known, *(name for name in table if name not in known)]]
    for name in table.columns.difference([*WORDS, *numbers_of(table)]):
        column = table[name]
        if column.dtype.kind == "f" and (column % 1 == 0).all() and column.abs().max() < 2**53:
            table[name] = column.astype(np.int64)
        elif column.dtype == "category" and not name.startswith("reliability_"):
            codes = column.cat.codes.to_numpy()
            table[name] = column.cat.categories.array.take(codes, allow_fill=True)
    return table
