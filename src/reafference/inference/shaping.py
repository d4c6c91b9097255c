"""A model as one table needs it: with that table's cues, unit or targets."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.models.catalogue import USUAL
from reafference.spec.generalisation import generalised
from reafference.spec.learner import Learner
from reafference.spec.model import Cue, Design, Model
from reafference.spec.observer import Observer
from reafference.spec.senses import BLANK
from reafference.trials.cells import label
from reafference.trials.columns import kind_of, responses_of, stimuli_of
from reafference.trials.person_arrays import counted

MOST_CUES, MOST_LEVELS, MOST_BUTTONS = 12, 20, 100
HOLDS = {
    "reach": "reaches",
    "localisation": "localisation trials",
    "arm": "arm movements in the dark",
}


def shaped(
    model: Model, table: pd.DataFrame, responses: Sequence[str] | None, targets: str | None
) -> Model:
    model, kind = model.declared, kind_of(table)
    if kind != model.table:
        raise InputError(
            f"{model.name} is a model of {HOLDS[model.table]}, but the table's columns are those "
            f"of {HOLDS[kind]}. Models of those include {', '.join(USUAL[kind])}."
        )
    if kind != "reach" and targets not in (None, "pooled"):
        raise InputError(f"Only reaches have targets. Leave out targets={targets!r}.")
    if targets == "generalise" and isinstance(model, Learner):
        if "target_angle" not in table or table["target_angle"].isna().all():
            raise InputError(
                "Generalisation needs a target_angle column. Add it, or pool the targets."
            )
        return generalised(model)
    if not model.on_design:
        return model
    design = design_of(table, responses)
    if design.buttons and not isinstance(model, Observer):
        raise InputError(
            f"{model.name} has no account of buttons. To treat the reports as pointing, in every "
            "model that you compare, drop the table's `buttons` column."
        )
    return model.on_design(design)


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
