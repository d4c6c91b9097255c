"""How a learner is declared: its states, its parameters and one plain step."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from reafference.errors import InputError, check_names
from reafference.models.parameters import Parameter, Regime

# A step runs on symbols that behave as numbers do, and reads names as attributes.
Number = Any
Values = Any
Noise = Callable[[Number], Number]
Update = Mapping[str, Number]
Step = Callable[[Values, Values, Any, Noise], Update]
Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class State:
    """A hidden state: a number, or an array if `start` returns one.

    `start` gives the first value from the parameters; the default is 0. A pause decays the state
    by the parameter that `retention` names. A `covariance` is the learner's own uncertainty:
    it is symmetric, and neither a night nor a pause changes it.
    """

    meaning: str
    retention: str | None = None
    start: Callable[[Values], Number] = lambda p: 0.0
    covariance: bool = False


class Task(Protocol):
    """A kind of experiment: what can happen in it, and how a learner's step meets each case."""

    @property
    def cases(self) -> Sequence[Hashable]: ...

    @property
    def responses(self) -> Sequence[str]: ...

    def advance(self, case: Any, state: Values, p: Values, column: Values, noise: Noise) -> Update:
        """The responses to one event, and the states that it changes."""

    def events(self, columns: Columns) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each event's place in `cases`, and its row."""

    def tracks(self, columns: Columns, rows: NDArray[Any], cases: NDArray[Any]) -> list[Any]:
        """For each target, a mask of the events that its own state goes through."""

    def shares_schedule(self, columns: Columns) -> bool:
        """Whether one state can stand for every target."""

    def column(self, columns: Columns, name: str) -> NDArray[Any] | None:
        """A column that the step reads, with its defaults filled in."""

    def scales(self, columns: Columns) -> dict[str, float]:
        """The size of each unit that parameters are measured in."""


@dataclass(frozen=True)
class Preset:
    """A published parameter set. One step of the model is one `time_unit`."""

    values: Mapping[str, float]
    source: str
    time_unit: str = "trial"


@dataclass(frozen=True, eq=False)
class Learner:
    """A model whose hidden state changes from trial to trial."""

    name: str
    description: str
    source: str
    states: Mapping[str, State]
    parameters: Mapping[str, Parameter]
    task: Task
    regimes: Sequence[Regime]
    presets: Mapping[str, Preset] = field(default_factory=dict)

    def __post_init__(self) -> None:
        named = [state.retention for state in self.states.values()]
        named += [parameter.at_most for parameter in self.parameters.values()]
        check_names("parameter", filter(None, named), self.parameters)
        if clash := set(self.states) & set(self.parameters):
            raise InputError(f"{clash.pop()!r} names both a state and a parameter. Rename one.")

    @property
    def summary(self) -> str:
        """The description's first paragraph."""
        return " ".join(self.description.partition("\n\n")[0].split())

    @property
    def equations(self) -> str:
        """The rest of the description."""
        return self.description.partition("\n\n")[2]

    def __repr__(self) -> str:
        return f"<model {self.name!r}: {self.summary}>"
