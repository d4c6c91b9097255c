"""Linear algebra on a small matrix for each person, as [row, column, person].

With people along the last axis, the compiler works on several at once.
"""

from typing import Any

import numpy as np

from reafference.engine.protocol import Array
from reafference.machine_code import jit

OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}


def times(a: Array, b: Array) -> Array:
    """a @ b, where `b` is a matrix or a vector [row, person]."""
    return _product(a, b, False) if b.ndim == 3 else _product(a, b[:, None], False)[:, 0]


def transposed_times(a: Array, b: Array) -> Array:
    """a.T @ b"""
    return _product(a, b, True) if b.ndim == 3 else _product(a, b[:, None], True)[:, 0]


def outer(a: Array, b: Array) -> Array:
    return a[:, None] * b


def transposed(a: Array) -> Array:
    return np.ascontiguousarray(a.swapaxes(0, 1))


@jit(**OPTIONS)
def _product(a: Any, b: Any, transpose: bool) -> Any:
    size, columns, people = b.shape
    out = np.zeros((size, columns, people))
    for i in range(size):
        for k in range(size):
            left = a[k, i] if transpose else a[i, k]
            for j in range(columns):
                for n in range(people):
                    out[i, j, n] += left[n] * b[k, j, n]
    return out


@jit(**OPTIONS)
def inverse_cholesky(b: Any) -> Any:
    """The lower triangular W for which W.T @ W is the inverse of `b`."""
    size, _, people = b.shape
    root, inverse = b.copy(), np.zeros(b.shape)
    for j in range(size):
        for k in range(j):
            for i in range(j, size):
                for n in range(people):
                    root[i, j, n] -= root[i, k, n] * root[j, k, n]
        for n in range(people):
            inverse[j, j, n] = 1 / np.sqrt(root[j, j, n])
        for i in range(j, size):
            for n in range(people):
                root[i, j, n] *= inverse[j, j, n]
        for i in range(j):
            for k in range(i, j):
                for n in range(people):
                    inverse[j, i, n] -= inverse[j, j, n] * root[j, k, n] * inverse[k, i, n]
    return inverse
