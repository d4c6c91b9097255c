"""Bias and variance of the arm in the dark, as in Ghahramani, Wolpert & Jordan (1997, Fig. 5)."""

from functools import cached_property, partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase
from scipy.interpolate import make_smoothing_spline

from reafference.engine.protocol import Array
from reafference.inference.analysis import Analysis
from reafference.report.figures import residuals
from reafference.report.figures.panels import COLOURS, Panel, Section, band, legend
from reafference.report.figures.simulated_summaries import Pool, pools
from reafference.trials.columns import unit

BINS, STIFFNESS = 24, 5e-5  # the spline has about five degrees of freedom


def smooth(x: Array, y: Array) -> pd.DataFrame:
    """A smoothing spline through binned means: its `mean` and standard `error`, indexed by x."""
    bins = pd.DataFrame({"x": x, "y": y}).groupby(pd.cut(x, BINS), observed=True)
    centres, means, counts = bins["x"].mean().to_numpy(), bins["y"].mean(), bins.size().to_numpy()
    smoother = np.eye(len(centres))
    if len(centres) >= 5:
        along = (centres - centres[0]) / np.ptp(centres)
        spline = partial(make_smoothing_spline, along, w=counts / counts.sum(), lam=STIFFNESS)
        smoother = np.column_stack([spline(impulse)(along) for impulse in smoother])
    variances = bins["y"].var().fillna(np.var(y)) / counts
    errors = np.sqrt(smoother**2 @ variances)
    return pd.DataFrame({"mean": smoother @ means, "error": errors}, centres)


def bias_and_variance(movements: pd.DataFrame, error: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both curves. The variance is about the smooth bias and each person's own offset from it."""
    duration, errors = movements["duration"].to_numpy(), movements[error]
    bias = smooth(duration, errors.to_numpy())
    residuals = errors - np.interp(duration, bias.index, bias["mean"])
    residuals -= residuals.groupby(movements["subject"].to_numpy()).transform("mean")
    return bias, smooth(duration, residuals.to_numpy() ** 2)


class View:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    @cached_property
    def by_force(self) -> list[tuple[str, pd.DataFrame]]:
        fit, cells = self.pool.fit, self.pool.cells
        cells = cells.assign(bias=self.pool.curve, variance=fit.predict()["sd"] ** 2)
        force = cells["force"]
        levels = force if force.nunique() <= 5 else pd.qcut(force, 3, duplicates="drop")
        by_level = cells.groupby(levels, observed=True)
        return [(f"{own['force'].mean():.3g} N", own) for _, own in by_level]


def sections(analysis: Analysis) -> dict[str, Section]:
    every = pools(analysis)
    views = [View(pool) for pool in every]
    return residuals.sections(every) | {
        quantity: Section(
            f"{quantity.capitalize()} against duration",
            "Dotted lines are smoothing splines through the data, with one standard error either "
            "side. Solid lines are the fitted model.",
            [
                Panel(f"{quantity}: {view.pool.name}", partial(_draw, view, quantity), 2.9)
                for view in views
            ],
        )
        for quantity in ("bias", "variance")
    }


def _draw(view: View, quantity: str, figure: FigureBase) -> None:
    axes = figure.subplots()
    for (force, own), colour in zip(view.by_force, cycle(COLOURS)):
        data = bias_and_variance(own, "observed")[quantity == "variance"]
        band(axes, data.index, data["mean"], data["error"], colour, 0.15)
        axes.plot(data["mean"], ":", color=colour)
        bins = pd.cut(own["duration"], BINS)
        model = own[["duration", quantity]].groupby(bins, observed=True).mean()
        axes.plot(model["duration"], model[quantity], color=colour, label=force)
    size = unit(view.pool.trials) + "²" * (quantity == "variance")
    axes.set(title=view.pool.name, xlabel="duration (s)", ylabel=f"{quantity} ({size})")
    legend(figure)
