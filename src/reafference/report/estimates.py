"""Figures for every family of models: who favours which, and the parameters across people."""

import re
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from reafference.inference.analysis import Analysis
from reafference.inference.comparison import by_person, compare, labelled
from reafference.inference.results import Fit
from reafference.report.names import colours, short, spoken
from reafference.report.panels import GREY, INK, Panel, Section


def comparison(analysis: Analysis) -> Section:
    palette, panels = colours(analysis.fullest), []
    criterion = "mse" if analysis.fits[0].method == "lsq" else "bic"
    for fits in analysis.rounds:
        order = compare(fits).index
        scores = by_person(fits, criterion)[order]
        if len(fits) > 1 and len(scores):
            title = f"On {spoken(fits[0].responses)}"
            draw = partial(_differences, scores, criterion.upper(), title, palette)
            panels.append(Panel(title, draw, height=1.1 + 0.45 * (len(fits) - 1)))
    return Section(
        "Person by person",
        f"Each dot is one person's {criterion.upper()} under a rival, less that under the best "
        "model overall. Dots left of the line favour the rival. The bar is the median.",
        panels,
    )


def _differences(
    scores: pd.DataFrame, criterion: str, title: str, palette: dict[str, str], figure: FigureBase
) -> None:
    axes, (best, *rivals) = figure.subplots(), scores.columns
    axes.axvline(0, color=GREY, linewidth=0.8)
    for row, name in enumerate(rivals):
        _strip(axes, scores[name] - scores[best], -row, palette.get(name, INK))
    axes.set_yticks(-np.arange(len(rivals)), map(short, rivals))
    axes.set(xlabel=f"{criterion} above {short(best)}", ylim=(0.4 - len(rivals), 0.6))
    figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=10)


def _strip(
    axes: Axes, values: pd.Series, row: float, colour: str, doubtful: pd.Series | bool = False
) -> None:
    """A dot for each person, spread evenly across the strip, and a bar at the median."""
    heights = row + 0.6 * ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5)
    hollow = np.broadcast_to(doubtful, len(values))
    for chosen, face in (~hollow, colour), (hollow, "none"):
        axes.plot(
            values[chosen], heights[chosen], "o", color=colour, markerfacecolor=face,
            markersize=3.5, markeredgewidth=0.7, alpha=0.75, rasterized=len(values) > 200,
        )  # fmt: skip
    axes.plot([values.median()] * 2, [row - 0.42, row + 0.42], color=INK)


def parameters(analysis: Analysis) -> Section:
    fits, palette = analysis.fullest, colours(analysis.fullest)
    panels = [
        Panel(
            f"Parameters of {name}",
            partial(_parameters, fit, name, palette[name]),
            0.4 + 0.46 * fit.estimates.shape[1],
        )
        for name, fit in labelled(fits).items()
        if fit.estimates.size
    ]
    return Section(
        "Parameters across people",
        "Each dot is a person and the bar is the median. A hollow dot lies on a bound or is not "
        "identified by that person's data.",
        panels,
    )


def flagged(fit: Fit, parameter: str) -> pd.Series:
    """For each fitted person, whether their status names this parameter."""
    named = rf"[:,] {re.escape(parameter)}(?:[,;]|$)"
    return fit.table.loc[fit.estimates.index, "status"].str.contains(named)


def _parameters(fit: Fit, name: str, colour: str, figure: FigureBase) -> None:
    rows = figure.subplots(fit.estimates.shape[1], squeeze=False)[:, 0]
    for axes, (parameter, values) in zip(rows, fit.estimates.items(), strict=True):
        _strip(axes, values, 0, colour, flagged(fit, parameter))
        axes.set_yticks([0], [parameter])
        axes.set_ylim(-0.55, 0.55)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if values.min() >= 0 and values.max() > 20 * values.median() > 0:  # strays hide the rest
            knee = max(values.median(), values.max() / 1e4)
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(knee)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xlim(-knee / 20, values.max() * 1.5)
        axes.tick_params("y", length=0)
        axes.tick_params("x", labelsize=8, length=2, pad=1)
    rows[0].set_title(short(name))
