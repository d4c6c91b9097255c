"""Parameters and schedules that many tests share."""

import numpy as np
import pandas as pd
from people import TYPICAL, rebound

import reafference as rf
from reafference.models.catalogue import models_for
from reafference.trials.questions import questions

CORE = list(TYPICAL)


def simulated(model, schedule=None, subjects=1, seed=0, **changes):
    schedule = rebound() if schedule is None else schedule
    return rf.simulate(model, schedule, TYPICAL[model] | changes, subjects=subjects, seed=seed)


def noiseless(model, schedule, params):
    """Each response's curve by row."""
    curves = rf.predict(model, schedule, params)
    return curves.pivot(columns="response", values="curve")


def random_study(model, seed, rows=50):
    """One person with every kind of trial in random order, and random parameters."""
    random = np.random.default_rng(seed)
    kinds = random.choice(["reach", "proprio_probe", "visual_probe"], rows, p=[0.7, 0.15, 0.15])
    modes = random.choice(["rotated", "clamped", "none", "channel"], rows, p=[0.5, 0.2, 0.15, 0.15])
    table = pd.DataFrame(
        {
            "session": np.cumsum(random.random(rows) < 0.05),
            "break_before": random.random(rows) < 0.1,
            "trial_kind": kinds,
            "fb_mode": np.where(kinds == "reach", modes, "none"),
        }
    )
    for name in "rotation", "clamp", "force", "proprio_shift":
        table[name] = random.normal(0, 10, rows)
    for name in "hand_angle", "hand_report", "visual_report", "compensation":
        table[name] = np.where(random.random(rows) < 0.2, np.nan, random.normal(0, 8, rows))
    params = TYPICAL[model] | {"break_trials": 4.5, "force_gain": 0.8}
    params |= {"compensation_gain": -0.4, "compensation_sd": 2.0}
    return table, {name: value * random.uniform(0.6, 1) for name, value in params.items()}


def localisation(rows, seed=0, conflict=12, places=(-20, -10, 0, 10, 20)):
    """Lights, sounds and pairs in random order; a pair's light is displaced by up to `conflict`."""
    random = np.random.default_rng(seed)
    kind, place = random.integers(3, size=rows), random.choice(places, rows).astype(float)
    apart = random.choice([-conflict, 0, conflict], rows) * (kind == 2)
    return pd.DataFrame(
        {
            "cue_visual": np.where(kind == 1, np.nan, place + apart),
            "cue_auditory": np.where(kind == 0, np.nan, place),
        }
    )


def by_bic(analysis):
    """Each model's summed BIC less the lowest, lowest first, without simulating for a verdict."""
    totals = analysis.table.groupby("model")["bic"].sum().sort_values()
    return totals - totals.min()


def usual(trials):
    """The models that are fitted when none is named."""
    return models_for(questions(trials))
