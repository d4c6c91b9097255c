from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.commands.choosing import chosen_model

Destination = Annotated[Path, Option(help="A .csv file, or a folder to hold trials.csv.")]


def simulate(
    model: Annotated[
        str, Option(help="The model to simulate, or my_model.py:name.", metavar="NAME")
    ],
    schedule: Annotated[
        Path | None, Argument(help="A schedule, trial table or study file. [default: the demo's]")
    ] = None,
    out: Destination = Path("simulated"),
    preset: common.Preset = None,
    params: common.Params = None,
    set_: common.Set = None,
    formula: common.Formula = None,
    vary: common.Vary = None,
    subjects: Annotated[
        int | None, Option(help="How many people to simulate. [default: 1]")
    ] = None,
    seed: common.Seed = 0,
    targets: common.Targets = None,
    noise: Annotated[bool, Option(help="Without noise, every random draw is at its mean.")] = True,
    column: common.Column = None,
) -> None:
    """Simulate people on a schedule, and write their trial table."""
    written = rf.write_simulation(
        chosen_model(model),
        schedule,
        out,
        values=common.assignments("--set", set_),
        preset=preset,
        params=params,
        formula=formula or None,
        vary=common.varying(vary),
        reading=common.reading(column, "keep"),
        subjects=subjects,
        seed=seed,
        targets=targets,
        noise=noise,
    )
    print(f"Simulated trials: {written}")
