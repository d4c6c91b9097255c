"""What Python's operators and NumPy's functions are in the language of linear algebra."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reafference.engine.equations.terms import (
    Term,
    entrywise,
    number,
    outer,
    product,
    total,
    transposed,
)
from reafference.theory.steady_covariances import inverse

OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
OPERATORS |= {"pow": "power", "neg": "negative", "abs": "absolute", "eq": "equal"}
OPERATORS |= {"ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater"}
OPERATORS |= {"ge": "greater_equal"}
FUNCTIONS = "sqrt", "exp", "log", "tanh", "sin", "cos", "sign", "maximum", "minimum", "clip"


def _subscripted(a: Term, index: object) -> Term:
    """A vector made a column or a row. Any other index is read from the entries themselves."""
    (length,) = a.shape
    column = Term("upright", (a,), (length, 1))
    if index == np.s_[:, None]:
        return column
    if index in (None, np.s_[None, :]):
        return transposed(column)
    raise ValueError(index)


def diagonal(a: Term) -> Term:
    return Term("diag", (a,), a.shape[:1] if a.shape[1:] else a.shape * 2)


# Any other call is followed inside, or read from its result's graph.
ALGEBRA: dict[Any, Callable[..., Term]] = {
    **{getattr(np, name): partial(entrywise, name) for name in (*OPERATORS.values(), *FUNCTIONS)},
    **{getattr(operator, key): partial(entrywise, name) for key, name in OPERATORS.items()},
    **dict.fromkeys([operator.matmul, np.matmul, np.dot], product),
    abs: partial(entrywise, "absolute"),
    np.square: lambda a: entrywise("power", a, number(2)),
    np.where: lambda test, a, b: entrywise("where", test, a, b),
    np.outer: outer,
    np.transpose: lambda a: transposed(a) if a.shape[1:] else a,
    np.diag: diagonal,
    np.sum: lambda a, axis=None: total(a, axis),
    sum: lambda a: total(a, 0),
    inverse: lambda a: Term("inverse", (a,), a.shape),
    operator.getitem: _subscripted,
}
IN_PLACE = {
    getattr(operator, f"i{name}"): getattr(operator, name)
    for name in ("add", "sub", "mul", "truediv", "pow", "matmul")
}
