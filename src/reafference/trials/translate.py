"""From a lab's columns and codes to ours, as one part of a study file describes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.errors import InputError, unknown
from reafference.trials.cells import as_labels, as_numbers, each_value, is_any_of, label, meaning
from reafference.trials.columns import LABELS, MOVEMENTS, numbers_of, ours, responses_of
from reafference.trials.layout import column_named, find
from reafference.trials.study import Part, Rule, Test, Where

Rows = NDArray[np.bool_]

# What holds on the rows of which no rule, or no part, says otherwise.
DEFAULTS = {"trial_kind": "reach", "force": 0.0, "proprio_shift": 0.0}


@dataclass
class Translated:
    """A part's rows under our names, with the lab's other columns after them."""

    table: pd.DataFrame
    theirs: dict[str, str]  # the lab's name for each column that was taken whole
    rules_used: list[Rule]
    cut: bool  # whether `select` left some person with only part of their trials


def translate(raw: pd.DataFrame, part: Part, source: str) -> Translated:
    """Apply a part's settings in the order that `docs/study-file.md` gives."""
    ignored = [column_named(name, raw, source) for name in part.ignore]
    theirs = _pair_names([name for name in raw if name not in ignored], raw, part, source)
    columns = {name: raw[their] for name, their in theirs.items()}
    table = pd.DataFrame(columns, index=raw.index, copy=False)
    for name, value in part.set.items():
        table[name] = np.nan if value == "" else value
    whole = list(table)

    used, flips = [], []
    for rule in part.rule:
        rows = _picked(rule.where, raw, table, source)
        rows = _apply(rule, rows, raw, table, source)
        flips += [(name, rows) for name in rule.flip]
        used += [rule] * bool(rows.any())
    for name in table.columns.intersection(list(DEFAULTS)).difference(whole):
        table[name] = table[name].fillna(DEFAULTS[name])
    kept = _picked(part.select, raw, table, source)
    if not kept.any():
        raise InputError(f"{source}: `select` leaves no rows. Check its values against the file.")

    _convert(table, part, flips, source)
    if (part.rule or part.set) and "trial_kind" in table and "fb_mode" not in theirs:
        probes = ~is_any_of(table["trial_kind"], MOVEMENTS)  # they share the reaches' settings
        for name in table.columns.intersection(["rotation", "clamp", "fb_mode"]):
            table[name] = table[name].mask(probes)
    for name in raw.columns.difference([*theirs.values(), *ignored], sort=False):
        table[f"{name}_orig" if ours(name) in table else name] = raw[name]
    if kept.all():
        return Translated(table, theirs, used, cut=False)
    person = person_of(table)
    return Translated(table[kept], theirs, used, bool(np.isin(person[~kept], person[kept]).any()))


def person_of(table: pd.DataFrame, *also: str) -> NDArray[np.intp]:
    """A number for each person, in order of appearance, before the table is validated."""
    keys = [name for name in ("group", "subject", *also) if name in table]
    if not keys:
        return np.zeros(len(table), np.intp)
    return table.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()


