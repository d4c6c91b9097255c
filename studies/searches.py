"""How often does a far longer search find a better fit than the default, for real people?

python studies/searches.py [--people N] [--unseen] [model ...]

A seeded rule splits each study's people. This is the half that was kept out of the tuning, until
a first measurement. `--unseen` takes everyone in experiments that had no part in it at all.
"""

import argparse
import time
import warnings
import zlib
from functools import cache

import numpy as np
import pandas as pd
from people import STUDIES, TYPICAL

import reafference as rf

REACHES = ["ruttle-varied", "ruttle2021", "kim2019", "thart", "liddy2026", "yokoi2022"]
REACHES += ["hadjiosif2023", "hadjiosif2023-experiment4"]
REACHES += ["kim2018", "avraham2024", "kim2025", "jonker2021"]
CUES = ["cao2019", "kayser2024", "acerbi2018"]
UNSEEN = {"reach": ["kim2018-experiment2", "kim2019-switch"], "localisation": ["drugowitsch2014"]}


def is_held_out(study, subject):
    random = np.random.default_rng([13, zlib.crc32(f"{study} {subject}".encode())])
    return study not in REACHES + CUES or random.random() < 0.5


@cache
def held_out(study, most):
    """The trials of up to so many of the people in the measured half."""
    with warnings.catch_warnings(action="ignore"):
        trials = rf.read(STUDIES / f"{study}.toml")
    # Kim et al.'s (2025) people did not adapt to jumps of the target.
    trials = trials.drop(columns="target_jump", errors="ignore")
    people = [who for who in trials["subject"].unique() if is_held_out(study, who)]
    return trials[trials["subject"].isin(people[:most])]


def fitted(model, method, study, most, effort):
    """Each person's log-likelihood, or its equivalent for least squares, and CPU seconds."""
    trials = held_out(study, most)
    if rf.MODELS[model].table == "reach":  # so that compiling is not timed
        rf.fit(model, held_out(study, 1), method=method, jobs=1)
    start = time.process_time()
    table = rf.fit(model, trials, method=method, effort=effort, jobs=1).table
    seconds = (time.process_time() - start) / len(table)
    score = table["loglik"] if method == "ml" else -table["n"] / 2 * np.log(table["mse"])
    return pd.DataFrame({"score": score, "seconds": seconds})


def row(model, method, most, unseen):
    studies = (UNSEEN if unseen else {"reach": REACHES, "localisation": CUES})[
        rf.MODELS[model].table
    ]
    usual, longer = (
        pd.concat({study: fitted(model, method, study, most, effort) for study in studies})
        for effort in (1, 8)
    )
    short = (longer["score"] - usual["score"]).dropna()
    cells = [f"`{model}`", method, len(short), (short > 0.5).sum(), (short > 2).sum()]
    cells += [f"{max(0, short.max()):.1f}", f"{1000 * usual['seconds'].mean():,.0f}"]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(TYPICAL))
    parser.add_argument("--people", type=int, help="the most to take from each study")
    parser.add_argument("--unseen", action="store_true", help="use the other experiments")
    asked = parser.parse_args()
    print("| Model | Method | People | Short by over 0.5 | By over 2 | At most | ms a person |")
    print("|---" * 7 + "|")
    for model in asked.models:
        for method in ("ml", "lsq") if model in TYPICAL else ("ml",):
            print(row(model, method, asked.people, asked.unseen), flush=True)


if __name__ == "__main__":
    main()
