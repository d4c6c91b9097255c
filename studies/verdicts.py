"""How often the verdict rules out the true model, or names another.

    python studies/verdicts.py [STUDIES] [SCHEDULE ...]

Each core model is fitted to the reaches of real people. A study simulates some of them anew, each
at their own fit and on their own trials, and goes through the default comparison of all four
models. "demo" is the demo's schedule and people, with probes. The real data are in ../shared.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from people import STUDIES

import reafference as rf
from reafference.inference.comparison.criteria import labelled
from reafference.inference.comparison.verdict import worst_test
from reafference.workflows.demonstration import demo_trials

MODELS = ["one-state", "two-state", "mle", "bayesian"]
SCHEDULES = ["thart", "ruttle2021", "yokoi2022", "demo"]
PEOPLE = 12


def truths(schedule):
    """The trials, and each true model's parameters for everyone."""
    if schedule == "demo":
        trials = demo_trials()
        return trials, {"bayesian": rf.fit("bayesian", trials).estimates}
    trials = rf.read(STUDIES / f"{schedule}.toml")
    trials = trials.drop(columns=["group", "hand_report", "compensation"], errors="ignore")
    trials = trials[trials["trial_kind"] == "reach"]
    return trials, {model: rf.fit(model, trials).estimates for model in MODELS}


def study(model, trials, parameters, seed, whole=False):
    """Whether the true model had the lowest BIC, was ruled out, or lost its place to another.

    Neither of the last two can befall a model that passes against every rival, so the other models
    are tested only if it fails, or for `whole`.
    """
    chosen = np.random.default_rng(seed).permutation(parameters.index)[:PEOPLE]
    schedule = trials[trials["subject"].isin(chosen)]
    simulated = rf.simulate(model, schedule, parameters.loc[chosen], seed=seed)
    analysis = rf.analyse(simulated, MODELS, population=False, jobs=1)
    by_responses = list(map(labelled, analysis.by_responses))
    leader = min(by_responses[-1], key=lambda name: by_responses[-1][name].table["bic"].sum())
    tests = (worst_test(model, fits, fits, analysis.n_comparisons, 1) for fits in by_responses)
    out = any(test["ruled_out"] for test in tests) and model not in analysis.standing
    found = {"lowest BIC": leader == model, "ruled out": out}
    found["another named"] = out and analysis.best is not None
    return found | ({"named": analysis.best == model} if whole else {})


def main(studies=100, *schedules):
    for schedule in schedules or SCHEDULES:
        trials, fits = truths(schedule)
        for model, parameters in fits.items():
            whole = schedule == "demo"
            runs = (
                delayed(study)(model, trials, parameters, n, whole) for n in range(int(studies))
            )
            counts = pd.DataFrame(Parallel(-1)(runs)).sum()
            print(f"{schedule:11} {model:10} of {studies}:", counts.to_dict(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
