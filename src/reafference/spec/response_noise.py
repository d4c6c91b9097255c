"""How responses scatter. That is declared apart from a model's rule, so that the two combine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from reafference.spec.parameters import Parameter
from reafference.spec.values import Number, Values


class Noise(Protocol):
    """The random draws that a model's equations may make."""

    def __call__(self, sd: Number) -> Number:
        """A fresh Gaussian draw with mean 0 and this SD, or one for each entry of an array."""

    def one_of(self, probabilities: Sequence[Number]) -> Sequence[Number]:
        """A categorical draw: a 1 for the option that is drawn, and a 0 for each other."""


@dataclass(frozen=True)
class ResponseNoise:
    """How the response that is made differs from the one that a model's rule intends.

    An engine refuses a noise that it cannot score. A learner's takes any `scatter`, and an
    observer's takes `lapses` and one Gaussian draw.

    Args:
        scatter: A function `scatter(intended, p, trial, noise)` that returns the response. Its
            last three arguments are those of a learner's step.
        parameters: The parameters that it adds to the model, by name.
        lapses: Whether a share `lapse` of the responses are guesses. By default none are.
    """

    scatter: Callable[[Number, Values, Any, Noise], Number]
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    lapses: bool = False


def noisy_report(estimate: Number, p: Values, trial: Any, noise: Noise) -> Number:
    return estimate + noise(p.report_sd)
