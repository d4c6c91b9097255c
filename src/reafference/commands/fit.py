from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands.common import (
    Column,
    Figures,
    Out,
    Outliers,
    Targets,
    assignments,
    column_names,
    show,
)


def fit(
    source: Annotated[Path, Argument(help="A trial table or a study file.")],
    model: Annotated[
        list[str] | None,
        Option(
            help="A model to fit; repeat to compare. [default: the usual ones for the table]",
            metavar="NAME",
        ),
    ] = None,
    out: Out = Path("results"),
    method: Annotated[
        str, Option(help="ml (maximum likelihood), lsq (least squares) or em.", metavar="HOW")
    ] = "ml",
    fix: Annotated[list[str] | None, Option(help="Hold a parameter.", metavar="NAME=VALUE")] = None,
    bound: Annotated[
        list[str] | None, Option(help="Limit a parameter.", metavar="NAME=LOW:HIGH")
    ] = None,
    response: Annotated[
        list[str] | None, Option(help="Score only these responses.", metavar="COLUMN")
    ] = None,
    targets: Targets = None,
    average: Annotated[
        str | None,
        Option(
            help="With lsq, fit each person's cycle means (cycle) or each group's (group).",
            metavar="HOW",
        ),
    ] = None,
    effort: Annotated[int, Option(help="Multiply the number of starts.")] = 1,
    jobs: Annotated[int | None, Option(help="Processes to use. [default: all cores]")] = None,
    figures: Figures = None,
    column: Column = None,
    outliers: Outliers = None,
) -> None:
    """Fit models to each person, compare them, and write a report."""
    ranges = assignments("--bound", bound, "NAME=LOW:HIGH")
    analysis = rf.analyse(
        source,
        model,
        out,
        reading={"columns": column_names(column), "outliers": outliers},
        figures=figures,
        method=method,
        fix=assignments("--fix", fix),
        bounds={name: text.split(":") for name, text in ranges.items()},
        responses=response or None,
        targets=targets,
        average=average,
        effort=effort,
        jobs=jobs,
    )
    show(analysis, out)
