"""Reports of localisation and of the arm."""

import numpy as np
import pandas as pd
import pytest
from studies import localisation

import reafference as rf
from reafference.report.figures.arm_errors import smooth
from reafference.report.figures.figure_sections import FAMILIES

SENSES = {"visual_sd": 2.0, "auditory_sd": 4.0, "report_sd": 1.0}


def sections(folder):
    text = (folder / "report.html").read_text(encoding="utf-8")
    return [part.partition('"')[0] for part in text.split('<section id="')[1:]], text


@pytest.mark.parametrize(
    ("asked", "method", "expected"),
    [
        (
            "report",
            "ml",
            ["accuracy", "variance", "capture", "optimality", "parameters", "residuals"],
        ),
        ("right", "ml", ["accuracy", "capture", "optimality", "parameters", "checks"]),
        ("report", "lsq", ["accuracy", "capture", "optimality", "parameters", "residuals"]),
    ],
)
def test_localisation_gets_its_own_figures(asked, method, expected, tmp_path):
    plan = localisation(600, places=(-4, 0, 4), conflict=4)
    plan = plan.assign(asked=asked, reliability_visual=np.resize(["<b>", "$x_"], 600))
    trials = rf.simulate("minimum-variance", plan, SENSES, subjects=2)
    analysis = rf.analyse(trials, "minimum-variance", tmp_path, method=method)
    found, text = sections(tmp_path)
    assert found[0] == "capture"
    assert {"contrasts", *expected} <= set(found)
    assert ("variance" in found) == ("variance" in expected)
    assert "<b>" not in text
    assert rf.load(tmp_path / "result.json").fits[0].predict().equals(analysis.fits[0].predict())


def test_the_slope_of_capture_is_the_visual_weight():
    fit = rf.fit("minimum-variance", rf.simulate("minimum-variance", localisation(1500), SENSES))
    for line in rf.figure(fit, "capture").axes[0].lines:
        assert np.polyfit(*line.get_data(), 1)[0] == pytest.approx(0.8, abs=0.03)


def test_recalibration_shows_adaptation_and_the_maps(tmp_path):
    plan = localisation(300, places=(0, 10), conflict=0)
    plan["cue_visual"] += 10 * plan["cue_auditory"].notna()
    trials = rf.simulate("weighted-delta", plan, SENSES | {"learning": 0.05, "width": 10})
    analysis = rf.analyse(trials, ["weighted-delta", "minimum-variance"], tmp_path)
    assert {"adaptation", "states"} < set(sections(tmp_path)[0])
    assert analysis.comparison["model"][0] == "weighted-delta"
    sound = rf.figure(analysis, "adaptation").axes[0].lines[0].get_ydata()
    assert sound[-1] - sound[0] > 3


def test_the_arm_shows_smooth_bias_and_variance(tmp_path):
    plan = pd.DataFrame({"duration": np.linspace(0.5, 3, 150), "force": np.resize([1.3, 1.9], 150)})
    trials = rf.simulate("arm-observer", plan, rf.preset("arm-observer", "calibrated"), subjects=2)
    analysis = rf.analyse(trials, "arm-observer", tmp_path)
    assert sections(tmp_path)[0][:4] == ["bias", "verdict", "fit", "variance"]
    assert rf.figure(analysis, "bias").axes[0].get_ylabel() == "bias (cm)"


def test_pooled_figures_take_people_from_all_through_the_table_and_say_so(monkeypatch, tmp_path):
    monkeypatch.setitem(FAMILIES, "arm", (FAMILIES["arm"][0], 2))
    plan = pd.DataFrame({"duration": np.linspace(0.5, 3, 60), "force": 0.0})
    trials = rf.simulate("arm-observer", plan, rf.preset("arm-observer", "calibrated"), subjects=3)
    analysis = rf.analyse(trials, "arm-observer", tmp_path, intervals="none")
    assert "draw on 2 people from all through the table" in sections(tmp_path)[1]
    assert [axes.get_title("left") for axes in rf.figure(analysis, "people").axes] == ["1", "3"]
    variance = rf.figure(analysis, "variance").axes[0].lines[-1].get_ydata()
    expected = analysis.fits[0].predict()["sd"][trials["subject"] != 2] ** 2
    assert variance.mean() == pytest.approx(expected.mean(), rel=0.02)


def test_a_smooth_curve_s_error_is_its_scatter_over_repeats():
    random, x = np.random.default_rng(0), np.linspace(0, 3, 600)
    curves = [smooth(x, np.sin(x) + random.normal(0, 1, 600)) for _ in range(150)]
    means = np.array([curve["mean"] for curve in curves])
    assert means.mean(0) == pytest.approx(np.sin(curves[0].index), abs=0.05)
    assert means.std(0) == pytest.approx(np.mean([curve["error"] for curve in curves], 0), rel=0.2)
