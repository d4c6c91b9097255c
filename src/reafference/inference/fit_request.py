"""The options of a fit, checked and turned into a data set and its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, get_args

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names, check_whole
from reafference.inference.dataset import Dataset, Targets
from reafference.inference.formulas.design_matrices import families
from reafference.inference.formulas.factor_levels import with_slopes
from reafference.inference.formulas.parsing import Formulas, formulas_by_parameter
from reafference.inference.formulas.varying import Vary, columns_named, varied
from reafference.inference.freeing import Free, freed
from reafference.inference.hierarchical.priors import Priors, checked_priors
from reafference.inference.optimise.unit_cube import Range
from reafference.inference.parameter_values import constraints
from reafference.inference.settings import EFFECTIVE_DRAWS, Average, Method, Settings
from reafference.inference.variants import Variant
from reafference.spec.model import Model
from reafference.trials.averaging import groups


def requested(
    model: str | Model | Variant, trials: pd.DataFrame, **options: Any
) -> tuple[Dataset, Settings]:
    if not isinstance(model, Variant):
        return _requested(model, trials, **options)
    dataset, settings = _requested(model.model, trials, **model.constraining(options))
    factors = {name: str(level) for name, level in model.factors.items()}
    return dataset, replace(settings, variant=model.name, factors=factors)


def _requested(
    model: str | Model,
    trials: pd.DataFrame,
    fix: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    free: Free = None,
    method: Method = "ml",
    formula: Formulas | None = None,
    vary: Vary | None = None,
    share: str | Sequence[str] = (),
    priors: Priors | None = None,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
    average: Average | None = None,
    effort: int = 1,
    draws: int = EFFECTIVE_DRAWS,
    seed: int = 0,
) -> tuple[Dataset, Settings]:
    check_names("method", [method], get_args(Method))
    check_whole("effort", effort, 1, 1000)
    check_whole("draws", draws, 50, 10_000)
    check_whole("seed", seed, 0, 2**32)
    hierarchical = method == "hierarchical"
    if priors and not hierarchical:
        raise InputError("Only a hierarchical fit has priors. Use method hierarchical, or bounds.")
    dataset = Dataset.admitting(model, trials, responses, targets, columns_named(vary, formula))
    dataset.require_responses()
    share = [*([share] if isinstance(share, str) else share), *_without_spread(formula, method)]
    dataset, between, texts = varied(dataset, vary, formula, () if hierarchical else share)
    model = dataset.model
    fix, bounds = constraints(model, dict({} if fix is None else fix), bounds or {})
    beliefs = checked_priors(model, priors or {}, bounds)
    shared = [k for stem in share if stem != "all" for k in with_slopes(model, stem)]
    written = [k for name in texts for k in with_slopes(model, name)]
    free = freed(dataset, free, fix, [*between, *written, *beliefs], shared)
    if "all" in share:
        given = Settings(method, (), fix, bounds, free=free).given(model)
        shared += compress(model.parameters, np.isnan(given))
    # Shrinking patients towards controls would bias both, in whichever parameter they differ.
    if hierarchical and not between and groups(dataset.table).nunique() > 1:
        between = {k: "group" for k in model.parameters if k not in {*shared, *written}}
    for name in set(shared).intersection(fix):
        raise InputError(f"{name} is both fixed and shared. Choose one.")
    for name in texts:
        if {*with_slopes(model, name)} <= {*fix}:
            raise InputError(f"{name} is fixed, so it cannot have a formula. Choose one.")
    for name in beliefs.keys() & fix.keys():
        raise InputError(f"{name} is fixed, so it cannot have a prior. Choose one.")
    if method == "em" and model.varying:
        raise InputError("EM cannot take a parameter that varies within a person. Use method ml.")
    if shared and method == "em":
        raise InputError("Shared parameters need method ml, lsq or hierarchical.")
    settings = Settings(
        method=method,
        responses=dataset.responses,
        fix=fix,
        bounds=bounds,
        average=average,
        effort=effort,
        generalise=targets == "generalise",
        between=between,
        share=tuple(name for name in model.parameters if name in shared),
        free=free,
        formula=texts,
        priors=beliefs,
        seed=seed,
        draws=draws,
    )
    if texts:  # a term that cannot be estimated is refused now, rather than after the fit
        subjects = pd.Index(list(dataset.people), tupleize_cols=False)
        families(
            model,
            settings,
            dataset.table,
            pd.DataFrame(True, subjects, [k for k in written if k not in fix]),
        )
    return dataset, settings


def _without_spread(formula: Formulas | None, method: Method) -> list[str]:
    """The parameters whose formulas end in (0 | subject), which is the long way to share them."""
    formulas = formulas_by_parameter(formula)
    for name, own in formulas.items():
        if own.random and method != "hierarchical":
            raise InputError(
                f"Only a hierarchical fit can choose which effects on {name} differ between "
                "people. Use method hierarchical, or leave out the part with |."
            )
    return [name for name, own in formulas.items() if own.random == ()]
