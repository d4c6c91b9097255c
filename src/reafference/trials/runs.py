"""Vectorised operations within runs of consecutive rows, such as each person's trials."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from reafference.trials.cells import as_floats
from reafference.trials.columns import (
    MOVEMENTS,
    OPPOSED,
    kind_of,
    perturbations_of,
    reach_columns,
    stimuli_of,
)

Array = NDArray[Any]
Result = TypeVar("Result")

SUSTAINED = 25  # trials; so long a run of one sign hardly arises by chance
BATCH = 100_000  # rows, so that the working arrays stay small


class Runs:
    """Stretches of rows over which all of `keys` stay the same."""

    def __init__(self, *keys: Array) -> None:
        self.first = np.arange(len(keys[0])) == 0
        for key in keys:
            self.first[1:] |= key[1:] != key[:-1]
        self.starts = np.flatnonzero(self.first)
        self.lengths = np.diff(self.starts, append=len(self.first))

    def spread(self, each: Array) -> Array:
        """A value for each run as one for each row."""
        return np.repeat(each, self.lengths, axis=0)

    def places(self) -> Array:
        """Each row's place in its run, from 0."""
        return np.arange(len(self.first)) - self.spread(self.starts)

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)

    def so_far(self, chosen: Array) -> Array:
        """How many rows of its run are `chosen`, up to and including each row."""
        total = np.cumsum(chosen)
        return total - self.spread((total - chosen)[self.starts])

    def median_sizes(self, values: Array) -> Array:
        """Each run's median absolute value, in single precision, leaving out NaN."""
        # Positive floats sort as their bits do, so one sort of integers orders every run.
        bits = np.minimum(abs(values), 1e30).astype(np.float32).view(np.uint32)
        ordered = np.sort(self.spread(self.starts << 32) | bits).astype(np.uint32).view(np.float32)
        known = self.sums(~np.isnan(values) * 1).clip(1)
        return (ordered[self.starts + (known - 1) // 2] + ordered[self.starts + known // 2]) / 2.0

    def steps(self, values: Array, lag: int = 1) -> Array:
        """Each row minus the one `lag` before it in its run, or NaN if there is none."""
        steps = values - np.roll(values, lag)
        for place in range(lag):
            steps[(self.starts + place)[self.lengths > place]] = np.nan
        return steps

    def running_median(self, values: Array, half: int) -> Array:
        """The median of each row and `half` on either side, mirrored at the ends of its run."""
        last, beyond = self.lengths[:, None] - 1, np.arange(1, half + 1)
        mirrored = np.hstack([np.minimum(beyond[::-1], last), np.maximum(last - beyond, 0)])
        edge = np.full_like(last, half)
        lengths = np.hstack([edge, last + 1, edge]).ravel()
        real = np.repeat(np.tile([False, True, False], len(last)), lengths)
        padded = np.empty(len(real))
        padded[real], padded[~real] = values, values[self.starts[:, None] + mirrored].ravel()
        return median_filter(padded, 2 * half + 1)[real]


def wrap(degrees: Array) -> Array:
    """The same directions, between -180 and 180."""
    return degrees - 360 * np.round(degrees / 360)


def closed_up(numbers: Array, screens: Array, person: Array) -> Array:
    """A count without the `screens` that came before each row, if it counted them too."""
    rises = Runs(person, np.cumsum(np.diff(numbers, prepend=0) < 0))
    skipped = np.where(
        rises.first, numbers - min(1, numbers.min()), np.diff(numbers, prepend=0) - 1
    )
    after = (screens > 0) & ~rises.first
    if not after.any() or np.mean(skipped[after] > 0) < 0.8:
        return numbers
    return numbers - rises.so_far(np.minimum(screens, skipped.clip(0)))


def person_of(table: pd.DataFrame, *also: str) -> Array:
    """A number for each person, in order of appearance, before the table is validated."""
    keys = [name for name in ("group", "subject", *also) if name in table]
    codes = np.zeros(len(table), np.intp)
    for key in keys:
        own, values = pd.factorize(table[key], use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0] if codes.any() else own
    return codes


def count_within(person: Array) -> Array:
    """Each row's place among its person's rows, from 0."""
    return pd.Series(person).groupby(person).cumcount().to_numpy()


def sustained_conflict(table: pd.DataFrame) -> Array:
    """The rows in long runs over which two cues disagree in one direction."""
    cues = [as_floats(table[name]) for name in stimuli_of(table) if name.startswith("cue_")]
    found, person = np.zeros(len(table), bool), person_of(table)
    for first, second in combinations(cues, 2):
        rows = np.flatnonzero(~np.isnan(first - second))
        if rows.size:
            rows = rows[np.argsort(person[rows], kind="stable")]
            sign = np.sign(np.round(first - second, 9))[rows]
            runs = Runs(person[rows], sign)
            found[rows] |= (sign != 0) & (runs.spread(runs.lengths) >= SUSTAINED)
    return found


def subject_codes(table: pd.DataFrame) -> Array:
    """Each row's person in a validated table, counted from 0."""
    subject = table["subject"].array
    return np.r_[0, np.cumsum(np.asarray(subject[1:] != subject[:-1]))]


def in_batches(work: Callable[[pd.DataFrame], Result], table: pd.DataFrame) -> list[Result]:
    """Do `work` on pieces of a validated table, each of whole people, on a few cores."""
    starts = Runs(subject_codes(table)).starts
    edges = [*starts[Runs(starts // BATCH).starts], len(table)]
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
        return list(threads.map(work, [table.iloc[start:stop] for start, stop in pairwise(edges)]))


def is_word(table: pd.DataFrame, column: str, *words: str) -> Array:
    """Where a validated column of words holds one of `words`."""
    categories = table[column].array
    return categories.categories.isin(words)[categories.codes]


def felt(table: pd.DataFrame, name: str) -> Array:
    """A perturbation on the rows where it acted, and 0 on every other."""
    if name not in table:
        return np.zeros(len(table))
    column, values = reach_columns(table)[name], table[name].to_numpy(float)
    values = np.where(np.isnan(values), column.default or 0.0, values)
    if column.feedback is None:
        return values
    acted = is_word(table, "fb_mode", *column.feedback) & is_word(table, "trial_kind", *MOVEMENTS)
    return np.where(acted, values, 0.0)


def first_perturbation(table: pd.DataFrame) -> tuple[Array, Array]:
    """On each row, the person's first signed perturbation and its sign; or -1 and 0 if none.

    The first is given by its place in `perturbations_of`. A jump of the target, or a column of the
    user's own, counts only for those who met nothing else, since the hand may follow it.
    """
    names = perturbations_of(table) if kind_of(table) == "reach" else []
    declared, person = reach_columns(table), subject_codes(table)
    signed = [name for name in names if declared[name].signed]
    first = np.zeros(person[-1] + 1 if len(table) else 0, int)  # its place plus 1, times its sign
    for usual in True, False:
        met = np.zeros(len(table), np.int16)
        for name in (name for name in signed if (name in OPPOSED) == usual):
            met = np.where(
                met, met, np.sign(felt(table, name)).astype(np.int16) * (names.index(name) + 1)
            )
        rows = np.flatnonzero(met)
        rows = rows[Runs(person[rows]).first]
        first[person[rows]] = np.where(first[person[rows]], first[person[rows]], met[rows])
    codes = first[person[: len(table)]]
    return abs(codes) - 1, np.sign(codes).astype(float)


def direction_of(table: pd.DataFrame) -> Array:
    """On each row, the sign of the person's first perturbation, or 0 if there is none."""
    return first_perturbation(table)[1]


def targets_of(table: pd.DataFrame, width: float = 1) -> Array:
    """Each row's target, from 0 to 360, in steps of `width` degrees; -1 for none."""
    if "target_angle" not in table:
        return np.full(len(table), -1)
    steps = np.round(table["target_angle"].to_numpy() / width)
    return np.where((steps >= 0) & (steps < 360 / width), steps, -1 * np.isnan(steps)).astype(int)


def by_target(person: Array, target: Array) -> Array:
    """The order that puts each person's rows for each target together, still in time."""
    return np.sort((person * 400 + target + 1) << 32 | np.arange(len(person))).astype(np.uint32)


def some(labels: Any, most: int = 8) -> str:
    """The first few of some labels, for a sentence."""
    labels = list(map(str, labels))
    more = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(labels[:most]) + more


def count(number: int, thing: str, things: str = "") -> str:
    return f"{number:,} {thing if number == 1 else things or thing + 's'}"
