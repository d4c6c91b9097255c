"""Means across people, and the differences between conditions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations, islice
from typing import Protocol

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.factor_levels import between_people
from reafference.inference.fitted_model import FittedModel
from reafference.inference.population.population_estimates import (
    EVERYONE,
    Cell,
    Difference,
    Estimate,
)
from reafference.inference.population.resampling import GroupBootstrap, SeparateEstimates
from reafference.inference.status import AT_BOUND, NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.spec.model import Model

MOST_PAIRED = 12  # levels
TROUBLES = NOT_IDENTIFIED, NOT_CONVERGED, AT_BOUND, OK
CONTRAST = ["parameter", "by", "level", "versus", "within", *Difference._fields, "p_holm", "status"]

# Cells to contrast, by parameter, the column that differs, and the group that it differs within.
Families = dict[tuple[str, str, str], dict[str, Cell]]


class Source(Protocol):
    """Whatever knows some cells' means: a joint fit, separate fits, or refits of group means."""

    def estimate(self, cell: Cell, level: float) -> Estimate: ...

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference: ...


def population(fit: FittedModel, level: float, by: str | None) -> pd.DataFrame:
    rows = [
        (*cell, column, people, *source.estimate(cell, level))
        for cell, (column, people, source) in _cells(fit, by).items()
    ]
    table = pd.DataFrame(rows, columns=["parameter", "level", "by", "people", *Estimate._fields])
    return table[["parameter", "by", "level", "people", *Estimate._fields]]


def contrasts(fit: FittedModel, level: float, by: str | None) -> pd.DataFrame:
    cells, rows = _cells(fit, by), []
    status = cache(lambda cell: cells[cell][2].estimate(cell, level).status)
    for (stem, column, within), labelled in _families(fit.model, cells).items():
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


def _families(model: Model, cells: Mapping[Cell, tuple[str, int, Source]]) -> Families:
    """The cells that differ in one column alone, by their labels. Those within people are first."""
    within: Families = defaultdict(dict)
    between: Families = defaultdict(dict)
    for (name, level), (column, *_) in cells.items():
        stem, own_column, label = _level_within(model, name)
        within[stem, own_column, level][label] = name, level
        between[name, column, EVERYONE][level] = name, level
    return within | between


def _level_within(model: Model, name: str) -> tuple[str, str, str]:
    """The parameter that this is one level of, the column, and the level."""
    for v in model.varying:
        if name in v.names:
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


def _cells(fit: FittedModel, by: str | None) -> dict[Cell, tuple[str, int, Source]]:
    """Each cell's column between people, its number of people, and the source of its mean."""
    if fit.settings.average == "group":
        if by not in (None, "group"):
            raise InputError("These fits are of each group's mean, so they differ by group alone.")
        refitted = fit.remembered(GroupBootstrap, 200)
        return {c: ("group" if c[1] else "", n, refitted) for c, n in refitted.people.items()}
    if by is not None and not between_people(fit.trials, by):
        raise InputError(
            f"Column {by!r} changes within a person, so the fit must allow for it. Refit with "
            f"vary={{'PARAMETER': {by!r}}}, or --vary PARAMETER={by}."
        )
    separate = SeparateEstimates(fit)
    cells: dict[Cell, tuple[str, int, Source]] = {}
    for name in fit.estimates:
        if fit.joint and (own := fit.joint.cells["parameter"] == name).any():
            together = fit.joint.cells[own]
            if by not in (None, fit.settings.between.get(name)) and fit.method == "hierarchical":
                raise InputError(f"Everyone was fitted together. Refit with vary={by!r}.")
            cells |= {(name, c.level): (c.by, c.people, fit.joint) for c in together.itertuples()}
        else:
            column = by or column_between(fit, name)
            cells |= {cell: (column, n, separate) for cell, n in separate.add(name, column)}
    return cells
