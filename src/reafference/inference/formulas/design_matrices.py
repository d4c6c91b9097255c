"""How the effects in a formula make up each person's values, on the link scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.formulas.coding import Coder, Span, confounded, resolved
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.formulas.parsing import parsed
from reafference.inference.formulas.row_level import regressors_of
from reafference.inference.settings import Settings
from reafference.spec.model import Model
from reafference.spec.predictors import Formula, Predictor, Regressor, Varying

MOST_EFFECTS = 500


@dataclass(frozen=True)
class Family:
    """One parameter's values in a person (`names`: its levels and slopes), and their `effects`.

    `design` is [person, name, effect]. `weights` is [row, name]: multiplied by it, a difference in
    the values has the length of the root mean square difference that it makes across trials.
    `own_weights` are the same for each person's own trials.
    `within` are the regressors that change within people, each as a change in the values, and
    `constant` is the change that moves every trial by 1. `by` crosses the factors between people,
    and `cells` has the design of each level for a person of average covariates.
    """

    parameter: str
    names: list[str]
    formula: Formula
    effects: list[Regressor]
    design: Array
    weights: Array
    own_weights: Array
    within: dict[Regressor, Array]
    constant: Array
    by: str
    levels: pd.Series
    cells: dict[str, Array]


def families(
    model: Model, settings: Settings, table: pd.DataFrame, informed: pd.DataFrame
) -> list[Family]:
    """`informed` is [subject, parameter]: whose trials say something of each free parameter."""
    varying = {name: v for v in model.varying for name in v.members}
    members: dict[Varying, list[str]] = {}
    for name in informed.columns[informed.any()]:
        members.setdefault(varying.get(name, Varying(name)), []).append(name)
    coder, found = Coder(table), []
    for v, names in members.items():
        for own, formula, part in _parts(v, names, settings):
            builder = _Builder(own, resolved(formula, table), coder, informed[part])
            found.append(builder.family(written=v.parameter in settings.formula))
    if (count := sum(len(family.effects) for family in found)) > MOST_EFFECTS:
        raise InputError(
            f"That is {count:,} values to fit together, over the limit of {MOST_EFFECTS}. "
            "Merge some groups, or let fewer parameters vary by them."
        )
    return found


def _parts(
    v: Varying, names: list[str], settings: Settings
) -> Iterator[tuple[Varying, Formula, list[str]]]:
    """The whole family, or each value alone if its levels are not all treated alike."""
    ways = {(settings.between.get(k, ""), k in settings.share) for k in names if k in v.names}
    if len(ways) > 1 or not ways:
        written = parsed(settings.formula.get(v.parameter, "1")).predictors
        within = {
            column for p in v.formula.predictors for column in (p.column, *p.column.split(":"))
        }
        if apart := [each for each in written if each.column not in within]:
            raise InputError(
                f"{apart[0]} acts on all the values of {v.parameter} together, so its levels must "
                "be free, and all shared or none. Change `fix` or `share`, or the formula."
            )
        yield from (
            (Varying(k), Formula().crossed(settings.between.get(k, "")), [k]) for k in names
        )
    elif v.parameter in settings.formula:
        yield v, parsed(settings.formula[v.parameter]), names
    else:
        yield v, Formula().crossed(ways.pop()[0], v.column), names


class _Builder:
    """A regressor is the product of a part that lies between people and a part within them."""

    def __init__(self, v: Varying, formula: Formula, coder: Coder, informed: pd.DataFrame) -> None:
        self.v, self.formula, self.coder, self.informed = v, formula, coder, informed
        self.names = list(informed.columns)
        self.free = [v.members.index(name) for name in self.names]
        self.changing = {str(each) for each in resolved(v.formula, coder.table).predictors}
        subjects = coder.table["subject"].reset_index(drop=True).drop_duplicates()
        self.first_rows = subjects.index[pd.Index(subjects).get_indexer(informed.index)]

    def apart(self, predictor: Predictor) -> bool:
        return str(predictor) not in self.changing

    @cached_property
    def rows(self) -> Array:
        return regressors_of(self.v, self.coder.table)

    @cached_property
    def gram(self) -> Array:
        return self.rows.T @ self.rows / len(self.rows)

    def change(self, regressor: Regressor) -> Array:
        """[name]: the values that give each row the regressor's part within people."""
        pairs = zip(regressor.term, regressor.levels, strict=True)
        parts = (self.coder.part(*pair) for pair in pairs if not self.apart(pair[0]))
        values = prod(parts, start=np.ones(len(self.rows)))
        return np.linalg.lstsq(self.gram, values @ self.rows / len(values))[0][self.free].round(12)

    def design(self, regressor: Regressor, average: bool = False) -> Array:
        """[person, name]. With `average`, everyone has the mean of each covariate."""
        between = np.ones(len(self.informed))
        for predictor, level in zip(regressor.term, regressor.levels, strict=True):
            if self.apart(predictor):
                own = self.coder.part(predictor, level)[self.first_rows]
                between *= own.mean() if average and not predictor.is_factor else own
        return np.outer(between, self.change(regressor))

    def effects(self, written: bool) -> list[Regressor]:
        """Those that the informed people's values can tell from the ones before.

        A term with none is refused if it was `written`. `vary` may cross factors with empty cells.
        """
        span, found, known = Span(), [], self.informed.to_numpy()
        whole = known.all() and len(self.names) == len(self.gram)
        for term in self.formula.terms:
            own = [
                each for each in self.coder.regressors(term) if span.add(self.design(each)[known])
            ]
            if written and whole and not own:
                raise confounded(self.v.parameter, term)
            found += sorted(own, key=self._place)
        return found

    def _place(self, regressor: Regressor) -> list[int]:
        pairs = zip(regressor.term, regressor.levels, strict=True)
        return [self.coder.read(predictor)[1].index(level) for predictor, level in pairs]

    def own_weights(self) -> Array:
        if len(self.gram) == 1:
            return self.informed.to_numpy(float)[..., None]
        rows_of, rows = (
            self.coder.table.groupby("subject", observed=True).indices,
            self.rows[:, self.free],
        )
        each = (
            rows[rows_of[who]] * known
            for who, known in zip(self.informed.index, self.informed.to_numpy(), strict=True)
        )
        return _root(np.array([own.T @ own / len(own) for own in each]))

    def family(self, written: bool) -> Family:
        effects, span = self.effects(written), Span()
        inside = self.formula.without(self.apart).terms
        changes = {
            each: self.change(each) for term in inside for each in self.coder.regressors(term)
        }
        weights, constant = (
            _root(self.gram[np.ix_(self.free, self.free)]),
            self.change(Regressor((), ())),
        )
        by = ":".join(p.column for p in self.formula.predictors if self.apart(p) and p.is_factor)
        subjects = self.informed.index
        levels = level_of(self.coder.table, by)[subjects] if by else pd.Series("", subjects)
        average = np.stack([self.design(each, average=True) for each in effects], -1)
        members = levels.groupby(levels, observed=True).indices
        return Family(
            parameter=self.v.parameter,
            names=self.names,
            formula=self.formula,
            effects=effects,
            design=np.stack([self.design(each) for each in effects], -1),
            weights=weights / np.linalg.norm(weights @ constant),
            own_weights=self.own_weights(),
            within={each: change for each, change in changes.items() if span.add(change)},
            constant=constant,
            by=by,
            levels=levels,
            cells={str(k): average[people[0]] for k, people in members.items()},
        )


def _root(grams: Array) -> Array:
    """R for which R.T @ R is each matrix, with no rounding error left where it is singular."""
    eigenvalues, axes = np.linalg.eigh(grams)
    eigenvalues[eigenvalues < 1e-12 * eigenvalues.max(-1, keepdims=True)] = 0
    return (axes * np.sqrt(eigenvalues.clip(0))[..., None, :]).swapaxes(-1, -2)


def labels_of(found: Sequence[Family]) -> pd.DataFrame:
    rows = [(family.parameter, str(each)) for family in found for each in family.effects]
    return pd.DataFrame(rows, columns=["parameter", "term"])
