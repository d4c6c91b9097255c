"""How often does a far longer search find a higher peak than the default, on real data?

python studies/searches.py [model ...]
"""

import sys
import warnings

import pandas as pd
from people import STUDIES, TYPICAL

import reafference as rf

REACHES = ["ruttle-varied", "ruttle2021", "kim2019", "thart"]
REACHES += ["liddy2026", "yokoi2022", "hadjiosif2023"]


def shortfalls(model):
    """In log-likelihood, for each person."""
    names, effort = (REACHES, 8) if rf.MODELS[model].table == "reach" else (["acerbi2018"], 4)
    for name in names:
        with warnings.catch_warnings(action="ignore"):
            trials = rf.read(STUDIES / f"{name}.toml")
        usual, longer = (rf.fit(model, trials, effort=e).table["loglik"] for e in (1, effort))
        yield (longer - usual).dropna()


def main(*models):
    print("| Model | People | Short by over 0.1 | By over 2 | At most |\n|---|---|---|---|---|")
    for model in models or TYPICAL:
        short = pd.concat(shortfalls(model))
        counts = len(short), (short > 0.1).sum(), (short > 2).sum(), f"{short.max():.1f}"
        print(f"| `{model}` | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
