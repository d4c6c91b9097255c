"""Ruling models out by simulation, comparing them as one population, and the default models."""

import numpy as np
import pandas as pd
import pytest
from people import TYPICAL
from scipy import stats
from studies import localisation, rebound, simulated, usual

import reafference as rf
from reafference.inference.comparison import cross_fitting
from reafference.inference.comparison.verdict import LEVEL, worst_test
from reafference.report.text.prose import summary
from reafference.trials.questions import schedules_differ

CORE = ["bayesian", "mle", "one-state", "two-state"]


def out(analysis):
    return set(analysis.comparison.query("ruled_out")["model"])


def test_a_model_that_cannot_make_the_data_is_ruled_out():
    analysis = rf.analyse(simulated("two-state", subjects=12), ["one-state", "two-state"], jobs=1)
    assert (out(analysis), analysis.best) == ({"one-state"}, "two-state")
    assert analysis.comparison["ruled_out"].dtype == bool
    assert summary(analysis)[0].startswith("The two-state model explains the reaches better")


def test_a_model_is_not_ruled_out_by_one_that_mimics_it():
    """On reaches alone `mle` imitates `bayesian` with fewer parameters, so BIC prefers it."""
    analysis = rf.analyse(simulated("bayesian", subjects=12), ["mle", "bayesian"], jobs=1)
    assert analysis.comparison["model"][0] == "mle"
    assert (out(analysis), analysis.best) == (set(), None)
    said = summary(analysis)[0]
    assert said.startswith("The reaches do not clearly separate mle from bayesian")
    assert "Adding probes would help" in said


def test_a_leader_can_be_ruled_out_in_favour_of_a_runner_up():
    """A second process that is too weak to pay BIC's penalty is still plain across people."""
    weak = {"fast_learning": 0.12, "fast_retention": 0.9, "slow_learning": 0.004}
    trials = simulated("two-state", subjects=24, **weak)
    analysis = rf.analyse(trials, ["one-state", "two-state"], jobs=1)
    assert analysis.comparison["model"][0] == "one-state"
    assert (out(analysis), analysis.best) == ({"one-state"}, "two-state")


def test_the_noise_that_a_richer_model_absorbs_does_not_rule_it_out():
    """Replicates of people fitted with a needless parameter favour that parameter.

    For a bias, each person's likelihood ratio is chi-square with 1 degree of freedom, and their
    replicate's has mean 2.
    """
    trials = simulated(
        "one-state", rf.schedule(rf.block(60)), subjects=128, bias=0, learning=0, state_sd=0
    )
    still = {"retention": 1, "learning": 0, "state_sd": 0}
    free, fixed = (
        rf.fit("one-state", trials, fix=still | more, jobs=1) for more in ({}, {"bias": 0})
    )
    plain, corrected = (cross_fitting.cross_fit(free, fixed, level, 1) for level in (0, 0.025))
    assert plain.expected - plain.observed == pytest.approx(1, abs=0.7)
    assert plain.p < 0.025 < corrected.p


@pytest.mark.parametrize(("people", "repeats"), [(12, 1), (4, 3), (1, 12)])
def test_the_paired_test_is_calibrated_for_any_number_of_people(people, repeats):
    random = np.random.default_rng(0)
    draws = random.normal(size=(2000, repeats + 1, people)) + random.normal(0, 5, (2000, 1, people))
    p = [cross_fitting._paired(real, np.array(copies), np.array(copies)) for real, *copies in draws]
    assert stats.kstest(p, "uniform").pvalue > 0.001
    if repeats == 1:
        assert p[0] == pytest.approx(stats.ttest_rel(*draws[0], alternative="less").pvalue)


def test_the_comparison_on_most_responses_decides_and_comes_first():
    trials = simulated("bayesian", rebound(probe_every=4), subjects=12)
    analysis = rf.analyse(trials, ["one-state", "mle", "bayesian"], jobs=1)
    assert analysis.best == "bayesian"
    assert summary(analysis)[0].startswith("The bayesian model explains the reaches and probes")


def test_what_cannot_be_simulated_rules_nothing_out():
    trials = simulated("two-state", subjects=3)
    for models, options in (["one-state", "two-state"], {"method": "lsq"}), ("one-state", {}):
        analysis = rf.analyse(trials, models, jobs=1, **options)
        assert (out(analysis), analysis.best) == (set(), None)


def clamped(sizes, people):
    """Saturating learners, each of whom meets one size of clamp."""
    values = rf.preset("pea", "zhang2024") | {"motor_sd": 3, "state_sd": 0.3, "bias": 0}
    plans = [
        rf.schedule(rf.block(10), rf.block(70, clamp=size * (-1) ** who)).assign(
            subject=f"{size} {who}", group=size
        )
        for size in sizes
        for who in range(people)
    ]
    return rf.simulate("pea", pd.concat(plans), values)


