"""One person's fit, as a row of the table."""

from typing import Any

import numpy as np

from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError
from reafference.inference.optimise.diagnosis import diagnose
from reafference.inference.optimise.em import expectation_maximisation
from reafference.inference.optimise.local_optimisation import FAR, Optimum
from reafference.inference.optimise.objective import Problem
from reafference.inference.settings import Settings
from reafference.inference.status import Status
from reafference.spec.model import Model

Row = dict[str, Any]


def fit_person(model: Model, settings: Settings, columns: Columns, separate: bool) -> Row:
    """Besides the table's columns, a row has what intervals and joint fits start from."""
    problem = Problem(model, settings, columns, separate)
    n, space = problem.squares.n, problem.space
    row: Row = {"n": n, "fingerprint": problem.fingerprint(), "exact": problem.bound.exact}
    if n <= len(space.free):
        return row | {"status": Status("too_few" if n else "empty")}

    try:
        return row | _optimised(problem)
    except InputError:
        raise
    except Exception as error:  # one person's failure must not cost the others
        return row | {"status": Status.of_error(error)}


def _optimised(problem: Problem) -> Row:
    method, space = problem.settings.method, problem.space
    best, *others = [expectation_maximisation(problem)] if method == "em" else problem.optima()
    values = space.values(best.point[None])[0]
    row = estimates(problem, values) | {"status": diagnose(problem, best)}
    if method == "ml":
        row["optima"] = near_best(problem, [best, *others])
    if method != "lsq":
        k = len(space.free)
        row |= criteria(float(problem.loglik(values[None])[0]), k, k * np.log(problem.squares.n))
    if np.isfinite(best.objective) and row["status"].outcome == "fitted":
        row["ranges"] = ranges_of(problem)
    return row


def ranges_of(problem: Problem) -> dict[str, tuple[float, float, float]]:
    """Each free parameter's bounds, and the size of its unit."""
    space = problem.space
    return {k: (*space.bounds[k], space.parameters[k].size(space.scales)) for k in space.free}


def near_best(problem: Problem, optima: list[Optimum]) -> Array:
    """[optimum, parameter], for the first optimum and those that are nearly as good."""
    near = optima[:1] + [
        optimum for optimum in optima[1:] if optimum.objective > optima[0].objective - FAR
    ]
    return problem.space.values(np.array([optimum.point for optimum in near]))


def estimates(problem: Problem, values: Array) -> Row:
    named = zip(problem.model.parameters, values.tolist(), strict=True)
    row = {name: value for name, value in named if name not in problem.uninformed}
    return row | {"mse": float(problem.squares.mse(values[None])[0])}


def criteria(loglik: float, parameters: float, bic_penalty: float) -> Row:
    return {"loglik": loglik, "aic": 2 * parameters - 2 * loglik, "bic": bic_penalty - 2 * loglik}
