"""Figures of localisation: accuracy, variance, conflict, unity, optimality and adaptation."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

from reafference.inference.analysis import Analysis
from reafference.inference.dataset import evenly
from reafference.report.figures import optimality_plot, residuals
from reafference.report.figures.localisation_cells import Series, View
from reafference.report.figures.panels import COLOURS, Panel, Section, legend
from reafference.report.figures.simulated_summaries import (
    BANDS,
    Pool,
    against,
    averaged,
    make_room,
    pools,
)
from reafference.report.text.wording import short
from reafference.trials.columns import unit

MOST_MAPS = 24


def sections(analysis: Analysis) -> dict[str, Section]:
    every = pools(analysis)
    views, size = [View(pool) for pool in every], unit(analysis.fits[0].trials)
    learners = [view for view in views if view.pool.fit.model.sequential]
    noisy = [view for view in views if view.pool.fit.method != "lsq"]
    conflicting = [view for view in views if np.nan_to_num(view.gap).any()]

    def panels(
        chosen: list[View], series: Callable[[View], Iterator[Series]], x: str, y: str
    ) -> list[Panel]:
        found = [[(name, averaged(*own)) for name, *own in series(view)] for view in chosen]
        every = [means for own in found for _, means in own]
        return [
            Panel(f"{y}: {view.pool.name}", partial(_draw, view, own, every, x, y), 3)
            for view, own in zip(chosen, found, strict=True)
            if own
        ]

    def biases(series: Callable[..., Iterator[Series]]) -> list[Panel]:
        found = []
        for cue in sorted({str(cue) for view in views for cue in set(view.about) if cue}):
            x, y = f"other cue − {short(cue, 16)} ({size})", f"{short(cue, 16)} bias ({size})"
            found += panels(conflicting, partial(series, cue=cue), x, y)
        return found

    position, error, gap = f"position ({size})", f"mean error ({size})", "{second} − {first}"
    return residuals.sections(every) | {
        "accuracy": Section(
            "Data against each model",
            f"Responses by the position of the cues. {BANDS}",
            panels(views, View.accuracy, position, error)
            + panels(views, View.psychometric, position, "share of right"),
        ),
        "variance": Section(
            "Variance across positions",
            "The variance of pointing within people, for each cue alone and for the quarter of "
            "combined trials on which the cues agreed best.",
            panels(noisy, View.variance, position, "variance"),
        ),
        "capture": Section(
            "Cues in conflict",
            "How responses follow a discrepancy. In pointing, the slope is a cue's weight.",
            panels(conflicting, View.capture, gap, "report − {first}")
            + panels(conflicting, View.choices, gap, "share of right"),
            may_lead=any(pd.Series(view.gap).nunique() > 2 for view in conflicting),
        ),
        "disparity": Section(
            "Bias against disparity",
            "The error in locating one cue of a pair. Under fusion it grows in a straight line "
            "with the distance to the other cue; under causal inference it levels off or falls.",
            biases(View.bias) + biases(View.bias_by_verdict),
        ),
        "unity": Section(
            "One source or two?",
            "How often the cues were judged to have the same source, by the distance between them.",
            panels(views, View.unity, f"disparity ({size})", "share of same"),
        ),
        "optimality": optimality_plot.section(
            every[0].trials if every else analysis.fits[0].trials
        ),
        "adaptation": Section(
            "Adaptation",
            "Errors to a cue alone: over the session, with people who met the opposite discrepancy "
            "mirrored; and by the last discrepancy that was shown.",
            panels(learners, View.course, "trial", error)
            + panels(learners, View.aftereffect, f"last {gap}", error),
        ),
        "states": Section(
            "The adapted maps",
            "Each sense's shift across positions on the last trial, inferred from a person's "
            f"responses. A line is a person, of up to {MOST_MAPS}.",
            [Panel(f"Maps of {view.pool.name}", partial(_maps, view.pool)) for view in learners],
        ),
    }


def _draw(
    view: View,
    series: list[tuple[str, pd.DataFrame]],
    of_every_model: list[pd.DataFrame],
    x: str,
    y: str,
    figure: FigureBase,
) -> None:
    axes = figure.subplots()
    for means in of_every_model:
        make_room(axes, means)
    for (name, means), colour in zip(series, cycle(COLOURS)):
        against(axes, means, colour, short(name, 28))
    x, y = (text.replace("{first}", view.first).replace("{second}", view.second) for text in (x, y))
    axes.set(title=view.pool.name, xlabel=x, ylabel=y)
    legend(figure)


def _maps(pool: Pool, figure: FigureBase) -> None:
    axes, labelled = figure.subplots(), set()
    people = evenly(pool.subjects, MOST_MAPS)
    for _, bound, values in pool.fit.people(people, scored=pool.fit.method != "lsq"):
        places = pd.MultiIndex.from_tuples(bound.state_names)
        last = pd.Series(bound.states(values, "smoothed").mean[-1], places)
        for (name, shift), colour in zip(last.groupby(level=0), COLOURS, strict=False):
            label = None if name in labelled else name.replace("_", " ")
            line = shift.droplevel(0)
            axes.plot(line, ".-", color=colour, alpha=0.5, linewidth=0.8, markersize=3, label=label)
            labelled.add(name)
    axes.set(title=pool.name, xlabel=f"position ({unit(pool.trials)})", ylabel="shift")
    legend(figure)
