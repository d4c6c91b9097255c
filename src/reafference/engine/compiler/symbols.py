"""Symbols that behave as numbers and remember how they were computed.

Running a model's step on them gives its graph. Constants stay plain floats, and products with
zero vanish as they are made, so sparse matrices cost nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reafference.errors import InputError

Number = Any  # a Symbol or a float


@dataclass(frozen=True)
class Operation:
    """Python source in the arguments {a} and {b}, and its derivatives given the result y."""

    source: str
    derivatives: Callable[[Number, Number, Number], tuple[Number, ...]]


# Named as NumPy's functions are.
OPERATIONS = {
    "multiply": Operation("{a} * {b}", lambda a, b, y: (b, a)),
    "add": Operation("{a} + {b}", lambda a, b, y: (1.0, 1.0)),
    "subtract": Operation("{a} - {b}", lambda a, b, y: (1.0, -1.0)),
    "divide": Operation("{a} / {b}", lambda a, b, y: (1 / b, -y / b)),
    "power": Operation("{a} ** {b}", lambda a, b, y: (b * a ** (b - 1), y * np.log(a))),
    "sqrt": Operation("np.sqrt({a})", lambda a, b, y: (0.5 / y,)),
    "exp": Operation("np.exp({a})", lambda a, b, y: (y,)),
    "log": Operation("np.log({a})", lambda a, b, y: (1 / a,)),
    "tanh": Operation("np.tanh({a})", lambda a, b, y: (1 - y * y,)),
    "sin": Operation("np.sin({a})", lambda a, b, y: (np.cos(a),)),
    "cos": Operation("np.cos({a})", lambda a, b, y: (-np.sin(a),)),
    "absolute": Operation("abs({a})", lambda a, b, y: (np.sign(a),)),
    "less": Operation("1.0 if {a} < {b} else 0.0", lambda a, b, y: (0.0, 0.0)),
    "maximum": Operation("{b} if {a} < {b} else {a}", lambda a, b, y: (1 - (a < b), 1.0 * (a < b))),
}
DERIVED: dict[str, Callable[..., Number]] = {
    "negative": lambda a: a * -1,
    "positive": lambda a: a,
    "fabs": abs,
    "square": lambda a: a * a,
    "sign": lambda a: (a > 0) - (a < 0),
    "minimum": lambda a, b: -apply("maximum", -a, -b),
    "clip": lambda a, low, high: apply("minimum", apply("maximum", a, low), high),
    "equal": lambda a, b: a == b,
    "not_equal": lambda a, b: a != b,
    "greater": lambda a, b: apply("less", b, a),
    "less_equal": lambda a, b: 1 - apply("less", b, a),
    "greater_equal": lambda a, b: 1 - apply("less", a, b),
}
FUNCTIONS = "exp, log, sqrt, power, square, tanh, sin, cos, abs, sign, maximum, minimum, clip"


class Branching(InputError):
    """Python wanted to know whether a symbol is true."""


class NotANumber(InputError):
    """Python wanted a symbol's value."""


def _method(name: str, reflected: bool = False) -> Callable[..., Number]:
    def method(self: "Symbol", *other: Number) -> Number:
        arguments = (*other, self) if reflected else (self, *other)
        if other and isinstance(other[0], np.ndarray):
            return self.__array_ufunc__(getattr(np, name), "__call__", *arguments)
        return apply(name, *arguments)

    return method


class Symbol:
    """A variable if it has no arguments; otherwise the result of the operation `name`."""

    __slots__ = ("arguments", "name")

    def __init__(self, name: str, *arguments: Number) -> None:
        self.name, self.arguments = name, arguments

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __bool__(self) -> bool:
        raise Branching(
            "A step cannot branch on a state, a parameter or a column, because it is traced once "
            "for all their values. A comparison is 1 or 0, so write (x > 0) * a + (x <= 0) * b, "
            "multiply comparisons for `and`, or use np.maximum, np.minimum or np.clip. An `if` can "
            "test trial.seen, trial.clamped, trial.channel and trial.kind. Compare the entries of "
            "an np.array([a, b]) one at a time."
        )

    def __float__(self) -> float:
        raise NotANumber("A step's values are symbols. Use NumPy's functions on them, not math's.")

    def __eq__(self, other: object) -> Number:
        return (self <= other) * (self >= other)

    def __ne__(self, other: object) -> Number:
        return 1 - (self == other)

    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Number, **more: Any) -> Number:
        return _numpy(ufunc, method, inputs, more)

    def clip(self, low: Number, high: Number, out: None = None) -> Number:
        return apply("clip", self, low, high)

    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", True)
    __pow__, __rpow__ = _method("power"), _method("power", True)
    __pos__, __neg__, __abs__ = map(_method, ("positive", "negative", "absolute"))
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    # NumPy calls these on the elements of an array.
    sqrt, exp, log, tanh, sin, cos = map(_method, ("sqrt", "exp", "log", "tanh", "sin", "cos"))


class Symbols(np.ndarray):
    """An array of symbols and floats, on which functions such as np.exp and np.maximum work."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Number, **more: Any) -> Number:
        return _numpy(ufunc, method, inputs, more)

    def __array_function__(self, *call: Any) -> Number:
        """Functions such as np.concatenate and np.diag would give back a plain array."""
        return _as_symbols(super().__array_function__(*call))


def _as_symbols(value: Number) -> Number:
    return value.view(Symbols) if isinstance(value, np.ndarray) and value.dtype == object else value


def _numpy(ufunc: np.ufunc, method: str, inputs: Sequence[Number], more: dict[str, Any]) -> Number:
    arrays, outs = [np.asarray(value, dtype=object) for value in inputs], more.pop("out", ())
    if method != "__call__" or ufunc is np.matmul:
        result = getattr(ufunc, method)(*arrays, **more)
    else:
        result = np.frompyfunc(partial(apply, ufunc.__name__), len(arrays), 1)(*arrays)
    for out in outs:  # as in `x += 1`
        if out.dtype == object:
            out[...], result = result, out
        elif out.dtype.kind == "f":  # it cannot hold symbols, and must not keep its old values
            out[...] = np.nan
    return _as_symbols(result)


def apply(name: str, *arguments: Number) -> Number:
    """The NumPy function `name`, on symbols or floats, simplified where a constant allows."""
    if not any(isinstance(argument, Symbol) for argument in arguments):
        with np.errstate(all="ignore"):
            return float(getattr(np, name)(*map(float, arguments)))
    if name in DERIVED:
        return DERIVED[name](*arguments)
    if name not in OPERATIONS:
        named = f"np.{name}" if hasattr(np, name) else name
        raise InputError(f"A step cannot use {named}. Write it in terms of NumPy's {FUNCTIONS}.")
    constants = [None if isinstance(value, Symbol) else float(value) for value in arguments]
    a, b = arguments[0], arguments[-1]
    match name, *constants:
        case ("multiply", 0, _) | ("multiply", _, 0) | ("divide", 0, _):
            return 0.0
        case ("add" | "subtract", _, 0) | ("multiply" | "divide" | "power", _, 1):
            return a
        case ("add", 0, _) | ("multiply", 1, _):
            return b
        case ("subtract", 0, _):
            return -b
        case ("power", _, 2):
            return a * a
    return Symbol(name, *(v if c is None else c for v, c in zip(arguments, constants, strict=True)))
