"""Computation graphs: topological order, automatic differentiation and tests of linearity."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from reafference.engine.compiler.symbols import OPERATIONS, Number, Symbol, apply


def ancestry(values: Iterable[Number]) -> list[Symbol]:
    """Every symbol that `values` are made from, in topological order: each after its arguments."""
    order: list[Symbol] = []
    visited: set[Symbol] = set()
    stack = [(value, False) for value in reversed(list(values))]
    while stack:
        value, expanded = stack.pop()
        if expanded:
            order.append(value)
        elif isinstance(value, Symbol) and value not in visited:
            visited.add(value)
            stack += [(value, True), *((argument, False) for argument in value.arguments[::-1])]
    return order


class Linearised:
    """The first-order Taylor expansion of `outputs` about `point`.

    `values` are the outputs at that point. Products with the Jacobian come from forward-mode
    automatic differentiation.
    """

    def __init__(self, outputs: Sequence[Number], point: Mapping[Symbol, Number]) -> None:
        self._outputs, self._variables = outputs, list(point)
        self._derivatives: dict[Symbol, list[tuple[Symbol, Number]]] = {}
        value = dict(point)
        for node in ancestry(outputs):
            moving = [isinstance(a, Symbol) and a in value for a in node.arguments]
            if any(moving):
                given = [_lookup(value, argument, argument) for argument in node.arguments]
                value[node] = apply(node.name, *given)
                with np.errstate(all="ignore"):  # a constant may have no derivative
                    a, b, y = map(_numeric, (given[0], given[-1], value[node]))
                    derivatives = OPERATIONS[node.name].derivatives(a, b, y)
                pairs = zip(node.arguments, derivatives, moving, strict=True)
                self._derivatives[node] = [
                    (argument, derivative) for argument, derivative, m in pairs if m
                ]
        self.values = np.array([_lookup(value, out, out) for out in outputs], dtype=object)

    def along(self, direction: Iterable[Number]) -> Any:
        """The Jacobian times `direction`, without forming the Jacobian."""
        change = dict(zip(self._variables, direction, strict=True))
        for node, derivatives in self._derivatives.items():
            terms = [derivative * change[argument] for argument, derivative in derivatives]
            if node.name == "subtract" and len(terms) == 2:  # one instruction, not two
                change[node] = terms[0] - change[node.arguments[1]]
            else:
                change[node] = sum(terms)
        return np.array([_lookup(change, out, 0.0) for out in self._outputs], dtype=object)

    def times(self, matrix: Any) -> Any:
        """The Jacobian times `matrix`."""
        columns = [self.along(column) for column in matrix.T]
        return np.array(columns, dtype=object).reshape(len(columns), len(self._outputs)).T


def _lookup(table: Mapping[Symbol, Number], key: Number, otherwise: Number) -> Number:
    return table.get(key, otherwise) if isinstance(key, Symbol) else otherwise


def _numeric(value: Number) -> Number:
    """Constants as NumPy floats, which give inf where Python's would raise."""
    return value if isinstance(value, Symbol) else np.float64(value)


def substituted(outputs: Sequence[Number], values: Mapping[Symbol, Number]) -> list[Number]:
    """`outputs` with `values` in place of some variables or intermediate results."""
    new = dict(values)
    for node in ancestry(outputs) if values else ():
        if node not in new and not new.keys().isdisjoint(node.arguments):
            new[node] = apply(node.name, *(_lookup(new, a, a) for a in node.arguments))
    return [_lookup(new, out, out) for out in outputs]


def involving(outputs: Iterable[Number], variables: Iterable[Symbol]) -> set[Symbol]:
    """`variables`, and every part of `outputs` that is made from one."""
    moving = set(variables)
    for node in ancestry(outputs):
        if not moving.isdisjoint(node.arguments):
            moving.add(node)
    return moving


def nonlinear_arguments(outputs: Sequence[Number], variables: Iterable[Symbol]) -> list[Symbol]:
    """The argument of each operation that is nonlinear in `variables`.

    They are in topological order, so the first of them is itself linear in `variables`.
    """
    moving, entering = set(variables), []
    for node in ancestry(outputs):
        moves = [argument in moving for argument in node.arguments]
        if any(moves):
            moving.add(node)
            match node.name, *moves:
                case ("add" | "subtract", *_):
                    pass
                case ("multiply" | "divide", True, False) | ("multiply", False, True):
                    pass
                case _:
                    entering.append(node.arguments[-1 if moves[-1] else 0])
    return entering


def is_affine(outputs: Sequence[Number], variables: Iterable[Symbol]) -> bool:
    """Whether `outputs` are sums of `variables` times things that do not involve them."""
    return not nonlinear_arguments(outputs, variables)
