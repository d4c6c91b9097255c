"""Columns that say the experiment changed in a way that a model may have no account of."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from reafference.trials.cells import as_floats, each_value, meaning
from reafference.trials.columns import MOVEMENTS, kind_of
from reafference.trials.reading.layout import find
from reafference.trials.runs import Array, Runs, is_word, some, subject_codes
from reafference.trials.validate import Checked

# OpenMotor's names. These change the error or the learner, so ignoring them gives a wrong fit.
MOVES = {"target_jump": "the target jumped by", "goal_angle_deg": "people were told to reach to"}
SWITCHES = {"hand_used": "the hand that moves changes to"}
# These change how much people learn from an error.
MODERATORS = ("gain", "fb_delay_ms", "fb_spread_deg", "n_cursors", "target_size_deg", "instr_goal")


def refuse_unmodelled(table: pd.DataFrame, model: str, used: Collection[str]) -> None:
    """Stop at a change that a model neither reads nor varies by. `used` are the columns it does."""
    for name, what in (MOVES | SWITCHES).items():
        if name in table and name not in used and kind_of(table) == "reach":
            moved = is_word(table, "trial_kind", *MOVEMENTS)
            wrong = (
                np.nan_to_num(as_floats(table[name])) != 0
                if name in MOVES
                else _changes(table, name)
            )
            source = next(iter(table.attrs.get("sources", [])), "The table")
            Checked(table, source).refuse(
                wrong & moved,
                name,
                f"{what} {{cell}}, which {model} cannot represent. Use a model that reads "
                f"trial.{name}, or select the people or the trials before it. If it does not "
                f'matter, drop the column, or set ignore = ["{name}"].',
            )


def unmodelled_notes(table: pd.DataFrame) -> list[str]:
    """Warnings of such columns, for the notes on how a table was prepared."""
    if kind_of(table) != "reach":
        return []
    refused = [name for name in MOVES if name in table and np.nansum(abs(as_floats(table[name])))]
    refused += [name for name in SWITCHES if name in table and _changes(table, name).any()]
    varying = [
        n for n in (find(name, table) for name in MODERATORS) if n and _changes(table, n).any()
    ]
    notes = [f"A model that does not read {some(refused)} will refuse these trials."] * bool(
        refused
    )
    return notes + [
        f"{some(varying)} changed within people, and no built-in model reads that. To let a "
        "parameter differ by such a column, use `vary`."
    ] * bool(varying)


def _changes(table: pd.DataFrame, name: str) -> Array:
    """The movements on which a column differs from the person's last that had a value."""
    rows = np.flatnonzero(table[name].notna() & is_word(table, "trial_kind", *MOVEMENTS))
    person, found = subject_codes(table)[rows], np.zeros(len(table), bool)
    found[rows] = (
        Runs(person, pd.factorize(each_value(table[name].iloc[rows], meaning))[0]).first
        & ~Runs(person).first
    )
    return found
