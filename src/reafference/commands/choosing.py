"""What --model names: a built-in model, or one in a file."""

import re
from typing import TYPE_CHECKING, Any

import reafference as rf
from reafference.commands.common import assignments
from reafference.errors import InputError

if TYPE_CHECKING:
    from reafference.spec.model import Model


def chosen_model(text: str) -> "str | Model":
    """A built-in's name as it is, or the model that "my_model.py:name" declares."""
    return rf.load_model(text) if any(mark in text for mark in ".:/\\") else text


def chosen_variant(text: str) -> "str | Model | rf.Variant":
    """As `chosen_model`, or the variant that "name=model(a=1, b~column, c)" spells.

    That fixes a, lets b vary by a column, and frees c. Anything more after ~ is a formula.
    """
    spelled = re.fullmatch(r"([^=()]+)=(.+?)\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)\s*", text)
    if not spelled:
        if "=" in text and ".py" not in text.lower():
            raise InputError(
                f'Write a variant as --model "NAME=MODEL(PARAMETER=VALUE)", not {text!r}.'
            )
        return chosen_model(text)
    name, model, inside = (part.strip() for part in spelled.groups())
    items = [item.strip() for item in inside.split(",") if item.strip()]
    fix: dict[str, Any] = assignments("A variant", [item for item in items if "=" in item])
    formula = [item for item in items if re.search(r"~.*[-+*/(]", item)]
    by_column = [item.replace("~", "=") for item in items if "~" in item and item not in formula]
    vary = assignments("A variant", by_column)
    free = [item for item in items if not {"=", "~"} & set(item)]
    return rf.Variant(name, chosen_model(model), fix=fix, vary=vary, formula=formula, free=free)
