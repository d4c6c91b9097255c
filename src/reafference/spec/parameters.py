"""What a model declares about each of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from reafference.errors import InputError, check_names
from reafference.spec.links import DOMAINS, Link, narrowest_link

Spacing = Literal["even", "near_zero", "near_one", "variance"]
VAST = 1e15  # stands for an infinite bound


@dataclass(frozen=True)
class Prior:
    """What a hierarchical fit believes of a parameter before it sees the data.

    Attributes:
        low: With `high`, the range that holds the population's median with a probability of 95%,
            in the parameter's own units. The prior is Gaussian on the link scale.
        high: The upper end of that range.
        spread: How much people may differ: the scale of a half-normal prior on their SD, on the
            link scale. Under a log link, 0.3 is about 30%. By default it is the parameter's own.
        effect: How far one term of a formula may move people on the link scale, as a root mean
            square. By default it is the parameter's own.
    """

    low: float
    high: float
    spread: float | None = None
    effect: float | None = None


@dataclass(frozen=True)
class Parameter:
    """One parameter of a model, in its natural units.

    Attributes:
        meaning: What it is, in a few words.
        bounds: The lowest and highest value that a fit may give it.
        typical: The range from which starting points are drawn; by default, the bounds.
        limits: The values that make sense at all, as in a simulation. They do not scale with
            `unit`, and by default there are none.
        unit: A column, such as "hand_angle". `bounds`, `typical` and `knee` are then multiples of
            that column's root mean square in the person's data, so centimetres work as degrees do.
            By default they are plain numbers.
        spacing: The scale on which the optimiser works. "even", the default, is linear. "near_zero"
            and "near_one" are logarithmic in the distance from 0 or from 1, and "variance" is
            logarithmic in the square of an SD.
        knee: The distance from 0 (or from 1) within which a logarithmic scale turns linear, so that
            a bound can be reached. The default is 0.01.
        default: A number, or another parameter's name, that serves when no value is given.
        held: Whether a fit leaves it at its default, unless it is freed or given bounds.
        spike: For an SD whose likelihood is unbounded: the name of an offset, and a level. With
            that offset free, one response can be fitted exactly, and the likelihood then grows
            without limit as the SD falls to 0. A fit therefore maximises a penalised likelihood,
            which subtracts log(level / SD) below the level.
        at_most: A parameter that this one may not exceed.
        distinct: Whether to flag a fit that cannot tell this parameter from its `at_most`.
        extension: The name of a group of held parameters, which an analysis frees together if the
            study demands it.
        link: The scale on which formulas act and people are Gaussian: "logit", "log" or
            "identity". By default it is the logit for a plain number whose bounds lie within 0 to
            1, the logarithm for any other that cannot be negative, and otherwise the identity.
        prior: An `rf.Prior` for hierarchical fits, which scales with `unit`. By default it is a
            weak one around the typical range.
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
    link: Link | None = None
    prior: Prior | None = None

    def __post_init__(self) -> None:
        low, high = self.bounds
        if self.link:
            check_names("link", [self.link], DOMAINS)
            if not DOMAINS[self.link][0] <= low <= high <= DOMAINS[self.link][1]:
                raise InputError(f"A {self.link} link cannot span the bounds {self.bounds}.")
        if max(-low, high) > VAST:
            object.__setattr__(self, "bounds", (max(low, -VAST), min(high, VAST)))
        if high - low > 1e6 and not self.typical:  # such bounds say nothing of where to start
            centre = min(
                max(self.default if isinstance(self.default, float | int) else 0, low), high
            )
            margin = max(1, abs(centre))
            typical = max(low, centre - margin), min(high, centre + margin)
            object.__setattr__(self, "typical", typical)

    @property
    def link_function(self) -> Link:
        """Its `link`, or else the default."""
        return self.link or narrowest_link(self.bounds[0], np.inf if self.unit else self.bounds[1])

    def size(self, scales: Mapping[str, float]) -> float:
        """What `bounds`, `typical` and `knee` are multiples of in one person's data.

        Args:
            scales: The size of each unit in those data, by name.

        Returns:
            The size of this parameter's `unit`, or 1 if it has none.
        """
        return scales[self.unit] if self.unit else 1.0

    def but(self, **changes: object) -> "Parameter":
        """A copy with some fields changed, as in `rf.rate("learning").but(bounds=(0, 0.5))`.

        Args:
            **changes: The new values, by field.

        Returns:
            The new parameter.
        """
        return replace(self, **changes)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Regime:
    """A region of the parameter space that may hold a local optimum, and so gets its own starts.

    Attributes:
        starts: The number of starting points that the optimiser takes from this region.
        ranges: A lowest and a highest value, by parameter, in place of its typical range. A range
            of no width holds its parameter fixed while those starts are optimised.
    """

    starts: int
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)


