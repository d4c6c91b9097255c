"""The design of a localisation or arm table: its cues, reliabilities, buttons and unit."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names
from reafference.trials.cells import label
from reafference.trials.columns import kind_of, responses_of, stimuli_of
from reafference.trials.design_records import BLANK, Cue, Design
from reafference.trials.person_arrays import counted
from reafference.trials.runs import Array

MOST_CUES, MOST_LEVELS, MOST_BUTTONS = 12, 20, 100


def design_of(table: pd.DataFrame, responses: Sequence[str] | None = None) -> Design:
    if kind_of(table) == "arm":
        # A net force is above zero. So a null or resistive one shows that these are loads.
        force = table.get("force", pd.Series([0]))
        return Design(
            unit=table.attrs.get("unit", ""), loads=force.nunique() * bool(force.min() <= 0)
        )
    names = sorted(name.removeprefix("cue_") for name in stimuli_of(table))
    if len(names) > MOST_CUES:
        raise InputError(f"The table has {len(names)} cue_ columns, over the limit of {MOST_CUES}.")
    held = [
        name for name in responses or responses_of(table) if name in table and table[name].count()
    ]
    return Design(
        tuple(Cue(name, _levels(table, name)) for name in names),
        pointing=not held or any(name.startswith("report") for name in held),
        buttons=_buttons(table),
    )


def _buttons(table: pd.DataFrame) -> tuple[float, ...]:
    """The positions that the `buttons` column lists.

    They are never guessed: nobody may have pressed the outer ones, and pointing may be rounded.
    """
    reports = {n: counted(table, n).dropna() for n in responses_of(table) if n.startswith("report")}
    lists = table["buttons"].dropna().unique() if "buttons" in table else []
    if not len(lists):
        return ()
    try:
        (listed,) = lists
        buttons = np.unique(np.array(re.findall(r"[^\s,;\[\]()]+", str(listed)), float))
    except ValueError:
        buttons = np.empty(0)
    if not (2 <= len(buttons) <= MOST_BUTTONS and np.isfinite(buttons).all()):
        raise InputError(
            f"Column 'buttons' must list the same 2 to {MOST_BUTTONS} positions on every row, as "
            f"in '-10 0 10', but holds {', '.join(repr(str(each)[:40]) for each in lists[:2])}. "
            "Fit trials with different buttons separately, or rename the column."
        )
    for name, values in reports.items():
        pressed = np.interp(values, buttons, range(len(buttons))).round().astype(int)
        for row in values.index[(values - buttons[pressed]).abs() > np.diff(buttons).min() / 20]:
            raise InputError(
                f"Subject {table['subject'][row]}, trial {table['trial'][row]}: {name} is "
                f"{values[row]:g}, which is not among the buttons. Add it to them, or correct it."
            )
    return tuple(buttons.tolist())


def _levels(table: pd.DataFrame, cue: str) -> tuple[tuple[float, str], ...]:
    """The reliabilities at which a cue was shown, by the codes that `people` gives them."""
    column = f"reliability_{cue}"
    if column not in table:
        return ()
    shown = table.loc[table[f"cue_{cue}"].notna(), column].drop_duplicates()
    if shown.isna().all():
        return ()
    if len(shown) > MOST_LEVELS:
        raise InputError(
            f"Column {column!r} has {len(shown)} levels, over the limit of {MOST_LEVELS}: each "
            "gets its own SD. Round or bin it."
        )
    codes = shown.cat.codes if shown.dtype == "category" else shown.fillna(BLANK)
    labels = ("blank" if pd.isna(value) else label(value) for value in shown)
    return tuple(sorted(zip(map(float, codes), labels, strict=True)))


def asked_on(plan: pd.DataFrame, response: str, each_cue: bool) -> Array:
    """The rows that ask for a response. A reach's kind says so; a localisation trial's does not.

    Where nothing says what was asked of a pair of cues, it is `each_cue`, or else both as one.
    """
    if kind_of(plan) != "localisation":
        return np.ones(len(plan), bool)
    if plan[responses_of(plan)].notna().any(axis=None):
        return plan.reindex(columns=[response])[response].notna().to_numpy()
    if "asked" in plan:
        cues = ("cue", *stimuli_of(plan))
        known = ["same", *(f"{kind}{cue[3:]}" for kind in ("report", "right") for cue in cues)]
        lists = {
            each: str(each).replace("+", " ").split() for each in plan["asked"].dropna().unique()
        }
        check_names("response in column 'asked'", chain(*lists.values()), known)
        return plan["asked"].isin([each for each in lists if response in lists[each]]).to_numpy()
    if each_cue:
        return np.full(len(plan), response.startswith("report_"))
    shown = plan[stimuli_of(plan)].notna()
    alone = "report" + shown.idxmax(axis=1).str.removeprefix("cue")
    return (alone.where(shown.sum(axis=1) == 1, "report") == response).to_numpy(bool)
