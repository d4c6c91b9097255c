"""Observers behind the protocol that inference uses.

Given its choice, if it makes one, each rule is linear in the sensations. So the estimate is a
mixture of Gaussians, and every likelihood here is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr

from reafference.engine.protocol import Array, Columns, Moments, Track
from reafference.models import senses
from reafference.models.model import Cue
from reafference.models.observer import Observer

TINY = 1e-100  # a variance that stands in for zero


@dataclass(frozen=True)
class Rows:
    """Rows with the same cues. `column` holds their stimuli as [row, 1]."""

    places: Array
    cues: tuple[Cue, ...]
    column: Columns


class ObserverEngine:
    exact = True

    def __init__(self, model: Observer) -> None:
        self.model = model
        self.responses = [*senses.asked("report", model.cues), *senses.asked("right", model.cues)]

    def check(self, columns: Columns) -> None:
        """Any localisation trial can be represented."""

    def bind(self, columns: Columns, responses: Sequence[str], separate: bool) -> "BoundObserver":
        return BoundObserver(self.model, self.responses, columns, responses)


class BoundObserver:
    def __init__(
        self, model: Observer, responses: Sequence[str], columns: Columns, scored: Sequence[str]
    ) -> None:
        self._model, self._responses = model, responses
        self._pointed = np.array([name.startswith("report") for name in responses])
        inputs = senses.inputs(model.cues, columns)
        self._stimuli = {k: v for k, v in inputs.items() if k.startswith(("cue_", "level_"))}
        self._shown = senses.present(model.cues, columns)
        self._groups = [
            self._rows(np.flatnonzero(self._shown == bits)) for bits in set(self._shown) - {0}
        ]

        self._given = np.zeros((len(self._shown), len(responses)), bool)
        for rows in self._groups:
            names = [*senses.asked("report", rows.cues), *senses.asked("right", rows.cues)]
            self._given[rows.places] = np.isin(responses, names)
        nothing = np.full(len(self._shown), np.nan)
        recorded = [columns.get(name, nothing) if name in scored else nothing for name in responses]
        self.observed = np.where(self._given, np.transpose(recorded), np.nan)
        self.scales = senses.scales(
            model.cues, self._stimuli | dict(zip(responses, self.observed.T, strict=True))
        )

        cues = [2 * values for name, values in self._stimuli.items() if name.startswith("cue_")]
        extents = np.abs(np.concatenate([*cues, self.observed[:, self._pointed].ravel(), [0]]))
        self._extent = np.nanmax(extents) or 1.0
        self._scored = self._distinct_trials()

    def _rows(self, places: Array) -> Rows:
        column = {name: values[places, None] for name, values in self._stimuli.items()}
        return Rows(places, senses.among(self._model.cues, self._shown[places[0]]), column)

    def _distinct_trials(self) -> list[tuple[Rows, Array]]:
        """Trials grouped by what was shown and recorded, each distinct one with its count."""
        recorded = ~np.isnan(self.observed)
        trials = np.nan_to_num(
            np.column_stack([self.observed, *self._stimuli.values()]), nan=np.inf
        )
        _, first, counts = np.unique(trials, axis=0, return_index=True, return_counts=True)
        kinds = np.unique(
            np.column_stack([self._shown, recorded])[first], axis=0, return_inverse=True
        )[1]
        groups = [(first[kinds == kind], counts[kinds == kind]) for kind in range(kinds.max() + 1)]
        return [(self._rows(places), n) for places, n in groups if recorded[places[0]].any()]

    def _named(self, parameters: Array) -> dict[str, Array]:
        p = dict(zip(self._model.parameters, parameters.T, strict=True))
        return p | {"lapse_range": np.where(p["lapse_range"] > 0, p["lapse_range"], self._extent)}

    def _sensed(self, rows: Rows, p: dict[str, Array]) -> tuple[list[Array], list[Array]]:
        means, variances = zip(
            *(senses.sense(cue, rows.column, p) for cue in rows.cues), strict=True
        )
        return list(means), [variance + TINY for variance in variances]

    def _mixture(self, rows: Rows, p: dict[str, Array]) -> list[tuple[Any, Any, Any]]:
        """The estimate's components: chance, mean and variance, each [row, set]."""
        means, variances = self._sensed(rows, p)
        if len(means) == 1:
            return [(1.0, means[0], variances[0])]
        chances: list[Any] = [1.0]
        components: list[tuple[Any, Any, Any]] = []

        def next_option(offered: Sequence[Array]) -> list[float]:
            chances[:] = offered
            return [float(option == len(components)) for option in range(len(offered))]

        while len(components) < len(chances):
            # A linear rule's weights are its answers to unit sensations.
            weights = self._model.rule(
                list(np.eye(len(means))[..., None, None]), variances, next_option
            )
            mean = sum(w * m for w, m in zip(weights, means, strict=True))
            variance = sum(w * w * v for w, v in zip(weights, variances, strict=True))
            components.append((chances[len(components)], mean, variance))
        return components

    def loglik(self, parameters: Array) -> Array:
        p, total = self._named(parameters), np.zeros(len(parameters))
        with np.errstate(all="ignore"):
            for rows, counts in self._scored:
                observed = self.observed[rows.places]
                recorded = ~np.isnan(observed[0])
                reports, rights = (
                    observed[:, recorded & kind].T[..., None]
                    for kind in (self._pointed, ~self._pointed)
                )
                guess = (
                    np.log(p["lapse"])
                    - len(reports) * np.log(2 * p["lapse_range"])
                    - len(rights) * np.log(2)
                )
                terms = [np.where((np.abs(reports) <= p["lapse_range"]).all(0), guess, -np.inf)]
                for chance, mean, variance in self._mixture(rows, p):
                    attended = _log_density(reports, rights, mean, variance, p["report_sd"] ** 2)
                    terms.append(np.log(chance * (1 - p["lapse"])) + attended)
                top = np.maximum.reduce(terms)
                total += counts @ (top + np.log(sum(np.exp(term - top) for term in terms)))
        return np.where(np.isnan(total), -np.inf, total)

    def _moments(self, parameters: Array) -> Moments:
        """[row, response, set]"""
        p = self._named(parameters)
        mean, variance = np.full((2, *self.observed.shape, len(parameters)), np.nan)
        pointed, lapse = self._pointed[:, None], p["lapse"]
        for rows in self._groups:
            mixture = self._mixture(rows, p)
            report = (1 - lapse) * sum(w * m for w, m, _ in mixture)
            square = sum(w * (m * m + v + p["report_sd"] ** 2) for w, m, v in mixture)
            square = (1 - lapse) * square + lapse * p["lapse_range"] ** 2 / 3
            right = (1 - lapse) * sum(w * ndtr(m / np.sqrt(v)) for w, m, v in mixture) + lapse / 2
            mean[rows.places] = np.where(pointed, report[:, None], right[:, None])
            variance[rows.places] = (
                np.where(pointed, square[:, None], right[:, None]) - mean[rows.places] ** 2
            )
        mean[~self._given] = variance[~self._given] = np.nan
        return Moments(mean, variance)

    def curve(self, parameters: Array) -> Array:
        return self._moments(parameters).mean

    def track(self, parameters: Array) -> Track:
        moments = self._moments(parameters[None])
        return Track.without_states(Moments(moments.mean[..., 0], moments.variance[..., 0]))

    def simulate(self, parameters: Array, random: np.random.Generator) -> Array:
        p, out = self._named(parameters), np.full((*self.observed.shape, len(parameters)), np.nan)
        for rows in self._groups:
            out[rows.places] = self._respond(rows, p, random)
        out[~self._given] = np.nan
        return out

    def _respond(self, rows: Rows, p: dict[str, Array], random: np.random.Generator) -> Array:
        means, variances = self._sensed(rows, p)
        trials, sets = means[0].shape
        x = [
            m + np.sqrt(v) * random.standard_normal(m.shape)
            for m, v in zip(means, variances, strict=True)
        ]

        def one_of(chances: Sequence[Array]) -> list[Array]:
            drawn = (
                random.random((trials, sets)) > np.cumsum(chances[:-1], 0).reshape(-1, trials, sets)
            ).sum(0)
            return [drawn == option for option in range(len(chances))]

        estimate, shape = (
            self._model.rule(x, variances, one_of)[:, None],
            (trials, len(self._responses), sets),
        )
        lapsed = random.random((trials, 1, sets)) < p["lapse"]
        guess = random.uniform(-1, 1, shape) * p["lapse_range"]
        report = np.where(lapsed, guess, estimate + p["report_sd"] * random.standard_normal(shape))
        return np.where(self._pointed[:, None], report, np.where(lapsed, guess, estimate) > 0)


def _log_density(reports: Array, rights: Array, mean: Array, variance: Array, noise: Array) -> Any:
    """Of one trial's responses, which all read one Gaussian estimate."""
    total: Any = 0.0
    for place, report in enumerate(reports, 1):
        spread, error = variance + noise + TINY, report - mean
        total = total - (np.log(2 * np.pi * spread) + error**2 / spread) / 2
        if place < len(reports) or len(rights):
            mean, variance = mean + variance / spread * error, variance * noise / spread
    if len(rights):
        side = log_ndtr((2 * rights[0] - 1) * mean / np.sqrt(variance + TINY))
        total = total + np.where((rights == rights[0]).all(0), side, -np.inf)
    return total
