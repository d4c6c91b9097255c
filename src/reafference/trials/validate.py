"""Check a trial table and put it in standard form, without changing what it says."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reafference.errors import InputError, unknown
from reafference.trials.columns import (
    CUE_RESPONSES,
    FLAGS,
    LABELS,
    MOVEMENTS,
    ORIGIN,
    WORDS,
    kind_of,
    numbers_of,
    outlier_column,
    responses_of,
    stimuli_of,
)
from reafference.trials.runs import count, count_within

TRUTH = {"true": True, "1": True, "1.0": True, "yes": True}
TRUTH |= {"false": False, "0": False, "0.0": False, "no": False, "": False}


@dataclass
class Checked:
    """A table on its way through the checks. Its index holds the row numbers that errors name."""

    table: pd.DataFrame
    source: str
    theirs: dict[str, str] = field(default_factory=dict)  # what the file calls our columns
    partial_feedback: bool = False  # rules set some of fb_mode, and the rest is to be implied
    keep: list[str] = field(default_factory=list)  # the lab's columns that are never interpreted

    def refuse(self, wrong: ArrayLike, column: str, problem: str) -> None:
        """Stop at the first row where `wrong` holds. `problem` may mention the cell as {cell}."""
        rows = np.flatnonzero(wrong)
        if not rows.size:
            return
        row = self.table.iloc[rows[:1]].astype(object).iloc[0]
        place, subject = f"{row.get(ORIGIN, self.source)}, row {row.name}", row.get("subject")
        if pd.notna(subject):
            place += f" (subject {repr(str(subject))[1:-1]})"
        theirs = self.theirs.get(column, column)
        named = repr(column) if theirs == column else f"{theirs!r} ({column})"
        problem = problem.replace("{cell}", repr(str(row.get(column)).removesuffix(".0")))
        others = count(rows.size - 1, "more row has", "more rows have")
        more = f" {others} this problem." if rows.size > 1 else ""
        raise InputError(f"{place}, column {named}: {problem}{more}")


def validate(table: pd.DataFrame, source: str = "The table") -> pd.DataFrame:
    """Return `table` with standard types and defaults, each person's rows together and in order."""
    return validate_rows(table, source).reset_index(drop=True)


def validate_rows(table: pd.DataFrame, source: str = "The table") -> pd.DataFrame:
    """As `validate`, but each row keeps its label."""
    checked = Checked(table.copy(deep=False), source)
    check_cells(checked)
    put_in_order(checked)
    return checked.table


def check_columns(table: pd.DataFrame, source: str) -> None:
    if table.empty:
        raise InputError(f"{source} has no trials.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{source} has two columns named {twice!r}. Rename or remove one.")


def check_cells(checked: Checked) -> None:
    """Validate in place, keeping the row numbers for later checks to name."""
    check_columns(checked.table, checked.source)
    particular = {"reach": (_words, _feedback, _loads), "localisation": (_cues,), "arm": (_arm,)}
    for step in (_labels, _flags, _numbers, *particular[kind_of(checked.table)]):
        step(checked)


def _labels(checked: Checked) -> None:
    table = checked.table
    if "subject" not in table:
        table.insert(0, "subject", 1)
    for name in LABELS:
        if name in table and name != "subject" and table[name].isna().all():
            del table[name]
        elif name in table:
            checked.refuse(
                table[name].isna(),
                name,
                "the cell is empty. Fill it on every row, and delete rows of units or notes.",
            )
    if "group" in table:
        person, group = pd.factorize(table["subject"])[0], pd.factorize(table["group"])[0]
        one_each = np.empty(person.max() + 1, int)
        one_each[person] = group
        if (one_each[person] != group).any():
            # Numbers that restart in each group belong to different people.
            table["subject"] = table["group"].astype(str) + "/" + table["subject"].astype(str)


def _flags(checked: Checked) -> None:
    table = checked.table
    for name in (*FLAGS, *map(outlier_column, responses_of(table))):
        if name in table and table[name].dtype != bool:
            truth = _spelling(table[name]).map(TRUTH)
            checked.refuse(
                truth.isna(), name, "{cell} is not true or false. Write 1 or 0, or use `recode`."
            )
            table[name] = truth.astype(bool)


def _numbers(checked: Checked) -> None:
    table = checked.table
    responses = responses_of(table)
    for name in numbers_of(table):
        column = table[name]
        if name in ("trial", "cycle") and column.dtype == np.int64:
            continue
        if column.dtype.kind not in "biuf":  # as objects, dates do not pass for numbers
            column = pd.to_numeric(column.astype(object), errors="coerce")
        numbers = column.astype(float) + 0.0  # no -0.0
        wrong = table[name].notna() & ~np.isfinite(numbers)
        if name in responses:
            numbers = numbers.mask(wrong)
            wrong &= ~table.get("excluded_by_authors", np.False_)
        checked.refuse(
            wrong,
            name,
            "{cell} is not a number. Write it like -1234.5, leave the cell empty, or delete the "
            "row if it holds units or notes.",
        )
        whole = name in ("trial", "cycle") and ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        table[name] = numbers.astype(np.int64) if whole else numbers
    if "trial" in table:
        checked.refuse(table["trial"].isna(), "trial", "the cell is empty. Number every trial.")


