"""Arithmetic within runs of rows, such as each person's, on whole columns at once."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from reafference.trials.columns import MOVEMENTS

Array = NDArray[Any]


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

    def medians(self, values: Array) -> Array:
        """Each run's median, leaving out NaN."""
        return pd.Series(values).groupby(self.spread(self.starts), sort=False).median().to_numpy()

    def steps(self, values: Array, lag: int = 1) -> Array:
        """Each row minus the one `lag` before it in its run, or NaN if there is none."""
        return np.where(self.places() >= lag, values - np.roll(values, lag), np.nan)

    def running_median(self, values: Array, half: int) -> Array:
        """The median of each row and `half` on either side, mirrored at the ends of its run."""
        padded = self.lengths + 2 * half
        place = np.arange(padded.sum()) - np.repeat(np.cumsum(padded) - padded + half, padded)
        last = np.repeat(self.lengths - 1, padded)
        mirrored = (last - abs(last - abs(place))).clip(0)
        medians = median_filter(values[np.repeat(self.starts, padded) + mirrored], 2 * half + 1)
        return medians[(place >= 0) & (place <= last)]


def wrap(degrees: Array) -> Array:
    """The same directions, between -180 and 180."""
    return degrees - 360 * np.round(degrees / 360)


def subject_codes(table: pd.DataFrame) -> Array:
    return pd.factorize(table["subject"])[0]


def in_batches(table: pd.DataFrame, rows: int = 100_000) -> Iterator[pd.DataFrame]:
    """A validated table in pieces of whole people, small enough for the processor's cache."""
    starts = Runs(subject_codes(table)).starts
    edges = [*starts[Runs(starts // rows).starts], len(table)]
    return (table.iloc[start:stop] for start, stop in pairwise(edges))


def is_word(table: pd.DataFrame, column: str, *words: str) -> Array:
    """Where a validated column of words holds one of `words`."""
    categories = table[column].array
    return categories.categories.isin(words)[categories.codes]


def felt(table: pd.DataFrame, name: str) -> Array:
    """A perturbation on the movements where it acted, and 0 on every other row."""
    if name not in table:
        return np.zeros(len(table))
    modes = {"rotation": "rotated", "clamp": "clamped"}
    if name in modes:
        acted = is_word(table, "fb_mode", modes[name])
    else:
        acted = ~is_word(table, "fb_mode", "channel")
    return np.where(acted & is_word(table, "trial_kind", *MOVEMENTS), table[name].to_numpy(), 0.0)


def direction_of(table: pd.DataFrame) -> Array:
    """On each row, the sign of the person's first perturbation, or 0 if there is none."""
    sign = np.sign(felt(table, "rotation") + felt(table, "clamp"))
    sign = pd.Series(np.where(sign, sign, np.sign(felt(table, "force"))))
    first = sign.where(sign != 0).groupby(subject_codes(table)).transform("first")
    return first.fillna(0).to_numpy()


def targets_of(table: pd.DataFrame, width: float = 1) -> Array:
    """Each row's target, rounded to `width` degrees and counted in such steps; -1 for none."""
    if "target_angle" not in table:
        return np.full(len(table), -1)
    steps = np.round(table["target_angle"].to_numpy() / width) % round(360 / width)
    return np.nan_to_num(steps, nan=-1).astype(int)


def some(labels: Any, most: int = 8) -> str:
    """The first few of some labels, for a sentence."""
    labels = list(map(str, labels))
    more = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(labels[:most]) + more


def count(number: int, thing: str, things: str = "") -> str:
    return f"{number:,} {thing if number == 1 else things or thing + 's'}"
