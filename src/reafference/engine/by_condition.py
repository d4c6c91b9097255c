"""Parameters that vary by condition, where trials are independent: each cell is scored apart."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from reafference.engine.protocol import Array, Bound, Columns, Engine, engine_for
from reafference.spec.model import Model


class ConditionsEngine(Engine):
    def __init__(self, model: Model) -> None:
        assert model.unvaried
        self.model, self.plain = model, engine_for(model.unvaried)
        self.responses, self.exact = self.plain.responses, self.plain.exact

    def check(self, columns: Columns) -> None:
        self.plain.check(columns)

    def methods(self, exact: bool) -> str:
        return self.plain.methods(exact)

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> "BoundConditions":
        return BoundConditions(self, columns, responses)


class BoundConditions(Bound):
    def __init__(
        self, engine: ConditionsEngine, columns: Columns, responses: Sequence[str]
    ) -> None:
        model, self._whole = engine.model, engine.plain.bind(columns, responses, False)
        assert model.unvaried
        self.model, self.observed, self.exact = model, self._whole.observed, self._whole.exact
        codes = np.column_stack([columns[v.codes] for v in model.varying]).astype(int)
        cells, cell_of_row = np.unique(codes, axis=0, return_inverse=True)
        self._order = np.argsort(np.argsort(cell_of_row, kind="stable"))
        self._cells, names = [], list(model.parameters)
        for number, cell in enumerate(cells):
            level = {v.parameter: v.names[k] for v, k in zip(model.varying, cell, strict=True)}
            places = [names.index(level.get(name, name)) for name in model.unvaried.parameters]
            rows = {name: values[cell_of_row == number] for name, values in columns.items()}
            self._cells.append((engine.plain.bind(rows, responses, False), places))

    @cached_property
    def scales(self) -> Mapping[str, float]:
        return self._whole.scales

    def loglik(self, parameters: Array) -> Array:
        return np.sum([cell.loglik(parameters.take(own, 1)) for cell, own in self._cells], 0)

    def curve(self, parameters: Array) -> Array:
        return self._joined([cell.curve(parameters.take(own, 1)) for cell, own in self._cells])

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        return self._joined([c.simulate(parameters.take(own, 1), random) for c, own in self._cells])

    def predict(self, parameters: Array) -> Array:
        parts = [cell.predict(parameters.take(own, 1)) for cell, own in self._cells]
        return np.concatenate(parts, axis=1)[:, self._order]

    def _joined(self, parts: list[Array]) -> Array:
        return np.concatenate(parts)[self._order]
