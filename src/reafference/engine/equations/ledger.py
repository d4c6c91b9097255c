"""A record of how each value in one run of a model's code was computed, and of its name there."""

import operator
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.equations.algebra import ALGEBRA, IN_PLACE, diagonal
from reafference.engine.equations.instrumenting import watched
from reafference.engine.equations.terms import Term, entrywise, number
from reafference.spec.reaching import Trial, gaussian_hand
from reafference.spec.response_noise import Noise


def _key(value: Number) -> Hashable:
    """An array is known by its contents, so that changing it in place makes it another."""
    if isinstance(value, Symbol):
        return value
    return value.shape, tuple(id(v) if isinstance(v, Symbol) else v for v in value.flat)


def _is_traced(value: object) -> bool:
    """Whether it is a symbol, or a vector or matrix of symbols and numbers."""
    if isinstance(value, np.ndarray) and value.ndim in (1, 2):
        return all(isinstance(v, Symbol | int | float | np.number) for v in value.flat)
    return isinstance(value, Symbol)


def _is_constant(value: Number) -> bool:
    return not any(isinstance(v, Symbol) for v in np.asarray(value, object).flat)


class Ledger:
    """Without `watching`, code runs as it is, and only its graph is read.

    A constant keeps its name if that is a `lasting` one, as for an error that is 0 on some trials.
    """

    def __init__(self, watching: bool, lasting: Collection[str] = ()) -> None:
        self._watching, self._lasting = watching, lasting
        self._terms: dict[Hashable, Term] = {}
        self._entries: dict[Symbol, tuple[Number, tuple[int, ...]]] = {}
        self._held: list[Number] = []  # keys hold ids, which must not be used again
        self.vectors: list[Number] = []
        self.names: Counter[str] = Counter()

    def term(self, value: Number) -> Term:
        if not _is_traced(value):
            if isinstance(value, list | tuple):
                return self.term(np.array(value, object))
            return number(value)
        if _key(value) not in self._terms:
            self._keep(value, self._read(value))
        return self._terms[_key(value)]

    def _keep(self, value: Number, term: Term) -> None:
        self._terms[_key(value)] = term
        self._held.append(np.array(value, object))

    def _read(self, value: Number) -> Term:
        """A value that nobody saw being made."""
        if _is_constant(value):
            return number(value)
        if isinstance(value, np.ndarray):
            return Term("matrix", tuple(map(self.term, value.flat)), value.shape)
        if value in self._entries:
            array, index = self._entries[value]
            return Term("entry", (self.term(array),), detail=index)
        match value.name, *value.arguments:
            case (name,):
                return Term("column", detail=name)
            case "multiply", a, float(-1):
                return entrywise("negative", self.term(a))
            case "multiply", a, b if a is b:
                return entrywise("power", self.term(a), number(2))
        return entrywise(value.name, *map(self.term, value.arguments))

    def _note_entries(self, array: Number) -> None:
        array = np.array(array, object)
        for index, entry in np.ndenumerate(array):
            if isinstance(entry, Symbol) and array.ndim:
                self._entries.setdefault(entry, (array, index))

    def variable(self, name: str, value: Number) -> None:
        """Something that the code is given, such as a state."""
        self.source(value, Term("variable", (), np.shape(value), name))

    def source(self, value: Number, term: Term) -> None:
        """Something that is made from nothing else."""
        self._keep(value, term)
        self._note_entries(value)

    def given(self, name: str, value: Number) -> Number:
        """A function's argument, which keeps any name that it came with, and takes none in use."""
        if name not in self.names and _is_traced(value) and not self.term(value).is_symbol:
            return self.named(name, value)
        return value

    def named(self, name: str, value: Number) -> Number:
        lasting = name in self._lasting and type(value) in (int, float, np.float64)
        if name.startswith("_") or not (lasting or _is_traced(value)):
            return value
        term = self.term(value)
        if term.is_symbol and term.detail == name:
            return value
        if not term.shape:  # a new node, so that only what is done through this name shows it
            value = Symbol("add", value if isinstance(value, Symbol) else float(value), 0.0)
        self._keep(value, Term("name", (term,), term.shape, name))
        self.names[name] += 1
        return value

    def unnamed(self, value: Number) -> Number:
        """The number that a name was given to."""
        return self.unnamed(value.arguments[0]) if self.term(value).operation == "name" else value

    def transpose(self, value: Any) -> Any:
        return self.call(np.transpose, value) if _is_traced(value) else value.T

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        owner = getattr(function, "__self__", None)
        meaning, operands = function, arguments
        if isinstance(owner, np.ndarray):  # a method, such as x.sum()
            meaning, operands = getattr(np, function.__name__, None), (owner, *arguments)
        if isinstance(meaning, Hashable) and meaning in IN_PLACE:
            first = arguments[0].copy() if isinstance(arguments[0], np.ndarray) else arguments[0]
            meaning, operands = IN_PLACE[meaning], (first, *arguments[1:])
        if isinstance(meaning, Hashable) and meaning in ALGEBRA:
            result = function(*arguments, **keywords)
            # A form that algebra has no word for is left to be read from its graph.
            with suppress(TypeError, ValueError, IndexError):
                self._record(result, meaning, operands, keywords)
            return result

        plain = function.__func__ if isinstance(function, MethodType) else function
        # The usual motor noise reads better within the hand's equation than in one of its own.
        if self._watching and isinstance(plain, FunctionType) and plain is not gaussian_hand:
            copy = watched(plain, self)
            function = copy if plain is function else MethodType(copy, owner)
        result = function(*arguments, **keywords)
        if plain is Trial.reach:
            return self.named("hand", result[0]), self.named("cursor", result[1])
        return result

    def _record(self, result: Any, meaning: Any, operands: Sequence[Any], keywords: Any) -> None:
        if not _is_traced(result) or _key(result) in self._terms:
            return
        count = 1 if meaning in (np.sum, operator.getitem) else len(operands)
        values = operands[:count]
        if meaning is operator.getitem and not _is_traced(values[0]):
            return
        if isinstance(values[0], list | tuple) and meaning is sum:
            return  # a list is short, and reads better term by term
        terms = [self.term(value) for value in values]
        term = ALGEBRA[meaning](*terms, *operands[count:], **keywords)
        # Zero times anything is zero, and a zero met later has nothing to do with this one.
        folded = _is_constant(result) and not all(map(_is_constant, values))
        if term.shape == np.shape(result) and not folded and _key(result) not in self._terms:
            self._keep(result, term)
            if term.operation in ("matmul", "inverse"):
                self._note_entries(result)
            if len(term.shape) == 1:
                self.vectors.append(result.copy())


class Draws:
    """A step's `noise`, whose draws go into a ledger."""

    def __init__(self, noise: Noise, ledger: Ledger) -> None:
        self._noise, self._ledger = noise, ledger

    def __call__(self, sd: Number) -> Number:
        drawn, size = self._noise(sd), self._ledger.term(sd)
        if not _is_constant(drawn):
            squared = entrywise("power", size, number(2))
            variance = size.arguments[0] if size.operation == "sqrt" else squared
            normal = Term("normal", (diagonal(variance) if size.shape else variance,))
            name = f"noise:{size.detail if size.operation == 'variable' else ''}"
            self._ledger.source(drawn, Term("draw", (normal,), size.shape, name))
        return drawn

    def one_of(self, probabilities: Sequence[Number]) -> Sequence[Number]:
        options = self._noise.one_of(probabilities)
        among = Term("categorical", tuple(map(self._ledger.term, probabilities)))
        choice = Term("draw", (among,), detail="choice:")
        for place, option in enumerate(options, 1):
            self._ledger.source(option, entrywise("equal", choice, number(place)))
        return options
