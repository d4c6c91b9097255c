"""The report of a recovery."""

import math
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

from reafference.files import PathLike, as_csv
from reafference.inference.planning.model_recovery import Recovery
from reafference.report.figures.panels import COLOURS, GREY, INK, Panel, Section
from reafference.report.folder import write_folder
from reafference.report.page import render
from reafference.report.text.wording import listed, short, spoken

FILES = "report.html", "parameters.csv", "confusion.csv", "estimates.csv", "effects.csv"
FIGURES = "confusion", "parameters"
ABREAST = 3  # parameters in a row of the figure
RELIABLE = 0.8  # the share of people for whom the true model should win


def recovery_verdict(recovery: Recovery) -> list[str]:
    said = []
    for responses, shares in recovery.confusion.groupby("responses", sort=False):
        shares = shares.droplevel(0).dropna(axis=1)
        if len(shares) > 1:
            right = pd.Series({name: shares.at[name, name] for name in shares.index})
            worst, data = right.idxmin(), spoken(str(responses).split("+"))
            said.append(
                f"On the {data}, every model is recovered for at least {right.min():.0%} of people."
                if right.min() >= RELIABLE
                else f"On the {data}, {worst} is recovered for only {right.min():.0%} of people, "
                f"and is most often taken for {shares.loc[worst].drop(worst).idxmax()}."
            )
    for model, table in recovery.parameters.groupby("model", sort=False):
        poor = table.loc[(table["correlation"] < 0.5) | (table["flagged"] > 0.5), "parameter"]
        if len(poor):
            verb = "is" if len(poor) == 1 else "are"
            said.append(f"In {model}, {listed(poor)} {verb} poorly recovered.")
    return said or ["The table gives each parameter's error."]


def write_recovery(recovery: Recovery, out: PathLike, figures: str | None) -> None:
    drawn = zip(FIGURES, [_winners(recovery), _parameters(recovery)], strict=True)
    shown = {name: section for name, section in drawn if section.panels}
    people = recovery.estimates["subject"].max()
    page = render(
        "recovery.html",
        verdict=recovery_verdict(recovery),
        people=people,
        sections=shown,
        table=recovery.parameters,
        effects=recovery.effects,
    )
    tables = (
        recovery.parameters,
        recovery.confusion.reset_index(),
        recovery.estimates,
        recovery.effects,
    )
    write_folder(out, dict(zip(FILES, [page, *map(as_csv, tables)], strict=True)), shown, figures)


def _winners(recovery: Recovery) -> Section:
    panels = []
    for responses, shares in recovery.confusion.groupby("responses", sort=False):
        if len(shares) > 1:
            draw = partial(_confusion, str(responses), shares)
            panels.append(Panel(f"Confusion on {responses}", draw, 1.5 + 0.4 * len(shares)))
    return Section(
        "Which model wins",
        "Each row is the people simulated from one model, and shows the share of them for whom "
        "each model was the best.",
        panels,
    )


def _parameters(recovery: Recovery) -> Section:
    panels = []
    by_model = recovery.estimates.groupby("model", sort=False)
    for (model, own), colour in zip(by_model, cycle(COLOURS)):
        rows = math.ceil(own["parameter"].nunique() / ABREAST)
        draw = partial(_scatter, str(model), own, colour, rows)
        panels.append(Panel(f"Recovery of {model}", draw, 0.4 + 1.45 * rows))
    return Section(
        "Fitted against true parameters",
        "Each dot is a simulated person, and the line marks a perfect estimate. A hollow dot lies "
        "on a bound or is not identified.",
        panels,
    )


def _confusion(responses: str, shares: pd.DataFrame, figure: FigureBase) -> None:
    axes, shares = figure.subplots(), shares.droplevel(0).dropna(axis=1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolor="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else INK
        axes.text(column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", color=colour)
    middles, names = np.arange(len(shares)) + 0.5, [short(name, 22) for name in shares.index]
    axes.set_xticks(middles, names, rotation=30 * (sum(map(len, names)) > 40), ha="center")
    axes.set_yticks(middles, names)
    axes.set(title=f"On {spoken(responses.split('+'))}", xlabel="best model", ylabel="true model")
    axes.set_ylim(len(shares), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _scatter(
    model: str, estimates: pd.DataFrame, colour: str, rows: int, figure: FigureBase
) -> None:
    by = estimates.groupby("parameter", sort=False)
    figure.suptitle(short(model), x=0.01, horizontalalignment="left", fontsize=8)
    for place, (name, own) in enumerate(by, 1):
        axes = figure.add_subplot(rows, ABREAST, place)
        low, high = np.quantile(own[["true", "fitted"]], [0.01, 0.99])
        margin = 0.08 * (high - low) or 0.1
        ends = low - margin, high + margin
        axes.plot(ends, ends, color=GREY, linewidth=0.7)
        for chosen, face in (~own["flagged"], colour), (own["flagged"], "none"):
            dots = own.loc[chosen, ["true", "fitted"]].clip(*ends).to_numpy().T
            (drawn,) = axes.plot(*dots, "o", color=colour, markerfacecolor=face, alpha=0.6)
            drawn.set(markersize=2.5, markeredgewidth=0.6, rasterized=len(own) > 200)
        axes.set_title(short(name, 20), fontsize=6.5)
        axes.locator_params(nbins=2)
        axes.tick_params(labelsize=6, length=2, pad=1)