def anywhere(parameters: Mapping[str, Parameter], starts: int) -> Regime:
    """The whole of every range, except for offsets and gains, which any start can find."""
    return Regime(starts, {k: p.bounds for k, p in parameters.items() if p.spacing != "even"})


def size_of(columns: Mapping[str, NDArray[Any]], *names: str) -> float:
    """A unit's size in the data: the largest root mean square among these columns, or else 1."""
    given = [columns[name][~np.isnan(columns[name])] for name in names if name in columns]
    return max((np.sqrt(v @ v / len(v)) for v in given if len(v)), default=0) or 1.0


def retention(meaning: str, typical: tuple[float, float] = (0.6, 0.998)) -> Parameter:
    """A retention factor: the share of a state that survives one trial.

    Args:
        meaning: What it is, in a few words.
        typical: The range of starting points for a fit; by default 0.6 to 0.998.

    Returns:
        A parameter that is fitted between 0 and 1, most finely near 1.
    """
    return Parameter(meaning, (0, 1), typical, limits=(0, 1), spacing="near_one", knee=0.003)


def rate(meaning: str, typical: tuple[float, float] = (0.005, 0.6)) -> Parameter:
    """A learning rate: the share of an error that is corrected on one trial.

    Args:
        meaning: What it is, in a few words.
        typical: The range of starting points for a fit; by default 0.005 to 0.6.

    Returns:
        A parameter that is fitted between 0 and 1, most finely near 0. It may be set as high as 2.
    """
    return Parameter(meaning, (0, 1), typical, limits=(0, 2), spacing="near_zero")


def sd(
    meaning: str,
    typical: tuple[float, float] = (0.1, 2),
    unit: str = "hand_angle",
    smallest: float = 1e-4,
) -> Parameter:
    """A standard deviation.

    Args:
        meaning: What it is, in a few words.
        typical: The range of starting points for a fit, in multiples of `unit`; by default 0.1 to
            2.
        unit: The column whose root mean square in the person's data sets the scale; by default
            "hand_angle".
        smallest: The lower bound, in multiples of `unit`. The default, 0.0001, keeps a variance
            that is divided by away from zero. Use 0 for a noise that may be absent.

    Returns:
        A parameter that is fitted between `smallest` and 10 times the size of `unit`.
    """
    return Parameter(meaning, (smallest, 10), typical, (0, float("inf")), unit, "variance")


def offset(meaning: str, unit: str = "hand_angle") -> Parameter:
    """A constant that is added to a response.

    Args:
        meaning: What it is, in a few words.
        unit: The column whose root mean square in the person's data sets the scale; by default
            "hand_angle".

    Returns:
        A parameter that is fitted within 5 times the size of `unit`, on either side of 0.
    """
    return Parameter(meaning, (-5, 5), (-0.2, 0.2), unit=unit)


def stem_of(name: str) -> str:
    """`visual_sd` from `visual_sd[low]`: the name that stands for all of a parameter's levels."""
    return name.partition("[")[0]
