"""Ghahramani, Wolpert & Jordan (1997), sections 2.3, 2.4 and 3: sensory recalibration."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

import reafference as rf
from reafference.papers.claims import Claim, Experiment, near
from reafference.papers.integrating import AZIMUTHS, SENSES
from reafference.report.figures.panels import FAINT, Panel, Section, legend

SHIFT, RAMP = 15, (105, 140)
# Calibrated: the authors print no session length, width or rate. These give their 40%.
TRIALS, WIDTH = 432, 3
RATES = {"delta": 0.043, "weighted-delta": 0.048, "variance-weighted-delta": 0.0031}


def session(people: int) -> pd.DataFrame:
    """Lights, sounds and pairs, interleaved; then each cue alone at each azimuth, as a test.

    The light of a pair is displaced from its sound: to the right for half of the people.
    """
    random, plans = np.random.default_rng(0), []
    every = [(kind, azimuth) for kind in range(3) for azimuth in AZIMUTHS]
    for person in range(people):
        rounds = [random.permutation(every) for _ in range(TRIALS // len(every))]
        kind, azimuth = np.vstack([*rounds, every[: 2 * len(AZIMUTHS)]]).T
        side, trial = (-1) ** person, np.arange(len(kind)) + 1
        shift = side * np.interp(trial, RAMP, (0, SHIFT)) * (kind == 2)
        cues = {"cue_visual": np.where(kind == 1, np.nan, azimuth + shift)}
        cues |= {"cue_auditory": np.where(kind == 0, np.nan, azimuth)}
        columns = {"subject": person, "trial": trial, "side": side, "azimuth": azimuth}
        plans.append(pd.DataFrame(columns | cues))
    return pd.concat(plans, ignore_index=True)


def errors(rule: str, people: int, noise: bool) -> pd.DataFrame:
    params = SENSES | {"learning": RATES[rule], "width": WIDTH}
    trials = rf.simulate(rule, session(people), params, noise=noise)
    for cue in "visual", "auditory":
        trials[cue] = trials[f"report_{cue}"] - trials["azimuth"]
    return trials


def adaptation(rule: str) -> pd.DataFrame:
    """Each sense's final shift towards the other by azimuth, as a share of the discrepancy."""
    test = errors(rule, 24, noise=False).query(f"trial > {TRIALS}")
    # No displaced light fell on the two azimuths at the far side.
    visual = -test["visual"].where(test["azimuth"] * test["side"] >= AZIMUTHS[0] + SHIFT)
    shifts = pd.DataFrame({"auditory": test["auditory"], "visual": visual})
    return shifts.mul(test["side"] / SHIFT, axis=0).groupby(test["azimuth"]).mean()


