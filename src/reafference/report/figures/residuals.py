"""Residuals and each person's fit, for trials that have no learning curve to draw."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import FigureBase

from reafference.report.figures.panels import FAINT, GREY, PAGE, Panel, Section
from reafference.report.figures.simulated_summaries import Pool, binned
from reafference.report.text.wording import short, singled_out
from reafference.trials.columns import unit


def sections(pools: Sequence[Pool]) -> dict[str, Section]:
    continuous = [pool for pool in pools if _continuous(pool).any()]
    everyone = dict.fromkeys(who for pool in pools for who in pool.cells["subject"].unique())
    people, note = singled_out(list(everyone))
    return {
        "residuals": Section(
            "Residuals",
            "How far responses fell from the model's mean (grey), and how far the model's own "
            "simulated responses do (line). The logarithmic scale shows the tails.",
            [
                Panel(f"Residuals of {pool.name}", partial(_residuals, pool), 2.2)
                for pool in continuous
            ],
        ),
        "people": Section(
            "Each person's fit",
            "Trials are grouped by each model's prediction. A model that is right about the mean "
            f"lies on the diagonal.{note}",
            [
                Panel(f"Subject {who}", partial(_person, pools, who), 2.6, PAGE / 3)
                for who in people
            ],
        ),
    }


def _continuous(pool: Pool) -> np.ndarray:
    return ~pool.cells["response"].str.startswith(("right", "same")).to_numpy()


def _residuals(pool: Pool, figure: FigureBase) -> None:
    axes, residuals = figure.subplots(), pool.less(pool.curve)[_continuous(pool)]
    shares, edges = np.histogram(residuals[:, 0], 60)
    axes.stairs(shares / len(residuals), edges, fill=True, color=FAINT)
    if pool.fit.method != "lsq":
        simulated = residuals[:, 1:]
        axes.stairs(np.histogram(simulated, edges)[0] / simulated.size, edges, color=pool.colour)
    axes.set(title=pool.name, xlabel=f"residual ({unit(pool.trials)})", ylabel="share of trials")
    axes.set(yscale="log", ylim=(0.3 / len(residuals), 1))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def _person(pools: Sequence[Pool], subject: Hashable, figure: FigureBase) -> None:
    axes = figure.subplots()
    for pool in pools:
        own = (pool.cells["subject"] == subject).to_numpy()
        own = own & _continuous(pool) if (own & _continuous(pool)).any() else own
        means = pool.cells.loc[own, "observed"].groupby(binned(pool.curve[own])).mean()
        label = short(pool.name, 24)
        axes.plot(means, "o-", color=pool.colour, markersize=3, linewidth=0.8, label=label)
    axes.axline((axes.get_xlim()[0],) * 2, slope=1, color=GREY, linewidth=0.8, zorder=0)
    axes.set(title=short(subject, 20), xlabel="predicted mean", ylabel="observed mean")
    figure.legend(loc="outside lower center", ncols=2, handlelength=1, columnspacing=0.8)
