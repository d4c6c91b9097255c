"""A table arranged for inferring the roles of its unused columns, and the result of that."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reafference.trials.cells import as_floats, is_any_of
from reafference.trials.columns import MOVEMENTS, ORIGIN, stimuli_of, unused_columns
from reafference.trials.runs import Array, Runs, person_of

SHORTEST = 20  # trials that a person or a session has at least
ENOUGH = 100_000  # rows from which a study's conventions can be judged


@dataclass(frozen=True)
class Clue:
    """A column that seems to fill one of our roles.

    It is `certain` where no other reading is possible. Otherwise `remedy` says what to add.
    """

    role: str
    column: str
    reason: str  # completes "The column X ..."
    remedy: str
    guard: str
    certain: bool = False
    value: object = None  # the one that marks the trials, for a flag
    nameable: bool = True  # whether naming the column is all that it takes

    @property
    def note(self) -> str:
        """For the notes on preparation, once the column is taken."""
        if self.role == "fb_mode":
            return f"Trials whose {self.column} is {self.value!r} were read as having no feedback."
        return f"Took the column {self.column!r} as {self.role}, since it {self.reason}."


class View:
    """The first people of a table under our names, validated or not.

    `stated` are the unused columns that the settings already consult. `ruled` is whether the
    schedule was given by trial number, so that it cannot show where a person begins. The columns
    in `keep` do not count as unused, so no evidence concerns them.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        stated: Iterable[str] = (),
        ruled: bool = False,
        keep: Collection[str] = (),
    ) -> None:
        self.stated, self.ruled = set(stated), ruled
        self.unused = unused_columns(table, keep)
        self._whole = table
        self._levels: dict[str, Array | None] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._whole

    @property
    def files(self) -> int:
        return len(self._whole[ORIGIN].astype("category").cat.categories) if ORIGIN in self else 1

    @cached_property
    def table(self) -> pd.DataFrame:
        """In the order of the trials if their numbers give it, and otherwise of the rows."""
        table, person = self._whole, person_of(self._whole)
        rows = np.flatnonzero(person <= np.searchsorted(np.bincount(person).cumsum(), ENOUGH))
        rows = rows[np.argsort(person[rows], kind="stable")][: 2 * ENOUGH]
        if "trial" in table:
            keys = pd.DataFrame(
                {"person": person[rows], "trial": as_floats(table["trial"].iloc[rows])}
            )
            if keys.duplicated().mean() < 0.01:
                rows = rows[np.lexsort((keys["trial"], keys["person"]))]
        return table.iloc[rows]

    @cached_property
    def person(self) -> Array:
        return person_of(self.table)

    def numbers(self, name: str) -> Array:
        absent = np.full(len(self.table), np.nan)
        return as_floats(self.table[name]) if name in self.table else absent

    def is_word(self, name: str, *words: str) -> Array:
        absent = np.zeros(len(self.table), bool)
        return is_any_of(self.table[name], words) if name in self.table else absent

    @cached_property
    def moved(self) -> Array:
        return self.is_word("trial_kind", *MOVEMENTS) | ("trial_kind" not in self.table)

    @cached_property
    def hand(self) -> Array:
        return np.where(self.moved, self.numbers("hand_angle"), np.nan)

    @cached_property
    def perturbation(self) -> Array:
        """Whichever acts on each row. A probe has that of the reach before it."""
        stimuli = [
            self.numbers(name) for name in stimuli_of(self.table) if not name.startswith("cue_")
        ]
        total = pd.Series(np.nansum([np.zeros(len(self.table)), *stimuli], 0))
        return total.where(self.moved).ffill().fillna(0).to_numpy()

    def levels(self, name: str) -> Array | None:
        """A code for each row, -1 where it is empty; None for a measurement or a constant."""
        if name not in self._levels:
            column, codes = self.table[name], None
            head = column.to_numpy()[:12] if column.dtype.kind == "f" else np.zeros(1)
            if not (len(set(head)) > 10 and (head % 1 > 0).any()):  # which is quick to see
                codes, values = pd.factorize(column)
                codes = codes if len(values) <= len(codes) / 2 and np.ptp(codes) else None
            self._levels[name] = codes
        return self._levels[name]

    def labels(self) -> Iterator[tuple[str, Array]]:
        """The unused columns that have levels."""
        for name in self.unused:
            if (codes := self.levels(name)) is not None:
                yield name, codes

    def varies_within_people(self, codes: Array) -> bool:
        return len(Runs(self.person, codes).starts) > len(Runs(self.person).starts)

    @cached_property
    def blocked(self) -> bool:
        """Whether the perturbation comes in blocks, so that the schedule has a clear start."""
        changes = len(Runs(self.person, self.perturbation != 0).starts) - self.person[-1] - 1
        return not self.ruled and 0 < changes <= len(self.person) / 8

    def starts_again(self, codes: Array) -> bool:
        """Whether the stretches that `codes` mark out within people each run through a schedule.

        They do if all begin alike and have blocks with and without a perturbation, or if all repeat
        one varied sequence.
        """
        order = np.lexsort((codes, self.person))
        stretches, size = Runs(self.person[order], codes[order]), abs(self.perturbation[order])
        people = Runs(self.person[order][stretches.starts])
        several = people.spread(people.lengths > 1)
        if not several.any() or np.median(stretches.lengths) < 16:
            return False
        if self.blocked:
            blocks = Runs(stretches.spread(stretches.starts), size != 0)
            long = blocks.spread(blocks.lengths >= 4)
            both = [stretches.sums(long & side) > 0 for side in (size != 0, size == 0)]
            opening = (size != 0)[stretches.starts]
            again = both[0] & both[1] & (opening == people.spread(opening[people.starts]))
        else:
            sequences = pd.Series([part.tobytes() for part in np.split(size, stretches.starts[1:])])
            varied = stretches.sums(np.nan_to_num(stretches.steps(size)) != 0) > 0
            again = varied & sequences.groupby(people.spread(people.starts)).transform(_repeated)
        return bool(np.mean(again[several]) > 0.6)

    def forgets_at(self, starts: Array) -> bool:
        """Whether people lose a good part of their adaptation just before these rows."""
        rows = np.flatnonzero(~np.isnan(self.hand))
        if len(rows) < 20:
            return False
        hand, people = self.hand[rows], Runs(self.person[rows])
        noise = 1.05 * np.nanmedian(abs(people.steps(hand)))
        first = np.unique(np.searchsorted(rows, starts))
        first = first[first < len(rows)]
        first = first[people.places()[first] > 5]
        before = np.median([hand[first - lag] for lag in (1, 2, 3)], 0)
        adapted = abs(np.median([hand[first - lag] for lag in (4, 5, 6)], 0)) > 3 * noise
        if not adapted.any():
            return False
        kept, had = (hand[first] * np.sign(before))[adapted], abs(before[adapted])
        lost = np.median(had - kept)
        return bool(lost > 0.2 * np.median(had) and lost > 5 * noise / np.sqrt(adapted.sum()))


def _repeated(sequences: pd.Series) -> pd.Series:
    return sequences.duplicated(keep=False)