def at_one_place(rule: str, rate: float, people: int = 1) -> pd.DataFrame:
    """Each sense's mean estimate over 400 pairings of a light at 15 and a sound at 0."""
    cues = {"cue_visual": [SHIFT, np.nan, SHIFT] * 400, "cue_auditory": [np.nan, 0, 0] * 400}
    params = {"visual_sd": 1, "auditory_sd": 3, "learning": rate, "width": 1}
    trials = rf.simulate(rule, pd.DataFrame(cues), params, subjects=people, noise=people > 1)
    return trials.groupby((trials["trial"] - 1) // 3)[["report_visual", "report_auditory"]].mean()


def _at_one_place() -> Iterator[Claim]:
    best = float(rf.fuse([SHIFT, 0], [1, 9]).estimate)

    def farthest(senses: pd.Series) -> float:
        return senses[(senses - best).abs().idxmax()]

    for rule, rate in ("weighted-delta", 0.05), ("variance-weighted-delta", 0.005):
        senses = at_one_place(rule, rate)
        drift = np.abs(rf.fuse(senses, [1, 9]).estimate - best).max()
        claim = f"At one place, the {rule} rule conserves the minimum-variance estimate: its drift"
        yield near(claim, 0, drift, 1e-6, unit="deg")
        claim = f"The {rule} rule takes both senses to the minimum-variance estimate"
        yield near(claim, best, farthest(senses.iloc[-1]), 0.01, unit="deg")
    wandering = at_one_place("stochastic-delta", 0.05, people=400).iloc[-50:].mean()
    claim = "The stochastic rule takes both senses to the minimum-variance estimate in the mean"
    yield near(claim, best, farthest(wandering), 0.4, unit="deg")


def _across_azimuth(shifts: dict[str, pd.DataFrame]) -> Iterator[Claim]:
    moved = shifts["delta"]["visual"].abs().max()
    yield near("Under the competitive rule, vision does not adapt", 0, moved, 1e-9)
    heard, seen = shifts["variance-weighted-delta"][["auditory", "visual"]].mean()
    claim = "Audition adapts by this share of the shift (Figure 3)"
    yield near(claim, 0.4, heard, 0.05, "calibrated")
    claim = "Vision adapts by this share of what audition does"
    yield near(claim, 0.1, seen / heard, 0.04, "calibrated")
    for rule, pattern, low, high in (
        ("delta", "the same everywhere", 0.985, 1.015),
        ("weighted-delta", "greatest straight ahead", 1.015, np.inf),
        ("variance-weighted-delta", "least straight ahead", 0, 0.985),
    ):
        # The outermost azimuths have neighbours on one side only.
        ratio = shifts[rule]["auditory"][0] / shifts[rule]["auditory"][AZIMUTHS[[1, -2]]].mean()
        claim = f"Auditory adaptation under the {rule} rule (Figure 4)"
        computed = f"{ratio:.3f} times that at 22.5°"
        yield Claim(claim, pattern, computed, bool(low < ratio < high), "calibrated")


def run() -> Experiment:
    shifts = {rule: adaptation(rule) for rule in RATES}
    simulated = errors("variance-weighted-delta", 24, noise=True).query(f"trial <= {TRIALS}")
    course = Section(
        "Figure 3: adaptation over the session",
        "Mean error and its standard error on single-cue trials, in 24 simulated people who follow "
        "the variance-weighted delta rule with calibrated values. The shift grows to 15° in the "
        "shaded trials.",
        [
            Panel(f"{cue} adaptation", partial(_course, simulated, cue), 2.9)
            for cue in ("visual", "auditory")
        ],
    )
    patterns = Section(
        "Figure 4: auditory adaptation across azimuth",
        "The three rules at the end of the same session, without noise. The real participants "
        "adapted least straight ahead, as only the variance-weighted rule does. The weighted rules "
        "conserve the minimum-variance estimate exactly only at one place.",
        [Panel("Adaptation by azimuth", partial(_patterns, shifts), 3)],
    )
    claims = [*_at_one_place(), *_across_azimuth(shifts)]
    return Experiment(
        "Ghahramani et al.: recalibration", claims, {"figure3": course, "figure4": patterns}
    )


def _course(trials: pd.DataFrame, cue: str, figure: FigureBase) -> None:
    axes = figure.subplots()
    axes.axvspan(*RAMP, color=FAINT, linewidth=0)
    for side, own in trials.groupby("side"):
        blocks = own.groupby((own["trial"] - 1) // 27 * 27 + 14)[cue]
        label = f"sound {'left' if side > 0 else 'right'} of the light"
        mean, error = blocks.mean(), blocks.sem()
        axes.errorbar(mean.index, mean, error, fmt="o-", markersize=3, linewidth=1, label=label)
    axes.set(title=f"{cue} trials", xlabel="trial", ylabel="error (°)", ylim=(-8, 8))
    legend(figure)


def _patterns(shifts: dict[str, pd.DataFrame], figure: FigureBase) -> None:
    axes = figure.subplots()
    for rule, shift in shifts.items():
        axes.plot(shift["auditory"], "o-", markersize=3, label=rule)
    axes.set(xlabel="azimuth (°)", ylabel="share of the shift")
    legend(figure)
