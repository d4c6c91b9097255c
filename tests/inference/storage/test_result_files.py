import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import rebound, simulated

import reafference as rf


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.table, second.table, check_exact=True)
    pd.testing.assert_frame_equal(first.trials, second.trials, check_exact=True)
    for name in "model", "settings", "separated", "observations", "exact":
        assert getattr(first, name) == getattr(second, name)


@pytest.mark.parametrize("names", [[7, 3], ["007", "<script>é"]])
def test_a_fit_comes_back_whole(names, tmp_path):
    trials = simulated("mle", rebound(probe_every=8), subjects=2)
    trials = trials.assign(
        subject=np.repeat(names, len(trials) // 2),
        speed=np.resize([np.inf, np.nan, 0.1], len(trials)),
        note=np.resize(["a", None], len(trials)),
        day=pd.Timestamp("2020-02-03"),
        count=pd.array(np.resize([1, None], len(trials)), "Int64"),
    )
    trials.attrs = {"preparation": ["Nothing was done."]}
    fit = rf.fit("mle", trials, fix={"bias": 0}, bounds={"learning": (0, 0.5)}, targets="separate")
    rf.save(fit, tmp_path / "fit.json")
    loaded = rf.load(tmp_path / "fit.json")
    assert_same(fit, loaded)
    assert loaded.trials.attrs == trials.attrs
    assert loaded.states().equals(fit.states())


def test_an_analysis_comes_back_with_its_trials_stored_once(tmp_path):
    analysis = rf.analyse(simulated("two-state", subjects=2), ["one-state", "two-state"])
    rf.save(analysis, tmp_path / "result.json")
    for pair in zip(analysis.fits, rf.load(tmp_path / "result.json").fits, strict=True):
        assert_same(*pair)
    assert len(json.loads((tmp_path / "result.json").read_text())["trials"]) == 1


def test_a_user_s_model_is_named_and_never_run_from_the_file(tmp_path):
    @rf.learner("one-state", states={"x": rf.State("")}, parameters={"rate": rf.rate("")})
    def own(state, p, trial, noise):
        return {"x": state.x - p.rate * trial.reach(state.x)[1]}

    fit = rf.fit(own, simulated("one-state"))
    rf.save(fit, tmp_path / "fit.json")
    bare = rf.load(tmp_path / "fit.json")
    assert bare.table.equals(fit.table)
    assert len(rf.compare([bare, fit])) == 2
    with pytest.raises(rf.InputError, match=r"models=\[your_model\]"):
        bare.states()
    assert_same(fit, rf.load(tmp_path / "fit.json", models=[own]))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "em"}, {"method": "hierarchical", "draws": 50}, {"share": "retention"}],
    ids=str,
)
def test_intervals_are_the_same_after_loading(options, tmp_path):
    fit = rf.fit("one-state", simulated("one-state", subjects=3, state_sd=0.05), **options)
    rf.save(fit, tmp_path / "fit.json")
    loaded = rf.load(tmp_path / "fit.json")
    assert loaded.intervals().equals(fit.intervals())
    assert loaded.population().equals(fit.population())


def test_a_model_without_its_equations_keeps_its_means_within_their_limits(tmp_path):
    fit = rf.fit(replace(rf.MODELS["one-state"], name="own"), simulated("one-state", subjects=2))
    rf.save(fit, tmp_path / "fit.json")
    assert (fit.population()["low"] == 0).any()
    assert rf.load(tmp_path / "fit.json").population().equals(fit.population())


def test_settings_may_be_numpy_s_numbers(tmp_path):
    options = {"fix": {"bias": np.float32(0.5)}, "bounds": {"learning": np.array([0, 1])}}
    fit = rf.fit("one-state", simulated("one-state"), effort=np.int64(2), **options)
    rf.save(fit, tmp_path / "fit.json")
    assert_same(fit, rf.load(tmp_path / "fit.json"))


def test_saving_replaces_only_a_result_or_an_empty_file(tmp_path):
    fit, path = rf.fit("one-state", simulated("one-state")), tmp_path / "fit.json"
    path.touch()
    rf.save(fit, path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2))
    rf.save(fit, path)
    path.write_text('{"format": "my notes"}')
    with pytest.raises(rf.InputError, match="would be lost"):
        rf.save(fit, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"format": "my notes"}']


def test_a_stored_version_1_result_opens_and_still_means_the_same():
    analysis = rf.load(Path(__file__).with_name("simulated_result_v1.json"))
    assert [fit.model.name for fit in analysis.fits] == ["mle", "one-state", "mle"]
    for fit in analysis.fits:
        again = rf.loglik(fit.model, fit.trials, fit.table, responses=fit.responses)
        assert list(again) == pytest.approx(list(fit.table["loglik"]), abs=1e-8)
    assert (
        len(rf.compare([analysis["one-state"], rf.fit("two-state", analysis.fits[0].trials)])) == 2
    )


def test_a_result_of_version_2_opens_whole():
    """Its people are simulated. The numbers here are from the release that wrote it."""
    pooled, shared, means = rf.load(Path(__file__).with_name("simulated_result_v2.json")).fits
    assert pooled.depends_on == {"learning": "half"}
    contrasts = pooled.contrasts().query("parameter == 'learning'")
    assert list(contrasts["p"]) == pytest.approx([0.61329713, 0.78906758])
    assert len(pooled.intervals()) == pooled.estimates.size
    population = shared.population().set_index("parameter")
    assert population.at["retention", "low"] == pytest.approx(0.94064344)
    again = rf.loglik(shared.model, shared.trials, shared.table)
    assert list(again) == pytest.approx(list(shared.table["loglik"]), abs=1e-8)
    assert list(means.table.index) == ["young", "old"]
    assert set(means.population()["people"]) == {3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,trial", "not a reafference result"),
        ("[1, 2]", "not a reafference result"),
        ('{"format": "reafference result", "version": 1}', "damaged"),
        ('{"format": "reafference result", "version": 99}', "Upgrade"),
    ],
)
def test_other_files_are_refused_plainly(text, message, tmp_path):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(rf.InputError, match=message):
        rf.load(tmp_path / "result.json")
