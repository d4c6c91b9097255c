"""Response noise is declared apart from the rule. Each engine scores it, or refuses it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import localisation

import reafference as rf
from reafference.models.arm import sensing_alone
from reafference.models.cues.integration import minimum_variance
from reafference.spec.arm_model import arm_model
from reafference.spec.observer import observer


def sometimes_wild(intended, p, trial, noise):
    usual, wild = noise.one_of([1 - p.wild, p.wild])
    return intended + noise(usual * p.motor_sd + wild * 5 * p.motor_sd)


HEAVY = rf.ResponseNoise(sometimes_wild, {"wild": rf.rate("share of wild reaches")})
DOUBLED = rf.ResponseNoise(
    lambda intended, p, trial, noise: intended + noise(2 * p.half_sd), {"half_sd": rf.sd("half")}
)
GROWING = replace(DOUBLED, scatter=lambda intended, p, trial, noise: intended + noise(intended))
ARM = pd.DataFrame({"duration": np.linspace(0.5, 2, 20), "force": 1.0})


def learner(noise):
    @rf.learner("own", states={"x": rf.State("x")}, parameters={"b": rf.rate("b")}, noise=noise)
    def step(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": state.x - p.b * cursor}

    return step


def test_a_learner_takes_heavy_tails():
    values = {"b": 0.2, "motor_sd": 2, "wild": 0.1, "bias": 0}
    trials = rf.simulate(learner(HEAVY), rf.schedule(rf.block(60, clamp=3)), values)
    errors = trials["hand_angle"] + 0.6 * np.arange(60)
    density = 0.9 * stats.norm.pdf(errors, 0, 2) + 0.1 * stats.norm.pdf(errors, 0, 10)
    assert rf.loglik(learner(HEAVY), trials, values)[1] == pytest.approx(np.log(density).sum())


def test_observers_and_the_arm_take_another_gaussian_noise():
    noise = replace(DOUBLED, parameters={"half_sd": rf.sd("half").but(unit=None)})
    senses = {"visual_sd": 2, "auditory_sd": 5}
    for own, usual, schedule, values in (
        (
            observer("own", noise=noise)(minimum_variance.rule),
            minimum_variance,
            localisation(30),
            senses,
        ),
        (arm_model("own", {}, noise)(sensing_alone.errors), sensing_alone, ARM, {}),
    ):
        trials = rf.simulate(usual, schedule, values | {"report_sd": 3})
        expected = rf.loglik(usual, trials, values | {"report_sd": 3})
        assert rf.loglik(own, trials, values | {"half_sd": 1.5})[1] == pytest.approx(expected[1])


def test_an_engine_refuses_a_noise_that_it_cannot_score():
    for noise in HEAVY, GROWING:
        with pytest.raises(rf.InputError, match="one Gaussian draw"):
            rf.simulate(arm_model("own", {}, noise)(sensing_alone.errors), ARM, {})
    with pytest.raises(rf.InputError, match="cannot allow for lapses"):
        rf.simulate(learner(replace(HEAVY, lapses=True)), rf.schedule(rf.block(5)), {})
