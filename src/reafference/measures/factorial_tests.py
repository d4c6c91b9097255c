"""Every test of a table of measures: overall first, then trends, pairs and single means."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, islice, product

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from reafference.errors import InputError, check_names
from reafference.inference.population.summaries import MOST_PAIRED, holm
from reafference.measures import classical_tests
from reafference.measures.classical_tests import Tested
from reafference.measures.positions import crossed_levels
from reafference.spec.parameters import stem_of
from reafference.trials.runs import Array

LABELS = ["measure", "kind", "effect", "level", "versus", "within"]
COLUMNS = [*LABELS, *Tested._fields[:5], "p_holm", *Tested._fields[9:], *Tested._fields[5:9]]
MOST_CELLS = 200

Row = tuple[str, str, str, str, str, Tested | None]  # all the labels but the measure, and a test


def measure_tests(
    measures: pd.DataFrame, by: str | Sequence[str] | None = None, trend: str | None = None
) -> pd.DataFrame:
    """Test each measure for differences between groups and within people.

    Columns named `name[first]` and `name[second]` are the levels of one within-person factor, and
    `name[a:x]`, `name[a:y]`, `name[b:x]` and `name[b:y]` are those of two.

    Args:
        measures: A row for each person and a column for each measure, as from `rf.measure`.
        by: The column or columns that divide people into groups. By default they are those that
            `rf.measure` used, or else `group` if it is there.
        trend: A numeric column, such as age, on which to regress each measure. By default it is any
            that `rf.measure` was given.

    Returns:
        A row for each test. Its `kind` is "overall" (an analysis of variance, or for one group a
        t test), "trend", "pair" (`level` less `versus`, `within` one level of any other factor) or
        "mean" (one cell against 0). It has the `test`'s name, its `statistic`, `df1`, `df2` and
        `p`, and `p_holm` among one measure's tests of that kind. An `estimate` in the measure's
        unit and a standardised effect `size` each come with a 95% interval.
    """
    usual = [name for name in measures.attrs.get("by") or ["group"] if name in measures]
    slopes = [name for name in [measures.attrs.get("trend")] if name in measures]
    between = [by] if isinstance(by, str) else list(by or usual)
    trend = trend or next(iter(slopes), None)
    check_names("column of the measures", filter(None, [*between, trend]), map(str, measures))
    if trend and not pd.api.types.is_numeric_dtype(measures[trend]):
        raise InputError(
            f"A trend needs numbers, but column {trend!r} holds text. Give it to `by`."
        )
    factors = measures[between]
    labels = [*between, *usual, *slopes, "group", trend]
    numbers = measures.drop(columns=labels, errors="ignore").select_dtypes("number")
    rows = []
    for stem in dict.fromkeys(map(stem_of, map(str, numbers))):
        own = numbers[[name for name in numbers if stem_of(str(name)) == stem]]
        own = own.set_axis([str(name)[len(stem) + 1 : -1] for name in own], axis=1)
        found = _of_measure(own, factors, measures[trend] if trend else None)
        rows += [(stem, *named, *tested) for *named, tested in found if tested]
    table = pd.DataFrame(rows, columns=[*LABELS, *Tested._fields])
    corrected = table.groupby(["measure", "kind"])["p"].transform(
        lambda p: holm(p).reindex(p.index)
    )
    return table.assign(p_holm=corrected.mask(table["kind"] == "overall", table["p"]))[COLUMNS]


def _of_measure(
    values: pd.DataFrame, factors: pd.DataFrame, trend: pd.Series | None
) -> Iterator[Row]:
    """`values` has a column for each within-person level."""
    values = values[factors.notna().all(axis=1)].dropna(how="all")
    factors = factors.loc[values.index]
    factors = factors.loc[:, factors.nunique() > 1]
    group = crossed_levels(factors)
    if group.nunique() > MOST_CELLS:
        raise InputError(
            f"{' and '.join(factors)} make {group.nunique():,} groups, over the limit of "
            f"{MOST_CELLS}. For a number such as age, ask for a `trend`."
        )
    members = dict(list(values.groupby(group, observed=True)))
    complete = values.notna().all(axis=1)
    yield from _overall(values[complete], factors[complete])

    if trend is not None:
        for level, own in values.items():
            both = pd.concat([trend, own], axis=1).dropna().to_numpy(float)
            yield "trend", str(trend.name), "", "", level, classical_tests.trend(*both.T)
    for name, own in members.items():
        for versus, level in _pairs(list(values)):
            paired = classical_tests.t_test(
                (own[level] - own[versus]).dropna().to_numpy(), paired=True
            )
            yield "pair", "within", level, versus, name, paired
    for level, (versus, name) in product(values, _pairs(list(members))):
        first, second = (members[each][level].dropna().to_numpy() for each in (name, versus))
        yield "pair", ":".join(factors), name, versus, level, classical_tests.t_test(first, second)
    for level, (name, own) in product(values, members.items()):
        if len(members) * values.shape[1] > 1:  # or else this is the overall test
            yield (
                "mean",
                "mean",
                level,
                "",
                name,
                classical_tests.t_test(own[level].dropna().to_numpy()),
            )


def _pairs(levels: list[str]) -> Iterator[tuple[str, str]]:
    """Of very many levels, each against the first."""
    return islice(combinations(levels, 2), len(levels) - 1 if len(levels) > MOST_PAIRED else None)


def _overall(values: pd.DataFrame, factors: pd.DataFrame) -> Iterator[Row]:
    group = crossed_levels(factors)
    enough = group.groupby(group, observed=True).transform("size") > 1  # one person shows no spread
    values, factors, group = values[enough], factors[enough], group[enough]
    if values.empty:
        return
    sizes = {name: column.nunique() for name, column in factors.items() if column.nunique() > 1}
    if np.prod([*sizes.values()]) != group.nunique():  # not every combination was run
        sizes = {":".join(factors): group.nunique()}
    within, order = _within_factors(list(values))
    scores, cell = values[order].to_numpy(float), pd.factorize(group, sort=True)[0]
    if not (sizes or within):
        yield "overall", "mean", "", "", "", classical_tests.t_test(scores[:, 0])
    for (inner, M), (outer, L) in product(_effects(within), _effects(sizes)):
        if inner or outer:
            yield (
                "overall",
                " × ".join(outer + inner),
                "",
                "",
                "",
                classical_tests.anova(scores @ M.T, cell, L),
            )


def _within_factors(levels: list[str]) -> tuple[dict[str, int], list[str]]:
    """Each factor, named by its levels, with their number; and the cells in factorial order."""
    parts = [level.split(":") for level in levels]
    each = [list(dict.fromkeys(own)) for own in zip(*parts, strict=False)]
    order = list(map(":".join, product(*each)))
    if sorted(order) != sorted(levels):
        each, order = [levels], levels
    sizes = {"/".join(own): len(own) for own in each if len(own) > 1}
    return (
        (sizes, order)
        if np.prod([*sizes.values()]) == len(levels)
        else ({"/".join(levels): len(levels)}, levels)
    )


def _effects(sizes: dict[str, int]) -> Iterator[tuple[list[str], Array]]:
    """The grand mean, the main effects and the interactions, each with contrasts[effect, cell]."""
    for count in range(len(sizes) + 1):
        for names in combinations(sizes, count):
            parts = (helmert(n) if k in names else np.full((1, n), 1 / n) for k, n in sizes.items())
            yield list(names), reduce(np.kron, parts, np.ones((1, 1)))
