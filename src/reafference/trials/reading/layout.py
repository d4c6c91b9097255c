"""Reshape a lab's table to long format, with a row for each trial. Names are still the lab's."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from reafference.errors import InputError, unknown
from reafference.trials.cells import NUMBER, as_numbers, side_by_side, tidied
from reafference.trials.columns import LABELS, ORIGIN, PERTURBATIONS, letters, ours
from reafference.trials.reading.patterns import is_pattern, matching
from reafference.trials.reading.study_file import Part

Key = tuple[tuple[str, str], ...]  # such as (("subject", "p1"),)

SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg|median|sd|sem|std|stdev):?", re.I)


def find(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name, or else the only one that differs just in case or punctuation."""
    columns = list(columns)
    if name in columns:
        return name
    alike = [column for column in columns if letters(column) == letters(name)]
    return alike[0] if len(alike) == 1 else None


def column_named(name: str, columns: Iterable[str], source: str) -> str:
    """As `find`, but the column must be there."""
    columns = [column for column in columns if column != ORIGIN]
    if (found := find(name, columns)) is None:
        raise InputError(f"{source}: {unknown('column', name, columns[:100])}")
    return found


def long_rows(table: pd.DataFrame, part: Part, source: str, keep: Collection[str]) -> pd.DataFrame:
    """Tidy a table's text, leave out its empty rows, and reshape it if it is wide."""
    headerless = table.attrs.get("headerless") and part.header is None
    cells = {name: tidied(column) for name, column in table.items() if has_single_values(column)}
    table = side_by_side(cells, table.index)
    patterns = [name for name in part.named() if is_pattern(name) and name not in table]
    if patterns and headerless:
        raise InputError(
            f"{source} has only numbers in its first row, which may be a trial or may name the "
            "columns. Set header = false or header = true."
        )
    table = _without_closing_lines(_without_empty_rows(table, part))
    _refuse_totals(table, source)
    if not patterns:
        return table
    return _wide_to_long(table, list(dict.fromkeys(patterns)), part, source, keep)


def has_single_values(column: pd.Series | pd.Index) -> bool:
    """A column of arrays, such as each trial's trajectory, has no place in a trial table."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return column.dtype.type not in (list, dict) and column.dtype.kind != "c"
    is_label = ours(column.name) in LABELS  # a person may be named by a pair
    return all(map(pd.api.types.is_hashable if is_label else pd.api.types.is_scalar, column))


def _without_empty_rows(table: pd.DataFrame, part: Part) -> pd.DataFrame:
    filled = np.zeros(len(table), bool)
    for _, column in table.items():
        filled |= column.notna().to_numpy()
        if filled.all():
            return table
    stated = {*map(ours, table), *part.columns}
    if stated.isdisjoint(("trial", "trial_kind", "fb_mode", *LABELS, *PERTURBATIONS)):
        # Among nothing but responses, an empty row is a lost one, and keeps the rest in step.
        spaced = len(filled) > 8 and not (filled[0::2].any() and filled[1::2].any())
        lines = np.arange(len(filled)) % 2 == filled.argmax() % 2  # a line end written twice
        filled = np.maximum.accumulate(filled[::-1])[::-1] & (lines | (not spaced))
    return table[filled]


def _without_closing_lines(table: pd.DataFrame) -> pd.DataFrame:
    """A last line with one cell of text, such as END OF FILE, is no trial."""
    if len(table) < 2 or table.shape[1] < 2 or table.iloc[-1, 1:].notna().any():
        return table
    name, text = table.columns[0], table.iloc[-1, 0]
    if not isinstance(text, str) or NUMBER.fullmatch(text) or (table[name] == text).sum() > 1:
        return table
    table = table.iloc[:-1]
    if not table[name].astype(str).str.match(r"0\d").any():  # the text had made all of it text
        numbers = as_numbers(table[name])
        table = table.assign(**{name: numbers}) if numbers.dtype.kind in "if" else table
    return _without_closing_lines(table)


def _refuse_totals(table: pd.DataFrame, source: str) -> None:
    for row, cells in table.tail(3).iterrows():
        for name, cell in cells.dropna().head(1).items():
            # A subject may have the initials SD, but will then have other rows too.
            if SUMMARY.fullmatch(str(cell)) and (table[name] == cell).sum() == 1:
                raise InputError(
                    f"{source}, row {row}, column {name!r}: {cell!r} looks like a row of totals, "
                    "not a trial. Delete the row."
                )


def _wide_to_long(
    table: pd.DataFrame, patterns: list[str], part: Part, source: str, keep: Collection[str]
) -> pd.DataFrame:
    """Stack the columns that fit each pattern into one column, which takes the pattern's name."""
    claimed = {find(name, table) for name in (*part.named(), *part.tested(), *part.ignore)}
    free = [name for name in table if name not in claimed and name not in keep and not ours(name)]
    has_people = "subject" in {*map(ours, table), *part.columns}
    stacks = {pattern: _stack(pattern, free, has_people, source) for pattern in patterns}
    keys = list(stacks[patterns[0]])
    for pattern, stack in stacks.items():
        if stack.keys() != set(keys):
            raise InputError(
                f"{source}: {patterns[0]!r} and {pattern!r} do not find the same people or trials. "
                'Mark what the names share, as in "hand_{subject}" and "target_{subject}".'
            )
    stacked = {name for stack in stacks.values() for name in stack.values()}
    steps = table[list(stacked)].select_dtypes("number").diff().iloc[1:]
    for name in steps.columns[(steps == 1).all() & (len(table) > 5)]:
        raise InputError(f'{source}: {name!r} only counts the rows. Set ignore = ["{name}"].')
    rest = table[[name for name in table if name not in stacked]]
    long = rest.iloc[np.tile(np.arange(len(table)), len(keys))].copy()
    for name, values in pd.DataFrame(map(dict, keys)).items():
        long[name] = pd.Categorical(values).repeat(len(table))
    for pattern, stack in stacks.items():
        long[pattern] = table[[stack[key] for key in keys]].to_numpy().ravel("F")
    if has_people:
        return long.iloc[np.arange(len(long)).reshape(len(keys), -1).ravel("F")]
    return long


def _stack(pattern: str, names: list[str], has_people: bool, source: str) -> dict[Key, str]:
    """The columns that fit, by whose they are. With a row for each person, they are trials."""
    found = matching(pattern, names)
    if not found:
        raise InputError(f"{source}: no column fits {pattern!r}. It has: {', '.join(names[:100])}.")
    if summary := next(filter(SUMMARY.fullmatch, found), None):
        raise InputError(
            f'{source}: the column {summary!r} looks like a summary. Set ignore = ["{summary}"].'
        )
    stack = {}
    for place, (name, captured) in enumerate(found.items(), 1):
        implied = {"trial": str(place)} if has_people else {"subject": name}
        stack[tuple((captured or implied).items())] = name
    if len(stack) < len(found):
        raise InputError(f"{source}: {pattern!r} fits several columns of one person. Narrow it.")
    return stack
