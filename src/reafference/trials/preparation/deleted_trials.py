"""Put back the trials that a lab deleted. They happened, and the person learned from them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reafference.trials.columns import (
    FLAGS,
    MOVEMENTS,
    ORIGIN,
    PERTURBATIONS,
    outlier_column,
    responses_of,
)
from reafference.trials.runs import Array, Runs, count, is_word, some, subject_codes, targets_of
from reafference.trials.validate import Checked

SCHEDULE = ("trial_kind", "fb_mode", *PERTURBATIONS, "session", "instr_strategy")
SHORT = 5  # the longest gap whose schedule is inferred from the trials on either side
PEERS = 50  # people on either side in the table whose schedules are compared
ABSENT = -1

# For each absent trial: a row like it, whether that is another person's, and has its target.
Shown = dict[int, tuple[int, bool, bool]]


class Numbering(NamedTuple):
    """How a table was numbered before anyone filtered it, if that is known."""

    consecutive: bool = False
    probes: frozenset[int] = frozenset()  # the numbers that probes had


def restore_gaps(checked: Checked, assume_previous: bool, before: Numbering) -> list[str]:
    """Add a row for each skipped trial number, and give `missing` rows their schedule."""
    table = checked.table
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    person, trial = subject_codes(table), table["trial"].to_numpy()
    blank = is_word(table, "trial_kind", "missing") & is_word(table, "fb_mode", "unknown")
    if trial.dtype.kind != "i" or not moved.any():
        return []
    sequence = np.cumsum((np.diff(person, prepend=-1) != 0) | (np.diff(trial, prepend=0) < 0))
    steps = np.diff(trial)[np.diff(sequence) == 0]
    firsts = trial[Runs(sequence).starts]
    if not blank.any() and steps.max(initial=1) == 1 and firsts.min() == firsts.max():
        return []
    # Where a probe shares its reach's number, the numbers count reaches.
    rows = np.flatnonzero(~blank & (moved | (steps.min(initial=1) > 0)))
    if not rows.size:
        return []
    stride = max(1, int(np.gcd.reduce(steps)))  # 2, 4, 6 skips nothing
    stride = 1 if len(steps) < 10 or before.consecutive else stride
    finder = _Finder(checked, rows, sequence[rows], stride, assume_previous, before.probes)
    placeholders = pd.DataFrame({"sequence": sequence, "trial": trial})[blank]
    found = finder.search(placeholders.groupby("sequence")["trial"].agg(list).to_dict())
    notes = _insert(checked, found, sequence, blank) if len(found) else []
    if assume_previous and notes:
        notes.append("Where it was not certain, such a trial was taken to be like the one before.")
    return notes


class _Finder:
    """Finds, for each absent trial, a row that shows what it was."""

    def __init__(
        self,
        checked: Checked,
        rows: Array,
        sequence: Array,
        stride: int,
        assume_previous: bool,
        probed: frozenset[int],
    ) -> None:
        self.checked, self.rows, self.stride = checked, rows, stride
        self.assume_previous = assume_previous
        table = checked.table
        self.runs = Runs(sequence)
        self.sequences = sequence[self.runs.starts]
        self.trial = table["trial"].to_numpy()
        schedule = table[table.columns.intersection(SCHEDULE)].iloc[rows]
        kind = schedule["trial_kind"]
        schedule = schedule.assign(trial_kind=kind.mask(kind == "missing", "reach"))
        self.schedule = np.full(len(table) + 1, ABSENT)  # the last is for row ABSENT
        self.schedule[rows] = pd.factorize(pd.util.hash_pandas_object(schedule, index=False))[0]
        self.target = np.r_[targets_of(table, 0.01), ABSENT]
        sharing = ~is_word(table, "trial_kind", *MOVEMENTS)
        sharing[rows] = False
        self.probes = set(pd.unique(self.trial[sharing]))  # numbers that only a probe may hold
        held = set(pd.unique(self.trial)) if probed else set()
        self.filtered = probed - held  # numbers of probes that nobody has any more
        reaches_only = is_word(table, "trial_kind", *MOVEMENTS).all()
        self.doubtful = probed & held if reaches_only else frozenset()  # a probe's for some people
        self.session = pd.factorize(table["session"])[0] if "session" in table else 0 * self.trial

    def search(self, placeholders: dict[int, list[int]]) -> pd.DataFrame:
        """For each absent trial: its sequence, number, template row, and what that row shows."""
        found = []
        own_rows = np.split(self.rows, self.runs.starts[1:])
        trial = self.trial[self.rows]
        firsts = trial[self.runs.starts]
        # Only a sequence with a gap, a placeholder or a slightly late start can lack a trial.
        lacking = self.runs.sums(self.runs.steps(trial * 1.0) > self.stride) > 0
        lacking |= np.isin(self.sequences, list(placeholders))
        lacking |= np.isin(firsts[:, None] - self.stride * np.arange(1, SHORT + 1), firsts).any(1)
        for block in np.unique(np.flatnonzero(lacking) // PEERS) * PEERS:
            low = max(0, block - PEERS)
            near = own_rows[low : block + 2 * PEERS]
            # A grid of rows: a line for each sequence, and a column for each trial number in use.
            rows = np.concatenate(near)
            column, numbers = pd.factorize(self.trial[rows], sort=True)
            grid = np.full((len(near), len(numbers)), ABSENT)
            grid[np.repeat(np.arange(len(near)), list(map(len, near))), column] = rows
            schedules, targets = self.schedule[grid], self.target[grid]
            for i in block + np.flatnonzero(lacking[block : block + PEERS]):
                own, blanks = own_rows[i], placeholders.get(self.sequences[i], [])
                ends = [firsts[i] - SHORT * self.stride, self.trial[own[-1]], *blanks]
                span = slice(numbers.searchsorted(min(ends)), numbers.searchsorted(max(ends)) + 1)
                within = (each[..., span] for each in (grid, schedules, targets, numbers))
                shown = _from_peers(i - low, *within)
                beside = self._from_neighbours(own, shown, blanks, numbers, len(near))
                found += [(self.sequences[i], t, *what) for t, what in (shown | beside).items()]
        return pd.DataFrame(found, columns=["sequence", "trial", "row", "by peer", "same target"])

    def _from_neighbours(
        self, own: Array, shown: Shown, blanks: list[int], numbers: Array, people: int
    ) -> Shown:
        """Short gaps inside a block, for a person whose schedule has no stray single trials."""
        trial, schedule = self.trial[own], self.schedule[own]
        sizes = np.diff(trial) // self.stride - 1
        gaps = np.flatnonzero(sizes > 0)
        if not gaps.size:
            return {}
        blocks = Runs(schedule).lengths
        longest = min(SHORT, blocks.min() - 1)
        one_target = len(set(self.target[own])) == 1
        found: Shown = {}
        for gap in gaps:
            before, after = own[gap], own[gap + 1]
            between = range(trial[gap] + self.stride, trial[gap + 1], self.stride)
            if len(between) > len(own) + len(blanks):  # more than there are: it is the numbering
                if self.session[before] == self.session[after]:
                    self._refuse(after, between, "ignore")
                continue
            if self.doubtful.intersection(between) and not self.assume_previous:
                self._refuse(after, between, "ignore")
            absent = [n for n in between if n not in shown and n not in self.filtered]
            if not absent or (len(absent) > 1 and self.probes.issuperset(absent)):
                continue
            size = sum(number not in self.filtered for number in between)
            certain = schedule[gap] == schedule[gap + 1] and size <= longest
            # Bad trials fall anywhere. Gaps that everybody shares were left out by design.
            certain &= people < 3 or len(gaps) < 3 or bool(np.isin(between, numbers).any())
            if certain or self.assume_previous:
                found |= dict.fromkeys(absent, (before, False, one_target))
            elif set(absent) - set(blanks) and self.session[before] == self.session[after]:
                self._refuse(after, between, "previous")
        return found

    def _refuse(self, row: int, absent: range, remedy: str) -> None:
        first, last = absent[0], absent[-1]
        which = f"trial {first} is" if first == last else f"trials {first} to {last} are"
        assume = 'gaps = "previous" to take each as like the trial before, or '
        self.checked.refuse(
            np.arange(len(self.trial)) == row,
            "trial",
            f"{which} absent, and neither the neighbouring trials nor other people show what "
            f"feedback was given. Put the rows back with empty responses, or set "
            f'{assume * (remedy == "previous")}gaps = "ignore" if the numbers merely skip.',
        )


def _from_peers(line: int, grid: Array, schedules: Array, targets: Array, numbers: Array) -> Shown:
    """Trials on which everyone agrees whose schedule is otherwise that of the grid's `line`."""
    mine = grid[line] != ABSENT
    shared = (grid != ABSENT) & mine
    peers = ~(shared & (schedules != schedules[line])).any(1) & (2 * shared.sum(1) > mine.sum())
    same_targets = peers & ~(shared & (targets != targets[line])).any(1)

    def agreed(values: Array, among: Array) -> Array:
        """For each absent trial, a row on which all of `among` that have it agree."""
        has = among[:, None] & (grid[:, ~mine] != ABSENT)
        first = has.argmax(0), np.flatnonzero(~mine)
        alike = has.any(0) & ~(has & (values[:, ~mine] != values[first])).any(0)
        return np.where(alike, grid[first], ABSENT)

    rows, aimed_rows = agreed(schedules, peers), agreed(targets, same_targets)
    return {
        trial: (row if aimed == ABSENT else aimed, True, aimed != ABSENT)
        for trial, row, aimed in zip(numbers[~mine], rows, aimed_rows, strict=True)
        if row != ABSENT
    }


