"""The hidden states that a model carries from trial to trial."""

from collections.abc import Callable
from dataclasses import dataclass

from reafference.spec.values import Number, Values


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
