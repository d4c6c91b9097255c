"""Run-time checks of the arguments of public functions against their type annotations."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, wraps
from numbers import Integral, Real
from os import PathLike
from reprlib import repr as brief
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reafference.errors import InputError, check_names

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# For an annotation, what it is called and what will do for it.
KINDS: dict[Any, tuple[str, Any]] = {
    bool: ("True or False", bool | np.bool_),
    int: ("a whole number", Integral),
    float: ("a number", Real),
    str: ("a string", str),
    PathLike: ("a path", PathLike),
    Mapping: ("a dict", Mapping | pd.Series),
    Callable: ("a function", Callable),
    NoneType: ("None", NoneType),
}


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function, refusing wrong names and types. Every public one is made so as it loads."""

    @wraps(function)
    def checking(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        check_options(function, keywords, arguments)
        return function(*arguments, **keywords)

    return checking


def check_options(
    function: Callable[..., Any], keywords: Mapping[str, Any], arguments: tuple[Any, ...] = ()
) -> None:
    """Refuse an unknown keyword, or an argument that is not of its annotated kind."""
    signature = _signature(function)
    parameters = signature.parameters
    if all(each.kind is not each.VAR_KEYWORD for each in parameters.values()):
        check_names("option", keywords, parameters)
    for name, given in signature.bind_partial(*arguments, **keywords).arguments.items():
        own = parameters[name]
        named = {name: given}.items()
        if own.kind is own.VAR_KEYWORD:
            named = given.items()
        elif own.kind is own.VAR_POSITIONAL:
            named = {f"Argument {place}": each for place, each in enumerate(given, 1)}.items()
        for label, value in named:
            if value is not own.default and not _fits(value, own.annotation):
                shown = f"a {type(value).__name__}" if "\n" in repr(value) else brief(value)
                unread = own.annotation is pd.DataFrame and isinstance(value, str | PathLike)
                hint = " Use rf.read to load a file." * unread
                raise InputError(
                    f"{label} must be {_described(own.annotation)}, not {shown}.{hint}"
                )


_signature = cache(inspect.signature)


def _alternatives(hint: Any) -> tuple[Any, ...]:
    each = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    arrays = get_args(ArrayLike)  # itself a union
    if arrays and all(one in each for one in arrays):
        return ArrayLike, *(one for one in each if one not in arrays)
    return each


def _fits(value: Any, hint: Any) -> bool:
    return any(_fits_one(value, each) for each in _alternatives(hint))


def _fits_one(value: Any, hint: Any) -> bool:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if hint == ArrayLike or kind is np.ndarray:
        try:
            return value is not None and np.asarray(value, float) is not None
        except (TypeError, ValueError):
            return False
    if kind is Literal:  # the function names the nearest choice
        return isinstance(value, type(inner[0]))
    if kind in (Any, inspect.Parameter.empty) or not inspect.isclass(kind):
        return True
    if kind is Mapping and isinstance(value, Mapping | pd.Series):
        # The values are left to the function, which can say what each one means.
        return all(_fits(key, inner[0]) for key, _ in value.items())
    if kind in (int, float) and isinstance(value, bool):
        return False
    if kind is bool and isinstance(value, Integral):
        return value in (0, 1)
    if kind in KINDS:
        return isinstance(value, KINDS[kind][1])
    if _is_list(kind):
        return _fits_list(value, inner)
    return isinstance(value, kind)


def _fits_list(value: Any, inner: tuple[Any, ...]) -> bool:
    if isinstance(value, Iterator):  # looking would use it up
        return True
    listed = isinstance(value, Collection) and getattr(value, "ndim", 1) > 0
    if not listed or isinstance(value, str | bytes | Mapping | pd.DataFrame):
        return False
    if len(inner) > 1 and inner[-1] is not ... and len(value) != len(inner):
        return False
    return all(_fits(item, inner[0]) for item in value if inner)


def _is_list(kind: Any) -> bool:
    return issubclass(kind, Iterable) and kind.__module__ in ("builtins", "collections.abc")


def _described(hint: Any) -> str:
    *others, last = dict.fromkeys(map(_called, _alternatives(hint)))
    return f"{', '.join(others)} or {last}" if others else last


def _called(hint: Any) -> str:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if hint == ArrayLike or kind is np.ndarray:
        return "an array of only numbers, with rows of equal length"
    if kind is Literal:
        return f"one of {', '.join(map(repr, inner))}"
    if kind is Mapping and inner[1] is not Any:
        return f"a dict (each value {_described(inner[1])})"
    if kind in KINDS:
        return KINDS[kind][0]
    if _is_list(kind):
        if len(inner) == 2 and inner[1] is not ...:
            return f"a pair (each {_described(inner[0])})"
        return f"a list (each {_described(inner[0])})" if inner else "a list"
    return f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}"
