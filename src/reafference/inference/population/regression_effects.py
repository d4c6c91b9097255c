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


def regressed(fit: FittedModel, values: pd.DataFrame) -> Array:
    """[effect]: what other values[subject, parameter] of the fit's people would give."""
    known = fit.estimates.loc[fit.usable if fit.posterior else fit.informative].notna()
    found = families(fit.model, fit.settings, fit.trials, known)
    each = (values.loc[known.index, family.names] for family in found)
    return np.concatenate([_regression(fit, *pair)[0] for pair in zip(found, each, strict=True)])


def _regression(fit: FittedModel, family: Family, own: pd.DataFrame) -> tuple[Array, Array]:
    weights = _weights(family, own.notna().to_numpy())
    return np.tensordot(weights, on_link_scale(fit, own, own.to_numpy()), 2), weights


def effects(fit: FittedModel, level: float) -> pd.DataFrame:
    values = fit.estimates.loc[fit.informative]
    found = families(fit.model, fit.settings, fit.trials, values.notna())
    rows = []
    for family in found:
        estimate, weights = _regression(fit, family, own := values[family.names])
        errors, df = _errors(fit, family, own, weights)
        half, known = stats.t.ppf((1 + level) / 2, max(df, 1)) * errors, (errors > 0) & (df > 0)
        with np.errstate(all="ignore"):
            p = 2 * stats.t.sf(np.abs(estimate) / errors, max(df, 1))
        tested = np.where(known, [estimate - half, estimate + half, p], np.nan)
        rows += list(np.column_stack([estimate, *tested]))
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
        (least, most), inside = (
            DOMAINS[link],
            own[name][own[name].between(*DOMAINS[link], "neither")],
        )
        typical = inside.median() if len(inside) else 0.01
        low = least + NEAREST * (typical - least) if np.isfinite(least) else least
        high = most - NEAREST * (most - typical) if np.isfinite(most) else most
        found.append(np.nan_to_num(linked(link, each.clip(low, high))))
    return np.stack(found, -1)


def _weights(family: Family, known: Array) -> Array:
    """[effect, person, name]: least squares, with each value weighed by its share of the trials."""
    weighing = family.weights * known[:, None]
    inverse = np.linalg.pinv((weighing @ family.design).reshape(-1, len(family.effects)))
    return np.einsum("epr,prn->epn", inverse.reshape(-1, *weighing.shape[:2]), weighing)


def _errors(
    fit: FittedModel, family: Family, own: pd.DataFrame, weights: Array
) -> tuple[Array, int]:
    """The effects' standard errors, and their degrees of freedom."""
    people, replicates = len(own), _replicates(fit, family, own)
    between = np.linalg.matrix_rank(family.design.reshape(people, -1))
    variances = np.zeros(len(weights))
    if replicates is not None:
        variances += np.tensordot(
            on_link_scale(fit, own, replicates), weights, ([1, 2], [1, 2])
        ).var(0)
    if fit.settings.average == "group":
        people = sum(fit.remembered(GroupBootstrap, 200).sizes.values())
        return np.sqrt(variances * people / max(people - len(own), 1)), people - len(own)
    if not {*family.names} <= {*fit.settings.share} and fit.method != "hierarchical":
        variances += _across_people(family, on_link_scale(fit, own, own.to_numpy()), weights)
    return np.sqrt(variances), people - between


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


def _across_people(family: Family, values: Array, weights: Array) -> Array:
    """[effect]: the sandwich variance with people as clusters (CR2; Bell & McCaffrey 2002).

    For one group's mean or two groups' difference, that is Student's or Welch's.
    """
    residuals = values - family.design @ np.tensordot(weights, values, 2)
    leverages = np.einsum("pne,epm->pnm", family.design, weights)
    eigenvalues, axes = np.linalg.eig(np.eye(values.shape[1]) - leverages)
    scaled = (
        np.linalg.solve(axes, residuals[..., None])
        / np.sqrt(eigenvalues.real.clip(1e-9))[..., None]
    )
    moves = np.einsum("epn,pn->pe", weights, (axes @ scaled)[..., 0].real)
    return (moves**2).sum(0)
