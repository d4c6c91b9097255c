"""Sequential quadratic programming (SLSQP) within bounds.

It keeps a full Hessian, and so needs fewer steps here than L-BFGS. SciPy's version spends longer in
Python on each step than a likelihood takes, so NLopt's is used wherever it is installed. NLopt has
no wheels for the newest Python.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
from scipy.optimize import Bounds, minimize

from reafference.engine.protocol import Array

BY_NLOPT = find_spec("nlopt") is not None
if BY_NLOPT:
    import nlopt

# The objective at a point. Its gradient goes into the second array, unless that is empty.
Evaluate = Callable[[Array, Array], float]


def maximise(evaluate: Evaluate, start: Array, upper: Array, tolerance: float) -> None:
    """Between 0 and `upper`. `evaluate` keeps the best point, and may raise StopIteration."""
    with suppress(StopIteration):
        (_by_nlopt if BY_NLOPT else _by_scipy)(evaluate, start, upper, tolerance)


def _by_nlopt(evaluate: Evaluate, start: Array, upper: Array, tolerance: float) -> None:
    optimiser = nlopt.opt(nlopt.LD_SLSQP, len(start))
    optimiser.set_max_objective(evaluate)
    optimiser.set_lower_bounds(0)
    optimiser.set_upper_bounds(upper)
    optimiser.set_ftol_abs(tolerance)
    optimiser.set_maxeval(600)
    with suppress(nlopt.RoundoffLimited, nlopt.runtime_error):
        optimiser.optimize(start)


def _by_scipy(evaluate: Evaluate, start: Array, upper: Array, tolerance: float) -> None:
    def negated(x: Array) -> tuple[float, Array]:
        gradient = np.empty(len(x))
        return -evaluate(x, gradient), -gradient

    options = {"ftol": tolerance, "maxiter": 200}
    minimize(negated, start, jac=True, method="SLSQP", bounds=Bounds(0, upper), options=options)
