"""Fit bcitoolbox's demo data beside bcitoolbox 0.3, on one core and under one likelihood.

pip install --no-deps bcitoolbox==0.3.0
python benchmarks/causal.py
"""

import time
from functools import partial

import bcitoolbox as btb
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from timing import quickest

import reafference as rf

CUES = "visual", "auditory"
NAMES = {"p_common": "p_common", "prior_mean": "mu_prior", "prior_sd": "sigma_prior"}
NAMES |= {f"{cue}_sd": f"sigma_{cue}" for cue in CUES}
# The peer's model has these five parameters, and mixes in a thousandth of guesses.
PLAIN = {"growth": 0, "bias": 0, "gain": 1}
FIX = {f"{cue}_{name}": value for cue in CUES for name, value in PLAIN.items()} | {"lapse": 0.001}

timed = partial(quickest, clock=time.process_time)


def demo():
    """Counts of flashes and beeps, where 0 stands for a cue that was not shown."""
    names = [f"{kind}_{cue}" for kind in ("cue", "report") for cue in CUES]
    table = pd.read_csv(btb.demo_path(), names=names, dtype=float)
    for cue in CUES:
        table.loc[table[f"cue_{cue}"] == 0, [f"cue_{cue}", f"report_{cue}"]] = np.nan
    return table.assign(buttons="0 1 2 3")


def apart(table):
    """The peer scores a trial's two reports as if each came from a trial of its own."""
    halves = [table.drop(columns=f"report_{cue}") for cue in CUES]
    return pd.concat(halves, ignore_index=True)


def compare(strategy):
    model, table, data = f"causal-{strategy}", demo(), btb.demo_data()
    trials, peer = apart(table), btb.Model.from_data(data, strategy=strategy)
    ours, fit = timed([lambda: rf.fit(model, trials, fix=FIX, jobs=1)] * 3)
    theirs, found = timed([lambda: peer.fit(data)])
    joint, _ = timed([lambda: rf.fit(model, table, fix=FIX, jobs=1)])

    optima = fit.estimates.iloc[0], {name: found.values[other] for name, other in NAMES.items()}
    exact = [rf.loglik(model, trials, FIX | dict(p)).item() for p in optima]
    sampled = [
        peer.predict(data, {NAMES[k]: v for k, v in p.items()}, n_sim=400_000)["log_likelihood"]
        for p in optima
    ]
    print(f"{strategy}: reafference {ours:.3f} s, bcitoolbox {theirs:.1f} s: {theirs / ours:.0f}x")
    print("  our optimum and theirs, by our likelihood: {:.3f}, {:.3f}".format(*exact))
    print("  and by theirs, with 400,000 samples:       {:.3f}, {:.3f}".format(*sampled))
    print(f"  with each trial's two reports scored together, which the peer cannot: {joint:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        for strategy in "averaging", "selection", "matching":
            compare(strategy)
