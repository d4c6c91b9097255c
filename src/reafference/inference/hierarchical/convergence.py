"""Whether the chains agree and have enough draws, by ArviZ's diagnostics (Vehtari et al. 2021)."""

from typing import Any

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array

COLUMNS = ["rhat", "ess_bulk", "ess_tail"]
PERSONS_RHAT = 1.05


def arviz() -> Any:
    from arviz_stats.base.array import array_stats  # takes a time that other fits need not pay

    return array_stats


def highest_rhat(effective: int) -> float:
    """1.01 for 400 effective draws or more. Fewer cannot be expected to agree so closely."""
    return 1 + max(0.01, 4 / effective)


def diagnose(draws: Array) -> pd.DataFrame:
    """A row for each quantity of draws[chain, draw, quantity]."""
    each, stats = np.moveaxis(draws, -1, 0).astype(float), arviz()
    found = stats.rhat(each), stats.ess(each), stats.ess(each, method="tail", prob=0.05)
    return pd.DataFrame(np.transpose(found), columns=COLUMNS)


def passes(table: pd.DataFrame, effective: int) -> pd.Series:
    enough = table[["ess_bulk", "ess_tail"]].min(axis=1, skipna=False) >= effective
    return enough & (table["rhat"] <= highest_rhat(effective))


def has_converged(draws: Array, effective: int) -> bool:
    """The likeliest failures are tried first, since most checks fail and a whole one is slow."""
    worst = np.argsort(-split_rhat(draws))
    parts = np.array_split(worst, -(-len(worst) // 4))
    return all(passes(diagnose(draws[..., part]), effective).all() for part in parts)


def least_effective(draws: Array) -> float:
    """The least bulk effective sample size, among the likeliest quantities to have it."""
    return float(diagnose(draws[..., np.argsort(-split_rhat(draws))[:4]])["ess_bulk"].min())


def split_rhat(draws: Array) -> Array:
    """[...], from draws[chain, draw, ...]. It is not rank-normalised, and so is quick."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(arviz().rhat(draws, 0, 1, method="split"), nan=1)
