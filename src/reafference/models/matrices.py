"""Linear algebra for a learner's own Kalman filter."""

from collections.abc import Sequence

import numpy as np

from reafference.models.model import Number


def determinant(M: Number) -> Number:
    """Of a 2 x 2 matrix."""
    return M[0, 0] * M[1, 1] - M[0, 1] * M[1, 0]


def inverse(M: Number) -> Number:
    """Of a 1 x 1 or 2 x 2 matrix."""
    if len(M) == 1:
        return 1 / M
    return np.array([[M[1, 1], -M[0, 1]], [-M[1, 0], M[0, 0]]]) * (1 / determinant(M))


def steady_covariance(a: Number, H: Number, Q: Number, R: Number) -> Number:
    """The P that solves P = a^2 (P - P H' (H P H' + R)^-1 H P) + Q, for two observations.

    A general Riccati solver would cost dozens of likelihoods. With one retention `a` there is a
    closed form: X = R^-1 H P H' shares its eigenvectors with M = R^-1 H Q H', and each of its
    eigenvalues solves the scalar problem x^2 + (1 - a^2 - m) x = m.
    """
    eye, loss = np.eye(2), 1 - a**2
    N = H @ Q @ H.T
    M = inverse(R) @ N
    half_trace, product = (M[0, 0] + M[1, 1]) / 2, determinant(N) / determinant(R)
    large = half_trace + np.sqrt(np.maximum(half_trace**2 - product, 0))
    small = product / np.maximum(large, 1e-300)  # the other root, without cancellation
    root_large, root_small = (np.sqrt((m - loss) ** 2 + 4 * m) for m in (large, small))

    # X is linear in M; this form of the slope holds for equal eigenvalues too.
    slope = (1 + (large + small - 2 * loss + 4) / (root_large + root_small)) / 2
    X = (small - loss + root_small) / 2 * eye + slope * (M - small * eye)

    shrink = inverse(X + eye)  # (H P H' + R)^-1 R
    PHt = Q @ H.T @ inverse(eye - a**2 * shrink)
    return (Q - a**2 * PHt @ shrink @ inverse(R) @ PHt.T) / loss


def periodic_covariance(a: float, visits: Sequence[Number], Q: Number, R: Number) -> Number:
    """The same P, in numbers, where H goes round `visits` for ever, at the start of a round.

    Any stretch of trials maps P to  N + F P (I + J P)^-1 F'.  Joining a round to itself doubles
    its length, so a few joins reach even a retention near 1.
    """
    eye = np.eye(len(Q))
    F, J, N = eye, 0 * eye, 0 * eye
    for H in visits:
        precision, HF = np.linalg.inv(H @ N @ H.T + R), H @ F
        K = N @ H.T @ precision
        F, J, N = a * (F - K @ HF), J + HF.T @ precision @ HF, a**2 * (N - K @ (H @ N)) + Q
    for _ in range(40):
        if np.abs(F).max() < 1e-8:
            break
        through = np.linalg.solve(eye + N @ J, np.hstack([F, N @ F.T]))
        F, J, N = (
            F @ through[:, : len(F)],
            J + F.T @ J @ through[:, : len(F)],
            N + F @ through[:, len(F) :],
        )
    return (N + N.T) / 2
