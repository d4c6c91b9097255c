"""The errors of a continuous-time Kalman (Kalman-Bucy) filter, in closed form.

The Riccati equation's solution is P = Y / X, where [X; Y] obeys a linear equation. That is written
with decaying exponentials only (Vaughan 1969), so that long movements and sharp senses lose no
digits.
"""

import numpy as np

from reafference.spec.values import Number


def filter_errors(
    A: Number, B: Number, q: Number, r: Number, reversal: Number, duration: Number
) -> tuple[Number, Number]:
    """The bias and variance of the estimated position at `duration`, each [movement, set].

    A[set, 2, 2] and B[set, 2, 1] are the dynamics of position and velocity. Both are sensed, both
    have process noise q[set] and sensory noise r[set], and P starts at 0. The bias is for an error
    in the control of 1 until `reversal`, and of -1 after it.
    """
    speed = np.sqrt(q / r)[:, None, None] * np.eye(2)
    A, speed = np.broadcast_arrays(A, speed)
    rates, modes = np.linalg.eig(np.block([[-A.mT, speed], [speed, A]]).astype(complex))
    order = np.argsort(rates.real)
    rates = np.take_along_axis(rates, order, -1)
    modes = np.take_along_axis(modes, order[:, None], -1)
    falling, rising = modes[..., :2], modes[..., 2:]
    fall, rise = rates[:, :2, None], rates[:, None, 2:]
    mix = -np.linalg.solve(falling[:, 2:], rising[:, 2:])  # so that Y(0) = 0

    end, brake = duration[..., None, None], reversal[..., None, None]
    XY = rising + falling @ (mix * np.exp((fall - rise) * end))
    inverse = np.linalg.inv(XY[..., :2, :])
    P = (XY[..., 2:, :] @ inverse) * np.sqrt(q * r)[:, None, None]

    # An error made at time s has shrunk by X(end)'^-1 X(s)' at the end.
    def pushed_then_braked(rate: Number) -> Number:
        at_start, at_brake, at_end = (np.exp(rate * t - rise * end) for t in (0, brake, end))
        return (2 * at_brake - at_start - at_end) / rate

    X = rising[:, :2] * pushed_then_braked(rise) + falling[:, :2] @ (mix * pushed_then_braked(fall))
    return (B.mT @ X @ inverse)[..., 0, 0].real, P[..., 0, 0].real
