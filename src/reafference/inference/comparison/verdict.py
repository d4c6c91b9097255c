"""Which models the data rule out: cross-fitting tests, with Bonferroni's correction."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from reafference.inference.comparison.cross_fitting import Test, cross_fit
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit

# The probability of ruling out a true model: one tail of the usual 5%, over all its tests.
LEVEL = 0.025


def verdict(fits: Mapping[str, Fit], leader: str, n_comparisons: int, jobs: Jobs) -> pd.DataFrame:
    """A row for each model, from `worst_test`.

    Each is tested against the `leader`, which has the lowest BIC. The leader, and a model that
    alone remains, are tested against every rival. Where nothing can be simulated, `p` is empty and
    no model is ruled out.
    """
    rows: dict[str, dict[str, object]] = {name: {"ruled_out": False} for name in fits}
    if len(fits) > 1 and all(fit.method != "lsq" and fit.has_equations for fit in fits.values()):
        rows = {
            name: worst_test(name, fits, fits if name == leader else [leader], n_comparisons, jobs)
            for name in fits
        }
        if len(left := [name for name in fits if not rows[name]["ruled_out"]]) == 1:
            rows[left[0]] = worst_test(left[0], fits, fits, n_comparisons, jobs)
    columns = ["rival", *Test._fields, "ruled_out"]
    return pd.DataFrame(rows.values(), pd.Index(list(fits), name="model"), columns)


def worst_test(
    name: str, fits: Mapping[str, Fit], rivals: Iterable[str], n_comparisons: int, jobs: Jobs
) -> dict[str, object]:
    """The test in which a model does worst.

    `p` is corrected for the number of other models, from among which the leader was also chosen,
    and for the number of sets of responses on which a model can be ruled out.
    """
    count = (len(fits) - 1) * n_comparisons
    tests = {
        rival: fits[name].remembered(cross_fit, fits[rival], LEVEL / count, jobs=jobs)
        for rival in rivals
        if rival != name
    }
    rival = min(tests, key=lambda rival: np.nan_to_num(tests[rival].p, nan=2))
    p = np.minimum(1, tests[rival].p * count)
    return {"rival": rival, **tests[rival]._asdict(), "p": p, "ruled_out": bool(p < LEVEL)}
