"""Where each row lies in its person's experiment, and how its responses are aligned."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from reafference.errors import InputError, check_names
from reafference.trials.averaging import with_cycles
from reafference.trials.cells import as_floats, label
from reafference.trials.columns import MOVEMENTS, kind_of, reach_columns, responses_of
from reafference.trials.person_arrays import counted
from reafference.trials.runs import Array, Runs, direction_of, is_word, subject_codes
from reafference.trials.schedule_blocks import blocks_of, like_the_first

# On a reach, hand_report is where the hand was felt; on a probe, how far off that was.
FELT = "hand_report on reaches"
EVERYONE, ERROR_SIZE = "everyone", "error size"
MOST_DESIGNS, MOST_TURNS = 12, 4


def response_of(series: str) -> str:
    return "hand_report" if series == FELT else series


def in_order(labels: pd.Series) -> pd.Series:
    """Labels as ordered categories. Numbers sort as numbers, even if they were saved as text."""
    if isinstance(labels.dtype, pd.CategoricalDtype) and labels.cat.ordered:
        return labels.cat.remove_unused_categories()
    levels = pd.Series(labels.dropna().astype(object).unique())
    numbers = as_floats(levels)
    order = np.argsort(numbers) if not np.isnan(numbers).any() else np.arange(len(levels))
    return pd.Series(
        pd.Categorical(labels.astype(object), levels.iloc[order].tolist(), True),
        labels.index,
        name=labels.name,
    )


def crossed_levels(factors: pd.DataFrame, otherwise: str = "") -> pd.Series:
    """Each person's levels as one label, such as "young:drug", in the order of those levels."""
    if not factors.shape[1]:
        return pd.Series(otherwise, factors.index, "category")
    ordered = pd.DataFrame({name: in_order(column) for name, column in factors.items()}).dropna()
    cells = ordered.drop_duplicates().sort_values(list(factors))
    names, order = (
        [":".join(label(level) or "blank" for level in row) for row in each.itertuples(index=False)]
        for each in (ordered, cells)
    )
    return pd.Series(
        pd.Categorical(names, list(dict.fromkeys(order)), True), ordered.index
    ).reindex(factors.index)


@dataclass(frozen=True)
class Averages:
    """Weighted sums of responses, each within one person. Every measure is of this form, so a
    model's simulated responses can be measured on exactly the trials that the person's were.

    `cells` has a row for each sum, with its `person` and any labels. `weights` has [cell, row] for
    each series that is summed. There is one, unless a baseline is of another response.
    """

    cells: pd.DataFrame
    weights: Mapping[str, csr_array]

    @property
    def series(self) -> str:
        return next(iter(self.weights))

    def less(self, other: "Averages") -> "Averages":
        """For the people who have both, where each has one cell for a person."""
        _, here, there = np.intersect1d(
            self.cells["person"], other.cells["person"], return_indices=True
        )
        weights = {series: own[here] for series, own in self.weights.items()}
        for series, own in other.weights.items():
            weights[series] = weights.get(series, 0) - own[there]
        return Averages(self.cells.iloc[here].reset_index(drop=True), weights)


