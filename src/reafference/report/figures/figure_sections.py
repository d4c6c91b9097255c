"""The report's figures, by name."""

from matplotlib.figure import Figure

from reafference.errors import InputError, check_names
from reafference.inference.analysis import Analysis, Result, as_analysis
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.report.figures import arm_errors, estimates, learning_curves, localisation_curves
from reafference.report.figures.panels import Section, as_figure
from reafference.report.findings import Findings
from reafference.report.text.wording import MOST_DRAWN, MOST_PEOPLE
from reafference.trials.columns import kind_of

# For each kind of table, its figures and how many people they draw on. Reaches take more, since
# they are split among cohorts.
FAMILIES = {
    "reach": (learning_curves.sections, MOST_DRAWN),
    "localisation": (localisation_curves.sections, MOST_PEOPLE),
    "arm": (arm_errors.sections, MOST_PEOPLE),
}
ORDER = (
    "comparison", "reaches", "probes", "generalisation", "accuracy", "bias", "variance", "capture",
    "disparity", "unity", "optimality", "adaptation", "states", "parameters", "residuals", "people",
)  # fmt: skip


def most_drawn(fit: Fit) -> int:
    return FAMILIES[kind_of(fit.trials)][1]


def sections(findings: Findings) -> dict[str, Section]:
    """Those that have something to show, in the report's order."""
    analysis, first = findings.analysis, findings.analysis.fits[0]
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
    people = evenly(first.table.index, most_drawn(first))
    drawn = Analysis([fit.of(people) for fit in analysis.fits])
    found = FAMILIES[kind_of(first.trials)][0](drawn)
    found["comparison"] = estimates.comparison(findings)
    found["parameters"] = estimates.parameters(findings)
    return {name: found[name] for name in ORDER if name in found and found[name].panels}


def figure(result: Result, name: str | None = None) -> Figure:
    """Draw one of the report's figures, to change or to save as you like.

    Args:
        result: A `Fit`, a list of fits of one table, or an `Analysis`.
        name: The figure, such as "reaches", "states", "parameters" or "residuals". By default it is
            the data against each model. A wrong name's error lists those that this result has.

    Returns:
        A Matplotlib `Figure`.
    """
    available = sections(Findings(as_analysis(result)))
    name = name or next((key for key in available if key != "comparison"), "")
    check_names("figure for this result", [name], available)
    return as_figure(available[name].panels)
