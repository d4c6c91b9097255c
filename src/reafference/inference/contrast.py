"""Does a parameter differ between conditions?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.factor_levels import between_people, named
from reafference.inference.fitting import fit
from reafference.inference.freeing import words
from reafference.inference.population.summaries import holm
from reafference.inference.varying import varied
from reafference.options import check_options
from reafference.spec.model import Model
from reafference.trials.reading.admission import admit


def contrast(
    model: str | Model,
    trials: pd.DataFrame,
    parameters: str | Sequence[str],
    by: str = "group",
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """How `parameters` differ between the levels of a column, as in `Fit.contrasts`.

    The fit is hierarchical, unless `options` for `rf.fit` say otherwise. Where the column lies
    between people every parameter may differ by it, so that no other difference leaks into these.
    """
    check_options(fit, options)
    further = options.pop("vary", None) or {}
    trials = admit(trials)
    dataset = Dataset(model, trials, options.get("responses"), options.get("targets"))
    dataset, between = varied(dataset, further)
    stems = [parameters] if isinstance(parameters, str) else list(parameters)
    names = [name for stem in stems for name in named(dataset.model, stem)]
    varying = stems
    if between_people(dataset.table, by):
        share = options.get("share") or []
        shared = {name for stem in np.ravel(share) for name in named(dataset.model, stem)}
        varying = [name for name in dataset.model.parameters if name in names or name not in shared]
    vary = dict.fromkeys(varying, by) | {k: c for k, c in between.items() if k not in names}
    fixed = options["fix"] if options.get("fix") is not None else ()
    free = [*words(options.get("free")), *(k for k in stems if k not in fixed)]
    options = {"method": "hierarchical", **options, "vary": vary, "free": free}
    found = fit(dataset.model, trials, **options).contrasts(level)
    found = found[found["parameter"].isin([*stems, *names]) & (found["by"] == by)]
    if found.empty:
        raise InputError(
            f"Nothing was fitted for {', '.join(stems)} at two levels of {by!r}. See that it is "
            "not fixed, that the trials at each level inform it, and that any means are by it."
        )
    return found.assign(p_holm=holm(found["p"])).reset_index(drop=True)
