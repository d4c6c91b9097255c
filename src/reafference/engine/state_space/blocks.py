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
from reafference.engine.state_space.conditioning import Event, always_unsure

Unsure = frozenset[Symbol]


class Route(NamedTuple):
    """A block for each of a person's events, and whether their likelihood is exact."""

    plain: Array
    likelihood: Array
    exact: bool


RESET = -1  # the case of the event that resets the state


class Blocks:
    """Block b is `events[b - 1]`. In the `usual` blocks, only the states `always_unsure` are so.

    An event's usual block is `first[case]`, plus `bits[case, response]` for each recorded response.
    """

    def __init__(self, traced: Traced) -> None:
        self._traced, transitions = traced, traced.transitions
        self.records = records = {name: Symbol(name) for name in traced.responses}
        unsure = frozenset(traced.noisy) if traced.linear else always_unsure(traced, records)
        self.always_unsure = unsure
        self.events = [
            Event(t, {name: records[name] for name in compress(t.responses, recorded)}, unsure)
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
        self.pinned = cache(self._pinned)

    def route(self, usual: Array) -> Route:
        """Each event's blocks, given its usual one.

        After a lost response, states that records would have fixed are uncertain for a while. And
        the belief that it leaves is far from Gaussian, so the likelihood keeps one for each of its
        values until that response is next recorded.
        """
        if self._traced.exact:
            return Route(usual, usual, True)
        blocks, unsure, lost, exact, so_far = [], self.always_unsure, None, True, True
        for block in usual.tolist():
            plain, mixed, unsure, lost, event = self._follow(block, unsure, lost)
            blocks.append((plain, mixed))
            so_far &= event is None or event.exact
            exact = so_far if event and event.recorded else exact  # later events cannot matter
        plain_blocks, mixed_blocks = np.array(blocks).T
        return Route(plain_blocks, mixed_blocks, exact)

    def unsure_after(self, event: Event) -> Unsure:
        return self.pinned(event).unsure_after | self.always_unsure

    def _followed(
        self, usual: int, unsure: Unsure, lost: str | None
    ) -> tuple[int, int, Unsure, str | None, Event | None]:
        """The plain block and the likelihood's, `unsure` and `lost` after them, and the event."""
        if not usual:
            return 0, 0, self.always_unsure, None, None
        plain = self._number(usual, unsure, False)
        event = self.pinned(self.events[plain - 1])
        mixing = lost and not event.supposed and (event.recorded or event.transition.changes)
        mixed = self._number(usual, unsure, bool(mixing))
        if event.supposed:
            lost = None if event.transition.choices else next(iter(event.supposed))
        elif lost in event.recorded:
            lost = None
        return plain, mixed, self.unsure_after(self.events[plain - 1]), lost, event

    def _numbered(self, usual: int, unsure: Unsure, mixed: bool) -> int:
        if unsure == self.always_unsure and not mixed:
            return usual
        self.events.append(replace(self.events[usual - 1], unsure=unsure, mixed=mixed))
        return len(self.events)

    def _pinned(self, event: Event, predicting: tuple[str, ...] = ()) -> Event:
        return event if self._traced.linear else event.pinned(predicting)
