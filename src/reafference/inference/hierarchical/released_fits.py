"""Hierarchical fits that are stored in version 2 of the format, which have no draws.

They hold a `Population`: the logit of each parameter's place in its range is Gaussian, and only one
parameter's levels are correlated. A person's posterior under it is found again when it is needed.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import expit, logit

from reafference.engine.protocol import Array
from reafference.inference.dataset import Dataset
from reafference.inference.fit_record import FitRecord
from reafference.inference.formulas.factor_levels import level_of
from reafference.inference.hierarchical.importance_sampling import importance_sample
from reafference.inference.hierarchical.person_values import Completion
from reafference.inference.population.population_estimates import EVERYONE, Population
from reafference.spec.parameters import stem_of


class ReleasedFit:
    """With `widened`, the population's SDs take in the errors of its means."""

    def __init__(self, fit: FitRecord, dataset: Dataset, widened: bool) -> None:
        assert isinstance(fit.joint, Population)
        errors = np.sqrt(np.diag(fit.joint.covariance)) * widened
        self._cells = fit.joint.cells.assign(sd=np.hypot(fit.joint.cells["turned_spread"], errors))
        self._fit, self._dataset = fit, dataset
        self._levels = {by: level_of(fit.trials, by) for by in {*self._cells["by"]} - {""}}

    def person(self, who: Hashable) -> tuple[pd.DataFrame, float]:
        """Draws of their parameters, and their log marginal likelihood."""
        cells, fit = self._cells, self._fit
        theirs = [str(self._levels[by][who]) if by else EVERYONE for by in cells["by"]]
        # The last level serves anyone whose trials cannot inform a parameter.
        own = cells.iloc[np.argsort(cells["level"].to_numpy() == theirs, kind="stable")]
        own = own.groupby("parameter").last().loc[cells["parameter"].unique()]
        centre, lowest, highest = own[["centre", "lowest", "highest"]].to_numpy(float).T
        varies = own[own["spread"] > 0]
        root = np.zeros((len(own), len(varies)))
        for places in varies.groupby(varies.index.map(stem_of)).indices.values():
            root[np.ix_(places, places)] = linalg.helmert(len(places), full=True).T
        root *= varies["sd"].to_numpy(float)
        complete, bound = (
            Completion.of(self._dataset.model, fit.settings, own.index),
            self._dataset.bind(who),
        )

        def values(u: Array) -> Array:
            return complete((lowest + (highest - lowest) * expit(centre + u @ root.T)).T)

        shares = (fit.table.loc[who, own.index].to_numpy(float) - lowest) / (highest - lowest)
        start = np.linalg.lstsq(root, np.nan_to_num(logit(shares.clip(1e-4, 1 - 1e-4)) - centre))[0]
        found = importance_sample(lambda u: bound.loglik(values(u)), start, (512, 512, 4096))
        chosen = np.searchsorted(found.weights.cumsum(), (np.arange(4096) + 0.5) / 4096)
        draws = pd.DataFrame(
            values(found.points[chosen]), columns=list(self._dataset.model.parameters)
        )
        return draws[own.index], found.evidence
