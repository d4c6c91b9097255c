"""The report's figures, by name."""

from collections.abc import Callable

from matplotlib.figure import Figure

from reafference.errors import InputError, check_names
from reafference.inference.analysis import Analysis, Result, as_analysis
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.measures.positions import FELT
from reafference.report.figures import (
    arm_errors,
    estimates,
    group_curves,
    hidden_states,
    localisation_curves,
    measure_plots,
    population_plots,
)
from reafference.report.figures.individuals import individuals
from reafference.report.figures.panels import Section, as_figure
from reafference.report.findings import Findings
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import MOST_DRAWN, MOST_PEOPLE, PROBES
from reafference.trials.columns import Kind, kind_of

OF_MEASURES = "curves", "single_trial", "relearning", "measures", "error_size", "generalisation"
ORDER = (
    *OF_MEASURES, "comparison", "reaches", "probes", "accuracy", "bias", "variance", "capture",
    "disparity", "unity", "optimality", "adaptation", "states", "parameters", "effects",
    "correlations", "priors", "residuals", "people",
)  # fmt: skip


def of_measures(study: MeasuredStudy) -> dict[str, Section]:
    """The figures that need no model, with any models' predictions drawn in."""
    found = (
        group_curves.together(study),
        measure_plots.single_trial(study),
        group_curves.relearning(study),
        measure_plots.by_group(study),
        measure_plots.against_error_size(study),
        measure_plots.across_targets(study),
    )
    return {name: own for name, own in zip(OF_MEASURES, found, strict=True) if own.panels}


def _of_reaches(findings: Findings, drawn: Analysis) -> dict[str, Section]:
    study, probes = findings.study, (FELT, *PROBES)
    return hidden_states.sections(study) | {
        "reaches": Section(
            "Data against each model",
            "Dots are the mean across people, positive against the first perturbation, and lines "
            "are each model's mean over the same trials. Beneath is the leading model's misfit; "
            "red dots lie outside the band that would hold 95% by chance. "
            + group_curves.shading(study, study.groups),
            group_curves.against_models(study, [s for s in study.drawn.curves if s not in probes]),
        ),
        "probes": Section(
            "Perceptual probes",
            "Where people reported their hand or a light to be, against the models that predict "
            "such reports. A report on a reach is relative to the target, and one on a probe to "
            "the truth. Dots, lines and signs are as for the reaches.",
            group_curves.against_models(study, probes),
        ),
        "people": individuals(drawn),
    }


# For each kind of table, its own figures and how many people they draw on.
FAMILIES: dict[Kind, tuple[Callable[[Findings, Analysis], dict[str, Section]], int]] = {
    "reach": (_of_reaches, MOST_DRAWN),
    "localisation": (lambda _, drawn: localisation_curves.sections(drawn), MOST_PEOPLE),
    "arm": (lambda _, drawn: arm_errors.sections(drawn), MOST_PEOPLE),
}


def most_drawn(fit: Fit) -> int:
    return FAMILIES[kind_of(fit.trials)][1]


def check_one_study(analysis: Analysis) -> None:
    first = analysis.fits[0]
    for fit in analysis.fits:
        _ = fit.dataset  # a model that lacks its equations, or has changed, is refused here
        if fit.settings.estimator != first.settings.estimator or not fit.trials.equals(
            first.trials
        ):
            raise InputError(
                "One report shows fits of one table, either all by least squares or all by "
                "likelihood, and all hierarchical or none. Write the others to a folder of their "
                "own."
            )


def sections(findings: Findings) -> dict[str, Section]:
    """Those that have something to show, in the report's order."""
    analysis, first = findings.analysis, findings.analysis.fits[0]
    check_one_study(analysis)
    people = evenly(first.table.index, most_drawn(first))
    drawn = Analysis([fit.of(people) for fit in analysis.fits])
    found = FAMILIES[kind_of(first.trials)][0](findings, drawn) | of_measures(findings.study)
    found["comparison"] = estimates.comparison(findings)
    found["parameters"] = estimates.parameters(findings)
    found["effects"] = population_plots.effects(findings)
    found["correlations"] = population_plots.correlations(findings)
    found["priors"] = population_plots.priors(findings)
    return {name: found[name] for name in ORDER if name in found and found[name].panels}


def figure(result: Result, name: str | None = None) -> Figure:
    """Draw one of the report's figures, to change or to save as you like.

    Args:
        result: A `Fit`, a list of fits of one table, or an `Analysis`.
        name: The figure, such as "curves", "measures", "reaches", "states" or "parameters". By
            default it is the data against each model. A wrong name's error lists those that this
            result has.

    Returns:
        A Matplotlib `Figure`.
    """
    available = sections(Findings(as_analysis(result)))
    name = name or next((key for key in available if key not in (*OF_MEASURES, "comparison")), "")
    check_names("figure for this result", [name], available)
    return as_figure(available[name].panels)
