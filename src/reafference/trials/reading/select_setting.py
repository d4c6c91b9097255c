"""What becomes of the trials that `select` removes. They happened, and the person learned."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.cells import as_floats, is_any_of
from reafference.trials.columns import (
    CONDITIONS,
    LEFT_OUT,
    MOVEMENTS,
    ORIGIN,
    kind_of,
    ours,
    responses_of,
    stimuli_of,
    unused_columns,
)
from reafference.trials.evidence.screens import without
from reafference.trials.evidence.vocabulary import mentions
from reafference.trials.reading.study_file import Part
from reafference.trials.runs import Array, Runs, person_of, sustained_conflict


def selected(
    table: pd.DataFrame, kept: Array, part: Part, source: str, keep: Collection[str]
) -> pd.DataFrame:
    """The rows that are kept, and with no response the removed trials that came before them."""
    if part.join == "beside" or kind_of(table) == "arm":
        return table[kept]
    present = np.isin(person := person_of(table), person[kept])
    table, kept = table[present], kept[present]
    stretch = np.cumsum(Runs(person).first)[present]  # of one person's rows in the file
    earlier = _earlier(table, kept, stretch, part)
    if kind_of(table) == "localisation":
        earlier &= sustained_conflict(table)
    elif earlier.any():
        earlier &= ~_further_rows_of_a_trial(table, kept, source, keep)
    table = table.assign(**{LEFT_OUT: earlier})[kept | earlier]
    left_out = table[LEFT_OUT].to_numpy()
    if not left_out.any():
        return table.drop(columns=LEFT_OUT)
    for name in responses_of(table):
        table[name] = table[name].astype(object).mask(left_out).infer_objects()
    if kind_of(table) != "reach":
        return table
    for name in stimuli_of(table):  # whatever else such a cell holds, its schedule is unknown
        if table[name].dtype.kind not in "biuf":
            numbers = as_floats(table[name])
            table[name] = table[name].astype(object).mask(left_out, numbers).infer_objects()
    kind = table.get("trial_kind", pd.Series("reach", table.index))
    moved = is_any_of(kind, MOVEMENTS)
    table["trial_kind"] = kind.astype(object).mask(left_out & moved, "missing")
    idle = left_out & ~moved  # a probe teaches nothing, but one that goes between keeps its place
    return without(table, idle) if idle.any() and part.join != "between" else table


def _earlier(table: pd.DataFrame, kept: Array, stretch: Array, part: Part) -> Array:
    """The removed rows that a kept one follows, in the same run of one person's trials."""
    person = person_of(table)
    trial = as_floats(table["trial"]) if "trial" in table else np.arange(len(table))
    numbers = pd.DataFrame({"person": person, "trial": trial})
    moved = is_any_of(table["trial_kind"], MOVEMENTS) if "trial_kind" in table else ~np.isnan(trial)
    restarts = numbers[moved].duplicated().any()
    place = pd.Series(np.arange(len(table)) if restarts else trial)
    ends = place.where(kept).groupby(person)
    earlier = ~kept & (place < ends.transform("max")).to_numpy()
    leading = earlier & (place < ends.transform("min")).to_numpy()

    nonzero = [np.nan_to_num(as_floats(table[name])) != 0 for name in stimuli_of(table)]
    perturbed = np.any([np.zeros(len(table), bool), *nonzero], 0)
    # A schedule that is `set` for all rows was meant for the ones that are selected.
    scheduled = bool(part.rule) or not set(stimuli_of(table)) <= set(part.set)
    taught = np.isin(person, person[leading & perturbed]) & scheduled
    earlier &= ~leading | taught

    # Another experiment may use the same ids. Its rows stand apart, or its numbers start again.
    phases = any(
        ours(n) in (*CONDITIONS, "session") or mentions(n, "block", "session") for n in part.select
    )
    if phases or len(np.unique(stretch)) > len(table) / 2:
        return earlier
    # Sessions and blocks may restart the numbers too, but not twice over.
    within = table.columns.intersection(["session", "block"])
    twice = numbers.assign(person=person_of(table, *within))[moved].duplicated().any()
    if not twice and ("trial" in table or "session" in table):
        return earlier
    afresh = (np.diff(trial, prepend=0) < 0) & Runs(kept).first
    stretch = stretch + np.cumsum(afresh)
    return earlier & np.isin(stretch, stretch[kept])


def _further_rows_of_a_trial(
    table: pd.DataFrame, kept: Array, source: str, keep: Collection[str]
) -> Array:
    """A long file may give each trial several rows, such as one for each measure."""
    person = person_of(table)
    if kept.mean() > 0.51:
        return np.zeros(len(table), bool)
    for name in *table.columns.intersection(["trial"]), *unused_columns(table, keep):
        if table[name].dtype.kind in "iuf":
            trials = Runs(person, as_floats(table[name]))
            held = trials.sums(kept * 1)
            if held.max() == 1 and np.mean(trials.spread(held)) > 0.9:
                return ~kept
    steps = np.diff(np.flatnonzero(kept))
    target = table.get("target_angle", pd.Series(0, table.index))
    by_target = target[kept].nunique() < target.nunique()
    if "trial" not in table and len(steps) > 20 and (steps == steps[0]).all() and not by_target:
        raise InputError(
            f"{source}: `select` keeps one row in {steps[0]}, and the others may be trials that "
            "people learned from, or more rows about the same trials. Name the trial column, or "
            'set gaps = "ignore" if they are not trials.'
        )
    return np.zeros(len(table), bool)


def each_once(stack: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Parts may select from one file, and then a row that one leaves out may be another's."""
    if len(stack) < 2 or not any(LEFT_OUT in table for table in stack):
        return list(stack)
    rows = pd.concat(
        table.reindex(columns=[ORIGIN, "subject"]).astype(str).assign(row=table.index, part=i)
        for i, table in enumerate(stack)
    ).reset_index(drop=True)
    left_out = np.concatenate([table.get(LEFT_OUT, np.zeros(len(table), bool)) for table in stack])
    kept_first = rows.iloc[np.argsort(left_out, kind="stable")]
    spare = left_out & kept_first.duplicated([ORIGIN, "subject", "row"]).sort_index().to_numpy()
    return [table[~spare[rows["part"] == i]] for i, table in enumerate(stack)]
