"""An absurd or degenerate fit is not `ok`. Everyone here is simulated."""

import numpy as np
import pandas as pd
import pytest
from studies import localisation

import reafference as rf

SENSES = {"visual_sd": 2.0, "auditory_sd": 3.0}
PLAN = localisation(600, places=(-10, -5, 0, 5, 10))


def status(trials, model="minimum-variance", **options):
    return rf.fit(model, trials, jobs=1, **options).table["status"].item()


@pytest.mark.parametrize(
    ("name", "sane", "absurd"),
    [("auditory_bias", 4, 25), ("visual_gain", 0.7, 4), ("lapse", 0.1, 0.4)],
)
@pytest.mark.parametrize("unit", [1, 0.001])
def test_an_estimate_out_of_proportion_is_named_in_any_unit(name, sane, absurd, unit):
    for value, expected in (sane, "ok"), (absurd, f"implausible: {name}"):
        trials = rf.simulate("minimum-variance", PLAN, SENSES | {"lapse": 0.03, name: value})
        trials[trials.filter(regex="^(cue|report)").columns] *= unit
        assert status(trials, free=name, fix={"report_sd": 0}) == expected


def test_a_large_bias_that_only_offsets_a_gain_is_plausible():
    truth = SENSES | {"lapse": 0.03, "visual_gain": 0.6, "visual_bias": 80}
    plan = localisation(600, places=(190, 200, 210))
    trials = rf.simulate("minimum-variance", plan, truth)
    assert "implausible" not in status(trials, free=["visual_gain", "visual_bias"])


def test_simultaneity_that_needs_a_huge_bias_or_no_common_cause_is_not_ok():
    plan = pd.DataFrame({"cue_visual": 0.0, "cue_auditory": np.tile(range(-300, 301, 50), 40)})
    known = {"visual_sd": 30, "auditory_sd": 60, "prior_sd": 2e4, "lapse": 0.01}
    for truth, fixed, absurd in [
        ({"auditory_bias": 380, "p_common": 0.5}, "p_common", "auditory_bias"),
        ({"auditory_bias": 0, "p_common": 0.004}, "auditory_bias", "p_common"),
    ]:
        trials = rf.simulate("causal-averaging", plan.assign(asked="same"), known | truth)
        fix = known | {fixed: truth[fixed]}
        found = status(trials, "causal-averaging", fix=fix, bounds={absurd: (0, 2 * truth[absurd])})
        assert found == f"implausible: {absurd}"


def test_responses_that_ignore_the_stimuli_are_said_to():
    trials = rf.simulate("minimum-variance", PLAN.assign(asked="right"), SENSES)
    assert "no better than the mean" not in status(trials)
    trials["right"] = np.random.default_rng(0).permutation(trials["right"])
    assert "no better than the mean" in status(trials)
