"""The Kalman smoother: hidden states given all the responses, later ones included."""

from typing import Any

import numpy as np

from reafference.machine_code import jit


@jit()
def backward_pass(score: Any, information: Any, jacobian: Any) -> tuple[Any, Any]:
    """What each event and all later ones say about the state that enters it.

    This is the modified Bryson-Frazier smoother. It inverts no covariance, so states without noise
    and known starts need no special care. Scores are [event, state], and the rest are
    [event, state, state].
    """
    score, information = score.copy(), information.copy()
    for event in range(len(score) - 2, -1, -1):
        back = jacobian[event].T
        score[event] += back @ score[event + 1]
        information[event] += back @ information[event + 1] @ jacobian[event]
    return score, information


def posterior_update(covariance: Any, score: Any, information: Any) -> tuple[Any, Any]:
    """The shift in a Gaussian's mean, and its new covariance, given a score and an information."""
    posterior = covariance - covariance @ information @ covariance
    return np.einsum("eij,ej->ei", covariance, score), (posterior + posterior.mT) / 2
