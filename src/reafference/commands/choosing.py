"""What --model names: a built-in model, or one in a file."""

from typing import TYPE_CHECKING

import reafference as rf

if TYPE_CHECKING:
    from reafference.spec.model import Model


def chosen_model(text: str) -> "str | Model":
    """A built-in's name as it is, or the model that "my_model.py:name" declares."""
    return rf.load_model(text) if any(mark in text for mark in ".:/\\") else text
