"""Check a trial table and put it in standard form, without changing what it says."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reafference.errors import InputError, unknown
from reafference.trials.columns import FLAGS, LABELS, MOVEMENTS, NUMBERS, RESPONSES, WORDS

TRUTH = {"true": True, "1": True, "1.0": True, "yes": True}
TRUTH |= {"false": False, "0": False, "0.0": False, "no": False, "": False}


@dataclass
class Checked:
    """A table on its way through the checks. Its index holds the row numbers that errors name."""

    table: pd.DataFrame
    source: str

    def refuse(self, wrong: ArrayLike, column: str, problem: str) -> None:
        """Stop at the first row where `wrong` holds. `problem` may mention the cell as {cell}."""
        rows = np.flatnonzero(wrong)
        if rows.size:
            row = self.table.iloc[rows[0]]
            who = f" (subject {row['subject']})" if pd.notna(row.get("subject")) else ""
            more = f" {rows.size - 1} more rows have this problem." if rows.size > 1 else ""
            problem = problem.replace("{cell}", repr(str(row.get(column))))
            raise InputError(
                f"{self.source}, row {row.name}{who}, column {column!r}: {problem}{more}"
            )


def validate(table: pd.DataFrame, source: str = "The table") -> pd.DataFrame:
    """Return `table` with standard types and defaults, each person's rows together and in order."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"Expected a trial table (a DataFrame), not {type(table).__name__}. "
            "Use rf.read to load a file."
        )
    if table.empty:
        raise InputError(f"{source} has no trials.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{source} has two columns named {twice!r}. Rename or remove one.")
    checked = Checked(table.copy(deep=False), source)
    for step in (_labels, _flags, _numbers, _words, _feedback):
        step(checked)
    return _in_order(checked).reset_index(drop=True)


def _labels(checked: Checked) -> None:
    table = checked.table
    if "subject" not in table:
        table.insert(0, "subject", 1)
    for name in LABELS:
        if name in table and name != "subject" and table[name].isna().all():
            del table[name]
        elif name in table:
            checked.refuse(table[name].isna(), name, "the cell is empty. Fill it on every row.")
    if "group" in table and (table.groupby("subject")["group"].nunique() > 1).any():
        # Numbers that restart in each group belong to different people.
        table["subject"] = table["group"].astype(str) + "/" + table["subject"].astype(str)


def _flags(checked: Checked) -> None:
    table = checked.table
    for name in FLAGS:
        if name in table and table[name].dtype != bool:
            truth = _spelling(table[name]).map(TRUTH)
            checked.refuse(truth.isna(), name, "{cell} is not true or false. Write 1 or 0.")
            table[name] = truth.astype(bool)


def _numbers(checked: Checked) -> None:
    table = checked.table
    for name in table.columns.intersection(NUMBERS):
        numbers = pd.to_numeric(table[name], errors="coerce").astype(float) + 0.0  # no -0.0
        wrong = table[name].notna() & ~np.isfinite(numbers)
        if name in RESPONSES:
            numbers = numbers.mask(wrong)
            wrong &= ~table.get("excluded_by_authors", np.False_)
        checked.refuse(wrong, name, "{cell} is not a number. Correct it, or leave the cell empty.")
        whole = name in ("trial", "cycle") and (numbers % 1 == 0).all()
        table[name] = numbers.astype(int) if whole else numbers
    if "trial" in table:
        checked.refuse(table["trial"].isna(), "trial", "the cell is empty. Number every trial.")


def _words(checked: Checked) -> None:
    table = checked.table
    if "trial_kind" not in table:
        table["trial_kind"] = pd.Categorical.from_codes(np.zeros(len(table), int), ["reach"])
    for name in table.columns.intersection(list(WORDS)):
        words = _spelling(table[name])
        wrong = ~words.isin([*WORDS[name], ""])
        if wrong.any():
            checked.refuse(wrong, name, unknown("value", words[wrong].iloc[0], WORDS[name]))
        table[name] = words.cat.set_categories(WORDS[name])
    checked.refuse(
        table["trial_kind"].isna(), "trial_kind", "the cell is empty. Write reach or the probe."
    )
    if "instr_strategy" in table:
        table["instr_strategy"] = table["instr_strategy"].fillna("unspecified")


