"""Parameters that vary by condition, where trials are independent: each cell is scored apart."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from reafference.engine.protocol import Array, Bound, Columns, Engine, engine_for
from reafference.spec.model import Model
from reafference.spec.varying_parameters import on_row

MANY_CELLS = 12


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
        self.model, self.observed, self.exact = model, self._whole.observed, self._whole.exact
        names = [k for v in model.varying for k in ([v.codes] * bool(v.column) + [*v.inputs])]
        inputs = np.column_stack([columns[name] for name in names])
        cells, cell_of_row = np.unique(inputs, axis=0, return_inverse=True)
        self._order = np.argsort(np.argsort(cell_of_row, kind="stable"))
        self._inputs = dict(zip(names, cells.T[..., None], strict=True))
        self._cells = [
            engine.plain.bind(
                {k: values[cell_of_row == cell] for k, values in columns.items()}, responses, False
            )
            for cell in range(len(cells))
        ]
        self.costly = self._whole.costly or len(cells) > MANY_CELLS

    @cached_property
    def scales(self) -> Mapping[str, float]:
        return self._whole.scales

    def _each(self, parameters: Array) -> Iterator[tuple[Bound, Array]]:
        """Each cell, and the plain model's parameters there."""
        plain, p = self._whole.model, dict(zip(self.model.parameters, parameters.T, strict=True))
        now = on_row(plain, self.model.varying, p, self._inputs)
        values = np.stack(np.broadcast_arrays(*(now[name] for name in plain.parameters)), -1)
        return zip(self._cells, values, strict=True)

    def loglik(self, parameters: Array) -> Array:
        return np.sum([cell.loglik(own) for cell, own in self._each(parameters)], 0)

    def curve(self, parameters: Array) -> Array:
        return self._joined([cell.curve(own) for cell, own in self._each(parameters)])

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        return self._joined([cell.simulate(own, random) for cell, own in self._each(parameters)])

    def predict(self, parameters: Array) -> Array:
        parts = [cell.predict(own) for cell, own in self._each(parameters)]
        return np.concatenate(parts, axis=1)[:, self._order]

    def _joined(self, parts: list[Array]) -> Array:
        return np.concatenate(parts)[self._order]
