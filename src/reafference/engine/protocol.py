"""All that inference and the report may know of how a model computes, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reafference.engine.equations.writer import Writer
from reafference.errors import InputError
from reafference.spec.model import Model
from reafference.spec.written_equations import Equations

Array = NDArray[Any]
Columns = Mapping[str, NDArray[Any]]

UNSUITED_TO_EM = (
    "EM needs a linear learner in which every state has noise of its own. Choose one-state or "
    "two-state as the model; for any other, method ml maximises the exact likelihood directly."
)


@dataclass(frozen=True)
class Moments:
    """Means and variances, each [row, quantity]."""

    mean: Array
    variance: Array


class Bound(ABC):
    """A model bound to one person's rows. Parameters are [set, parameter], in the model's order.

    The methods that are not abstract are those of hidden states, which a model need not have.
    """

    model: Model
    observed: Array  # [row, response]; NaN wherever nothing is scored
    exact = True  # whether the likelihood of these responses involves no approximation
    costly = False  # whether one likelihood takes around a millisecond, rather than microseconds

    @property
    @abstractmethod
    def scales(self) -> Mapping[str, float]:
        """The size, in this person's data, of each response and each parameter's unit."""

    @abstractmethod
    def loglik(self, parameters: Array) -> Array:
        """The log-likelihood of each parameter set, as [set]."""

    @abstractmethod
    def curve(self, parameters: Array) -> Array:
        """The noiseless responses, as [row, response, set]; NaN where the model gives none."""

    @abstractmethod
    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        """Responses drawn at random from the model, as [row, response, set]."""

    @abstractmethod
    def predict(self, parameters: Array) -> Array:
        """[mean or variance, row, response, set]: each response, given the rows before it."""

    def prediction(self, parameters: Array) -> Moments:
        """`predict` for one parameter set, [parameter]."""
        return Moments(*self.predict(parameters[None])[..., 0])

    @property
    def state_names(self) -> Sequence[tuple[str, float]]:
        """Each state's name, and its place if it is part of a map."""
        raise self._stateless("no hidden states.")

    def predict_states(self, parameters: Array) -> Array:
        """[mean or variance, row, state, set], given the rows before."""
        raise self._stateless("no hidden states.")

    def states(self, parameters: Array, given: str) -> Moments:
        """The "predicted", "filtered" or "smoothed" states, for one parameter set."""
        raise self._stateless("no hidden states.")

    def particle_loglik(
        self, parameters: Array, particles: int, random: np.random.Generator
    ) -> tuple[float, float]:
        """A particle filter's log-likelihood for one parameter set, and its standard error."""
        raise self._stateless("no hidden state for particles to follow. Use rf.loglik.")

    def e_step(self, parameters: Array) -> Callable[[Array], Array]:
        """EM's expected complete-data log-likelihood, given one current parameter set."""
        raise InputError(UNSUITED_TO_EM)

    def _stateless(self, lack: str) -> InputError:
        return InputError(f"{self.model.name} treats each trial alone, so it has {lack}")


class Engine(ABC):
    """A model that is ready to compute. One that cannot score its model refuses to be made."""

    model: Model
    responses: Sequence[str]
    exact = True  # whether the likelihood involves no approximation, whatever the data
    # How far a result may move from one computer to another: a mean squared error, as a share of
    # itself, and a log-likelihood.
    tolerances = 1e-3, 0.02

    @abstractmethod
    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> Bound:
        """Score `responses` in these rows; with `separate`, each target has its own state."""

    @abstractmethod
    def methods(self, exact: bool) -> str:
        """For a methods section: how the likelihood "was ...", where it was `exact` or not."""

    @property
    def reads(self) -> Collection[str]:
        """The columns that the model's equations use."""
        return self.model.columns

    def check(self, columns: Columns) -> None:
        """Refuse trials that the model cannot represent."""
        return

    def pools_targets(self, columns: Columns) -> bool:
        """Whether one state can serve all of a person's targets."""
        return True

    def fingerprint(self) -> str:
        """A text that is equal, in any process, for two models only if they compute the same."""
        m = self.model
        return repr((m.name, m.table, m.parameters, m.regimes, m.varying, m.smooth))

    def write_equations(self, writer: Writer, cases: Sequence[str]) -> None:
        """By default they are quoted from the model's description, and said to be so."""
        writer.refuse(cases)
        writer.quote("The equations")

    def equations(self, symbols: Mapping[str, str], cases: Sequence[str]) -> Equations:
        """The model's equations, with their words and their table of symbols."""
        plain = self.model.unvaried or self.model
        writer = Writer(plain, symbols)
        engine_for(plain).write_equations(writer, cases)
        return writer.finished(self.model.vary)


def engine_for(model: Model) -> Engine:
    """The model, ready to compute, by the engine that it declares."""
    if model.engine is None:
        raise InputError(
            f"This needs the equations of the model {model.name!r}, which a stored result does not "
            "hold. Load it with rf.load(path, models=[your_model])."
        )
    return (_named(model.engine) if isinstance(model.engine, str) else model.engine)(model)


_named = cache(resolve_name)
