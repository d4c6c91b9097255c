"""Could a model have lost to a rival by this much, if it were true?

A criterion such as BIC cannot say, since some models mimic others far better than their number of
parameters suggests. So people are simulated from the model's own fit, and both models are fitted to
them as they were to the real people (parametric bootstrap cross-fitting, Wagenmakers et al. 2004).

A fit has absorbed some of its people's noise, so copies of them favour it more than the people did.
Copies of the copies show by how much, and the test allows for it (a double bootstrap).
"""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.engine.protocol import Array, Columns
from reafference.inference.fitting import fit_sample
from reafference.inference.groups.hierarchy import link_of, priors_of
from reafference.inference.groups.individual import Prior
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit
from reafference.inference.sample import evenly
from reafference.inference.values import completed

COPIES = 16  # at least, so a study of fewer people gives several of each
MOST_PEOPLE = 128
DECISIVE = 1e-4  # a p-value from the first few people at which more would change nothing


class Test(NamedTuple):
    """By how much BIC favours the model over the rival, for the average person."""

    observed: float
    expected: float  # in people simulated from the model
    people: int
    p: float


def cross_fit(fit: Fit, rival: Fit, level: float, jobs: Jobs) -> Test:
    """A one-sided paired test of whether the model does worse than its own copies do.

    Each step is taken only if it could change on which side of `level` the p-value falls.
    """
    everyone = evenly(fit.informative.intersection(rival.informative), MOST_PEOPLE)
    repeats = -(-COPIES // len(everyone))
    generations = [fit.remembered(Copies, (repeat,)) for repeat in range(repeats)]

    def test(
        people: pd.Index, first: list[pd.Series], second: list[pd.Series] | None = None
    ) -> Test:
        real = (fit.table["loglik"] - rival.table["loglik"])[people]
        copies = np.array([each.reindex(people) for each in first])
        expected = _root(copies)
        if second:
            expected = 2 * expected - _root(np.array([each.reindex(people) for each in second]))
        observed = float((rival.table["bic"] - fit.table["bic"])[people].mean())
        gap = 2 * np.nanmean(copies - real.to_numpy()) if np.isfinite(copies).any() else np.nan
        p = _paired(_root(real.to_numpy()), _root(copies), expected)
        return Test(observed, observed + gap, len(people), p)

    # Unfitted, the model does worse on its copies. If it loses even so, it is ruled out.
    few = [] if fit.joint or len(everyone) <= COPIES else [(evenly(everyone, COPIES), DECISIVE)]
    for people, enough in [*few, (everyone, level)] if fit.method != "hierarchical" else ():
        leads = [
            each.true_loglik(people) - each.loglik(rival, people, jobs) for each in generations
        ]
        if (found := test(people, leads)).p < min(enough, level):
            return found
    first = [each.lead(fit, rival, everyone, jobs) for each in generations]
    if not (found := test(everyone, first)).p < level:
        return found
    again = [each.again(everyone, jobs) for each in generations]
    return test(everyone, first, [each.lead(fit, rival, everyone, jobs) for each in again])


class Copies:
    """A simulated copy of each person, on their own trials and with their own lost responses."""

    def __init__(self, source: Fit, seed: tuple[int, ...]) -> None:
        self._source, self._seed = source, seed
        self._people: dict[Hashable, tuple[Columns, float]] = {}
        self._fits: dict[Fit, Fit] = {}

    def true_loglik(self, people: pd.Index) -> pd.Series:
        """At the parameters that generated them."""
        return pd.Series([self._copy(who)[1] for who in people], people)

    def loglik(self, fit: Fit, people: pd.Index, jobs: Jobs) -> pd.Series:
        refitted = self._refitted(fit, people, jobs)
        return refitted.table["loglik"][refitted.informative].reindex(people)

    def lead(self, fit: Fit, rival: Fit, people: pd.Index, jobs: Jobs) -> pd.Series:
        return self.loglik(fit, people, jobs) - self.loglik(rival, people, jobs)

    def again(self, people: pd.Index, jobs: Jobs) -> "Copies":
        """Copies of these copies, from the model's fit to them."""
        return self._refitted(self._source, people, jobs).remembered(Copies, (*self._seed, 1))

    def _refitted(self, fit: Fit, people: pd.Index, jobs: Jobs) -> Fit:
        """The copies, fitted as `fit` was. Separate fits of them that exist are kept."""
        known = self._fits.get(fit)
        if known and people.isin(known.table.index).all():
            return known
        new = (
            people.difference(known.table.index, sort=False) if known and not fit.joint else people
        )
        sample = copy(fit.sample)
        sample.people = {who: {**sample.people[who], **self._copy(who)[0]} for who in new}
        found = fit_sample(sample, replace(fit.settings, method=fit.settings.footing), jobs)
        if len(new) < len(people) and known:
            separated = (*known.separated, *found.separated)
            found = replace(found, table=pd.concat([known.table, found.table]), separated=separated)
        self._fits[fit] = found
        return found

    def _copy(self, who: Hashable) -> tuple[Columns, float]:
        """One person's simulated responses, and their log-likelihood."""
        if who not in self._people:
            source, sample = self._source, self._source.sample
            names = f"{source.model.name} {who}".encode()
            random, bound = np.random.default_rng([crc32(names), *self._seed]), sample.bind(who)
            values = self._values(who, random)
            drawn = np.where(
                np.isnan(bound.observed), np.nan, bound.simulate(values, random)[..., 0]
            )
            every = dict(zip(sample.engine.responses, drawn.T, strict=True))
            responses = {name: every[name] for name in source.responses}
            columns = {**sample.people[who], **responses}
            again = sample.engine.bind(columns, source.responses, who in sample.separated)
            self._people[who] = responses, float(again.loglik(values)[0])
        return self._people[who]

    def _values(self, who: Hashable, random: np.random.Generator) -> Array:
        """[1, parameter]: the person's own estimates, or a new person from the population."""
        source = self._source
        if source.joint and source.method == "hierarchical":
            prior = self._priors[who]
            own = prior.means[: len(prior.root)] + random.normal(size=len(prior.root)) @ prior.root
            link = link_of(source.sample.model, source.settings, source.joint.cells)
            return link.values(prior.with_shared(own[None]))
        estimates = source.table.reindex([who], columns=list(source.sample.model.parameters))
        return completed(source.sample.model, estimates.to_numpy(float))

    @cached_property
    def _priors(self) -> dict[Hashable, Prior]:
        assert self._source.joint
        return priors_of(self._source.joint, self._source.trials)


def _root(lead: Array) -> Array:
    """The signed root of a likelihood ratio, whose variance is about the same for everyone."""
    return np.sign(lead) * np.sqrt(2 * abs(lead))


def _paired(real: Array, copies: Array, expected: Array) -> float:
    """A t test of real[person] against expected[repeat, person].

    Its variance is pooled from between people and, given repeats, from each person's `copies`.
    """
    known = np.isfinite(real) & np.isfinite(expected).all(0)
    real, copies, expected = real[known], copies[:, known], expected[:, known]
    repeats, people = expected.shape
    freedom = people * repeats - 1
    if freedom < 3:
        return np.nan
    gaps = real - expected.mean(0)
    within = people * repeats * (copies.var(0) + expected.var(0) / repeats).mean()
    variance = (people * gaps.var() + within) / freedom
    # Models that fit alike differ only by the optimiser's rounding, which is no evidence.
    return float(stdtr(freedom, gaps.mean() / np.sqrt(max(variance, 0.1) / people)))
