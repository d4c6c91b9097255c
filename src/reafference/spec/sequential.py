"""Models whose hidden state changes from trial to trial, and the tasks that they meet."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from reafference.errors import InputError, check_names
from reafference.spec.edit_detection import send_whole
from reafference.spec.model import Columns, Model
from reafference.spec.response_noise import Noise
from reafference.spec.values import Number, Values

Update = Mapping[str, Number]
Step = Callable[[Values, Values, Any, Noise], Update]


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

    def pools_targets(self, columns: Columns) -> bool:
        """Whether one state can serve all of a person's targets."""

    def scales(self, columns: Columns) -> dict[str, float]:
        """The size of each response, and of each unit that parameters are measured in."""


def _constant(p: Values, column: Values) -> Values:
    return p


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Learner(Model):
    """A model whose hidden state changes from trial to trial.

    Where its states are maps, `for_person` makes the learner whose maps cover one person's trials.
    `on_row(p, column)` gives the parameters that are in force on a row. States start from the
    first row's.
    """

    engine: str = "reafference.engine.state_space.learner_engine:learner_engine"
    sequential: bool = True
    task: Task
    for_person: Callable[[Columns], "Learner"] | None = None
    on_row: Callable[[Values, Values], Values] = _constant

    def __post_init__(self) -> None:
        super().__post_init__()
        named = [s.retention for s in self.states.values() if isinstance(s.retention, str)]
        check_names("parameter", named, self.parameters)
        if clash := set(self.states) & set(self.parameters):
            raise InputError(f"{clash.pop()!r} names both a state and a parameter. Rename one.")

    def __getstate__(self) -> dict[str, Any]:
        send_whole(self)
        return vars(self)
