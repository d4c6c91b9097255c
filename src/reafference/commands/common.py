"""Options and output that several commands share."""

from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer

from reafference.errors import InputError

Out = Annotated[Path, typer.Option(help="The folder to write.", metavar="FOLDER")]
Figures = Annotated[
    str | None, typer.Option(help="Also write each figure as svg or pdf.", metavar="FORMAT")
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        help="A built-in model, or FILE.py:NAME. Repeat it to compare. [default: the usual ones]",
        metavar="NAME",
    ),
]
Preset = Annotated[str | None, typer.Option(help="A published parameter set.", metavar="NAME")]
Params = Annotated[
    Path | None, typer.Option(help="A table with a row for each subject, such as a fits.csv.")
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", "--value", help="A parameter's value, for everyone.", metavar="NAME=VALUE"
    ),
]
Fix = Annotated[
    list[str] | None, typer.Option(help="Hold a parameter at a value.", metavar="NAME=VALUE")
]
Bound = Annotated[
    list[str] | None, typer.Option(help="Keep a parameter within bounds.", metavar="NAME=LOW:HIGH")
]
Free = Annotated[
    list[str] | None,
    typer.Option(
        help="Fit a parameter that the model fixes by default, such as gain, bias, growth or "
        "visual_gain; or none.",
        metavar="NAME",
    ),
]
Vary = Annotated[
    list[str] | None,
    typer.Option(
        help="Let a parameter differ by a column. One column alone serves all parameters.",
        metavar="NAME=COLUMN",
    ),
]
Formula = Annotated[
    list[str] | None,
    typer.Option(
        help='What a parameter depends on, as in "learning ~ group * phase + age". Repeatable.',
        metavar="TEXT",
    ),
]
Prior = Annotated[
    list[str] | None,
    typer.Option(
        help="For a hierarchical fit, the 95% range of a parameter's median across people. "
        ":SPREAD and :EFFECT may follow.",
        metavar="NAME=LOW:HIGH",
    ),
]
Draws = Annotated[
    int | None,
    typer.Option(help="The effective sample size that a hierarchical fit needs. [default: 400]"),
]
Share = Annotated[
    list[str] | None, typer.Option(help="Fit one value for everyone.", metavar="NAME")
]
Response = Annotated[
    list[str] | None, typer.Option(help="Score only these responses.", metavar="COLUMN")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same people.")]
Jobs = Annotated[int | None, typer.Option(help="Processes to use. [default: all cores]")]
Scheduler = Annotated[
    str | None,
    typer.Option(help="Run on a Dask cluster, as in tcp://host:8786.", metavar="ADDRESS"),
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


def reading(column: list[str] | None, outliers: str | None = None) -> dict[str, object]:
    """The settings of `rf.read` that are options of a command."""
    names = assignments("--column", column, "our name and the file's, as in hand_angle=Handdeg")
    return {"columns": names, "outliers": outliers}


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


def varying(given: list[str] | None) -> str | dict[str, str]:
    if given and len(given) == 1 and "=" not in given[0]:
        return given[0]
    return assignments("--vary", given, "NAME=COLUMN when it is repeated")


def ranges(given: list[str] | None, option: str = "--bound") -> dict[str, list[str]]:
    pairs = assignments(option, given, "NAME=LOW:HIGH")
    return {name: text.split(":") for name, text in pairs.items()}


def show(parts: list[str], out: Path) -> None:
    """Print the answer's sentences and tables, and where to read more."""
    for part in parts:
        print(printable(part if "\n" in part else fill(part, 100)), end="\n\n")
    print(f"Report: {out / 'report.html'}")
