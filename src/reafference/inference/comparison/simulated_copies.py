"""Parametric bootstrap replicates of a fit's people, and any model's refits to them."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from zlib import crc32

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Columns
from reafference.errors import InputError
from reafference.inference.fitting import fit_dataset
from reafference.inference.parallel import Jobs
from reafference.inference.parameter_values import as_full_matrix
from reafference.inference.results import Fit


class Replicates:
    """A replicate of each person, simulated on their own trials with their own missing responses.

    Each is drawn when it is first needed, from a seed of its own, and each refit is made once.
    """

    def __init__(self, source: Fit, seed: tuple[int, ...]) -> None:
        self._source, self._seed = source, seed
        self._people: dict[Hashable, tuple[Columns, float]] = {}
        self._refits: dict[Fit, Fit] = {}

    def true_loglik(self, people: pd.Index) -> Array:
        """At the parameters that generated them."""
        return np.array([self._replicate(who)[1] for who in people])

    def loglik(self, fit: Fit, people: pd.Index, jobs: Jobs) -> Array:
        """At the optimum of `fit`'s model and settings; NaN for anyone who cannot be fitted."""
        try:
            refit = self._refit(fit, people, jobs)
        except InputError:  # too few of them inform some parameter for a joint fit
            return np.full(len(people), np.nan)
        return refit.table["loglik"][refit.informative].reindex(people).to_numpy()

    def second_level(self, people: pd.Index, jobs: Jobs) -> "Replicates":
        """The double bootstrap: replicates simulated from the model's fit to these."""
        return self._refit(self._source, people, jobs).remembered(Replicates, (*self._seed, 1))

    def _refit(self, fit: Fit, people: pd.Index, jobs: Jobs) -> Fit:
        known = self._refits.get(fit)
        if known and people.isin(known.table.index).all():
            return known
        known = None if fit.joint else known  # separate fits can be added to
        new = people.difference(known.table.index, sort=False) if known else people
        dataset = copy(fit.dataset)
        dataset.people = {who: {**dataset.people[who], **self._replicate(who)[0]} for who in new}
        refit = fit_dataset(dataset, replace(fit.settings, method=fit.settings.estimator), jobs)
        if known:
            refit = replace(
                refit,
                table=pd.concat([known.table, refit.table]),
                statuses={**known.statuses, **refit.statuses},
                separated=known.separated + refit.separated,
            )
        self._refits[fit] = refit
        return refit

    def _replicate(self, who: Hashable) -> tuple[Columns, float]:
        """One person's simulated responses, and their log-likelihood."""
        if who not in self._people:
            source, dataset = self._source, self._source.dataset
            name = crc32(f"{source.model.name} {who} {source.observations}".encode())
            random, bound = np.random.default_rng([name, *self._seed]), dataset.bind(who)
            values = as_full_matrix(dataset.model, source.table, [who])
            drawn = bound.simulate(values, random)[..., 0]
            drawn[np.isnan(bound.observed)] = np.nan
            every = dict(zip(dataset.engine.responses, drawn.T, strict=True))
            responses = {name: every[name] for name in source.responses}
            columns = {**dataset.people[who], **responses}
            bound = dataset.engine.bind(columns, source.responses, who in dataset.separated)
            self._people[who] = responses, float(bound.loglik(values)[0])
        return self._people[who]
