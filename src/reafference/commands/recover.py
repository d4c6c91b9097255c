from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.commands.choosing import chosen_model


def recover(
    source: Annotated[
        Path, Argument(help="A result.json, a table of trials to fit first, or a schedule.")
    ],
    model: common.Models = None,
    out: common.Out = Path("recovery"),
    subjects: Annotated[int, Option(help="People to simulate from each model.")] = 100,
    preset: common.Preset = None,
    params: common.Params = None,
    set_: common.Set = None,
    method: Annotated[str | None, Option(help="How to fit. [default: ml]", metavar="HOW")] = None,
    fix: common.Fix = None,
    bound: common.Bound = None,
    free: common.Free = None,
    targets: common.Targets = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    figures: common.Figures = None,
    column: common.Column = None,
) -> None:
    """Simulate each model on your schedule, and see if its parameters and identity come back."""
    from reafference.report.recovery_report import recovery_verdict

    recovery = rf.recover(
        [chosen_model(text) for text in model or []],
        source,
        params,
        subjects=subjects,
        seed=seed,
        out=out,
        figures=figures,
        preset=preset,
        values=common.assignments("--set", set_),
        reading={"columns": common.column_names(column)},
        method=method,
        fix=common.assignments("--fix", fix),
        bounds=common.ranges(bound),
        free=free or None,
        targets=targets,
        jobs=scheduler or jobs,
    )
    shares = recovery.confusion.to_string(na_rep="", float_format="{:.0%}".format)
    common.show([*recovery_verdict(recovery), shares], out)
