"""Which models the data rule out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reafference.inference.choice.mimicry import Test, cross_fit
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit

# The chance of ruling out a true model: one tail of the usual 5%, divided among its rivals.
LEVEL = 0.025


def verdict(fits: Mapping[str, Fit], leader: str, jobs: Jobs) -> pd.DataFrame:
    """For each model, the test that it does worst in, and whether that rules it out.

    Each rival is tested against the leader, and the leader against each rival. `p` allows for
    their number. It is empty where nothing can be simulated, and then no model is ruled out.
    """
    rivals = [name for name in fits if name != leader]
    pairs = [(name, leader) for name in rivals] + [(leader, name) for name in rivals]
    able = all(fit.method != "lsq" and fit.has_equations for fit in fits.values())
    rows = [
        (
            model,
            rival,
            *fits[model].remembered(cross_fit, fits[rival], LEVEL / len(rivals), jobs=jobs),
        )
        for model, rival in (pairs if able else ())
    ]
    tests = pd.DataFrame(rows, columns=["model", "rival", *Test._fields]).sort_values("p")
    tests = tests.drop_duplicates("model").set_index("model").reindex(list(fits))
    p = np.minimum(1, tests["p"].astype(float) * len(rivals))
    return tests.assign(p=p, ruled_out=p < LEVEL)
