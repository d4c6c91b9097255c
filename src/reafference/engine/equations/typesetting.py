"""A term as LaTeX, with the parentheses that its meaning needs and no others."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum, auto
from typing import Any

import numpy as np

from reafference.engine.equations.terms import Term


class Binding(IntEnum):
    """How tightly an expression holds together."""

    SUM = auto()
    NEGATIVE = auto()
    LOOSE_PRODUCT = auto()  # one that must not run on into its neighbour, such as a/b
    PRODUCT = auto()
    POWER = auto()
    ATOM = auto()


Set = tuple[str, Binding]

FUNCTIONS = {"exp": r"\exp", "log": r"\ln", "tanh": r"\tanh", "sin": r"\sin", "cos": r"\cos"}
FUNCTIONS |= {"maximum": r"\max", "minimum": r"\min", "sign": r"\operatorname{sign}"}
FUNCTIONS |= {name: rf"\operatorname{{{name}}}" for name in ("clip", "diag", "where")}
FUNCTIONS |= {"categorical": r"\operatorname{Categorical}"}
RELATIONS = {"less": "<", "less_equal": r"\le", "greater": ">", "greater_equal": r"\ge"}
RELATIONS |= {"equal": "=", "not_equal": r"\ne"}
OPENS, CLOSES = r"[({[]|\\begin|\\left\|", r"[)}\]]|\\end|\\right\|"
UNSEEN = r"\\[a-zA-Z]+|[\\{}_^, ]"
ABREAST, WIDEST = 5, 64  # numbers in a row, and characters


def bracketed(text: str, left: str = "(", right: str = ")") -> str:
    tall = re.search(r"\\frac|\\begin", text)
    return rf"\left{left}{text}\right{right}" if tall else f"{left}{text}{right}"


def raised(base: str, mark: str) -> str:
    return f"{{{base}}}^{{{mark}}}" if "^" in base else f"{base}^{{{mark}}}"


def folded(text: str) -> str:
    """A long sum, broken between its terms into the rows of an alignment."""
    rows = [""]
    for piece in re.split("(?= [-+] )", text):
        opened, closed = (len(re.findall(marks, rows[-1])) for marks in (OPENS, CLOSES))
        if rows[-1] and opened == closed and len(re.sub(UNSEEN, "", rows[-1] + piece)) > WIDEST:
            rows.append("")
        rows[-1] += piece
    return r" \\ &\quad".join(rows)


def _matrix(cells: Sequence[str], shape: tuple[int, ...]) -> str:
    rows = np.array(cells, object).reshape(shape[0], -1)
    return r"\begin{pmatrix} " + r" \\ ".join(map(" & ".join, rows)) + r" \end{pmatrix}"


class Typesetter:
    """`symbol` spells each symbol. `rounded` says whether any number has lost digits."""

    def __init__(self, symbol: Callable[[Term], str]) -> None:
        self._symbol, self._small, self.rounded = symbol, False, False

    def __call__(self, term: Term, least: Binding = Binding.SUM) -> str:
        text, binding = self._set(term)
        return text if binding >= least else bracketed(text)

    def _smaller(self, term: Term) -> str:
        """Within a fraction or an exponent, where a further fraction takes a slash."""
        outside, self._small = self._small, True
        text, self._small = self(term), outside
        return text

    def _listed(self, terms: Iterable[Term]) -> str:
        return bracketed(", ".join(map(self, terms)))

    def _set(self, term: Term) -> Set:
        if term.is_symbol:
            return self._symbol(term), Binding.ATOM
        match term.operation, term.arguments:
            case "number", ():
                return self._numbers(term.detail)
            case "next", [a]:
                return raised(self(a), r"\prime"), Binding.POWER
            case "upright", [a]:
                return self._set(a)
            case "add", [a, b]:
                return f"{self(a)} + {self._after_sign(b, Binding.SUM)}", Binding.SUM
            case "subtract", [a, b]:
                return f"{self(a)} - {self(b, Binding.LOOSE_PRODUCT)}", Binding.SUM
            case "negative", [a]:
                return f"-{self(a, Binding.LOOSE_PRODUCT)}", Binding.NEGATIVE
            case "multiply", [a, b] if a.shape and b.shape:
                return self._between(a, r"\odot", b)
            case "divide", [a, b] if b.shape:
                return self._between(a, r"\oslash", b)
            case "divide", [a, b] if self._small:
                slashed = f"{self(a, Binding.PRODUCT)} / {self(b, Binding.POWER)}"
                return slashed, Binding.LOOSE_PRODUCT
            case "divide", [a, b]:
                return rf"\frac{{{self._smaller(a)}}}{{{self._smaller(b)}}}", Binding.POWER
            case "multiply", [a, b] if a.shape:  # a number goes before the array that it scales
                return self._product(b, a)
            case "multiply", [a, b]:
                return self._product(a, b)
            case "matmul", [a, b]:
                text, binding = self._product(a, b)
                return text, binding if term.shape else min(binding, Binding.LOOSE_PRODUCT)
            case "power", [a, b]:
                return self._raised(a, r"\circ " * bool(term.shape) + self._smaller(b))
            case "transpose", [a]:
                return self._raised(a, r"\top")
            case "inverse", [a]:
                return self._raised(a, "-1")
            case "entry", [a]:
                index = ",".join(str(i + 1) for i in term.detail)
                array = self(a)
                simple = a.is_symbol and not re.search("[_^]", array)
                return f"{array if simple else bracketed(array)}_{{{index}}}", Binding.ATOM
            case "sqrt", [a]:
                return rf"\sqrt{{{self(a)}}}", Binding.POWER
            case "absolute", [a]:
                return rf"\left|{self(a)}\right|", Binding.ATOM
            case "normal", [a]:
                return r"\mathcal{N}" + bracketed(f"0, {self(a)}"), Binding.POWER
            case "matrix", [*entries]:
                return _matrix([self(entry) for entry in entries], term.shape), Binding.ATOM
            case "diag", [a] if a.operation == "matrix" and len(a.shape) == 1:
                return FUNCTIONS["diag"] + self._listed(a.arguments), Binding.POWER
            case name, [a, b] if name in RELATIONS:
                return bracketed(f"{self(a)} {RELATIONS[name]} {self(b)}", "[", "]"), Binding.ATOM
        name = FUNCTIONS.get(term.operation, rf"\operatorname{{{term.operation}}}")
        return name + self._listed(term.arguments), Binding.POWER

    def _after_sign(self, term: Term, least: Binding) -> str:
        text = self(term, least)
        return bracketed(text) if text.startswith("-") else text

    def _between(self, a: Term, sign: str, b: Term) -> Set:
        return f"{self(a, Binding.POWER)} {sign} {self(b, Binding.POWER)}", Binding.LOOSE_PRODUCT

    def _product(self, a: Term, b: Term) -> Set:
        left, binding = self._set(a)
        negative = a.operation in ("negative", "number") and binding == Binding.NEGATIVE
        if binding < Binding.PRODUCT and not (negative and self._is_tight(a)):
            left, negative = bracketed(left), False
        right = self(b, Binding.PRODUCT)
        digit = right[0].isdigit() or (left[-1].isdigit() and right.startswith(r"\frac"))
        sign = r" \cdot " if digit else r"\,"
        return left + sign + right, Binding.NEGATIVE if negative else Binding.PRODUCT

    def _is_tight(self, negative: Term) -> bool:
        return all(self._set(a)[1] != Binding.LOOSE_PRODUCT for a in negative.arguments)

    def _raised(self, base: Term, mark: str) -> Set:
        text = self(base, Binding.ATOM)
        twice = base.is_symbol and "^" in text
        return f"{bracketed(text) if twice else text}^{{{mark}}}", Binding.POWER

    def _numbers(self, values: Any) -> Set:
        if not values.ndim:
            return self._number(float(values))
        if values.size > 1 and not values.any():
            return r"\mathbf{0}", Binding.ATOM
        if values.size > 1 and np.ptp(values) == 0:
            scale, binding = self._number(values.flat[0])
            sides = zip([r"\mathbf{1}", r"\mathbf{1}^{\top}"], values.shape, strict=False)
            factors = [scale] * (scale != "1") + [ones for ones, length in sides if length > 1]
            simple = factors == [r"\mathbf{1}"]
            return r"\,".join(factors), Binding.ATOM if simple else min(binding, Binding.PRODUCT)
        if values.ndim == 2 and values.size > 1 and np.array_equal(values, np.eye(len(values))):
            return r"\mathbf{I}", Binding.ATOM
        cells = [self._number(value)[0] for value in values.flat]
        if values.ndim == 2 or len(values) <= 4:
            return _matrix(cells, values.shape), Binding.ATOM
        return self._long_vector(values, cells)

    def _long_vector(self, values: Any, cells: list[str]) -> Set:
        """Even steps or even ratios go without saying, and anything else is listed in full."""
        with np.errstate(all="ignore"):
            spacings = {"linspace": np.diff(values), "geomspace": values[1:] / values[:-1]}
        for name, steps in spacings.items():
            if np.isfinite(steps).all() and np.allclose(steps, steps[0], 1e-10, 0):
                listed = f"({cells[0]}, {cells[-1]}, {len(values)})"
                return rf"\operatorname{{{name}}}{listed}", Binding.POWER
        rows = (", ".join(cells[i : i + ABREAST]) for i in range(0, len(cells), ABREAST))
        listed = r", \\ ".join(rows)
        return rf"\begin{{array}}{{l}} ({listed})^{{\top}} \end{{array}}", Binding.LOOSE_PRODUCT

    def _number(self, value: float) -> Set:
        known = {np.pi: r"\pi", np.inf: r"\infty"}
        # What matters of a retention such as 0.999997 is its distance from 1.
        nines = int(-np.log10(1 - abs(value))) if abs(value) < 1 else 0
        text = known.get(abs(value)) or f"{abs(value):.{6 + nines}g}"
        exact = abs(value) in known or np.isclose(float(text), abs(value), 1e-12, 0)
        self.rounded |= not exact
        digits, _, exponent = text.partition("e")
        binding = Binding.ATOM
        if exponent:
            text = rf"{digits} \cdot 10^{{{int(exponent)}}}".removeprefix(r"1 \cdot ")
            binding = Binding.PRODUCT
        return (f"-{text}", Binding.NEGATIVE) if value < 0 else (text, binding)
