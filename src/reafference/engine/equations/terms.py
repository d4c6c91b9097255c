"""Expressions in the language of linear algebra, in which a vector is a column."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Term:
    """An `operation` on `arguments`; most are named as NumPy's functions are.

    A "number" holds its value in `detail`, and an "entry" its index. These hold a name there: a
    "variable" or a table's "column", which are given; a "name", which is defined by its one
    argument; and a "draw", which is drawn from its one argument.
    """

    operation: str
    arguments: tuple["Term", ...] = ()
    shape: tuple[int, ...] = ()
    detail: Any = None
    serial: int = field(default_factory=count().__next__)  # the order in which terms were made

    @property
    def is_symbol(self) -> bool:
        return self.operation in ("variable", "column", "name", "draw")


Equation = tuple[Term, Term]


def number(value: Any) -> Term:
    return Term("number", shape=np.shape(value), detail=np.array(value, float))


def transposed(a: Term) -> Term:
    if a.operation == "transpose":
        return a.arguments[0]
    if a.operation == "matmul":
        return Term("matmul", tuple(map(transposed, a.arguments[::-1])), a.shape[::-1])
    return Term("transpose", (a,), a.shape[::-1])


def product(a: Term, b: Term) -> Term:
    """NumPy's a @ b, for which a vector on the left is a row."""
    shape = a.shape[:-1] + b.shape[1:]
    if len(a.shape) == 2:
        return Term("matmul", (a, b), shape)
    return Term("matmul", (transposed(b), a) if shape else (transposed(a), b), shape)


def outer(a: Term, b: Term) -> Term:
    return Term("matmul", (a, transposed(b)), a.shape + b.shape)


def total(a: Term, axis: int | None = None) -> Term:
    if axis is None:
        return total(total(a, -1), 0) if a.shape[1:] else total(a, 0)
    ones = number(np.ones(a.shape[axis]))
    return product(a, ones) if axis % len(a.shape) else product(ones, a)


def spread(a: Term, shape: tuple[int, ...]) -> Term:
    """`a` as NumPy broadcasts it to `shape`."""
    if a.shape == shape:
        return a
    if not a.shape:
        return Term("multiply", (a, number(np.ones(shape))), shape)
    if a.shape == shape[1:]:
        return outer(number(np.ones(shape[0])), a)
    if a.shape == (shape[0], 1):
        return product(a, number(np.ones((1, *shape[1:]))))
    if a.shape == (1, *shape[1:]):
        return product(number(np.ones((shape[0], 1))), a)
    raise ValueError(shape)


def entrywise(operation: str, *arguments: Term) -> Term:
    """A number may scale or bound an array; in a sum it stands for an array of its own."""
    shape = np.broadcast_shapes(*(a.shape for a in arguments))
    summed = operation in ("add", "subtract")
    broadcast = tuple(spread(a, shape) if a.shape or summed else a for a in arguments)
    return Term(operation, broadcast, shape)


def parts(terms: Iterable[Term]) -> list[Term]:
    """Every term that these are made from, each once, in the order that they were made."""
    found: set[Term] = set()
    waiting = set(terms)
    while waiting:
        found |= waiting
        waiting = {argument for term in waiting for argument in term.arguments} - found
    return sorted(found, key=lambda term: term.serial)
