"""From a lab's columns and codes to ours, as one part of a study file describes them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reafference.errors import InputError
from reafference.trials.cells import (
    as_numbers,
    each_value,
    is_any_of,
    meaning,
    side_by_side,
)
from reafference.trials.columns import (
    LOADS,
    MOVEMENTS,
    OF_CURSOR,
    REACH,
    SCREENS,
    ours,
    responses_of,
)
from reafference.trials.evidence.screens import left_out_note, screens, without
from reafference.trials.evidence.subjects import named_person
from reafference.trials.evidence.view import View
from reafference.trials.reading.conversion import convert, require, subtract
from reafference.trials.reading.layout import column_named, find
from reafference.trials.reading.rules import Rows, apply_rule, picked
from reafference.trials.reading.select_setting import selected
from reafference.trials.reading.study_file import Part, Rule, Study
from reafference.trials.runs import count_within, person_of
from reafference.trials.validate import Checked

# What holds on the rows of which no rule, or no part, says otherwise.
DEFAULTS = {"trial_kind": "reach"} | {name: REACH[name].default for name in LOADS}


@dataclass
class Translated:
    """A part's rows under our names, with the lab's other columns after them."""

    table: pd.DataFrame
    theirs: dict[str, str]  # the lab's name for each column that was taken whole
    rules_used: list[Rule]
    notes: list[str]


def translate(raw: pd.DataFrame, part: Part, study: Study, source: str) -> Translated:
    """Apply a part's settings in the order that `docs/study-file.md` gives."""
    ignored = {column_named(name, raw, source) for name in part.ignore}
    theirs = _pair_names([name for name in raw if name not in ignored], raw, part, source)
    notes = []
    if "subject" not in {*theirs, *part.set} and "ids" not in study.trust:
        clue = named_person(View(raw.drop(columns=[*ignored, *theirs.values()]), keep=study.keep))
        if clue and clue.certain:  # now, since rules count each person's rows
            theirs["subject"] = clue.column
            notes.append(clue.note)
    table = _named(raw, theirs, ignored, part)
    named = Checked(table, source, theirs, keep=study.keep)
    if "rows" not in study.trust and (rows := _screens(raw, named, part)).any():
        raw, table = raw[~rows], without(table, rows)
        _check_counting(table, part, source)
        notes.append(left_out_note(rows))
    for name, value in part.set.items():
        table[name] = np.nan if value == "" else value
    if part.order:
        order = _in_stated_order(table, part, source)
        raw, table = raw.iloc[order], table.iloc[order].copy()
    whole = list(table)

    used, flips = [], []
    for rule in part.rule:
        rows = picked(rule.where, raw, table, source)
        rows = apply_rule(rule, rows, raw, table, source)
        flips += [(name, rows) for name in rule.flip]
        used += [rule] * bool(rows.any())
    for name in table.columns.intersection(list(DEFAULTS)).difference(whole):
        table[name] = table[name].fillna(DEFAULTS[name])
    kept = picked(part.select, raw, table, source)
    if not kept.any():
        raise InputError(f"{source}: `select` leaves no rows. Check its values against the file.")

    convert(table, part, flips, source)
    subtract(table, raw, theirs, part, source)
    if (part.rule or part.set) and "trial_kind" in table and "fb_mode" not in theirs:
        probes = ~is_any_of(table["trial_kind"], MOVEMENTS)  # they share the reaches' settings
        for name in table.columns.intersection([*OF_CURSOR, "fb_mode"]):
            table[name] = table[name].mask(probes)
    if not kept.all() and study.gaps == "ignore":
        table = table[kept]
    elif not kept.all():
        table = selected(table, kept, part, source, study.keep)
    return Translated(table, theirs, used, notes)


def _named(
    raw: pd.DataFrame, theirs: dict[str, str], ignored: set[str], part: Part
) -> pd.DataFrame:
    """Our columns, then the lab's others. One with a name that is taken gets _orig after it."""
    taken = {*theirs, *part.set, *(name for r in part.rule for name in (*r.set, *r.columns))}
    claimed = {*theirs.values(), *ignored}
    others = {
        f"{name}_orig" if ours(name) in taken else name: column
        for name, column in raw.items()
        if name not in claimed
    }
    return side_by_side({name: raw[their] for name, their in theirs.items()} | others, raw.index)


def _screens(raw: pd.DataFrame, named: Checked, part: Part) -> Rows:
    """The rows that are not trials, judged before any rule counts rows."""
    table, theirs, source = named.table, named.theirs, named.source
    sources = {theirs[name] for name in responses_of(theirs)}
    sources |= {column_named(name, raw, source) for name in part.responses()}
    answered = np.zeros(len(raw), bool)
    for name in sources:
        answered |= as_numbers(raw[name]).notna().to_numpy()
    if answered.all() or part.set.get("trial_kind"):
        return np.zeros(len(raw), bool)
    # A rule may take the schedule from a column, which then shows the rows that have none.
    ruled = {name: their for rule in part.rule for name, their in rule.columns.items()}
    table = table.assign(
        **{n: raw[column_named(t, raw, source)] for n, t in ruled.items() if n not in table}
    )
    tests = {name: test for name, test in part.select.items() if find(name, raw)}
    stated = [find(name, raw) or name for rule in part.rule for name in rule.where]
    kinds = [rule.where for rule in part.rule if "trial_kind" in rule.set]
    for where in kinds:  # the settings say what these rows are
        if all(find(name, raw) for name in where):
            answered |= picked(where, raw, table, source)
    rejected = ~picked(tests, raw, table, source)
    return screens(replace(named, table=table), answered, rejected, stated)


def _check_counting(table: pd.DataFrame, part: Part, source: str) -> None:
    """A rule's `trials` count trials. Stop if they seem to have counted the screens too."""
    firsts = [rule.trials[0] for rule in part.rule if rule.trials]
    if "trial" in table or not firsts:
        return
    person, before = person_of(table), table[SCREENS].to_numpy()
    trial = count_within(person) + 1
    row = trial + pd.Series(before).groupby(person).cumsum().to_numpy()
    opens = (before > 0) & (np.mean(before > 0) < 0.5)
    by_row, by_trial = (np.isin(each[opens], firsts).sum() for each in (row, trial))
    last = max(rule.trials[1] for rule in part.rule if rule.trials)
    if by_row > by_trial or trial.max() < last <= row.max():
        raise InputError(
            f"{source}: the rules' `trials` seem to count the rows of instructions and other "
            f"screens, which are left out. Count trials alone; there are {trial.max()} a person."
        )


def _in_stated_order(table: pd.DataFrame, part: Part, source: str) -> NDArray[np.intp]:
    """Each person's rows, sorted by the setting `order`. Its columns become ordered categories."""
    keys = [person_of(table)]
    for name in "session", "block", "phase", "condition":
        if name in part.order:
            require(name, list(table), "order", source)
            places = {meaning(value): place for place, value in enumerate(part.order[name])}
            ranks = each_value(table[name], lambda value, at=places: at.get(meaning(value), -1))  # type: ignore[misc]
            Checked(table, source).refuse(
                ranks < 0, name, f"{{cell}} is not in order.{name}. Add it, at its place in time."
            )
            levels = list({meaning(value): value for value in part.order[name]}.values())
            table[name] = pd.Categorical.from_codes(ranks, pd.Index(levels, object), ordered=True)
            keys.append(ranks.to_numpy())
        elif name == "session" and name in table:
            keys.append(person_of(table, name))
    return np.lexsort(keys[::-1])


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
