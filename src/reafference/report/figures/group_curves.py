"""Learning curves: all the groups on one axis, and each group against the models."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import cycle, islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from reafference.engine.protocol import Array
from reafference.measures.model_measures import misfit
from reafference.measures.positions import FELT, response_of
from reafference.report.figures.panels import (
    ALERT,
    COLOURS,
    COLUMN,
    FAINT,
    GREY,
    INK,
    PAGE,
    Panel,
    Section,
    band,
    inches,
    legend,
)
from reafference.report.figures.timeline import MOST_SPANS, Timeline, backdrop, dots, with_breaks
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import PROBES, axis_label, axis_name, listed, short

MOST_PANELS, MOST_MARKED = 48, 6
ROOM = 1.7  # times the data's range, to which an axis may stretch to show a perturbation
SHADED = {"clamped": "clamps (blue)", "none": "trials without feedback (grey)"}
SHADED |= {"channel": "channels (yellow)"}


def together(study: MeasuredStudy) -> Section:
    """A panel for the main response, and one for each other that is not a probe."""
    shown = [s for s in study.drawn.curves if s == study.drawn.series or s not in (FELT, *PROBES)]
    leader = next(iter(study.predictions), "")
    aligned = bool(shown) and study.drawn.axis.by_block
    several, differ = len(study.groups) > 1, (study.drawn.clusters["p"] < 0.05).any()
    caption = [
        f"The mean of {'each group' if several else 'everyone'} with its standard error, positive",
        "against each person's first perturbation.",
        f"Lines are the {leader} model's mean over the same trials." * bool(leader),
        "Blocks began at different times for different people, and are aligned." * aligned,
        "Black bars mark where the groups differ." * bool(several and differ),
        shading(study) if shown else "",
    ]
    panels = [
        Panel(
            f"Learning curves of {axis_name(series)}", partial(_together, study, series), 3.3, PAGE
        )
        for series in shown
    ]
    return Section("Learning curves", " ".join(filter(None, caption)), panels)


def shading(study: MeasuredStudy, groups: Iterable[str | None] = (None,)) -> str:
    """A sentence on what is shaded in the panels of these groups, or of everyone."""
    timelines = [study.timeline(group)[0] for group in islice(groups, MOST_PANELS)]
    shaded = [
        words
        for mode, words in SHADED.items()
        if any(0 < len(own.spans(mode)) <= MOST_SPANS for own in timelines)
    ]
    return f"Shading marks {listed(shaded)}." if shaded else ""


def _together(study: MeasuredStudy, series: str, figure: FigureBase) -> None:
    axes, (timeline, signs) = figure.subplots(), study.timeline()
    model = next(iter(study.predicted("curve", series).items()), None)
    table = study.observed("curve", series) if model is None else model[1]
    for group, own in _each_group(table):
        colour, label = study.groups[group], short(study.named(group), 24)
        band(
            axes,
            own["time"],
            own["mean"],
            own["sem"],
            colour,
            0.2 if len(study.groups) < 5 else 0.11,
        )
        if model is None:
            axes.plot(own["time"], own["mean"], color=colour, linewidth=0.8, label=label)
        else:
            dots(axes, own["time"], own["mean"], colour)
            axes.plot(own["time"], own["curve"], color=colour, label=label, zorder=4)
    backdrop(axes, timeline)
    low, high = _limits([table])
    if _one_schedule(study):
        low, high = _schedule(axes, timeline, signs, series, (low, high))
    clusters = study.drawn.clusters
    if len(study.groups) > 1:
        for row in clusters[(clusters["response"] == series) & (clusters["p"] < 0.05)].itertuples():
            axes.plot(
                [row.first - 0.5, row.last + 0.5],
                [0.02] * 2,
                color=INK,
                lw=2,
                solid_capstyle="butt",
                transform=axes.get_xaxis_transform(),
            )
    if series == study.drawn.series:
        _mark_windows(axes, study)
    axes.set(
        xlabel=timeline.label,
        ylabel=axis_label(series, timeline.rows),
        ylim=(low - 0.04 * (high - low), high),
    )
    axes.margins(x=0.005)
    legend(figure)


def _one_schedule(study: MeasuredStudy) -> bool:
    """Whether one line can stand for the perturbation of every group."""
    lines = [
        pd.DataFrame(timeline.perturbations(signs))
        for timeline, signs in map(study.timeline, study.groups)
    ]
    return all(own.round(6).equals(lines[0].round(6)) for own in lines)


def _mark_windows(axes: Axes, study: MeasuredStudy) -> None:
    """Above the plot, each window that lies in one place for everyone."""
    windows, time = study.drawn.windows, study.drawn.axis.time
    span = np.nanmax(time)
    taken: list[tuple[int, float, float]] = []  # each label's line, middle and half-width
    names = [name for name in windows.settings if name in study.drawn.averages]
    for name in names[:MOST_MARKED]:
        times = pd.Series(time[windows.rows(windows.settings[name])]).dropna()
        first, last = times.min() - 0.5, times.max() + 0.5
        if windows.series(name) == study.drawn.series and times.nunique() > 0.5 * (last - first):
            # A label that would run into an earlier one goes a line higher.
            half = 0.028 * len(short(name, 22)) * span / inches(axes.figure)
            middle = min((first + last) / 2, span - half)
            line = next(
                k
                for k in range(MOST_MARKED)
                if all(k != own or abs(middle - at) > half + room for own, at, room in taken)
            )
            taken.append((line, middle, half))
            place = axes.get_xaxis_transform()
            axes.plot(
                [first, last],
                [1, 1],
                color=GREY,
                lw=2.5,
                solid_capstyle="butt",
                transform=place,
                clip_on=False,
            )
            axes.annotate(
                short(name, 22),
                (middle, 1),
                (0, 3 + 7 * line),
                place,
                "offset points",
                ha="center",
                fontsize=6.5,
            )


def relearning(study: MeasuredStudy) -> Section:
    drawn = ("exposure", study.drawn.series) in study.drawn.every
    width = PAGE / 3 if len(study.groups) == 3 else COLUMN
    return Section(
        "Learning and relearning",
        "Each exposure from its own start, with its standard error. Savings shows as a later curve "
        "that rises sooner." + " Dashed lines are the leading model." * bool(study.predictions),
        [
            Panel(f"Relearning: {study.named(group)}", partial(_exposures, study, group), 3, width)
            for group in (list(study.groups)[:MOST_PANELS] if drawn else [])
        ],
    )


def _exposures(study: MeasuredStudy, group: str, figure: FigureBase) -> None:
    axes, series = figure.subplots(), study.drawn.series
    table = next(
        iter(study.predicted("exposure", series).values()), study.observed("exposure", series)
    )
    colours = dict(zip(np.unique(table["block"]), (INK, *COLOURS[1:]), strict=False))
    for block, own in table[table["group"] == group].groupby("block"):
        band(axes, own["time"], own["mean"], own["sem"], colours[block], 0.18)
        axes.plot(own["time"], own["mean"], color=colours[block], linewidth=0.8, label=block)
        if "curve" in own:
            axes.plot(own["time"], own["curve"], "--", color=colours[block], linewidth=0.8)
    axes.axhline(0, color=FAINT, linewidth=0.6, zorder=0)
    axes.set(title=short(study.named(group)), xlabel=f"{study.drawn.axis.step} of the exposure")
    axes.set(ylabel=axis_label(series, study.drawn.positions.table), ylim=_limits([table]))
    legend(figure)


def against_models(study: MeasuredStudy, wanted: Sequence[str]) -> list[Panel]:
    """For each response, a panel for each group."""
    return [
        Panel(
            f"{axis_name(series)}: {study.named(group)}",
            partial(_against_models, study, series, group),
            3.7,
        )
        for series in study.drawn.curves
        if series in wanted
        and any(response_of(series) in fit.responses for fit in study.fits.values())
        and study.predictions
        for group in study.observed("curve", series)["group"].unique()[:MOST_PANELS]
    ]


def _against_models(study: MeasuredStudy, series: str, group: str, figure: FigureBase) -> None:
    axes, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    models, (timeline, signs) = study.predicted("curve", series), study.timeline(group)
    data = study.observed("curve", series)
    own = data[data["group"] == group]
    for place, (name, table) in enumerate(models.items()):
        line = dict(_each_group(table))[group]
        axes.plot(
            line["time"],
            line["curve"],
            color=study.colours[name],
            lw=0.7 if place else 1.2,
            zorder=4 + (not place),
            label=short(name, 20),
        )
    dots(axes, own["time"], own["mean"])
    backdrop(axes, timeline)
    limits = _schedule(axes, timeline, signs, series, _limits([data, *models.values()]))
    axes.set(title=short(study.named(group)), ylabel=axis_label(series, timeline.rows), ylim=limits)

    for name, table in islice(models.items(), 1):
        gaps, margins = misfit(table)
        rows = table["group"] == group
        time, gap, margin = table["time"][rows], gaps[rows], margins[rows]
        below.fill_between(time, -margin, margin, color=FAINT, linewidth=0)
        for beyond, colour in (False, GREY), (True, ALERT):
            chosen = (gap.abs() > margin) == beyond
            below.plot(
                time[chosen],
                gap[chosen],
                "o",
                color=colour,
                ms=1.4,
                mew=0,
                rasterized=len(time) > 150,
            )
        reach = 1.1 * max(
            gaps.abs().quantile(0.995), margins.median() if margins.notna().any() else 0, 1e-9
        )
        below.set(ylabel="data − model", ylim=(-reach, reach))
        below.set_title(f"misfit of {short(name, 24)}", fontsize=6.5, pad=2)
    below.set_xlabel(timeline.label)
    legend(figure)


def _each_group(table: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    """Each one's rows, with an empty row wherever its curve has a long gap, to break the line."""
    for group, own in table.groupby("group", observed=True):
        yield group, with_breaks(own.set_index("time")).reset_index()