def _words(checked: Checked) -> None:
    table = checked.table
    if "trial_kind" not in table:
        table["trial_kind"] = pd.Categorical.from_codes(np.zeros(len(table), np.int8), ["reach"])
    for name in table.columns.intersection(list(WORDS)):
        column = table[name]
        if column.dtype == "category" and tuple(column.cat.categories) == WORDS[name]:
            continue
        words = _spelling(column)
        wrong = ~words.isin([*WORDS[name], ""])
        if wrong.any():
            problem = unknown("value", words[wrong].iloc[0].removesuffix(".0"), WORDS[name])
            checked.refuse(wrong, name, f"{problem} The setting `recode` translates a lab's codes.")
        table[name] = words.cat.set_categories(WORDS[name])
    checked.refuse(
        table["trial_kind"].isna(), "trial_kind", "the cell is empty. Write reach or the probe."
    )
    if "instr_strategy" in table:
        table["instr_strategy"] = table["instr_strategy"].fillna("unspecified")


def _spelling(column: pd.Series) -> pd.Series:
    """The column as lower-case categories, with "" for an empty cell."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    spelled = ["" if pd.isna(value) else str(value).strip().lower() for value in values]
    merged, words = pd.factorize(np.array(spelled))
    return pd.Series(pd.Categorical.from_codes(merged[codes], words), index=column.index)


def _feedback(checked: Checked) -> None:
    table = checked.table
    empty = pd.Series(np.nan, index=table.index)
    rotation, clamp = table.get("rotation", empty), table.get("clamp", empty)
    moved = table["trial_kind"].isin(MOVEMENTS)
    rotated = rotation.fillna(0) != 0
    if "fb_mode" not in table or checked.partial_feedback:
        table["fb_mode"] = _implied_feedback(checked, moved, rotated, clamp.notna())
    mode = table["fb_mode"]
    if mode.hasnans:
        mode = mode.mask(mode.isna() & ~moved, "none")
        lost = table["trial_kind"] == "missing"
        mode = table["fb_mode"] = mode.mask(mode.isna() & lost, "unknown")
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
        moved & (mode == "veridical") & rotated,
        "rotation",
        "the feedback is veridical but the rotation is {cell}. Set fb_mode to rotated, or this "
        "to 0.",
    )


def _implied_feedback(
    checked: Checked, moved: pd.Series, rotated: pd.Series, clamped: pd.Series
) -> pd.Categorical:
    table, modes = checked.table, WORDS["fb_mode"]
    given = table["fb_mode"].cat.codes.to_numpy() if "fb_mode" in table else np.full(len(table), -1)
    unstated = moved & (given < 0)
    checked.refuse(
        unstated & rotated & clamped,
        "clamp",
        "the trial has both a rotation and a clamp. Empty one, or add an fb_mode column. If this "
        'column is only a flag, set ignore = ["clamp"] and add a rule for where it is 1.',
    )
    blank = np.zeros(len(table), bool)
    if "rotation" in table or "clamp" in table:
        name = "rotation" if "rotation" in table else "clamp"
        blank = unstated & ~clamped & table[name].isna()
        theirs = checked.theirs.get(name)
        where = f'where = {{ "{theirs}" = "" }}' if theirs else "these `trials`"
        checked.refuse(
            blank & (table["trial_kind"] == "reach"),
            name,
            "the cell is empty, which may mean a clamp, no feedback or true feedback. Fill it in, "
            f"add an fb_mode column, or add a rule with {where} and set = {{ clamp = 0 }}, "
            '{ fb_mode = "none" } or { rotation = 0 }.',
        )
    implied = {"none": ~moved, "unknown": blank, "clamped": clamped, "rotated": rotated}
    codes = np.select(
        [given >= 0, *implied.values()],
        [given, *map(modes.index, implied)],
        modes.index("veridical"),
    )
    return pd.Categorical.from_codes(codes, modes)


def _loads(checked: Checked) -> None:
    """An empty force or shift may be one that was lost. An empty `target_jump` means no jump."""
    table = checked.table
    for name in table.columns.intersection(["force", "proprio_shift"]):
        if table[name].hasnans:
            free = (table["trial_kind"] == "reach") & (table["fb_mode"] != "channel")
            checked.refuse(
                free & table[name].isna(),
                name,
                f"the cell is empty. Write 0 where there was none, or set recode.{name} = "
                '{ "" = 0 }.',
            )
            table[name] = table[name].fillna(0)


def _cues(checked: Checked) -> None:
    table = checked.table
    shown = table[stimuli_of(table)].notna()
    checked.refuse(
        ~shown.any(axis=1), shown.columns[0], "no cue was shown. Give a position, or drop the row."
    )
    levels = [name for name in map(str, table) if name.startswith("reliability_")]
    for name in (*levels, *responses_of(table)):
        given = table[name].notna()
        cue = f"cue_{name.partition('_')[2]}"
        if "_" in name and cue not in table:
            raise InputError(
                f"{checked.source} has a column {name!r} but no {cue!r}. Name the cue's column, "
                f'or set ignore = ["{name}"].'
            )
        if name in levels and table[name].dtype.kind not in "biuf":
            table[name] = table[name].astype("category")
        elif name.startswith(CUE_RESPONSES):
            checked.refuse(
                given & ~shown[cue], name, f"there is a response, but {cue} is empty. Correct one."
            )
        elif name == "same":
            checked.refuse(
                given & (shown.sum(axis=1) < 2), name, "only one cue was shown. Empty the cell."
            )
        if name.partition("_")[0] in ("right", "same"):
            checked.refuse(
                given & ~table[name].isin([0, 1]) & ~table.get("excluded_by_authors", np.False_),
                name,
                f"{{cell}} is not 0 or 1. Say which code means what with recode.{name}.",
            )


def _arm(checked: Checked) -> None:
    table = checked.table
    checked.refuse(
        ~(table["duration"] >= 0), "duration", "{cell} is not a duration. Give it on every row."
    )
    if "force" in table:
        checked.refuse(
            table["force"].isna(), "force", "the cell is empty. Write 0 where there was none."
        )


def is_ranked(column: pd.Series) -> bool:
    """Whether a column's values have an order of their own, which words do not."""
    return pd.api.types.is_numeric_dtype(column) or bool(getattr(column.dtype, "ordered", False))


