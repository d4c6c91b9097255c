from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.commands.choosing import chosen_variant


def fit(
    source: Annotated[Path, Argument(help="A trial table or a study file.")],
    model: Annotated[
        list[str] | None,
        Option(
            help="A built-in model, FILE.py:NAME, or a variant of one, as in "
            '"kept=one-state(retention=1)". Repeat it to compare. [default: the usual ones]',
            metavar="NAME",
        ),
    ] = None,
    out: common.Out = Path("results"),
    method: Annotated[
        str,
        Option(
            help="ml (maximum likelihood), hierarchical, lsq (least squares) or em.", metavar="HOW"
        ),
    ] = "ml",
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
        str | None,
        Option(
            help="With lsq, fit each person's cycle means (cycle) or each group's (group).",
            metavar="HOW",
        ),
    ] = None,
    intervals: Annotated[
        str | None,
        Option(
            help="calibrated, profile or bootstrap for everyone, or none. "
            "[default: calibrated, for up to 100 people]",
            metavar="HOW",
        ),
    ] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Also compare by predicting later trials.")
    ] = False,
    population: Annotated[
        bool | None,
        Option(
            help="Compare the models as one population. "
            "[default: if groups' schedules differ, or sessions are short]"
        ),
    ] = None,
    effort: Annotated[
        int, Option(help="Multiply the optimiser's starts, and the sampler's limit.")
    ] = 1,
    draws: common.Draws = None,
    seed: Annotated[int, Option(help="The same seed gives the same posterior draws.")] = 0,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    figures: common.Figures = None,
    column: common.Column = None,
    outliers: common.Outliers = None,
) -> None:
    """Fit models to each person, compare them, and write a report."""
    from reafference.report.text.prose import summary

    analysis = rf.analyse(
        source,
        [chosen_variant(text) for text in model or []],
        out,
        reading=common.reading(column, outliers),
        figures=figures,
        intervals=intervals,
        held_out=held_out,
        population=population,
        method=method,
        formula=formula or None,
        vary=common.varying(vary),
        share=share,
        priors=common.ranges(prior, "--prior") or None,
        fix=common.assignments("--fix", fix),
        bounds=common.ranges(bound),
        free=free or None,
        responses=response or None,
        targets=targets,
        average=average,
        effort=effort,
        draws=draws,
        seed=seed,
        jobs=scheduler or jobs,
    )
    common.show(summary(analysis, held_out), out)
