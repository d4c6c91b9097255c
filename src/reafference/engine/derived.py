"""The three programs that come from a traced learner: likelihood, simulation and tracking.

They number their blocks alike. Block 0 is the start; then each case has a block for each set of
its responses that may have been recorded, so that no block tests for missing values.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from reafference.engine.kalman import Belief
from reafference.engine.program import MISFIT, VOLUME, Assignments, Program
from reafference.engine.symbols import Linearised, Number, Symbol
from reafference.engine.tracing import Traced, Transition


class Programs:
    """Each event's inputs are the columns that the step reads, then the responses."""

    def __init__(self, traced: Traced) -> None:
        self._traced = traced
        self._recorded = {name: Symbol(name) for name in traced.responses}
        n = len(traced.noisy)
        self._upper = np.triu_indices(n)
        self._covariance = np.empty((n, n), dtype=object)
        self._covariance[self._upper] = self._covariance.T[self._upper] = [
            Symbol("covariance") for _ in self._upper[0]
        ]
        self._start = traced.start | dict.fromkeys(self._covariance.flat, 0.0)

    def _variants(self) -> Iterator[tuple[Transition, list[str]]]:
        for transition in self._traced.transitions:
            for recorded in product([False, True], repeat=len(transition.responses)):
                yield (
                    transition,
                    [r for r, on in zip(transition.responses, recorded, strict=True) if on],
                )

    def _program(self, blocks: list[Assignments], **more: Any) -> Program:
        inputs = [*self._traced.columns.values(), *self._recorded.values()]
        return Program(blocks, list(self._traced.parameters.values()), inputs, **more)

    def _next(self, means: Assignments, covariance: Any) -> dict[Symbol, Number]:
        entries = zip(self._covariance[self._upper], covariance[self._upper], strict=True)
        return {**means, **dict(entries)}

    def likelihood(self) -> Program:
        blocks: list[Assignments] = [self._start]
        for transition, recorded in self._variants():
            belief = Belief(transition, self._traced.noisy, self._covariance, slopes=False)
            volume, misfit = VOLUME, MISFIT
            for response in recorded:
                innovation = belief.condition(response, self._recorded[response])
                volume = volume * innovation.variance
                misfit = misfit + innovation.error**2 * innovation.precision
            means, covariance, _ = belief.step()
            blocks.append(self._next(means, covariance) | {VOLUME: volume, MISFIT: misfit})
        return self._program(blocks)

    def simulation(self, noisy: bool) -> Program:
        """Outputs are the responses. Blocks are numbered by case alone, after the start."""
        outputs = {name: Symbol(name) for name in self._traced.responses}
        blocks: list[Assignments] = [self._traced.start]
        for transition in self._traced.transitions:
            block = {out: transition.responses.get(name, np.nan) for name, out in outputs.items()}
            block |= transition.changes
            silent = {} if noisy else dict.fromkeys(transition.draws, 0.0)
            values = Linearised(list(block.values()), silent).values
            blocks.append(dict(zip(block, values, strict=True)))
        draws = self._traced.draws if noisy else []
        return self._program(blocks, draws=draws, outputs=list(outputs.values()))

    def tracking(self) -> tuple[Program, dict[str, Any]]:
        """A program whose outputs are all that the smoother needs, and where each part lies."""
        traced, n = self._traced, len(self._traced.noisy)
        shapes = {"predicted": (len(traced.responses), 2), "mean": (len(traced.start),)}
        shapes |= {"score": (n,)} | dict.fromkeys(["covariance", "information", "carry"], (n, n))
        outputs: list[Symbol] = []
        places = {}
        for name, shape in shapes.items():
            places[name] = len(outputs) + np.arange(np.prod(shape)).reshape(shape)
            outputs += [Symbol(name) for _ in places[name].flat]

        # The start carries nothing back, which keeps separate targets apart.
        blocks: list[Assignments] = [self._start | dict.fromkeys(outputs, 0.0)]
        for transition, recorded in self._variants():
            belief = Belief(transition, traced.noisy, self._covariance, slopes=True)
            predicted = [
                belief.predict(name) if name in transition.responses else (np.nan, np.nan)
                for name in traced.responses
            ]
            score, information = np.zeros(n, object), np.zeros((n, n), object)
            for response in recorded:
                new = belief.condition(response, self._recorded[response])
                score = score + new.slope * (new.error * new.precision)
                information = information + np.outer(new.slope * new.precision, new.slope)
            means, covariance, carry = belief.step()
            parts = predicted, list(traced.start), score, self._covariance, information, carry
            values = np.concatenate([np.array(part, dtype=object).ravel() for part in parts])
            blocks.append(self._next(means, covariance) | dict(zip(outputs, values, strict=True)))
        return self._program(blocks, outputs=outputs), places
