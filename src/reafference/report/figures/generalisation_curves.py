"""The figure of generalisation: aftereffects by distance from the trained target."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

from reafference.inference.analysis import Analysis
from reafference.report.figures.panels import FAINT, Panel, Section
from reafference.report.figures.simulated_summaries import BANDS, Pool, against, binned, pools
from reafference.report.text.wording import MOST_PEOPLE, axis_label
from reafference.trials.averaging import directions, perturbations


def trained_targets(trials: pd.DataFrame) -> pd.Series:
    """For each row, the target at which that person was most often perturbed."""
    perturbed = trials[perturbations(trials).any(axis=1)]
    targets = perturbed.dropna(subset="target_angle").groupby("subject", observed=True)[
        "target_angle"
    ]
    usual = targets.agg(lambda own: own.mode()[0])
    return trials["subject"].map(usual).astype(float)


def _tests(pool: Pool) -> np.ndarray:
    """The cells that are reaches without feedback, after the perturbation began."""
    begun = (
        perturbations(pool.trials)
        .any(axis=1)
        .groupby(pool.trials["subject"], observed=True)
        .cummax()
    )
    unseen = (pool.cells["fb_mode"] == "none") & (pool.cells["response"] == "hand_angle")
    aimed = pool.cells["target_angle"].notna()
    return (unseen & aimed).to_numpy() & begun[pool.cells.index].to_numpy()


def generalisation(analysis: Analysis) -> Section:
    apart = [
        pool
        for pool in pools(analysis)
        if pool.fit.targets != "pooled" and "target_angle" in pool.trials
    ]
    thinned = any(len(pool.subjects) < len(pool.fit.estimates) for pool in apart)
    note = f" These are {MOST_PEOPLE} people from all through the table." * thinned
    return Section(
        "Generalisation across targets",
        "Reaches without feedback once the perturbation had begun, by their distance from the most "
        f"trained target, with counterbalanced people mirrored. {BANDS}{note}",
        [
            Panel(f"Generalisation: {pool.name}", partial(_draw, pool))
            for pool in apart
            if _tests(pool).any()
        ],
    )


def _draw(pool: Pool, figure: FigureBase) -> None:
    axes, rows, tests = figure.subplots(), pool.cells.index, _tests(pool)
    distance = (pool.trials["target_angle"] - trained_targets(pool.trials) + 180) % 360 - 180
    sign = directions(pool.trials)[rows].to_numpy()
    axes.axhline(0, color=FAINT, linewidth=0.8)
    across = binned((distance[rows] * sign)[tests], 18)
    against(axes, across, (pool.values * sign[:, None])[tests], pool.colour)
    axes.set(title=pool.name, xlabel="target − trained target (°)")
    axes.set_ylabel(axis_label("hand_angle", pool.trials))
