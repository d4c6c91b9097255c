"""A first look at a trial table: the schedule and the mean responses, before any model."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reafference.report.figures.panels import ALERT, COLOURS, INK, band
from reafference.report.figures.timeline import SHADES, Timeline, shade
from reafference.trials.columns import kind_of, reach_columns, responses_of, stimuli_of, unit
from reafference.trials.describe import Cohort, cohorts
from reafference.trials.person_arrays import counted
from reafference.trials.runs import felt, is_word
from reafference.trials.validate import validate

MOST_MARKS = 2000


def overview(trials: pd.DataFrame) -> Figure:
    """Each common schedule with its mean responses; for other tables, response against stimulus."""
    table = validate(trials)
    if kind_of(table) != "reach":
        return _by_stimulus(table)
    shown, total = cohorts(table)
    figure = Figure(figsize=(10, 0.6 + 2.9 * len(shown)), layout="constrained")
    for axes, cohort in zip(figure.subplots(len(shown), squeeze=False).flat, shown, strict=True):
        _schedule(axes, cohort)
        _mean_responses(axes, cohort.rows)
        step = "Cycle" if trials.attrs.get("time_unit") == "cycle" else "Reach"
        _finish(axes, cohort.title[0].upper() + cohort.title[1:], step, unit(table))
    if total > len(shown):
        figure.suptitle(f"{len(shown)} of {total:,} schedules: the commonest, and each group's")
    return figure


def _schedule(axes: Axes, cohort: Cohort) -> None:
    schedule = cohort.schedule
    edges = np.arange(len(schedule) + 1) + 0.5
    if len(schedule):
        shade(axes, Timeline.of_person(schedule), SHADES, named=True)
    # The report draws one line, where the hand should go. This is for checking what was read, so
    # each perturbation is drawn with the sign that it has in the table.
    styles = cycle(["-", "--", "-.", ":"])
    for name, declared in reach_columns(schedule).items():
        if declared.role == "perturbation" and (values := felt(schedule, name)).any():
            untold = is_word(schedule, "fb_mode", "channel" if name == "force" else "none")
            style: dict[str, Any] = {"color": INK, "linestyle": next(styles), "label": name}
            axes.stairs(np.where(untold, np.nan, values), edges, baseline=None, **style)
    axes.set_xlim(0.5, max(1.5, edges[-1]))


def _mean_responses(axes: Axes, rows: pd.DataFrame) -> None:
    masked = []
    for name, colour in zip(responses_of(rows), COLOURS, strict=False):
        values = counted(rows, name)
        if name == "hand_angle":
            values = values.mask(is_word(rows, "fb_mode", "channel"))
        means = values.groupby(rows["reach"]).agg(["mean", "sem"]).dropna(subset="mean")
        if means.empty:
            continue
        own = axes
        if name == "compensation":  # in units of its own
            own = axes.twinx()
            own.set_ylabel(name, color=colour)
            own.set_ylim(np.array([-1.3, 1.3]) * (means["mean"].abs().max() or 1))
        else:
            hidden = rows[name].where(counted(rows, name).isna())
            masked.append(hidden.set_axis(rows["reach"]).dropna())
        own.plot(means["mean"], ".-" if len(means) < 60 else "-", color=colour, lw=1, label=name)
        band(own, means.index, means["mean"], means["sem"], colour, 0.25)
    if masked and len(marks := pd.concat(masked)):
        # Wild values are drawn at the edge, so that they do not flatten the curves.
        drawn = marks.iloc[:: 1 + len(marks) // MOST_MARKS].clip(*axes.get_ylim())
        axes.plot(drawn, "x", color=ALERT, markersize=3, alpha=0.6, label=f"{len(marks):,} masked")


def _by_stimulus(table: pd.DataFrame) -> Figure:
    responses = [name for name in responses_of(table) if counted(table, name).count()]
    panels = responses or stimuli_of(table)
    across = min(2, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(5.5 * across + 1, 3.4 * down), layout="constrained")
    for place, name in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place)
        if not responses:
            axes.hist(table[name].dropna(), bins=30, color=COLOURS[0])
            _finish(axes, "Schedule", name, "trials")
            continue
        stimulus, called, condition = _stimulus_for(table, name)
        if stimulus.nunique() > 25:
            stimulus = stimulus.groupby(pd.cut(stimulus, 15), observed=True).transform("mean")
        levels = list(counted(table, name).dropna().groupby(condition))
        for (level, values), colour in zip(levels, COLOURS, strict=False):
            axes.plot(values.groupby(stimulus).mean(), ".-", color=colour, label=level)
        binary = name.partition("_")[0] in ("right", "same")
        _finish(axes, f"Mean {name}", called, "share of trials" if binary else unit(table))
    return figure


def _stimulus_for(table: pd.DataFrame, response: str) -> tuple[pd.Series, str, pd.Series]:
    """What a response is drawn against, its name, and the condition that splits the curves."""
    if response == "error":
        force = table.get("force", 0 * table["duration"])
        return table["duration"], "duration", force.map("force {:g}".format)
    cues = table[stimuli_of(table)]
    condition = cues.count(axis=1).map({1: "one cue"}).fillna("both cues")
    own = f"cue_{response.partition('_')[2]}"
    if response == "same" and cues.shape[1] > 1:
        return cues.iloc[:, 0] - cues.iloc[:, 1], " - ".join(cues.columns[:2]), condition
    if own in cues:
        return cues[own], own, condition
    return cues.mean(axis=1), "mean position of the cues", condition


def _finish(axes: Axes, title: str, across: str, up: str) -> None:
    # Names come from users' files, in which a dollar sign is not mathematics.
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    twinned = any(other.get_ylabel() == "compensation" for other in axes.figure.axes)
    if axes.get_legend_handles_labels()[0]:
        beside = 1.09 if twinned else 1, 1
        axes.legend(loc="upper left", bbox_to_anchor=beside, frameon=False, fontsize=9)
