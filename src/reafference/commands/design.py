from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.commands.choosing import chosen_model


def design(
    schedules: Annotated[list[Path], Argument(help="The candidate schedules, a file each.")],
    model: common.Models = None,
    out: common.Out = Path("design"),
    preset: common.Preset = None,
    params: common.Params = None,
    set_: common.Set = None,
    difference: Annotated[
        list[str] | None,
        Option(help="A difference between two groups to detect.", metavar="NAME=CHANGE"),
    ] = None,
    spread: Annotated[
        list[str] | None,
        Option(
            help="That parameter's SD between people. [default: from --params]", metavar="NAME=SD"
        ),
    ] = None,
    power: Annotated[float, Option(help="The probability of detecting it.")] = 0.8,
    formula: common.Formula = None,
    vary: common.Vary = None,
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
    """Rank schedules before running them, and say how many people a difference needs."""
    from reafference.report.design_report import plan_verdict

    plan = rf.design(
        [chosen_model(text) for text in model or []],
        schedules,
        params,
        difference=common.assignments("--difference", difference),
        spread=common.assignments("--spread", spread),
        power=power,
        seed=seed,
        out=out,
        figures=figures,
        preset=preset,
        values=common.assignments("--set", set_),
        reading=common.reading(column),
        formula=formula or None,
        vary=common.varying(vary),
        fix=common.assignments("--fix", fix),
        bounds=common.ranges(bound),
        free=free or None,
        targets=targets,
        jobs=scheduler or jobs,
    )
    common.show([*plan_verdict(plan, power), repr(plan)], out)
