"""Conditioning on an event's recorded responses, which decides whether its likelihood is exact.

A recorded `hand + bias` determines the hand, and so every function of the hand, however nonlinear.
With the recorded value substituted, many rules are linear in what is still hidden. The model is
then conditionally Gaussian, and the Kalman filter is exact.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reafference.engine.compiler.graphs import involving, nonlinear_arguments
from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.compiler.tracing import Traced, Transition


@dataclass(frozen=True, eq=False)
class Event:
    """A transition as the filter meets it, with its recorded responses and uncertain states.

    An `imputed` response is missing, and a variable stands for it. The filter sums over its values,
    and a particle draws one. At a `mixed` event the filter still holds a Gaussian for each value of
    an earlier missing response.
    """

    transition: Transition
    recorded: Mapping[str, Symbol]
    uncertain: frozenset[Symbol]
    imputed: Mapping[str, Symbol] = field(default_factory=dict)
    mixed: bool = False

    @property
    def hidden(self) -> list[Symbol]:
        return [*self.uncertain, *self.transition.draws]

    @cached_property
    def exact(self) -> bool:
        return not (self.transition.choices or self.imputed or self._nonlinear_arguments())

    @cached_property
    def uncertain_after(self) -> frozenset[Symbol]:
        changes = {state: state for state in self.uncertain} | self.transition.changes
        unknown = [*self.hidden, *self.transition.probabilities, *self.imputed.values()]
        moving = involving(changes.values(), unknown)
        return frozenset(state for state, new in changes.items() if new in moving)

    def conditioned(self, predicting: Collection[str] = ()) -> "Event":
        """With each recorded response substituted for the quantities that it determines.

        One missing response is imputed, if that removes a nonlinearity from the step or from what
        is to be predicted.
        """
        event = self
        for name in self.transition.responses:
            if name in self.recorded:
                event = event._given(name, self.recorded[name])
            elif not event.imputed:
                event = min(
                    event,
                    event._imputing(name),
                    key=lambda e: len(e._nonlinear_arguments(predicting)),
                )
        return event

    def conditionally_linear(self) -> "Event":
        """Linear throughout: each nonlinearity's argument is imputed too, as late as possible."""
        event = self
        while nonlinear := event._nonlinear_arguments():
            responses = list(event.transition.responses.items())
            users = (
                place
                for place, (name, response) in enumerate(responses)
                if name in (*self.recorded, *self.imputed)
                and nonlinear_arguments([response], self.hidden)
            )
            name = f"nonlinear argument {len(event.imputed)}"
            responses.insert(next(users, len(responses)), (name, nonlinear[0]))
            transition = replace(event.transition, responses=dict(responses))
            event = replace(event, transition=transition)._imputing(name)
        return event

    def _nonlinear_arguments(self, predicting: Collection[str] = ()) -> Sequence[Symbol]:
        t, read = self.transition, {*self.recorded, *self.imputed, *predicting}
        responses = [response for name, response in t.responses.items() if name in read]
        # A probability multiplies its branch, which is nonlinear unless the probability is known.
        probabilities = [probability * probability for probability in t.probabilities.values()]
        return nonlinear_arguments([*responses, *t.changes.values(), *probabilities], self.hidden)

    def _imputing(self, name: str) -> "Event":
        value = Symbol(name)
        return replace(self._given(name, value), imputed={**self.imputed, name: value})

    def _given(self, name: str, value: Symbol) -> "Event":
        """Later responses and the next state, in terms of this response's value."""
        responses = self.transition.responses
        known = self.transition.given(_fixed(responses[name], value, self.hidden))
        so_far = dict(list(responses.items())[: list(responses).index(name) + 1])
        return replace(self, transition=replace(known, responses=known.responses | so_far))


def _fixed(response: Number, value: Number, hidden: Iterable[Symbol]) -> dict[Symbol, Number]:
    """The parts of `response` whose values follow from its own, by taking away known terms."""
    moving, fixed = involving([response], hidden), {}
    while response in moving:
        fixed[response] = value
        match response.name, *(argument in moving for argument in response.arguments):
            case "add", True, False:
                response, value = response.arguments[0], value - response.arguments[1]
            case "add", False, True:
                response, value = response.arguments[1], value - response.arguments[0]
            case "subtract", True, False:
                response, value = response.arguments[0], value + response.arguments[1]
            case _:
                break
    return fixed


def always_uncertain(traced: Traced, records: Mapping[str, Symbol]) -> frozenset[Symbol]:
    """The states that stay uncertain even when every response is recorded."""
    uncertain: frozenset[Symbol] = frozenset()
    while True:
        more = uncertain
        for t in traced.transitions:
            recorded = {name: records[name] for name in t.responses}
            more |= Event(t, recorded, uncertain).conditioned().uncertain_after
        if more == uncertain:
            return uncertain
        uncertain = more
