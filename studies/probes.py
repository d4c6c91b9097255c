"""Do probes tell Haith & Vijayakumar's learners apart? design predicts it, and recover tries it.

python studies/probes.py [people]
"""

import sys

from people import TYPICAL, rebound

import reafference as rf

MODELS = ["bayesian", "mle"]
PARAMS = {model: TYPICAL[model] for model in MODELS}


def schedules():
    """Adaptation and washout: each learner can imitate the other's reaches."""
    return {
        name: rf.schedule(
            rf.block(24, **options), rf.block(72, rotation=30, **options), rf.block(24, **options)
        )
        for name, options in [("reaches", {}), ("probes", {"probe_every": 4})]
    }


def recovered(schedule, people, jobs=None):
    """For each true model, the share of people who are best fitted by it."""
    confusion = rf.recover(MODELS, schedule, PARAMS, subjects=people, jobs=jobs).confusion
    return {model: float(confusion.droplevel(0).at[model, model]) for model in MODELS}


def main(people="100"):
    both = schedules() | {"rebound": rebound(), "rebound, probes": rebound(probe_every=4)}
    print(rf.design(MODELS, both, PARAMS).separation.round(2).to_string(index=False))
    for name, schedule in both.items():
        print(name, recovered(schedule, int(people)))


if __name__ == "__main__":
    main(*sys.argv[1:])