class Positions:
    """Of a validated table. Arrays have an entry for each row, and series one for each person."""

    def __init__(self, table: pd.DataFrame, by: Sequence[str] = ()) -> None:
        self.table, self.person = table, subject_codes(table)
        self.of_reaches = kind_of(table) == "reach"
        self.people = Runs(self.person)
        self.subjects = pd.Index(table["subject"].iloc[self.people.starts], name="subject")
        self.moved = (
            is_word(table, "trial_kind", *MOVEMENTS) if self.of_reaches else self.person >= 0
        )
        self.step: str = table.attrs.get("time_unit", "trial")  # what a row is
        self._rows: dict[str, Array] = {}
        self._asked = list(by or table.columns.intersection(["group"]))

    @cached_property
    def by(self) -> list[str]:
        """What divides people into groups. With no such column, it is any difference of design."""
        return (
            self._asked
            or [name for name in self._designs if self._designs[name].nunique() > 1][-1:]
        )

    @cached_property
    def _designs(self) -> pd.DataFrame:
        """Each person's size of error, and their schedule if that says more. Where nearly everyone
        has their own, those were drawn at random, and divide nobody.
        """
        designs = pd.DataFrame(index=self.subjects)
        if not self.of_reaches or len(self.subjects) < 2:
            return designs
        names = pd.Series(self.block[self.blocks.starts].astype(str))
        perturbed = names.where(~names.str.startswith(("baseline", "test", "washout")), "")
        order = perturbed.groupby(self.person[self.blocks.starts]).sum().to_numpy()
        schedule = pd.MultiIndex.from_arrays([self.error_size, order]).factorize()[0] + 1
        if schedule.max() <= np.clip(len(self.subjects) // 2, 3, MOST_DESIGNS):
            designs[ERROR_SIZE] = self.error_size
            if schedule.max() > self.error_size.nunique():
                designs["schedule"] = schedule
        return designs

    def of(self, subjects: pd.Index) -> "Positions":
        """Of some of the people, in the same groups."""
        rows = self.table["subject"].isin(subjects).to_numpy()
        labels = {
            name: own.to_numpy()[self.person[rows]]
            for name, own in self.factors.items()
            if name not in self.table
        }
        return Positions(self.table[rows].assign(**labels).reset_index(drop=True), self.by)

    def between(self, column: str) -> pd.Series:
        """Each person's value in a column that does not change within anyone."""
        if column not in self.table and column in self._designs:
            return self._designs[column]
        check_names("column", [column], map(str, self.table))
        values = self.table[column].groupby(self.person)
        if (changes := values.nunique() > 1).any():
            raise InputError(
                f"Column {column!r} changes within subject {self.subjects[changes.argmax()]}, so "
                "it "
                "cannot tell people apart. To compare its levels, give each a window, as in "
                f'"late[a]" = {{ where = {{ {column} = "a" }} }}.'
            )
        return values.first().set_axis(self.subjects)

    @cached_property
    def factors(self) -> pd.DataFrame:
        return pd.DataFrame({name: self.between(name) for name in self.by}, self.subjects)

    @cached_property
    def groups(self) -> pd.Series:
        """Each person's combination of the factors' levels."""
        return crossed_levels(self.factors, EVERYONE).rename("group")

    @cached_property
    def reach(self) -> Array:
        """Counted from 1. A probe lies at the reach before it."""
        return self.people.so_far(self.moved).clip(1)

    @cached_property
    def cycles_are_uneven(self) -> bool:
        """Whether the table's cycles are longer for some people than for others of their group, so
        that one number would mean different trials.
        """
        if "cycle" not in self.table or not self.moved.any():
            return False
        cycles = Runs(self.person[self.moved], self.table["cycle"].to_numpy()[self.moved])
        usual = pd.Series(cycles.lengths).groupby(self.person[self.moved][cycles.starts]).median()
        return bool(
            (usual.groupby(self.groups.cat.codes.to_numpy()[usual.index]).nunique() > 1).any()
        )

    @cached_property
    def cycle_labels(self) -> Array | None:
        """The table's own cycles, or else rounds of its targets, if it has either."""
        table = self.table
        if not self.of_reaches:
            return None
        if "cycle" in table and table["cycle"].notna().any() and not self.cycles_are_uneven:
            return with_cycles(table)["cycle"].to_numpy()
        if "target_angle" in table and table["target_angle"].nunique() > 1:
            with suppress(InputError):  # the targets do not come in rounds
                return with_cycles(table.drop(columns="cycle", errors="ignore"))["cycle"].to_numpy()
        return None

    @cached_property
    def time(self) -> tuple[Array, str]:
        """Each row's cycle if cycles are longer than one reach, or else its reach; and which."""
        if self.cycle is None or (self.cycle == self.reach).all():
            return self.reach, "trials"
        return self.cycle, "cycles"

    @cached_property
    def cycle(self) -> Array | None:
        """Counted from 1 through all of a person's sessions."""
        if self.cycle_labels is None:
            return None
        first = np.zeros(len(self.person), bool)
        first[self.moved] = Runs(self.person[self.moved], self.cycle_labels[self.moved]).first
        return self.people.so_far(first).clip(1)

    @cached_property
    def block(self) -> pd.Categorical:
        if not self.of_reaches:
            raise InputError("Only reaches have blocks. Give each window by `trials` or `where`.")
        return blocks_of(self.table)

    @cached_property
    def blocks(self) -> Runs:
        return Runs(self.person, self.block.codes)

    @cached_property
    def size(self) -> Array:
        """How much of the person's first perturbation acts, positive in its first direction."""
        return like_the_first(self.table)[0]

    @cached_property
    def error_size(self) -> pd.Series:
        """The size of each person's first perturbation, or 0 if they met none. That of a ramp is
        its height, and that of one which varies at random is its median.
        """
        size = self.size
        rows = (size > 0) & (self.block == "learning 1")
        sizes = pd.Series(size[rows], self.person[rows]).groupby(level=0)
        steps = np.sign(sizes.diff()).replace(0, np.nan).dropna()
        turns = (steps.groupby(level=0).diff().abs() > 0).groupby(level=0).sum()
        random = sizes.size().index.isin(turns.index[turns > MOST_TURNS])
        found = sizes.median().where(random, sizes.max()).reindex(range(len(self.subjects)))
        return found.fillna(0).round(3).set_axis(self.subjects).rename(ERROR_SIZE)

    @cached_property
    def series(self) -> list[str]:
        """The responses that were recorded, with the one that best shows adaptation first."""
        names = responses_of(self.table) + [FELT] * ("hand_report" in self.table)
        first = {"compensation": 0, "hand_angle": 1}
        return [
            name for name in sorted(names, key=lambda k: first.get(k, 2)) if self.rows(name).any()
        ]

    def rows(self, series: str) -> Array:
        """Those on which a response was recorded, and counts."""
        if series not in self._rows:
            rows = counted(self.table, response_of(series)).notna().to_numpy()
            if series == "hand_angle":  # a channel holds the hand
                rows = rows & ~is_word(self.table, "fb_mode", "channel")
            elif response_of(series) == "hand_report":
                rows = rows & (self.moved == (series == FELT))
            self._rows[series] = rows
        return self._rows[series]

    @cached_property
    def against(self) -> Array:
        """The sign that makes a direction positive where it opposes the first perturbation."""
        return np.where(direction_of(self.table) > 0, -1.0, 1.0)

    def signs(self, series: str) -> Array:
        declared = reach_columns(self.table).get(response_of(series))
        if not (self.of_reaches and declared and declared.signed):
            return np.ones(len(self.person))
        if series == "compensation":  # labs record it with either sign, and it always compensates
            learning = self.rows(series) & (self.block == "learning 1")
            if (self.table[series].to_numpy() * self.against)[learning].sum() < 0:
                return np.where(direction_of(self.table) < 0, -1.0, 1.0)
        return self.against

    def means(self, series: str, rows: Array, **labels: Array) -> Averages:
        """Each person's aligned mean over those of `rows` that have the same labels."""
        return self.averaged(
            series, np.flatnonzero(rows & self.rows(series)), self.signs(series), labels
        )

    def averaged(
        self, series: str, places: Array, signs: Array, labels: dict[str, Array]
    ) -> Averages:
        keys = pd.DataFrame(
            {"person": self.person[places]} | {k: v[places] for k, v in labels.items()}
        )
        grouped = keys.groupby(list(keys))
        cell, counts = grouped.ngroup().to_numpy(), grouped.size()
        entries = signs[places] / counts.to_numpy()[cell], (cell, places)
        weights = csr_array(entries, shape=(len(counts), len(self.person)))
        return Averages(counts.index.to_frame(index=False), {series: weights})

    def measured(self, averages: Averages) -> pd.DataFrame:
        """The cells with their subject, their group and the data's `value`."""
        person = averages.cells["person"].to_numpy()
        values = sum(
            weights @ self.table[response_of(series)].to_numpy(float)
            for series, weights in averages.weights.items()
        )
        whose = {"subject": self.subjects[person], "group": self.groups.array[person]}
        labels = averages.cells.drop(columns="person")
        return pd.DataFrame({**whose, **dict(labels.items()), "value": values})

    def by_group(
        self, averages: Averages, less: Array | float = 0
    ) -> tuple[pd.DataFrame, csr_array]:
        """For each group and label, the mean of the people's cells (`less` something) with its
        standard error; and that mean's weights, as [mean, cell].
        """
        cells = self.measured(averages)
        cells["value"] -= less
        grouped = cells.groupby([*cells.columns.drop(["subject", "value"])], observed=True)["value"]
        table = grouped.agg(people="size", mean="mean", sem="sem").reset_index()
        places = grouped.ngroup().fillna(-1).to_numpy(int)
        own = np.flatnonzero(places >= 0)  # someone whose group is empty is in none
        shares = 1 / table["people"].to_numpy()[places[own]]
        pooling = csr_array((shares, (places[own], own)), shape=(len(table), len(cells)))
        return table, pooling
