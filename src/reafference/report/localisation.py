"""Figures of localisation: accuracy, variance, conflict, unity, optimality and adaptation."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.analysis import Analysis
from reafference.inference.optimality import conditions, optimality
from reafference.inference.results import evenly
from reafference.models.learner import Learner
from reafference.report import standalone
from reafference.report.checks import BANDS, Pool, against, binned, pools, within_variance
from reafference.report.names import short
from reafference.report.panels import COLOURS, FAINT, GREY, Panel, Section, legend
from reafference.trials.columns import stimuli_of, unit

MOST_MAPS = 24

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
        by_person = gaps.groupby(pool.trials["subject"])
        self.gap, self.last_gap = (g.loc[cells.index].to_numpy() for g in (gaps, by_person.ffill()))
        self.sign = np.where(by_person.transform("mean").loc[cells.index] < 0, -1, 1)

    def each(self, chosen: Array, labels: Array, x: Array, values: Array) -> Iterator[Series]:
        for name in np.unique(labels[chosen]):
            own = chosen & (labels == name) & ~np.isnan(x)
            if own.any():
                yield name, binned(x[own]), values[own]

    def accuracy(self) -> Iterator[Series]:
        return self.each(
            self.alone & self.pointed, self.condition, self.centre, self.pool.less(self.centre)
        )

    def psychometric(self) -> Iterator[Series]:
        return self.each(self.sided, self.condition, self.target, self.pool.values)

    def variance(self) -> Iterator[Series]:
        close = (
            self.conflict <= np.quantile(self.conflict[~self.alone], 0.25)
            if (~self.alone).any()
            else True
        )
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
        judged = (self.pool.cells["response"] == "same").to_numpy()
        return self.each(judged, self.condition, self.pull, self.pool.values)

    def bias(self, cue: str) -> Iterator[Series]:
        """How far reports of one cue of a pair were drawn."""
        chosen = self.pointed & (self.about == cue) & (self.shown == 2)
        return self.each(chosen, self.condition, self.pull, self.pool.less(self.target))

    def bias_by_verdict(self, cue: str) -> Iterator[Series]:
        """Where people also judged the source. Each repeat is split by its own verdicts."""
        judged = (self.pool.cells["response"] == "same").to_numpy()
        verdicts = pd.DataFrame(self.pool.values[judged], self.pool.cells.index[judged])
        said = verdicts.reindex(self.pool.cells.index).to_numpy()
        chosen = self.pointed & (self.about == cue) & ~np.isnan(said[:, 0]) & (self.shown == 2)
        for code, word in enumerate(["different", "same"] if self.pool.fit.method != "lsq" else []):
            errors = np.where(said == code, self.pool.less(self.target), np.nan)
            yield from self.each(chosen, np.full(len(chosen), f"said {word}"), self.pull, errors)

    def course(self) -> Iterator[Series]:
        order = (
            self.pool.trials.groupby("subject").cumcount().loc[self.pool.cells.index].to_numpy()
            + 1.0
        )
        errors = self.pool.less(self.centre) * self.sign[:, None]
        return self.each(self.alone, self.condition, order, errors)

    def aftereffect(self) -> Iterator[Series]:
        return self.each(self.alone, self.condition, self.last_gap, self.pool.less(self.centre))


def sections(analysis: Analysis) -> dict[str, Section]:
    every = pools(analysis)
    views, size = [View(pool) for pool in every], unit(analysis.fits[0].trials)
    learners = [view for view in views if isinstance(view.pool.fit.model, Learner)]
    conflicting = [view for view in views if np.nan_to_num(view.gap).any()]

    def panels(
        chosen: list[View], series: Callable[[View], Iterator[Series]], x: str, y: str
    ) -> list[Panel]:
        found = [(view, list(series(view))) for view in chosen]
        return [
            Panel(f"{y}: {view.pool.name}", partial(_draw, view, own, x, y), 3)
            for view, own in found
            if own
        ]

    def biases(series: Callable[..., Iterator[Series]]) -> list[Panel]:
        return [
            panel
            for cue in sorted({str(cue) for view in views for cue in set(view.about) if cue})
            for panel in panels(
                conflicting,
                partial(series, cue=cue),
                f"other cue − {short(cue, 16)} ({size})",
                f"{short(cue, 16)} bias ({size})",
            )
        ]

    position, error, gap = f"position ({size})", f"mean error ({size})", "{second} − {first}"
    return standalone.sections(every) | {
        "accuracy": Section(
            "Data against each model",
            f"Responses by the position of the cues. {BANDS}",
            panels(views, View.accuracy, position, error)
            + panels(views, View.psychometric, position, "share of right"),
        ),
        "variance": Section(
            "Variance across positions",
            "The variance of pointing within people, for each cue alone and for the quarter of "
            "combined trials on which the cues agreed best.",
            panels(
                [v for v in views if v.pool.fit.method != "lsq"],
                View.variance,
                position,
                "variance",
            ),
        ),
        "capture": Section(
            "Cues in conflict",
            "How responses follow a discrepancy. In pointing, the slope is a cue's weight.",
            panels(conflicting, View.capture, gap, "report − {first}")
            + panels(conflicting, View.choices, gap, "share of right"),
        ),
        "disparity": Section(
            "Bias against disparity",
            "The error in locating one cue of a pair. Under fusion it grows in a straight line "
            "with the distance to the other cue; under causal inference it levels off or falls.",
            biases(View.bias) + biases(View.bias_by_verdict),
        ),
        "unity": Section(
            "One source or two?",
            "How often the cues were judged to have the same source, by the distance between them.",
            panels(views, View.unity, f"disparity ({size})", "share of same"),
        ),
        "optimality": _optimality(every[0].trials if every else analysis.fits[0].trials),
        "adaptation": Section(
            "Adaptation",
            "Errors to a cue alone: over the session, with people who met the opposite discrepancy "
            "mirrored; and by the last discrepancy that was shown.",
            panels(learners, View.course, "trial", error)
            + panels(learners, View.aftereffect, f"last {gap}", error),
        ),
        "states": Section(
            "The adapted maps",
            "Each sense's shift across positions on the last trial, inferred from a person's "
            f"responses. A line is a person, of up to {MOST_MAPS}.",
            [Panel(f"Maps of {view.pool.name}", partial(_maps, view.pool)) for view in learners],
        ),
    }


def _draw(view: View, series: list[Series], x: str, y: str, figure: FigureBase) -> None:
    axes = figure.subplots()
    for (name, positions, values), colour in zip(series, cycle(COLOURS)):
        against(axes, positions, values, colour, short(name, 28))
    x, y = (text.replace("{first}", view.first).replace("{second}", view.second) for text in (x, y))
    axes.set(title=view.pool.name, xlabel=x, ylabel=y)
    legend(figure)


def _maps(pool: Pool, figure: FigureBase) -> None:
    axes, labelled = figure.subplots(), set()
    people = evenly(pool.subjects, MOST_MAPS)
    for _, bound, values in pool.fit.people(people, scored=pool.fit.method != "lsq"):
        track = bound.track(values)
        last = pd.Series(track.states["smoothed"].mean[-1], pd.MultiIndex.from_tuples(track.names))
        for (name, shift), colour in zip(last.groupby(level=0), COLOURS, strict=False):
            label = None if name in labelled else name.replace("_", " ")
            axes.plot(
                shift.droplevel(0),
                ".-",
                color=colour,
                alpha=0.5,
                linewidth=0.8,
                markersize=3,
                label=label,
            )
            labelled.add(name)
    axes.set(title=pool.name, xlabel=f"position ({unit(pool.trials)})", ylabel="shift")
    legend(figure)


def _optimality(trials: pd.DataFrame) -> Section:
    title = "Is the combination optimal?"
    try:
        tests = optimality(trials).dropna(subset="observed")
    except InputError:  # the design has no single-cue trials to predict from
        return Section(title, "", [])
    variance = tests[tests["quantity"] == "variance"]
    ratio = variance["observed"] / variance["predicted"]
    worse, better = (((variance["p"] < 0.05) & side).sum() for side in (ratio > 1, ratio < 1))
    return Section(
        title,
        "No model is fitted here. Each dot sets one person's combined trials in one condition "
        "against the minimum-variance prediction from their single-cue trials, with 95% intervals. "
        f"The median observed variance is {ratio.median():.2f} times the predicted. Of "
        f"{len(variance):,} tests at p < 0.05, {worse:,} lie above the prediction and {better:,} "
        "below. Noise in pointing, and lapses, count as sensory noise, which favours the first.",
        [
            Panel(name, partial(_observed_by_predicted, name, own), 3.3)
            for name, own in list(tests.groupby("quantity", sort=False))[:2]
        ],
    )


def _observed_by_predicted(quantity: str, tests: pd.DataFrame, figure: FigureBase) -> None:
    axes: Axes = figure.subplots()
    for (condition, own), colour in zip(tests.groupby("condition"), cycle(COLOURS)):
        axes.plot(
            own["predicted"],
            own["observed"],
            "o",
            color=colour,
            markersize=3.5,
            label=short(condition, 28),
        )
    axes.hlines(tests["observed"], tests["predicted_low"], tests["predicted_high"], FAINT, zorder=0)
    axes.vlines(tests["predicted"], tests["observed_low"], tests["observed_high"], FAINT, zorder=0)
    low, high = (f(tests[["predicted", "observed"]].to_numpy()) for f in (np.min, np.max))
    limits = (
        (low / 1.5, high * 1.5)
        if quantity == "variance"
        else (min(low, 0) - 0.05, max(high, 1) + 0.05)
    )
    if quantity == "variance":
        axes.set(xscale="log", yscale="log")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("" if high > 10 * low else "{x:.2g}")
    axes.plot(limits, limits, color=GREY, linewidth=0.8)
    axes.set(title=short(quantity), xlabel="predicted", ylabel="observed", xlim=limits, ylim=limits)
    legend(figure)
