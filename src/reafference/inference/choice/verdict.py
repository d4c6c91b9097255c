"""Which models the data rule out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reafference.inference.choice.mimicry import Test, cross_fit
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit

# The chance of ruling out a true model. It is one tail of the usual 5%, and is divided among the
# model's rivals.
LEVEL = 0.025
COLUMNS = ["model", "rival", *Test._fields]


def tests(fits: Mapping[str, Fit], leader: str, jobs: Jobs) -> pd.DataFrame:
    """The leader against each rival, and each against the leader. `p` allows for their number."""
    rivals = [name for name in fits if name != leader]
    if not rivals or not all(fit.has_equations for fit in fits.values()):
        return pd.DataFrame(columns=COLUMNS)
    rows = []
    for model, rival in [(name, leader) for name in rivals] + [(leader, name) for name in rivals]:
        test = fits[model].remembered(cross_fit, fits[rival], LEVEL / len(rivals), jobs=jobs)
        rows.append((model, rival, *test._replace(p=np.minimum(1, test.p * len(rivals)))))
    return pd.DataFrame(rows, columns=COLUMNS)


def worst(tests: pd.DataFrame) -> pd.DataFrame:
    """For each model, the test that it did worst in."""
    return tests.sort_values("p", kind="stable").drop_duplicates("model").set_index("model")
