from typing import Annotated

import typer

import reafference as rf


def models(
    name: Annotated[str | None, typer.Argument(help="A model to describe in full.")] = None,
) -> None:
    """List the models, or describe one in full."""
    print(rf.describe_model(name))
