"""The programs that come from a traced learner: likelihood, tracking, simulation and curve.

They number their blocks alike. Block 0 is the start; then each case has a block for each set of
its responses that may have been recorded, so that no block tests for missing values. Each event's
inputs are the columns that the step reads, then the responses.
"""

from collections.abc import Callable, Collection
from itertools import accumulate, compress, product
from typing import Any

import numpy as np

from reafference.engine.kalman import Filtered, filter_step
from reafference.engine.program import MISFIT, VOLUME, Assignments, Program
from reafference.engine.symbols import Number, Symbol
from reafference.engine.tracing import Traced, Transition

Recorded = dict[str, Symbol]


class Programs:
    """Each program is built for the `wanted` blocks only."""

    def __init__(self, traced: Traced) -> None:
        self._traced = traced
        self._recorded = {name: Symbol(name) for name in traced.responses}
        self.variants = [
            (t, {name: self._recorded[name] for name in compress(t.responses, recorded)})
            for t in traced.transitions
            for recorded in product([False, True], repeat=len(t.responses))
        ]
        self.uniforms = [
            Symbol("uniform") for _ in range(max(len(t.choices) for t in traced.transitions))
        ]

        n = len(traced.noisy)
        self._upper = np.triu_indices(n)
        self._covariance = np.empty((n, n), dtype=object)
        self._covariance[self._upper] = self._covariance.T[self._upper] = [
            Symbol("covariance") for _ in self._upper[0]
        ]
        self._known_start = traced.start | dict.fromkeys(self._covariance.flat, 0.0)

        # Where each of tracking's parts lies among its outputs.
        shapes = {"predicted": (len(traced.responses), 2), "mean": (len(traced.shown),)}
        shapes |= {"score": (n,)} | dict.fromkeys(["covariance", "information", "carry"], (n, n))
        self.places, self._tracked = {}, 0
        for name, shape in shapes.items():
            self.places[name] = self._tracked + np.arange(np.prod(shape)).reshape(shape)
            self._tracked += self.places[name].size

    def _program(
        self,
        start: Assignments,
        block: Callable[[Transition, Recorded], Assignments],
        wanted: Collection[int],
        **more: Any,
    ) -> Program:
        traced = self._traced
        blocks = [
            block(*v) if number in wanted else {} for number, v in enumerate(self.variants, 1)
        ]
        parameters = [*traced.parameters.values(), *traced.supplied]
        inputs = [*traced.columns.values(), *self._recorded.values()]
        return Program([start, *blocks], parameters, inputs, **more)

    def _filter(
        self, transition: Transition, recorded: Recorded, smoothing: bool
    ) -> tuple[Filtered, dict[Symbol, Number]]:
        new = filter_step(transition, self._traced.noisy, self._covariance, recorded, smoothing)
        entries = zip(self._covariance[self._upper], new.covariance[self._upper], strict=True)
        return new, {**new.means, **dict(entries)}

    def likelihood(self, wanted: Collection[int]) -> Program:
        def block(transition: Transition, recorded: Recorded) -> Assignments:
            new, belief = self._filter(transition, recorded, smoothing=False)
            return belief | {VOLUME: VOLUME * new.volume, MISFIT: MISFIT + new.misfit}

        return self._program(self._known_start, block, wanted)

    def tracking(self, wanted: Collection[int]) -> Program:
        """Outputs are all that the smoother needs."""
        outputs = [Symbol("tracked") for _ in range(self._tracked)]

        def block(transition: Transition, recorded: Recorded) -> Assignments:
            new, belief = self._filter(transition, recorded, smoothing=True)
            predicted = [new.predicted.get(name, (np.nan, np.nan)) for name in self._recorded]
            shown = list(self._traced.shown)
            parts = predicted, shown, new.score, self._covariance, new.information, new.carry
            values = np.concatenate([np.array(part, dtype=object).ravel() for part in parts])
            return belief | dict(zip(outputs, values, strict=True))

        # The start carries nothing back, which keeps separate targets apart.
        start = self._known_start | dict.fromkeys(outputs, 0.0)
        return self._program(start, block, wanted, outputs=outputs)

    def simulation(self, wanted: Collection[int]) -> Program:
        """Outputs are the responses. Draws are the normal ones, then the `uniforms`."""

        def drawn(transition: Transition) -> dict[Symbol, Number]:
            indicators: dict[Symbol, Number] = {}
            for choice, uniform in zip(transition.choices, self.uniforms, strict=False):
                beyond = [uniform > edge for edge in accumulate(choice.values())][:-1]
                indicators.update(zip(choice, -np.diff([1, *beyond, 0]), strict=True))
            return indicators

        return self._responding(drawn, wanted, [*self._traced.draws, *self.uniforms])

    def curve(self, wanted: Collection[int]) -> Program:
        """Outputs are the responses, with every draw at its mean."""

        def mean(transition: Transition) -> dict[Symbol, Number]:
            chances = {option: p for choice in transition.choices for option, p in choice.items()}
            return chances | dict.fromkeys(transition.draws, 0.0)

        return self._responding(mean, wanted, [])

    def _responding(
        self,
        chance: Callable[[Transition], Assignments],
        wanted: Collection[int],
        draws: list[Symbol],
    ) -> Program:
        outputs = {name: Symbol(name) for name in self._recorded}

        def block(transition: Transition, _: Recorded) -> Assignments:
            step = transition.given(chance(transition))
            return {out: step.responses.get(r, np.nan) for r, out in outputs.items()} | step.changes

        return self._program(
            self._traced.start, block, wanted, draws=draws, outputs=list(outputs.values())
        )
