"""Figures of reach learners: group curves, probes, hidden states and residuals."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import FigureBase

from reafference.inference.analysis import Analysis
from reafference.inference.comparison.criteria import labelled
from reafference.report.figures.cohort_predictions import CohortPrediction
from reafference.report.figures.drawn_cohorts import cohorts_of, trials_of
from reafference.report.figures.generalisation_curves import generalisation
from reafference.report.figures.individuals import individuals
from reafference.report.figures.panels import COLOURS, FAINT, GREY, Panel, Section, band, legend
from reafference.report.figures.timeline import backdrop, dots
from reafference.report.text.wording import (
    FELT,
    PROBES,
    axis_label,
    colours,
    drawn_from,
    series_of,
    short,
)
from reafference.trials.columns import unit

LAGS = 20


def sections(analysis: Analysis) -> dict[str, Section]:
    fits, palette = analysis.fullest, colours(analysis.fullest)
    cohorts, note = cohorts_of(fits)
    series = series_of(trials_of(fits))
    predictions = [
        CohortPrediction(fit, name, palette[name], cohort)
        for cohort in cohorts
        for name, fit in labelled(fits).items()
    ]
    stateful = [prediction for prediction in predictions if prediction.fit.model.states]
    by_likelihood = fits[0].method != "lsq"
    repeats = (
        " The band is where 95% of such means would fall if the study were repeated with these "
        "people and this model."
    ) * by_likelihood

    def against_data(wanted: Sequence[str]) -> list[Panel]:
        return [
            Panel(f"{series[r]}: {prediction.title}", partial(_means, prediction, r))
            for r in wanted
            for prediction in predictions
            if not np.isnan(prediction.series(r, prediction.observed)).all()
        ]

    return {
        "reaches": Section(
            "Data against each model",
            "Dots are the mean across people, and the line is the mean of their fitted curves."
            f"{repeats} A grey line opposes any rotation or clamp; shading marks clamps (blue) and "
            f"trials without feedback (grey), and a dotted line a new session.{note}",
            against_data([r for r in series if r not in (FELT, *PROBES)]),
        ),
        "generalisation": generalisation(analysis),
        "probes": Section(
            "Perceptual probes",
            "Where people reported their hand or a light to be, against the models that predict "
            "such reports. A report on a reach is relative to the target, and one on a probe to "
            "the truth. Dots, lines and bands are as for the reaches.",
            against_data([FELT, *PROBES]),
        ),
        "states": Section(
            "Hidden states",
            "The mean across people of each state, inferred from all of a person's responses, with "
            "a 95% band at the fitted parameters."
            if by_likelihood
            else "The states behind the fitted curves.",
            [Panel(f"States of {a.title}", partial(_states, a)) for a in stateful],
        ),
        "residuals": Section(
            "Residuals",
            "How far each response fell from its prediction"
            + (" given the earlier ones, in SDs" if by_likelihood else "")
            + ". If the model is right, the mean over people wanders about zero and residuals do "
            "not correlate across trials: both stay within the grey band 95% of the time.",
            [Panel(f"Residuals of {a.title}", partial(_residuals, a), 2.3) for a in predictions],
        ),
        "people": individuals(analysis),
    }


def _means(prediction: CohortPrediction, response: str, figure: FigureBase) -> None:
    axes, timeline = figure.subplots(), prediction.cohort.timeline
    observed = prediction.series(response, prediction.observed)
    place = prediction.place(drawn_from(response, timeline.rows)[0])
    backdrop(axes, timeline)
    if response in ("hand_angle", "aim_report"):
        times, opposed = timeline.perturbation()
        if opposed.any():
            axes.plot(times, opposed, color=GREY, linewidth=0.8, drawstyle="steps-mid")
        others = timeline.other_perturbations()
        for (name, line), dashes in zip(others.items(), cycle(["--", "-.", ":"])):
            style: dict[str, Any] = {
                "linewidth": 0.8,
                "linestyle": dashes,
                "drawstyle": "steps-mid",
            }
            axes.plot(*line, color=GREY, label=short(name), **style)
        if others:
            legend(figure)
    times, curve = timeline.mean(prediction.series(response, prediction.curve))
    if prediction.fit.method != "lsq":
        counts = (~np.isnan(observed)).sum(0)
        totals = np.where(counts[:, None], prediction.replicates[:, place], np.nan)
        _, people = timeline.mean(np.where(counts, counts, np.nan)[None])
        means = timeline.mean(totals[None])[1] / people[:, None]
        band(axes, times, means.mean(1), 1.96 * means.std(1, ddof=1), prediction.colour)
    axes.plot(times, curve, color=prediction.colour, zorder=4)
    dots(axes, *timeline.mean(observed))
    axes.set(
        title=prediction.title, xlabel=timeline.label, ylabel=axis_label(response, timeline.rows)
    )


def _states(prediction: CohortPrediction, figure: FigureBase) -> None:
    axes, timeline = figure.subplots(), prediction.cohort.timeline
    backdrop(axes, timeline)
    times, means = timeline.mean(prediction.states.mean)
    variances = timeline.mean(prediction.states.variance)[1] / len(prediction.cohort.subjects)
    if len(prediction.state_names) > len(COLOURS):  # the elements of an array, which have an order
        axes.set_prop_cycle(color=colormaps["viridis"](np.linspace(0.92, 0, means.shape[1])))
    margins = 1.96 * np.sqrt(variances)
    for name, mean, margin in zip(prediction.state_names, means.T, margins.T, strict=True):
        (line,) = axes.plot(times, mean, label=name)
        if prediction.fit.method != "lsq":
            band(axes, times, mean, margin, line.get_color())
    where = " at the most used target" if prediction.fit.targets == "generalise" else ""
    axes.set(title=prediction.title, xlabel=timeline.label, ylabel=unit(timeline.rows) + where)
    legend(figure)


def _residuals(prediction: CohortPrediction, figure: FigureBase) -> None:
    by_time, by_lag = figure.subplots(1, 2, width_ratios=[3, 2])
    timeline, response = prediction.cohort.timeline, prediction.fit.responses[0]
    residuals = prediction.residuals[..., prediction.place(response)]
    known = ~np.isnan(residuals)
    what = series_of(timeline.rows)[response]
    by_time.set(title=prediction.title, xlabel=timeline.label, ylabel=f"mean residual, {what}")
    by_lag.set(xlabel="lag", ylabel="correlation")
    if not known.any():
        return
    times, means = timeline.mean(residuals)
    spread = 1 if prediction.fit.method != "lsq" else np.nanstd(residuals)
    margin = 1.96 * spread / np.sqrt(np.bincount(timeline.time, known.sum(0))[times])
    by_time.fill_between(times, -margin, margin, color=FAINT, linewidth=0, step="mid")
    dots(by_time, times, means, prediction.colour)

    series = np.where(known, residuals, 0)[:, known.any(0)]
    lags = np.arange(1, LAGS + 1)
    products = [(series[:, lag:] * series[:, :-lag]).sum() for lag in lags]
    by_lag.axhspan(*np.array([-1.96, 1.96]) / np.sqrt(known.sum()), color=FAINT, linewidth=0)
    correlations = np.divide(products, (series**2).sum() or 1)
    by_lag.vlines(lags, 0, correlations, color=prediction.colour, linewidth=2)
    for axes in by_time, by_lag:
        axes.set_ylim(np.multiply([-1.3, 1.3], np.abs(axes.get_ylim()).max()))
