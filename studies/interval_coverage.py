"""How often do each person's 95% intervals hold the truth?

python studies/interval_coverage.py [people] [method] [model ...]
"""

import sys

import numpy as np
import pandas as pd
from people import REFERENCE, TYPICAL, rebound

import reafference as rf
from reafference.inference.dataset import Dataset
from reafference.inference.parameter_values import as_matrix, completed


class Noise:
    """Stands in for a random generator, so that any learner can be given other noise.

    "heavy" is Student's t with 5 degrees of freedom, at the same variance. "uneven" is 3.5 times
    as large when the rotation changes, and settles with a time constant of 12 trials.
    """

    def __init__(self, kind, schedule, seed):
        self.kind, self.random = kind, np.random.default_rng(seed)
        self.changes = np.flatnonzero(schedule["rotation"].diff().abs() > 0)

    def standard_normal(self, shape):
        """[person, event, draw]. The first event is the start."""
        if self.kind == "heavy":
            return self.random.standard_t(5, shape) * np.sqrt(3 / 5)
        since = np.arange(shape[1])[:, None] - 1 - self.changes
        fading = np.where(since >= 0, np.exp(-np.abs(since) / 12), 0).max(1, keepdims=True)
        return self.random.standard_normal(shape) * (1 + 2.5 * fading)


def simulated(model, schedule, truth, people, seed, noise):
    trials = rf.simulate(model, schedule, truth, people, seed)
    if noise:
        dataset = Dataset(model, trials)
        sets = completed(dataset.model, as_matrix(dataset.model, truth, range(people)))
        drawn = dataset.bind(1).simulate(sets, Noise(noise, schedule, seed))
        for name in dataset.responses:
            trials[name] = drawn[:, dataset.engine.responses.index(name)].T.ravel()
    return trials


def cases(model):
    yield "rebound", rebound(), TYPICAL[model]
    quiet = {"state_sd": 0.1, "visual_sd": 0.3, "proprio_sd": 0.3, "motor_sd": 0.3}
    yield "low noise", rebound(), {k: v * quiet.get(k, 1) for k, v in TYPICAL[model].items()}
    if "report_sd" in TYPICAL[model]:
        yield "rebound, probes", rebound(probe_every=8), TYPICAL[model]
    if REFERENCE.is_dir():
        trials = pd.read_csv(REFERENCE / "ruttle_varied.csv")
        best = pd.read_csv(REFERENCE / "ruttle_varied_best.csv").query("model == @model")
        medians = best.filter(rf.MODELS[model].parameters).median().dropna()
        schedule = trials[trials["subject"] == trials["subject"][0]].drop(columns="subject")
        yield "ruttle", schedule, dict(medians)


def coverage(model, schedule, truth, people, method="calibrated", seed=11, jobs=None, noise=None):
    """For each parameter, in per cent: all intervals, those flagged, and the rest's coverage."""
    fit = rf.fit(model, simulated(model, schedule, truth, people, seed, noise), jobs=jobs)
    table = fit.intervals(method=method, jobs=jobs)
    if noise == "uneven":  # then an SD has no one true value
        table = table[~table["parameter"].str.endswith("_sd")].copy()
    table["held"] = table["parameter"].map(truth).between(table["low"], table["high"])
    table["flagged"] = table["status"].isin(["fragile", "not identified"])
    table["held unflagged"] = table["held"].astype(float).mask(table["flagged"])
    return (
        100 * table.groupby("parameter", sort=False)[["held", "flagged", "held unflagged"]].mean()
    )


def main(people="400", method="calibrated", *models):
    for model in models or TYPICAL:
        wrong = [(kind, rebound(), TYPICAL[model], kind) for kind in ("uneven", "heavy")]
        for name, schedule, truth, noise in [*((*case, None) for case in cases(model)), *wrong]:
            table = coverage(model, schedule, truth, int(people), method, noise=noise)
            print(f"\n{model}, {name}\n{table.T.round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
