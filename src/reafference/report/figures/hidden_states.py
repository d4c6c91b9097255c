"""What a fit says of each trial given the person's other responses: states, and residuals."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import FigureBase

from reafference.engine.protocol import Array, Bound, engine_for
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.measures.curves import TimeAxis, points, time_axis
from reafference.measures.positions import Positions
from reafference.report.figures.group_curves import MOST_PANELS
from reafference.report.figures.panels import (
    COLOURS,
    COLUMN,
    FAINT,
    PAGE,
    Panel,
    Section,
    band,
    legend,
)
from reafference.report.figures.timeline import Timeline, backdrop, dots
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import axis_name, named_level, short
from reafference.spec.parameters import stem_of
from reafference.trials.columns import unit

MOST_FOLLOWED, MOST_ABREAST, LAGS = 200, 3, 20


@dataclass(frozen=True)
class Followed:
    """One fit, run through some of its people's trials. Directions are aligned."""

    fit: Fit
    name: str
    colour: str
    people: Positions

    @cached_property
    def positions(self) -> Positions:
        if self.fit.individuals is not None:  # it is of the groups' means
            return Positions(self.fit.of(self.fit.estimates.index).trials.reset_index(drop=True))
        fitted = self.people.subjects[self.people.subjects.isin(self.fit.estimates.index)]
        return self.people.of(evenly(fitted, MOST_FOLLOWED))

    @cached_property
    def axis(self) -> TimeAxis:
        return time_axis(self.positions)

    def timeline(self, rows: Array) -> Timeline:
        return Timeline(self.positions.table[rows], self.axis.time[rows], self.axis.label)

    @cached_property
    def states(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The smoothed means and variances, as [row, state]."""
        positions, means, variances = self.positions, [], []
        # Least squares fits no noise, so its states do not follow the responses.
        for who, bound, values in self.fit.people(positions.subjects, self.fit.method != "lsq"):
            places, smoothed = self._drawn(who, bound), bound.states(values, "smoothed")
            means.append(smoothed.mean[:, places])
            variances.append(smoothed.variance[:, places])
        labels = [self._label(bound.state_names[place][0]) for place in places]
        aligned = np.vstack(means) * positions.against[:, None]
        return pd.DataFrame(aligned, columns=labels), pd.DataFrame(
            np.vstack(variances), columns=labels
        )

    def _drawn(self, subject: Hashable, bound: Bound) -> Array:
        """A person's states to draw. Of a map, that is its value at their most used target."""
        places = np.array([place for _, place in bound.state_names])
        chosen, trials = np.isnan(places), self.positions.table
        if not chosen.all():
            usual = trials.loc[trials["subject"] == subject, "target_angle"].mode()[:1].sum() % 360
            chosen |= places == places[np.nanargmin(np.abs(places - usual))]
        return np.flatnonzero(
            chosen & [self.fit.model.states[stem_of(name)].drawn for name, _ in bound.state_names]
        )

    def _label(self, element: str) -> str:
        state = self.fit.model.states[stem_of(element)]
        if state.labels:
            return element.partition("[")[2][:-1]
        return element if "[" in element else state.meaning or element

    @cached_property
    def range_of_states(self) -> tuple[float, float]:
        keys = [self.positions.groups.cat.codes.to_numpy()[self.positions.person], self.axis.time]
        means = self.states[0].groupby(keys).mean().to_numpy()
        return means.min(initial=0), means.max(initial=0)

    @cached_property
    def residuals(self) -> Array:
        """Of the first response: in SDs given the earlier ones, or from the noiseless curve."""
        response, found = self.fit.responses[0], []
        place = list(engine_for(self.fit.model).responses).index(response)
        for _, bound, values in self.fit.people(self.positions.subjects):
            if self.fit.method == "lsq":
                errors = bound.observed - bound.curve(values[None])[..., 0]
            else:
                ahead = bound.prediction(values)
                errors = (bound.observed - ahead.mean) / np.sqrt(ahead.variance.clip(1e-300))
            found.append(errors[:, place])
        return np.concatenate(found) * self.positions.signs(response)


def sections(study: MeasuredStudy) -> dict[str, Section]:
    followed = [
        Followed(fit, name, study.colours[name], study.drawn.positions)
        for name, fit in study.fits.items()
        if len(fit.estimates)
    ]
    likely = all(one.fit.method != "lsq" for one in followed)
    stateful = [one for one in followed if one.fit.model.states]
    groups = list(stateful[0].positions.groups.cat.categories) if stateful else []
    few = len(groups) <= MOST_ABREAST
    stateful = stateful if few else stateful[:1]
    width = PAGE / 3 if len(groups) == 3 else COLUMN
    about = (
        "The mean across people of each state, inferred from all of a person's responses, with a "
        "95% band at the fitted parameters."
        if likely
        else "The states behind the fitted curves."
    )
    layout = " Rows are models and columns are groups." * (
        few and len(groups) > 1 and len(stateful) > 1
    )
    return {
        "states": Section(
            "Hidden states",
            about
            + layout
            + " With so many groups, only the leading model is drawn."
            * (not few and len(followed) > 1),
            [
                Panel(f"States of {one.name}", partial(_states, one, group, stateful), 2.9, width)
                for one in stateful
                for group in groups[:MOST_PANELS]
            ],
        ),
        "residuals": Section(
            "Residuals",
            "How far each response fell from its prediction"
            + " given the earlier ones, in SDs" * likely
            + ". If the model is right, the mean over people wanders about zero and residuals do "
            "not correlate across trials: both stay within the grey band 95% of the time.",
            [Panel(f"Residuals of {one.name}", partial(_residuals, one), 2.3) for one in followed],
        ),
    }


def _states(one: Followed, group: str, every: Sequence[Followed], figure: FigureBase) -> None:
    axes, positions = figure.subplots(), one.positions
    members = (positions.groups == group).to_numpy()
    rows = members[positions.person]
    if not rows.any():
        return
    timeline = one.timeline(rows)
    backdrop(axes, timeline)
    means, variances = (each[rows].groupby(timeline.time).mean() for each in one.states)
    if means.shape[1] > len(COLOURS):  # the elements of an array, which have an order
        axes.set_prop_cycle(color=colormaps["viridis"](np.linspace(0.92, 0, means.shape[1])))
    for (name, mean), (_, variance) in zip(means.items(), variances.items(), strict=True):
        (line,) = axes.plot(mean, label=name)
        if one.fit.method != "lsq":
            band(axes, mean.index, mean, 1.96 * np.sqrt(variance / members.sum()), line.get_color())
    ends = np.array([other.range_of_states for other in every])
    margin = 0.1 * np.ptp(ends) or 1
    whom = f" · {short(named_level(':'.join(positions.by), group), 18)}" * (
        positions.groups.nunique() > 1
    )
    where = " at the most used target" if one.fit.targets == "generalise" else ""
    axes.set(
        title=short(one.name, 20) + whom, xlabel=timeline.label, ylabel=unit(timeline.rows) + where
    )
    axes.set_ylim(ends.min() - margin, ends.max() + margin)
    legend(figure)


def _residuals(one: Followed, figure: FigureBase) -> None:
    by_time, by_lag = figure.subplots(1, 2, width_ratios=[3, 2])
    residuals = one.residuals
    known = ~np.isnan(residuals)
    by_time.set(
        title=short(one.name),
        xlabel=one.axis.label,
        ylabel=f"mean residual, {axis_name(one.fit.responses[0])}",
    )
    by_lag.set(xlabel="lag", ylabel="correlation")
    if not known.any():
        return
    at = (
        pd.Series(residuals[known])
        .groupby(points(one.positions, one.axis, known)[known])
        .agg(["mean", "size"])
    )
    margin = 1.96 * (1 if one.fit.method != "lsq" else np.nanstd(residuals)) / np.sqrt(at["size"])
    by_time.fill_between(at.index, -margin, margin, color=FAINT, linewidth=0, step="mid")
    dots(by_time, at.index, at["mean"], one.colour)

    series, person, lags = residuals[known], one.positions.person[known], np.arange(1, LAGS + 1)
    products = [(series[lag:] * series[:-lag])[person[lag:] == person[:-lag]].sum() for lag in lags]
    by_lag.axhspan(*np.array([-1.96, 1.96]) / np.sqrt(known.sum()), color=FAINT, linewidth=0)
    by_lag.vlines(
        lags, 0, np.divide(products, (series**2).sum() or 1), color=one.colour, linewidth=1.5
    )
    for axes in by_time, by_lag:
        axes.set_ylim(np.multiply([-1.3, 1.3], np.abs(axes.get_ylim()).max()))
