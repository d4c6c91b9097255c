"""Observers are classic unless more is asked for or demanded. Everyone here is simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import reafference as rf
from reafference.cli import app

SENSES = {"visual_sd": 2.0, "auditory_sd": 4.0, "report_sd": 1.0}
CLASSIC = {*SENSES, "lapse"}
RULES = ["minimum-variance", "stochastic"]


def schedule(trials=300, centre=0):
    random = np.random.default_rng(3)
    place, kind = centre + random.choice([-20.0, -8, 8, 20], trials), np.arange(trials) % 3
    conflict = random.choice([-8, 8], trials) * (kind == 2)
    return pd.DataFrame(
        {
            "cue_visual": np.where(kind == 1, np.nan, place + conflict),
            "cue_auditory": np.where(kind == 0, np.nan, place),
            "phase": np.arange(trials) * 2 // trials,
        }
    )


def people(subjects=4, **changes):
    return rf.simulate("minimum-variance", schedule(), SENSES | changes, subjects)


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ({}, []),
        ({"free": "none"}, []),
        ({"free": "gain"}, ["visual_gain", "auditory_gain"]),
        (
            {"free": ["gain", "visual_bias"], "fix": {"visual_gain": 1}},
            ["auditory_gain", "visual_bias"],
        ),
        ({"free": "auditory_pairing"}, ["auditory_pairing"]),
        ({"bounds": {"visual_growth": (0, 1)}}, ["visual_growth"]),
        ({"share": "auditory_gain"}, ["auditory_gain"]),
        ({"vary": {"auditory_bias": "phase"}}, ["auditory_bias[0]", "auditory_bias[1]"]),
    ],
)
def test_only_what_is_named_is_freed(options, more):
    fit = rf.fit("minimum-variance", people(2), jobs=1, **options)
    assert set(fit.estimates) == CLASSIC.union(more)
    assert rf.fit(fit.model, fit.trials, jobs=1, **fit.options).table.equals(fit.table)


def test_a_column_for_every_parameter_frees_none():
    fit = rf.fit("minimum-variance", people(1), vary="phase", jobs=1)
    again = rf.fit(fit.model, fit.trials, jobs=1, **fit.options)
    assert (
        set(fit.estimates) == set(again.estimates) == {f"{k}[{n}]" for k in CLASSIC for n in "01"}
    )


def test_mistakes_in_freeing_are_named():
    with pytest.raises(rf.InputError, match="Did you mean 'gain'"):
        rf.analyse(people(1), free="gains")
    with pytest.raises(rf.InputError, match="both fixed and freed"):
        rf.fit("stochastic", people(1), free="visual_gain", fix={"visual_gain": 1})


@pytest.mark.parametrize(
    ("truth", "needed"),
    [
        ({"lapse": 0.02}, set()),
        ({"auditory_gain": 0.75}, {"gain"}),
        ({"visual_bias": 2, "auditory_growth": 0.6}, {"bias", "growth"}),
    ],
)
def test_a_study_gets_what_it_needs_in_every_model(truth, needed, tmp_path):
    analysis = rf.analyse(people(**truth), RULES, jobs=1)
    rf.save(analysis, tmp_path / "result.json")
    loaded = rf.load(tmp_path / "result.json")
    for fit in *analysis.fits, *loaded.fits:
        assert set(fit.settings.demanded) == needed
        assert set(fit.estimates) == CLASSIC | {
            f"{c}_{k}" for c in ("visual", "auditory") for k in needed
        }
    assert ("the study demands" in repr(loaded)) == bool(needed)
    for name, value in truth.items():
        assert analysis[RULES[0]].estimates[name].mean() == pytest.approx(value, rel=0.2, abs=0.02)


def test_one_odd_person_does_not_decide_for_the_study():
    params = pd.DataFrame(SENSES | {"auditory_bias": [0, 0, 0, 0, 8]}, range(1, 6))
    trials = rf.simulate("minimum-variance", schedule(), params)
    assert not rf.analyse(trials, RULES, jobs=1).fits[0].settings.free


def test_the_priors_mean_is_free_only_if_0_is_not_amid_the_stimuli():
    for centre in 0, 100:
        alone = schedule(centre=centre).query("cue_visual.isna() or cue_auditory.isna()")
        truth = SENSES | {"prior_mean": centre, "prior_sd": 6}
        fit = rf.fit("causal-selection", rf.simulate("causal-selection", alone, truth), jobs=1)
        assert ("prior_mean" in fit.table) == bool(centre)
    assert fit.table["prior_mean"].item() == pytest.approx(100, abs=2)


def test_recovery_frees_what_the_truth_uses():
    recovery = rf.recover(RULES[0], schedule(), SENSES | {"auditory_gain": 0.8}, subjects=3, jobs=1)
    assert set(recovery.parameters["parameter"]) == CLASSIC | {"auditory_gain"}


@pytest.mark.parametrize(
    ("free", "printed", "written"),
    [
        ([], "because the study demands it: gain", "fall in BIC per participant: gain"),
        (
            ["--free", "none"],
            "Held as in the classic model: growth, bias, gain.",
            "The growth, bias and gain parameters were fixed",
        ),
        (
            ["--free", "visual_bias"],
            "Freed by the settings or the design: visual_bias.",
            "We also estimated visual_bias.",
        ),
    ],
)
def test_the_command_and_its_report_say_what_was_free(free, printed, written, tmp_path):
    people(2, auditory_gain=0.7).to_csv(tmp_path / "trials.csv", index=False)
    options = [
        "--model",
        RULES[0],
        "--out",
        str(tmp_path / "out"),
        "--jobs",
        "1",
        "--intervals",
        "none",
    ]
    done = CliRunner().invoke(app, ["fit", str(tmp_path / "trials.csv"), *options, *free])
    assert printed in " ".join(done.output.split())
    assert written in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_results_that_do_not_list_what_was_free_open_whole():
    """The numbers here are from 0.3.0, which wrote the file."""
    fits = rf.load(Path(__file__).parent / "storage/simulated_observers_v2.json").fits
    for fit in fits:
        assert {"visual_gain", "visual_bias", "visual_growth"} <= {*fit.options["free"]}
    for fit, interval, total in [
        (fits[0], [0.686372, 0.935718], 1535.32185),
        (fits[1], [0.708738, 0.870697], 1555.71633),
    ]:
        found = fit.intervals(jobs=1).query("parameter == 'auditory_gain'")
        assert list(found.iloc[0][["low", "high"]]) == pytest.approx(interval, abs=0.01)
        assert fit.predict()["predicted"].sum() == pytest.approx(total)


def test_a_contrast_frees_the_parameter_that_it_asks_about():
    params = pd.DataFrame(SENSES | {"auditory_gain": [0.7, 0.72, 0.68, 1, 1.02, 0.98]}, range(1, 7))
    trials = rf.simulate("minimum-variance", schedule(), params)
    trials["group"] = np.where(trials["subject"] > 3, "b", "a")
    found = rf.contrast("minimum-variance", trials, "auditory_gain", method="ml", jobs=1)
    assert found["difference"].abs().item() == pytest.approx(0.3, abs=0.08)


def test_an_interrupted_choice_of_extensions_resumes(tmp_path):
    trials, found = people(3, auditory_gain=0.7, visual_bias=2), []
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt), rf.resumable(tmp_path):
            found.append(rf.analyse(trials, RULES[0], jobs=1).fits[0].settings.demanded)
            raise KeyboardInterrupt
    assert found[0] == found[1] and set(found[0]) == {"gain", "bias"}
