"""Least squares on the noiseless curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from reafference.engine.protocol import Array, Bound, Columns
from reafference.machine_code import jit


class LeastSquares:
    """The mean squared distance between a person's responses and the model's curve.

    With `by_cycle` the model still steps by trial; then it and the data are averaged over the same
    recorded trials of each cycle. A response in other units is scaled to the first one's.
    """

    def __init__(
        self, bound: Bound, responses: Sequence[str], columns: Columns, by_cycle: bool
    ) -> None:
        self._bound = bound
        self._cells = np.flatnonzero(~np.isnan(bound.observed))
        rows, kinds = np.divmod(self._cells, len(responses))
        sizes = np.array([bound.scales[response] for response in responses])
        self.size = sizes[kinds.min(initial=len(responses) - 1)]
        self._weights = self.size / sizes[kinds]
        self._observed = bound.observed.ravel()[self._cells]
        self._average, self.n = None, len(rows)
        if by_cycle:
            # In a table of group means, a trial counts as often as it was recorded.
            ones = np.ones(len(bound.observed))
            counts = np.stack([columns.get(f"{name}_count", ones) for name in responses], 1)
            counts = counts[rows, kinds]
            new_cycle = np.diff(columns["cycle"], prepend=np.nan) != 0
            new_cycle |= np.diff(columns.get("session", ones), prepend=np.nan) != 0
            labels, cell = np.unique(
                new_cycle.cumsum()[rows] * len(responses) + kinds, return_inverse=True
            )
            share = counts / np.bincount(cell, counts)[cell]
            self.n = len(labels)
            self._average = sparse.csr_array((share, (cell, range(len(rows)))), (self.n, len(rows)))

    def errors(self, parameters: Array) -> Array:
        """[observation, set]"""
        curves = self._bound.curve(parameters).reshape(self._bound.observed.size, -1)
        errors = _errors(curves, self._cells, self._observed, self._weights)
        return errors if self._average is None else self._average @ errors

    def mse(self, parameters: Array) -> Array:
        """[set]"""
        errors = self.errors(parameters)
        return np.einsum("cs,cs->s", errors, errors) / self.n

    def loglik(self, parameters: Array) -> Array:
        """The concentrated Gaussian log-likelihood, so that one optimiser serves both methods."""
        with np.errstate(all="ignore"):
            return gaussian_loglik(self.mse(parameters), self.n, self.size)


def gaussian_loglik(mse: Array, n: int, size: float) -> Array:
    """The log-likelihood of n Gaussian errors, up to a constant, kept finite for a perfect fit."""
    return np.fmax(-n / 2 * np.log(mse / size**2 + 1e-8), -np.inf)


@jit()
def _errors(curves: Any, cells: Any, observed: Any, weights: Any) -> Any:
    errors = np.empty((len(cells), curves.shape[1]))
    for i, cell in enumerate(cells):
        for k in range(curves.shape[1]):
            errors[i, k] = (curves[cell, k] - observed[i]) * weights[i]
    return errors
