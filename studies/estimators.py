"""Which way of fitting comes nearest the truth?

python studies/estimators.py [people]
"""

import sys

import numpy as np
import pandas as pd
from people import TYPICAL, population, rebound, short

import reafference as rf

RATES = ["fast_retention", "fast_learning", "slow_retention", "slow_learning"]


def errors(schedule, people, methods, seed=0, **options):
    """The root mean square error of each two-state rate under each method, and their ratio."""
    trials = rf.simulate("two-state", schedule, people, seed=seed)
    fits = {method: rf.fit("two-state", trials, method=method, **options) for method in methods}
    table = pd.DataFrame(
        {k: np.sqrt(((fit.estimates - people)[RATES] ** 2).mean()) for k, fit in fits.items()}
    )
    return table.assign(ratio=table[methods[0]] / table[methods[1]])


def likelihood_against_squares(people, **options):
    alike = pd.DataFrame(TYPICAL["two-state"], range(1, people + 1))
    return errors(rebound(), alike, ["ml", "lsq"], **options)


def hierarchical_against_separate(people, **options):
    return errors(short(), population("two-state", people), ["hierarchical", "ml"], **options)


def main(people="1000"):
    print(f"288 trials\n{likelihood_against_squares(int(people)).round(4)}")
    print(f"\n72 trials\n{hierarchical_against_separate(int(people) // 10).round(4)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
