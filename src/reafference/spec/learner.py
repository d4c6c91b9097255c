"""How a learner is declared: its states, its parameters and one plain step."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from reafference.errors import InputError, check_names
from reafference.spec.edit_detection import send_whole
from reafference.spec.model import Columns, Model, Number, Values


class Noise(Protocol):
    """A step's source of chance."""

    def __call__(self, sd: Number) -> Number:
        """A fresh Gaussian draw."""

    def one_of(self, chances: Sequence[Number]) -> Sequence[Number]:
        """A 1 for the option that is drawn, and a 0 for each other."""


Update = Mapping[str, Number]
Step = Callable[[Values, Values, Any, Noise], Update]


@dataclass(frozen=True)
class State:
    """A hidden state: a number, or an array if `start` returns one, or a map over `places`.

    `start` gives the first value from the parameters; the default is 0. If it is `numerical`, it
    gets arrays of numbers, [set], and returns [set, ...], so it can use any of NumPy.

    A pause decays the state by its `retention`: a parameter's name, or a function of the
    parameters. A `covariance` is the learner's own uncertainty: it is symmetric, and neither a
    night nor a pause changes it. Call it `steady` if it starts, for any parameters, exactly where
    feedback keeps it; that makes fits quicker.

    `labels` name an array's elements. The report leaves out a state that is not `drawn`, as one in
    another unit than the responses should be.
    """

    meaning: str
    retention: str | Callable[[Values], Number] | None = None
    start: Callable[[Values], Number] = lambda p: 0.0
    numerical: bool = False
    covariance: bool = False
    places: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    drawn: bool = True
    steady: bool = False

    def kept(self, p: Values) -> Number:
        """The share that outlasts one trial's decay."""
        if isinstance(self.retention, str):
            return p[self.retention]
        return self.retention(p) if self.retention else 1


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

    def inputs(self, columns: Columns) -> Columns:
        """The columns that a step can read, with defaults filled in."""

    def scales(self, columns: Columns) -> dict[str, float]:
        """The size of each response, and of each unit that parameters are measured in."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Learner(Model):
    """A model whose hidden state changes from trial to trial.

    Where its states are maps, `for_person` makes the learner whose maps cover one person's trials.
    `across_targets` is its own account of generalisation, if it has one.
    """

    states: Mapping[str, State]
    task: Task
    for_person: Callable[[Columns], "Learner"] | None = None
    across_targets: Callable[["Learner"], "Learner"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        named = [s.retention for s in self.states.values() if isinstance(s.retention, str)]
        check_names("parameter", named, self.parameters)
        if clash := set(self.states) & set(self.parameters):
            raise InputError(f"{clash.pop()!r} names both a state and a parameter. Rename one.")

    def __getstate__(self) -> dict[str, Any]:
        send_whole(self)
        return vars(self)
