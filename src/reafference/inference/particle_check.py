"""A learner's likelihood by a particle filter, to check the Kalman filter's approximations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reafference.errors import check_seed, check_whole
from reafference.inference.dataset import Dataset, Targets
from reafference.inference.evaluate import density, each_person
from reafference.inference.parameter_values import Params
from reafference.spec.model import Model

FEWEST, MOST = 100, 1_000_000


def particle_loglik(
    model: str | Model,
    trials: pd.DataFrame,
    params: Params,
    *,
    particles: int = 4000,
    seed: int | None = 0,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> pd.DataFrame:
    """Estimate each subject's log-likelihood by a particle filter, to check the one that fits use.

    Args:
        model: A model that has states, or the name of a built-in one.
        trials: The trial table.
        params: A dict of values for everyone, or a table with a row for each subject.
        particles: Their number, from 100 to 1,000,000 and by default 4,000. Ten independent runs
            share them.
        seed: The seed of the random draws, 0 by default. None gives new draws each time.
        responses: The response columns to score. By default, all that the model predicts and the
            table holds.
        targets: "pooled", "separate" or "generalise", as in `rf.fit`.

    Returns:
        A table with a row for each subject. `loglik` is the estimate and `se` its Monte Carlo
        standard error; trust neither until `se` is below about 0.3. `error` is `rf.loglik` minus
        the estimate, and `exact` says whether `rf.loglik` is known to be exact for that person.
    """
    check_whole("particles", particles, FEWEST, MOST)
    check_seed(seed)
    dataset = Dataset.admitting(model, trials, responses, targets)
    dataset.require_responses()
    random, rows = np.random.default_rng(seed), {}
    for subject, bound, values in each_person(dataset, params, density):
        loglik, se = bound.particle_loglik(values, particles, random)
        error = float(bound.loglik(values[None])[0]) - float(loglik)
        rows[subject] = loglik, se, error, bound.exact
    columns = ["loglik", "se", "error", "exact"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("subject")
