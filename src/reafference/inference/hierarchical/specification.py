"""A hierarchical model of one study: its formulas and priors, as the arrays that are sampled."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.formulas.coding import Span
from reafference.inference.formulas.design_matrices import Family, families
from reafference.inference.formulas.factor_levels import factors, level_of
from reafference.inference.hierarchical.hierarchy import Hierarchy
from reafference.inference.hierarchical.person_values import Completion, Coordinates
from reafference.inference.hierarchical.priors import LinkedPrior, default_prior, replaced
from reafference.inference.optimise.objective import Problem
from reafference.inference.settings import Settings
from reafference.spec.predictors import Regressor

FEWEST_PEOPLE = 3
MOST_CORRELATED = 24  # coordinates
MOST_VALUES = 100_000  # people times free parameters

Ranges = Mapping[str, tuple[float, float, float]]  # each free parameter's bounds, and its unit


def check_size(dataset: Dataset, settings: Settings) -> None:
    """By the first person's parameters, so that it takes no time."""
    who, people = next(iter(dataset.people)), len(dataset.people)
    free = Problem(
        dataset.model, settings, dataset.people[who], who in dataset.separated
    ).space.free
    if people * len(free) > MOST_VALUES:
        raise InputError(
            f"{people:,} people with {len(free)} parameters each are over the limit of "
            f"{MOST_VALUES:,} values for a hierarchical fit. Fit them separately, or a sample."
        )


