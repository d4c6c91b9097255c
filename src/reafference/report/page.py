"""One self-contained HTML page."""

import base64
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from reafference.inference.results import Fit
from reafference.inference.status import NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.inference.uncertainty.predictive_checks import MEANINGS
from reafference.report.figures.figure_sections import most_drawn
from reafference.report.figures.panels import Panel, Section, as_bytes, as_figure
from reafference.report.findings import Findings, of_model
from reafference.report.text import prose
from reafference.report.text.answers import answers, whom
from reafference.report.text.methods import methods
from reafference.report.text.wording import colours, listed, spoken
from reafference.trials.columns import responses_of, unit
from reafference.trials.person_arrays import counted
from reafference.trials.runs import count


def render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("reafference.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"image": _image, "number": _number}
    pages.globals |= {"OK": OK, "UNUSABLE": (NOT_IDENTIFIED, NOT_CONVERGED)}
    return pages.get_template(template).render(**values)


def report(findings: Findings, sections: dict[str, Section]) -> str:
    analysis = findings.analysis
    fits, trials = analysis.fullest, analysis.fits[0].trials
    simulators = trials["simulated"].unique()[:3] if "simulated" in trials else []
    return render(
        "report.html",
        answers=answers(findings),
        sections=sections,
        findings=findings,
        meanings=MEANINGS,
        most_rows=60,
        most_drawn=most_drawn(fits[0]),
        colours=colours(fits),
        models=[_model(name, fit, findings) for name, fit in findings.fits.items()],
        size=[whom(fits[0], len(fits[0].table)), count(len(trials), "trial", "trials")],
        simulated=listed(map(str, simulators)) if len(simulators) else "",
        unit=unit(trials),
        responses=_responses(trials),
        preparation=trials.attrs.get("preparation", []),
        methods=methods(findings),
    )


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
        "medians": estimates.median(),
        "flagged": {key: fit.flagged(key).sum() for key in estimates},
        "meanings": {key: fit.model.parameters[key].meaning for key in estimates},
    }


def _responses(trials: pd.DataFrame) -> list[tuple[str, int, int]]:
    """Each response, how many count, and how many are masked."""
    counts = {name: counted(trials, name).count() for name in responses_of(trials)}
    return [
        (f"{spoken([name])} ({name})", kept, trials[name].count() - kept)
        for name, kept in counts.items()
    ]


def _image(panel: Panel) -> str:
    # As an image, an SVG can neither run scripts nor clash with another's ids.
    svg = as_bytes(as_figure([panel]), "svg")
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
