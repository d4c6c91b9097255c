"""What a model declares about each of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Spacing = Literal["even", "near_zero", "near_one", "variance"]
VAST = 1e15  # stands for an infinite bound


@dataclass(frozen=True)
class Parameter:
    """One parameter, in natural units.

    A fit searches within `bounds` and starts within `typical`. Where `unit` names a column, both
    are multiples of that column's size in the person's data, so centimetres work as degrees do.
    `limits` are the values that make sense at all, and do not scale.

    `spacing` says where small changes matter. The search is logarithmic in the distance from zero
    (or from one), and turns linear within `knee` of it, so that a bound can be reached.

    `default` is a number, or another parameter's name, that serves when no value is given. A
    fit leaves a `held` parameter at its default, unless it is freed or given bounds. An
    `extension` names a group of held parameters, which an analysis frees if the study demands it.
    `at_most` names a parameter that this one may not exceed. With `distinct`, a fit that cannot
    tell the two apart is flagged.

    `spike` names an offset and a level. With that offset free, one response can be met exactly, and
    the likelihood then grows without limit as this SD falls. A fit discounts that below the level.
    """

    meaning: str
    bounds: tuple[float, float]
    typical: tuple[float, float] | None = None
    limits: tuple[float, float] = (-float("inf"), float("inf"))
    unit: str | None = None
    spacing: Spacing = "even"
    knee: float = 0.01
    default: float | str | None = None
    held: bool = False
    spike: tuple[str, float] | None = None
    at_most: str | None = None
    distinct: bool = False
    extension: str | None = None

    def __post_init__(self) -> None:
        low, high = self.bounds
        if max(-low, high) > VAST:
            object.__setattr__(self, "bounds", (max(low, -VAST), min(high, VAST)))
        if high - low > 1e6 and not self.typical:  # such bounds say nothing of where to start
            centre = min(
                max(self.default if isinstance(self.default, float | int) else 0, low), high
            )
            reach = max(1, abs(centre))
            typical = max(low, centre - reach), min(high, centre + reach)
            object.__setattr__(self, "typical", typical)

    def size(self, scales: Mapping[str, float]) -> float:
        """What `bounds`, `typical` and `knee` are multiples of, in data with these scales."""
        return scales[self.unit] if self.unit else 1.0

    def but(self, **changes: object) -> "Parameter":
        """A copy with some fields changed."""
        return replace(self, **changes)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Regime:
    """A part of the parameter space that may hold a peak of its own, and so gets its own starts.

    `ranges` replace the typical ranges of the parameters that they name. A range of no width holds
    its parameter during those starts' own optimisation.
    """

    starts: int
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)


def anywhere(parameters: Mapping[str, Parameter], starts: int) -> Regime:
    """The whole of every range, except for offsets and gains, which a climb finds from afar."""
    return Regime(starts, {k: p.bounds for k, p in parameters.items() if p.spacing != "even"})


def size_of(columns: Mapping[str, NDArray[Any]], *names: str) -> float:
    """A unit's size in the data: the largest root mean square among these columns, or else 1."""
    given = [columns[name][~np.isnan(columns[name])] for name in names if name in columns]
    return max((np.sqrt(v @ v / len(v)) for v in given if len(v)), default=0) or 1.0


def retention(meaning: str, typical: tuple[float, float] = (0.6, 0.998)) -> Parameter:
    """The share of a state that survives one trial."""
    return Parameter(meaning, (0, 1), typical, limits=(0, 1), spacing="near_one", knee=0.003)


def rate(meaning: str, typical: tuple[float, float] = (0.005, 0.6)) -> Parameter:
    """The share of an error that is corrected on one trial."""
    return Parameter(meaning, (0, 1), typical, limits=(0, 2), spacing="near_zero")


def sd(
    meaning: str,
    typical: tuple[float, float] = (0.1, 2),
    unit: str = "hand_angle",
    smallest: float = 1e-4,
) -> Parameter:
    """A standard deviation. `smallest` keeps a variance that is divided by away from zero."""
    return Parameter(meaning, (smallest, 10), typical, (0, float("inf")), unit, "variance")


def offset(meaning: str, unit: str = "hand_angle") -> Parameter:
    """A constant that is added to a response."""
    return Parameter(meaning, (-5, 5), (-0.2, 0.2), unit=unit)


def stem_of(name: str) -> str:
    """`visual_sd` from `visual_sd[low]`: the name that stands for all of a parameter's levels."""
    return name.partition("[")[0]
