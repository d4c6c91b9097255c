from pathlib import Path

import reafference as rf
from reafference.commands.common import Figures, Out, show


def demo(out: Out = Path("demo"), figures: Figures = None) -> None:
    """Simulate a two-day study, fit it, and write a report."""
    print("The demo's data are simulated: Bayesian learners in a two-day rotation study.\n")
    from reafference.report.text.prose import summary

    show(summary(rf.demo(out, figures)), out)
    print(f"Simulated trials, as a template for your own: {out / 'trials.csv'}")
