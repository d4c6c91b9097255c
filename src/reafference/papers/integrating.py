"""Ghahramani, Wolpert & Jordan (1997), sections 2.2, 2.4 and 3: how cues are combined."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase
from numpy.typing import ArrayLike

import reafference as rf
from reafference.papers.claims import Claim, Experiment, near
from reafference.report.figures.panels import Panel, Section, legend

RULES = "minimum-variance", "competitive", "stochastic"
AZIMUTHS = np.linspace(-30, 30, 9)
# Calibrated: the authors print no variances, only that both grow away from straight ahead, and
# that vision's weight is about 0.9 and greatest there.
SENSES = {"visual_sd": 1.0, "visual_growth": 0.04, "auditory_sd": 3.4, "auditory_growth": 0.085}


def reports(rule: str, params: dict[str, float], **cues: float) -> pd.Series:
    """Many responses to one combined stimulus."""
    plan = pd.DataFrame({f"cue_{name}": position for name, position in cues.items()}, range(40_000))
    return rf.simulate(rule, plan, params)["report"]


def variance_ratio(rule: str, sds: dict[str, float]) -> float:
    """The simulated variance, over the minimum of eq. 7."""
    params = {f"{name}_sd": sd for name, sd in sds.items()}
    least = 1 / sum(sd**-2 for sd in sds.values())
    return reports(rule, params, **dict.fromkeys(sds, 0.0)).var() / least


def modes(responses: pd.Series) -> int:
    """Separate runs of well-filled bins in a histogram."""
    counts, _ = np.histogram(responses, 40)
    filled = counts > 0.01 * counts.max()
    return int(np.sum(filled & np.diff(filled, prepend=False)))


def by_azimuth() -> pd.DataFrame:
    """The variance of each kind of trial under each rule, and the predicted weight of vision."""
    both = pd.DataFrame({"cue_visual": AZIMUTHS, "cue_auditory": AZIMUTHS})

    def variance(rule: str, plan: pd.DataFrame) -> ArrayLike:
        return rf.predict(rule, plan, SENSES).query("response == 'report'")["sd"].to_numpy() ** 2

    variances = {
        "visual": variance(RULES[0], both.assign(cue_auditory=np.nan)),
        "auditory": variance(RULES[0], both.assign(cue_visual=np.nan)),
        **{rule: variance(rule, both) for rule in RULES},
    }
    table = pd.DataFrame(variances, AZIMUTHS)
    return table.assign(weight=rf.fuse([0, 0], table[["visual", "auditory"]]).weights[:, 0])


def run() -> Experiment:
    two, three = {"visual": 1.0, "auditory": 3.0}, {"visual": 1.0, "auditory": 3.0, "touch": 2.0}
    conflict = {
        rule: reports(rule, {"visual_sd": 1, "auditory_sd": 2}, visual=15, auditory=0)
        for rule in RULES
    }
    peaks = {rule: modes(responses) for rule, responses in conflict.items()}
    table = by_azimuth()
    weight = table["weight"]
    agreeing = reports("stochastic", {"visual_sd": 1, "auditory_sd": 3}, visual=0, auditory=0)
    stochastic, capture = agreeing.var(), conflict["competitive"].mean() / 15
    claims = [
        near(
            "Three weighted cues reach the minimum variance (eq. 7), as a ratio",
            1,
            variance_ratio(RULES[0], three),
            0.03,
        ),
        near(
            "With two cues, the stochastic rule has twice the minimum variance",
            2,
            variance_ratio(RULES[2], two),
            0.1,
        ),
        near(
            "With three cues, the stochastic rule has three times the minimum variance",
            3,
            variance_ratio(RULES[2], three),
            0.15,
        ),
        Claim(
            "Responses to conflicting cues are bimodal under the stochastic rule alone",
            "2 modes, against 1 and 1",
            "{stochastic} modes, against {minimum-variance} and {competitive}".format_map(peaks),
            list(peaks.values()) == [1, 1, 2],
        ),
        near("The competitive rule gives complete visual capture", 1, capture, 0.01),
        Claim(
            "The stochastic rule has over twice the visual variance, at a visual weight of 0.9",
            "more than 2 times",
            f"{stochastic:.2f} times; exactly 2 times 0.9",
            bool(stochastic > 2),
            "paper is wrong",
        ),
        near("Vision's minimum-variance weight", 0.9, weight.mean(), 0.02, "calibrated"),
        Claim(
            "Vision dominates most straight ahead (Figure 2b)",
            "greatest at 0°",
            f"{weight.max():.2f} at {weight.idxmax():g}°, {weight.min():.2f} at the sides",
            bool(weight.idxmax() == 0),
            "calibrated",
        ),
    ]
    figure = Section(
        "Figure 2: variance and weight across azimuth",
        "With calibrated variances. Combined trials lie at or just below vision alone under the "
        "minimum-variance and competitive rules, and well above it under the stochastic rule. The "
        "last panel shows simulated responses to a light at 15° and a sound at 0°.",
        [
            Panel("Variance by azimuth", partial(_variances, table), 3),
            Panel("Weight of vision", partial(_weight, weight), 3),
            Panel("Responses to conflicting cues", partial(_conflict, conflict), 3),
        ],
    )
    return Experiment("Ghahramani et al.: integration", claims, {"figure2": figure})


def _variances(table: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    for rule in RULES:
        axes.plot(table[rule], label=f"both: {rule}")
    for cue, marker in ("visual", "s"), ("auditory", "o"):
        axes.plot(table[cue], marker, color="black", mfc="none", markersize=4, label=f"{cue} alone")
    axes.set(title="a) variance", xlabel="azimuth (°)", ylabel="variance (°²)")
    legend(figure)


def _weight(weight: pd.Series, figure: FigureBase) -> None:
    axes = figure.subplots()
    axes.plot(weight, "o-", markersize=4)
    axes.set(title="b) optimal weight of vision", xlabel="azimuth (°)", ylim=(0.8, 1))


def _conflict(responses: dict[str, pd.Series], figure: FigureBase) -> None:
    axes = figure.subplots()
    for rule, values in responses.items():
        density, edges = np.histogram(values, np.arange(-8, 20, 0.4), density=True)
        axes.stairs(density, edges, label=rule, linewidth=1.3)
    axes.set(title="cues in conflict", xlabel="response (°)", ylabel="density")
    legend(figure)
