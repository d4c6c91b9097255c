"""Which block of a program each of a person's events runs. Every program numbers them alike.

Block 0 is the start. Then each case has a block for each set of its responses that may have been
recorded, so that no block tests for missing values. Further blocks are added as data call for them,
for the same events met with more states uncertain than usual.
"""

from dataclasses import replace
from functools import cache
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from reafference.engine.compiler.symbols import Symbol
from reafference.engine.compiler.tracing import Traced
from reafference.engine.protocol import Array
from reafference.engine.state_space.conditioning import Event, always_uncertain

Uncertain = frozenset[Symbol]


class Route(NamedTuple):
    """A block for each of a person's events, and whether their likelihood is exact.

    The `plain` blocks collapse every mixture at once. Those of the `likelihood` may carry one on.
    """

    plain: Array
    likelihood: Array
    exact: bool


RESET = -1  # the case of the event that resets the state


class Blocks:
    """Block b is `events[b - 1]`. In the `usual` blocks, only `always_uncertain` states are random.

    An event's usual block is `first[case]`, plus `bits[case, response]` for each recorded response.
    """

    def __init__(self, traced: Traced) -> None:
        self._traced, transitions = traced, traced.transitions
        self.records = records = {name: Symbol(name) for name in traced.responses}
        uncertain = frozenset(traced.noisy) if traced.linear else always_uncertain(traced, records)
        self.always_uncertain = uncertain
        self.events = [
            Event(t, {name: records[name] for name in compress(t.responses, recorded)}, uncertain)
            for t in transitions
            for recorded in product([False, True], repeat=len(t.responses))
        ]
        self.usual = range(1 + len(self.events))

        # Both tables have a last row, for the start.
        self.first = np.cumsum([1, *(2 ** len(t.responses) for t in transitions)])
        self.first[-1] = 0
        self.bits = np.zeros((len(transitions) + 1, len(records)), int)
        for case, t in enumerate(transitions):
            for bit, response in enumerate(reversed(t.responses)):
                self.bits[case, traced.responses.index(response)] = 2**bit

        self._follow, self._number = cache(self._followed), cache(self._numbered)
        self.conditioned = cache(self._conditioned)

    def route(self, usual: Array) -> Route:
        """Each event's blocks, given its usual one.

        After a missing response, states that it would have determined are uncertain for a while.
        Their distribution is then far from Gaussian, so the likelihood keeps a mixture, with a
        component for each value of that response, until the response is next recorded.
        """
        if self._traced.exact:
            return Route(usual, usual, True)
        blocks, uncertain, lost, exact, so_far = [], self.always_uncertain, None, True, True
        for block in usual.tolist():
            plain, mixed, uncertain, lost, event = self._follow(block, uncertain, lost)
            blocks.append((plain, mixed))
            so_far &= event is None or event.exact
            exact = so_far if event and event.recorded else exact  # later events cannot matter
        plain_blocks, mixed_blocks = np.array(blocks).T
        return Route(plain_blocks, mixed_blocks, exact)

    def uncertain_after(self, event: Event) -> Uncertain:
        return self.conditioned(event).uncertain_after | self.always_uncertain

    def _followed(
        self, usual: int, uncertain: Uncertain, lost: str | None
    ) -> tuple[int, int, Uncertain, str | None, Event | None]:
        """The plain block, the likelihood's, `uncertain` and `lost` after them, and the event."""
        if not usual:
            return 0, 0, self.always_uncertain, None, None
        plain = self._number(usual, uncertain, False)
        event = self.conditioned(self.events[plain - 1])
        mixing = lost and not event.imputed and (event.recorded or event.transition.changes)
        mixed = self._number(usual, uncertain, bool(mixing))
        if event.imputed:
            lost = None if event.transition.choices else next(iter(event.imputed))
        elif lost in event.recorded:
            lost = None
        return plain, mixed, self.uncertain_after(self.events[plain - 1]), lost, event

    def _numbered(self, usual: int, uncertain: Uncertain, mixed: bool) -> int:
        if uncertain == self.always_uncertain and not mixed:
            return usual
        self.events.append(replace(self.events[usual - 1], uncertain=uncertain, mixed=mixed))
        return len(self.events)

    def _conditioned(self, event: Event, predicting: tuple[str, ...] = ()) -> Event:
        return event if self._traced.linear else event.conditioned(predicting)
