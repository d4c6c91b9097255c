"""How cues are sensed and reported, in every model of localisation.

sensation = gain * position + bias + N(sqrt(sd^2 + (growth * position)^2))
"""

from collections.abc import Mapping, Sequence

import numpy as np

from reafference.spec.model import Columns
from reafference.spec.parameters import Parameter, Regime, offset, sd, size_of
from reafference.spec.response_noise import ResponseNoise, noisy_report
from reafference.spec.values import Number, Values
from reafference.trials.columns import Column
from reafference.trials.design_records import BLANK, Cue, Design

POINTING = ResponseNoise(
    noisy_report,
    {"report_sd": sd("noise in pointing", (0.02, 0.4), "position", smallest=1e-3).but(default=0)},
)


def sd_names(cue: Cue) -> list[str]:
    """A cue has one SD for each level of its reliability."""
    return [f"{cue.name}_sd[{label}]" for _, label in cue.levels] or [f"{cue.name}_sd"]


def parameters(design: Design) -> dict[str, Parameter]:
    declared = {}
    for cue in design.cues:
        for name in sd_names(cue):
            declared[name] = sd(f"{cue.name} noise straight ahead", (0.05, 1.2), "position")
        declared[f"{cue.name}_growth"] = Parameter(
            f"{cue.name} noise added per unit of eccentricity",
            bounds=(0, 3),
            typical=(0, 0.25),
            limits=(0, np.inf),
            spacing="variance",
            knee=0.05,
            default=0,
            held=True,
            extension="growth",
        )
        bias = offset(f"constant {cue.name} error", "position")
        declared[f"{cue.name}_bias"] = bias.but(default=0, held=True, extension="bias")
        # Left or right shows only the ratio of gain to noise. A free gain would let the cues'
        # weights be anything, and so let any rule fit.
        declared[f"{cue.name}_gain"] = Parameter(
            f"sensed {cue.name} eccentricity per true unit",
            bounds=(0, 5),
            typical=(0.8, 1.2),
            default=1,
            held=True,
            extension="gain" if design.pointing else None,
        )
    return declared


def cue_columns(design: Design) -> dict[str, Column]:
    cues = {f"cue_{cue.name}": Column(f"the {cue.name} stimulus", "cue") for cue in design.cues}
    return cues | {name: Column(name, "response") for name in asked("report", design.cues)}


def regimes(design: Design) -> list[Regime]:
    """Which cue dominates, and whether noise is in the senses or the hand, give separate optima."""
    sharp = [dict.fromkeys(sd_names(cue), (0.005, 0.15)) for cue in design.cues]
    all_sharp = {name: (0, 0.02) for names in sharp for name in names}
    all_sharp |= {f"{cue.name}_growth": (0, 0.01) for cue in design.cues}
    others: Sequence[Mapping[str, tuple[float, float]]]
    others = *sharp, all_sharp | {"report_sd": (0.1, 1)}, {"report_sd": (0, 0)}
    return [Regime(4), *(Regime(2, ranges) for ranges in others)]


def uninformative_cue(design: Design) -> list[Regime]:
    """Under causal inference, a cue that says almost nothing can make a local optimum."""
    return [Regime(4, dict.fromkeys(sd_names(cue), (1, 10))) for cue in design.cues]


def sense(cue: Cue, column: Values, p: Values) -> tuple[Number, Number]:
    """The mean and variance of a cue's sensation."""
    position, names = column[f"cue_{cue.name}"], sd_names(cue)
    straight_ahead = p[names[0]] ** 2
    if cue.levels:
        level = column[f"level_{cue.name}"]
        straight_ahead = sum((level == k) * p[name] ** 2 for k, name in enumerate(names))
    mean = p[f"{cue.name}_gain"] * position + p[f"{cue.name}_bias"]
    return mean, straight_ahead + (p[f"{cue.name}_growth"] * position) ** 2


def inputs(cues: Sequence[Cue], columns: Columns) -> Columns:
    """The columns, with each reliability's place among its cue's levels."""
    levels = {}
    for cue in cues:
        if cue.levels:
            codes = np.nan_to_num(columns[f"reliability_{cue.name}"], nan=BLANK)
            levels[f"level_{cue.name}"] = 1.0 * np.searchsorted([c for c, _ in cue.levels], codes)
    return {**columns, **levels}


def present(cues: Sequence[Cue], columns: Columns) -> Number:
    """For each row, a number whose bits say which cues were shown. A cue at 0 is a cue."""
    return sum(~np.isnan(columns[f"cue_{cue.name}"]) << bit for bit, cue in enumerate(cues))


def among(cues: Sequence[Cue], bits: int) -> tuple[Cue, ...]:
    return tuple(cue for bit, cue in enumerate(cues) if bits >> bit & 1)


def asked(kind: str, cues: Sequence[Cue]) -> list[str]:
    """The "report" or "right" columns that a trial with these cues may fill."""
    return [kind, *(f"{kind}_{cue.name}" for cue in cues)] if cues else []


def scales(cues: Sequence[Cue], columns: Columns) -> dict[str, float]:
    reports = asked("report", cues)
    size = size_of(columns, *reports, *(f"cue_{cue.name}" for cue in cues))
    sizes = dict.fromkeys(["position", *reports], size) | {"precision": size**-2}
    return sizes | dict.fromkeys(asked("right", cues), 1.0)
