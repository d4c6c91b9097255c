"""What hierarchical and shared fits have in common: one range for everyone, and the cells."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.optimise.person_fit import Row
from reafference.inference.optimise.unit_cube import Space, usual_range
from reafference.inference.population.population_estimates import EVERYONE
from reafference.inference.settings import Settings
from reafference.spec.parameters import Parameter

MOST_CELLS = 500


class Joint:
    """The people who could be fitted separately, and some of the parameters that they inform.

    A cell is a parameter at one level of its column between people. `cell_of` is [person,
    parameter]. `rows` are the separate fits, which give the ranges and a place to start.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        rows: Mapping[Hashable, Row],
        names: Sequence[str],
        fewest: int,
    ) -> None:
        self.model, self.settings = dataset.model, settings
        self.subjects = [who for who, row in rows.items() if "ranges" in row]
        self.tasks: list[tuple[Columns, bool]] = [
            (dataset.people[who], who in dataset.separated) for who in self.subjects
        ]
        self.rows = fitted = [rows[who] for who in self.subjects]
        self.names = [name for name in names if any(name in row["ranges"] for row in fitted)]
        if len(fitted) < fewest:
            raise InputError(
                f"A joint fit needs at least {fewest} people with responses, not {len(fitted)}. "
                "Fit them separately."
            )
        self.estimates: Array = np.array(
            [[row.get(k, np.nan) for k in self.names] for row in fitted]
        )
        ranges = np.array(
            [[row["ranges"].get(name, [np.nan] * 3) for name in self.names] for row in fitted]
        ).reshape(len(fitted), -1, 3)
        self.sizes = np.nanmedian(ranges[..., 2], 0)
        least, most = self._plausible(np.nanmax(ranges[..., 2], 0))
        self.lowest = np.maximum(np.nanmin(ranges[..., 0], 0), least)
        self.highest = np.minimum(np.nanmax(ranges[..., 1], 0), most)

        cells: list[tuple[str, str, str, int, int]] = []
        self.cell_of = np.zeros(self.estimates.shape, int)
        by_column = {
            c: level_of(dataset.table, c)[self.subjects] for c in {*settings.between.values()}
        }
        for place, name in enumerate(self.names):
            column = settings.between.get(name, "")
            levels = by_column.get(column, pd.Series(EVERYONE, self.subjects, "category"))
            for level in levels.cat.remove_unused_categories().cat.categories:
                members = (levels == level).to_numpy()
                people = int((members & ~np.isnan(self.estimates[:, place])).sum())
                if 0 < people < fewest:
                    whom = f" whose {column} is {level!r}" if column else ""
                    raise InputError(
                        f"Only {people} of the people{whom} have trials that inform {name}, and a "
                        f"joint fit needs {fewest}. Leave them out, fix it, or fit separately."
                    )
                if people:
                    self.cell_of[members, place] = len(cells)
                    cells.append((name, column, level, people, place))
                else:  # any cell will do for people whose trials cannot inform it
                    self.cell_of[members, place] = -1
            uninformed = self.cell_of[:, place] < 0
            self.cell_of[uninformed, place] = len(cells) - 1
        if len(cells) > MOST_CELLS:
            raise InputError(
                f"That is {len(cells):,} values to fit together, over the limit of {MOST_CELLS}. "
                "Merge some groups, or let fewer parameters vary by them."
            )
        self.cells = pd.DataFrame(cells, columns=["parameter", "by", "level", "people", "place"])
        self.place_of: Array = self.cells.pop("place").to_numpy(int)
        self.cells["lowest"] = self.lowest[self.place_of]
        self.cells["highest"] = self.highest[self.place_of]

    def _plausible(self, sizes: Array) -> tuple[Array, Array]:
        """Far beyond the usual ranges and most estimates. Vaster bounds would swamp the scale."""
        usual = np.reshape([usual_range(self.model.parameters[k]) for k in self.names], (-1, 2))
        quartiles = np.nanquantile(self.estimates, [0.25, 0.75], 0).reshape(2, -1)
        spanned = np.vstack([usual.T * sizes, quartiles])
        return spanned.min(0) - np.ptp(spanned, 0), spanned.max(0) + np.ptp(spanned, 0)

    def space(self) -> Space:
        """An axis for each cell."""
        parameters = {}
        for cell, place in enumerate(self.place_of):
            p = self.model.parameters[self.names[place]]
            bounds, knee = (self.lowest[place], self.highest[place]), p.knee * self.sizes[place]
            parameters[str(cell)] = Parameter("", bounds, spacing=p.spacing, knee=knee)
        return Space(parameters, {}, {})

    def by_cell(self, values: Array) -> list[Array]:
        """Each cell's entries of values[person, parameter], without those that are empty."""
        return [values[(self.cell_of == cell) & ~np.isnan(values)] for cell in self.cells.index]
