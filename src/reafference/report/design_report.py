"""The report of a design."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from reafference.files import PathLike, as_csv
from reafference.inference.planning.schedule_design import Plan
from reafference.report.figures.panels import COLOURS, FAINT, Panel, Section, legend
from reafference.report.folder import write_folder
from reafference.report.page import render
from reafference.report.text.wording import short

FILES = "report.html", "ranking.csv", "precision.csv", "separation.csv", "people.csv"
FIGURES = "separation", "precision"


def plan_verdict(plan: Plan, power: float) -> list[str]:
    ranking, said = plan.ranking, []
    if len(plan.separation):
        own = plan.separation[plan.separation["schedule"] == ranking.index[0]]
        worst = own.loc[own["margin"].idxmin()]
        said += [f"The schedule {worst.schedule!r} separates the models best."] * (len(ranking) > 1)
        outcome = "should mostly assign rightly" if worst.margin > 1 else "may well mistake"
        said.append(
            f"Its hardest case is a {worst.true} person, whom BIC {outcome}: the margin over "
            f"{worst.rival} is about {worst.margin:.1f} log units."
        )
    if len(ranking) > 1:
        finest = ranking.sort_values("relative_error").index[0]
        said.append(f"The schedule {finest!r} gives the most precise parameters.")
    for (model, name), own in plan.people.groupby(["model", "parameter"], sort=False):
        best = own.loc[own["people"].idxmin()]
        what = f"a difference of {best.difference:g} in {name} ({model})"
        said.append(
            f"With {best.schedule!r}, {best.people:,.0f} people in each of two groups detect "
            f"{what} {power:.0%} of the time."
            if np.isfinite(best.people)
            else f"None of these schedules can detect {what}."
        )
    return said or ["The table gives each parameter's expected error."]


def write_plan(plan: Plan, power: float, out: PathLike, figures: str | None) -> None:
    order = list(plan.ranking.index)
    drawn = zip(FIGURES, [_separation(plan, order), _precision(plan, order)], strict=True)
    shown = {name: section for name, section in drawn if section.panels}
    errors = plan.precision.pivot_table(
        "error", ["model", "parameter", "value"], "schedule", sort=False, dropna=True
    )
    page = render(
        "design.html",
        verdict=plan_verdict(plan, power),
        plan=plan,
        errors=errors.reindex(columns=order),
        sections=shown,
        power=power,
    )
    tables = plan.ranking.reset_index(), plan.precision, plan.separation, plan.people
    write_folder(out, dict(zip(FILES, [page, *map(as_csv, tables)], strict=True)), shown, figures)


def _separation(plan: Plan, order: list[str]) -> Section:
    pairs = plan.separation
    pairs = pairs.assign(row=pairs["true"] + " over " + pairs["rival"])
    draw = partial(_dots, pairs, "separation", order, "log units for one person", "")
    return Section(
        "Separation",
        "One person's expected log-likelihood ratio of the true model to the rival at its closest "
        "parameters (the Kullback-Leibler divergence). It adds up over people. The table's margin "
        "is what the hardest case has left after BIC's penalty for extra parameters.",
        [Panel("Separation", draw, 1.3 + 0.3 * pairs["row"].nunique())] if len(pairs) else [],
    )


def _precision(plan: Plan, order: list[str]) -> Section:
    panels = []
    for model, own in plan.precision.groupby("model", sort=False):
        errors = own["error"].replace(np.inf, np.nan)
        best = errors.groupby(own["parameter"]).transform("min")
        table = own.assign(row=own["parameter"], error=errors / best)
        draw = partial(_dots, table, "error", order, "relative standard error", str(model))
        panels.append(Panel(f"Precision of {model}", draw, 1.3 + 0.24 * table["row"].nunique()))
    return Section(
        "Precision",
        "One person's expected standard error, as a multiple of the best schedule's. A parameter "
        "that a schedule leaves undetermined has no dot.",
        panels if len(order) > 1 else [],
    )


def _dots(
    table: pd.DataFrame, column: str, order: list[str], label: str, title: str, figure: Any
) -> None:
    axes, rows = figure.subplots(), pd.Index(table["row"].unique())
    for schedule, colour in zip(order, cycle(COLOURS)):
        own = table[table["schedule"] == schedule]
        heights = -rows.get_indexer(own["row"])
        name = short(schedule, 24).replace("_", "\u200b_", 1)  # a legend would skip "_name"
        axes.plot(own[column], heights, "o", color=colour, alpha=0.8, label=name)
    axes.set_yticks(-np.arange(len(rows)), [short(row, 40) for row in rows])
    axes.grid(axis="y", color=FAINT)
    axes.set(xlabel=label, title=short(title), ylim=(0.4 - len(rows), 0.6))
    if table[column].max() > 20:
        axes.set_xscale("symlog", linthresh=1)
        axes.xaxis.set_major_formatter("{x:g}")
    legend(figure)
