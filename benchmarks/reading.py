"""Time `rf.read` beside `pandas.read_csv`, on a simulated study the size of OpenMotor.

    python benchmarks/reading.py [--people 12500] [--trials 424]

`rf.read` runs with its defaults, so it also validates, guards and screens for outliers. The second
table shows what that screening masks and spares, on simulated two-state learners.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import Table, csv
from timing import quickest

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
    return quickest([lambda: read(path).memory_usage(deep=True).sum() / 1e6] * 3)


def screening(name: str, schedule: pd.DataFrame, people: int = 100) -> None:
    random = np.random.default_rng(0)
    ranges = {
        "fast_retention": (0.5, 0.85),
        "fast_learning": (0.1, 0.4),
        "slow_retention": (0.98, 0.999),
        "slow_learning": (0.01, 0.06),
        "motor_sd": (2, 5),
        "state_sd": (0.1, 0.6),
        "bias": (-2, 2),
    }
    truth = pd.DataFrame({key: random.uniform(*span, people) for key, span in ranges.items()})
    clean = rf.simulate("two-state", schedule, truth.rename_axis("subject"))
    hit, side = random.random(len(clean)) < 0.01, random.choice([-1, 1], len(clean))
    hand, sd = clean["hand_angle"], clean["subject"].map(truth["motor_sd"])
    wild = hand.mask(hit, side * random.uniform(170, 180, len(clean)))
    tables = [rf.read(clean.assign(hand_angle=h)) for h in (hand, wild, hand + hit * side * 8 * sd)]
    lost, wilds, slips = (table["outlier_hand_angle"] for table in tables)
    facts = clean.filter(["subject", "rotation", "clamp"]).fillna(np.inf)
    early = clean.groupby((facts != facts.shift()).any(axis=1).cumsum()).cumcount() < 3
    before, after = (rf.fit("two-state", table).table[list(ranges)] for table in tables[:2])
    moved = ((after - before).abs().median() / before.std()).max()
    shares = lost.mean(), lost[early].mean(), wilds[hit].mean(), slips[hit].mean()
    print(f"{name:14}", *(f"{share:11.2%}" for share in shares), f"{moved:11.3f}")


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
    print(f"target           {2 * peer[0] + 5:5.1f} s  (twice pandas, plus 5 s)\n")

    print(" " * 14, *(f"{h:>11}" for h in ("clean", "first 3", "near 180", "8 SD", "fit moved")))
    start, turned = rf.block(64), rf.block(160, rotation=30)
    screening(
        "rebound", rf.schedule(start, turned, rf.block(16, rotation=-30), rf.block(48, clamp=0))
    )
    sizes = [30, -30, 15, 0, -15, 30, 0, -30] * 4
    screening("blocks of 12", rf.schedule(start, *(rf.block(12, rotation=size) for size in sizes)))


if __name__ == "__main__":
    main()
