"""What the learning figures show: people who share a schedule, laid on one time axis."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.averaging import aligned, cohorts, directions, perturbations, with_cycles
from reafference.inference.results import Fit
from reafference.report.names import MOST_PEOPLE, short
from reafference.trials.columns import MOVEMENTS
from reafference.trials.runs import count

MOST_COHORTS = 6


@dataclass(frozen=True)
class Timeline:
    """One person's rows on an axis of reaches, or of cycles. A probe lies at its last reach."""

    rows: pd.DataFrame
    by_cycle: bool

    @cached_property
    def time(self) -> Array:
        if not self.by_cycle:
            return self.rows["trial_kind"].isin(MOVEMENTS).cumsum().to_numpy()
        labels = self.rows[self.rows.columns.intersection(["session", "cycle"])]
        return (labels != labels.shift()).any(axis=1).cumsum().to_numpy()

    @property
    def label(self) -> str:
        return "cycle" if self.by_cycle else self.rows.attrs.get("time_unit", "reach")

    @property
    def nights(self) -> Array:
        if "session" not in self.rows:
            return np.array([])
        return self.time[:-1][np.diff(pd.factorize(self.rows["session"])[0]) != 0] + 0.5

    def spans(self, mode: str) -> list[tuple[float, float]]:
        """The start and length of each stretch in which most reaches had this feedback."""
        moved = self.rows["trial_kind"].isin(MOVEMENTS).to_numpy()
        times, share = self.mean(np.where(moved, self.rows["fb_mode"] == mode, np.nan)[None])
        edges = np.flatnonzero(np.diff(share > 0.5, prepend=False, append=False)).reshape(-1, 2)
        return [(times[first] - 0.5, times[last - 1] - times[first] + 1) for first, last in edges]

    def perturbation(self) -> tuple[Array, Array]:
        """The hand direction that would cancel the rotation or oppose the clamp."""
        acting = perturbations(self.rows)
        moved = self.rows["trial_kind"].isin(MOVEMENTS)
        seen = self.rows["fb_mode"].isin(["veridical", "rotated", "clamped"])
        return self.mean(
            (-acting["rotation"] - acting["clamp"]).where(moved & seen).to_numpy()[None]
        )

    def mean(self, values: Array) -> tuple[Array, Array]:
        """The times that have a value, and the mean of values[person, row, ...] at each."""
        known = ~np.isnan(values)
        starts = np.flatnonzero(np.diff(self.time, prepend=-1))
        total, number = (
            np.add.reduceat(v.sum(0), starts) for v in (np.where(known, values, 0), known)
        )
        some = number.reshape(len(starts), -1).all(1)
        return self.time[starts][some], total[some] / number[some]


@dataclass(frozen=True)
class Cohort:
    """People with one schedule, once those with a `sign` of -1 are mirrored."""

    name: str
    subjects: Sequence[Hashable]
    signs: Array
    timeline: Timeline


def cohorts_of(fits: Sequence[Fit]) -> tuple[list[Cohort], str]:
    """The largest cohorts among those whom every model fitted, and a note on who is left out."""
    trials = fits[0].trials
    fitted = set.intersection(*(set(fit.estimates.index) for fit in fits))
    trials = trials[trials["subject"].isin(fitted)]
    if trials.empty:
        return [], ""
    by_cycle = "cycle" in trials and trials["cycle"].notna().any()
    trials = with_cycles(trials) if by_cycle else trials
    sign = directions(trials).groupby(trials["subject"]).first()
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
            f" Only people with the same schedule are averaged; these panels hold {number:,} of "
            f"the {len(fitted):,}."
        )
    return shown, note
