"""Which rows are not trials: fixation, instructions, breaks and the like.

Like lost trials, they have no response. But a lost trial taught the person something, so the two
must be told apart. Screens come at set places, and trials are lost anywhere.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from reafference.trials.cells import as_floats, label
from reafference.trials.columns import (
    CONDITIONS,
    SCREENS,
    kind_of,
    stimuli_of,
    unused_columns,
)
from reafference.trials.evidence.vocabulary import mentions
from reafference.trials.runs import Array, Runs, count, count_within, person_of
from reafference.trials.validate import Checked

MOST_LEVELS = 50


def screens(
    checked: Checked, answered: Array, rejected: Array, stated: Collection[str] = ()
) -> Array:
    """The rows to leave out, given those with a response and those that `select` removes.

    `stated` are the columns by which rules pick rows.
    """
    table = checked.table
    blank = ~answered
    if "trial_kind" in table and blank.any():
        blank &= table["trial_kind"].isna().to_numpy()
    found = np.zeros(len(table), bool)
    if not blank.any() or not answered.any():
        return found
    shares_number = np.zeros(len(table), bool)
    if "trial" in table:
        found = blank & np.isnan(number := as_floats(table["trial"]))
    schedule = [*stimuli_of(table), *table.columns.intersection(["fb_mode"])]
    scheduled = table[schedule].notna().any(axis=1).to_numpy()
    ambiguous, irregular, marking = [], [], set()
    marks = list(_marks(table, answered, blank, checked.keep))
    if marks and "trial" in table:
        trials = Runs(person_of(table), number)
        shares_number = trials.spread(trials.sums(answered * 1) > 0)
    for name, value, rows in marks:
        word = name if value is ... else "" if pd.isna(value) else value
        # Empty cells are also all that is left of a lost trial, which keeps its number.
        lost = any(mentions(text, "lost") for text in (word, name, *table[name][rows].unique()[:9]))
        if lost or (word == "" and "trial" in table):
            continue
        bare = not scheduled[rows].any() and (bool(schedule) or value is ...)
        bare &= name not in stated
        called = (
            mentions(word, "screen") and np.median(Runs(rows).lengths[rows[Runs(rows).starts]]) < 5
        )
        if not _at_set_places(table, rows, answered):
            irregular += [(name, rows)] * bool(bare and word != "")
        elif bare or called or (rejected | shares_number)[rows].mean() > 0.8:
            found |= rows
            marking.add(name)
        elif name not in stated and kind_of(table) == "reach" and value is not ...:
            ambiguous.append((name, value, rows))
    for name, rows in irregular:  # a message that follows only some trials, in a column of screens
        found |= rows & (name in marking)
    for name, value, rows in sorted(ambiguous, key=lambda each: pd.isna(each[1])):
        test = f'{{ "{name}" = {{ not = "{"" if pd.isna(value) else label(value)}" }} }}'
        checked.refuse(
            rows & ~found & (found[rows].mean() < 0.5),
            name,
            "rows with {cell} come at set places and never have a response, so they may not be "
            f"trials. If they are not, set select = {test}. If they are probes, give them a "
            'trial_kind in a rule. If they are reaches, set trust = ["rows"].',
        )
    return found


def without(table: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """The table without these rows, but with how many of them came just before each other row."""
    before = table[SCREENS].to_numpy() if SCREENS in table else np.zeros(len(table), int)
    total = pd.Series(rows + before).groupby(person_of(table)).cumsum()[~rows]
    kept = table[~rows]
    return kept.assign(
        **{SCREENS: total.groupby(person_of(kept)).diff().fillna(total).to_numpy(int)}
    )


def left_out_note(rows: Array) -> str:
    return (
        f"Left out {count(rows.sum(), 'row')} of screens that are not trials, such as instructions."
    )


def _marks(
    table: pd.DataFrame, answered: Array, blank: Array, keep: Collection[str]
) -> Iterator[tuple[str, object, Array]]:
    """The values that a column has only where there is no response. `...` stands for any value."""
    candidates = {*unused_columns(table, keep), *CONDITIONS}
    for name in filter(candidates.__contains__, table):
        column = table[name]
        filled = column.notna().to_numpy()
        if filled[answered].all() and not filled[blank].all():
            yield name, np.nan, blank & ~filled
        if (
            column.dtype.kind == "f"
            and column[answered].iloc[: 4 * MOST_LEVELS].nunique() > MOST_LEVELS
        ):
            continue
        usual = column[answered & filled].unique()
        own = column[blank & filled]
        own = own[~own.isin(usual)].unique()
        if max(len(usual), len(own)) <= (3 if column.dtype.kind == "f" else MOST_LEVELS):
            yield from ((name, value, blank & column.isin([value]).to_numpy()) for value in own)
        if len(own) and not len(usual):
            yield name, ..., blank & filled


def _at_set_places(table: pd.DataFrame, rows: Array, answered: Array) -> bool:
    """Whether the rows go with most trials, or come at the same places for most people."""
    person = person_of(table)
    if rows.sum() > 0.8 * answered.sum():
        return True
    if not person.any():
        return bool(rows[0] or rows[-1])
    so_far = pd.Series(answered).groupby(person).cumsum().to_numpy()
    to_come = np.bincount(person, answered)[person] - so_far

    def shared(places: Array) -> Array:
        people = pd.Series(person[rows]).groupby(places[rows]).transform("nunique").to_numpy()
        return people > max(1, 0.5 * person.max() + 0.5)

    return bool(np.mean(shared(count_within(person)) | shared(so_far) | (to_come[rows] == 0)) > 0.5)
