"""Ghahramani, Wolpert & Jordan (1997), section 2.1: two maps that find a common coordinate."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

import reafference as rf
from reafference.papers.claims import Claim, Experiment
from reafference.report.figures.panels import Panel, Section, legend

SEEDS, GOOD = 10, 0.95
SIDES = ["first", "second"]


def learned(seed: int, topographic: bool) -> pd.DataFrame:
    """Where fresh simulated inputs fall on each map, beside their shared and private attributes."""
    first, second, shared = rf.paired_inputs(2000, seed=seed)
    maps = rf.align_maps(first[:1000], second[:1000], topographic=topographic, seed=seed)
    return pd.DataFrame(
        {
            "first": maps.first.position(first[1000:]),
            "second": maps.second.position(second[1000:]),
            "shared": shared[1000:],
            "first private": first[1000:, 1],
            "second private": second[1000:, 1],
        }
    )


def weakest(ranks: pd.DataFrame) -> float:
    """The lowest of each map's order, whichever way it runs, and of the two maps' alignment."""
    return min(*ranks.loc["shared", SIDES].abs(), ranks.at["first", "second"])


def run() -> Experiment:
    results = {on: [learned(seed, on) for seed in range(SEEDS)] for on in (True, False)}
    ranks = {on: [result.corr("spearman") for result in own] for on, own in results.items()}
    worst = {on: np.array([weakest(r) for r in own]) for on, own in ranks.items()}
    private = max(abs(r.at[side, f"{side} private"]) for r in ranks[True] for side in SIDES)

    def passed(on: bool) -> str:
        return f"rank correlations all above {GOOD} on {(worst[on] > GOOD).sum()} of {SEEDS} seeds"

    claims = [
        Claim(
            "Information with a topographic term gives ordered, aligned maps",
            "they can arise",
            passed(True),
            bool(worst[True].min() > GOOD),
            "our formula",
        ),
        Claim(
            "Information alone gives no ordered, aligned maps",
            "no topography",
            passed(False),
            bool(worst[False].max() < GOOD),
            "our formula",
        ),
        Claim(
            "The maps reject each sense's private attribute",
            "suppressed",
            f"rank correlation at most {private:.2f}",
            bool(private < 0.15),
            "our formula",
        ),
    ]
    figure = Section(
        "Aligned maps",
        "Where simulated inputs that were not trained on fall on each sense's map. Ghahramani et "
        "al. give no formula for their topographic term, so the one used here is our own.",
        [
            Panel(title, partial(_positions, results[on][0], title), 3)
            for on, title in ((True, "with the topographic terms"), (False, "information alone"))
        ],
    )
    return Experiment("Ghahramani et al.: aligned maps", claims, {"maps": figure})


def _positions(result: pd.DataFrame, title: str, figure: FigureBase) -> None:
    axes = figure.subplots()
    for side in SIDES:
        label = f"{side} sense"
        axes.plot(result["shared"], result[side], ".", markersize=2.5, rasterized=True, label=label)
    axes.set(title=title, xlabel="shared attribute", ylabel="position on the map")
    legend(figure)
