"""Means across people, and the differences between conditions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations, islice
from typing import Protocol

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.fitted_model import FittedModel
from reafference.inference.formulas.factor_levels import between_people, factors
from reafference.inference.population.derived_quantities import (
    Derived,
    Quantity,
    draw_from_joint_fit,
    draw_from_means,
    each_persons,
    functions_of,
    quantities,
)
from reafference.inference.population.population_estimates import (
    EVERYONE,
    Cell,
    Difference,
    Estimate,
)
from reafference.inference.population.resampling import (
    Draws,
    GroupBootstrap,
    PosteriorDraws,
    SeparateEstimates,
)
from reafference.inference.status import AT_BOUND, NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.spec.predictors import Varying

MOST_PAIRED = 12  # levels
TROUBLES = NOT_IDENTIFIED, NOT_CONVERGED, AT_BOUND, OK
CONTRAST = ["parameter", "by", "level", "versus", "within", *Difference._fields, "p_holm", "status"]

# Cells to contrast, by parameter, the column that differs, and the group that it differs within.
Families = dict[tuple[str, str, str], dict[str, Cell]]


class Source(Protocol):
    """Whatever knows some cells' means: a joint fit, separate fits, or refits of group means."""

    def estimate(self, cell: Cell, level: float) -> Estimate: ...

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference: ...


Cells = dict[Cell, tuple[str, int, Source]]  # each one's column between people, and its people


def population(
    fit: FittedModel, level: float, by: str | None, derived: Derived | None
) -> pd.DataFrame:
    cells, _ = _summarised(fit, by, derived)
    rows = [
        (*cell, column, people, *source.estimate(cell, level))
        for cell, (column, people, source) in cells.items()
    ]
    table = pd.DataFrame(rows, columns=["parameter", "level", "by", "people", *Estimate._fields])
    return table[["parameter", "by", "level", "people", *Estimate._fields]]


def contrasts(
    fit: FittedModel, level: float, by: str | None, derived: Derived | None
) -> pd.DataFrame:
    (cells, varying), rows = _summarised(fit, by, derived), []
    status = cache(lambda cell: cells[cell][2].estimate(cell, level).status)
    for (stem, column, within), labelled in _families(varying, cells).items():
        pairs: Iterable[tuple[tuple[str, Cell], ...]] = combinations(labelled.items(), 2)
        if len(labelled) > MOST_PAIRED:  # each against the first
            pairs = islice(pairs, len(labelled) - 1)
        for (other_label, versus), (label, cell) in pairs:
            if (source := cells[cell][2]) is cells[versus][2]:
                found = source.difference(cell, versus, level)
                trouble = min(status(cell), status(versus), key=TROUBLES.index)
                if trouble == NOT_IDENTIFIED:
                    found = Difference(found.difference, np.nan, np.nan, np.nan)
                rows.append((stem, column, label, other_label, within, *found, np.nan, trouble))
    table = pd.DataFrame(rows, columns=CONTRAST)
    return table.assign(p_holm=holm(table["p"].astype(float)))


def _families(varying: Sequence[Varying], cells: Cells) -> Families:
    """The cells that differ in one column alone, by their labels. Those within people are first."""
    within: Families = defaultdict(dict)
    between: Families = defaultdict(dict)
    for (name, level), (column, *_) in cells.items():
        stem, own_column, label = _level_within(varying, name)
        within[stem, own_column, level][label] = name, level
        between[name, column, EVERYONE][level] = name, level
    return within | between


def _level_within(varying: Sequence[Varying], name: str) -> tuple[str, str, str]:
    """The parameter that this is one level of, the column, and the level."""
    for v in varying:
        if name in v.names and v.labels:
            return v.parameter, v.column, v.labels[v.names.index(name)]
    stem, _, label = name.partition("[")
    return stem, f"reliability_{stem.removesuffix('_sd')}", label[:-1]


def holm(p: pd.Series) -> pd.Series:
    """Holm's correction for making all of these tests."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)


def column_between(fit: FittedModel, parameter: str) -> str:
    """The column by which people's values are summarised. Unless any was named, it is `group`."""
    named = fit.settings.between or parameter in fit.settings.share or "group" not in fit.trials
    return fit.settings.between.get(parameter, "" if named else "group")


def _summarised(
    fit: FittedModel, by: str | None, derived: Derived | None
) -> tuple[Cells, Sequence[Varying]]:
    """The cells of the parameters, or of derived quantities; and which vary within people."""
    if fit.settings.average == "group" and by not in (None, "group"):
        raise InputError("These fits are of each group's mean, so they differ by group alone.")
    if fit.settings.average != "group" and by is not None and not between_people(fit.trials, by):
        raise InputError(
            f"Column {by!r} changes within a person, so the fit must allow for it. Refit with "
            f"vary={{'PARAMETER': {by!r}}}, or --vary PARAMETER={by}."
        )
    if derived is None:
        return _of_parameters(fit, by), fit.model.varying
    cells: Cells = {}
    varying: list[Varying] = []
    for stem, function in functions_of(fit.model, derived).items():
        own, levels = quantities(fit.model, stem, function)
        cells, varying = cells | _of_quantities(fit, by, own), varying + levels
    return cells, varying


def _refit(by: str | None) -> str:
    return f"Refit with vary={by!r}. If it is a number, give it a formula and see `effects`."


def _of_quantities(fit: FittedModel, by: str | None, own: Mapping[str, Quantity]) -> Cells:
    inputs = [
        key for quantity in own.values() for key in quantity.inputs.values() if key in fit.estimates
    ]
    crossed = filter(None, (column_between(fit, key) for key in inputs))
    columns = dict.fromkeys(each for by_all in crossed for each in factors(fit.trials, by_all))
    column, drawn = by or ":".join(columns), (PosteriorDraws if fit.posterior else Draws)(fit)
    together = fit.joint and fit.joint.cells["parameter"].isin(inputs).any()
    if fit.settings.average != "group" and not together:
        separate = SeparateEstimates(fit)
        return {
            cell: (column, people, separate)
            for name, quantity in own.items()
            for cell, people in separate.add(name, column, each_persons(fit, quantity))
        }
    if together and by not in (None, ":".join(columns)):
        raise InputError(f"Everyone was fitted together. {_refit(by)}")
    for name, quantity in own.items():
        if together:
            draw_from_joint_fit(drawn, fit, name, quantity, column)
        else:
            draw_from_means(drawn, fit, name, quantity, fit.remembered(GroupBootstrap, 200))
    column = column if together else "group"
    return {
        cell: (column if cell[1] else "", people, drawn) for cell, people in drawn.people.items()
    }


def _of_parameters(fit: FittedModel, by: str | None) -> Cells:
    if fit.settings.average == "group":
        refitted = fit.remembered(GroupBootstrap, 200)
        return {c: ("group" if c[1] else "", n, refitted) for c, n in refitted.people.items()}
    separate = SeparateEstimates(fit)
    cells: Cells = {}
    for name in fit.estimates:
        if fit.joint and (own := fit.joint.cells["parameter"] == name).any():
            together = fit.joint.cells[own]
            if by not in (None, fit.settings.between.get(name)) and fit.method == "hierarchical":
                raise InputError(f"Everyone was fitted together. {_refit(by)}")
            cells |= {(name, c.level): (c.by, c.people, fit.joint) for c in together.itertuples()}
        else:
            column = by or column_between(fit, name)
            added = separate.add(name, column, fit.estimates[name])
            cells |= {cell: (column, n, separate) for cell, n in added}
    return cells
