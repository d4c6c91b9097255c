"""All that inference knows of a model, whatever its family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Moments:
    """Means and variances, each [row, quantity]."""

    mean: Array
    variance: Array


@dataclass(frozen=True)
class States:
    """The "predicted", "filtered" or "smoothed" states, each worked out only when it is read."""

    given: Callable[[str], Moments]

    def __getitem__(self, kind: str) -> Moments:
        return self.given(kind)


@dataclass(frozen=True)
class Track:
    """One person followed row by row. `responses` is each one's prediction from the rows before."""

    responses: Moments
    names: Sequence[tuple[str, float]]  # each state's, and its place if it is part of a map
    states: States

    @classmethod
    def without_states(cls, responses: Moments) -> "Track":
        none = Moments(responses.mean[:, :0], responses.mean[:, :0])
        return cls(responses, [], States(lambda kind: none))


class Bound(Protocol):
    """A model bound to one person's rows. Parameters are [set, parameter], in the model's order."""

    @property
    def observed(self) -> Array:
        """[row, response]; NaN wherever nothing is scored."""

    @property
    def scales(self) -> Mapping[str, float]:
        """The size, in this person's data, of each response and each parameter's unit."""

    def loglik(self, parameters: Array) -> Array:
        """[set]"""

    def curve(self, parameters: Array) -> Array:
        """[row, response, set] with no noise; NaN where the model gives no response."""

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        """[row, response, set]"""

    def track(self, parameters: Array) -> Track:
        """For one parameter set, [parameter]."""


class Engine(Protocol):
    """A model that is ready to compute."""

    @property
    def responses(self) -> Sequence[str]: ...

    @property
    def exact(self) -> bool:
        """Whether the likelihood is known to involve no approximation."""

    def check(self, columns: Columns) -> object:
        """Refuse trials that the model cannot represent."""

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> Bound:
        """Score `responses` in these rows; with `separate`, each target has its own state."""