def count_within(person: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each row's place among its person's rows, from 0."""
    return pd.Series(person).groupby(person).cumcount().to_numpy()


def _pair_names(offered: list[str], raw: pd.DataFrame, part: Part, source: str) -> dict[str, str]:
    """Which of the lab's columns is each of ours: as declared, or else by having our name."""
    declared = {name: column_named(their, raw, source) for name, their in part.columns.items()}
    paired: dict[str, str] = {}
    for their in offered:
        name = ours(their)
        if not name or name in declared or name in part.set or their in declared.values():
            continue
        if name in paired:
            raise InputError(
                f"{source} has both {paired[name]!r} and {their!r}. Say which is {name} with "
                f"--column {name}=NAME, or under [columns] in a study file."
            )
        paired[name] = their
    return paired | declared


def _picked(where: Where, raw: pd.DataFrame, table: pd.DataFrame, source: str) -> Rows:
    rows = np.ones(len(raw), bool)
    for name, test in where.items():
        if find(name, raw) is None and ours(name) in table:
            column = table[ours(name)]
        elif find(name, raw) is None and ours(name) == "trial":
            column = pd.Series(_trial_numbers(table))
        else:
            column = raw[column_named(name, raw, source)]
        if not isinstance(test, Test):
            rows &= is_any_of(column, test)
            continue
        rows &= ~is_any_of(column, test.other_than)
        if test.low is not None:
            rows &= _floats(column) >= test.low
        if test.high is not None:
            rows &= _floats(column) <= test.high
    return rows


def _trial_numbers(table: pd.DataFrame) -> NDArray[Any]:
    return _floats(table["trial"]) if "trial" in table else count_within(person_of(table)) + 1


def _floats(column: pd.Series) -> NDArray[np.float64]:
    """A column's numbers, and NaN for anything else."""
    numbers = as_numbers(column)
    if numbers.dtype.kind not in "biuf":
        numbers = pd.to_numeric(numbers.astype(object), errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)


def _apply(rule: Rule, rows: Rows, raw: pd.DataFrame, table: pd.DataFrame, source: str) -> Rows:
    """Write what a rule says, and return the rows on which it holds."""
    values: dict[str, Any] = {n: np.nan if v == "" else v for n, v in rule.set.items()}
    if rule.trials:
        first, last = rule.trials
        trial = _trial_numbers(table)
        rows = rows & (trial >= first) & (trial <= last)
        for name, ramp in rule.set.items():
            if isinstance(ramp, tuple):
                values[name] = np.interp(trial, rule.trials, ramp)
    for name, their in rule.columns.items():
        values[name] = raw[column_named(their, raw, source)].to_numpy()
    for name, rival in ("rotation", "clamp"), ("clamp", "rotation"):
        if name in {*rule.set, *rule.columns} and rival in table:
            values.setdefault(rival, np.nan)
    for name, value in values.items():
        old = table[name].to_numpy() if name in table else np.full(len(table), np.nan)
        new = np.asarray(value)
        if old.dtype.kind not in "iuf" or new.dtype.kind not in "iuf":
            old, new = old.astype(object), new.astype(object)
        table[name] = np.where(rows, new, old)
    return rows


def _convert(table: pd.DataFrame, part: Part, flips: list[tuple[str, Rows]], source: str) -> None:
    """Recode, read numbers and labels, and change units and signs."""
    for name, codes in part.recode.items():
        _require(name, list(table), "recode", source)
        new = {meaning(code): np.nan if value == "" else value for code, value in codes.items()}
        table[name] = each_value(table[name], lambda v, new=new: new.get(meaning(v), v))  # type: ignore[misc]
    numbers = numbers_of(table)
    for name in table:
        if name in numbers:
            table[name] = as_numbers(table[name])
        elif name in LABELS:
            table[name] = as_labels(table[name])
        elif name.startswith("reliability_"):
            levels = as_numbers(table[name])
            numeric = levels.dtype.kind in "biuf"
            table[name] = levels if numeric else table[name].map(label, na_action="ignore")
    if part.missing:
        for name in responses_of(table):
            table[name] = as_numbers(table[name].mask(is_any_of(table[name], part.missing)))

    def change(setting: str, name: str, factor: Any = 1, less: Any = 0) -> None:
        _require(name, numbers, setting, source)
        floats = _floats(table[name])
        changed = pd.Series(floats * factor - less, index=table.index)
        text = np.isnan(floats) & table[name].notna().to_numpy()  # stays, for validation to name
        if text.any():
            changed = changed.astype(object).mask(text, table[name].to_numpy())
        table[name] = changed

    for name in part.radians:
        change("radians", name, 180 / np.pi)
    for name, factor in part.scale.items():
        change("scale", name, factor)
    for name in part.flip:
        change("flip", name, -1)
    for name, rows in flips:
        change("flip", name, np.where(rows, -1, 1))
    for name, other in part.subtract.items():
        _require(other, numbers, "subtract", source)
        change("subtract", name, less=_floats(table[other]))


def _require(name: str, columns: list[str], setting: str, source: str) -> None:
    if name not in columns:
        raise InputError(f"{source}, setting `{setting}`: {unknown('column', name, columns)}")
