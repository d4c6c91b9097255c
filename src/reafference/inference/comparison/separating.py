"""What would tell two models apart, where the experiment did not."""

from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.fitting import fit
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit
from reafference.inference.uncertainty.identifiability import typical_people

PEOPLE = 6


def separations(first: Fit, second: Fit, jobs: Jobs) -> pd.Series:
    """The expected log-likelihood ratio, for the schedule as it is ("") and with each addition.

    The people are simulated from the model with more parameters, at its median estimates. Half a
    unit is taken off for each further parameter, which gains that much by fitting noise.
    """
    simpler, richer = sorted((first, second), key=lambda one: one.estimates.shape[1])
    log_ratios = {}
    for name, (people, _) in typical_people(richer, richer.usable[0], PEOPLE).items():
        try:
            responses = None if name == "probes" else first.responses
            pair = [
                fit(one.model, people, responses=responses, jobs=jobs, **_separately(one))
                for one in (richer, simpler)
            ]
        except InputError:  # not every model can take every addition
            continue
        if pair[0].observations == pair[1].observations:
            own, other = (one.table["loglik"] - one.estimates.count(axis=1) / 2 for one in pair)
            log_ratios[name] = np.mean(own - other)
    return pd.Series(log_ratios, dtype=float)


def _separately(one: Fit) -> dict[str, Any]:
    return {k: v for k, v in one.options.items() if k in ("fix", "bounds", "free", "targets")}
