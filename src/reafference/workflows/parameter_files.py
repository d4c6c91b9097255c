"""Parameter values as the commands take them: a preset, a file or table, and single values."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from reafference.errors import InputError
from reafference.inference.parameter_values import LABELS, STATISTICS
from reafference.models import catalogue
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.trials.cells import as_labels, as_numbers, tidied
from reafference.trials.formats.load import load
from reafference.trials.formats.request import Request
from reafference.trials.reading.layout import find
from reafference.trials.reading.limits import check_file
from reafference.trials.validate import Checked


def layered(model: Model, preset: str | None, params: Any, values: Mapping[str, Any]) -> Any:
    """A dict or a table: the preset, then `params`, then `values`, each overriding the one before.

    `params` is a dict, a table with a row for each subject, or the file of one.
    """
    published = catalogue.preset(model.declared, preset) if preset else {}

    def replaced(name: str) -> bool:
        return stem_of(name) in values

    if params is None or isinstance(params, Mapping | pd.Series):
        given = {**published, **dict({} if params is None else params)}
        return {k: v for k, v in given.items() if not replaced(k)} | dict(values)
    if isinstance(params, pd.DataFrame):
        table = _own_rows(params, model, "The parameter table")
    else:
        table = _parameter_table(Path(params), model)
    table = table.drop(columns=list(filter(replaced, table))).assign(**values)
    for name in table.dropna(axis=1, how="all"):
        if (stem := stem_of(name)) != name and stem in model.parameters:
            # A schedule may have several columns with these levels, so none is guessed.
            raise InputError(
                f"The table has {name}, but does not say by which column {stem} varied. To "
                f"simulate or recover, repeat the fit's --vary, as in --vary {stem}=session. To "
                f"design, give its result.json. Or set one value with --set {stem}=VALUE."
            )
    return table.assign(**{k: v for k, v in published.items() if k not in table})


def _own_rows(table: pd.DataFrame, model: Model, source: object) -> pd.DataFrame:
    """From a table of fits, this model's rows for the largest set of responses."""
    if "model" in table:
        table = table[table["model"] == model.name]
    if "responses" in table and len(table):
        table = table[table["responses"] == max(table["responses"], key=len)]
    if table.empty:
        raise InputError(f"{source} has no rows for {model.name}. Choose the model that it holds.")
    return table


def _parameter_table(path: Path, model: Model) -> pd.DataFrame:
    check_file(path)
    known = (*model.parameters, *STATISTICS, *LABELS, "subject")
    table, *_ = load(path, Request(columns=known), str(path)).values()
    table = table.rename(columns=str.strip).rename(columns=lambda name: find(name, known) or name)
    table = _own_rows(table.apply(tidied).dropna(how="all"), model, path)
    if "subject" not in table:
        table["subject"] = range(1, len(table) + 1)
    Checked(table, str(path)).refuse(
        table["subject"].isna(), "subject", "the cell is empty. Name the person."
    )
    numbers = table.drop(columns="subject").apply(as_numbers).dropna(axis=1, how="all")
    return numbers.assign(subject=as_labels(table["subject"]).tolist())


def targets_of(params: Any) -> str | None:
    """How a table of fits treated the targets, if it says, and if that was the same for all."""
    if not isinstance(params, pd.DataFrame) or "targets" not in params:
        return None
    way = params["targets"].iloc[0]
    return None if way == "by person" else way
