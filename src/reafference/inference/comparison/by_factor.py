"""Factorial model comparison: the evidence for each level of a factor, over all the variants.

A level's evidence is the mean of that of its variants (family inference; Penny et al. 2010), so a
level gains nothing by having more of them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from reafference.errors import InputError
from reafference.inference.comparison.criteria import by_person, check_comparable, labelled
from reafference.inference.comparison.random_effects import random_effects
from reafference.inference.results import Fit
from reafference.spec.parameters import stem_of

COLUMNS = ["factor", "level", "models", "delta_bic", "wins_bic", "frequency", "protected"]


def compare_factors(fits: Sequence[Fit]) -> pd.DataFrame:
    """Ask which level of each factor the data favour, whatever the other factors are.

    Args:
        fits: Fits by likelihood to the same observations, usually of several `Variant`s. Unless
            those name their `factors`, the factors are the model, and each parameter that the fits
            treat differently: free, fixed at a value, or varying by a column.

    Returns:
        A row for each `factor` and `level`, with its `models`. `delta_bic` is its distance from the
        factor's best level, summed over people, and `wins_bic` counts those for whom it is best.
        `frequency` and `protected` are as in `rf.random_effects`.
    """
    check_comparable(fits)
    if fits[0].method == "lsq":
        raise InputError(
            "Least squares gives no evidence to add up. Fit the variants by method ml."
        )
    evidence = -by_person(fits, "bic") / 2
    evidence = evidence[np.isfinite(evidence.max(axis=1))]
    rows = []
    for factor, level_of_model in _factors(labelled(fits)).items():
        members = level_of_model.groupby(level_of_model, sort=False).groups
        if len(members) < 2 or evidence.empty:
            continue
        logs = pd.DataFrame(
            {k: logsumexp(evidence[own], 1, 1 / len(own)) for k, own in members.items()}
        )
        bic, wins, chosen = -2 * logs.sum(), logs.idxmax(axis=1), random_effects(logs)
        rows += [
            (
                factor,
                k,
                ", ".join(members[k]),
                bic[k] - bic.min(),
                (wins == k).sum(),
                *chosen.loc[k, COLUMNS[-2:]],
            )
            for k in bic.sort_values(kind="stable").index
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _factors(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """[model, factor]; empty where a factor does not apply to a model."""
    stated = {name: dict(fit.settings.factors) for name, fit in fits.items()}
    found = {
        name: {"model": fit.model.name}
        | {
            stem_of(key): _treatment(fit, key)
            for key in fit.model.parameters
            if ":" not in stem_of(key)
        }
        for name, fit in fits.items()
    }
    return pd.DataFrame.from_dict(stated if any(stated.values()) else found, "index")


def _treatment(fit: Fit, parameter: str) -> str | None:
    if parameter in fit.settings.fix:
        return f"fixed at {fit.settings.fix[parameter]:g}"
    if formula := fit.depends_on.get(stem_of(parameter)):
        return f"by {formula}"
    if parameter in fit.table:
        return "free"
    declared = fit.model.parameters[parameter]
    return f"fixed at {declared.default}" if declared.held else None
