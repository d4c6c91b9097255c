"""Hierarchical fits are compared by how well they predict a person whom they have not seen.

That is leave-one-out cross-validation across people, with the person's parameters integrated out.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.inference.comparison.cross_fitting import Test
from reafference.inference.hierarchical.posterior import Posterior

# The standard error of a small difference is too small itself (Sivula et al. 2020).
LEAST_ERROR = 2.0
UNRELIABLE = 0.7  # the Pareto shape beyond which a person's estimate is too favourable


def left_out_table(posteriors: Mapping[str, Posterior], people: pd.Index) -> pd.DataFrame:
    """A row for each model."""
    each, shapes = (
        pd.DataFrame({name: own.people.loc[people, column] for name, own in posteriors.items()})
        for column in ("loo", "pareto_k")
    )
    behind = each.rsub(each[each.sum().idxmax()], axis=0)
    return pd.DataFrame(
        {
            "loo": each.sum(),
            "delta_loo": behind.sum(),
            "error_loo": behind.sem() * len(behind),
            "unreliable_loo": (shapes > UNRELIABLE).sum(),
        }
    )


def left_out_test(own: Posterior, rival: Posterior) -> Test:
    """A one-sided paired t test of whether the model predicts people worse than its rival does.

    Any disagreement between a fit's chains counts as further error.
    """
    leads = (own.people["loo"] - rival.people["loo"]).dropna()
    if len(leads) < 2:
        return Test(np.nan, np.nan, len(leads), np.nan)
    chains = [one.draws["loglik"].mean(1, dtype=float).sum(1).var(ddof=1) for one in (own, rival)]
    error = np.sqrt(len(leads) * leads.var() + sum(chains) + LEAST_ERROR**2)
    return Test(leads.mean(), np.nan, len(leads), float(stdtr(len(leads) - 1, leads.sum() / error)))
