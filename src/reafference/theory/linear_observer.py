"""The Kalman observer of Ghahramani, Wolpert & Jordan (1997), for any linear system.

x(t+1) = A x + B u + w,   w ~ N(0, Q)                  (eq. 8)
y      = C x + v,         v ~ N(0, R)                  (eq. 9)
e(t+1) = A e + B u + K(t) (y - C e)                    (eq. 10, with e the estimate)
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import block_diag

from reafference.errors import InputError, check_names, check_seed

Array = NDArray[Any]


class Errors(NamedTuple):
    """Of the estimate less the state: bias[time, state] and covariance[time, state, state]."""

    bias: Array
    covariance: Array


class Runs(NamedTuple):
    """Each is [repeat, time, ...]. There is one measurement fewer than there are states."""

    states: Array
    measurements: Array
    estimates: Array


class LinearObserver:
    """A linear system in discrete time, and the Kalman filter that observes it.

    The state follows x(t+1) = A x + B u + w and is measured as y = C x + v, with Gaussian noises w
    and v. These are eqs. 8 to 10 of Ghahramani, Wolpert & Jordan (1997). Results run from time 0 to
    after the last control.

    Args:
        A: The dynamics, as [state, state].
        B: The effect of the controls, as [state, control].
        C: What is measured, as [measurement, state].
        Q: The covariance of the process noise w.
        R: The covariance of the measurement noise v.
        internal: Any of "A", "B", "C", "Q" and "R" that the observer believes to be otherwise. By
            default its internal model is right.
        start: The mean of the first state, and the first estimate; by default 0.
        uncertainty: The covariance of the first state; by default 0.
    """

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        C: ArrayLike,
        Q: ArrayLike,
        R: ArrayLike,
        *,
        internal: Mapping[str, ArrayLike] | None = None,
        start: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
    ) -> None:
        n, m = len(np.atleast_2d(A)), len(np.atleast_2d(C))
        k = max(1, np.size(B) // n)
        shapes = {"A": (n, n), "B": (n, k), "C": (m, n), "Q": (n, n), "R": (m, m)}
        check_names("matrix", internal or {}, shapes)
        given = dict(zip(shapes, (A, B, C, Q, R), strict=True))
        self.world = [_matrix(name, given[name], shape) for name, shape in shapes.items()]
        given |= internal or {}
        self.internal = [_matrix(name, given[name], shape) for name, shape in shapes.items()]
        self.start = _matrix("start", np.zeros(n) if start is None else start, (n, 1))[:, 0]
        spread = np.zeros((n, n)) if uncertainty is None else uncertainty
        self.uncertainty = _matrix("uncertainty", spread, (n, n))

    def gains(self, steps: int) -> Array:
        """The Kalman gains, which are optimal if the internal model is right.

        Args:
            steps: The number of time steps.

        Returns:
            K, as [time, state, measurement].
        """
        (A, _, C, Q, R), P = self.internal, self.uncertainty
        gains = np.empty((steps, *C.T.shape))
        for t in range(steps):
            K = gains[t] = A @ P @ C.T @ np.linalg.pinv(C @ P @ C.T + R, hermitian=True)
            P = (A - K @ C) @ P @ (A - K @ C).T + K @ R @ K.T + Q
        return gains

    def estimate(self, controls: ArrayLike, measurements: ArrayLike) -> Array:
        """Run the observer on given measurements.

        Args:
            controls: The control u at each step, as [time, control].
            measurements: The measurement y at each step, as [..., time, measurement].

        Returns:
            The estimates, as [..., time, state]. Each uses the measurements before its time.
        """
        (A, B, C, _, _), u = self.internal, self._controls(controls)
        y = np.asarray(measurements, float)
        y = y[:, None] if y.ndim == 1 else y
        if y.shape[-2:] != (len(u), len(C)):
            raise InputError(f"Measurements must end in shape {len(u), len(C)}, not {y.shape}.")
        estimates = [np.broadcast_to(self.start, (*y.shape[:-2], len(A)))]
        for t, K in enumerate(self.gains(len(u))):
            e = estimates[-1]
            estimates.append(e @ A.T + B @ u[t] + (y[..., t, :] - e @ C.T) @ K.T)
        return np.stack(estimates, -2)

    def simulate(self, controls: ArrayLike, repeats: int = 1, seed: int | None = 0) -> Runs:
        """Run the system and its observer with fresh noise.

        Args:
            controls: The control u at each step, as [time, control].
            repeats: The number of independent runs; by default 1.
            seed: The seed of the random numbers; by default 0. With None, each call differs.

        Returns:
            A named tuple of `states`, `measurements` and `estimates`, each [repeat, time, ...].
            There is one measurement fewer than there are states.
        """
        check_seed(seed)
        (A, B, C, Q, R), u = self.world, self._controls(controls)
        random = np.random.default_rng(seed)

        def noise(covariance: Array, *size: int) -> Array:
            return random.multivariate_normal(np.zeros(len(covariance)), covariance, size)

        states = [self.start + noise(self.uncertainty, repeats)]
        for control, w in zip(u, noise(Q, len(u), repeats), strict=True):
            states.append(states[-1] @ A.T + B @ control + w)
        x = np.stack(states, 1)
        y = x[:, :-1] @ C.T + noise(R, repeats, len(u))
        return Runs(x, y, self.estimate(u, y))

    def errors(self, controls: ArrayLike) -> Errors:
        """The mean and covariance of the estimate less the state, exactly and without simulation.

        Args:
            controls: The control u at each step, as [time, control].

        Returns:
            A named tuple of the `bias`, as [time, state], and the `covariance`, as [time, state,
            state].
        """
        (A, B, C, Q, R), (A_, B_, C_, _, _) = self.world, self.internal
        u, none = self._controls(controls), np.zeros_like(A)
        means, covariances = [np.tile(self.start, 2)], [block_diag(self.uncertainty, none)]
        for control, K in zip(u, self.gains(len(u)), strict=True):
            both = np.block([[A, none], [K @ C, A_ - K @ C_]])
            means.append(both @ means[-1] + np.vstack([B, B_]) @ control)
            covariances.append(both @ covariances[-1] @ both.T + block_diag(Q, K @ R @ K.T))
        less = np.hstack([-np.eye(len(A)), np.eye(len(A))])
        return Errors(np.array(means) @ less.T, less @ np.array(covariances) @ less.T)

    def _controls(self, controls: ArrayLike) -> Array:
        return _matrix("controls", controls, (len(np.atleast_1d(controls)), self.world[1].shape[1]))


def _matrix(name: str, given: ArrayLike, shape: tuple[int, int]) -> Array:
    matrix = np.asarray(given, float)
    if matrix.ndim < 2 and 1 in shape and matrix.size == max(shape):
        matrix = matrix.reshape(shape)
    if matrix.shape != shape or not np.isfinite(matrix).all():
        raise InputError(
            f"{name} must be finite and of shape {shape}; it has shape {matrix.shape}."
        )
    if name in ("Q", "R", "uncertainty"):
        lowest = np.linalg.eigvalsh(matrix).min()
        if not np.allclose(matrix, matrix.T) or lowest < -1e-12 * np.abs(matrix).max():
            raise InputError(f"{name} must be symmetric, with no negative variance.")
    return matrix
