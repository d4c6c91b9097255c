"""What the learning figures show: people who share a schedule, laid on one time axis."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.results import Fit
from reafference.report.figures.timeline import Timeline
from reafference.report.text.wording import MOST_PEOPLE, short
from reafference.trials.averaging import aligned, cohorts, directions, with_cycles
from reafference.trials.columns import declaring
from reafference.trials.runs import count

MOST_COHORTS = 6


@dataclass(frozen=True)
class Cohort:
    """People with one schedule, once those with a `sign` of -1 are mirrored."""

    name: str
    subjects: Sequence[Hashable]
    signs: Array
    timeline: Timeline


def trials_of(fits: Sequence[Fit]) -> pd.DataFrame:
    """The table that these fits share, knowing the columns that any of their models declares."""
    return declaring(fits[0].trials, *(fit.model.columns for fit in fits))


def cohorts_of(fits: Sequence[Fit]) -> tuple[list[Cohort], str]:
    """The largest cohorts among those whom every model fitted, and a note on who is left out."""
    trials = trials_of(fits)
    fitted = set.intersection(*(set(fit.estimates.index) for fit in fits))
    trials = trials[trials["subject"].isin(fitted)]
    if trials.empty:
        return [], ""
    by_cycle = "cycle" in trials and trials["cycle"].notna().any()
    trials = with_cycles(trials) if by_cycle else trials
    sign = directions(trials).groupby(trials["subject"], observed=True).first()
    trials = aligned(trials)
    by_group = cohorts(trials)
    # Every group's largest cohort comes before any group's second.
    ranked = zip_longest(*([(group, own) for own in sets] for group, sets in by_group.items()))
    chosen = [pair for rank in ranked for pair in rank if pair][:MOST_COHORTS]

    shown = []
    for group, everyone in chosen:
        people = everyone[:MOST_PEOPLE]
        name = count(len(people), "person", "people") if people[1:] else short(people[0], 16)
        if len(by_group[group]) > 1 and people[1:]:
            name = f"schedule {by_group[group].index(everyone) + 1}, {name}"
        if len(by_group) > 1 and fits[0].settings.average != "group":
            name = f"group {short(group, 12)}, {name}"
        timeline = Timeline(trials[trials["subject"] == people[0]], by_cycle)
        shown.append(Cohort(name, people, sign[people].to_numpy(), timeline))

    note = " People who met the opposite perturbation are mirrored." if (sign < 0).any() else ""
    number = sum(len(cohort.subjects) for cohort in shown)
    if number < len(fitted):
        note += (
            f" A mean is of up to {MOST_PEOPLE} people with the same schedule; these panels hold "
            f"{number:,} of the {len(fitted):,}."
        )
    return shown, note
