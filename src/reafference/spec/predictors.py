"""What a parameter may depend on: a formula's terms, and what they become for one table."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from reafference.spec.parameters import stem_of


@dataclass(frozen=True)
class Predictor:
    """A column, under the `function` that a formula gives it. "C" makes it a factor.

    A number is shifted by `centre` and divided by `scale`. Those are found from the first table
    that it meets and then kept, so that a slope means the same for any part of that table.
    """

    column: str
    function: str = ""
    centre: float | None = None
    scale: float = 1.0

    @property
    def is_factor(self) -> bool:
        return self.function == "C"

    def __str__(self) -> str:
        plain = self.function in ("", "C", "I")
        return self.column if plain else f"{self.function}({self.column})"


Term = tuple[Predictor, ...]  # their interaction; the intercept has none


@dataclass(frozen=True)
class Formula:
    """The right-hand side. `random` are the terms that vary across people, if not all do."""

    terms: tuple[Term, ...] = ((),)
    random: tuple[Term, ...] | None = None

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return tuple(dict.fromkeys(each for term in self.terms for each in term))

    def crossed(self, *columns: str) -> Self:
        """Every term at each combination of these factors' levels: `self * C(a) * C(b)`."""
        factors = [Predictor(column, "C") for column in columns if column]
        terms = {
            frozenset((*term, *more)): tuple(dict.fromkeys((*term, *more)))
            for count in range(len(factors) + 1)
            for more in combinations(factors, count)
            for term in self.terms
        }
        return type(self)(tuple(sorted(terms.values(), key=len)), self.random)

    def without(self, dropped: Callable[[Predictor], bool]) -> Self:
        """What is left of each term, where these predictors are constant."""
        rest = (tuple(each for each in term if not dropped(each)) for term in ((), *self.terms))
        terms = {frozenset(term): term for term in rest}
        return type(self)(tuple(sorted(terms.values(), key=len)), self.random)

    def __str__(self) -> str:
        """Its highest terms, which is enough to tell fits apart."""
        highest = (t for t in self.terms if not any({*t} < {*other} for other in self.terms))
        text = " + ".join(":".join(map(str, term)) or "1" for term in highest) or "0"
        return text if self.random is None else f"{text} + ({Formula(self.random)} | subject)"


@dataclass(frozen=True)
class Regressor:
    """A column of a design matrix: the product of a term's numbers and of one level of each factor.

    `sd` is its SD in the table that it was made for.
    """

    term: Term
    levels: tuple[str, ...]  # empty for a number
    sd: float = 1.0

    def __str__(self) -> str:
        pairs = zip(self.term, self.levels, strict=True)
        return ":".join(f"{p}[{k}]" if p.is_factor else str(p) for p, k in pairs) or "Intercept"


@dataclass(frozen=True)
class Varying:
    """A parameter that changes from row to row.

    It has a value for each level of `column`, if there is one. Each of `slopes` then adds a
    multiple of its regressor, on the parameter's link scale.
    """

    parameter: str
    column: str = ""
    labels: tuple[str, ...] = ()
    slopes: tuple[Regressor, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.parameter}[{label}]" for label in self.labels) or (self.parameter,)

    @property
    def slope_names(self) -> tuple[str, ...]:
        """As in `learning:age`, or `visual_sd:age[low]` for one of a cue's reliabilities."""
        stem = stem_of(self.parameter)
        return tuple(f"{stem}:{each}{self.parameter.removeprefix(stem)}" for each in self.slopes)

    @property
    def members(self) -> tuple[str, ...]:
        """The values and slopes that stand for the parameter in a fit."""
        return (*self.names, *self.slope_names)

    @property
    def codes(self) -> str:
        """The name, among a person's columns, of each row's place in `labels`."""
        return f"level of {self.column}"

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names, among a person's columns, of the slopes' regressors."""
        return tuple(f"regressor of {name}" for name in self.slope_names)

    @property
    def formula(self) -> Formula:
        levels = Formula().crossed(self.column).terms
        return Formula(tuple(dict.fromkeys([*levels, *(slope.term for slope in self.slopes)])))
