"""From a schedule's file and parameters to a file of simulated trials."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reafference.errors import InputError
from reafference.files import PathLike, as_csv, check_outputs
from reafference.inference.dataset import Dataset
from reafference.inference.formulas.parsing import Formulas
from reafference.inference.formulas.varying import Vary, by_row
from reafference.inference.simulation import simulate
from reafference.models import catalogue
from reafference.options import check_options
from reafference.outputs import Outputs
from reafference.spec.model import Model
from reafference.trials.schedules import two_day_schedule
from reafference.workflows.analysing import read_for
from reafference.workflows.parameter_files import layered, targets_of


def write_simulation(
    model: str | Model,
    schedule: PathLike | None = None,
    out: PathLike = "simulated",
    *,
    values: Mapping[str, Any] | None = None,
    preset: str | None = None,
    params: PathLike | None = None,
    formula: Formulas | None = None,
    vary: Vary | None = None,
    reading: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Path:
    """Simulate people on the schedule in a file, and write their trial table.

    Parameters come from `preset`, then `params`, then `values`, each overriding the one before.

    Args:
        model: A built-in model's name, or a model.
        schedule: The file of a schedule or of a trial table, or a study file. By default, the
            demo's two-day schedule.
        out: A .csv file, or a folder to hold trials.csv. A table of real people is never replaced.
        values: Parameter values for everyone, by name.
        preset: The name of one of the model's published parameter sets.
        params: The file of a table with a row for each subject, such as a fits.csv.
        formula: What parameters depend on, as for `rf.simulate`.
        vary: The columns by which parameters differ, as for `rf.fit`.
        reading: Settings with which `rf.read` reads the schedule, such as `columns`.
        **settings: Options of `rf.simulate`: `subjects`, `seed`, `targets` and `noise`.

    Returns:
        The path of the table that was written.
    """
    check_options(simulate, settings)
    model = catalogue.get_model(model)
    path = Path(out) if Path(out).suffix.lower() == ".csv" else Path(out, "trials.csv")
    plan = two_day_schedule() if schedule is None else read_for([model], schedule, reading)
    if "subject" in plan and (plan["subject"] == 1).all():  # as when a file names nobody
        plan = plan.drop(columns="subject")
    check_outputs([path], map(Path, [*plan.attrs.get("sources", []), *filter(None, [params])]))

    spare_real_trials(path)
    model = by_row(Dataset(model, plan), vary, formula) if vary or formula else model
    given = layered(Dataset(model, plan).model, preset, params, values or {})
    settings["targets"] = settings.get("targets") or targets_of(given)
    # Only the table itself can show that a file already there is the same, and it is quickly made.
    Outputs(path.parent).write({path.name: as_csv(simulate(model, plan, given, **settings))})
    return path


def spare_real_trials(path: Path) -> None:
    """A clean table of real people is ours too, but simulated people must not take its place."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if b"simulated" not in file.readline(100_000).strip().split(b","):
                raise InputError(
                    f"{path} holds other data, which would be lost. Choose another --out."
                )
