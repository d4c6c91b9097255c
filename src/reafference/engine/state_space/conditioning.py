"""What an event's recorded responses make certain, and so whether its likelihood is exact.

A recorded `hand + bias` fixes the hand, and with it every function of the hand, however curved.
Writing the record in place of the hand leaves many rules linear in what is still hidden.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reafference.engine.compiler.graphs import bends, involving
from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.compiler.tracing import Traced, Transition


@dataclass(frozen=True, eq=False)
class Event:
    """A transition as the analyst meets it: with these records, and unsure of these states.

    A `supposed` response was not recorded, and a variable stands for it. The filter sums over its
    values, and a particle draws one. A `mixed` event meets the filter while it still holds a belief
    for each of those values.
    """

    transition: Transition
    recorded: Mapping[str, Symbol]
    unsure: frozenset[Symbol]
    supposed: Mapping[str, Symbol] = field(default_factory=dict)
    mixed: bool = False

    @property
    def hidden(self) -> list[Symbol]:
        return [*self.unsure, *self.transition.draws]

    @cached_property
    def exact(self) -> bool:
        return not (self.transition.choices or self.supposed or self._bends())

    @cached_property
    def unsure_after(self) -> frozenset[Symbol]:
        changes = {state: state for state in self.unsure} | self.transition.changes
        unknown = [*self.hidden, *self.transition.chances, *self.supposed.values()]
        moving = involving(changes.values(), unknown)
        return frozenset(state for state, new in changes.items() if new in moving)

    def pinned(self, predicting: Collection[str] = ()) -> "Event":
        """With each record in place of what it fixes.

        One lost response is supposed, if that straightens the step or what is to be predicted.
        """
        event = self
        for name in self.transition.responses:
            if name in self.recorded:
                event = event._knowing(name, self.recorded[name])
            elif not event.supposed:
                event = min(event, event._supposing(name), key=lambda e: len(e._bends(predicting)))
        return event

    def straightened(self) -> "Event":
        """Linear throughout: whatever enters a bend is supposed too, as late as it can be."""
        event = self
        while bent := event._bends():
            responses = list(event.transition.responses.items())
            users = (
                place
                for place, (name, response) in enumerate(responses)
                if name in (*self.recorded, *self.supposed) and bends([response], self.hidden)
            )
            name = f"bend {len(event.supposed)}"
            responses.insert(next(users, len(responses)), (name, bent[0]))
            transition = replace(event.transition, responses=dict(responses))
            event = replace(event, transition=transition)._supposing(name)
        return event

    def _bends(self, predicting: Collection[str] = ()) -> Sequence[Symbol]:
        t, read = self.transition, {*self.recorded, *self.supposed, *predicting}
        responses = [response for name, response in t.responses.items() if name in read]
        # A chance multiplies what follows from it, so it bends unless it is certain.
        chances = [chance * chance for chance in t.chances.values()]
        return bends([*responses, *t.changes.values(), *chances], self.hidden)

    def _supposing(self, name: str) -> "Event":
        value = Symbol(name)
        return replace(self._knowing(name, value), supposed={**self.supposed, name: value})

    def _knowing(self, name: str, value: Symbol) -> "Event":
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


def always_unsure(traced: Traced, records: Mapping[str, Symbol]) -> frozenset[Symbol]:
    """The states that stay uncertain even when every response is recorded."""
    unsure: frozenset[Symbol] = frozenset()
    while True:
        more = unsure
        for t in traced.transitions:
            recorded = {name: records[name] for name in t.responses}
            more |= Event(t, recorded, unsure).pinned().unsure_after
        if more == unsure:
            return unsure
        unsure = more
