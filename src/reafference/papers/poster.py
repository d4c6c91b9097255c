"""Haith & Vijayakumar's two learners at their fitted parameters. A step is an 8-target cycle."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

import reafference as rf
from reafference.papers.claims import Claim, Experiment, near
from reafference.report.figures.panels import FAINT, GREY, Panel, Section, legend
from reafference.spec.model import Model
from reafference.spec.reaching import Trial
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Update
from reafference.spec.values import Values

ROTATION, CYCLES = 30, 33
# The cursor's error and the three estimates after 32 updates, computed independently.
AFTER_32 = {"bayesian": [1.33, 24.75, -4.98, 3.92], "mle": [7.37, 1.28, -3.37, 21.34]}
ESTIMATES = {"rv": "visual", "rp": "proprioceptive", "ru": "motor"}


def follow(model: str | Model, schedule: pd.DataFrame, preset: str | None = None) -> pd.DataFrame:
    """The noiseless responses and estimates on each row."""
    params = rf.preset(preset or model, "poster")
    states = rf.states(model, schedule, params, "predicted").pivot(columns="state", values="mean")
    trials = rf.simulate(model, schedule, params, noise=False).join(states)
    return trials.assign(error=trials["hand_angle"] + trials["rotation"])


def as_printed(motor_sign: int) -> Model:
    """The MLE learner, with its variances swapped as printed. The printed `motor_sign` is -1."""
    states = {name: rf.State(name) for name in ESTIMATES}

    @rf.learner("as printed", states=states, parameters=rf.MODELS["mle"].parameters)
    def step(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
        command = -state.rv - state.ru
        hand, cursor = trial.reach(command)
        ev, ep, Vv, Vp = cursor - state.rv, hand - state.rp, p.visual_sd**2, p.proprio_sd**2
        estimate, gamma = (Vp * ev + Vv * ep) / (Vv + Vp), p.recalibration / (Vv + Vp)
        return {
            "ru": state.ru + motor_sign * p.learning * (estimate - command - state.ru),
            "rv": state.rv + gamma * Vp * (ev - ep),
            "rp": state.rp + gamma * Vv * (ep - ev),
        }

    return step


def _claims(name: str, days: pd.DataFrame, aftereffect: pd.Series) -> list[Claim]:
    evening = days.loc[CYCLES - 1, ["error", *ESTIMATES]].astype(float)
    rested = follow(name, rf.schedule(rf.block(CYCLES + 1, rotation=ROTATION)))
    kept = days.at[CYCLES, "hand_angle"] / rested.at[CYCLES, "hand_angle"]
    seen, felt = aftereffect["visual_report"], aftereffect["hand_report"]
    return [
        Claim(
            f"{name}: cursor error, rv, rp and ru after 32 updates at the published values",
            ", ".join(f"{value:.2f}" for value in AFTER_32[name]) + " (independent calculation)",
            ", ".join(f"{value:.2f}" for value in evening),
            bool(np.allclose(evening, AFTER_32[name], atol=0.01, rtol=0)),
        ),
        near(
            f"{name}: share of the adaptation lost overnight",
            {"bayesian": 0.3, "mle": 0.3466}[name],
            1 - kept,
            0.001,
        ),
        Claim(
            f"{name}: a rotation shifts both seen and felt position, each towards the other",
            "visual and proprioceptive aftereffects",
            f"visual {seen:+.2f}°, proprioceptive {felt:+.2f}°",
            bool(seen < -0.5 and felt > 0.5),
        ),
        Claim(
            f"{name}: the visual aftereffect is smaller than the shift",
            f"under {ROTATION}°",
            f"{abs(seen):.2f}°",
            bool(0 < abs(seen) < ROTATION),
        ),
    ]


def _misprints() -> list[Claim]:
    day, long = (rf.schedule(rf.block(trials, rotation=ROTATION)) for trials in (CYCLES, 3000))
    final = follow(as_printed(motor_sign=-1), day, "mle")["error"].iloc[-1]
    printed = follow(as_printed(motor_sign=1), long, "mle")["rv"].iloc[-1]
    corrected = follow("mle", long)["rv"].iloc[-1]
    params = rf.preset("mle", "poster")
    variances = params["visual_sd"] ** 2, params["proprio_sd"] ** 2
    best = ROTATION - rf.fuse([ROTATION, 0], variances).estimate
    return [
        Claim(
            "The MLE learner's motor update, as printed, reduces the error",
            f"it falls from {ROTATION}°",
            f"it grows to {final:.0f}° in 32 updates; the sign is wrong",
            bool(abs(final) < ROTATION),
            "paper is wrong",
        ),
        Claim(
            "The MLE learner's recalibration, as printed, ends at the maximum-likelihood estimate",
            f"rv ends at {best:.1f}°",
            f"{printed:.1f}°; with each sense scaled by its own variance, {corrected:.1f}°",
            bool(abs(printed - best) < 0.1),
            "paper is wrong",
        ),
    ]


def run() -> Experiment:
    day = rf.block(CYCLES, rotation=ROTATION)
    days = {name: follow(name, rf.schedule(day, rf.night(), day)) for name in AFTER_32}
    field = rf.schedule(rf.block(CYCLES, force=ROTATION, probe_every=1))
    in_field = {name: follow(name, field) for name in AFTER_32}

    claims = []
    for name in AFTER_32:
        aftereffect = follow(name, rf.schedule(day, rf.probes())).ffill().iloc[-1]
        claims += _claims(name, days[name], aftereffect)
    shifted = {
        name: trials[["visual_report", "hand_report"]].abs().max()
        for name, trials in in_field.items()
    }
    claims += [
        Claim(
            "A force field shifts perception in the Bayesian learner, and not in the MLE learner",
            "asked as future work",
            "visual {:.1f}° and proprioceptive {:.1f}°, against {:.1f}° and {:.1f}°".format(
                *shifted["bayesian"], *shifted["mle"]
            ),
            bool(shifted["bayesian"].min() > 1 and shifted["mle"].max() < 1e-9),
        ),
        *_misprints(),
        Claim(
            "The Bayesian learner fits Krakauer et al.'s (2006) data better than the MLE one",
            "superior fit",
            "those data are not available",
            None,
            "untestable",
        ),
    ]
    rotation = Section(
        "Haith & Vijayakumar: two days of a 30° rotation",
        "Noiseless simulations at the authors' fitted parameters, not their data. They print their "
        "two tables of parameters under each other's headings; each model has its own here, and "
        "the MLE learner has the two corrections listed above.",
        [
            *(Panel(f"Performance of {k}", partial(_performance, k, days[k])) for k in days),
            *(Panel(f"Estimates of {k}", partial(_estimates, k, days[k]), 2.9) for k in days),
        ],
    )
    force = Section(
        "Haith & Vijayakumar: the prediction for a force field",
        "A load displaces the hand by 30°, and the senses agree. The Bayesian learner still blames "
        "some of it on its senses. The MLE learner sees no discrepancy between them, so its "
        "perception does not move.",
        [Panel(f"Probes of {k}", partial(_probes, k, in_field[k]), 2.9) for k in in_field],
    )
    return Experiment("Haith & Vijayakumar", claims, {"poster": rotation, "field": force})


def _performance(name: str, days: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    for _, day in days.groupby("session"):
        axes.plot(day["trial"], day["error"], "o-", color="C0", markersize=2.5)
    axes.axvline(CYCLES + 0.5, color=GREY, linestyle=":", linewidth=0.8)
    axes.set(title=f"{name}: performance", xlabel="cycle", ylabel="cursor error (°)", ylim=(0, 31))


def _estimates(name: str, days: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    axes.axhline(0, color=FAINT, linewidth=0.8)
    for state, label in ESTIMATES.items():
        axes.plot(days["trial"], days[state], label=label)
    axes.axvline(CYCLES + 0.5, color=GREY, linestyle=":", linewidth=0.8)
    title = f"{name}: estimated disturbances"
    axes.set(title=title, xlabel="cycle", ylabel="degrees", ylim=(-12, 30))
    legend(figure)


def _probes(name: str, trials: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    for report, label, line in ("visual_report", "seen", "-"), ("hand_report", "felt hand", "--"):
        axes.plot(range(1, CYCLES + 1), trials[report].dropna(), line, label=f"{label} − true")
    axes.set(title=name, xlabel="cycle", ylabel="degrees", ylim=(-30, 5))
    legend(figure)
