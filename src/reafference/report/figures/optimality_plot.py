"""The figure of the minimum-variance test, which needs no model."""

from functools import partial
from itertools import cycle

import pandas as pd
from matplotlib.figure import FigureBase

from reafference.errors import InputError
from reafference.inference.optimality import optimality
from reafference.report.figures.panels import COLOURS, FAINT, GREY, Panel, Section, legend
from reafference.report.text.wording import short


def section(trials: pd.DataFrame) -> Section:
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
        "No rule is fitted here. Each dot sets one person's combined trials in one condition "
        "against the minimum-variance prediction from their single-cue trials, with 95% intervals. "
        f"The median observed variance is {ratio.median():.2f} times the predicted. Of "
        f"{len(variance):,} tests at p < 0.05, {worse:,} lie above the prediction and {better:,} "
        "below. Lapses are fitted. Noise in pointing counts as sensory, which favours the first.",
        [
            Panel(name, partial(_observed_by_predicted, name, own), 3.3)
            for name, own in list(tests.groupby("quantity", sort=False))[:2]
        ],
    )


def _observed_by_predicted(quantity: str, tests: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    for (condition, own), colour in zip(tests.groupby("condition"), cycle(COLOURS)):
        label = short(condition, 28)
        axes.plot(own["predicted"], own["observed"], "o", color=colour, markersize=3.5, label=label)
    axes.hlines(tests["observed"], tests["predicted_low"], tests["predicted_high"], FAINT, zorder=0)
    axes.vlines(tests["predicted"], tests["observed_low"], tests["observed_high"], FAINT, zorder=0)
    both = tests[["predicted", "observed"]].to_numpy()
    low, high = both.min(), both.max()
    limits = min(low, 0) - 0.05, max(high, 1) + 0.05
    if quantity == "variance":
        limits = low / 1.5, high * 1.5
        axes.set(xscale="log", yscale="log")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("" if high > 10 * low else "{x:.2g}")
    axes.plot(limits, limits, color=GREY, linewidth=0.8)
    axes.set(title=short(quantity), xlabel="predicted", ylabel="observed", xlim=limits, ylim=limits)
    legend(figure)