def _limits(tables: Sequence[pd.DataFrame]) -> tuple[float, float]:
    """The range of all groups' means, and of the models' curves, with a margin."""
    means, errors = tables[0]["mean"], tables[0]["sem"].fillna(0)
    errors = errors.clip(upper=errors.quantile(0.9))
    low, high = min(0, (means - errors).min()), max(0, (means + errors).max())
    for curve in (table["curve"].dropna() for table in tables if "curve" in table):
        inside = curve.clip(low - (high - low) / 4, high + (high - low) / 4)
        low, high = min([low, *inside]), max([high, *inside])
    margin = 0.05 * (high - low) or 1
    return low - margin, high + margin


def _schedule(
    axes: Axes, timeline: Timeline, signs: Array, series: str, limits: tuple[float, float]
) -> tuple[float, float]:
    """Draw each perturbation that would not dwarf the data, and return the limits that result."""
    low, high = limits
    lines = timeline.perturbations(signs) if series in ("hand_angle", "aim_report") else {}
    for (name, line), dashes in zip(lines.items(), cycle(["-", "--", "-.", ":"])):
        bottom, top = min(low, 1.07 * line.min()), max(high, 1.07 * line.max())
        if top - bottom <= ROOM * (limits[1] - limits[0]):
            axes.plot(
                line,
                color=GREY,
                lw=0.6,
                ls=dashes,
                drawstyle="steps-mid",
                label=short(name),
                zorder=2,
            )
            low, high = bottom, top
    return low, high
