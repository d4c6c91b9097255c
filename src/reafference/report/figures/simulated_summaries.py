"""Any summary of the data, beside the same summary of studies simulated from the fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from reafference.engine.protocol import Array, Bound, engine_for
from reafference.inference.analysis import Analysis
from reafference.inference.comparison.criteria import labelled
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.report.figures.panels import band
from reafference.report.text.wording import MOST_PEOPLE, colours, short

REPEATS = 48
BANDS = (
    "Dots are the data, pooled over people. Lines are the fitted model, and bands hold 95% of its "
    "repeats of the study."
)


@dataclass(frozen=True)
class Pool:
    """Every scored response of one fit, over people. Arrays have a row for each of `cells`."""

    fit: Fit
    name: str
    colour: str

    @cached_property
    def subjects(self) -> pd.Index:
        return evenly(self.fit.estimates.index, MOST_PEOPLE)

    @cached_property
    def _people(self) -> list[tuple[Bound, Array, Array]]:
        people = self.fit.people(self.subjects)
        return [(bound, values, ~np.isnan(bound.observed)) for _, bound, values in people]

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.fit.trials[self.fit.trials["subject"].isin(self.subjects)]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The trial's row, with `response` and `observed`."""
        observed = np.concatenate([bound.observed for bound, _, _ in self._people])
        rows, kinds = np.nonzero(~np.isnan(observed))
        names = np.array(engine_for(self.fit.model).responses)
        return self.trials.iloc[rows].assign(response=names[kinds], observed=observed[rows, kinds])

    @cached_property
    def curve(self) -> Array:
        curves = [bound.curve(p[None])[scored, 0] for bound, p, scored in self._people]
        return np.concatenate(curves)

    @cached_property
    def values(self) -> Array:
        """[cell, 1 + repeat]: the data, then the model's repeats, or least squares' curve."""
        if self.fit.method == "lsq":
            return np.column_stack([self.cells["observed"], self.curve])
        random = np.random.default_rng(0)
        repeats = [
            bound.simulate(np.tile(p, (REPEATS, 1)), random)[scored]
            for bound, p, scored in self._people
        ]
        return np.column_stack([self.cells["observed"], np.concatenate(repeats)])

    def less(self, reference: ArrayLike) -> Array:
        return self.values - np.asarray(reference, float)[:, None]


def pools(analysis: Analysis) -> list[Pool]:
    fits, palette = analysis.fullest, colours(analysis.fullest)
    named = labelled(fits).items()
    return [Pool(fit, short(name), palette[name]) for name, fit in named if len(fit.estimates)]


def binned(x: ArrayLike, most: int = 11) -> Array:
    """Each value as it is if there are few, and otherwise as the mean of its bin."""
    values = pd.Series(np.asarray(x, float)).round(6)
    if values.nunique() <= most + 8:
        return values.to_numpy()
    return values.groupby(pd.cut(values, most), observed=True).transform("mean").to_numpy()


def within_variance(values: Array, *keys: ArrayLike) -> Array:
    """Squared deviations within the cells of `keys`, scaled so that their mean is unbiased."""
    groups = pd.DataFrame(values).groupby([np.asarray(key) for key in keys])
    count = groups[0].transform("size").to_numpy()[:, None]
    deviations = values - groups.transform("mean").to_numpy()
    return deviations**2 * count / np.where(count > 1, count - 1, np.nan)


def averaged(x: Array, values: Array) -> pd.DataFrame:
    """At each x, the mean of values[:, 0] (`data`), and that of the other columns (`model`) with
    the `margin` that holds 95% of them.
    """
    means = pd.DataFrame(values).groupby(x).mean().dropna(subset=[0])
    repeats = means.drop(columns=0)
    margin = 1.96 * repeats.std(axis=1).fillna(0)
    return pd.DataFrame({"data": means[0], "model": repeats.mean(axis=1), "margin": margin})


def against(axes: Axes, means: pd.DataFrame, colour: str, label: str | None = None) -> None:
    """Draw what is `averaged`: the data as dots, and the model as a line."""
    band(axes, means.index, means["model"], means["margin"], colour, 0.2)
    marker = "_" if len(means) == 1 else ""
    axes.plot(means["model"], color=colour, label=label, marker=marker, markersize=16)
    axes.plot(
        means["data"], "o", color=colour, ms=3.5, markeredgecolor="white", markeredgewidth=0.4
    )


def make_room(axes: Axes, means: pd.DataFrame) -> None:
    """For what another panel shows, so that the two have one scale."""
    for y in means["data"], means["model"] - means["margin"], means["model"] + means["margin"]:
        axes.update_datalim(np.column_stack([means.index, y]))
