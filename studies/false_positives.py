"""How often is a contrast significant when nothing differs, and does design's power come true?

python studies/false_positives.py [first case]
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from people import TYPICAL, population, rebound

import reafference as rf

TWO_DAYS = rf.schedule(*[rf.block(20), rf.block(80, rotation=30), rf.block(40), rf.night()] * 2)


def two_groups(model, seed, each=12, **patients):
    people = [population(model, each, (seed, 0)), population(model, each, (seed, 1), **patients)]
    trials = rf.simulate(model, rebound(), pd.concat(people, ignore_index=True), seed=seed)
    return trials.assign(group=np.where(trials["subject"] < each, "control", "patient"))


def between(model, seed, **options):
    """p for each parameter."""
    table = rf.fit(model, two_groups(model, seed), vary="group", jobs=1, **options).contrasts()
    return table.set_index("parameter")["p"].filter(options.get("share") or table["parameter"])


def within(model, seed, **options):
    people, random = population(model, 16, seed), np.random.default_rng((seed, 1))
    for day in 1, 2:  # each person's rate differs between days, but not on average
        people[f"learning[{day}]"] = people["learning"] * random.lognormal(0, 0.1, len(people))
    trials = rf.simulate(rf.vary(model, learning="session"), TWO_DAYS, people, seed=seed)
    table = rf.contrast(model, trials, "learning", "session", jobs=1, **options)
    return table.set_index("parameter")["p"]


def significant(study, studies, *arguments, jobs=-1, **options):
    """In per cent, for each parameter."""
    p = Parallel(jobs)(delayed(study)(*arguments, seed, **options) for seed in range(studies))
    return 100 * (pd.DataFrame(p) < 0.05).mean()


def planned(model, seed, each, learning):
    trials = two_groups(model, seed, each, learning=learning)
    return rf.contrast(model, trials, "learning", jobs=1, **QUICK).set_index("parameter")["p"]


QUICK = {"method": "hierarchical", "draws": 100}
CASES = [
    (between, 800, "two-state", {"method": "ml"}),
    (between, 500, "one-state", {"method": "ml", "share": ["retention"]}),
    (within, 500, "one-state", {"method": "ml"}),
    (within, 500, "one-state", {"method": "ml", "share": ["learning"]}),
    (between, 200, "one-state", QUICK | {"share": ["learning"]}),
]


def main(first="0"):
    for study, studies, model, options in CASES[int(first) :]:
        rates = significant(study, studies, model, **options)
        print(f"\n{study.__name__}, {model}, {options}\n{rates.round(1).to_dict()}", flush=True)

    effect = {"difference": {"learning": 0.04}, "spread": {"learning": 0.25 * 0.17}}
    plan = rf.design("one-state", rebound(), TYPICAL["one-state"], **effect)
    each = int(plan.people["people"].item())
    power = significant(planned, 100, "one-state", each=each, learning=0.19).item()
    print(f"\ndesign asks for {each} people a group for 80% power; the contrast has {power:.0f}%")


if __name__ == "__main__":
    main(*sys.argv[1:])
