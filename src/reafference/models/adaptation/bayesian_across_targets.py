"""The Bayesian learner across target directions, which Haith & Vijayakumar list as future work.

Each disturbance is a function of direction, whose drift the learner believes to be correlated
between directions. The visual and proprioceptive disturbances are kinematic and share one width;
the motor disturbance is dynamic and has its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from reafference.models.adaptation import bayesian as one_target
from reafference.models.adaptation.bayesian import beliefs, infer
from reafference.models.adaptation.disturbances import reach_and_sense
from reafference.spec.generalisation import Targets, at, indicator, over_targets, width
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Learner, Step, Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.theory.steady_covariances import periodic_covariance


def across_targets(learner: Learner) -> Learner:
    return over_targets(
        learner,
        mapped,
        {
            "kinematic_width": width("how far visual and proprioceptive disturbances spread"),
            "dynamic_width": width("how far motor disturbances spread"),
        },
        "r holds each disturbance at every target, and H reads the target in use. Drift at two\n"
        "targets correlates by exp(-chord^2 / (2 width^2)), with a kinematic and a dynamic width.",
    )


def drift(p: Values, targets: Targets) -> Number:
    """Q. Distance is along the chord, because a Gaussian of the arc is not a valid correlation."""
    chords = 360 / np.pi * np.abs(np.sin(np.radians(np.subtract.outer(targets, targets)) / 2))
    chords = chords.round(10)  # so that equal separations are computed once
    kinematic = np.exp(-(chords**2) / (2 * p.kinematic_width**2))
    dynamic = np.exp(-(chords**2) / (2 * p.dynamic_width**2))
    none = np.zeros_like(chords)
    return np.block(
        [
            [p.visual_drift_sd**2 * kinematic, none, none],
            [none, p.proprio_drift_sd**2 * kinematic, none],
            [none, none, p.motor_drift_sd**2 * dynamic],
        ]
    )


def practised_uncertainty(targets: Targets, sets: Values) -> Number:
    """P after a lifetime of feedback at each target in turn, for each parameter set."""

    def one(p: Values) -> Number:
        H, _, R = beliefs(p)
        visits = [np.kron(H, here) for here in np.eye(len(targets))]
        return periodic_covariance(p.retention, visits, drift(p, targets), R)

    rows = zip(*sets.values(), strict=True)
    return np.array([one(SimpleNamespace(**dict(zip(sets, row, strict=True)))) for row in rows])


def mapped(learner: Learner, targets: Targets) -> tuple[Mapping[str, State], Step]:
    states = {name: replace(state, places=targets) for name, state in learner.states.items()}
    start = partial(practised_uncertainty, targets)
    states["P"] = replace(learner.states["P"], start=start, numerical=True)

    def step(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
        here = indicator(targets, trial)
        command, seen, felt = reach_and_sense(at(here, states, state), p, trial, noise)
        H, _, R = beliefs(p)
        r, z = np.concatenate([state.rv, state.rp, state.ru]), np.array([seen, felt]) - command
        r, P = infer(r, state.P, z, np.kron(H, here), drift(p, targets), R, p.retention, trial.seen)
        return dict(zip(["rv", "rp", "ru"], np.split(r, 3), strict=True), P=P)

    return states, step


bayesian = replace(one_target.bayesian, across_targets=across_targets)
