"""What every model declares, whatever its family."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from reafference.errors import check_names
from reafference.spec.parameters import Parameter, Regime
from reafference.spec.predictors import Formula, Varying
from reafference.spec.response_noise import ResponseNoise
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.trials.columns import Column, Kind
from reafference.trials.design_records import Design

Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Preset:
    """A published or calibrated set of parameter values.

    Attributes:
        values: The values, by parameter.
        source: Where they come from.
        time_unit: What one step of a learner stands for at these values; by default a "trial".
    """

    values: Mapping[str, float]
    source: str
    time_unit: str = "trial"


@dataclass(frozen=True)
class Nested:
    """A special case of a model: a simpler model, or the same one with some parameters fixed.

    The special case is fitted first and its estimates are a starting point, so the fuller model
    never fits worse.

    Attributes:
        values: The fuller model's parameters in that case, by name. Each is a number, which may be
            infinite to mean a bound; or the name of a parameter of the simpler model; or such a
            name and a factor on it. Any parameter left out equals the simpler model's of the same
            name.
        model: The simpler model. By default it is the same model, with `values` fixed.
    """

    values: Mapping[str, float | str | tuple[str, float]]
    model: "Model | None" = None

    def source(self, name: str) -> tuple[str | None, float]:
        """Where one of the fuller model's parameters gets its value in this special case.

        Args:
            name: The fuller model's parameter.

        Returns:
            The simpler model's parameter and the factor on it, or else None and a fixed value.
        """
        given = self.values.get(name, name)
        if isinstance(given, tuple):
            return given
        return (given, 1) if isinstance(given, str) else (None, given)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """What every model declares, whatever its family.

    Four things decide how it is fitted: the `columns` that it reads and predicts, its `parameters`,
    its response `noise`, and its `engine`. That is a function from the model to an `Engine`, or the
    function's name as "module:name", so that declaring a model loads no compiler.

    A `sequential` model carries `states` from one trial to the next. One with `confounded_noise`
    has sources of noise that can stand in for each other, and `across_targets` gives the form of it
    that generalises. One that `estimates_each_cue` locates the two cues of a pair separately.

    If its parameters depend on the table, `on_design` makes the model for that table. It is not
    `smooth` if its likelihood jumps as a parameter changes. Its fit is never worse than that of
    a model that is `nested` in it. `implausible` names the estimates that make no sense for a
    person's trials.

    `vary` has the formula by which a parameter varies. Once a table has given the levels and
    slopes, they are in `varying`, and `unvaried` is the model without them.
    """

    name: str
    description: str
    source: str = ""
    table: Kind = "reach"
    columns: Mapping[str, Column] = field(default_factory=dict)
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    noise: ResponseNoise | None = None
    engine: str | Callable[[Any], Any] | None = None  # a stored result's model may have none

    sequential: bool = False
    states: Mapping[str, State] = field(default_factory=dict)
    confounded_noise: bool = False
    across_targets: Callable[[Any], "Model"] | None = None
    estimates_each_cue: bool = False
    regimes: Sequence[Regime] = ()
    nested: Sequence[Nested] = ()
    derived: Mapping[str, Callable[[Values], Number]] = field(default_factory=dict)
    presets: Mapping[str, Preset] = field(default_factory=dict)
    smooth: bool = True
    on_design: Callable[[Design], "Model"] | None = None
    made_from: "Model | None" = None
    implausible: Callable[[Mapping[str, float], Columns], list[str]] | None = None
    vary: Mapping[str, Formula] = field(default_factory=dict)
    varying: tuple[Varying, ...] = ()
    unvaried: "Model | None" = None
    # Identity that survives the trip to a worker process, so that its caches work too.
    token: uuid.UUID = field(default_factory=uuid.uuid4, init=False)

    def __post_init__(self) -> None:
        caps = [parameter.at_most for parameter in self.parameters.values()]
        check_names("parameter", filter(None, caps), self.parameters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __repr__(self) -> str:
        return f"<model {self.name!r}: {self.summary}>"

    @property
    def declared(self) -> "Model":
        """The model as it was written, before any table or setting shaped it."""
        return self.made_from or self

    @property
    def summary(self) -> str:
        """The description's first paragraph."""
        return " ".join(self.description.partition("\n\n")[0].split())

    @property
    def equations(self) -> str:
        """The rest of the description."""
        return self.description.partition("\n\n")[2]
