"""From a schedule's file and parameters to a file of simulated trials."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from reafference.errors import InputError
from reafference.files import PathLike, as_csv, check_outputs, write_files
from reafference.inference.sample import Sample
from reafference.inference.simulation import simulate
from reafference.inference.values import LABELS, STATISTICS
from reafference.models import catalogue
from reafference.models.model import Model
from reafference.trials.cells import as_labels, as_numbers, tidied
from reafference.trials.columns import letters
from reafference.trials.formats.load import load
from reafference.trials.formats.request import Request
from reafference.trials.limits import check_file
from reafference.trials.read import read
from reafference.trials.schedules import two_day_schedule
from reafference.trials.validate import Checked


def write_simulation(
    model: str | Model,
    schedule: PathLike | None,
    out: PathLike,
    *,
    values: Mapping[str, Any] | None = None,
    preset: str | None = None,
    params: PathLike | None = None,
    reading: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Path:
    """Simulate on the schedule in a file, or on the demo's, and return the path that was written.

    Parameters come from a `preset`, then a file of `params` by subject, then `values`, each
    overriding the one before. Other `settings` are those of `rf.simulate`.
    """
    model = catalogue.get_model(model)
    path = Path(out) if Path(out).suffix.lower() == ".csv" else Path(out, "trials.csv")
    plan = two_day_schedule() if schedule is None else read(schedule, **(reading or {}))
    if "subject" in plan and (plan["subject"] == 1).all():  # as when a file names nobody
        plan = plan.drop(columns="subject")
    check_outputs([path], map(Path, [*plan.attrs.get("sources", []), *filter(None, [params])]))
    if path.exists() and not _is_simulated(path):
        raise InputError(f"{path} holds other data, which would be lost. Choose another --out.")

    published = catalogue.preset(model, preset) if preset else {}
    given: Any = {**published, **(values or {})}
    if params is not None:
        table = _parameter_table(Path(params), Sample(model, plan).model)
        if "targets" in table and not settings.get("targets"):
            settings["targets"] = {"by person": None}.get(way := table["targets"].iloc[0], way)
        replaced = [name for name in table if name.partition("[")[0] in (values or {})]
        table = table.drop(columns=replaced).assign(**values or {})
        given = table.assign(**{k: v for k, v in published.items() if k not in table})
    write_files({path: as_csv(simulate(model, plan, given, **settings))})
    return path


def _is_simulated(path: Path) -> bool:
    with path.open("rb") as file:
        return b"simulated" in file.readline(100_000).strip().split(b",")


def _parameter_table(path: Path, model: Model) -> pd.DataFrame:
    """A row for each subject. From a fits.csv, those of this model's fullest fit."""
    check_file(path)
    known = {letters(name): name for name in (*model.parameters, *STATISTICS, *LABELS, "subject")}
    table, *_ = load(path, Request(columns=tuple(known.values())), str(path)).values()
    table = table.rename(columns=lambda name: known.get(letters(name), str(name).strip()))
    table = table.apply(tidied).dropna(how="all")
    if "model" in table:
        table = table[table["model"] == model.name]
    if "responses" in table and len(table):
        table = table[table["responses"] == max(table["responses"], key=len)]
    if table.empty:
        raise InputError(f"{path} has no rows for {model.name}. Choose the model that it holds.")
    if "subject" not in table:
        table["subject"] = range(1, len(table) + 1)
    Checked(table, str(path)).refuse(
        table["subject"].isna(), "subject", "the cell is empty. Name the person."
    )
    numbers = table.drop(columns="subject").apply(as_numbers).dropna(axis=1, how="all")
    return numbers.assign(subject=as_labels(table["subject"]).tolist())
