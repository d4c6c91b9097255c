"""The error that users are meant to see, and the checks of arguments that raise it."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """Something in the data or the settings must change. The message says what, and how.

    It is a kind of `ValueError`. A command prints it as one message, with no traceback.
    """


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and suggest the nearest."""
    choices = list(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(choices)}."


def check_names(what: str, names: Iterable[object], known: Iterable[str]) -> None:
    """Refuse any of `names` that is not in `known`."""
    choices = list(known)
    for name in names:
        if name not in choices:
            raise InputError(unknown(what, name, choices))


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def check_seed(seed: object) -> None:
    if seed is not None and not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")


def check_share(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"The {name} must lie between 0 and 1, such as 0.95, not {value!r}.")
