"""Figures for every family of models: who favours which, and the parameters across people."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from reafference.inference.comparison.criteria import (
    by_person,
    criterion_of,
    labelled,
    ranked_by_criterion,
)
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.population.summaries import column_between
from reafference.inference.results import Fit
from reafference.inference.status import NOT_IDENTIFIED
from reafference.report.figures.panels import GREY, INK, Panel, Section
from reafference.report.findings import Findings, of_model
from reafference.report.text.wording import colours, short, spoken

MOST_STRIPS = 12
CRITERIA = {"mse": "MSE", "bic": "BIC", "delta_loo": "left-out log loss"}


def comparison(findings: Findings) -> Section:
    analysis = findings.analysis
    palette, panels = colours(analysis.fullest), []
    comparisons = list(zip(analysis.compared, findings.comparisons, strict=True))
    comparisons.insert(0, comparisons.pop(analysis.primary))
    criterion = CRITERIA[str(criterion_of(comparisons[0][1]).name)]
    for fits, table in comparisons:
        ranking = ranked_by_criterion(table)
        scores = _scores(fits, str(ranking.name))[ranking.index]
        if len(fits) > 1 and len(scores):
            title = f"On {spoken(fits[0].responses)}"
            draw = partial(_differences, scores, CRITERIA[str(ranking.name)], title, palette)
            panels.append(Panel(title, draw, height=1.1 + 0.45 * (len(fits) - 1)))
    each = "group" if analysis.fits[0].settings.average == "group" else "person"
    return Section(
        f"{each.capitalize()} by {each}",
        f"Each dot is one {each}'s {criterion} under a rival, less that under the best "
        "model overall. Dots left of the line favour the rival. The bar is the median.",
        panels,
    )


def _scores(fits: list[Fit], criterion: str) -> pd.DataFrame:
    """[subject, model], lower for the better."""
    if criterion != "delta_loo":
        return by_person(fits, criterion)
    each = {
        name: fit.posterior.people["loo"] for name, fit in labelled(fits).items() if fit.posterior
    }
    return -pd.DataFrame(each).dropna()


def _differences(
    scores: pd.DataFrame, criterion: str, title: str, palette: dict[str, str], figure: FigureBase
) -> None:
    axes, (best, *rivals) = figure.subplots(), scores.columns
    axes.axvline(0, color=GREY, linewidth=0.8)
    for row, name in enumerate(rivals):
        _strip(axes, scores[name] - scores[best], -row, palette.get(name, INK))
    axes.set_yticks(-np.arange(len(rivals)), map(short, rivals))
    axes.set(xlabel=f"{criterion} above {short(best)}", ylim=(0.4 - len(rivals), 0.6))
    figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=8)


def _strip(
    axes: Axes,
    values: pd.Series,
    row: float,
    colour: str,
    doubtful: pd.Series | bool = False,
    intervals: pd.DataFrame | None = None,
) -> None:
    """A dot for each person, spread evenly across the strip, and a bar at the median."""
    heights = row + 0.6 * ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5)
    if intervals is not None:
        low, high = intervals.reindex(values.index).to_numpy(float).T
        known = ~np.isnan(low)
        ends = np.column_stack([low, heights, high, heights])[known].reshape(-1, 2, 2)
        axes.add_collection(LineCollection(ends, color=colour, alpha=0.3, linewidth=0.7), False)
    hollow = np.broadcast_to(doubtful, len(values))
    for chosen, face in (~hollow, colour), (hollow, "none"):
        axes.plot(
            values[chosen], heights[chosen], "o", color=colour, markerfacecolor=face,
            markersize=3.5, markeredgewidth=0.7, alpha=0.75, rasterized=len(values) > 200,
        )  # fmt: skip
    axes.plot([values.median()] * 2, [row - 0.42, row + 0.42], color=INK)


def parameters(findings: Findings) -> Section:
    palette = colours(findings.analysis.fullest)
    panels = [
        Panel(
            f"Parameters of {name}",
            partial(_parameters, findings, name, palette[name]),
            0.4 + sum(0.2 + 0.26 * len(_levels(fit, k)) for k in fit.estimates),
        )
        for name, fit in findings.fits.items()
        if fit.estimates.size
    ]
    return Section(
        "Parameters across people",
        "Each dot is a person, any faint line is that person's 95% interval, and the bar is the "
        "median. A hollow dot lies on a bound or is not identified by that person's data.",
        panels,
    )


def _levels(fit: Fit, parameter: str) -> dict[str, pd.Index]:
    """The people at each level of the parameter's column between people, if those are few."""
    column = column_between(fit, parameter) if fit.settings.average != "group" else ""
    levels = level_of(fit.trials, column) if column else pd.Series("", fit.table.index)
    members = levels.groupby(levels, observed=True).groups
    return dict(members) if len(members) <= MOST_STRIPS else {"": fit.table.index}


def _parameters(findings: Findings, name: str, colour: str, figure: FigureBase) -> None:
    fit, table = findings.fits[name], of_model(findings.intervals, name)
    table = table[table["status"] != NOT_IDENTIFIED].set_index("subject")
    levels = {parameter: _levels(fit, parameter) for parameter in fit.estimates}
    sizes = [len(own) for own in levels.values()]
    rows = figure.subplots(len(levels), squeeze=False, height_ratios=sizes)[:, 0]
    for axes, (parameter, values) in zip(rows, fit.estimates.items(), strict=True):
        intervals = table.loc[table["parameter"] == parameter, ["low", "high"]]
        doubtful, own = fit.flagged(parameter), levels[parameter]
        for row, people in enumerate(own.values()):
            chosen = values.index.intersection(people)
            _strip(axes, values[chosen], -row, colour, doubtful[chosen], intervals)
        labels = [f"{short(parameter)} · {short(k, 14)}" if k else short(parameter) for k in own]
        axes.set_yticks(-np.arange(len(own)), labels)
        axes.set_ylim(0.45 - len(own), 0.55)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        # Most intervals should show in full, but one long one must not hide the dots.
        usual = intervals["low"].quantile(0.2), intervals["high"].quantile(0.8)
        axes.update_datalim([(end, 0) for end in usual if pd.notna(end)])
        axes.autoscale_view(scaley=False)
        if values.min() >= 0 and values.max() > 20 * values.median() > 0:  # strays hide the rest
            knee = max(values.median(), values.max() / 1e4)
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(knee)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xlim(-knee / 20, values.max() * 1.5)
        axes.tick_params("y", length=0)
        axes.tick_params("x", labelsize=6.5, length=2, pad=1)
    rows[0].set_title(short(name))
