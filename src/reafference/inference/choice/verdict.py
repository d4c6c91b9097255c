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
    """A row for each model, from `judged`.

    Where nothing can be simulated, `p` is empty and no model is ruled out.
    """
    able = len(fits) > 1 and all(f.method != "lsq" and f.has_equations for f in fits.values())
    rows = [judged(name, fits, leader, jobs) if able else {"ruled_out": False} for name in fits]
    return pd.DataFrame(
        rows, pd.Index(list(fits), name="model"), ["rival", *Test._fields, "ruled_out"]
    )


def judged(name: str, fits: Mapping[str, Fit], leader: str, jobs: Jobs) -> dict[str, object]:
    """The test that a model does worst in: against the leader or, for the leader, against a rival.

    `p` allows for the number of rivals, from among which the leader was also chosen.
    """
    count, tests = len(fits) - 1, {}
    for rival in [other for other in fits if other != name] if name == leader else [leader]:
        tests[rival] = fits[name].remembered(cross_fit, fits[rival], LEVEL / count, jobs=jobs)
    rival = min(tests, key=lambda rival: np.nan_to_num(tests[rival].p, nan=2))
    p = np.minimum(1, tests[rival].p * count)
    return {"rival": rival, **tests[rival]._asdict(), "p": p, "ruled_out": bool(p < LEVEL)}
