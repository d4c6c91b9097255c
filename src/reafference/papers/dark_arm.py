"""Ghahramani, Wolpert & Jordan (1997), sections 4 and 5: arm movements in the dark."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

import reafference as rf
from reafference.papers.claims import Claim, Experiment, near
from reafference.report.figures.arm_errors import bias_and_variance
from reafference.report.figures.panels import FAINT, GREY, Panel, Section, band, legend

FORCES = {"resistive": 1.3, "null": 1.5, "assistive": 1.9}  # calibrated, in newtons
DURATIONS = np.linspace(0.5, 3.1, 53)
LABELS = {"bias": "bias (cm)", "variance": "variance (cm²)"}


def curves(model: str, force: float = FORCES["null"], **changes: float) -> pd.DataFrame:
    """Bias in cm and variance in cm^2, by duration."""
    plan = pd.DataFrame({"duration": DURATIONS, "force": force})
    exact = rf.predict(model, plan, rf.preset(model, "calibrated") | changes)
    return pd.DataFrame({"bias": exact["curve"], "variance": exact["sd"] ** 2}).set_axis(DURATIONS)


def has_the_pattern(curve: pd.DataFrame) -> bool:
    """Bias rises and then falls, while variance rises and then levels."""
    bias, variance = curve["bias"], curve["variance"]
    peaked = bias.max() > 1.2 * max(bias.iloc[0], bias.iloc[-1]) > 0
    early, middle, late = variance.iloc[0], variance[1.5:].iloc[0], variance.iloc[-1]
    return bool(peaked and early < 0.9 * late < 0.93 * middle)


def described(curve: pd.DataFrame) -> str:
    first, last = curve.iloc[0], curve.iloc[-1]
    return (
        f"from 0.5 to 3.1 s, bias goes from {first['bias']:.2g} to {last['bias']:.2g} cm and "
        f"variance from {first['variance']:.2g} to {last['variance']:.2g} cm²"
    )


def run() -> Experiment:
    by_force = {name: curves("arm-observer", force) for name, force in FORCES.items()}
    null, params = by_force["null"], rf.preset("arm-observer", "calibrated")
    bias, plateau = null["bias"], null["variance"].iloc[-1]
    limits = {name: curves(name) for name in ("dead-reckoning", "sensing-alone")}
    patients = {
        "healthy": null,
        "no proprioception": curves("arm-observer", sensory_noise=1e3),
        "damaged forward model": curves("arm-observer", process_noise=10 * params["process_noise"]),
    }
    peaks = [curve["bias"].max() for curve in by_force.values()]
    moved = max((curve["variance"] - null["variance"]).abs().max() for curve in by_force.values())
    moves = rf.simulate_movement(params, 1.0, FORCES["null"], repeats=4000)
    end = moves.groupby("repeat")["error"].last()
    exact = null.loc[1.0:].iloc[0]

    claims = [
        near("The peak of the arm's bias", 0.9, bias.max(), 0.1, "calibrated", "cm"),
        near("The duration at which the bias peaks", 1, bias.idxmax(), 0.2, "calibrated", "s"),
        Claim(
            "The bias then declines, as the variance levels",
            "gradual decline",
            described(null),
            has_the_pattern(null),
            "calibrated",
        ),
        near("The level that the variance reaches", 2, plateau, 0.2, "calibrated", "cm²"),
        Claim(
            "An assistive force raises the bias, and a resistive one lowers it",
            "resistive < null < assistive",
            "peaks of {:.2f}, {:.2f} and {:.2f} cm".format(*peaks),
            bool(peaks[0] < peaks[1] < peaks[2]),
        ),
        near(
            "Force does not change the variance: the largest difference", 0, moved, 1e-9, unit="cm²"
        ),
        Claim(
            "Movements simulated by eqs. 8 to 10 agree with the continuous solution at 1 s",
            f"bias {exact['bias']:.2f} cm, variance {exact['variance']:.2f} cm² (analytic)",
            f"bias {end.mean():.2f} cm, variance {end.var():.2f} cm²",
            bool(np.allclose([end.mean(), end.var()], exact, rtol=0.08)),
        ),
        *(
            Claim(
                f"The {name} model gives no peak in bias with a plateau in variance",
                "neither limit does",
                described(curve),
                not has_the_pattern(curve),
            )
            for name, curve in limits.items()
        ),
    ]

    effects = {name: by_force[name] - null for name in ("resistive", "assistive")}

    def pair(named: dict[str, pd.DataFrame], title: str, scale: str = "linear") -> list[Panel]:
        return [Panel(f"{q} {title}", partial(_curves, named, q, title, scale), 2.8) for q in null]

    return Experiment(
        "Ghahramani et al.: the arm in the dark",
        claims,
        {
            "figure5": _simulated_experiment(),
            "figure6": Section(
                "Figure 6: the Kalman observer",
                "The exact bias and variance. Ghahramani et al. do not say how a movement ends: "
                "here the force reverses until the hand is still, without which the bias never "
                "declines.",
                pair({"null force": null}, "") + pair(effects, "less that with the null force"),
            ),
            "limits": Section(
                "The two limits",
                "Neither the forward model alone nor the senses alone give a peak and a plateau.",
                pair({"arm-observer": null, **limits}, "", "asinh"),
            ),
            "patients": Section(
                "Section 5: patients",
                "Predictions, not data. Without proprioception the observer is left with dead "
                "reckoning, and its errors keep growing. With a forward model ten times as noisy "
                "it leans on its senses: the bias all but vanishes, and the variance is higher "
                "from the start.",
                pair(patients, "", "asinh"),
            ),
        },
    )


def _simulated_experiment() -> Section:
    durations = np.random.default_rng(0).uniform(0.5, 3.1, 300)
    plan = pd.DataFrame({"duration": durations, "force": np.resize([*FORCES.values()], 300)})
    trials = rf.simulate("arm-observer", plan, rf.preset("arm-observer", "calibrated"), subjects=8)
    return Section(
        "Figure 5: a simulated experiment",
        "Eight simulated people make 300 movements each, with calibrated parameters. "
        "Curves are smoothing splines with one standard error either side.",
        [
            Panel("Raw errors", partial(_raw, trials)),
            *(Panel(f"Smooth {q}", partial(_overall, trials, q)) for q in LABELS),
            *(Panel(f"Effect of force on {q}", partial(_by_force, trials, q)) for q in LABELS),
        ],
    )


def _curves(
    named: dict[str, pd.DataFrame], quantity: str, title: str, scale: str, figure: FigureBase
) -> None:
    axes = figure.subplots()
    axes.axhline(0, color=FAINT, linewidth=0.8)
    for name, curve in named.items():
        axes.plot(curve[quantity], label=name)
    axes.set(title=f"{quantity} {title}", yscale=scale)
    axes.set(xlabel="duration (s)", ylabel=LABELS[quantity])
    axes.yaxis.set_major_formatter("{x:.3g}")
    if scale == "asinh":
        axes.set_yticks([0, 1, 2, 5, 10, 20])
    legend(figure)


def _raw(trials: pd.DataFrame, figure: FigureBase) -> None:
    axes = figure.subplots()
    axes.plot(trials["duration"], trials["error"], ".", color=GREY, markersize=2, rasterized=True)
    axes.set(title="every movement", xlabel="duration (s)", ylabel="error (cm)")


def _smooth(trials: pd.DataFrame, quantity: str) -> pd.DataFrame:
    return bias_and_variance(trials, "error")[list(LABELS).index(quantity)]


def _overall(trials: pd.DataFrame, quantity: str, figure: FigureBase) -> None:
    _bands({"": _smooth(trials, quantity)}, quantity, quantity, figure)


def _by_force(trials: pd.DataFrame, quantity: str, figure: FigureBase) -> None:
    each = {name: _smooth(trials[trials["force"] == f], quantity) for name, f in FORCES.items()}
    null, effects = each.pop("null"), {}
    for name, own in each.items():
        mean, error = (np.interp(own.index, null.index, null[column]) for column in null)
        effects[name] = own.assign(mean=own["mean"] - mean, error=np.hypot(own["error"], error))
    _bands(effects, quantity, f"{quantity} less that with the null force", figure)


def _bands(named: dict[str, pd.DataFrame], quantity: str, title: str, figure: FigureBase) -> None:
    axes = figure.subplots()
    for name, own in named.items():
        (line,) = axes.plot(own["mean"], label=name)
        band(axes, own.index, own["mean"], own["error"], line.get_color(), 0.2)
    axes.axhline(0, color=GREY, linewidth=0.8, linestyle="--")
    axes.set(title=title, xlabel="duration (s)", ylabel=LABELS[quantity])
    legend(figure)
