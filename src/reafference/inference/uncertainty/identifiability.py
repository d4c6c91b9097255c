"""What a data set does not determine, and which change to the experiment would."""

from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.fitted_model import FittedModel
from reafference.inference.optimise.local_optimisation import Optimum
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.ridges import Ridge, ridges
from reafference.inference.parallel import Jobs
from reafference.inference.parameter_values import typical_values
from reafference.inference.simulation import simulate
from reafference.inference.status import NOT_IDENTIFIED
from reafference.inference.uncertainty.fisher_information import FisherInformation
from reafference.trials.additions import additions
from reafference.trials.reading.admission import vouch_for

WORTHWHILE = 0.15  # the fraction by which an addition must reduce a ridge's standard error


def identifiability(fit: FittedModel, jobs: Jobs) -> pd.DataFrame:
    doubtful = fit.table.index[fit.where(lambda status: status.undetermined)]
    doubtful = [] if fit.method == "hierarchical" else doubtful  # posterior means are not optima
    members: dict[Ridge, list[Hashable]] = defaultdict(list)
    for subject, own in fit.for_people(_ridges, jobs, "", dict.fromkeys(doubtful, ())).items():
        for ridge in own:
            members[ridge].append(subject)
    if fit.joint:
        unidentified = (
            cell
            for cell in fit.joint.places
            if fit.joint.estimate(cell, 0.95).status == NOT_IDENTIFIED
        )
        if names := tuple(dict.fromkeys(name for name, _ in unidentified)):
            members[Ridge(names, "population", len(names))] = list(fit.estimates.index)

    expected = cache(lambda: _with_additions(fit, next(iter(members.values()))[0]))
    rows = [
        (", ".join(ridge.parameters), len(people), str(ridge), _remedy(fit, ridge, expected()))
        for ridge, people in sorted(members.items(), key=lambda item: -len(item[1]))
    ]
    return pd.DataFrame(rows, columns=["parameters", "people", "trouble", "remedy"])


def _ridges(problem: Problem, estimate: Array) -> list[Ridge]:
    point = problem.space.locate(estimate[None])
    return ridges(problem, Optimum(point[0], problem.objective_at(point)[0]))


def typical_people(
    fit: FittedModel, subject: Hashable, count: int
) -> dict[str, tuple[pd.DataFrame, dict[str, float]]]:
    """The median person on one subject's schedule, as it is ("") and with each addition.

    For each: so many simulated people, and their parameters.
    """
    rows, found = fit.trials[fit.trials["subject"] == subject], {}
    known = {**fit.estimates.median().dropna(), **fit.settings.fix}
    scales, targets = fit.dataset.bind(subject).scales, fit.options["targets"]
    for name, schedule in {"": rows, **additions(rows)}.items():
        try:
            model = Dataset(fit.model, schedule, targets=targets).model
            typical = zip(model.parameters.items(), typical_values(model, scales), strict=True)
            params = {
                k: known.get(k, v) for (k, p), v in typical if k in known or p.default is None
            }
            people = simulate(fit.model, vouch_for(schedule), params, count, targets=targets)
            found[name] = people, params
        except InputError:  # not every model can take every addition
            continue
    return found


def _with_additions(fit: FittedModel, subject: Hashable) -> dict[str, FisherInformation]:
    found = {}
    for name, (person, params) in typical_people(fit, subject, 1).items():
        with suppress(InputError):
            dataset = Dataset(fit.model, person, targets=fit.options["targets"])
            if name != "probes":  # only probes bring responses of their own
                dataset = dataset.scoring(tuple(r for r in dataset.responses if r in fit.responses))
            dataset.require_responses()
            found[name] = FisherInformation(
                dataset, params, fit.settings, 48, mse=fit.table["mse"].median()
            )
    return found


def _remedy(fit: FittedModel, ridge: Ridge, expected: dict[str, FisherInformation]) -> str:
    if ridge.kind == "scale" and fit.method == "lsq":
        return (
            "Means cannot show the size of the noise. Fit trials by method ml, or fix one of these."
        )
    errors = pd.Series(
        {k: e.mean_standard_error(ridge.parameters, ridge.directions) for k, e in expected.items()}
    )
    gains = (1 - errors / errors.get("", np.nan)).nlargest(2)
    gains = gains[gains > WORTHWHILE]
    if gains.empty:
        return "No usual addition to the schedule would help. Fix one, or use a simpler model."
    first, *others = (f"{name} ({gain:.0%})" for name, gain in gains.items())
    return f"Narrowed most by adding {first}{''.join(f', then {other}' for other in others)}."
