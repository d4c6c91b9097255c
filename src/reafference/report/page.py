"""One self-contained HTML page."""

import base64
import inspect
from dataclasses import replace
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from reafference.inference.results import Fit
from reafference.inference.status import NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.inference.uncertainty.predictive_checks import MEANINGS
from reafference.report.figures.figure_sections import OF_MEASURES, most_drawn
from reafference.report.figures.panels import COLUMN, PAGE, Panel, Section, as_bytes, as_figure
from reafference.report.findings import Findings, of_model
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text import measure_sentences, prose
from reafference.report.text.answers import answers
from reafference.report.text.measure_sentences import (
    about_clusters,
    definitions,
    effect_size,
    findings_of,
    statistic,
)
from reafference.report.text.methods import methods, methods_of_measures
from reafference.report.text.misfit_sentences import about_disagreement, about_misfit
from reafference.report.text.wording import colours, listed, spoken
from reafference.trials.columns import responses_of, unit
from reafference.trials.person_arrays import counted
from reafference.trials.runs import count

# The figure on the first screen. Of single-trial perturbations, a mean curve shows little.
LEADING = "single_trial", "curves", "capture", "accuracy", "bias", "measures"
MOST_ROWS = 300  # of a table on the page


def render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("reafference.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"image": _image, "number": _number}
    pages.filters |= {"statistic": statistic, "effect_size": effect_size}
    pages.globals |= {
        "MOST_ROWS": MOST_ROWS,
        "PAGE": PAGE,
        "COLUMN": COLUMN,
        "OF_MEASURES": OF_MEASURES,
    }
    pages.globals |= {"OK": OK, "UNUSABLE": (NOT_IDENTIFIED, NOT_CONVERGED)}
    return pages.get_template(template).render(**values)


def report(findings: Findings, sections: dict[str, Section]) -> str:
    fits, study = findings.analysis.fullest, findings.study
    by = ":".join(study.drawn.positions.by)
    return render(
        "report.html",
        **_of_study(study, sections),
        answers=answers(findings),
        findings=findings,
        meanings=MEANINGS,
        most_drawn=most_drawn(fits[0]),
        colours=colours(fits),
        models=[_model(name, fit, findings) for name, fit in study.fits.items()],
        misfit=about_misfit(study) if study.drawn.curves else "",
        disagreements=[
            about_disagreement(name, one, by)
            for name, own in findings.disagreements.items()
            for one in own
        ],
        methods=methods(findings),
    )


def measures_report(study: MeasuredStudy, sections: dict[str, Section]) -> str:
    """With no model."""
    values = _of_study(study, sections)
    return render("measures.html", **values, methods=methods_of_measures(study.drawn))


def _of_study(study: MeasuredStudy, sections: dict[str, Section]) -> dict[str, Any]:
    measures, trials = study.measures, study.measures.positions.table
    simulators = trials["simulated"].unique()[:3] if "simulated" in trials else []
    lead = next((name for name in LEADING if name in sections and sections[name].may_lead), "")
    return {
        "sections": sections,
        "lead": lead,
        "measures": measures,
        "claim": measure_sentences.headline(measures),
        "paragraphs": [one.paragraph for one in findings_of(measures)]
        + about_clusters(study.drawn),
        "definitions": definitions(measures),
        "people": len(measures.positions.subjects),
        "size": [
            count(len(measures.positions.subjects), "person", "people"),
            count(len(trials), "trial", "trials"),
        ],
        "simulated": listed(map(str, simulators)) if len(simulators) else "",
        "unit": unit(trials),
        "responses": _responses(trials),
        "preparation": trials.attrs.get("preparation", []),
    }


def _model(name: str, fit: Fit, findings: Findings) -> dict[str, Any]:
    estimates, intervals = fit.estimates, of_model(findings.intervals, name)
    budgeted = not findings.interval_method and fit.method != "lsq" and estimates.size
    return {
        "name": name,
        "summary": fit.model.summary,
        "equations": fit.model.equations,
        "data": spoken(fit.responses),
        "ok": fit.where(lambda status: status.ok).sum(),
        "people": len(fit.table),
        "troubles": prose.troubles(fit),
        "population": of_model(findings.population, name),
        "without_intervals": len(fit.usable) - intervals["subject"].nunique() if budgeted else 0,
        "shared": fit.settings.share,
        "medians": estimates.median().to_dict(),
        "flagged": {key: fit.flagged(key).sum() for key in estimates},
        "meanings": {key: fit.model.parameters[key].meaning for key in estimates}
        | {key: inspect.getdoc(function) or "" for key, function in fit.model.derived.items()},
    }


def _responses(trials: pd.DataFrame) -> list[tuple[str, int, int]]:
    """Each response, how many count, and how many are masked."""
    counts = {name: counted(trials, name).count() for name in responses_of(trials)}
    return [
        (f"{spoken([name])} ({name})", kept, trials[name].count() - kept)
        for name, kept in counts.items()
    ]


def _image(panel: Panel, width: float | None = None) -> str:
    # As an image, an SVG can neither run scripts nor clash with another's ids.
    svg = as_bytes(as_figure([replace(panel, width=width or panel.width)]), "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _number(value: float, decimals: int | None = None) -> str:
    """With so many decimals, or else with enough digits to tell a retention from 1."""
    if pd.isna(value):
        return "–"
    if abs(value) == float("inf"):
        return "∞" if value > 0 else "−∞"
    if decimals is None and abs(value) < 1000:
        return f"{value:.{4 if 0.99 < value < 1 else 3}g}".replace("-", "−")
    return f"{value:,.{decimals or 0}f}".replace("-", "−")
