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
Column = Annotated[
    list[str] | None,
    typer.Option(
        help="Which of the file's columns is one of ours, as in hand_angle=Handdeg. Repeatable.",
        metavar="NAME=THEIRS",
    ),
]
Outliers = Annotated[
    str | None,
    typer.Option(help="Mask outlying responses (the default), or keep them.", metavar="mask|keep"),
]


def printable(text: object) -> str:
    """Output may quote a cell, and a cell must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def column_names(given: list[str] | None) -> dict[str, str]:
    return assignments("--column", given, "our name and the file's, as in hand_angle=Handdeg")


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

    print(printable(summary(analysis)))
    print(f"\nReport: {out / 'report.html'}")
