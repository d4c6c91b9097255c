"""Where along their curves groups differ: the cluster test of Maris & Oostenveld (2007).

Each point gets an F statistic. Neighbouring points above its 5% threshold form a cluster, whose
mass is their sum. A cluster's p is how often the largest mass is as great with the groups shuffled,
which allows for having looked at every point. It says that curves differ, not exactly when they
begin to.
"""

import numpy as np
import pandas as pd
from scipy import ndimage, stats

from reafference.trials.runs import Array

PERMUTATIONS, THRESHOLD = 1999, 0.05
COLUMNS = ["first", "last", "mass", "p"]


def clusters(curves: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """From curves[person, time], which may have gaps. One group is tested against 0."""
    codes = pd.factorize(groups[curves.index])[0]
    known, count = curves.notna().to_numpy(float), codes.max() + 1
    values = (curves - (curves.mean() if count > 1 else 0)).fillna(0).to_numpy()
    total, squares = known.sum(0), (values**2).sum(0)
    df1, df2 = max(count - 1, 1), total - count
    threshold = stats.f.isf(THRESHOLD, df1, np.where(df2 > 0, df2, np.nan))

    def masses(members: Array) -> tuple[Array, Array]:
        """From members[shuffle, group, person]: each point's cluster, and that cluster's mass."""
        with np.errstate(all="ignore"):
            signs = members.reshape(-1, len(codes))
            sums, numbers = signs @ values, abs(signs) @ known
            between = (
                np.where(numbers > 0, sums**2 / numbers, 0).reshape(-1, count, len(total)).sum(1)
            )
            F = between / df1 / ((squares - between).clip(1e-12 * squares) / df2)
        labels, _ = ndimage.label(threshold < F, [[0, 0, 0], [1, 1, 1], [0, 0, 0]])
        mass = np.bincount(labels.ravel(), np.where(labels, F, 0).ravel())
        return labels, mass[labels]

    labels, mass = (each[0] for each in masses(np.eye(count)[codes].T[None]))
    if not labels.any():
        return pd.DataFrame(columns=COLUMNS, dtype=float)

    def largest(*samples: Array, axis: int) -> Array:
        """From each group's people, or for one group each person's sign."""
        samples = np.atleast_2d(*samples) if count > 1 else (np.atleast_2d(samples[0]),)
        members = np.zeros((len(samples[0]), count, len(codes)))
        for group, own in enumerate(samples):
            if count > 1:
                np.put_along_axis(members[:, group], own.astype(int), 1, axis=1)
            else:
                members[:, group] = own
        return masses(members)[1].max(1)

    samples = (
        [np.flatnonzero(codes == k) for k in range(count)] if count > 1 else [np.ones(len(codes))]
    )
    null = stats.permutation_test(
        samples,
        largest,
        permutation_type="independent" if count > 1 else "samples",
        vectorized=True,
        n_resamples=PERMUTATIONS,
        batch=max(1, 2**21 // (count * max(values.shape))),
        alternative="greater",
        rng=0,
    ).null_distribution.ravel()
    exact = len(null) < PERMUTATIONS  # every shuffle was tried, the real one among them
    found = pd.DataFrame({"time": curves.columns, "mass": mass}).groupby(
        np.where(labels, labels, np.nan)
    )
    table = found.agg(first=("time", "min"), last=("time", "max"), mass=("mass", "first"))
    greater = (null[:, None] >= table["mass"].to_numpy() * (1 - 1e-9)).sum(0)
    return table.assign(p=(greater + (not exact)) / (len(null) + (not exact))).reset_index(
        drop=True
    )
