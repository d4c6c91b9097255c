"""Time a fit of each family of models on one core, once its kernels are compiled.

python benchmarks/models.py [seed]
"""

import sys
import time

import numpy as np
import pandas as pd

import reafference as rf

NOISE = {"motor_sd": 3, "bias": 0, "overnight": 0.7}
PROBES = NOISE | {"visual_sd": 5, "proprio_sd": 7, "report_sd": 3}
TWO = rf.preset("two-state", "smith2006") | NOISE | {"state_sd": 0.5}
SENSES = {"visual_sd": 2, "auditory_sd": 4, "auditory_growth": 0.1, "report_sd": 1}


def reaches(targets=1, **options):
    blocks = (rf.block(150, rotation=turn, **options) for turn in (0, 30, -30, 0))
    return rf.schedule(*blocks, targets=np.arange(targets) * 360 / targets)


def cues(random, rows):
    kind, place = random.integers(3, size=rows), random.choice([-20.0, -10, 0, 10, 20], rows)
    light = np.where(kind == 1, np.nan, place + 10 * (kind == 2))
    return pd.DataFrame({"cue_visual": light, "cue_auditory": np.where(kind == 0, np.nan, place)})


def jobs(random):
    """What is fitted: a label, the model, the schedule, the true values and the fit's settings."""
    probed, across = reaches(probe_every=4), {"targets": "generalise"}
    bayesian = rf.preset("bayesian", "poster") | PROBES
    yield "600 reaches", "two-state", reaches(), TWO, {}
    yield "600 reaches, by least squares", "two-state", reaches(), TWO, {"method": "lsq"}
    yield "600 reaches, by EM", "two-state", reaches(), TWO, {"method": "em"}
    yield "600 reaches, 300 probes", "mle", probed, rf.preset("mle", "poster") | PROBES, {}
    yield "600 reaches, 300 probes", "bayesian", probed, bayesian, {}
    widths = {"kinematic_width": 60, "dynamic_width": 25}
    yield "600 reaches, generalising over 8", "two-state", reaches(8), TWO | {"width": 40}, across
    yield "600 reaches, generalising over 8", "bayesian", reaches(8), bayesian | widths, across
    for rule in "minimum-variance", "competitive", "stochastic":
        yield "2,000 trials", rule, cues(random, 2000), SENSES, {}
    for rule in "weighted-delta", "stochastic-delta":
        yield "600 trials", rule, cues(random, 600), SENSES | {"learning": 0.03, "width": 15}, {}
    moves = pd.DataFrame({"duration": random.uniform(0.5, 3, 300), "force": [1.3, 1.5, 1.9] * 100})
    yield "300 movements", "arm-observer", moves, rf.preset("arm-observer", "calibrated"), {}


def main(seed):
    print("| Model | Simulated data | Seconds a person |\n|---|---|---|")
    for label, model, schedule, params, settings in jobs(np.random.default_rng(seed)):
        trials = rf.simulate(model, schedule, params, 4, seed, targets=settings.get("targets"))
        rf.fit(model, trials[trials["subject"] == 1], **settings)
        began = time.perf_counter()
        rf.fit(model, trials[trials["subject"] > 1], jobs=1, **settings)
        print(f"| `{model}` | {label} | {(time.perf_counter() - began) / 3:.2g} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
