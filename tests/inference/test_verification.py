"""A fit computes nothing with a model that is no longer the one fitted."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import localisation, simulated

import reafference as rf
from reafference.spec.observer import observer

TRIALS = simulated("one-state", rf.schedule(rf.block(80, rotation=30), targets=[0, 90]), subjects=4)
TRIALS["half"] = TRIALS["trial"] > 40
REFUSAL = "no longer the one that was fitted"


def own(gain=1.0, scatter=1.0, rate="learning", **more):
    parameters = {rate: rf.rate(""), "state_sd": rf.sd(""), **more}

    @rf.learner("own", states={"x": rf.State("")}, parameters=parameters)
    def step(state, p, trial, noise):
        _, cursor = trial.reach(command=state.x)
        x = 0.97 * state.x - gain * p[rate] * trial.seen * cursor + sum(p[name] for name in more)
        return {"x": x + noise(scatter * p.state_sd)}

    return step


@pytest.fixture
def reopen(tmp_path):
    def reopen(fit, *models):
        rf.save(fit, tmp_path / "fit.json")
        return rf.load(tmp_path / "fit.json", models)

    return reopen


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "lsq"},
        {"method": "lsq", "average": "cycle"},
        {"method": "lsq", "average": "group"},
        {"method": "hierarchical", "draws": 50},
        {"share": "learning"},
        {"vary": {"learning": "half"}},
        {"fix": {"learning": 0.2}, "targets": "separate"},
        {"targets": "generalise"},
    ],
    ids=str,
)
def test_every_kind_of_fit_knows_its_model_from_one_that_is_slightly_changed(options, reopen):
    fit = rf.fit(own(), TRIALS, **options)
    assert reopen(fit, own()).predict().equals(fit.predict())
    changes = [own(gain=1.01), own(rate="speed"), own(drift=rf.offset(""))]
    for changed in changes + [own(scatter=1.1)] * (fit.method != "lsq"):
        loaded = reopen(fit, changed)
        with pytest.raises(rf.InputError, match=REFUSAL):
            loaded.predict()
        assert loaded.table.equals(fit.table)
        assert rf.compare([loaded]).equals(rf.compare([fit]))
        if fit.settings.average != "group":  # which refits
            assert loaded.population().equals(fit.population())
            assert loaded.contrasts().equals(fit.contrasts())


def test_nothing_that_needs_equations_is_computed(reopen, tmp_path):
    fit = rf.fit(own(), TRIALS)
    loaded = reopen(fit, own(gain=0.3))
    for use in (
        loaded.states,
        loaded.intervals,
        loaded.checks,
        loaded.identifiability,
        loaded.of([2]).predict,
        lambda: rf.compare([loaded], held_out=True),
        lambda: rf.figure(loaded),
        lambda: rf.write(loaded, tmp_path / "out"),
        lambda: rf.recover(loaded),
        lambda: rf.design(own(gain=0.3), TRIALS, tmp_path / "fit.json"),
    ):
        with pytest.raises(rf.InputError, match=f"{REFUSAL}.*log-likelihood is.*Fit it again"):
            use()
    for passed_on in loaded, reopen(fit), reopen(fit, own(rate="speed")):
        found = reopen(passed_on, own()).of([1]).intervals()
        assert found.equals(fit.of([1]).intervals())


def test_a_change_that_only_one_persons_trials_show_is_found(reopen):
    trials = TRIALS.assign(rotation=TRIALS["rotation"].mask(TRIALS["subject"] == 3, 90))

    def capped(most):
        @rf.learner("capped", states={"x": rf.State("")}, parameters={"rate": rf.rate("")})
        def step(state, p, trial, noise):
            return {"x": state.x - p.rate * np.minimum(trial.reach(state.x)[1], most)}

        return step

    loaded = reopen(rf.fit(capped(200), trials, fix={"rate": 0.1, "bias": 0}), capped(60))
    with pytest.raises(rf.InputError, match="subject 3's"):
        loaded.predict()


def test_a_parameter_that_is_held_where_it_does_nothing_is_no_change(reopen):
    fit = rf.fit(own(), TRIALS).of([1])
    loaded = reopen(fit, own(drift=rf.offset("").but(default=0.0, held=True)))
    pd.testing.assert_frame_equal(loaded.predict(), fit.predict())
    pd.testing.assert_frame_equal(loaded.intervals(), fit.intervals(), rtol=1e-3, atol=1e-4)


def test_an_edit_after_a_first_use_is_found_and_can_be_undone(reopen):
    constants = {"gain": 1.0}

    @rf.learner("edited", states={"x": rf.State("")}, parameters={"rate": rf.rate("")})
    def step(state, p, trial, noise):
        return {"x": state.x - constants["gain"] * p.rate * trial.reach(state.x)[1]}

    fresh = rf.fit(step, TRIALS)
    for fit in fresh, reopen(fresh, step):
        before = fit.predict()
        constants["gain"] = 2.0
        with pytest.raises(rf.InputError, match=REFUSAL):
            fit.intervals()
        constants["gain"] = 1.0
        assert fit.predict().equals(before)


def test_an_observer_whose_rule_changes_in_a_later_release_is_refused(
    reopen, monkeypatch, tmp_path
):
    params = {"visual_sd": 2, "auditory_sd": 6}
    fit = rf.fit("minimum-variance", rf.simulate("minimum-variance", localisation(200), params))
    assert reopen(fit).predict().equals(fit.predict())

    def averaging(x, variances, one_of):
        """Equal weights."""
        return sum(x) / len(x)

    with monkeypatch.context() as later:
        later.setitem(rf.MODELS, "minimum-variance", observer("minimum-variance")(averaging))
        with pytest.raises(rf.InputError, match=f"{REFUSAL}.*release of reafference"):
            rf.load(tmp_path / "fit.json").predict()
    other_kind = reopen(fit, replace(own(), name="minimum-variance"))
    assert other_kind.table.equals(fit.table)
    with pytest.raises(rf.InputError, match=REFUSAL):
        other_kind.predict()


@pytest.mark.parametrize("version", [1, 2])
def test_results_of_earlier_releases_are_checked_too(version):
    path = Path(__file__).parent / f"storage/simulated_result_v{version}.json"
    for fit in rf.load(path).fits:
        assert len(fit.predict())
    changed = [replace(rf.MODELS["two-state"], name=name) for name in ("mle", "one-state")]
    for fit in rf.load(path, changed).fits:
        with pytest.raises(rf.InputError, match=REFUSAL):
            fit.predict()


def test_an_earlier_hierarchical_result_notices_a_change_in_noise_alone():
    def noisier(intended, p, trial, noise):
        return intended + noise(1.5 * p.motor_sd)

    plain = rf.MODELS["one-state"]
    noise = rf.ResponseNoise(noisier)
    declared = {"states": plain.states, "parameters": plain.parameters, "noise": noise}
    changed = rf.learner("one-state", **declared)(plain.task.step)
    path = Path(__file__).parent / "storage/simulated_result_v2.json"
    assert len(rf.load(path).fits[0].predict())
    with pytest.raises(rf.InputError, match="typical person's log-likelihood"):
        rf.load(path, [changed]).fits[0].predict()
