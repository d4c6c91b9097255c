"""Does a parameter differ between conditions?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.fitting import fit
from reafference.inference.formulas.factor_levels import between_people, named
from reafference.inference.formulas.varying import varied
from reafference.inference.freeing import words
from reafference.inference.population.derived_quantities import inputs_of
from reafference.inference.population.summaries import holm
from reafference.options import check_options
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.trials.reading.admission import admit


def contrast(
    model: str | Model,
    trials: pd.DataFrame,
    parameters: str | Sequence[str],
    by: str = "group",
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """Test whether parameters differ between groups or conditions.

    This fits the model with the parameters varying by a column, and then calls `Fit.contrasts`.
    Where the column lies between people, every parameter may differ by it, so that a difference in
    another parameter is not mistaken for one in these.

    Args:
        model: A model, or the name of a built-in one.
        trials: The trial table.
        parameters: The name of the parameter to test, or a list of names. A derived quantity,
            such as "asymptote", lets each parameter that it depends on vary.
        by: The column whose levels are compared, "group" by default. It may change within a person,
            as a session does.
        level: The confidence level of the intervals, 0.95 by default.
        **options: Options of `rf.fit`. The method is "hierarchical" unless it is given.

    Returns:
        The rows of `Fit.contrasts` for these parameters and this column, with `p_holm` corrected
        for these tests alone.
    """
    check_options(fit, options)
    if options.get("formula"):
        raise InputError("With a formula, call rf.fit and then its `contrasts` or `effects`.")
    further = options.pop("vary", None) or {}
    trials = admit(trials)
    dataset = Dataset(model, trials, options.get("responses"), options.get("targets"))
    dataset, between, _ = varied(dataset, further, None)
    stems = [parameters] if isinstance(parameters, str) else list(parameters)
    derived = [stem for stem in stems if stem in dataset.model.derived]
    asked = [stem for stem in stems if stem not in derived]
    inputs = (
        key for stem in derived for key in inputs_of(dataset.model, dataset.model.derived[stem])
    )
    fixed = options["fix"] if options.get("fix") is not None else ()
    stems = list(dict.fromkeys([*asked, *(key for key in inputs if key not in fixed)]))
    names = [name for stem in stems for name in named(dataset.model, stem)]
    varying = stems
    if between_people(dataset.table, by):
        share = options.get("share") or []
        shared = {name for stem in np.ravel(share) for name in named(dataset.model, stem)}
        varying = [name for name in dataset.model.parameters if name in names or name not in shared]
        varying = [
            name for name in varying if ":" not in stem_of(name)
        ]  # a slope follows its parameter
    vary = dict.fromkeys(varying, by) | {k: c for k, c in between.items() if k not in names}
    free = [*words(options.get("free")), *(k for k in stems if k not in fixed)]
    options = {"method": "hierarchical", **options, "vary": vary, "free": free}
    fitted = fit(dataset.model, trials, **options)
    tables = [
        fitted.contrasts(level),
        *([fitted.contrasts(level, derived=derived)] if derived else []),
    ]
    found = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    found = found[found["by"] == by]
    wanted = {*asked, *derived}
    found = found.loc[[bool({name, stem_of(name)} & wanted) for name in found["parameter"]]]
    if found.empty:
        raise InputError(
            f"Nothing was fitted for {', '.join(stems)} at two levels of {by!r}. See that it is "
            "not fixed, that the trials at each level inform it, and that any means are by it."
        )
    return found.assign(p_holm=holm(found["p"])).reset_index(drop=True)
