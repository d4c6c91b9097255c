"""Several cases' equations as one list, in which each quantity is defined once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from reafference.engine.equations.notation import Notation
from reafference.engine.equations.terms import Equation, Term, parts
from reafference.engine.equations.typesetting import Typesetter, raised

SHARED = "t"  # the name of a value that the code uses twice and never names
MOST_LINES, MOST_PARTS = 60, 120


class TooLong(Exception):
    """The equations would fill pages."""


@dataclass
class Line:
    """`left relation right`, where each right side has the cases in which it holds."""

    left: str
    relation: str
    rights: dict[str, list[Hashable]]
    always: bool  # it needs no word on when it holds
    rounded: bool


def lines(cases: Mapping[Hashable, Sequence[Equation]], notation: Notation) -> list[Line]:
    """Definitions in the order that they are needed, then the results, then the draws."""
    tidy = _tidied(cases)
    defined = {
        case: [t for t in parts(right for _, right in equations) if t.is_symbol and t.arguments]
        for case, equations in tidy.items()
    }
    for case, terms in defined.items():
        rights = [*(t.arguments[0] for t in terms), *(right for _, right in tidy[case])]
        if len(rights) > MOST_LINES or max(map(_size, rights), default=0) > MOST_PARTS:
            raise TooLong
    symbol = _numbered(list(defined.values()), notation)

    found: dict[str, Line] = {}
    order: dict[str, list[str]] = {k: [] for k in ("name", "column", "result", "draw")}
    for case, equations in tidy.items():
        place = 0
        entries = [(t.operation, t, t.arguments[0]) for t in defined[case]]
        entries += [("column" if e[0].operation == "column" else "result", *e) for e in equations]
        for kind, left, right in entries:
            setter = Typesetter(symbol)
            name, text = setter(left), setter(right)
            if name not in found:
                relation = r"\sim" if kind == "draw" else "="
                found[name] = Line(name, relation, defaultdict(list), True, False)
                order[kind].insert(place if kind == "name" else len(order[kind]), name)
            if kind == "name":
                place = max(place, order[kind].index(name) + 1)
            line = found[name]
            line.rights[text].append(case)
            fixed = kind == "draw" or (kind == "name" and _is_fixed(right, notation))
            line.always &= fixed
            line.rounded |= setter.rounded
    return [found[name] for names in order.values() for name in names]


def _is_fixed(term: Term, notation: Notation) -> bool:
    given = (t for t in parts([term]) if t.is_symbol and t.operation != "name")
    return all(t.operation == "variable" and t.detail in notation.parameters for t in given)


def _size(term: Term) -> int:
    if term.operation == "number" and len(term.shape) == 2 and len(set(term.detail.flat)) > 2:
        return term.detail.size
    return 1 if term.is_symbol else 1 + sum(map(_size, term.arguments))


def _tidied(cases: Mapping[Hashable, Sequence[Equation]]) -> dict[Hashable, list[Equation]]:
    """Without names that add nothing, and with a name for anything long that is used twice."""
    meanings = defaultdict(set)
    for term in parts(right for equations in cases.values() for _, right in equations):
        if term.operation == "name":
            (value,) = term.arguments
            meanings[term.detail].add(value.detail if value.is_symbol else None)
    aliases = {name for name, own in meanings.items() if len(own) == 1 and None not in own}
    return {case: _tidy(equations, aliases) for case, equations in cases.items()}


def _tidy(equations: Sequence[Equation], aliases: set[str]) -> list[Equation]:
    rights = [right for _, right in equations]
    uses = Counter([*rights, *(a for term in parts(rights) for a in term.arguments)])

    @cache
    def rebuilt(term: Term) -> Term:
        if term.operation == "name" and term.detail in aliases:
            return rebuilt(term.arguments[0])
        new = replace(term, arguments=tuple(map(rebuilt, term.arguments)))
        shared = uses[term] > 1 and term.operation != "number" and _size(new) > 6
        return Term("name", (new,), new.shape, SHARED, term.serial) if shared else new

    def result(term: Term) -> Term:
        while term.operation == "name" and uses[term] == 1:
            (term,) = term.arguments
        return rebuilt(term)

    return [(left, result(right)) for left, right in equations]


def _numbered(cases: list[list[Term]], notation: Notation) -> Callable[[Term], str]:
    """Where one name is given to several values in turn, they are numbered."""
    turns: dict[Term, int] = {}
    most: Counter[tuple[str, str]] = Counter()
    for terms in cases:
        seen: Counter[tuple[str, str]] = Counter()
        for term in terms:
            seen[term.operation, term.detail] += 1
            turns[term] = seen[term.operation, term.detail]
        most |= seen

    def symbol(term: Term) -> str:
        several = most[term.operation, term.detail] > 1
        return raised(notation(term), f"({turns[term]})") if several else notation(term)

    return symbol
