"""The draws from a hierarchical fit's posterior, and what they say."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.engine.protocol import Array
from reafference.inference.hierarchical.convergence import highest_rhat
from reafference.inference.population.population_estimates import (
    EVERYONE,
    Cell,
    Difference,
    Estimate,
)
from reafference.inference.status import AT_BOUND, NOT_CONVERGED, NOT_IDENTIFIED, OK
from reafference.spec.links import unlinked

UNINFORMED = 0.7  # a posterior SD, as a share of the default prior's
FEW_DRAWS = 0.004  # the share of them in a tail, below which its probability is extrapolated


def central(draws: Array, level: float) -> Array:
    """[median, low or high, ...], from draws[draw, ...]."""
    return np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], 0)


def tail_probability(draws: Array, people: float) -> float:
    """Twice the probability that the sign is wrong, so that it agrees with the central interval."""
    beyond = min((draws <= 0).mean(), (draws >= 0).mean())
    if beyond >= FEW_DRAWS:
        return min(1.0, 2 * beyond)
    student = stdtr(max(people - 1, 2), -abs(draws.mean()) / (draws.std() + 1e-300))
    return 2 * float(np.clip(student, beyond, FEW_DRAWS))


def difference_of(first: Array, second: Array, people: float, level: float) -> Difference:
    """From draws of two values."""
    _, low, high = central(first - second, level)
    p = tail_probability(first - second, people)
    return Difference(np.median(first) - np.median(second), low, high, p)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Each of `draws` is [chain, draw, row], with a row for each row of its table in `labels`.

    centre, spread   for each parameter and level between people, the mean and SD on its link scale
    effect           each term of each formula
    sd, correlation  of people's coordinates
    loglik           each person's marginal likelihood, as `Chains.move_people` estimates it
    person           each person's parameters in natural units, as [chain, draw, person, row]

    `parameters` counts all that was estimated for the population, and `iterations` are each
    chain's. `effective` is the effective sample size that was asked for.
    """

    draws: Mapping[str, Array]
    labels: Mapping[str, pd.DataFrame]
    priors: pd.DataFrame
    diagnostics: pd.DataFrame
    parameters: int
    iterations: int
    effective: int
    converged: bool

    @property
    def cells(self) -> pd.DataFrame:
        return self.labels["centre"]

    @property
    def people(self) -> pd.DataFrame:
        """For each subject, `loo` with its `pareto_k`, and the highest `rhat` of their values."""
        return self.labels["loglik"].set_index("subject")

    @cached_property
    def places(self) -> Mapping[Cell, int]:
        pairs = zip(self.cells["parameter"], self.cells["level"], strict=True)
        return {cell: place for place, cell in enumerate(pairs)}

    def pooled(self, name: str) -> Array:
        """[draw, ...], of all chains."""
        chains, draws, *rest = self.draws[name].shape
        return self.draws[name].reshape(chains * draws, *rest)

    def _natural(self, cell: Cell, spreads: float = 0) -> Array:
        place = self.places[cell]
        own, centres = self.cells.iloc[place], self.pooled("centre")[:, place].astype(float)
        values = unlinked(own.link, centres + spreads * self.pooled("spread")[:, place])
        return values.clip(own.lowest, self._ceiling(cell, spreads))

    def _ceiling(self, cell: Cell, spreads: float = 0) -> Array:
        """Its upper bound, or the draws of the parameter that it may not exceed."""
        own = self.cells.iloc[self.places[cell]]
        for cap in (own.cap, cell[1]), (own.cap, EVERYONE):
            if cap in self.places:
                return np.minimum(own.highest, self._natural(cap, spreads))
        return own.highest

    def sample(self, cell: Cell) -> Array:
        """Draws of the population's median, in natural units."""
        return self._natural(cell)

    def status(self, cell: Cell, level: float = 0.95) -> str:
        own, draws = self.cells.iloc[self.places[cell]], self.sample(cell)
        if not self.converged:
            return NOT_CONVERGED
        if (
            max((draws <= own.lowest).mean(), (draws >= self._ceiling(cell)).mean())
            > (1 - level) / 2
        ):
            return AT_BOUND
        error = self.pooled("centre")[:, self.places[cell]].std()
        return NOT_IDENTIFIED if error > UNINFORMED * own.width else OK

    def estimate(self, cell: Cell, level: float) -> Estimate:
        spreads = (self._natural(cell, 1) - self._natural(cell, -1)) / 2
        found = *central(self.sample(cell), level), *central(spreads, level)
        return Estimate(*found, status=self.status(cell, level))  # type: ignore[misc]

    def difference(self, cell: Cell, versus: Cell, level: float) -> Difference:
        people = self.cells["people"].iloc[list({self.places[cell], self.places[versus]})].max()
        return difference_of(self.sample(cell), self.sample(versus), people, level)

    def effects(self, level: float) -> pd.DataFrame:
        draws = self.pooled("effect").astype(float)
        _, low, high = central(draws, level)
        p = [tail_probability(own, len(self.people)) for own in draws.T]
        return self.labels["effect"].assign(estimate=draws.mean(0), low=low, high=high, p=p)

    def correlations(self, level: float) -> pd.DataFrame:
        draws = self.pooled("correlation").astype(float)
        _, low, high = central(draws, level) if draws.size else np.empty((3, 0))
        return self.labels["correlation"].assign(mean=draws.mean(0), low=low, high=high)

    def of_person(self, subject: Hashable) -> pd.DataFrame:
        """A row for each draw, and a column for each parameter."""
        place = self._place_of_person[subject]
        names = self.labels["person"]["parameter"]
        # Storage has rounded them, perhaps across a bound.
        ranges = self.cells.groupby("parameter")[["lowest", "highest"]].first().loc[names]
        values = self.pooled("person")[:, place].astype(float)
        for end in ranges.to_numpy(float).T:
            values = np.where(values == end.astype(np.float32), end, values)
        return pd.DataFrame(values, columns=names)

    @cached_property
    def _place_of_person(self) -> dict[Hashable, int]:
        return {who: place for place, who in enumerate(self.people.index)}

    @property
    def warning(self) -> str:
        """Why the draws cannot be trusted, or ""."""
        if self.converged:
            return ""
        table = self.diagnostics
        worst, least = (
            table.loc[table["rhat"].idxmax()],
            table[["ess_bulk", "ess_tail"]].min(axis=None),
        )
        return (
            f"did not converge in {self.iterations:,} iterations, so do not rely on its results. "
            f"The highest R-hat is {worst['rhat']:.3f}, for the {worst['quantity']} of "
            f"{worst['name']}, and the least effective sample size is {least:,.0f}; they should be "
            f"at most {highest_rhat(self.effective):.2f} and at least {self.effective:,}. Raise "
            "the option effort, fix or share a weakly determined parameter, or narrow its prior."
        )

    def to_arviz(self) -> Any:
        from arviz_base import from_dict

        named = {name: spelled(self.labels[name]) for name in ("effect", "sd", "correlation")}
        dims = {"effect": ["term"], "sd": ["coordinate"], "correlation": ["pair"]}
        coords = {dims[name][0]: labels for name, labels in named.items()}
        groups = {"posterior": {k: self.draws[k].astype(float) for k in named if named[k]}}
        medians = np.transpose([self.sample(cell) for cell in self.places])
        groups["posterior"]["median"] = medians.reshape(self.draws["centre"].shape)
        groups["posterior"]["person"] = self.draws["person"].astype(float)
        groups["log_likelihood"] = {"responses": self.draws["loglik"].astype(float)}
        dims |= {"median": ["cell"], "person": ["subject", "parameter"], "responses": ["subject"]}
        coords |= {
            "cell": spelled(self.cells[["parameter", "level"]]),
            "subject": list(self.people.index),
            "parameter": list(self.labels["person"]["parameter"]),
        }
        return from_dict(groups, coords=coords, dims=dims)


def spelled(labels: pd.DataFrame) -> list[str]:
    return [", ".join(filter(None, row)) for row in labels.itertuples(index=False)]
