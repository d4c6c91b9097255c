"""A formula's effects without a posterior: people's estimates, regressed on its design."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from reafference.engine.protocol import Array
from reafference.inference.fitted_model import FittedModel
from reafference.inference.formulas.design_matrices import Family, families, labels_of
from reafference.inference.hierarchical.priors import link_within
from reafference.inference.population.population_estimates import Population
from reafference.inference.population.resampling import GroupBootstrap
from reafference.spec.links import DOMAINS, Link, linked

COLUMNS = ["parameter", "term", "estimate", "low", "high", "p"]
NEAREST = 0.05  # of the median's distance from the end of a link's domain


class Regression:
    """Least squares, in which a person's values count only as far as their own trials use them."""

    def __init__(self, family: Family) -> None:
        self._weights = family.own_weights
        self._design = self._weights @ family.design  # [person, row, effect]
        inverse = np.linalg.pinv(self._design.reshape(-1, len(family.effects)))
        self._inverse = inverse.reshape(-1, *self._design.shape[:2])

    def effects(self, values: Array) -> Array:
        """[..., effect], from values[..., person, name]."""
        return np.tensordot(values, np.einsum("epr,prn->pne", self._inverse, self._weights), 2)

    def across_people(self, values: Array) -> tuple[Array, Array]:
        """[effect]: the sandwich variance with people as clusters, and its degrees of freedom (CR2;
        Bell & McCaffrey 2002). For two groups that is nearly Welch's test. An effect that rests on
        one person alone has neither.
        """
        residuals = (self._weights @ values[..., None])[..., 0] - self._design @ self.effects(
            values
        )
        leverages = np.einsum("pre,eps->prs", self._design, self._inverse)
        left, axes = np.linalg.eigh(np.eye(values.shape[1]) - leverages)
        turned = np.einsum("epr,prk->epk", self._inverse, axes)
        alone = left < 1e-9
        adjusted = np.einsum("epk,prk->epr", turned / np.sqrt(np.where(alone, np.inf, left)), axes)
        variances = ((adjusted * residuals).sum(2) ** 2).sum(1)

        # The variance is a quadratic form, whose matrix is diag(own) - spanned @ spanned.T.
        basis = np.linalg.qr(self._design.reshape(-1, len(adjusted)))[0].reshape(self._design.shape)
        own, spanned = (adjusted**2).sum(2), np.einsum("epr,prk->epk", adjusted, basis)
        lengths, cross = (spanned**2).sum(2), spanned.swapaxes(1, 2) @ spanned
        squares = (own**2 - 2 * own * lengths).sum(1) + (cross**2).sum((1, 2))
        df = (own - lengths).sum(1) ** 2 / (squares + 1e-300)
        rests_on_one = (turned**2 * alone).sum((1, 2)) > 1e-12 * (turned**2).sum((1, 2))
        return np.where(rests_on_one, np.nan, variances), df


def regressed(fit: FittedModel, values: pd.DataFrame) -> Array:
    """[effect]: what other values[subject, parameter] of the fit's people would give."""
    known = fit.estimates.loc[fit.usable if fit.posterior else fit.informative].notna()
    found = []
    for family in families(fit.model, fit.settings, fit.trials, known):
        own = values.loc[known.index, family.names]
        found.append(Regression(family).effects(on_link_scale(fit, own, own.to_numpy())))
    return np.concatenate(found)


def effects(fit: FittedModel, level: float) -> pd.DataFrame:
    values = fit.estimates.loc[fit.informative]
    found = families(fit.model, fit.settings, fit.trials, values.notna())
    rows = []
    for family in found:
        regression, own = Regression(family), values[family.names]
        estimate = regression.effects(on_link_scale(fit, own, own.to_numpy()))
        variances, df = _variances(fit, family, own, regression)
        errors = np.sqrt(np.where(variances > 1e-24 * (1 + estimate**2), variances, np.nan))
        half, p = (
            stats.t.ppf((1 + level) / 2, df) * errors,
            2 * stats.t.sf(abs(estimate) / errors, df),
        )
        rows += list(np.column_stack([estimate, estimate - half, estimate + half, p]))
    return labels_of(found).join(pd.DataFrame(rows, columns=COLUMNS[2:]))


def link_of(fit: FittedModel, name: str) -> Link:
    """Of a parameter, or of the name that stands for its levels."""
    levels = {v.parameter: v.names[0] for v in fit.model.varying}
    name = levels.get(name, name)
    return link_within(fit.model.parameters[name], fit.settings.bounds.get(name))


def on_link_scale(fit: FittedModel, own: pd.DataFrame, values: Array) -> Array:
    """values[..., name], with 0 for an empty one.

    An estimate of 0 has no logarithm, and one near 0 would outweigh all the others. So none is
    taken nearer to an end of the domain than a twentieth of the typical person's distance from it.
    """
    found = []
    for name, each in zip(own, np.moveaxis(values, -1, 0), strict=True):
        link = link_of(fit, name)
        (least, most), known = DOMAINS[link], own[name].dropna()
        typical = known[known.between(least, most, "neither")].median()  # NaN if all are at an end
        low = least + NEAREST * (typical - least) if np.isfinite(least) else least
        high = most - NEAREST * (most - typical) if np.isfinite(most) else most
        found.append(
            np.where(np.isnan(each), 0, linked(link, np.minimum(np.maximum(each, low), high)))
        )
    return np.stack(found, -1)


def _variances(
    fit: FittedModel, family: Family, own: pd.DataFrame, regression: Regression
) -> tuple[Array, Array | int]:
    """Of the effects, with their degrees of freedom."""
    people, replicates = len(own), _replicates(fit, family, own)
    variances = np.zeros(len(family.effects))
    if replicates is not None:
        variances += regression.effects(on_link_scale(fit, own, replicates)).var(0)
    if fit.settings.average == "group":
        people = sum(fit.remembered(GroupBootstrap, 200).sizes.values())
        return variances * people / max(people - len(own), 1), people - len(own)
    across, df = regression.across_people(on_link_scale(fit, own, own.to_numpy()))
    together = {*family.names} <= {*fit.settings.share} or fit.method == "hierarchical"
    return variances + (0 if together else across), df


def _replicates(fit: FittedModel, family: Family, own: pd.DataFrame) -> Array | None:
    """[repeat, person, name], for values that were fitted to several people together."""
    if fit.settings.average == "group":
        refits = fit.remembered(GroupBootstrap, 200).refits
        places: Sequence[int] = [list(fit.model.parameters).index(name) for name in own]
        return np.stack([np.array(refits[group])[:, places] for group in own.index], 1)
    if not isinstance(fit.joint, Population):
        return None
    cells = [[(name, str(level)) for name in own] for level in family.levels]
    samples = {cell: fit.joint.sample(cell) for cell in fit.joint.places if cell[0] in own}
    if not samples:
        return None
    nothing = 0 * next(iter(samples.values()))
    each = [
        [samples.get(c, nothing + v) for c, v in zip(*pair, strict=True)]
        for pair in zip(cells, own.to_numpy(), strict=True)
    ]
    return np.moveaxis(np.array(each), -1, 0)
