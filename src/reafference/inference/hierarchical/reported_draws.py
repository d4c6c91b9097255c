"""From the sampler's draws to the quantities that a hierarchical fit reports."""

import warnings

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import logsumexp, ndtri, stdtrit

from reafference.engine.protocol import Array
from reafference.inference.formulas.design_matrices import labels_of
from reafference.inference.hierarchical.convergence import arviz, diagnose, passes, split_rhat
from reafference.inference.hierarchical.hierarchy import spread_of
from reafference.inference.hierarchical.posterior import Posterior, spelled
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.stretches import Draws

Quantities = dict[str, tuple[pd.DataFrame, Array]]  # labels, and draws [chain, draw, row]

MONITORED = {"effect": "effect", "sd": "SD", "group_sd": "SD", "correlation": "correlation"}


def of_population(specification: Specification, vectors: Array) -> Quantities:
    """From vectors[chain, draw, entry]."""
    hierarchy, names = specification.hierarchy, np.array(specification.labels, object)
    flat = vectors.reshape(-1, hierarchy.size).T
    standard, scales, *_ = hierarchy.split(flat)
    effects, cells, centres, spreads, groups = specification.effects(standard.T), [], [], [], {}
    first_effect = first_name = 0
    for family in specification.families:
        own, members = slice(first_name, first_name + len(family.names)), family.levels.astype(str)
        for level, design in family.cells.items():
            person = int((members == level).argmax())
            _, sds, root, _ = hierarchy.of(np.array([person])).gaussians(flat)
            roots = np.tensordot(specification.coordinates.basis[own], sds[:, None, :, 0] * root, 1)
            for k, name in enumerate(family.names):
                if people := int(specification.informed.loc[members == level, name].sum()):
                    cells.append((first_name + k, name, family.by, level, people))
                    centres.append(effects[:, first_effect:][:, : design.shape[1]] @ design[k])
                    spreads.append(np.linalg.norm(roots[k], axis=0))
            for j in np.flatnonzero(hierarchy.deviation_of[own, person] >= 0) + first_name:
                groups[names[j], level] = sds[j, :, 0] * specification.scales[j]
        first_effect, first_name = first_effect + len(family.effects), own.stop

    order = np.argsort([cell[0] for cell in cells], kind="stable")
    later, earlier = (each[np.lexsort(hierarchy.pairs)] for each in hierarchy.pairs)
    correlations = (root[later] * root[earlier]).sum(1)
    sds = spread_of(scales)[0] * specification.scales[hierarchy.random, None]
    described = _described(specification, [cells[place] for place in order])
    found = {
        "effect": (labels_of(specification.families), effects.T),
        "sd": (pd.DataFrame({"parameter": names[hierarchy.random]}), sds),
        "group_sd": (
            pd.DataFrame(list(groups), columns=["parameter", "level"]),
            [*groups.values()],
        ),
        "correlation": (
            pd.DataFrame({"first": names[earlier], "second": names[later]}),
            correlations,
        ),
        "centre": (described, np.array(centres)[order]),
        "spread": (described, np.array(spreads)[order]),
    }
    shape = vectors.shape[:2]
    return {
        name: (labels, np.transpose(draws).reshape(*shape, len(labels)).astype(np.float32))
        for name, (labels, draws) in found.items()
    }


def _described(
    specification: Specification, cells: list[tuple[int, str, str, str, int]]
) -> pd.DataFrame:
    table = pd.DataFrame(cells, columns=["place", "parameter", "by", "level", "people"])
    places, coordinates = table.pop("place"), specification.coordinates
    return table.assign(
        link=[coordinates.links[place] for place in places],
        lowest=coordinates.lowest[places],
        highest=coordinates.highest[places],
        width=[specification.default(name).width for name in table["parameter"]],
    )


def monitored(quantities: Quantities) -> Array:
    return np.concatenate([quantities[name][1] for name in MONITORED], -1)


def posterior_of(
    specification: Specification, draws: Draws, scores: Array, iterations: int
) -> Posterior:
    effective = specification.settings.draws
    diagnostics = diagnose(monitored(quantities := of_population(specification, draws.vectors)))
    rows = [(word, k) for name, word in MONITORED.items() for k in spelled(quantities[name][0])]
    diagnostics = pd.DataFrame(rows, columns=["quantity", "name"]).join(diagnostics)
    if len(specification.hierarchy.shared):
        quantities = of_population(specification, _widened(specification, draws.vectors, scores))
    del quantities["group_sd"]

    coordinates, places = specification.coordinates, specification.coordinates.completion.places
    people = np.empty(np.take(draws.coordinates.shape, [0, 1, 3, 2]), np.float32)
    for chain, draw in np.ndindex(len(people), -(-people.shape[1] // 50)):
        some = slice(50 * draw, 50 * draw + 50)  # at a time, since models may hold many parameters
        people[chain, some] = coordinates.values(draws.coordinates[chain, some].swapaxes(0, 1))[
            ..., places
        ]
    loo, pareto_k = _left_out(draws.evidence)
    each = {"loo": loo, "pareto_k": pareto_k, "rhat": split_rhat(draws.coordinates).max(0)}
    subjects = pd.DataFrame({"subject": specification.informed.index, **each})
    quantities["loglik"] = subjects, draws.evidence.astype(np.float32)
    quantities["person"] = pd.DataFrame({"parameter": specification.names}), people
    return Posterior(
        draws={name: own for name, (_, own) in quantities.items()},
        labels={name: own for name, (own, _) in quantities.items() if name != "spread"},
        priors=specification.prior_table,
        diagnostics=diagnostics,
        parameters=specification.hierarchy.parameters,
        iterations=iterations,
        effective=effective,
        converged=bool(passes(diagnostics, effective).all()),
    )


def _left_out(evidence: Array) -> tuple[Array, Array]:
    """Each person's log predictive density given the others, by Pareto-smoothed importance
    sampling (Vehtari et al. 2017), and the shape of the weights' tail.
    """
    each = evidence.reshape(-1, evidence.shape[2]).T
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # the shapes are reported instead
        weights, shapes = arviz().psislw(each.copy())
    return logsumexp(weights + each, 1), shapes


def _widened(specification: Specification, vectors: Array, scores: Array) -> Array:
    """People differ even in what they are said to share, which the posterior cannot see.

    So the shared effects' draws are stretched to a sandwich estimate's covariance, in each
    direction in which that is the larger (Shaby 2014).
    """
    hierarchy, vectors = specification.hierarchy, vectors.copy()
    shared = hierarchy.shared
    flat = vectors.reshape(-1, hierarchy.size)
    covariance = np.atleast_2d(np.cov(flat[:, hierarchy.parts[0]].T))[:, shared]
    influences = (scores.T - scores.mean(1))[:, hierarchy.parts[0]] @ covariance
    people = len(influences)
    df = max(people - max(len(family.cells) for family in specification.families), 2)
    sandwich = influences.T @ influences * people / df * (stdtrit(df, 0.975) / ndtri(0.975)) ** 2
    ratios, axes = linalg.eigh(sandwich, covariance[shared])
    mean = flat[:, shared].mean(0)
    stretch = axes * np.sqrt(ratios.clip(1)) @ np.linalg.inv(axes)
    flat[:, shared] = mean + (flat[:, shared] - mean) @ stretch
    return vectors
