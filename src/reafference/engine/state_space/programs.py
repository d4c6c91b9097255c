"""The programs that come from a traced learner: likelihood, prediction, simulation and so on.

Each event's inputs are the columns that the step reads, then the responses.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np

from reafference.engine.compiler.program import DETERMINANT, MAHALANOBIS, Assignments, Program
from reafference.engine.compiler.symbols import Number, Symbol
from reafference.engine.compiler.tracing import Traced, Transition, indicators
from reafference.engine.state_space.blocks import Blocks, Uncertain
from reafference.engine.state_space.conditioning import Event
from reafference.engine.state_space.kalman_filter import Filtered
from reafference.engine.state_space.mixtures import (
    NODES,
    filter_step,
    mixture_step,
    particle_step,
    predictions,
)

PROBABILITY = Symbol("probability")


class Programs:
    """Each program is built for the `wanted` blocks only."""

    def __init__(self, traced: Traced, blocks: Blocks) -> None:
        self._traced, self._blocks = traced, blocks
        choices = max(len(t.choices) for t in traced.transitions)
        self.uniforms = [Symbol("uniform") for _ in range(choices)]
        # A large block takes up to a second to derive, and programs are built again as they grow.
        self._filter = cache(self._filtered)
        self.particles = lru_cache(maxsize=8)(self._particles)

        n = len(traced.noisy)
        upper = np.triu_indices(n)
        entries = [Symbol("covariance") for _ in upper[0]]
        self._covariance = np.empty((n, n), dtype=object)
        self._covariance[upper] = self._covariance.T[upper] = entries
        self._known_start = traced.start | dict.fromkeys(self._covariance.flat, 0.0)
        # Room for a mixture component, and its weight, at each value of a missing response.
        gaussian = [PROBABILITY, *traced.noisy, *entries]
        self._copies = [{v: Symbol(v.name) for v in gaussian} for _ in NODES if not traced.linear]

        # Where each part lies among the outputs of `smoothing_terms`.
        shapes = {"mean": [len(traced.shown)], "score": [n]}
        shapes |= {name: [n, n] for name in ("covariance", "information", "jacobian")}
        self.places, self._term_count = {}, 0
        for name, shape in shapes.items():
            self.places[name] = self._term_count + np.arange(np.prod(shape)).reshape(shape)
            self._term_count += self.places[name].size

    def _program(
        self,
        start: Assignments,
        block: Callable[[Event], Assignments],
        wanted: Collection[int],
        **more: Any,
    ) -> Program:
        traced, events = self._traced, self._blocks.events
        blocks = [block(e) if number in wanted else {} for number, e in enumerate(events, 1)]
        parameters = [*traced.parameters.values(), *traced.supplied]
        inputs = [*traced.columns.values(), *self._blocks.records.values()]
        return Program([start, *blocks], parameters, inputs, **more)

    def _among(self, states: Uncertain) -> Any:
        """Which entries of the covariance are between these states. The others are 0."""
        among = np.array([state in states for state in self._traced.noisy], bool)
        return np.outer(among, among)

    def _entering(self, event: Event) -> Any:
        return np.where(self._among(event.uncertain), self._covariance, 0.0)

    def _filtered(self, event: Event, smoothing: bool) -> Filtered:
        conditioned = self._blocks.conditioned(event)
        new = filter_step(conditioned, self._traced.noisy, self._entering(event), smoothing)
        if event.mixed:
            return mixture_step(new, [copy[PROBABILITY] for copy in self._copies], self._copies)
        return new

    def _leaving(self, event: Event, new: Filtered) -> dict[Symbol, Number]:
        kept = np.triu(self._among(self._blocks.uncertain_after(event)))
        return {**new.means, **dict(zip(self._covariance[kept], new.covariance[kept], strict=True))}

    def likelihood(self, wanted: Collection[int]) -> Program:
        def block(event: Event) -> Assignments:
            new = self._filter(event, smoothing=False)
            gaussian = self._leaving(event, new)
            if new.parts and len(new.parts) == len(self._copies):
                for (probability, part), copy in zip(new.parts, self._copies, strict=True):
                    own = self._leaving(event, part) | {PROBABILITY: probability}
                    gaussian |= {copy[name]: own[name] for name in own if name in copy}
            return gaussian | {
                DETERMINANT: DETERMINANT * new.determinant,
                MAHALANOBIS: MAHALANOBIS + new.mahalanobis,
            }

        spare = {variable: 0.0 for copy in self._copies for variable in copy.values()}
        return self._program(self._known_start | spare, block, wanted)

    def _particles(self, wanted: frozenset[int]) -> Program:
        """MAHALANOBIS gets each event's own -2 log density. Draws are a uniform, then normals."""
        draws = [Symbol("uniform")]

        def block(event: Event) -> Assignments:
            linear = self._blocks.conditioned(event).conditionally_linear()
            draws.extend(Symbol("draw") for _ in range(len(draws), 1 + len(linear.imputed)))
            states, covariance = self._traced.noisy, self._entering(event)
            new = particle_step(linear, states, covariance, draws[0], draws[1:])
            deviance = new.mahalanobis + np.log(new.determinant)
            return self._leaving(event, new) | {MAHALANOBIS: deviance}

        return self._program(self._known_start, block, wanted, draws=draws)

    def prediction(self, wanted: Collection[int]) -> Program:
        """Outputs are a mean and a variance for each response, then for each shown state."""
        names, noisy, shown = self._traced.responses, self._traced.noisy, self._traced.shown

        def predicted(event: Event) -> list[Number]:
            ahead = Event(replace(event.transition, changes={}), {}, event.uncertain)
            ahead = self._blocks.conditioned(ahead, tuple(event.transition.responses))
            covariance = self._entering(event)
            responses = predictions(ahead, noisy, covariance)
            variances = dict(zip(noisy, covariance.diagonal(), strict=True))
            pairs = [responses.get(name, (np.nan, np.nan)) for name in names]
            pairs += [(state, variances.get(state, 0.0)) for state in shown]
            return list(chain(*pairs))

        return self._following(predicted, 2 * (len(names) + len(shown)), wanted, smoothing=False)

    def smoothing_terms(self, wanted: Collection[int]) -> Program:
        """Outputs are all that the smoother needs, at their `places`."""

        def terms(event: Event) -> list[Number]:
            new = self._filter(event, smoothing=True)
            matrices = self._entering(event), new.information, new.jacobian
            return [*self._traced.shown, *new.score, *np.ravel(matrices)]

        return self._following(terms, self._term_count, wanted, smoothing=True)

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
            gaussian = self._leaving(event, self._filter(event, smoothing=smoothing))
            return gaussian | dict(zip(outputs, values(event), strict=True))

        # The start carries nothing back, which keeps separate targets apart.
        start = self._known_start | dict.fromkeys(outputs, 0.0)
        return self._program(start, block, wanted, outputs=outputs)

    def simulation(self, wanted: Collection[int]) -> Program:
        """Outputs are the responses. Draws are the normal ones, then the `uniforms`."""

        def drawn(transition: Transition) -> dict[Symbol, Number]:
            options: dict[Symbol, Number] = {}
            for choice, uniform in zip(transition.choices, self.uniforms, strict=False):
                options.update(zip(choice, indicators(choice.values(), uniform), strict=True))
            return options

        return self._responding(drawn, wanted, [*self._traced.draws, *self.uniforms])

    def curve(self, wanted: Collection[int]) -> Program:
        """Outputs are the responses, with every draw at its mean."""

        def mean(transition: Transition) -> dict[Symbol, Number]:
            quiet = dict.fromkeys(transition.draws, 0.0)
            return transition.given(quiet).probabilities | quiet

        return self._responding(mean, wanted, [])

    def _responding(
        self,
        fixing: Callable[[Transition], Assignments],
        wanted: Collection[int],
        draws: list[Symbol],
    ) -> Program:
        outputs = [Symbol(name) for name in self._traced.responses]

        def block(event: Event) -> Assignments:
            step = event.transition.given(fixing(event.transition))
            return {out: step.responses.get(out.name, np.nan) for out in outputs} | step.changes

        return self._program(self._traced.start, block, wanted, draws=draws, outputs=outputs)
