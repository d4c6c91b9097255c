"""What a fit with shared parameters says about the population, and the records of any summary."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import expit, ndtri

from reafference.engine.protocol import Array
from reafference.inference.optimise.multistart import sobol
from reafference.inference.optimise.unit_cube import Space
from reafference.inference.status import AT_BOUND, NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.spec.parameters import Parameter

REPEATS = 1000
EVERYONE = ""  # the level of a parameter that does not differ between groups
Cell = tuple[str, str]  # a parameter, and its level of the column between people


class Estimate(NamedTuple):
    """A mean across people, and the SD between them, each with its interval."""

    mean: float
    low: float
    high: float
    spread: float = np.nan
    spread_low: float = np.nan
    spread_high: float = np.nan
    status: str = OK


class Difference(NamedTuple):
    difference: float
    low: float
    high: float
    p: float


def welch(variances: ArrayLike, people: Array) -> float:
    """The Welch-Satterthwaite degrees of freedom of a sum of means that have these variances."""
    return float(np.sum(variances) ** 2 / np.sum(np.square(variances) / (people - 1)))


@dataclass(frozen=True, eq=False)
class Population:
    """Estimates whose errors are Gaussian, each on a scale of its own.

    `cells` has a row for each parameter and level. Its `centre` is on the scale that `spacing`,
    `knee`, `lowest` and `highest` describe, as are its `spread` and that one's `spread_error`.
    Its `edge` is -1 or 1 if it lies against a bound, which a logistic scale never quite reaches.
    Only a stored hierarchical fit of version 2 has such a scale, or a spread.
    `covariance` is the centres'. `parameters` counts all that was estimated for the population.
    """

    cells: pd.DataFrame
    covariance: Array
    parameters: int
    converged: bool = True

    @cached_property
    def places(self) -> Mapping[Cell, int]:
        pairs = zip(self.cells["parameter"], self.cells["level"], strict=True)
        return {cell: place for place, cell in enumerate(pairs)}

    def natural(self, place: int, transformed: Array) -> Array:
        """Values on a cell's scale, in the parameter's own units."""
        cell = self.cells.iloc[place]
        if cell.spacing == "logistic":
            return cell.lowest + (cell.highest - cell.lowest) * expit(transformed)
        alone = Parameter("", (cell.lowest, cell.highest), spacing=cell.spacing, knee=cell.knee)
        return Space({"": alone}, {}, {}).values(np.reshape(transformed, (-1, 1)))[:, 0]

    def sample(self, cell: Cell) -> Array:
        """Values that scatter as the estimate does, the first of which is the estimate itself."""
        return self.natural(self.places[cell], self._samples[:, self.places[cell]])

    @cached_property
    def _samples(self) -> Array:
        errors = np.random.default_rng(0).multivariate_normal(
            0 * self.covariance[0], self.covariance, REPEATS, check_valid="ignore"
        )
        return self.cells["centre"].to_numpy() + np.vstack([0 * errors[0], errors])

    def estimate(self, cell: Cell, level: float) -> Estimate:
        place = self.places[cell]
        own, error = self.cells.iloc[place], np.sqrt(self.covariance[place, place])
        quantiles = stats.t.ppf((1 + level) / 2, own.people - 1) * np.array([0, -1, 1])
        mean, low, high = self.natural(place, own.centre + error * quantiles)
        unidentified = error > (2 if own.spacing == "logistic" else 0.5) and not own.edge
        low, high = own.lowest if own.edge < 0 else low, own.highest if own.edge > 0 else high
        status = AT_BOUND if low == own.lowest or high == own.highest else OK
        status = NOT_IDENTIFIED if unidentified else status if self.converged else NOT_CONVERGED
        if unidentified:
            low, high = own.lowest, own.highest
        # An SD's interval is asymmetric: it can reach 0 below, and is proportional above.
        ratio = own.spread_error / own.spread if own.spread else 0.0
        factors = 1, max(0, 1 + quantiles[1] * ratio), np.exp(quantiles[2] * min(ratio, 0.6))
        spreads = own.spread * np.array(factors)
        above, below = (self.natural(place, own.centre + side * spreads) for side in (1, -1))
        spread, spread_low, spread_high = (above - below) / 2
        return Estimate(mean, low, high, spread, spread_low, spread_high, status)

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference:
        """Tested on the cells' own scale. The interval excludes 0 just when that test does."""
        pair = [self.places[cell], self.places[versus]]
        centres, people = self.cells[["centre", "people"]].to_numpy(float)[pair].T
        covariance = self.covariance[np.ix_(pair, pair)]
        variances = np.diag(covariance)
        variance = max(variances.sum() - 2 * covariance[0, 1], 1e-300)
        df = people.min() - 1
        if cell[1] != versus[1] and variances.any():
            df = welch(variances, people)
        ends = (1 - level) / 2, (1 + level) / 2
        eigenvalues, directions = np.linalg.eigh(covariance)
        errors = ndtri(sobol(2, 2**13, 0)) * np.sqrt(eigenvalues.clip(0)) @ directions.T
        errors *= stats.t.ppf(ends[1], df) / ndtri(ends[1])
        first, second = map(self.natural, pair, (centres + np.vstack([[0, 0], errors])).T)
        p = 2 * stats.t.sf(abs(centres[0] - centres[1]) / np.sqrt(variance), df)
        low, high = np.quantile((first - second)[1:], ends)
        return Difference(first[0] - second[0], low, high, p)
