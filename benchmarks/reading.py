"""Time `rf.read` beside `pandas.read_csv`, on a simulated study the size of OpenMotor.

    python benchmarks/reading.py [--people 12500] [--trials 424]

`rf.read` runs with its defaults, so it also validates, guards and screens for outliers.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import Table, csv

import reafference as rf


def simulated(people: int, trials: int) -> pd.DataFrame:
    """One-state learners with eight targets, counterbalanced rotations and a few wild reaches."""
    random = np.random.default_rng(0)
    rotated = (np.arange(trials) >= trials // 5) & (np.arange(trials) < 4 * trials // 5)
    rotation = np.outer(rotated, random.choice([-45, -30, 30, 45], people))
    state, hand = np.zeros(people), random.normal(0, 4, (trials, people))
    for trial in range(trials):
        hand[trial] += state
        state = 0.98 * state - 0.1 * (hand[trial] + rotation[trial])
    hand[random.random(hand.shape) < 0.002] = 175
    hand[random.random(hand.shape) < 0.01] = np.nan
    return pd.DataFrame(
        {
            "subject": pd.Index([f"s{i:05}" for i in range(people)]).repeat(trials),
            "trial": np.tile(np.arange(trials), people),
            "trial_kind": "reach",
            "fb_mode": pd.Index(["veridical", "rotated"])[np.tile(rotated, people).astype(int)],
            "target_angle": 45 * random.integers(8, size=people * trials),
            "rotation": rotation.T.ravel(),
            "hand_angle": hand.T.ravel().round(4),
        }
    )


def timed(read: Callable[[Path], pd.DataFrame], path: Path) -> tuple[float, float]:
    """The best seconds of three runs, and the table's megabytes."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        megabytes = read(path).memory_usage(deep=True).sum() / 1e6
        seconds.append(time.perf_counter() - start)
    return min(seconds), megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=12_500)
    parser.add_argument("--trials", type=int, default=424)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated.csv")
        csv.write_csv(Table.from_pandas(simulated(size.people, size.trials)), path)
        print(f"{size.people * size.trials:,} simulated rows, {path.stat().st_size / 1e6:.0f} MB")
        peer, ours = timed(pd.read_csv, path), timed(rf.read, path)
    print("pandas.read_csv  {:5.1f} s  {:4.0f} MB".format(*peer))
    print("rf.read          {:5.1f} s  {:4.0f} MB".format(*ours))
    print(f"target           {2 * peer[0] + 5:5.1f} s  (twice pandas, plus 5 s)")


if __name__ == "__main__":
    main()
