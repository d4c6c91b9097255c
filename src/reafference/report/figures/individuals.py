"""The figure of each learner's own trials and fitted curves."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from reafference.engine.protocol import engine_for
from reafference.inference.analysis import Analysis
from reafference.inference.comparison.criteria import labelled
from reafference.inference.results import Fit
from reafference.report.figures.panels import ALERT, GREY, PAGE, Panel, Section, legend
from reafference.report.figures.timeline import Timeline, backdrop, dots
from reafference.report.text.wording import (
    RESPONSES,
    axis_label,
    colours,
    drawn_from,
    short,
    singled_out,
)
from reafference.trials.columns import added_columns, declaring, with_role
from reafference.trials.person_arrays import counted


def individuals(analysis: Analysis) -> Section:
    fits = analysis.fullest
    fitted = {who for fit in fits for who in fit.estimates.index}
    people, note = singled_out([who for who in fits[0].table.index if who in fitted])
    recorded = _recorded(fits)
    height = 0.8 + 1.15 * len(recorded)
    return Section(
        f"Each {'group' if fits[0].settings.average == 'group' else 'person'}'s fit",
        "Dots are single trials and lines are noiseless fitted curves. A red cross is a masked "
        f"response, drawn at the edge if it lies beyond.{note}",
        [
            Panel(f"Subject {s}", partial(_person, fits, s, recorded), height, PAGE / 3)
            for s in people
        ],
    )


def _trials_of(fits: Sequence[Fit]) -> pd.DataFrame:
    return declaring(fits[0].trials, *(fit.model.columns for fit in fits))


def _recorded(fits: Sequence[Fit]) -> list[str]:
    """The series that some model was fitted to."""
    trials, scored = _trials_of(fits), {r for fit in fits for r in fit.responses}
    every = *RESPONSES, *with_role("response", added_columns(trials))
    sources = {series: drawn_from(series, trials) for series in every}
    return [s for s, (r, rows) in sources.items() if r in scored and trials[r][rows].notna().any()]


def _person(fits: list[Fit], subject: Hashable, recorded: list[str], figure: FigureBase) -> None:
    trials, palette = _trials_of(fits), colours(fits)
    rows = trials[trials["subject"] == subject]
    timeline = Timeline.of_person(rows)
    stack = figure.subplots(len(recorded), sharex=True, squeeze=False)[:, 0]
    for name, fit in labelled(fits).items():
        for _, bound, values in fit.people(fit.estimates.index.intersection([subject])):
            curves, responses = bound.curve(values[None]).T[0], engine_for(fit.model).responses
            for series, axes in zip(recorded, stack, strict=True):
                response, own = drawn_from(series, rows)
                if response in fit.responses:
                    curve = np.where(own, curves[responses.index(response)], np.nan)
                    line = timeline.mean(curve)
                    axes.plot(line, color=palette[name], lw=0.7, label=short(name, 16), zorder=4)
    for series, axes in zip(recorded, stack, strict=True):
        _trials(axes, timeline, series)
    stack[0].set_title(short(subject, 20))
    stack[-1].set_xlabel(timeline.label)
    legend(figure)


def _trials(axes: Axes, timeline: Timeline, series: str) -> None:
    rows, time = timeline.rows, timeline.time
    response, own = drawn_from(series, rows)
    values, kept = rows[response].to_numpy(), counted(rows, response).notna().to_numpy()
    backdrop(axes, timeline)
    dots(axes, time[own & kept], values[own & kept], GREY)
    limits = axes.get_ylim()
    masked = np.where(own & ~kept, values, np.nan).clip(*limits)
    axes.plot(time, masked, "x", color=ALERT, markersize=2.5, clip_on=False, in_layout=False)
    axes.set(ylabel=axis_label(series, rows), ylim=limits)
    axes.yaxis.label.set_fontsize(6.5)
