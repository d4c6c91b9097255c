"""Options and output that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reafference.errors import InputError

if TYPE_CHECKING:
    from reafference.inference.analysis import Analysis

Out = Annotated[Path, typer.Option(help="The folder to write.", metavar="FOLDER")]
Figures = Annotated[
    str | None, typer.Option(help="Also write each figure as svg or pdf.", metavar="FORMAT")
]
Targets = Annotated[
    str | None,
    typer.Option(
        help="pooled, separate or generalise. By default, pooled if they share one schedule.",
        metavar="HOW",
    ),
]


def assignments(option: str, given: list[str] | None, form: str = "NAME=VALUE") -> dict[str, str]:
    """Repeated NAME=VALUE options as a dict."""
    pairs: dict[str, str] = {}
    for text in given or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"{option} takes {form}, not {text!r}.")
        if name in pairs:
            raise InputError(f"{option} names {name} twice. Keep one.")
        pairs[name] = value
    return pairs


def show(analysis: "Analysis", out: Path) -> None:
    """Print the answer and where to read more."""
    from reafference.report.prose import summary

    print(summary(analysis))
    print(f"\nReport: {out / 'report.html'}")
