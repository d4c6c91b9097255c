from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from studies import localisation

import reafference as rf

SENSES = {"visual_sd": 2.0, "auditory_sd": 3.0}


def study(rule, response, people, conflict=4, **params):
    plan = localisation(900, conflict=conflict, places=(-4, -2, 0, 2, 4)).assign(asked=response)
    return rf.simulate(rule, plan, SENSES | params, subjects=people)


@pytest.mark.parametrize("response", ["report", "right"])
def test_optimal_people_are_rejected_about_as_often_as_promised(response):
    tests = rf.optimality(study("minimum-variance", response, 100))
    assert 0.02 < (tests["p"] < 0.05).mean() < 0.09
    for quantity, truth in ("variance", 36 / 13), ("weight of visual", 9 / 13):
        own = tests[tests["quantity"] == quantity]
        for side in "predicted", "observed":
            assert own[side].median() == pytest.approx(
                truth, rel=0.05 if response == "report" else 0.1
            )
            assert ((own[f"{side}_low"] < truth) & (truth < own[f"{side}_high"])).mean() > 0.88


def test_the_other_rules_fail_it():
    stochastic = rf.optimality(study("stochastic", "report", 5, conflict=0)).set_index("quantity")
    assert (stochastic.loc["variance", "p"] < 0.01).all()
    assert stochastic.loc["weight of visual", "observed"].isna().all()
    weights = rf.optimality(study("competitive", "report", 5)).query(
        "quantity == 'weight of visual'"
    )
    assert (weights["p"] < 0.001).all()
    assert weights["observed"].mean() == pytest.approx(1, abs=0.03)


def test_known_pointing_noise_is_taken_out():
    trials = study("minimum-variance", "report", 80, report_sd=2)
    plain, corrected = (
        rf.optimality(trials, report_sd=sd).query("quantity == 'variance'") for sd in (0, 2)
    )
    assert (plain["observed"] / plain["predicted"]).median() > 1.25
    assert (corrected["observed"] / corrected["predicted"]).median() == pytest.approx(1, abs=0.08)


def test_thresholds_match_psychometric_functions_that_share_a_lapse_rate():
    trials = study("minimum-variance", "right", 1, conflict=0, lapse=0.05)
    place = trials["cue_visual"].fillna(trials["cue_auditory"])
    kind = trials["cue_visual"].isna() + 2 * trials["cue_auditory"].isna()

    def cost(p):
        sds, biases, lapse = p[:3], p[3:6], p[6]
        right = lapse / 2 + (1 - lapse) * norm.cdf(place, biases[kind], sds[kind])
        return (lapse / 0.05) ** 2 / 2 - np.log(np.where(trials["right"], right, 1 - right)).sum()

    both, *alone = (
        minimize(
            cost, [2, 2, 2, 0, 0, 0, 0.02], bounds=[(1, 5)] * 3 + [(-2, 2)] * 3 + [(1e-4, 0.3)]
        ).x[:3]
        ** 2
    )
    found = rf.optimality(trials).iloc[0]
    assert found["observed"] == pytest.approx(both, rel=0.01)
    assert found["predicted"] == pytest.approx(np.prod(alone) / sum(alone), rel=0.01)


@pytest.mark.parametrize("response", ["report", "right"])
def test_lapses_do_not_make_optimal_people_fail_it(response):
    plan = localisation(1500, conflict=2, places=(-12, -3, -1, 1, 3, 12)).assign(asked=response)
    trials = rf.simulate("minimum-variance", plan, SENSES | {"lapse": 0.06}, subjects=50)
    tests = rf.optimality(trials).query("quantity == 'variance'")
    assert (tests["p"] < 0.05).mean() <= 0.12
    for side in "observed", "predicted":
        assert tests[side].median() == pytest.approx(36 / 13, rel=0.1)


def test_it_can_be_run_at_each_azimuth():
    plan = localisation(6000, conflict=0, places=(0, 30))
    trials = rf.simulate("minimum-variance", plan, SENSES | {"visual_growth": 0.2})
    trials["azimuth"] = trials["cue_visual"].fillna(trials["cue_auditory"])
    weights = rf.optimality(trials, by="azimuth").query("quantity == 'weight of visual'")
    assert weights.set_index("azimuth")["predicted"].to_dict() == pytest.approx(
        {0: 9 / 13, 30: 9 / 49}, abs=0.04
    )


def test_without_single_cue_trials_it_says_what_is_needed():
    with pytest.raises(rf.InputError, match="those cues alone"):
        rf.optimality(
            study("competitive", "report", 1).dropna(subset=["cue_visual", "cue_auditory"])
        )


def test_real_people_fail_it_at_high_coherence(shared):
    """Drugowitsch et al. (2014). Without lapses, person a's combined SD at 0.7 is 4.27."""
    trials = rf.read(Path(__file__).parents[1] / "trials/studies/drugowitsch2014.toml")
    tests = rf.optimality(trials).query("quantity == 'variance' and condition.str.contains('0.7')")
    assert 3.8 < np.sqrt(tests["observed"].iloc[0]) < 4.27
    assert (tests["observed"] > tests["predicted"]).sum() == 7
    assert (tests["p"] < 0.05).sum() >= 5