def _spelling(column: pd.Series) -> pd.Series:
    """The column as lower-case categories, with "" for an empty cell."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    merged, words = pd.factorize(
        np.array(["" if pd.isna(value) else str(value).strip().lower() for value in values])
    )
    return pd.Series(pd.Categorical.from_codes(merged[codes], words), index=column.index)


def _feedback(checked: Checked) -> None:
    table = checked.table
    empty = pd.Series(np.nan, index=table.index)
    rotation, clamp = table.get("rotation", empty), table.get("clamp", empty)
    moved = table["trial_kind"].isin(MOVEMENTS)
    turned = rotation.fillna(0) != 0
    if "fb_mode" not in table:
        table["fb_mode"] = _implied_feedback(checked, moved, turned, clamp.notna())
    mode = table["fb_mode"] = table["fb_mode"].mask(~moved & table["fb_mode"].isna(), "none")
    checked.refuse(
        mode.isna(), "fb_mode", "the cell is empty. Write veridical, rotated, clamped or none."
    )
    for word, name, values in (("rotated", "rotation", rotation), ("clamped", "clamp", clamp)):
        checked.refuse(
            moved & (mode == word) & values.isna(),
            name,
            f"the trial is {word} but has no {name}. Give its angle, or correct fb_mode.",
        )
    checked.refuse(
        moved & (mode == "veridical") & turned,
        "rotation",
        "the feedback is veridical but the rotation is {cell}. Set fb_mode to rotated, or this to 0.",
    )


def _implied_feedback(
    checked: Checked, moved: pd.Series, turned: pd.Series, clamped: pd.Series
) -> pd.Categorical:
    table = checked.table
    checked.refuse(
        moved & turned & clamped,
        "clamp",
        "the trial has both a rotation and a clamp. Empty one, or add an fb_mode column.",
    )
    if "rotation" in table or "clamp" in table:
        checked.refuse(
            moved & ~clamped & table.get("rotation", table.get("clamp")).isna(),
            "rotation" if "rotation" in table else "clamp",
            "the cell is empty, which may mean a clamp, no feedback or true feedback. "
            "Fill it in, or add an fb_mode column.",
        )
    modes = WORDS["fb_mode"]
    codes = np.select(
        [~moved, clamped, turned],
        [modes.index("none"), modes.index("clamped"), modes.index("rotated")],
        modes.index("veridical"),
    )
    return pd.Categorical.from_codes(codes, modes)


def _in_order(checked: Checked) -> pd.DataFrame:
    table = checked.table
    person = pd.factorize(table["subject"])[0]
    if "trial" not in table:
        table.insert(1, "trial", table.groupby(person).cumcount().to_numpy() + 1)
    trial = table["trial"].to_numpy()
    if np.all((np.diff(person) > 0) | ((np.diff(person) == 0) & (np.diff(trial) > 0))):
        return table
    # A reach and its probe may share a number, and numbers may restart with each session.
    keys = pd.DataFrame({"person": person, "session": 0, "trial": trial})
    keys["kind"] = table["trial_kind"].cat.codes.to_numpy()
    if "session" in table:
        restarts = keys.duplicated().groupby(person).transform("any")
        numbered = pd.api.types.is_numeric_dtype(table["session"])
        keys["session"] = pd.factorize(table["session"], sort=numbered)[0] * restarts
    checked.refuse(
        keys.duplicated(),
        "trial",
        "trial {cell} appears twice. Remove the duplicate; or, if the numbers restart, add the "
        "group or session column that tells the runs apart.",
    )
    return table.iloc[np.lexsort((trial, keys["session"], person))]
