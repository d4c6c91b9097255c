"""The hidden states that a model carries from trial to trial."""

from collections.abc import Callable
from dataclasses import dataclass

from reafference.spec.values import Number, Values


@dataclass(frozen=True)
class State:
    """A hidden state of a learner: a number, an array, or a map over positions.

    Attributes:
        meaning: What it is, in a few words. Figures use it as a label.
        retention: The share that survives one trial, by which a pause decays the state: a
            parameter's name, or a function of the parameters. By default a pause leaves it alone.
        start: A function from the parameters to the first value, which is 0 by default. If it
            returns an array, the state is an array.
        numerical: Whether `start` gets arrays of numbers, [set], and returns [set, ...], so that it
            can use any of NumPy. By default it is traced on symbols, as a step is.
        covariance: Whether it is the learner's own uncertainty. That is symmetric, and neither a
            night nor a pause changes it.
        places: For a map, the positions or target directions at which it has a value.
        labels: Names for an array's elements.
        drawn: Whether the report draws it, as it does by default. Set it to False for a state in
            another unit than the responses.
        steady: Whether this covariance starts, for any parameters, exactly at the steady state in
            which feedback keeps it. That makes fits quicker.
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
        """The share of the state that survives one trial's decay.

        Args:
            p: The parameters, by name.

        Returns:
            The value of its `retention`, or 1 if it has none.
        """
        if isinstance(self.retention, str):
            return p[self.retention]
        return self.retention(p) if self.retention else 1
