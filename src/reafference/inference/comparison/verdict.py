"""Which models the data rule out: tests against their rivals, with Bonferroni's correction."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from reafference.inference.comparison.cross_fitting import Test, cross_fit
from reafference.inference.comparison.left_out import left_out_test
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit

# The probability of ruling out a true model: one tail of the usual 5%, over all its tests.
LEVEL = 0.025


def verdict(fits: Mapping[str, Fit], leader: str, n_comparisons: int, jobs: Jobs) -> pd.DataFrame:
    """A row for each model, from `worst_test`.

    Each is tested against the `leader`, which has the lowest BIC or, among hierarchical fits,
    best predicts people left out. The leader, and a model that
    alone remains, are tested against every rival. Where there is no test, `p` is empty and
    no model is ruled out.
    """
    rows: dict[str, dict[str, object]] = {name: {"ruled_out": False} for name in fits}
    if len(fits) > 1 and all(map(_can_be_tested, fits.values())):
        rows = {
            name: worst_test(name, fits, fits if name == leader else [leader], n_comparisons, jobs)
            for name in fits
        }
        if len(left := [name for name in fits if not rows[name]["ruled_out"]]) == 1:
            rows[left[0]] = worst_test(left[0], fits, fits, n_comparisons, jobs)
    columns = ["rival", *Test._fields, "ruled_out"]
    return pd.DataFrame(rows.values(), pd.Index(list(fits), name="model"), columns)


def _can_be_tested(fit: Fit) -> bool:
    if fit.method == "hierarchical":
        return bool(fit.posterior)
    return fit.method != "lsq" and fit.has_equations


def _test(fit: Fit, rival: Fit, level: float, jobs: Jobs) -> Test:
    if fit.posterior and rival.posterior:
        return left_out_test(fit.posterior, rival.posterior)
    return fit.remembered(cross_fit, rival, level, jobs=jobs)


def worst_test(
    name: str, fits: Mapping[str, Fit], rivals: Iterable[str], n_comparisons: int, jobs: Jobs
) -> dict[str, object]:
    """The test in which a model does worst.

    `p` is corrected for the number of other models, from among which the leader was also chosen,
    and for the number of sets of responses on which a model can be ruled out.
    """
    count = (len(fits) - 1) * n_comparisons
    tests = {
        rival: _test(fits[name], fits[rival], LEVEL / count, jobs)
        for rival in rivals
        if rival != name
    }
    rival = min(tests, key=lambda rival: np.nan_to_num(tests[rival].p, nan=2))
    p = np.minimum(1, tests[rival].p * count)
    return {"rival": rival, **tests[rival]._asdict(), "p": p, "ruled_out": bool(p < LEVEL)}
