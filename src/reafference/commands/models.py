from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands.choosing import chosen_model
from reafference.commands.common import assignments, printable
from reafference.errors import InputError


def models(
    model: Annotated[
        str | None, Argument(help="A model to describe in full, or my_model.py:name.")
    ] = None,
    latex: Annotated[
        bool, Option("--latex", help="Print its equations for a methods section.")
    ] = False,
    symbol: Annotated[
        list[str] | None,
        Option(help="With --latex, a symbol of your choice. Repeatable.", metavar="NAME=LATEX"),
    ] = None,
    case: Annotated[
        list[str] | None,
        Option(
            help="With --latex, only this kind of trial, such as rotated. Repeatable.",
            metavar="KIND",
        ),
    ] = None,
) -> None:
    """List the models, or describe one in full."""
    chosen = chosen_model(model) if model else None
    if not (latex or symbol or case):
        print(printable(rf.describe_model(chosen)))
    elif latex and chosen:
        print(rf.latex(chosen, symbols=assignments("--symbol", symbol, "NAME=LATEX"), cases=case))
    else:
        raise InputError("Give a model and --latex, as in: reafference models two-state --latex")
