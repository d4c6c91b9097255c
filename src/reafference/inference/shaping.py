"""A model as one table needs it: with that table's cues, unit or targets."""

from collections.abc import Sequence

import pandas as pd

from reafference.errors import InputError
from reafference.models.catalogue import USUAL
from reafference.models.generalisation import generalised
from reafference.models.learner import Learner
from reafference.models.model import Cue, Design, Model
from reafference.models.senses import BLANK
from reafference.trials.cells import label
from reafference.trials.columns import kind_of, responses_of, stimuli_of

MOST_CUES, MOST_LEVELS = 12, 20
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
    return model.on_design(design_of(table, responses)) if model.on_design else model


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
    sides_only = any(r.startswith("right") for r in held) and not any(
        r.startswith("report") for r in held
    )
    return Design(tuple(Cue(name, _levels(table, name)) for name in names), pointing=not sides_only)


def _levels(table: pd.DataFrame, cue: str) -> tuple[tuple[float, str], ...]:
    """The reliabilities at which a cue was shown, by the codes that `people` gives them."""
    column = f"reliability_{cue}"
    shown = (
        table.loc[table[f"cue_{cue}"].notna(), column].drop_duplicates()
        if column in table
        else None
    )
    if shown is None or shown.isna().all():
        return ()
    if len(shown) > MOST_LEVELS:
        raise InputError(
            f"Column {column!r} has {len(shown)} levels, over the limit of {MOST_LEVELS}: each "
            "gets its own SD. Round or bin it."
        )
    codes = shown.cat.codes if shown.dtype == "category" else shown.fillna(BLANK)
    labels = ("blank" if pd.isna(value) else label(value) for value in shown)
    return tuple(sorted(zip(map(float, codes), labels, strict=True)))
