"""Each person's mean response over a named window of trials, less any baselines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names, unknown
from reafference.measures.positions import FELT, Averages, Positions, response_of
from reafference.trials.reading.rules import picked
from reafference.trials.reading.window_settings import Window
from reafference.trials.runs import Array, count, some


class Windows:
    """The windows of one table. `series` serves those that name no response, and `baseline` those
    that have none. In a table that is not the `whole` study, nobody need have a window's block.
    """

    def __init__(
        self,
        positions: Positions,
        given: Mapping[str, Window],
        series: str,
        baseline: Sequence[str | Window] = (),
        whole: bool = True,
    ) -> None:
        self.positions, self.whole = positions, whole
        self._given, self._series, self._baseline = given, series, baseline
        self.settings = {
            name: window if window.baseline or name in baseline else window.less(*baseline)
            for name, window in given.items()
        }

    def of(self, fewer: Positions) -> "Windows":
        return Windows(fewer, self._given, self._series, self._baseline, whole=False)

    def averages(self, name: str) -> Averages:
        """For the people who have a response in the window, and in each of its baselines."""
        try:
            found = self._averages(self.settings[name], self.series(name), (name,))
        except InputError as error:
            raise InputError(f"Window {name!r}: {error}") from None
        return found

    def series(self, name: str) -> str:
        return self._recorded(self.settings[name].response or self._series)

    def _recorded(self, wanted: str) -> str:
        recorded = self.positions.series
        if self.whole:
            check_names("recorded response", [response_of(wanted)], map(response_of, recorded))
        return FELT if wanted == "hand_report" and wanted not in recorded else wanted

    def _averages(self, window: Window, series: str, within: tuple[str, ...]) -> Averages:
        own = self.positions.means(series, self.rows(window))
        for baseline in window.baseline:
            named = (baseline,) if isinstance(baseline, str) else ()
            if set(named) & set(within):
                raise InputError(f"it is its own baseline, by way of {baseline!r}. Choose another.")
            other = self.resolved(baseline)
            its = self._recorded(other.response) if other.response else series
            own = own.less(self._averages(other, its, within + named))
        return own

    def resolved(self, window: Window | str) -> Window:
        """A name as its window was given, since a common baseline cancels in a difference."""
        if isinstance(window, Window):
            return window
        check_names("window for a baseline", [window], self._given)
        return self._given[window]

    def rows(self, window: Window) -> Array:
        positions, table = self.positions, self.positions.table
        rows = picked(window.where, table, table, "the table")
        if window.block:
            rows &= self._block(window.block)
        span = window.trials or window.cycles
        if not span:
            return rows
        numbers = self._numbers(window)
        if window.block or window.where:  # counted within them, from either end
            own = pd.Series(numbers).where(rows).groupby(positions.person)
            order = own.rank(method="dense")
            total = order.groupby(positions.person).transform("max")
            first, last = (end if end > 0 else total + 1 + end for end in span)
            return rows & ((order >= first) & (order <= last)).to_numpy()
        if (positions.people.steps(numbers.astype(float))[positions.moved] < 0).any():
            raise InputError(
                "the numbers start again within a person, so they do not say which trials are "
                "meant. Add where = { session = 1 }, say, and count within that."
            )
        return rows & (numbers >= span[0]) & (numbers <= span[1])

    def _numbers(self, window: Window) -> Array:
        positions, within = self.positions, window.block or window.where
        if window.trials:
            return positions.reach if within else positions.table["trial"].to_numpy()
        cycles = positions.cycle if within else positions.cycle_labels
        if cycles is None:
            raise InputError(
                "the table has no cycles. Give the window by `trials`, or set cycle = 8, say."
            )
        return cycles

    def _block(self, wanted: str) -> Array:
        """As in "learning 2", "test" (the first), "last test" or "after learning 1"."""
        blocks, block = self.positions.blocks, self.positions.block
        names, person = pd.Series(block[blocks.starts]), self.positions.person[blocks.starts]
        side, _, name = (
            wanted.partition(" ") if wanted.startswith(("before ", "after ")) else ("", "", wanted)
        )
        if name.startswith("last "):
            alike = names.str.startswith(f"{name[5:]} ").to_numpy(bool)
            chosen = alike & ~pd.Series(person).where(alike).duplicated(keep="last").to_numpy()
        else:
            chosen = names.isin([name, f"{name} 1"]).to_numpy()
        if self.whole and not chosen.any():
            raise InputError(unknown("block", name, block.categories[:30]))
        if side:
            step = 1 if side == "after" else -1
            chosen = np.roll(chosen, step) & (np.roll(person, step) == person)
            chosen[0 if side == "after" else -1] = False
        return blocks.spread(chosen)

    def described(self, window: Window | str) -> str:
        """In words, as in "cycles 1 to 5 of learning 1, less the baseline"."""
        if isinstance(window, str):
            return window
        within = [
            f"the block {window.block}"
            if window.block.startswith(("before ", "after "))
            else window.block
        ]
        within += [
            f"the trials whose {key} is {_levels(test)}" for key, test in window.where.items()
        ]
        span, thing = (
            (window.trials, self.positions.step) if window.trials else (window.cycles, "cycle")
        )
        words = " and ".join(filter(None, within))
        if span:
            first, last = span
            part = f"{thing}s {first} to {last}" if first < last else f"{thing} {first}"
            if words and (first == 1 or last == -1):
                length = last if first == 1 else -first
                many = thing if length == 1 else count(length, thing)
                part = f"the {'first' if first == 1 else 'last'} {many}" if length > 0 else part
            words = f"{part} of {words}" if words else part
        less = [
            self._as_baseline(each, window.response or self._series) for each in window.baseline
        ]
        return ", less ".join([words or "all trials", *less])

    def _as_baseline(self, window: Window | str, response: str) -> str:
        words = self.described(window)
        if isinstance(window, str):
            return words
        if window.response not in ("", response_of(response)):
            words = f"the mean {window.response.replace('_', ' ')} over {words}"
        return f"({words})" if window.baseline else words


def _levels(test: object) -> str:
    return some(test) if isinstance(test, list) else "in the range given"