def test_groups_with_different_schedules_are_compared_as_one_population(tmp_path):
    analysis = rf.analyse(clamped([3, 15, 60], 5), ["one-state", "pea"], jobs=1)
    assert (out(analysis), analysis.best) == ({"one-state"}, "pea")
    headline = summary(analysis)[len(analysis.warnings)]
    assert "compared as one population, since the groups had different" in headline
    assert "pea predicts a person left out better" in headline
    assert analysis["pea"].method == "ml"
    assert set(analysis.table["group"]) == {3, 15, 60}
    rf.save(analysis, tmp_path / "result.json")
    stored = rf.load(tmp_path / "result.json")
    assert stored.why_pooled == analysis.why_pooled
    pd.testing.assert_frame_equal(stored.populations[1].table, analysis.populations[1].table)


def test_which_schedules_differ():
    assert schedules_differ(clamped([3, 15], 3))
    assert schedules_differ(clamped([3, 15], 3).drop(columns="group"))
    assert not schedules_differ(clamped([15], 8).assign(group=lambda t: t["subject"] > "15 3"))
    random = np.random.default_rng(0)
    drawn = pd.DataFrame(
        {"subject": np.repeat(range(12), 80), "rotation": random.choice([-4, 0, 4], 960)}
    )
    assert not schedules_differ(rf.read(drawn.assign(group=drawn["subject"] % 2)))


def test_short_sessions_are_compared_as_one_population():
    trials = simulated(
        "one-state", rf.schedule(rf.block(10), rf.block(30, rotation=30)), subjects=6
    )
    models = ["one-state", "two-state"]
    assert "few trials" in rf.analyse(trials, models, jobs=1).why_pooled
    assert not rf.analyse(trials, models, population=False, jobs=1).populations


def test_default_models_follow_the_design():
    assert usual(simulated("one-state")) == CORE
    assert usual(rf.read(rf.schedule(rf.block(5), rf.block(60, rotation=(0, 30))))) == CORE
    assert usual(clamped([3, 15], 1)) == [*CORE, "relevance", "premo", "pea"]
    assert usual(simulated("one-state").assign(aim_report=1.0)) == [*CORE, "two-state-aim"]
    senses = {"visual_sd": 2, "auditory_sd": 6}
    brief = rf.simulate("minimum-variance", localisation(200), senses)
    sustained = brief.assign(
        cue_visual=brief["cue_auditory"]
        .add(10)
        .fillna(brief["cue_visual"])
        .where(brief["cue_visual"].notna())
    )
    assert set(usual(sustained)) - set(usual(brief)) == {
        "delta", "weighted-delta", "variance-weighted-delta", "stochastic-delta",
    }  # fmt: skip


def test_an_arm_experiment_of_the_published_size_does_not_name_sensing_alone():
    random = np.random.default_rng(0)
    plan = pd.DataFrame(
        {"duration": random.uniform(0.5, 3.1, 300), "force": np.resize([1.3, 1.5, 1.9], 300)}
    )
    trials = rf.simulate("arm-observer", plan, rf.preset("arm-observer", "calibrated"), subjects=8)
    fits = {model: rf.fit(model, trials, jobs=1) for model in ("arm-observer", "sensing-alone")}
    assert fits["sensing-alone"].table["bic"].sum() < fits["arm-observer"].table["bic"].sum()
    # A model is named only once every rival is ruled out, so this one test decides.
    assert worst_test("arm-observer", fits, ["sensing-alone"], 1, 1)["p"] >= LEVEL


@pytest.mark.parametrize("mode", ["gain", "mirror"])
def test_an_own_learner_may_take_the_feedback_that_it_models(mode):
    parameters = {
        k: rf.MODELS["one-state"].parameters[k] for k in ("retention", "learning", "state_sd")
    }

    @rf.learner(mode, states={"x": rf.State("adaptation")}, parameters=parameters)
    def own(state, p, trial, noise):
        hand, _ = trial.reach(state.x)
        cursor = trial.gain * hand if mode == "gain" else (1 - 2 * trial.mirror) * hand
        return {"x": p.retention * state.x - p.learning * cursor + noise(p.state_sd)}

    plain = simulated("one-state", rf.schedule(rf.block(40)))
    changed = plain.assign(fb_mode=mode, gain=-1.0)
    values = TYPICAL["one-state"]
    expected = rf.loglik(own, plain.assign(gain=np.nan), values).item()
    assert expected == pytest.approx(rf.loglik("one-state", plain, values).item())
    state, by_hand = 0, 0
    for hand in changed["hand_angle"] - values["bias"]:
        by_hand += stats.norm.logpdf(hand, state, values["motor_sd"])
        state = values["retention"] * state + values["learning"] * hand
    assert rf.loglik(own, changed, values | {"state_sd": 0}).item() == pytest.approx(by_hand)
    with pytest.raises(rf.InputError, match=f"cannot represent '{mode}'"):
        rf.loglik("one-state", changed, values)
