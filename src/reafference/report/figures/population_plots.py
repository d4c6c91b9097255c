"""Figures of a population: the formulas' effects, the correlations, and what the priors expect."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from reafference.report.figures.panels import GREY, INK, Panel, Section
from reafference.report.findings import Findings
from reafference.report.text.wording import axis_label, axis_name, colours, short

MOST_EFFECTS = 60  # in one model's panel


def effects(findings: Findings) -> Section:
    table, palette = findings.effects, colours(findings.analysis.fullest)
    panels = []
    for name, own in table[table["term"] != "Intercept"].groupby("model", sort=False):
        shown, links = own.head(MOST_EFFECTS), findings.links[name]
        height = 0.45 + 0.42 * _by_axis(shown).ngroups + 0.2 * len(shown)
        draw = partial(_forest, name, shown, links, palette[name])
        panels.append(Panel(f"Effects in {name}", draw, height))
    return Section(
        "Effects of the predictors",
        "Each dot is an effect on the parameter's link scale, and its line is the 95% interval. A "
        "level is compared with its factor's first, and a number's effect is for one unit of it. A "
        "dot is filled if its interval excludes 0.",
        panels,
    )


def _by_axis(table: pd.DataFrame) -> Any:
    """Effects share an axis if they are of one parameter, and for a unit of the same numbers."""
    units = table["term"].str.replace(r"[^:]*\[.*?\](:|$)", "", regex=True).str.strip(":")
    return table.groupby(["parameter", units], sort=False)


def _forest(
    name: str, table: pd.DataFrame, links: dict[str, str], colour: str, figure: FigureBase
) -> None:
    each = _by_axis(table)
    rows = figure.subplots(len(each), squeeze=False, height_ratios=each.size() + 0.4)[:, 0]
    for axes, ((parameter, _), own) in zip(rows, each, strict=True):
        heights, clear = -np.arange(len(own)), (own["low"] > 0) | (own["high"] < 0)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(heights, own["low"], own["high"], colour)
        axes.scatter(
            own["estimate"],
            heights,
            14,
            np.where(clear, colour, "white"),
            edgecolors=colour,
            zorder=3,
        )
        axes.set_yticks(heights, [short(term, 30) for term in own["term"]])
        axes.set_title(f"{links[parameter]} {short(parameter)}".strip(), fontsize=7, pad=2)
        axes.set_ylim(0.4 - len(own), 0.6)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.tick_params("y", length=0)
    figure.suptitle(short(name), x=0.01, horizontalalignment="left", fontsize=8)


def correlations(findings: Findings) -> Section:
    panels = [
        Panel(
            f"Correlations in {name}",
            partial(_matrix, name, own),
            2 + 0.26 * own["first"].nunique(),
        )
        for name, own in findings.correlations.groupby("model", sort=False)
    ]
    return Section(
        "Correlations across people",
        "Each cell is the posterior mean of a correlation between two parameters, on their link "
        "scales. It is in bold if its 95% interval excludes 0. correlations.csv has the intervals.",
        panels,
    )


def _matrix(name: str, table: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    (x, firsts), (y, seconds) = (pd.factorize(table[k]) for k in ("first", "second"))
    cells = np.full((len(seconds), len(firsts)), np.nan)
    cells[y, x] = table["mean"]
    axes.pcolormesh(cells, cmap="RdBu_r", vmin=-1, vmax=1, edgecolor="white")
    size = min(6.5, 52 / len(firsts))
    for across, down, row in zip(x, y, table.itertuples(), strict=True):
        text = f"{round(row.mean, 2) + 0:.2f}".replace("0.", ".").replace("-", "−")
        axes.text(
            across + 0.5, down + 0.5, text,
            ha="center", va="center", size=size, color="white" if abs(row.mean) > 0.6 else INK,
            weight="bold" if row.low > 0 or row.high < 0 else "normal",
        )  # fmt: skip
    across_names, down_names = ([short(k, 24) for k in each] for each in (firsts, seconds))
    axes.set_xticks(
        np.arange(len(firsts)) + 0.5, across_names, rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(np.arange(len(seconds)) + 0.5, down_names)
    axes.set(title=short(name), ylim=(len(seconds), 0))
    axes.tick_params(length=0, labelsize=min(7, size + 1))
    axes.spines[:].set_visible(False)


def priors(findings: Findings) -> Section:
    palette = colours(findings.analysis.fullest)
    panels = [
        Panel(
            f"What the priors of {name} expect of {axis_name(response)}",
            partial(_expected, findings, name, own, palette[name]),
            3,
        )
        for (name, response), own in findings.prior_predictive.groupby(
            ["model", "response"], sort=False
        )
    ]
    return Section(
        "What the priors expect",
        "The band holds 95% of whole studies that were simulated from the priors, and the line is "
        "their median. Dots are these people. Each person's trials are in bins: in time for a "
        "learner, and otherwise by the expected response. Dots far outside the band call for other "
        "priors, or another model.",
        panels,
    )


def _expected(
    findings: Findings, name: str, table: pd.DataFrame, colour: str, figure: FigureBase
) -> None:
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    for axes, (_, own) in zip((above, below), table.groupby("statistic", sort=False), strict=True):
        axes.fill_between(own["bin"], own["low"], own["high"], color=colour, alpha=0.2, linewidth=0)
        axes.plot(own["bin"], own["median"], color=colour)
        axes.plot(own["bin"], own["observed"], "o", color=INK, markersize=2.2, markeredgewidth=0)
    label = axis_label(table["response"].iloc[0], findings.fits[name].trials)
    above.set(title=short(name), ylabel=f"mean {label}")
    below.set(xlabel="bin of trials", ylabel="SD in a bin", ylim=(0, None))
