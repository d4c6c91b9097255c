"""The parameters, schedules and simulated populations that the studies share."""

from pathlib import Path

import numpy as np
import pandas as pd

import reafference as rf

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
STUDIES = Path(__file__).parents[1] / "tests" / "trials" / "studies"

WORLD = {"motor_sd": 3.0, "bias": 0.5, "overnight": 0.7}
SENSES = {"visual_sd": 2.0, "proprio_sd": 4.0, "report_sd": 3.5, "report_bias": -1.0}
TYPICAL = {
    "one-state": WORLD | {"retention": 0.97, "learning": 0.15, "state_sd": 0.8},
    "two-state": WORLD
    | {"fast_retention": 0.7, "fast_learning": 0.2, "state_sd": 0.6}
    | {"slow_retention": 0.99, "slow_learning": 0.04},
    "bayesian": WORLD
    | SENSES
    | {"retention": 0.99, "visual_drift_sd": 0.4, "proprio_drift_sd": 0.3, "motor_drift_sd": 0.5},
    "mle": WORLD | SENSES | {"learning": 0.12, "recalibration": 0.04},
}


def rebound(**options):
    """Learn, reverse briefly, then reach in a zero clamp: 288 trials."""
    return rf.schedule(
        rf.block(64, **options),
        rf.block(160, rotation=30, **options),
        rf.block(16, rotation=-30, **options),
        rf.block(48, clamp=0, **options),
    )


def short():
    """The same in 72 trials."""
    return rf.schedule(
        rf.block(16), rf.block(40, rotation=30), rf.block(4, rotation=-30), rf.block(12, clamp=0)
    )


def population(model, people, seed=0, spread=0.25, **changes):
    """People about the typical values. Rates, SDs and forgetting are log-normal."""
    random, table = np.random.default_rng(seed), {}
    for name, value in (TYPICAL[model] | changes).items():
        deviation = random.normal(0, spread, people)
        if "retention" in name or name == "overnight":
            table[name] = (1 - (1 - value) * np.exp(deviation)).clip(0)
        else:
            table[name] = value + 4 * deviation if "bias" in name else value * np.exp(deviation)
    return pd.DataFrame(table, range(1, people + 1))
