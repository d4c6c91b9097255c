"""Draw the README's picture from the demo's simulated study."""

from pathlib import Path

import reafference as rf
from reafference.report.figures.figure_sections import sections
from reafference.report.figures.panels import as_figure, styled
from reafference.report.findings import Findings
from reafference.workflows.demonstration import demo_trials

if __name__ == "__main__":
    shown = sections(Findings(rf.analyse(demo_trials(), "bayesian", jobs=1), jobs=1))
    with styled():
        figure = as_figure([shown["reaches"].panels[0], shown["probes"].panels[0]])
        figure.suptitle("The demo's simulated study", x=0.005, ha="left")
        figure.savefig(Path(__file__).parents[1] / "docs/images/demo.png", dpi=150)
