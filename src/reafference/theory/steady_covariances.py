"""The steady state of a learner's own Kalman filter: solutions of algebraic Riccati equations."""

from collections.abc import Sequence

import numpy as np

from reafference.spec.values import Number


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


def periodic_covariance(a: Number, visits: Sequence[Number], Q: Number, R: Number) -> Number:
    """The same P, in numbers, where H goes round `visits` for ever, at the start of a round.

    `a` may hold a retention for each state, and Q and R may be stacks of matrices.

    This is a doubling algorithm. Any stretch of trials maps P to  N + F P (I + J P)^-1 F'.  Joining
    a round to itself doubles its length, so a few joins reach even a retention near 1.
    """
    n, a = Q.shape[-1], np.reshape(a, (-1, 1))
    F, J, N = np.eye(n), np.zeros_like(Q), np.zeros_like(Q)
    for H in visits:
        precision, HF = np.linalg.inv(H @ N @ H.T + R), H @ F
        K = N @ H.T @ precision
        F, J, N = a * (F - K @ HF), J + HF.mT @ precision @ HF, a * a.T * (N - K @ (H @ N)) + Q
    for _ in range(40):
        if np.abs(F).max() < 1e-8:
            break
        through = np.linalg.solve(np.eye(n) + N @ J, np.concatenate([F, N @ F.mT], -1))
        F, J, N = F @ through[..., :n], J + F.mT @ J @ through[..., :n], N + F @ through[..., n:]
    return (N + N.mT) / 2


def reduced(a: Number, drift: Number, count: int) -> tuple[Number, Number]:
    """Retentions and drift variances of `count` processes whose sum is most like the sum of these.

    This is model order reduction by projection. The sum's autocovariance at lag t is
    s' diag(a)^t s, where s holds the stationary SDs. Keeping the leading singular vectors of
    diag(a)^t s, over lags from part of a trial to weeks, preserves it.
    """
    s = np.sqrt(drift / (1 - a**2))
    kept = np.linalg.svd(s[:, None] * a[:, None] ** np.geomspace(0.2, 3e4, 200))[0][:, :count]
    retentions, modes = np.linalg.eigh(kept.T * a @ kept)
    return retentions, (s @ kept @ modes) ** 2 * (1 - retentions**2)
