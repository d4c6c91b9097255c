"""A formula's terms as the columns of a design matrix, by treatment coding."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from reafference.engine.protocol import Array
from reafference.errors import InputError, unknown
from reafference.inference.formulas.factor_levels import factors, levels
from reafference.spec.predictors import Formula, Predictor, Regressor, Term
from reafference.trials.cells import as_floats
from reafference.trials.columns import CONDITIONS, LABELS, responses_of
from reafference.trials.person_arrays import counted
from reafference.trials.runs import subject_codes
from reafference.trials.validate import Checked

MOST_REGRESSORS = 500
ALIASED = 1e-7  # what is left of a column, once the others are regressed out, as a share of it


def resolved(formula: Formula, table: pd.DataFrame) -> Formula:
    """With each predictor known to be a factor or a number, and each number's centre and scale."""
    known = {each: _resolved(each, table) for each in formula.predictors}
    for each in (each for term in formula.random or () for each in term if each not in known):
        raise InputError(f"{each} varies across people, so give it a term of its own too.")

    def expanded(terms: Iterable[Term]) -> tuple[Term, ...]:
        found: dict[frozenset[Predictor], Term] = {}
        for term in terms:
            for parts in product(*(known[each] for each in term)):
                whole = tuple(dict.fromkeys(sum(parts, ())))
                found.setdefault(frozenset(whole), whole)
        return tuple(sorted(found.values(), key=len))

    terms = expanded(formula.terms)
    if not any(all(each.is_factor for each in term) for term in terms):
        raise InputError(f"The formula {str(formula)!r} needs an intercept. Leave out its 0 or -1.")
    return Formula(terms, formula.random and expanded(formula.random))


def _resolved(predictor: Predictor, table: pd.DataFrame) -> Sequence[Term]:
    """The terms that it stands for, which are several for factors that `vary` crosses."""
    if predictor.is_factor and len(crossed := factors(table, predictor.column)) > 1:
        return Formula().crossed(*crossed).terms[1:]
    names = list(table.columns.drop(responses_of(table)).astype(str))
    alike = [name for name in names if name.casefold() == predictor.column.casefold()]
    if not alike:
        raise InputError(unknown("column to vary by", predictor.column, names))
    column = predictor.column if predictor.column in alike else alike[0]
    predictor = replace(predictor, column=column)
    if predictor.is_factor or (not predictor.function and _holds_labels(table[column])):
        return [(Predictor(column, "C"),)]
    if predictor.centre is not None:
        return [(predictor,)]
    values = pd.Series(numbers(table, predictor))
    each = values.groupby(subject_codes(table))
    values = each.first() if each.nunique().max() == 1 else values  # a person counts once
    centre = values.mean() if predictor.function in ("center", "scale") else 0.0
    scale = values.std() if predictor.function == "scale" and values.std() > 0 else 1.0
    return [(replace(predictor, centre=float(centre), scale=float(scale)),)]


def _holds_labels(column: pd.Series) -> bool:
    """Numbers with a few words among them are numbers still, so that the words are refused."""
    values = pd.Series(column.dropna().unique())
    if column.name in (*LABELS, *CONDITIONS) or infer_dtype(values.astype(object)) == "boolean":
        return True
    return bool(
        getattr(column.dtype, "ordered", False) or np.isnan(as_floats(values)).mean() >= 0.5
    )


def _checked(table: pd.DataFrame) -> Checked:
    return Checked(table, next(iter(table.attrs.get("sources", [])), "The table"))


def filled(table: pd.DataFrame, name: str, values: pd.Series) -> pd.Series:
    """An empty cell takes the person's value if everyone has only one, and on a row with no
    response, their previous value. Any other is refused.
    """
    each = values.groupby(subject := subject_codes(table))
    scored = sum(counted(table, response).notna() for response in responses_of(table)) > 0
    needed = scored & (each.nunique().max() > 1)
    values = values.where(values.notna() | needed, each.ffill().groupby(subject).bfill())
    _checked(table).refuse(
        values.isna(),
        name,
        "the cell is empty, and a formula needs it. Fill it, or leave out that person or mask "
        "that response.",
    )
    return values


