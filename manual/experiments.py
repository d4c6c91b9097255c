"""Experiments that show a model's signature. Each simulates it, and returns curves to draw.

A result has a column for each curve. Its index and its columns are named for the two axes.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

import reafference as rf

Params = Mapping[str, float]
PEOPLE = 300
SIZES = 2, 4, 8, 12, 16, 24, 32, 48, 64, 95


def _mean(model: str, schedule: pd.DataFrame, params: Params) -> pd.DataFrame:
    """The schedule, with the mean of each response."""
    trials = rf.simulate(model, schedule, dict(params), subjects=PEOPLE)
    return trials.groupby("trial").mean(numeric_only=True).reset_index(drop=True)


def _curves(curves: Mapping[str, object], across: str, up: str) -> pd.DataFrame:
    return pd.DataFrame(curves).rename_axis(index=across, columns=up)


def rebound(model: str, params: Params) -> pd.DataFrame:
    """Reaches under a rotation of −30°, a brief reversal, and then a clamp at 0."""
    blocks = rf.block(20), rf.block(200, rotation=-30), rf.block(12, rotation=30)
    mean = _mean(model, rf.schedule(*blocks, rf.block(100, clamp=0)), params)
    curves = {"hand": mean["hand_angle"], "hand that would hit the target": -mean["rotation"]}
    return _curves(curves, "trial", "angle (°)")


def aiming(model: str, params: Params) -> pd.DataFrame:
    """Reaches and reported aims under a rotation of −30°."""
    mean = _mean(model, rf.schedule(rf.block(20), rf.block(200, rotation=-30)), params)
    return _curves({"hand": mean["hand_angle"], "aim": mean["aim_report"]}, "trial", "angle (°)")


def aftereffects(model: str, params: Params) -> pd.DataFrame:
    """Reaches and perceptual probes under a rotation of −30°, and then with true feedback."""
    phases = (10, 0), (60, -30), (40, 0)
    blocks = [rf.block(trials, rotation=turn, probe_every=1) for trials, turn in phases]
    mean = _mean(model, rf.schedule(*blocks), params)
    names = {
        "hand_angle": "hand",
        "hand_report": "felt − true hand",
        "visual_report": "seen − true",
    }
    curves = {label: mean[name].dropna().to_numpy() for name, label in names.items()}
    return _curves(curves, "reach", "angle (°)")


def savings(model: str, params: Params) -> pd.DataFrame:
    """Two exposures to a rotation of −30°, with 100 trials of washout between them."""
    exposure = rf.block(60, rotation=-30)
    hand = _mean(model, rf.schedule(exposure, rf.block(100), exposure), params)["hand_angle"]
    curves = {"first exposure": hand[:30].to_numpy(), "second exposure": hand[160:190].to_numpy()}
    return _curves(curves, "trial", "hand (°)")


def after_darkness(model: str, params: Params) -> pd.DataFrame:
    """Learning a rotation of −30° after 500 reaches with feedback, or as many without."""
    curves = {}
    for label, seen in ("after feedback", True), ("after none", False):
        schedule = rf.schedule(rf.block(500, feedback=seen), rf.block(40, rotation=-30))
        curves[label] = _mean(model, schedule, params)["hand_angle"].to_numpy()[-40:]
    return _curves(curves, "trial", "hand (°)")


def _by_clamp(model: str, params: Params, trials: int) -> pd.Series:
    """The hand after so many trials in a clamp, for each size of clamp."""
    steady, hands = {**params, "motor_sd": 0, "state_sd": 0}, {}
    for size in SIZES:
        schedule = rf.schedule(rf.block(trials + 1, clamp=-size))
        hands[size] = rf.simulate(model, schedule, steady)["hand_angle"].iloc[-1]
    return pd.Series(hands)


def single_errors(model: str, params: Params) -> pd.DataFrame:
    """The correction that follows one clamped error, without noise."""
    return _curves({"hand": _by_clamp(model, params, 1)}, "error (°)", "correction (°)")


def clamp_sizes(model: str, params: Params) -> pd.DataFrame:
    """The hand early and late in clamps of each size, without noise."""
    curves = {f"after {n} trials": _by_clamp(model, params, n) for n in (5, 300)}
    return _curves(curves, "clamp (°)", "hand (°)")


def precision(model: str, params: Params) -> pd.DataFrame:
    """The scatter of reports of one cue and of both, as vision blurs."""
    cues = pd.DataFrame({"cue_visual": [0, np.nan, 0], "cue_auditory": [np.nan, 0, 0]})
    scatter = {}
    for blur in np.arange(1.0, 9):
        trials = rf.simulate(model, cues, {**params, "visual_sd": blur}, subjects=10 * PEOPLE)
        scatter[blur] = trials[["report_visual", "report_auditory", "report"]].std()
    table = pd.DataFrame(scatter).T.set_axis(["vision", "hearing", "both"], axis=1)
    return _curves(table, "visual SD (°)", "SD of reports (°)")


def ventriloquism(model: str, params: Params) -> pd.DataFrame:
    """Where a sound straight ahead is heard, by the place of a flash that comes with it."""
    cues = pd.DataFrame({"cue_visual": np.arange(0.0, 36), "cue_auditory": 0.0})
    trials = rf.simulate(model, cues.assign(asked="report_auditory"), dict(params), 10 * PEOPLE)
    heard = trials.groupby("cue_visual")["report_auditory"]
    curves = {
        "mean": heard.mean(),
        "10th centile": heard.quantile(0.1),
        "90th centile": heard.quantile(0.9),
    }
    return _curves(curves, "flash (°)", "reported sound (°)")


def recalibration(model: str, params: Params) -> pd.DataFrame:
    """Each sense's error when tested alone, between pairs in which vision lies 15° to the right."""
    cues = {"cue_visual": [15, np.nan, 15], "cue_auditory": [np.nan, 0, 0]}
    mean = _mean(model, pd.concat([pd.DataFrame(cues)] * 60, ignore_index=True), params)
    errors = {"vision": mean["report_visual"] - 15, "hearing": mean["report_auditory"]}
    curves = {sense: error.dropna().to_numpy() for sense, error in errors.items()}
    return _curves(curves, "paired trials", "shift (°)")


def in_the_dark(model: str, params: Params) -> pd.DataFrame:
    """The bias and the SD of the felt hand after movements of each duration, driven by 1.5 N."""
    moves = pd.DataFrame({"duration": np.linspace(0.2, 3, 29), "force": 1.5})
    errors = rf.simulate(model, moves, dict(params), 20 * PEOPLE).groupby("duration")["error"]
    return _curves({"bias": errors.mean(), "SD": errors.std()}, "duration (s)", "error (cm)")
