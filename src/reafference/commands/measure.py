import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.errors import InputError


def measure(
    source: Annotated[Path, Argument(help="A trial table or a study file.")],
    window: Annotated[
        list[str] | None,
        Option(
            help="A window of trials, as in early=97:136. Repeatable. A study file can also give "
            "them by cycle or by block. [default: the study file's, or else chosen by rule]",
            metavar="NAME=FIRST:LAST",
        ),
    ] = None,
    out: common.Out = Path("measures"),
    response: Annotated[
        str | None, Option(help="The response to measure, such as aim_report.", metavar="COLUMN")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            help="Subtract each person's mean over these trials, or a window.", metavar="FIRST:LAST"
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(help="A column that divides people into groups. [default: group]", metavar="COLUMN"),
    ] = None,
    trend: Annotated[
        str | None, Option(help="Test a trend on a numeric column, such as age.", metavar="COLUMN")
    ] = None,
    figures: common.Figures = None,
    column: common.Column = None,
    outliers: common.Outliers = None,
) -> None:
    """Measure what people did, test the differences, and write a report. No model is fitted."""
    windows = common.assignments("--window", window, "NAME=FIRST:LAST")
    table = rf.measure(
        source,
        {name: _span(text) for name, text in windows.items()},
        out,
        response=response,
        baseline=_span(baseline) if baseline and baseline[0].isdigit() else baseline,
        by=by,
        trend=trend,
        reading=common.reading(column, outliers),
        figures=figures,
    )
    common.show(table.attrs["findings"], out)


def _span(text: str) -> Any:
    if not (ends := re.fullmatch(r"(\d{1,12})\s*[:-]\s*(\d{1,12})", text)):
        raise InputError(f"Give the first and the last trial, as in 97:136, not {text!r}.")
    return int(ends[1]), int(ends[2])
