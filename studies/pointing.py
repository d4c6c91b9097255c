"""Refit Liu et al.'s (2026) 15 people, with 11 parameters and about 3,000 trials each.

python studies/pointing.py
"""

import time

import pandas as pd
from joblib import Parallel, delayed
from people import REFERENCE, STUDIES

import reafference as rf

FIX = {"lapse_range": 45}
FACTORS = dict.fromkeys(["auditory_rescale", "auditory_pairing", "visual_pairing"], (0.3, 4))


def published():
    """Their trials, and their own fits under our names."""
    fits = pd.read_csv(REFERENCE / "liu_published.csv", index_col=["strategy", "subject"])
    for level, factor in enumerate([1, fits.pop("medium_factor"), fits.pop("low_factor")], 1):
        fits[f"visual_sd[{level}]"] = fits["visual_sd"] * factor
    names = {"motor_sd": "report_sd", "auditory_gain": "auditory_rescale"}
    names |= {f"bimodal_{cue}_factor": f"{cue}_pairing" for cue in ("visual", "auditory")}
    fits = fits.drop(columns="visual_sd").rename(columns=names).assign(lapse_range=45)
    return rf.read(STUDIES / "liu2026.toml"), fits


def refit(strategy, person):
    """The fit, and its seconds of one core."""
    began = time.process_time()
    fit = rf.fit(f"causal-{strategy}", person, fix=FIX, bounds=FACTORS, jobs=1)
    return fit, time.process_time() - began


def main():
    trials, theirs = published()
    ours, rows = {}, {}
    for strategy, own in theirs.groupby("strategy", sort=False):
        own = own.droplevel("strategy")
        there = rf.loglik(f"causal-{strategy}", trials, own) - own["loglik"]
        people = (delayed(refit)(strategy, person) for _, person in trials.groupby("subject"))
        fits, seconds = zip(*Parallel(-1)(people), strict=True)
        ours[strategy] = pd.concat(fit.table["loglik"] for fit in fits)
        ranges = there, ours[strategy] - own["loglik"], seconds
        rows[strategy] = " | ".join(f"{min(each):.1f} to {max(each):.1f}" for each in ranges)
    wins = pd.DataFrame(ours).idxmax(axis=1).value_counts()
    print("| Strategy | At their parameters | Refitted | Seconds a person | Best for |")
    print("|---|---|---|---|---|")
    for strategy, row in rows.items():
        print(f"| {strategy} | {row} | {wins.get(strategy, 0)} |")


if __name__ == "__main__":
    if REFERENCE.exists():
        main()
    else:
        print(f"Skipped. It needs their data and fits, in {REFERENCE.parent}.")
