"""The population of a hierarchical fit: its means and SDs (`spreads`), and whom each describes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy import linalg, stats
from scipy.special import expit

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.factor_levels import level_of
from reafference.inference.parameter_values import completed
from reafference.inference.population.importance_sampling import FARTHEST, Expectation, Link, Prior
from reafference.inference.population.joint_fit import Joint
from reafference.inference.population.population_estimates import EVERYONE, Population
from reafference.inference.settings import Settings
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of

# Weak priors on the logit scale keep an undetermined mean finite, and an SD from collapsing. The
# second is a gamma density of shape 2 (Chung et al. 2013).
MEAN_SD, SPREAD_RATE = 4.0, 0.5


class Hierarchy:
    """The population as one vector: each cell's mean logit, then the logarithms of the SDs."""

    def __init__(self, joint: Joint) -> None:
        self.joint, model = joint, joint.model
        own = [name for name in joint.names if name not in joint.settings.share]
        if not own:
            raise InputError(
                "Every parameter is shared or fixed, so none has a spread. Use method ml."
            )
        self.link = link_of(model, joint.settings, joint.cells)
        self.rotation, families = rotation_of(own)
        spreads: dict[tuple[str, bool, str], int] = {}
        levels = joint.cells["level"].to_numpy()[joint.cell_of]
        spread_of = [
            [
                spreads.setdefault((*family, row[k]), len(spreads))
                for k, family in enumerate(families)
            ]
            for row in levels
        ]
        self.count = len(joint.cells)
        self.index = np.hstack([joint.cell_of, self.count + np.array(spread_of)])
        self.size = self.count + len(spreads)
        typical = [np.mean((p := model.parameters[k]).typical or p.bounds) for k in joint.names]
        inside = np.clip(typical * joint.sizes, joint.lowest, joint.highest)
        self._typical = self.link.logits(inside).clip(-4, 4)[joint.place_of]

    def start(self) -> Array:
        """The median and the robust SD of the separate fits.

        Short sessions put most people's noise at 0. A narrow population there would be a plateau
        that takes many iterations to leave, so those fits count only towards a wide SD.
        """
        vector, spreads = np.append(self._typical, np.zeros(self.size - self.count)), []
        for cell, logits in enumerate(self.joint.by_cell(self.link.logits(self.joint.estimates))):
            inside = logits[np.abs(logits) < FARTHEST]
            if len(inside):
                vector[cell] += np.clip(np.median(inside) - vector[cell], -4, 4)
            mostly = len(inside) > len(logits) / 2
            spreads.append(stats.iqr(logits, scale="normal") if mostly else 1)
        own = self.joint.cell_of[:, : len(self.rotation)]
        vector[self.index[:, len(self.joint.names) :]] = np.log(np.clip(spreads, 1e-3, 1)[own])
        return vector

    def priors(self, vector: Array) -> list[Prior]:
        means, logs = np.split(vector[self.index], [len(self.joint.names)], axis=1)
        return [Prior(m, self.rotation, s) for m, s in zip(means, np.exp(logs), strict=True)]

    def summed(self, vector: Array, people: Sequence[Expectation]) -> tuple[Array, Array, Array]:
        """The gradient, observed information and complete-data information, with the priors'."""
        spreads = SPREAD_RATE * np.exp(vector[self.count :])
        gradient = np.append((self._typical - vector[: self.count]) / MEAN_SD**2, 1 - spreads)
        observed = np.diag(np.append(np.full(self.count, MEAN_SD**-2), spreads))
        complete = observed.copy()
        for index, person in zip(self.index, people, strict=True):
            np.add.at(gradient, index, person.gradient)
            np.add.at(observed, np.ix_(index, index), person.observed)
            np.add.at(complete, np.ix_(index, index), person.complete)
        return gradient, observed, complete

    def population(self, vector: Array, covariance: Array, converged: bool) -> Population:
        joint, own = self.joint, len(self.rotation)
        spread, error, turned = np.zeros((3, self.count))
        for cell, place in enumerate(joint.place_of):
            if place < own:
                logs = self.index[(joint.cell_of[:, place] == cell).argmax(), len(joint.names) :]
                parts = (self.rotation[:, place] * np.exp(vector[logs])) ** 2
                spread[cell], turned[cell] = np.sqrt(parts.sum()), np.exp(vector[logs[place]])
                error[cell] = np.sqrt(parts @ covariance[np.ix_(logs, logs)] @ parts) / spread[cell]
        lowest, highest = joint.cells["lowest"], joint.cells["highest"]
        means = lowest + (highest - lowest) * expit(vector[: self.count])
        places = joint.space().locate(np.array([means]))[0]
        cells = joint.cells.assign(
            edge=1 * (places > 0.99) - (places < 0.01),
            spacing="logistic",
            knee=0.0,
            centre=vector[: self.count],
            spread=spread,
            spread_error=error,
            turned_spread=turned,
        )
        return Population(cells, covariance[: self.count, : self.count], self.size, converged)


def priors_of(population: Population, trials: pd.DataFrame) -> dict[Hashable, Prior]:
    """Each subject's population, widened by the error in its means."""
    cells = population.cells.assign(error=np.sqrt(np.diag(population.covariance)))
    everyone = pd.Series(EVERYONE, trials["subject"].unique())
    levels = {by: level_of(trials, by) if by else everyone for by in cells["by"].unique()}
    chosen = []
    for _, own in cells.groupby("parameter", sort=False):
        places = pd.Index(list(own["level"])).get_indexer(list(map(str, levels[own["by"].iloc[0]])))
        chosen.append(own.index[places])  # -1 serves anyone whose trials cannot inform it
    names = cells.loc[cells["spread"] > 0, "parameter"].unique()
    rotation, _ = rotation_of(names)
    means = cells["centre"].to_numpy()[chosen].T
    spreads = np.hypot(cells["turned_spread"], cells["error"]).to_numpy()[chosen].T[:, : len(names)]
    return {
        who: Prior(m, rotation, s) for who, m, s in zip(everyone.index, means, spreads, strict=True)
    }


def link_of(model: Model, settings: Settings, cells: pd.DataFrame) -> Link:
    first = cells.drop_duplicates("parameter")
    names, lowest, highest = (first[k].to_numpy() for k in ("parameter", "lowest", "highest"))
    every, known = list(model.parameters), {*names, *settings.fix}
    caps = tuple(
        (every.index(name), every.index(p.at_most))
        for name, p in model.parameters.items()
        if p.at_most and {name, p.at_most} <= known
    )
    held = completed(model, settings.given(model))
    return Link(held, np.array([every.index(name) for name in names]), lowest, highest, caps)


def rotation_of(names: Sequence[str]) -> tuple[Array, list[tuple[str, bool]]]:
    """Helmert contrasts, which turn each parameter's levels into their mean and their differences.

    People who are high at one level tend to be high at all, so those two get separate SDs.
    """
    stems = pd.Series([stem_of(name) for name in names])
    rotation = np.zeros((len(names), len(names)))
    for places in stems.groupby(stems).indices.values():
        rotation[np.ix_(places, places)] = linalg.helmert(len(places), full=True)
    return rotation, list(zip(stems, stems.duplicated(), strict=True))
