"""A model as one table needs it: with that table's cues, unit or targets."""

from collections.abc import Sequence

import pandas as pd

from reafference.errors import InputError
from reafference.models.catalogue import MODELS
from reafference.spec.edit_detection import until_edited
from reafference.spec.model import Model
from reafference.trials.columns import HOLDS, kind_of
from reafference.trials.cue_design import design_of


@until_edited
def _generalised(model: Model) -> Model:
    if not model.across_targets:
        raise InputError(f"{model.name} has no account of generalisation. Pool the targets.")
    return model.across_targets(model)


def shaped(
    model: Model, table: pd.DataFrame, responses: Sequence[str] | None, targets: str | None
) -> Model:
    model, kind = model.declared, kind_of(table)
    if kind != model.table:
        suited = [name for name, other in MODELS.items() if other.table == kind]
        raise InputError(
            f"{model.name} is a model of {HOLDS[model.table]}, but the table's columns are those "
            f"of {HOLDS[kind]}. Models of those include {', '.join(suited[:4])}."
        )
    if "target_angle" not in model.columns and targets not in (None, "pooled"):
        raise InputError(f"Only reaches have targets. Leave out targets={targets!r}.")
    if targets == "generalise":
        if "target_angle" not in table or table["target_angle"].isna().all():
            raise InputError(
                "Generalisation needs a target_angle column. Add it, or pool the targets."
            )
        return _generalised(model)
    return model.on_design(design_of(table, responses)) if model.on_design else model
