"""A simulated two-day rotation study, from schedule to report."""

from pathlib import Path

import numpy as np
import pandas as pd

from reafference.files import PathLike, as_csv
from reafference.inference.analysis import Analysis
from reafference.inference.simulation import simulate
from reafference.inference.storage.journal import resumable
from reafference.outputs import Outputs, digest_of
from reafference.report.findings import Findings
from reafference.report.folder import check_folder, write_findings
from reafference.trials.schedules import two_day_schedule
from reafference.workflows.analysing import analyse
from reafference.workflows.simulating import spare_real_trials

# Illustrative values that give human-sized learning and scatter. They are not fitted to anyone.
LEARNER = {"visual_sd": 7, "proprio_sd": 9, "motor_sd": 3, "report_sd": 3.5, "overnight": 0.6}
LEARNER |= {"visual_drift_sd": 0.3, "proprio_drift_sd": 0.35, "motor_drift_sd": 0.4}
PEOPLE = 12
TEMPLATE = "trials.csv"


def demo_trials() -> pd.DataFrame:
    """Twelve simulated Bayesian learners who differ a little; half meet the opposite rotation."""
    random, names = np.random.default_rng(0), [f"sim{n + 1:02}" for n in range(PEOPLE)]
    people = pd.DataFrame(LEARNER, names) * random.lognormal(0, 0.15, (PEOPLE, len(LEARNER)))
    people["retention"] = 1 - random.uniform(0.002, 0.008, PEOPLE)
    people[["bias", "report_bias"]] = random.normal(0, 1, (PEOPLE, 2))
    both = two_day_schedule(30), two_day_schedule(-30)
    plan = pd.concat(both[n % 2].assign(subject=name) for n, name in enumerate(names))
    trials = simulate("bayesian", plan, people).round(2)
    return trials[["subject", *trials.columns.drop("subject")]]


def demo(out: PathLike = "demo", figures: str | None = None) -> Analysis:
    """Simulate twelve Bayesian learners in a two-day rotation study, and fit four models to them.

    Args:
        out: A folder for the report and for trials.csv, which is a template for your own data.
        figures: "svg" or "pdf", to write each figure as a file of its own too.

    Returns:
        The `Analysis` of the simulated study.
    """
    trials = demo_trials()
    template = as_csv(trials)
    Outputs(out).check([TEMPLATE], {TEMPLATE: digest_of(template.encode())})
    spare_real_trials(Path(out, TEMPLATE))
    check_folder(out, figures, [])
    with resumable(out):
        analysis = analyse(trials)
        write_findings(Findings(analysis), out, figures, {TEMPLATE: template})
    return analysis
