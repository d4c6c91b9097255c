"""The options of every command that reads a table."""

from typing import Annotated

import typer

from reafference.errors import InputError

Column = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=THEIRS",
        help="Which of the file's columns is one of ours, as in hand_angle=Handdeg. Repeatable.",
    ),
]
Outliers = Annotated[
    str | None,
    typer.Option(
        "--outliers",
        metavar="mask|keep",
        help="Mask outlying responses (the default), or keep them.",
    ),
]


def column_names(options: list[str] | None) -> dict[str, str]:
    """The `columns` of `rf.read`, from the --column options."""
    names: dict[str, str] = {}
    for option in options or []:
        name, _, theirs = map(str.strip, option.partition("="))
        if not (name and theirs):
            raise InputError(
                f"--column {option!r} needs our name and the file's: hand_angle=Handdeg."
            )
        if names.setdefault(name, theirs) != theirs:
            raise InputError(f"--column names {name} twice. Keep one.")
    return names
