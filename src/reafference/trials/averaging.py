"""Group means, with counterbalanced people mirrored, and never across unequal schedules."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.cohorts import alike, mirrored
from reafference.trials.columns import (
    kind_of,
    perturbations_of,
    responses_of,
)
from reafference.trials.person_arrays import counted
from reafference.trials.preparation.prepare import number_cycles
from reafference.trials.runs import direction_of, felt
from reafference.trials.schedules import without_responses
from reafference.trials.validate import Checked


def with_cycles(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `cycle` column. Unless it has one, a cycle is one round of the targets."""
    if kind_of(table) != "reach":
        raise InputError("Only reaches have cycles. Leave out `average`.")
    if "cycle" in table:
        return table.assign(
            cycle=table.groupby("subject", observed=True)["cycle"].ffill().fillna(-1)
        )
    numbered = Checked(table.copy(deep=False), "The table")
    aimed = "target_angle" in table and table["target_angle"].notna().any()
    number_cycles(numbered, "targets" if aimed else 1)
    return numbered.table


def perturbations(table: pd.DataFrame) -> pd.DataFrame:
    """Each perturbation where it acts, and 0 elsewhere."""
    return pd.DataFrame({name: felt(table, name) for name in perturbations_of(table)}, table.index)


def directions(table: pd.DataFrame, together: bool = False) -> pd.Series:
    """For each row, -1 if the person's first perturbation opposes that of most of their group.

    Groups that share parameters are aligned `together`, or one bias would have opposite effects.
    """
    signs = pd.Series(direction_of(table), table.index)
    first = signs.groupby(table["subject"], sort=False, observed=True).first()
    usual = np.where(
        first.groupby(0 * first if together else groups(table), observed=True).transform("sum") < 0,
        -1,
        1,
    )
    return table["subject"].map((first * usual).replace(0, 1)).astype(float)


def groups(table: pd.DataFrame) -> pd.Series:
    """Each subject's group."""
    labels = table["group"] if "group" in table else pd.Series("everyone", table.index)
    return labels.groupby(table["subject"], sort=False, observed=True).first()


def aligned(table: pd.DataFrame, together: bool = False) -> pd.DataFrame:
    """The table with counterbalanced people mirrored."""
    return mirrored(table, directions(table, together))


def cohorts(table: pd.DataFrame, by_target: bool = False) -> dict[Hashable, list[list[Hashable]]]:
    """For each group of an aligned table, the sets of people who had the same schedule."""
    # A model runs on one person's rows for the whole set, so every test trial, probe and pause
    # must agree. `trials.describe` runs no model, and is more lenient.
    person = table["subject"]
    later = person == person.shift()
    facts = perturbations(table).assign(
        subject=person,
        kind=table["trial_kind"].mask(table["trial_kind"] == "missing", "reach"),
        mode=table["fb_mode"].mask(table["fb_mode"] == "veridical", "rotated"),
        pause=later & table.get("break_before", False),
    )
    if "group" in table:
        facts["group"] = table["group"]
    if "session" in table:
        facts["night"] = later & (table["session"] != table["session"].shift())
    if by_target and "target_angle" in table:
        facts["target"] = table["target_angle"]
    group_of = groups(table).to_dict()
    by_group: dict[Hashable, list[list[Hashable]]] = {group: [] for group in group_of.values()}
    for people in alike(facts):
        by_group[group_of[people[0]]].append(people)
    return by_group


def group_means(table: pd.DataFrame, by_target: bool) -> pd.DataFrame:
    """From an aligned table, one "subject" for each group, and how many people each mean is of."""
    means = []
    for group, (people, *others) in cohorts(table, by_target).items():
        if others:
            raise InputError(
                f"Subjects {people[0]} and {others[0][0]} ({group}) had different schedules, even "
                "with directions aligned, so their mean would describe neither. Give each "
                "schedule its own group, or fit individuals."
            )
        rows = table[table["subject"].isin(people)]
        mean = without_responses(rows[rows["subject"] == people[0]]).assign(subject=group)
        for name in responses_of(table):
            by_trial = counted(rows, name).groupby(
                rows.groupby("subject", observed=True).cumcount()
            )
            mean[name], mean[f"{name}_count"] = by_trial.mean().array, by_trial.count().array
        means.append(mean)
    result = pd.concat(means, ignore_index=True)
    result.attrs = table.attrs
    return result