def _insert(checked: Checked, found: pd.DataFrame, sequence: Array, blank: Array) -> list[str]:
    table = checked.table
    trial = table["trial"].to_numpy()
    # Each new row goes before the first of its sequence that does not have a lower number.
    numbers = np.unique(np.r_[pd.unique(trial), found["trial"]])
    keys = sequence * len(numbers) + numbers.searchsorted(trial)
    new_keys = found["sequence"].to_numpy() * len(numbers) + numbers.searchsorted(found["trial"])
    place = np.searchsorted(keys, new_keys)
    # The last trials of one day's sequence are not the first of the next day's.
    later = place.clip(max=len(table) - 1)
    exists = (keys[later] == new_keys) & blank[later]
    earlier = np.where(sequence[place - 1] == found["sequence"], (place - 1).clip(0), later)

    template, before = table.iloc[found["row"]], table.iloc[earlier]
    new = table.iloc[later].copy()
    for name in table.columns.difference([*SCHEDULE, "subject", ORIGIN, "trial"]):
        if table[name].dtype == bool and (name in FLAGS or name.startswith(outlier_column(""))):
            values = (
                template[name].to_numpy() & found["by peer"].to_numpy() & (name == "break_before")
            )
        elif name == "target_angle":
            values = template[name].where(found["same target"].to_numpy()).array
        elif name == "cycle":
            values = np.where(found["by peer"], template[name], before[name])
        else:  # what holds on both sides of the gap, such as the group, holds within it
            steady = before[name].to_numpy() == new[name].to_numpy()
            steady &= (earlier != later) | (name == "group")
            values = new[name].where(steady & (name not in responses_of(table))).array
        new[name] = values
    for name in table.columns.intersection(SCHEDULE):
        new[name] = template[name].array
        if name != "trial_kind":
            column = table[name].array.copy()
            column[later[exists]] = template[name].array[exists]
            table[name] = column
    new["trial_kind"] = new["trial_kind"].mask(new["trial_kind"] == "reach", "missing")
    new["trial"] = found["trial"].to_numpy()
    order = np.argsort(np.r_[new_keys[~exists], keys], kind="stable")
    checked.table = pd.concat([new[~exists], table]).iloc[order]

    return [
        f"{did} {count(rows.sum(), 'trial')} {which}, from other people's schedules or the trials "
        f"on either side. Subjects: {some(new['subject'][rows].unique())}."
        for rows, did, which in (
            (~exists, "Restored, with no response,", "that the numbering skips"),
            (exists, "Filled in the schedule of", "marked missing"),
        )
        if rows.any()
    ]
