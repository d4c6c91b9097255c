"""Where and by how much a model misses the data, and where its contrasts defy the measures."""

import numpy as np
import pandas as pd

from reafference.measures.disagreements import Disagreement
from reafference.measures.model_measures import misfit
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.measure_sentences import number, p_value
from reafference.report.text.wording import (
    axis_label,
    axis_name,
    listed,
    named_level,
    short_unit,
    spoken_measure,
)

STRETCHES = 20  # of a curve, over one of which the worst misfit is averaged


def about_misfit(study: MeasuredStudy) -> str:
    """Of the leading model, on the main response that it predicts."""
    measures = study.drawn
    for name, own in study.predictions.items():
        for series in (series for series in measures.curves if ("curve", series) in own):
            table = own["curve", series].dropna(subset="predicted")
            gaps, margins = misfit(table)
            trials = measures.positions.table
            unit = short_unit(trials) if "(" in axis_label(series, trials) else ""
            unit = unit if unit in ("°", "") else f" {unit}"
            size, chance = np.sqrt((gaps**2).mean()), np.sqrt((margins**2).mean()) / 1.96
            said = (
                f"The {name} model misses the mean {axis_name(series)} by {size:.2g}{unit} (root "
                "mean square)"
            )
            said += (
                "." if np.isnan(chance) else f", where chance alone would give {chance:.2g}{unit}."
            )
            return said + _worst(study, table.assign(gap=gaps, margin=margins), unit)
    return ""


def _worst(study: MeasuredStudy, table: pd.DataFrame, unit: str) -> str:
    length = max(1, table["time"].nunique() // STRETCHES)
    rolling = table.groupby("group", observed=True)[["gap", "margin", "time"]].rolling(length)
    means = rolling.mean().dropna(subset="gap")
    if means.empty:
        return ""
    group, row = place = means["gap"].abs().idxmax()
    gap, first, last = means["gap"][place], rolling.min()["time"][place], table["time"][row]
    if not abs(gap) > means["margin"][place]:
        return ""
    step = study.drawn.axis.step
    span = (
        f"{step}s {np.floor(first):g} to {np.ceil(last):g}" if first < last else f"{step} {last:g}"
    )
    whose = f" of {study.named(group)}" * (len(study.groups) > 1)
    return (
        f" It is furthest off in {span}{whose}, where it is {abs(gap):.2g}{unit} too "
        f"{'low' if gap > 0 else 'high'}."
    )


def about_disagreement(model: str, found: Disagreement, by: str) -> str:
    if not found.measure:
        names = list(found.parameters)
        return (
            f"In {model}, {listed(names)} {'differ' if names[1:] else 'differs'} between the "
            "groups, "
            "but none of the measures does. The difference may lie outside their windows, or may "
            "come from a misfit."
        )
    whom = f" in {named_level(by, found.group)}" * bool(found.group)
    where = f"at {found.column} {found.level} than at {found.versus}"
    moved = [
        f"{name} is {'higher' if step > 0 else 'lower'}" for name, step in found.parameters.items()
    ]
    fitted = (
        f"{listed(moved)} {where}"
        if moved
        else f"no parameter differs between {found.column} {found.versus} and {found.level}"
    )
    seen = (
        "shows no reliable difference"
        if found.p >= 0.05
        else "differs the other way"
        if moved
        else "does differ"
    )
    return (
        f"In {model}, {fitted}{whom}, but {spoken_measure(found.measure)} {seen}: it changes by "
        f"{number(found.observed)} ({p_value(found.p)}), where the model gives "
        f"{number(found.predicted)}. "
        "Do not report the one as the other."
    )
