"""Random-effects Bayesian model selection, in which different people may follow different models.

Stephan et al. (2009) give the variational posterior over the models' frequencies. Rigoux et al.
(2014) add the protection: the probability that all models are equally frequent.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import digamma, expit, gammainc, gammaln, logsumexp, softmax

from reafference.engine.protocol import Array
from reafference.errors import InputError


def random_effects(evidence: pd.DataFrame | Mapping[Any, Any] | ArrayLike) -> pd.DataFrame:
    """Estimate how common each model is in the population, if people may follow different ones.

    This is random-effects Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014), from
    a flat Dirichlet prior.

    Args:
        evidence: Log model evidence, such as -BIC / 2, with a row for each person and a column for
            each model. It may be a table, a dict of columns or an array, and may have no empty
            cells.

    Returns:
        A table with a row for each model. `frequency` is the expected proportion of the population
        that follows it. `exceedance` is the probability that it is the commonest, and `protected`
        is that probability after allowing that all may be equally common.
    """
    table = pd.DataFrame(evidence)
    logs = table.to_numpy(float)
    if np.isnan(logs).any() or not np.isfinite(logs.max(1, initial=-np.inf)).all():
        raise InputError("Each person needs a log evidence under every model. Drop the other rows.")
    logs = logs.clip(logs.max(1, keepdims=True) - 700)
    models = logs.shape[1]
    counts = np.ones(models)
    for _ in range(10_000):
        before, counts = counts, 1 + softmax(logs + digamma(counts), 1).sum(0)
        if np.abs(counts - before).max() < 1e-8:
            break

    # Variational free energies, if the frequencies may differ and if they are equal.
    expected = digamma(counts) - digamma(counts.sum())
    divergence = (
        gammaln(counts.sum()) - gammaln(counts).sum() - gammaln(models) + (counts - 1) @ expected
    )
    unequal = logsumexp(logs + expected, 1).sum() - divergence
    omnibus_risk = expit((logsumexp(logs, 1) - np.log(models)).sum() - unequal)
    exceedance = _exceedance(counts)
    return pd.DataFrame(
        {
            "frequency": counts / counts.sum(),
            "exceedance": exceedance,
            "protected": (1 - omnibus_risk) * exceedance + omnibus_risk / models,
        },
        table.columns,
    )


def _exceedance(counts: Array) -> Array:
    """A Dirichlet is independent gammas, normalised, so this is P(each gamma is the largest)."""
    nodes, weights = np.polynomial.legendre.leggauss(200)
    own = stats.gamma.ppf((nodes[:, None] + 1) / 2, counts)
    below = np.where(np.eye(len(counts)), 1, gammainc(counts, own[..., None]))
    probabilities = weights @ below.prod(-1)
    return probabilities / probabilities.sum()
