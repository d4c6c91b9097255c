"""The programs that come from a traced learner: likelihood, prediction, tracking and so on.

They number their blocks alike. Block 0 is the start; then each case has a block for each set of
its responses that may have been recorded, so that no block tests for missing values. Further blocks
are added as data call for them, for the same events met with more states uncertain than usual.

Each event's inputs are the columns that the step reads, then the responses.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, compress, product
from typing import Any, NamedTuple

import numpy as np

from reafference.engine.certainty import Event, always_unsure
from reafference.engine.kalman import (
    NODES,
    Filtered,
    filter_step,
    mixture_step,
    particle_step,
    predictions,
)
from reafference.engine.program import MISFIT, VOLUME, Assignments, Program
from reafference.engine.protocol import Array
from reafference.engine.symbols import Number, Symbol
from reafference.engine.tracing import Traced, Transition, indicators

Unsure = frozenset[Symbol]
CHANCE = Symbol("chance")


class Blocks(NamedTuple):
    """A block for each of a person's events, and whether their likelihood is exact."""

    plain: Array
    likelihood: Array
    exact: bool


class Programs:
    """Each program is built for the `wanted` blocks only."""

    def __init__(self, traced: Traced) -> None:
        self._traced = traced
        self._recorded = {name: Symbol(name) for name in traced.responses}
        self._usual = (
            frozenset(traced.noisy) if traced.linear else always_unsure(traced, self._recorded)
        )
        self.events = [
            Event(t, {r: self._recorded[r] for r in compress(t.responses, recorded)}, self._usual)
            for t in traced.transitions
            for recorded in product([False, True], repeat=len(t.responses))
        ]
        self.usual_blocks = range(1 + len(self.events))
        self.uniforms = [
            Symbol("uniform") for _ in range(max(len(t.choices) for t in traced.transitions))
        ]
        # A large block takes up to a second to derive, and programs are built again as they grow.
        self._filter, self._follow = cache(self._filtered), cache(self._followed)
        self._number, self._pinned = cache(self._numbered), cache(self._pin)
        self.particles = lru_cache(maxsize=8)(self._particles)

        n = len(traced.noisy)
        upper = np.triu_indices(n)
        self._covariance = np.empty((n, n), dtype=object)
        self._covariance[upper] = self._covariance.T[upper] = [
            Symbol("covariance") for _ in upper[0]
        ]
        self._known_start = traced.start | dict.fromkeys(self._covariance.flat, 0.0)
        # Room for a belief, and its chance, at each value of a lost response.
        belief = [CHANCE, *traced.noisy, *self._covariance[upper]]
        self._copies = [{v: Symbol(v.name) for v in belief} for _ in NODES if not traced.linear]

        # Where each of tracking's parts lies among its outputs.
        shapes = {"mean": (len(traced.shown),), "score": (n,)}
        shapes |= dict.fromkeys(["covariance", "information", "carry"], (n, n))
        self.places, self._tracked = {}, 0
        for name, shape in shapes.items():
            self.places[name] = self._tracked + np.arange(np.prod(shape)).reshape(shape)
            self._tracked += self.places[name].size

    def blocks(self, variants: Array) -> Blocks:
        """Each event's blocks, given its usual one.

        After a lost response, states that records would have fixed are uncertain for a while. And
        the belief that it leaves is far from Gaussian, so the likelihood keeps one for each of its
        values until that response is next recorded.
        """
        if self._traced.exact:
            return Blocks(variants, variants, True)
        blocks, unsure, lost, exact, so_far = [], self._usual, None, True, True
        for variant in variants.tolist():
            plain, mixed, unsure, lost, event = self._follow(variant, unsure, lost)
            blocks.append((plain, mixed))
            so_far &= event is None or event.exact
            exact = so_far if event and event.recorded else exact  # later events cannot matter
        for_tracking, for_likelihood = np.array(blocks).T
        return Blocks(for_tracking, for_likelihood, exact)

    def _followed(
        self, variant: int, unsure: Unsure, lost: str | None
    ) -> tuple[int, int, Unsure, str | None, Event | None]:
        if not variant:
            return 0, 0, self._usual, None, None
        plain = self._number(variant, unsure, False)
        event = self._pinned(self.events[plain - 1])
        mixed = lost and not event.supposed and (event.recorded or event.transition.changes)
        if event.supposed:
            lost = None if event.transition.choices else next(iter(event.supposed))
        return (
            plain,
            self._number(variant, unsure, bool(mixed)),
            event.unsure_after | self._usual,
            None if lost in event.recorded else lost,
            event,
        )

    def _numbered(self, variant: int, unsure: Unsure, mixed: bool) -> int:
        if unsure == self._usual and not mixed:
            return variant
        self.events.append(replace(self.events[variant - 1], unsure=unsure, mixed=mixed))
        return len(self.events)

    def _pin(self, event: Event, predicting: tuple[str, ...] = ()) -> Event:
        return event if self._traced.linear else event.pinned(predicting)

    def _program(
        self,
        start: Assignments,
        block: Callable[[Event], Assignments],
        wanted: Collection[int],
        **more: Any,
    ) -> Program:
        traced = self._traced
        blocks = [block(e) if number in wanted else {} for number, e in enumerate(self.events, 1)]
        parameters = [*traced.parameters.values(), *traced.supplied]
        inputs = [*traced.columns.values(), *self._recorded.values()]
        return Program([start, *blocks], parameters, inputs, **more)

    def _among(self, states: Unsure) -> Any:
        """Which entries of the covariance are between these states. The others are 0."""
        among = np.array([state in states for state in self._traced.noisy], bool)
        return np.outer(among, among)

    def _entering(self, event: Event) -> Any:
        return np.where(self._among(event.unsure), self._covariance, 0.0)

    def _filtered(self, event: Event, smoothing: bool) -> Filtered:
        new = filter_step(self._pinned(event), self._traced.noisy, self._entering(event), smoothing)
        if event.mixed:
            return mixture_step(new, [copy[CHANCE] for copy in self._copies], self._copies)
        return new

    def _leaving(self, event: Event, new: Filtered) -> dict[Symbol, Number]:
        kept = np.triu(self._among(self._pinned(event).unsure_after | self._usual))
        return {**new.means, **dict(zip(self._covariance[kept], new.covariance[kept], strict=True))}

    def likelihood(self, wanted: Collection[int]) -> Program:
        def block(event: Event) -> Assignments:
            new = self._filter(event, smoothing=False)
            belief = self._leaving(event, new)
            if new.parts and len(new.parts) == len(self._copies):
                for (chance, part), copy in zip(new.parts, self._copies, strict=True):
                    own = self._leaving(event, part) | {CHANCE: chance}
                    belief |= {copy[name]: own[name] for name in own if name in copy}
            return belief | {VOLUME: VOLUME * new.volume, MISFIT: MISFIT + new.misfit}

        spare = {variable: 0.0 for copy in self._copies for variable in copy.values()}
        return self._program(self._known_start | spare, block, wanted)

    def _particles(self, wanted: frozenset[int]) -> Program:
        """MISFIT is each event's alone. Draws are one uniform, then as many normals as needed."""
        draws = [Symbol("uniform")]

        def block(event: Event) -> Assignments:
            straight = self._pinned(event).straightened()
            draws.extend(Symbol("draw") for _ in range(len(draws), 1 + len(straight.supposed)))
            states, covariance = self._traced.noisy, self._entering(event)
            new = particle_step(straight, states, covariance, draws[0], draws[1:])
            return self._leaving(event, new) | {MISFIT: new.misfit + np.log(new.volume)}

        return self._program(self._known_start, block, wanted, draws=draws)

    def prediction(self, wanted: Collection[int]) -> Program:
        """Outputs are a mean and a variance for each response, then for each shown state."""
        noisy, shown = self._traced.noisy, self._traced.shown

        def predicted(event: Event) -> list[Number]:
            ahead = Event(replace(event.transition, changes={}), {}, event.unsure)
            ahead = self._pinned(ahead, tuple(event.transition.responses))
            covariance = self._entering(event)
            responses = predictions(ahead, noisy, covariance)
            variances = dict(zip(noisy, covariance.diagonal(), strict=True))
            pairs = [responses.get(name, (np.nan, np.nan)) for name in self._recorded]
            pairs += [(state, variances.get(state, 0.0)) for state in shown]
            return list(chain(*pairs))

        count = 2 * (len(self._recorded) + len(shown))
        return self._following(predicted, count, wanted, smoothing=False)

    def tracking(self, wanted: Collection[int]) -> Program:
        """Outputs are all that the smoother needs, at their `places`."""

        def tracked(event: Event) -> list[Number]:
            new = self._filter(event, smoothing=True)
            matrices = self._entering(event), new.information, new.carry
            return [*self._traced.shown, *new.score, *np.ravel(matrices)]

        return self._following(tracked, self._tracked, wanted, smoothing=True)

    def _following(
        self,
        values: Callable[[Event], list[Number]],
        count: int,
        wanted: Collection[int],
        smoothing: bool,
    ) -> Program:
        """The filter, which puts out `count` `values` on each event."""
        outputs = [Symbol("output") for _ in range(count)]

        def block(event: Event) -> Assignments:
            belief = self._leaving(event, self._filter(event, smoothing=smoothing))
            return belief | dict(zip(outputs, values(event), strict=True))

        # The start carries nothing back, which keeps separate targets apart.
        start = self._known_start | dict.fromkeys(outputs, 0.0)
        return self._program(start, block, wanted, outputs=outputs)

    def simulation(self, wanted: Collection[int]) -> Program:
        """Outputs are the responses. Draws are the normal ones, then the `uniforms`."""

        def drawn(transition: Transition) -> dict[Symbol, Number]:
            return {
                option: indicator
                for choice, uniform in zip(transition.choices, self.uniforms, strict=False)
                for option, indicator in zip(
                    choice, indicators(choice.values(), uniform), strict=True
                )
            }

        return self._responding(drawn, wanted, [*self._traced.draws, *self.uniforms])

    def curve(self, wanted: Collection[int]) -> Program:
        """Outputs are the responses, with every draw at its mean."""

        def mean(transition: Transition) -> dict[Symbol, Number]:
            quiet = dict.fromkeys(transition.draws, 0.0)
            return transition.given(quiet).chances | quiet

        return self._responding(mean, wanted, [])

    def _responding(
        self,
        chance: Callable[[Transition], Assignments],
        wanted: Collection[int],
        draws: list[Symbol],
    ) -> Program:
        outputs = {name: Symbol(name) for name in self._recorded}

        def block(event: Event) -> Assignments:
            step = event.transition.given(chance(event.transition))
            return {out: step.responses.get(r, np.nan) for r, out in outputs.items()} | step.changes

        return self._program(
            self._traced.start, block, wanted, draws=draws, outputs=list(outputs.values())
        )
