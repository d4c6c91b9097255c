"""The report's figures, by name."""

from matplotlib.figure import Figure

from reafference.errors import check_names
from reafference.inference.analysis import Analysis, Result, as_analysis
from reafference.report import estimates, learning
from reafference.report.panels import Section, as_figure

ORDER = ("comparison", "reaches", "probes", "states", "parameters", "residuals", "people")


def sections(analysis: Analysis) -> dict[str, Section]:
    """Those that have something to show, in the report's order."""
    found = learning.sections(analysis)
    found |= {
        "comparison": estimates.comparison(analysis),
        "parameters": estimates.parameters(analysis),
    }
    return {name: found[name] for name in ORDER if found[name].panels}


def figure(result: Result, name: str = "reaches") -> Figure:
    """One of the report's figures, to change or to save as you like.

    The names are comparison, reaches, probes, states, parameters, residuals and people.
    """
    available = sections(as_analysis(result))
    check_names("figure for this result", [name], available)
    return as_figure(available[name].panels)
