"""The measures by group, against the size of the error, across single trials and across targets."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from reafference.measures.study_measures import SENSITIVITY
from reafference.report.figures.panels import (
    COLUMN,
    FAINT,
    INK,
    PAGE,
    Panel,
    Section,
    inches,
    legend,
)
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import axis_label, short, short_unit, spoken_measure
from reafference.spec.parameters import stem_of

MOST_MEASURES = 24
DATA = "Dots are means across people, with their standard errors."


def _models(study: MeasuredStudy, marks: str = "Lines") -> str:
    return f" {marks} are the same measure of each model's simulations." * bool(study.predictions)


def by_group(study: MeasuredStudy) -> Section:
    stems = list(dict.fromkeys(map(stem_of, study.drawn.averages)))[:MOST_MEASURES]
    cells = max((len(_levels(study, stem)) * len(study.groups) for stem in stems), default=0)
    width = PAGE if cells > 16 else COLUMN if cells > 3 or len(stems) in (1, 2, 4) else PAGE / 3
    return Section(
        "Measures",
        "Each dot is a person, and the bar is the mean with its standard error."
        + _models(study, "Diamonds"),
        [Panel(f"{stem} by group", partial(_by_group, study, stem), 3.1, width) for stem in stems],
    )


def _levels(study: MeasuredStudy, stem: str) -> list[str]:
    return [name for name in study.drawn.averages if stem_of(name) == stem]


def _shared_limits(study: MeasuredStudy, name: str) -> tuple[float, float]:
    """Measures of one response, with or without a baseline alike, are drawn on one scale."""
    measures = study.drawn

    def kind(name: str) -> tuple[object, ...]:
        window = measures.windows.settings.get(name)
        return measures.averages[name].series, window and bool(window.baseline)

    values = measures.table[[other for other in measures.averages if kind(other) == kind(name)]]
    low, high = min(0, values.min(axis=None)), max(0, values.max(axis=None))
    margin = 0.06 * (high - low) or 1
    return low - margin, high + margin


def _by_group(study: MeasuredStudy, stem: str, figure: FigureBase) -> None:
    axes, measures, names = figure.subplots(), study.drawn, _levels(study, stem)
    width, groups = 0.9 / len(names), measures.positions.groups
    ticks = {}
    for place, (group, colour) in enumerate(study.groups.items()):
        values = measures.table.loc[groups == group, names].to_numpy()
        centres = place + width * (np.arange(len(names)) - (len(names) - 1) / 2)
        beside = 0.16 * width * bool(study.predictions)
        x = (
            centres
            - beside
            + width * 0.36 * ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5)[:, None]
        )
        if names[1:] and len(values) <= 60:
            axes.plot(x.T, values.T, color=FAINT, linewidth=0.4, zorder=1)
        axes.plot(
            x.ravel(),
            values.ravel(),
            "o",
            color=colour,
            ms=2.4,
            mew=0,
            alpha=0.6,
            rasterized=values.size > 200,
        )
        for name, centre in zip(names, centres, strict=True):
            ticks[centre] = name[len(stem) + 1 : -1]
            data = study.observed("measure", name).set_index("group").reindex([group])
            axes.errorbar(
                [centre - beside],
                data["mean"],
                data["sem"].fillna(0),
                0.24 * width,
                ls="",
                color=INK,
                lw=1,
                zorder=5,
            )
            models = study.predicted("measure", name)
            for k, (model, table) in enumerate(models.items()):
                own = table.set_index("group").reindex([group])
                at, first = (
                    centre + width * (0.14 + 0.32 * (k + 0.5) / len(models)),
                    not place and name == names[0],
                )
                axes.plot(
                    [at],
                    own["predicted"],
                    "D",
                    color=study.colours[model],
                    ms=2.6,
                    mew=0,
                    label=short(model, 20) if first else None,
                )
    axes.axhline(0, color=FAINT, linewidth=0.6, zorder=0)
    several = len(study.groups) > 1
    room = int(19 * inches(figure) / len(study.groups))
    if names[1:]:
        axes.set_xticks(
            list(ticks),
            [short(level, max(5, room // len(names) + 1)) for level in ticks.values()],
            minor=several,
        )
        axes.xaxis.remove_overlapping_locs = False
    if several or not names[1:]:
        slanted = max(map(len, study.groups)) > room + 1
        axes.set_xticks(
            range(len(study.groups)),
            [short(group, 18) * several for group in study.groups],
            rotation=30 * slanted,
            ha="right" if slanted else "center",
        )
        axes.tick_params("x", length=0, pad=14 if names[1:] else 3)
    label = (
        "share of the error"
        if stem == SENSITIVITY
        else axis_label(measures.averages[names[0]].series, measures.positions.table)
    )
    numbered = several and not next(iter(study.groups))[:1].isalpha()
    axes.set(
        title=short(spoken_measure(stem)),
        ylabel=label,
        xlabel=short(":".join(measures.positions.by)) * numbered,
    )
    axes.set(xlim=(-0.55, len(study.groups) - 0.45), ylim=_shared_limits(study, names[0]))
    legend(figure)


def against_error_size(study: MeasuredStudy) -> Section:
    """Where each group met one size."""
    measures, sizes, panels = study.drawn, study.drawn.error_sizes, []
    if (
        sizes is not None
        and (sizes.groupby(measures.positions.groups, observed=True).nunique() == 1).all()
    ):
        of_group = sizes.groupby(measures.positions.groups, observed=True).first()
        windows = [name for name in measures.averages if name in measures.windows.settings]
        usual = [name for name in ("early", "late") if name in windows]
        for name in usual if len(usual) == 2 else windows[:4]:
            panels.append(
                Panel(f"{name} against error size", partial(_by_size, study, name, of_group), 3.1)
            )
    return Section("Adaptation against the size of the error", DATA + _models(study), panels)


def _by_size(study: MeasuredStudy, name: str, sizes: pd.Series, figure: FigureBase) -> None:
    axes = figure.subplots()

    def sized(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(size=sizes[table["group"]].to_numpy()).sort_values("size")

    models = {
        model: sized(table).groupby("size", as_index=False)["predicted"].mean()
        for model, table in study.predicted("measure", name).items()
    }
    _compare(axes, study, sized(study.observed("measure", name)), models, "size", INK)
    if sizes.max() > 8 * (least := sizes[sizes > 0].min()):
        axes.set_xscale("symlog", linthresh=least, linscale=0.3)
        axes.minorticks_off()
        axes.set_xlim(-0.25 * least if sizes.min() == 0 else least / 1.2, 1.2 * sizes.max())
    shown = np.unique(sizes)
    if len(shown) <= 12:
        axes.set_xticks(shown, [f"{size:g}" for size in shown])
    _share(axes, [study.observed("measure", name)], list(models.values()))
    trials = study.drawn.positions.table
    axes.set(
        title=short(spoken_measure(name)),
        xlabel=f"error size ({short_unit(trials)})",
        ylabel=axis_label(study.drawn.averages[name].series, trials),
    )
    legend(figure)


def single_trial(study: MeasuredStudy) -> Section:
    return Section(
        "Learning from single trials",
        "The next response less the last one, against the perturbation between them. "
        f"{DATA}{_models(study)}",
        [
            Panel(f"Change after a {name}", partial(_along, study, "change", name, "size"), 3.1)
            for name in study.drawn.changes
        ],
    )


def across_targets(study: MeasuredStudy) -> Section:
    draw = partial(_along, study, "generalisation", "hand_angle", "distance")
    return Section(
        "Generalisation across targets",
        "Reaches without feedback once training had begun, by their distance from the most trained "
        f"target, which is positive on the side that the hand moved to. {DATA}{_models(study)}",
        [Panel("Generalisation", draw, 3.1)] if study.drawn.generalisation else [],
    )


def _along(study: MeasuredStudy, kind: str, name: str, x: str, figure: FigureBase) -> None:
    """Several groups take their own colours, and then only the leading model is drawn."""
    axes, trials = figure.subplots(), study.drawn.positions.table
    data, models = study.observed(kind, name), study.predicted(kind, name)
    for group, own in data.groupby("group", observed=True):
        lines = {model: table[table["group"] == group] for model, table in models.items()}
        if len(study.groups) > 1:
            _compare(
                axes,
                study,
                own,
                dict(islice(lines.items(), 1)),
                x,
                study.groups[group],
                study.named(group),
            )
        else:
            _compare(axes, study, own, lines, x, INK)
    alike = [other for own, other in study.drawn.every if own == kind]
    _share(
        axes,
        [study.observed(kind, other) for other in alike],
        [t for other in alike for t in study.predicted(kind, other).values()],
    )
    response = axis_label(study.drawn.every[kind, name].series, trials)
    if kind == "change":
        axes.set(
            title=short(name.replace("_", " ")),
            xlabel=f"size of the {short(name.replace('_', ' '))}",
            ylabel=f"change in {response}",
        )
        if data[x].nunique() <= 9:
            axes.set_xticks(
                data[x].unique(), [f"{size:.3g}".replace("-", "−") for size in data[x].unique()]
            )
    else:
        axes.set(xlabel="distance from the trained target (°)", ylabel=response)
    legend(figure)


def _compare(
    axes: Axes,
    study: MeasuredStudy,
    data: pd.DataFrame,
    models: Mapping[str, pd.DataFrame],
    x: str,
    colour: Any,
    group: str = "",
) -> None:
    for model, table in models.items():
        axes.plot(
            table[x],
            table["predicted"],
            color=colour if group else study.colours[model],
            label=None if group else short(model, 20),
        )
    axes.errorbar(
        data[x],
        data["mean"],
        data["sem"].fillna(0),
        fmt="o" if models else "o-",
        color=colour,
        ms=3,
        lw=0.8,
        zorder=5,
        label=short(group, 24) or None,
    )
    axes.axhline(0, color=FAINT, linewidth=0.6, zorder=0)


def _share(axes: Axes, data: Sequence[pd.DataFrame], models: Sequence[pd.DataFrame]) -> None:
    """Give the axis room for all of these, so that their panels have one scale."""
    ends = [table["mean"] + side * table["sem"].fillna(0) for table in data for side in (-1, 1)]
    every = pd.concat([*ends, *(table["predicted"] for table in models)])
    low, high = min(0, every.min()), max(0, every.max())
    margin = 0.06 * (high - low) or 1
    axes.set_ylim(low - margin, high + margin)