class Specification:
    """A family's coordinates are its mean over trials, and then its effects within the person.

    Each is in units of its prior's `spread`. On the link scale, the effects that are reported are
    `centre` + `root` @ the hierarchy's standard normal ones.
    """

    def __init__(
        self, dataset: Dataset, settings: Settings, ranges: Mapping[Hashable, Ranges]
    ) -> None:
        self.dataset, self.settings, self.subjects = dataset, settings, list(ranges)
        if len(ranges) < FEWEST_PEOPLE:
            raise InputError(
                f"A joint fit needs at least {FEWEST_PEOPLE} people with responses, not "
                f"{len(ranges)}. Fit them separately."
            )
        every, index = list(dataset.model.parameters), pd.Index(self.subjects, tupleize_cols=False)
        spans = np.array([[own.get(k, [np.nan] * 3) for k in every] for own in ranges.values()])
        self.informed = pd.DataFrame(~np.isnan(spans[..., 0]), index, every)
        self.families = families(dataset.model, settings, dataset.table, self.informed)
        self.names = [name for family in self.families for name in family.names]
        self._spans = spans[:, [every.index(name) for name in self.names]]
        self._sizes = dict(zip(self.names, np.nanmedian(self._spans[..., 2], 0), strict=True))
        self.random = [self._varies(f, each) for f in self.families for each in f.within]
        self._check()

    def _check(self) -> None:
        if not any(self.random):
            raise InputError(
                "Every parameter is shared or fixed, so none has a spread. Use method ml."
            )
        for family in (family for family in self.families if family.by):
            for column in factors(self.dataset.table, family.by):
                levels = level_of(self.dataset.table, column)[self.informed.index]
                counts = self.informed[family.names].groupby(levels, observed=True).sum().stack()
                for (level, name), count in counts[counts.between(1, FEWEST_PEOPLE - 1)].items():
                    raise InputError(
                        f"Only {count} of the people whose {column} is {level!r} have trials that "
                        f"inform {name}, and a joint fit needs {FEWEST_PEOPLE}. Leave them out, "
                        "fix it, or fit separately."
                    )

    def _varies(self, family: Family, regressor: Regressor) -> bool:
        moved = (k for k, by in zip(family.names, family.within[regressor], strict=True) if by)
        random = family.formula.random
        # As in lme4, (0 + phase | subject) lets each level differ, the first one too.
        by_level = not regressor.term and any(all(p.is_factor for p in t) for t in random or ())
        listed = random is None or by_level or {*regressor.term} in map(set, random)
        return listed and not all(name in self.settings.share for name in moved)

    def default(self, name: str) -> LinkedPrior:
        p = self.dataset.model.parameters[name]
        return default_prior(p, self._sizes[name], self.settings.bounds.get(name))

    @cached_property
    def priors(self) -> list[LinkedPrior]:
        """For each family."""
        given, found = self.settings.priors, []
        for family in self.families:
            first, is_level = family.names[0], dict(zip(family.names, family.constant, strict=True))
            own = (name for name in family.names if name in given or is_level[name])
            if odd := [name for name in own if given.get(name) != given.get(first)]:
                raise InputError(
                    f"{odd[0]} has no prior of its own. Give one for {family.parameter}, whose "
                    "`effect` says how much its levels and slopes may matter."
                )
            found.append(replaced(self.default(first), given.get(first)))
        return found

    @property
    def prior_table(self) -> pd.DataFrame:
        rows = [
            {"parameter": family.parameter, "link": prior.link, **asdict(prior.natural)}
            | {"given": family.names[0] in self.settings.priors}
            for family, prior in zip(self.families, self.priors, strict=True)
        ]
        return pd.DataFrame(rows)

    @cached_property
    def _effects(self) -> tuple[Array, Array]:
        parts = list(map(_prior_on_effects, self.families, self.priors))
        return np.concatenate([part[0] for part in parts]), block_diag(*(p[1] for p in parts))

    def effects(self, standard: Array) -> Array:
        """[..., effect] as they are reported, from the hierarchy's."""
        centre, root = self._effects
        return centre + standard @ root.T

    @cached_property
    def labels(self) -> list[str]:
        """Of the coordinates."""
        return [
            f"{family.parameter}:{each}" if each.term else family.parameter
            for family in self.families
            for each in family.within
        ]

    @cached_property
    def _bases(self) -> tuple[Array, Array]:
        """[name, coordinate] in the regressors' own units, and each coordinate's scale in those."""
        bases, scales = [], []
        for family, prior in zip(self.families, self.priors, strict=True):
            one, weights = family.constant, family.weights
            centred = self._varies(family, Regressor((), ()))
            changes = []
            for each, change in family.within.items():
                about = change - one * ((weights @ one) @ (weights @ change))
                changes.append(about if each.term and centred else change)
                numeric = not all(predictor.is_factor for predictor in each.term)
                size = np.linalg.norm(weights @ about) if numeric else 1
                scales.append(prior.spread / (2 * size) if each.term else prior.spread)
            bases.append(np.transpose(changes))
        return block_diag(*bases), np.array(scales)

    @property
    def scales(self) -> Array:
        return self._bases[1]

    @cached_property
    def coordinates(self) -> Coordinates:
        pairs = list(zip(self.families, self.priors, strict=True))
        return Coordinates(
            centre=np.concatenate([family.constant * prior.centre for family, prior in pairs]),
            basis=self._bases[0] * self.scales,
            links=tuple(self.default(name).link for name in self.names),
            lowest=np.nanmin(self._spans[..., 0], 0),
            highest=np.nanmax(self._spans[..., 1], 0),
            completion=Completion.of(self.dataset.model, self.settings, self.names),
        )

    @cached_property
    def hierarchy(self) -> Hierarchy:
        by_name = [block_diag(*own) for own in zip(*(f.design for f in self.families), strict=True)]
        design = np.linalg.solve(self.coordinates.basis, np.array(by_name) @ self._effects[1])
        random, owners = np.flatnonzero(self.random), [f for f in self.families for _ in f.within]
        deviation_of = np.full((len(owners), len(self.subjects)), -1)
        for coordinate in random:
            if len(owners[coordinate].cells) > 1:
                codes = pd.factorize(owners[coordinate].levels, sort=True)[0]
                deviation_of[coordinate] = deviation_of.max() + 1 + codes
        means = np.flatnonzero([not each.term for f in self.families for each in f.within])
        correlated = random if len(random) <= MOST_CORRELATED else np.intersect1d(random, means)
        design = np.ascontiguousarray(design.swapaxes(0, 1))
        return Hierarchy(design, random, correlated[:MOST_CORRELATED], deviation_of)


def _prior_on_effects(family: Family, prior: LinkedPrior) -> tuple[Array, Array]:
    """The mean of the family's effects, and a root of their covariance.

    The grand mean has the prior's `width`. Each term, beyond those before it, moves people by
    `effect` as a root mean square. That is Zellner's g-prior, so no unit or coding matters.
    """
    people = len(family.design)
    columns = (family.weights @ family.design).reshape(-1, len(family.effects)) / np.sqrt(people)
    span = Span()
    span.add(np.tile(family.weights @ family.constant, people))
    terms = [
        e.term for e, column in zip(family.effects, columns.T, strict=True) if span.add(column)
    ]
    sizes = [prior.width, *(prior.effect / np.sqrt(terms.count(term)) for term in terms)]
    directions = np.linalg.lstsq(columns, np.transpose(span.basis))[0]
    return prior.centre * directions[:, 0], directions * sizes
