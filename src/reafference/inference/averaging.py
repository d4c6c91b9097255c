"""Means across people: directions aligned first, and never across unequal schedules."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import PERTURBATIONS, RESPONSES
from reafference.trials.people import counted
from reafference.trials.prepare import number_cycles
from reafference.trials.runs import direction_of, felt
from reafference.trials.schedules import without_responses
from reafference.trials.validate import Checked


def with_cycles(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `cycle` column. Unless it has one, a cycle is one round of the targets."""
    if "cycle" in table:
        return table.assign(cycle=table.groupby("subject")["cycle"].ffill().fillna(-1))
    numbered = Checked(table.copy(deep=False), "The table")
    aimed = "target_angle" in table and table["target_angle"].notna().any()
    number_cycles(numbered, "targets" if aimed else 1)
    return numbered.table


def perturbations(table: pd.DataFrame) -> pd.DataFrame:
    """Each perturbation where it acts, and 0 elsewhere."""
    acting = pd.DataFrame({name: felt(table, name) for name in PERTURBATIONS}, table.index)
    return acting.assign(proprio_shift=table.get("proprio_shift", 0.0))  # on probes too


def directions(table: pd.DataFrame) -> pd.Series:
    """For each row, -1 if the person's first perturbation opposes that of most of their group."""
    first = (
        pd.Series(direction_of(table), table.index).groupby(table["subject"], sort=False).first()
    )
    usual = np.where(first.groupby(groups(table)).transform("sum") < 0, -1, 1)
    return table["subject"].map((first * usual).replace(0, 1)).astype(float)


def groups(table: pd.DataFrame) -> pd.Series:
    """Each subject's group."""
    labels = table["group"] if "group" in table else pd.Series("everyone", table.index)
    return labels.groupby(table["subject"], sort=False).first()


def aligned(table: pd.DataFrame) -> pd.DataFrame:
    """The table with counterbalanced people mirrored."""
    direction = directions(table)
    signed = table.columns.intersection([*PERTURBATIONS, *RESPONSES])
    return table.assign(**{name: table[name] * direction + 0.0 for name in signed})


def cohorts(table: pd.DataFrame, by_target: bool = False) -> dict[Hashable, list[list[Hashable]]]:
    """For each group of an aligned table, the sets of people who had the same schedule."""
    person = table["subject"]
    design = (perturbations(table).round(6) + 0.0).assign(
        kind=table["trial_kind"].mask(table["trial_kind"] == "missing", "reach"),
        mode=table["fb_mode"].mask(table["fb_mode"] == "veridical", "rotated"),
    )
    later = person == person.shift()
    design["pause"] = later & table.get("break_before", False)
    if "session" in table:
        design["night"] = later & (table["session"] != table["session"].shift())
    if by_target:
        design["target"] = table.get("target_angle")
    rows = pd.util.hash_pandas_object(design, index=False)
    schedules = rows.groupby(person, sort=False).agg(
        lambda hashes: hash(hashes.to_numpy().tobytes())
    )
    return {
        group: sorted(
            (list(same.index) for _, same in own.groupby(own, sort=False)), key=len, reverse=True
        )
        for group, own in schedules.groupby(groups(table), sort=False)
    }


def group_means(table: pd.DataFrame, by_target: bool) -> pd.DataFrame:
    """A trial table with one "subject" for each group, and how many people each mean is of."""
    table, means = aligned(table), []
    for group, (people, *others) in cohorts(table, by_target).items():
        if others:
            raise InputError(
                f"Subjects {people[0]} and {others[0][0]} ({group}) had different schedules, even "
                "with directions aligned, so their mean would describe neither. Give each "
                "schedule its own group, or fit individuals."
            )
        rows = table[table["subject"].isin(people)]
        mean = without_responses(rows[rows["subject"] == people[0]]).assign(subject=group)
        for name in table.columns.intersection(RESPONSES):
            by_trial = counted(rows, name).groupby(rows.groupby("subject").cumcount())
            mean[name], mean[f"{name}_count"] = by_trial.mean().array, by_trial.count().array
        means.append(mean)
    result = pd.concat(means, ignore_index=True)
    result.attrs = table.attrs
    return result
