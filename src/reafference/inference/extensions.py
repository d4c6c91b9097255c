"""Forward selection, by BIC, of the extensions that a study needs beyond the classic models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.dataset import Dataset, evenly
from reafference.inference.fitting import fit_dataset
from reafference.inference.formulas.varying import varied
from reafference.inference.freeing import centred, freeable, freed
from reafference.inference.optimise.diagnosis import implausible
from reafference.inference.optimise.local_optimisation import ROUGH, Optimum, refine
from reafference.inference.optimise.objective import Problem
from reafference.inference.parameter_values import constraints
from reafference.inference.results import Fit
from reafference.inference.settings import Settings
from reafference.spec.model import Model

MOST_PEOPLE = 12
DECISIVE = 10  # of BIC: very strong evidence on Kass and Raftery's (1995) scale
Refits = list[pd.DataFrame]  # for each model, each person's `bic` and `values`


def select_extensions(
    trials: pd.DataFrame, responses: Sequence[str], options: Mapping[Model, Mapping[str, Any]]
) -> dict[str, float]:
    """Each extension that these models need, with the BIC that it saves a person on average.

    It must improve on the best of the models. A wrong model gains from any freedom to mimic the
    right one, and that is no reason to free a parameter.
    """
    if not any(p.extension for model in options for p in model.parameters.values()):
        return {}
    fits = [_classic(model, trials, responses, own) for model, own in options.items()]
    jobs, people = next(iter(options.values())).get("jobs"), fits[0].table.index
    people = people[np.all([people.isin(one.usable) for one in fits], 0)]
    # A broad prior far to one side would mimic a bias, and with one parameter fewer.
    steps = {name: [name] for name in _still_held(fits) if name != "prior_mean"}
    if {"gain", "bias"} <= {*steps} and not centred(fits[0].trials):
        steps["gain"].append("bias")  # a gain pivots on 0, which is far from these stimuli

    def refitted(starts: Refits, extensions: Sequence[str]) -> Refits:
        found = []
        for one, start in zip(fits, starts, strict=True):
            extras = {who: (values,) for who, values in start["values"].items()}
            rows = one.for_people(partial(_refit, tuple(extensions)), jobs, "extensions", extras)
            found.append(pd.DataFrame(list(rows.values()), list(rows), ["bic", "values"]))
        return found

    found: dict[str, float] = {}
    current = refitted([pd.DataFrame({"values": None}, people)] * len(fits), [])
    while steps and len(people):
        tried = {name: refitted(current, [*found, *step]) for name, step in steps.items()}
        savings = {name: _best(current) - _best(each_model) for name, each_model in tried.items()}
        passed = [name for name in steps if _decisive(savings[name])]
        if not passed:
            break
        best = max(passed, key=lambda name: savings[name].sum())
        found = dict.fromkeys(steps[best], round(float(savings[best].mean()), 1)) | found
        hopeful = (name for name in steps if savings[name].max() > 0 and name not in found)
        current, steps = tried[best], {name: steps[name] for name in hopeful}
    return found


def _classic(
    model: Model, trials: pd.DataFrame, responses: Sequence[str], options: Mapping[str, Any]
) -> Fit:
    """Some of the people, each alone by maximum likelihood, however the study is to be fitted."""
    asked = options.get("vary"), options.get("formula")
    dataset, between, _ = varied(Dataset(model, trials, responses), *asked)
    fix, bounds = constraints(dataset.model, options.get("fix", {}), options.get("bounds", {}))
    settings = Settings("ml", dataset.responses, fix, bounds, free=freed(dataset, (), fix, between))
    some = evenly(pd.Index(list(dataset.people)), MOST_PEOPLE)
    dataset.people = {who: dataset.people[who] for who in some}
    return fit_dataset(dataset, settings, options.get("jobs"))


def _still_held(fits: Sequence[Fit]) -> list[str]:
    """The extensions of which some parameter was neither fitted nor fixed."""
    held = (
        parameter.extension
        for one in fits
        for name, parameter in one.model.parameters.items()
        if name not in {*one.settings.free, *one.settings.fix, *one.settings.bounds}
    )
    return list(dict.fromkeys(filter(None, held)))


def _refit(
    extensions: Sequence[str], problem: Problem, estimate: Array, start: Array | None
) -> tuple[float, Array]:
    """The BIC and the values at the nearest optimum, once these extensions are free.

    An improvement does not count if it needs implausible values of them.
    """
    model, settings, known = problem.model, problem.settings, freeable(problem.model)
    free = [name for word in extensions for name in known.get(word, [])]
    wider = Problem(model, replace(settings, free=(*settings.free, *free)), problem.columns, False)
    point = wider.space.locate(np.array([estimate if start is None else start]))[0]
    optimum = Optimum(point, wider.objective_at(point[None])[0])
    if extensions:
        reached = refine(wider.objective_at, optimum, ROUGH)
        optimum = optimum if implausible(wider, reached).intersection(free) else reached
    penalty = len(wider.space.free) * np.log(wider.squares.n)
    return penalty - 2 * optimum.objective, wider.space.values(optimum.point[None])[0]


def _best(each_model: Refits) -> pd.Series:
    return min((each["bic"] for each in each_model), key=pd.Series.sum)


def _decisive(savings: pd.Series) -> bool:
    """So that no one person decides, of three or more the largest saving is left out."""
    return bool(savings.sum() - savings.max() * (len(savings) > 2) > DECISIVE)


def extensions_of(fits: Sequence[Fit]) -> tuple[dict[str, float], list[str], list[str]]:
    """Those selected, with the BIC saved; other parameters that were freed; and those held."""
    savings = {name: saved for one in fits for name, saved in one.settings.demanded.items()}
    others = {
        name: None
        for one in fits
        for name, parameter in one.model.parameters.items()
        if name in {*one.settings.free, *one.settings.bounds}
        and parameter.extension not in {None, *savings}
    }
    return savings, list(others), _still_held(fits)


def describe_extensions(fits: Sequence[Fit]) -> str:
    """Which extensions were free and why, or "" for models that have none."""
    savings, others, held = extensions_of(fits)
    lists = {
        "Freed in every model, because the study demands it": [
            f"{name} (BIC {saved:,.1f} lower a person)" for name, saved in savings.items()
        ],
        "Freed by the settings or the design": others,
        f"{'Otherwise held' if others else 'Held'} as in the classic model": held,
    }
    return " ".join(f"{lead}: {', '.join(names)}." for lead, names in lists.items() if names)
