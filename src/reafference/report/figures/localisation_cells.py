"""One model's view of localisation trials: the numbers behind their figures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.optimality import conditions
from reafference.report.figures.simulated_summaries import Pool, binned, within_variance
from reafference.trials.columns import stimuli_of

Series = tuple[str, Array, Array]  # a label, x, and the values to average at each x


class View:
    """One fit's cells, with what was shown in each. `first` and `second` are the first two cues."""

    def __init__(self, pool: Pool) -> None:
        self.pool, cells = pool, pool.cells
        cues = cells[sorted(stimuli_of(pool.trials))]
        shown = conditions(pool.trials).loc[cells.index].to_numpy()
        self.condition = np.array([" + ".join(filter(None, row)) for row in shown])
        self.shown, self.centre = cues.count(axis=1).to_numpy(), cues.mean(axis=1).to_numpy()
        self.alone = self.shown == 1
        self.pointed = cells["response"].str.startswith("report").to_numpy()
        self.sided = cells["response"].str.startswith("right").to_numpy()
        self.worst_test = (cells["response"] == "same").to_numpy()
        self.conflict = (cues.max(axis=1) - cues.min(axis=1)).to_numpy()
        # Where the cue that was asked about was; for a response to them all, their centre.
        self.about = cells["response"].str.partition("_")[2].to_numpy(str)
        own = self.about[:, None] == cues.columns.str.removeprefix("cue_").to_numpy(str)
        self.target = np.where(own.any(1), np.where(own, cues, 0).sum(1), self.centre)
        # From that cue to the other; for a response to both, from the first by name to the last.
        last = cues.ffill(axis=1).iloc[:, -1].to_numpy()
        self.pull = 2 * np.where(own.any(1), self.centre - self.target, last - self.centre)
        self.pair = list(cues.columns[:2])
        self.first, self.second = (name.removeprefix("cue_") for name in (self.pair * 2)[:2])
        # Each trial's discrepancy, and for a cue alone the last one, with the person's usual sign.
        gaps = pool.trials[self.pair[-1]] - pool.trials[self.pair[0]]
        by_person = gaps.groupby(pool.trials["subject"], observed=True)
        self.gap, self.last_gap = (g.loc[cells.index].to_numpy() for g in (gaps, by_person.ffill()))
        self.sign = np.where(by_person.transform("mean").loc[cells.index] < 0, -1, 1)

    def each(self, chosen: Array, labels: Array, x: Array, values: Array) -> Iterator[Series]:
        for name in np.unique(labels[chosen]):
            own = chosen & (labels == name) & ~np.isnan(x)
            if own.any():
                yield name, binned(x[own]), values[own]

    def accuracy(self) -> Iterator[Series]:
        errors = self.pool.less(self.centre)
        return self.each(self.alone & self.pointed, self.condition, self.centre, errors)

    def psychometric(self) -> Iterator[Series]:
        return self.each(self.sided, self.condition, self.target, self.pool.values)

    def variance(self) -> Iterator[Series]:
        conflicts = self.conflict[~self.alone]
        close = self.conflict <= np.quantile(conflicts, 0.25) if conflicts.size else True
        chosen, subject = self.pointed & close, self.pool.cells["subject"].to_numpy()
        errors = np.column_stack([pd.factorize(subject)[0], self.pool.less(self.target)])
        for name, x, own in self.each(chosen, self.condition, self.centre, errors):
            yield name, x, within_variance(own[:, 1:], own[:, 0], x)

    def capture(self) -> Iterator[Series]:
        towards = self.pool.less(self.pool.cells[self.pair[0]])
        return self.each(self.pointed, self.pool.cells["response"].to_numpy(str), self.gap, towards)

    def choices(self) -> Iterator[Series]:
        return self.each(self.sided, self.condition, self.gap, self.pool.values)

    def unity(self) -> Iterator[Series]:
        return self.each(self.worst_test, self.condition, self.pull, self.pool.values)

    def bias(self, cue: str) -> Iterator[Series]:
        """How far reports of one cue of a pair were drawn."""
        chosen = self.pointed & (self.about == cue) & (self.shown == 2)
        return self.each(chosen, self.condition, self.pull, self.pool.less(self.target))

    def bias_by_verdict(self, cue: str) -> Iterator[Series]:
        """Where people also judged the source. Each repeat is split by its own verdicts."""
        verdicts = pd.DataFrame(
            self.pool.values[self.worst_test], self.pool.cells.index[self.worst_test]
        )
        said = verdicts.reindex(self.pool.cells.index).to_numpy()
        chosen = self.pointed & (self.about == cue) & ~np.isnan(said[:, 0]) & (self.shown == 2)
        for code, word in enumerate(["different", "same"] if self.pool.fit.method != "lsq" else []):
            errors = np.where(said == code, self.pool.less(self.target), np.nan)
            yield from self.each(chosen, np.full(len(chosen), f"said {word}"), self.pull, errors)

    def course(self) -> Iterator[Series]:
        order = (
            self.pool.trials.groupby("subject", observed=True).cumcount().loc[self.pool.cells.index]
            + 1.0
        )
        errors = self.pool.less(self.centre) * self.sign[:, None]
        return self.each(self.alone, self.condition, order.to_numpy(), errors)

    def aftereffect(self) -> Iterator[Series]:
        return self.each(self.alone, self.condition, self.last_gap, self.pool.less(self.centre))
