"""Assign a role to an unnamed column where the evidence is unambiguous, and otherwise stop."""

from collections.abc import Callable

import pandas as pd

from reafference.trials.cells import as_labels, is_any_of
from reafference.trials.columns import MOVEMENTS, ORIGIN
from reafference.trials.evidence.sessions import days_of
from reafference.trials.evidence.view import Clue, View
from reafference.trials.reading.assemble import Assembled
from reafference.trials.reading.draft import Unnamed
from reafference.trials.reading.study_file import Study
from reafference.trials.runs import is_word, person_of


def settle(reading: Assembled, study: Study, *finders: Callable[[View], Clue | None]) -> None:
    """Fill each role that these find a column for, and note it."""
    view = View(reading.table, reading.stated, reading.ruled, reading.keep)
    for find in finders:
        while (clue := find(view)) and clue.guard not in study.trust:
            # Rules have counted the rows already, so they would not follow another order.
            if not clue.certain or (clue.role == "trial" and reading.ruled):
                what = "the file's name" if clue.column == ORIGIN else f"the column {clue.column!r}"
                raise Unnamed(
                    f"{reading.source}: {what} {clue.reason}. {clue.remedy} If the table is right "
                    f'as it is, set trust = ["{clue.guard}"].'
                )
            reading.table[clue.role] = _values(reading.table, clue)
            reading.theirs.setdefault(clue.role, clue.column)
            reading.notes.append(clue.note)
            view = View(reading.table, reading.stated, reading.ruled, reading.keep)


def _values(table: pd.DataFrame, clue: Clue) -> object:
    column = table[clue.column]
    if clue.role == "fb_mode":
        rows = is_any_of(column, [clue.value]) & is_word(table, "trial_kind", *MOVEMENTS)
        return table["fb_mode"].mask(rows, "none")
    if clue.role == "session":
        days = days_of(column, person_of(table))
        return as_labels(column) if days is None else days
    if clue.role == "subject":
        return as_labels(column)
    return pd.to_numeric(column.astype(object), errors="coerce").astype(float)
