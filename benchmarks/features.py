"""Time each feature and each model, through Python and the command line.

    python benchmarks/features.py features|models [seed] [name ...]

Each is timed cold (with no compiled kernels) and warm, and with ten times the people or the trials.
Python runs on one core. A command runs with its defaults, and so also reads, draws and writes.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import processes
from peers import random_schedule
from timing import quickest

import reafference as rf

# Values for whatever a model's preset leaves out, and noise for those that have none.
VALUES = {"retention": 0.97, "learning": 0.1, "fast_retention": 0.7, "fast_learning": 0.2}
VALUES |= {"slow_retention": 0.99, "slow_learning": 0.04, "carryover": 0.9, "width": 30}
VALUES |= {"visual_sd": 3, "auditory_sd": 5, "p_common": 0.6, "prior_sd": 15, "bias": 0}
VALUES |= {"overnight": 0.7}
ENOUGH = 3  # seconds
NOISE = {"motor_sd": 3, "state_sd": 0.5, "report_sd": 2}


def schedule(model, random, trials, targets):
    if model.table == "arm":
        forces = np.resize([1.3, 1.5, 1.9], trials)
        return pd.DataFrame({"duration": random.uniform(0.5, 3, trials), "force": forces})
    if model.table == "localisation":
        kind, place = random.integers(3, size=trials), 10.0 * random.integers(-2, 3, trials)
        light = place + 10 * random.integers(-1, 2, trials) * (kind == 2)
        cues = {"cue_visual": light, "cue_auditory": place}
        return pd.DataFrame(cues).mask(np.column_stack([kind == 1, kind == 0]))
    options = {"probe_every": 4} if "report_sd" in model.parameters else {}
    table = random_schedule(random, trials, **options)
    reaches = (table["trial_kind"] == "reach").cumsum()
    table["half"] = 1 + (reaches > trials / 2)
    return table.assign(target_angle=reaches % 8 * 45) if targets else table


@dataclass(frozen=True)
class Case:
    """`prepare(trials)` gives the call to time. `line` is the command that does the same."""

    model: str
    prepare: Callable
    line: str
    people: int = 10
    options: dict = field(default_factory=dict)

    def trials(self, seed, people=1, length=1):
        model, random = rf.MODELS[self.model], np.random.default_rng(seed)
        preset = next((dict(preset.values) for preset in model.presets.values()), {})
        needed = {
            k: v
            for k, v in VALUES.items()
            if k in model.parameters and model.parameters[k].default is None
        }
        noise = {k: v for k, v in NOISE.items() if k in model.parameters and model.table != "arm"}
        params = needed | preset | noise | ({"width": 30} if self.options else {})
        if self.model == "variance-weighted-delta":  # its rate is per unit of variance
            params["learning"] /= VALUES["visual_sd"] ** 2 + VALUES["auditory_sd"] ** 2
        plan = schedule(model, random, 600 * length, self.options)
        return rf.simulate(model, plan, params, self.people * people, seed, **self.options)


def fitting(model, people=10, line="", **options):
    generalised = {"targets": "generalise"} if options.get("targets") else {}
    line = f"fit trials.csv --model {model} {line}"
    return Case(
        model, lambda t: partial(rf.fit, model, t, jobs=1, **options), line, people, generalised
    )


def asking(question, line, people=10, **options):
    """A question put to a two-state fit that has not been asked it before."""

    def prepare(trials):
        return partial(question, rf.fit("two-state", trials, jobs=1, **options))

    return Case("two-state", prepare, line, people)


def reading(trials):
    trials.to_csv("read.csv", index=False)
    return partial(rf.read, "read.csv")


def storing(fit):
    rf.save(fit, "stored.json")
    return rf.load("stored.json")


TWO = "fit trials.csv --model two-state"
GIVEN = "--model two-state --preset smith2006 --set motor_sd=3 --set state_sd=0.5"
FEATURES = {
    "read": Case("two-state", reading, "read trials.csv"),
    "measure": Case(
        "two-state", lambda t: lambda: rf.measure_tests(rf.measure(t)), "measure trials.csv"
    ),
    "simulate": asking(
        lambda f: rf.simulate("two-state", f.trials, f.table), f"simulate trials.csv {GIVEN}"
    ),
    "likelihood": asking(lambda f: rf.loglik("two-state", f.trials, f.table), ""),
    "states": asking(rf.Fit.states, ""),
    "particles": asking(lambda f: rf.particle_loglik("two-state", f.trials, f.table), "", 1),
    "least squares": fitting("two-state", 10, "--method lsq", method="lsq"),
    "EM": fitting("two-state", 1, "--method em", method="em"),
    "hierarchical": fitting("two-state", 10, "--method hierarchical", method="hierarchical"),
    "shared": fitting("two-state", 10, "--share slow_retention", share="slow_retention"),
    "varied": fitting("two-state", 10, "--vary fast_learning=half", vary={"fast_learning": "half"}),
    "generalised": fitting("two-state", 1, "--targets generalise", targets="generalise"),
    "intervals": asking(lambda f: f.intervals(jobs=1), f"{TWO} --intervals calibrated"),
    "bootstrap": asking(
        lambda f: f.intervals(jobs=1, method="bootstrap"), f"{TWO} --intervals bootstrap", 3
    ),
    "group bootstrap": asking(
        rf.Fit.population, f"{TWO} --method lsq --average group", method="lsq", average="group"
    ),
    "checks": asking(lambda f: f.checks(jobs=1), ""),
    "held out": asking(lambda f: rf.compare([f], held_out=True, jobs=1), f"{TWO} --held-out"),
    "recover": asking(
        lambda f: rf.recover(f, subjects=len(f.table), jobs=1),
        "recover trials.csv --model two-state",
    ),
    "design": asking(lambda f: rf.design(f, f.trials, jobs=1), f"design trials.csv {GIVEN}"),
    "report": asking(lambda f: rf.write(f, "written", jobs=1), ""),
    "save and load": asking(storing, ""),
}
MODELS = {
    name: fitting(name, 3 if model.table == "reach" else 1) for name, model in rf.MODELS.items()
}
CASES = FEATURES | MODELS


def in_python(name, seed):
    """Seconds: cold, warm, with ten times the people, and with ten times the trials."""
    case, began = CASES[name], time.perf_counter()
    case.prepare(case.trials(seed))()  # a cold run compiles as it prepares
    cold = time.perf_counter() - began
    crowd = case.trials(seed, people=10)
    # People differ in how long they take, so the usual size is timed on each tenth of the crowd.
    tenths = [rows for _, rows in crowd.groupby((crowd["subject"] - 1) // case.people)]
    people = seconds(case, crowd)
    warm = np.mean([seconds(case, rows, ENOUGH / 10) for rows in tenths])
    print(json.dumps([cold, warm, people, seconds(case, case.trials(seed, length=10))]))


def seconds(case, trials, enough=ENOUGH):
    """The least of up to three runs, each prepared afresh."""
    return quickest((case.prepare(trials) for _ in range(3)), enough)[0]


def measure(name, seed):
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        run = processes.python(
            Path(__file__).resolve(),
            "--python",
            name,
            seed,
            cache=Path(folder, "python"),
            folder=folder,
        )
        cold, warm, people, length = json.loads(run.output)
        cells = [
            f"{cold:.1f}",
            f"{warm:.2g}",
            f"{people / warm:.1f}",
            f"{length / warm:.1f}",
            f"{run.megabytes:.0f}",
        ]
        runs = []
        for size in (1, 1, 10) if case.line else ():
            case.trials(seed, size).to_csv(Path(folder, "trials.csv"), index=False)
            runs.append(processes.command(case.line, cache=Path(folder, "command"), folder=folder))
    cells += (
        [*(f"{r.seconds:.1f}" for r in runs), f"{runs[-1].megabytes:.0f}"] if runs else [""] * 4
    )
    print(f"| {name} | {case.people} | {' | '.join(cells)} |", flush=True)


def main(table, seed=0, *names):
    heads = (
        "people, Python cold, warm, people x10, trials x10, MB, Command cold, warm, people x10, MB"
    )
    print(f"| | {heads.replace(', ', ' | ')} |\n{'|---' * 11}|")
    for name in names or {"features": FEATURES, "models": MODELS}[table]:
        measure(name, int(seed))


if __name__ == "__main__":
    if sys.argv[1] == "--python":
        in_python(sys.argv[2], int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
