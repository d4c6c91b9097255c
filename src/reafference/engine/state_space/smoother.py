"""Hidden states given the responses so far, and given all of them."""

from typing import Any

import numpy as np

from reafference.machine_code import jit


@jit()
def look_back(score: Any, information: Any, carry: Any) -> tuple[Any, Any]:
    """What each event and all later ones say about the state that enters it.

    This is the Bryson-Frazier recursion. It inverts no covariance, so states without noise and
    known starts need no special care. Scores are [event, state], the rest [event, state, state].
    """
    score, information = score.copy(), information.copy()
    for event in range(len(score) - 2, -1, -1):
        back = carry[event].T
        score[event] += back @ score[event + 1]
        information[event] += back @ information[event + 1] @ carry[event]
    return score, information


def informed(covariance: Any, score: Any, information: Any) -> tuple[Any, Any]:
    """How far such evidence moves a Gaussian's mean, and what covariance is left."""
    left = covariance - covariance @ information @ covariance
    return np.einsum("eij,ej->ei", covariance, score), (left + left.mT) / 2