def refuse_stray_labels(table: pd.DataFrame, name: str, values: pd.Series) -> None:
    """A slip in typing would make a level of its own, and perhaps the reference."""
    counts = values.value_counts()
    usual: dict[str, object] = {}
    for label, count in counts[counts > 0].items():
        meant = usual.setdefault(normalize("NFKC", str(label)).casefold().strip(" ."), label)
        if meant != label or count == 1:
            trouble = f"is nearly {meant!r}" if meant != label else "is on this trial alone"
            _checked(table).refuse(
                values.isin([label]),
                name,
                f"{{cell}} {trouble}, but would be a level of its own. Correct it.",
            )


def numbers(table: pd.DataFrame, predictor: Predictor) -> Array:
    """[row]"""
    name, checked = predictor.column, _checked(table)
    values = pd.Series(as_floats(table[name]), table.index)
    checked.refuse(
        table[name].notna() & (table[name] != "") & ~np.isfinite(values),
        name,
        f"{{cell}} is not a number. Correct it, or write C({name}) to treat the values as labels.",
    )
    values = filled(table, name, values) if values.hasnans else values
    if predictor.function == "log":
        checked.refuse(values <= 0, name, "{cell} has no logarithm. Leave out log().")
        values = np.log(values)
    return (values.to_numpy() - (predictor.centre or 0)) / predictor.scale


class Coder:
    """The values of regressors on the rows of one table."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._read: dict[Predictor, tuple[Array, tuple[str, ...]]] = {}

    def read(self, predictor: Predictor) -> tuple[Array, tuple[str, ...]]:
        """A factor's codes and labels, or a number's values."""
        if predictor not in self._read:
            self._read[predictor] = (
                levels(self.table, predictor.column)
                if predictor.is_factor
                else (numbers(self.table, predictor), ("",))
            )
        return self._read[predictor]

    def part(self, predictor: Predictor, level: str) -> Array:
        values, labels = self.read(predictor)
        if predictor.is_factor:
            return values == (labels.index(level) if level in labels else -1)
        return values

    def values(self, regressor: Regressor) -> Array:
        parts = map(self.part, regressor.term, regressor.levels)
        return prod(parts, start=np.ones(len(self.table)))

    def regressors(self, term: Term) -> Iterator[Regressor]:
        """One for each combination of levels. Those with a factor's first level come last, so that
        they are kept only if no lower term spans them.
        """
        labels = [self.read(predictor)[1] for predictor in term]
        if prod(map(len, labels)) > MOST_REGRESSORS:
            raise InputError(
                f"{':'.join(map(str, term))} has {prod(map(len, labels)):,} levels, over the limit "
                f"of {MOST_REGRESSORS}. Merge some, or let fewer columns interact."
            )
        for cell in sorted(
            product(*labels),
            key=lambda cell: sum(k == own[0] for k, own in zip(cell, labels, strict=True)),
        ):
            yield Regressor(term, cell)


class Span:
    """An orthonormal basis of the columns that were added, by Gram-Schmidt."""

    def __init__(self) -> None:
        self.basis: list[Array] = []

    def add(self, column: Array) -> bool:
        """Take in a column, unless the earlier ones already span it."""
        rest = column.astype(float)
        for each in 2 * self.basis:  # twice, against rounding
            rest -= (rest @ each) * each
        if new := bool(np.linalg.norm(rest) > ALIASED * np.linalg.norm(column)):
            self.basis.append(rest / np.linalg.norm(rest))
        return new


def confounded(parameter: str, term: Term) -> InputError:
    name = ":".join(map(str, term))
    return InputError(
        f"The effect of {name} on {parameter} cannot be estimated: it does not vary, or the other "
        "terms determine it. Leave it out of the formula."
    )
