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
from reafference.inference.hierarchical.person_values import Coordinates
from reafference.inference.hierarchical.posterior import Posterior, spelled
from reafference.inference.hierarchical.specification import Specification
from reafference.inference.hierarchical.stretches import Draws

Quantities = dict[str, tuple[pd.DataFrame, Array]]  # labels, and draws [chain, draw, row]

MONITORED = {"effect": "effect", "sd": "SD", "group_sd": "SD", "correlation": "correlation"}
CELL = ["parameter", "by", "level", "people", "link", "lowest", "highest", "width", "cap"]


def of_population(specification: Specification, vectors: Array) -> Quantities:
    """From vectors[chain, draw, entry]."""
    hierarchy, names = specification.hierarchy, np.array(specification.labels, object)
    flat = vectors.reshape(-1, hierarchy.size).T
    standard, scales, *_ = hierarchy.split(flat)
    effects = specification.effects(standard.T).T
    sds = spread_of(scales)[0] * specification.scales[hierarchy.random, None]
    root = hierarchy.of(np.array([0])).gaussians(flat).root
    later, earlier = (each[np.lexsort(hierarchy.pairs)] for each in hierarchy.pairs)
    pairs = pd.DataFrame({"first": names[earlier], "second": names[later]})
    found = {
        "effect": (labels_of(specification.families), effects),
        "sd": (pd.DataFrame({"parameter": names[hierarchy.random]}), sds),
        "correlation": (pairs, (root[later] * root[earlier]).sum(1)),
    }
    shape = vectors.shape[:2]
    return {
        name: (labels, draws.T.reshape(*shape, len(labels)).astype(np.float32))
        for name, (labels, draws) in (found | _of_cells(specification, flat, effects)).items()
    }


def _of_cells(specification: Specification, flat: Array, effects: Array) -> Quantities:
    """For each level between people, as [row, draw]: each parameter's mean and SD on its link
    scale, and the SD of each coordinate that has one of its own there.
    """
    hierarchy, coordinates = specification.hierarchy, specification.coordinates
    edges = np.cumsum([len(family.effects) for family in specification.families])
    cells, group_sds = {}, {}
    for family, own_effects in zip(specification.families, np.split(effects, edges), strict=False):
        places = [specification.names.index(name) for name in family.names]
        for order, (level, design) in enumerate(family.cells.items()):
            members = (family.levels.astype(str) == level).to_numpy()
            gaussians = hierarchy.of(members.argmax(keepdims=True)).gaussians(flat)
            for place, name, row in zip(places, family.names, design, strict=True):
                if people := int(specification.informed.loc[members, name].sum()):
                    limits = coordinates.lowest[place], coordinates.highest[place]
                    prior = specification.default(name)
                    root = np.tensordot(coordinates.basis[place], gaussians.roots[..., 0], 1)
                    cap = specification.dataset.model.parameters[name].at_most or ""
                    label = name, family.by, level, people, prior.link, *limits, prior.width, cap
                    cells[place, order] = label, row @ own_effects, np.linalg.norm(root, axis=0)
                if hierarchy.deviation_of[place, 0] >= 0:
                    sds = gaussians.spreads[place, :, 0] * specification.scales[place]
                    group_sds[specification.labels[place], level] = sds
    labels, centres, spreads = zip(*(cells[key] for key in sorted(cells)), strict=True)
    table, groups = pd.DataFrame(labels, columns=CELL), list(group_sds)
    return {
        "centre": (table, np.array(centres)),
        "spread": (table, np.array(spreads)),
        "group_sd": (
            pd.DataFrame(groups, columns=["name", "level"]),
            np.array([*group_sds.values()]),
        ),
    }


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

    loo, pareto_k = _left_out(draws.evidence)
    each = {"loo": loo, "pareto_k": pareto_k, "rhat": split_rhat(draws.coordinates).max(0)}
    subjects = pd.DataFrame({"subject": specification.informed.index, **each})
    quantities["loglik"] = subjects, draws.evidence.astype(np.float32)
    quantities["person"] = (
        pd.DataFrame({"parameter": specification.names}),
        _of_people(specification.coordinates, draws),
    )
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


def _of_people(coordinates: Coordinates, draws: Draws) -> Array:
    """[chain, draw, person, name], a few draws at a time, since a model may have many more."""
    chains = []
    for chain in draws.coordinates:
        parts = (coordinates.values(some.swapaxes(0, 1)) for some in np.array_split(chain, 10))
        free = [values[..., coordinates.completion.places].astype(np.float32) for values in parts]
        chains.append(np.concatenate(free))
    return np.array(chains)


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
    hierarchy, vectors, shared = (
        specification.hierarchy,
        vectors.copy(),
        specification.hierarchy.shared,
    )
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
