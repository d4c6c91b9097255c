from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.commands.choosing import chosen_model


def recover(
    schedule: Annotated[
        Path, Argument(help="A schedule, a table of trials to fit first, or a result.json.")
    ],
    model: common.Models = None,
    out: common.Out = Path("recovery"),
    subjects: Annotated[int, Option(help="People to simulate from each model.")] = 100,
    preset: common.Preset = None,
    params: common.Params = None,
    set_: common.Set = None,
    method: Annotated[str | None, Option(help="How to fit. [default: ml]", metavar="HOW")] = None,
    formula: common.Formula = None,
    vary: common.Vary = None,
    share: common.Share = None,
    prior: common.Prior = None,
    fix: common.Fix = None,
    bound: common.Bound = None,
    free: common.Free = None,
    response: common.Response = None,
    targets: common.Targets = None,
    average: Annotated[
        str | None, Option(help="With lsq, fit each person's cycle means.", metavar="cycle")
    ] = None,
    effort: Annotated[
        int | None, Option(help="Multiply the optimiser's starting points. [default: 1]")
    ] = None,
    draws: common.Draws = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    figures: common.Figures = None,
    column: common.Column = None,
    outliers: common.Outliers = None,
) -> None:
    """Check parameter and model recovery: simulate each model, and fit all to each."""
    from reafference.report.recovery_report import recovery_verdict

    recovery = rf.recover(
        [chosen_model(text) for text in model or []],
        schedule,
        params,
        subjects=subjects,
        seed=seed,
        out=out,
        figures=figures,
        preset=preset,
        values=common.assignments("--set", set_),
        reading=common.reading(column, outliers),
        method=method,
        formula=formula or None,
        vary=common.varying(vary),
        share=share or None,
        priors=common.ranges(prior, "--prior") or None,
        fix=common.assignments("--fix", fix),
        bounds=common.ranges(bound),
        free=free or None,
        responses=response or None,
        targets=targets,
        average=average,
        effort=effort,
        draws=draws,
        jobs=scheduler or jobs,
    )
    shares = recovery.confusion.to_string(na_rep="", float_format="{:.0%}".format)
    common.show([*recovery_verdict(recovery), shares], out)
