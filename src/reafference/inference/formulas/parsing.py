"""The text of a formula, as terms. Nothing in it is ever evaluated.

Formulaic expands the operators. What it would hand to Python is matched against a few functions of
one column, and anything else is refused.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from reafference.errors import InputError
from reafference.spec.predictors import Formula, Predictor, Term

Formulas = str | Sequence[str]

FUNCTIONS = "C", "I", "center", "scale", "log"
MOST_CHARACTERS, MOST_PREDICTORS = 1000, 8

NAME = r"`[^`]+`|[^\W\d][\w.]*"
CALL = re.compile(rf"({'|'.join(FUNCTIONS)})\(\s*({NAME})\s*\)|({NAME})")
RANDOM = re.compile(r"\+?\s*\(((?:[^()|]|\([^()|]*\))*)\|\s*subject\s*\)", re.IGNORECASE)
OPERATORS = re.compile(r"(?:x\d\b(?!\s*\()|[-+*:/()\s]|\b[01]\b|\^\s*2\b)+")


def formulas_by_parameter(given: Formulas | None) -> dict[str, Formula]:
    return {name: parsed(right) for name, right in sides_of(given).items()}


def sides_of(given: Formulas | None) -> dict[str, str]:
    """Each parameter's right-hand side, from texts such as "learning + retention ~ group * age"."""
    found: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given or ():
        left, tilde, right = text.partition("~")
        names = [name.strip() for name in left.split("+")]
        if not (tilde and all(names) and right.strip()) or len(text) > MOST_CHARACTERS:
            raise InputError(
                f"Write a formula as PARAMETER ~ PREDICTORS, such as 'learning ~ group + age', in "
                f"up to {MOST_CHARACTERS} characters, not {text[:80]!r}."
            )
        for name in names:
            if name in found:
                raise InputError(f"Two formulas name {name}. Join their predictors with +.")
            found[name] = right.strip()
    return found


@lru_cache(maxsize=64)
def parsed(text: str) -> Formula:
    """A right-hand side."""
    random = [_terms(part, text) for part in RANDOM.findall(text)]
    terms = _terms(RANDOM.sub("", text).strip() or "1", text)
    return Formula(terms, sum(random, ()) if random else None)


def _terms(text: str, whole: str) -> tuple[Term, ...]:
    """Each predictor is first replaced by a placeholder, so the library sees no user's text."""
    from formulaic import Formula as Expansion
    from formulaic.errors import FormulaicError

    predictors: dict[Predictor, str] = {}

    def placeholder(match: re.Match[str]) -> str:
        function, inside, plain = match.groups("")
        predictor = Predictor((inside or plain).strip("`"), function)
        return predictors.setdefault(predictor, f"x{len(predictors)}")

    plain = CALL.sub(placeholder, text).replace("**", "^")
    if len(predictors) > MOST_PREDICTORS:
        raise InputError(f"A formula may have up to {MOST_PREDICTORS} predictors: {whole!r}.")
    try:
        if not OPERATORS.fullmatch(plain) or plain.count("^") > 1:
            raise SyntaxError
        named = {name: predictor for predictor, name in predictors.items()}
        return tuple(
            tuple(named[factor.expr] for factor in term.factors if factor.expr != "1")
            for term in Expansion(plain)
        )
    except (SyntaxError, FormulaicError, KeyError, IndexError, ValueError):
        raise InputError(
            f"Cannot read the formula {whole!r}. It may hold columns, the operators + - * : / and "
            f"^2, the functions {', '.join(FUNCTIONS)} of one column, and a part such as "
            "(1 | subject). Put `backticks` around a name with spaces, and make any other "
            "quantity a column of the table."
        ) from None


def written(formula: Formula) -> str:
    """A right-hand side that `parsed` reads back."""

    def predictor(p: Predictor) -> str:
        name = p.column if re.fullmatch(NAME, p.column) else f"`{p.column}`"
        return f"{p.function}({name})" if p.function else name

    def added(terms: tuple[Term, ...]) -> str:
        each = [":".join(map(predictor, term)) for term in terms if term]
        return " + ".join(["0"] * (() not in terms) + each) or "1"

    random = "" if formula.random is None else f" + ({added(formula.random)} | subject)"
    return added(formula.terms) + random