def trial_keys(table: pd.DataFrame) -> pd.DataFrame:
    """What tells trials apart. A reach and its probe may share a number."""
    kind = np.zeros(len(table), np.int8)
    if "trial_kind" in table:
        codes, kinds = pd.factorize(
            table["trial_kind"], sort=table["trial_kind"].dtype == "category"
        )
        kind = np.where(kinds.isin(MOVEMENTS), 0, np.arange(1, len(kinds) + 1)).astype(np.int8)[
            codes
        ]
    person = pd.factorize(table["subject"])[0] if "subject" in table else 0
    keys = {"person": person, "trial": table["trial"].to_numpy(), "kind": kind}
    return pd.DataFrame(keys, copy=False)


def is_in_order(keys: pd.DataFrame) -> bool:
    person, trial, kind = (np.diff(keys[name]) for name in ("person", "trial", "kind"))
    return bool(np.all((person > 0) | (person == 0) & ((trial > 0) | (trial == 0) & (kind > 0))))


def put_in_order(checked: Checked) -> None:
    """Sort each person's rows by their numbers, which may restart with each session."""
    table = checked.table
    if "trial" not in table:
        rows = np.arange(len(table))
        if "session" in table and is_ranked(table["session"]):
            rows = np.argsort(pd.factorize(table["session"], sort=True)[0], kind="stable")
        trial = np.empty(len(table), np.int64)
        trial[rows] = count_within(pd.factorize(table["subject"])[0][rows]) + 1
        table.insert(1, "trial", trial)
    keys = trial_keys(table)
    if is_in_order(keys):
        return
    person, trial, keys["session"] = keys["person"].to_numpy(), keys["trial"].to_numpy(), 0
    if "session" in table:
        restarts = keys.duplicated().groupby(person).transform("any")
        session = table["session"]
        ranked = is_ranked(session)
        # Named sessions follow each person's own rows, since their order may be counterbalanced.
        names = session if ranked else pd.MultiIndex.from_arrays([person, session])
        keys["session"] = pd.factorize(names, sort=ranked)[0] * restarts
        checked.refuse(
            (keys["session"].groupby(person).diff() < 0) & (not ranked),
            "session",
            "{cell} comes back after another session, so the order of the sessions is unknown. "
            "Number them, or list them in order, as in order.session = [...].",
        )
    checked.refuse(
        keys.duplicated(),
        "trial",
        "trial {cell} appears twice. Remove the duplicate. If these are different people or days, "
        "name the subject, group or session column that tells them apart. If the numbers restart "
        f'in each block, set ignore = ["{checked.theirs.get("trial", "trial")}"] to use the order '
        "of the rows.",
    )
    checked.table = table.iloc[np.lexsort((trial, keys["session"], person))]
