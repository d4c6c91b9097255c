"""How often is each test of the measures significant when nothing differs?

    python studies/null_measures.py [STUDIES] [SEED]

Everyone is a simulated `one-state` learner from one population, in a counterbalanced rotation with
a baseline before it. Groups and ages are labels at random, and the within-person levels are three
windows of the baseline. In the unequal groups, the smallest is also twice as variable.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from people import population

import reafference as rf

PEOPLE = 24
BASELINE = {"a": (1, 10), "b": (11, 20), "c": (21, 40)}
WINDOWS = {"early": (41, 50)} | {f"three[{k}]": span for k, span in BASELINE.items()}
WINDOWS |= {f"two[{k}]": BASELINE[k] for k in "ab"}


def p_values(seed):
    random = np.random.default_rng(seed)
    plans = [rf.schedule(rf.block(40), rf.block(40, rotation=turn)) for turn in (30, -30)]
    plan = pd.concat(plans[who % 2].assign(subject=who + 1) for who in range(PEOPLE))
    trials = rf.simulate("one-state", plan, population("one-state", PEOPLE, seed), seed=seed)
    trials["group"] = random.permutation(np.arange(PEOPLE) % 3)[trials["subject"] - 1]
    table = rf.measure(trials, WINDOWS).assign(age=random.uniform(20, 80, PEOPLE))

    tests = rf.measure_tests(table, trend="age")
    found = {
        f"{row.measure}: {row.kind} {row.effect}": row.p
        for row in tests.drop_duplicates(["measure", "kind", "effect"]).itertuples()
        if row.kind != "mean" or row.measure != "early"
    }
    unequal = table.assign(group=np.repeat([0, 1, 2], [5, 8, 11]))[["group", "two[a]", "two[b]"]]
    unequal.loc[unequal["group"] == 0, ["two[a]", "two[b]"]] *= 2
    for row in rf.measure_tests(unequal).query("kind == 'overall'").itertuples():
        found[f"unequal groups: {row.effect}"] = row.p
    found["cluster: groups"] = min(rf.cluster_test(trials)["p"], default=1)
    baseline = trials[trials["trial"] <= 40].drop(columns="group")
    baseline = baseline.assign(hand_angle=baseline["hand_angle"] * (-1.0) ** baseline["subject"])
    found["cluster: one group"] = min(rf.cluster_test(baseline)["p"], default=1)
    jumps = baseline.assign(target_jump=random.choice([-4.0, 0, 0, 4], len(baseline)))
    found["single-trial learning"] = rf.measure_tests(rf.measure(jumps))["p"].iloc[0]
    return found


def main(studies=1000, seed=0):
    seeds = range(int(seed), int(seed) + int(studies))
    table = pd.DataFrame(Parallel(-1)(map(delayed(p_values), seeds)))
    print((100 * (table < 0.05).sum() / table.count()).round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
