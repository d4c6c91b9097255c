"""One model's predictions for one cohort: the numbers behind the learning figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reafference.engine.protocol import Array, Bound, Moments, engine_for
from reafference.inference.results import Fit
from reafference.report.figures.drawn_cohorts import Cohort
from reafference.report.text.wording import drawn_from, short
from reafference.spec.parameters import stem_of
from reafference.spec.states import State

REPEATS = 96


@dataclass(frozen=True)
class CohortPrediction:
    """Arrays are [person, row, ...], with directions aligned."""

    fit: Fit
    name: str
    colour: str
    cohort: Cohort

    @property
    def title(self) -> str:
        return f"{short(self.name, 20)} · {self.cohort.name}"

    def place(self, response: str) -> int:
        return engine_for(self.fit.model).responses.index(response)

    def series(self, name: str, values: Array) -> Array:
        """[person, row] from values[person, row, response]; NaN on another series' rows."""
        response, rows = drawn_from(name, self.cohort.timeline.rows)
        if response not in self.fit.responses:
            return np.full(values.shape[:2], np.nan)
        return np.where(rows, values[..., self.place(response)], np.nan)

    def _aligned(self, arrays: Sequence[Array]) -> Array:
        return np.array([sign * a for sign, a in zip(self.cohort.signs, arrays, strict=True)])

    @cached_property
    def _people(self) -> list[tuple[Bound, Array]]:
        return [(bound, values) for _, bound, values in self.fit.people(self.cohort.subjects)]

    @cached_property
    def observed(self) -> Array:
        return self._aligned([bound.observed for bound, _ in self._people])

    @cached_property
    def curve(self) -> Array:
        curves = [bound.curve(values[None])[..., 0] for bound, values in self._people]
        return self._aligned(curves) + 0 * self.observed  # over the same trials as the data

    @cached_property
    def replicates(self) -> Array:
        """Totals over people in simulated repeats of the study: [row, response, repeat]."""
        random, total = np.random.default_rng(0), np.zeros((*self.observed.shape[1:], REPEATS))
        for sign, (bound, values) in zip(self.cohort.signs, self._people, strict=True):
            repeats = bound.simulate(np.tile(values, (REPEATS, 1)), random)
            total += np.where(np.isnan(bound.observed)[..., None], 0, sign * repeats)
        return total

    @cached_property
    def _followed(self) -> list[tuple[Bound, Array]]:
        """Least squares fits no noise, so its states do not follow the responses."""
        people = self.fit.people(self.cohort.subjects, scored=self.fit.method != "lsq")
        return [(bound, values) for _, bound, values in people]

    @cached_property
    def _shown(self) -> list[list[int]]:
        """Each person's states to draw. Of a map, that is its value at their most used target."""
        trials, shown = self.fit.trials, []
        for subject, (bound, _) in zip(self.cohort.subjects, self._followed, strict=True):
            places = np.array([place for _, place in bound.state_names])
            chosen = np.isnan(places)
            if not chosen.all():
                targets = trials.loc[trials["subject"] == subject, "target_angle"]
                usual = targets.mode()[:1].sum() % 360
                chosen |= places == places[np.nanargmin(np.abs(places - usual))]
            drawn = [self._declared(name).drawn for name, _ in bound.state_names]
            shown.append(np.flatnonzero(chosen & drawn).tolist())
        return shown

    def _declared(self, element: str) -> State:
        return self.fit.model.states[stem_of(element)]

    @property
    def state_names(self) -> list[str]:
        names = [self._followed[0][0].state_names[place][0] for place in self._shown[0]]
        return [self._label(name) for name in names]

    def _label(self, element: str) -> str:
        state = self._declared(element)
        if state.labels:
            return element.partition("[")[2][:-1]
        return element if "[" in element else state.meaning or element

    @cached_property
    def states(self) -> Moments:
        smoothed = [bound.states(values, "smoothed") for bound, values in self._followed]
        shown = list(zip(smoothed, self._shown, strict=True))
        means = self._aligned([moments.mean[:, own] for moments, own in shown])
        return Moments(means, np.array([moments.variance[:, own] for moments, own in shown]))

    @cached_property
    def residuals(self) -> Array:
        if self.fit.method == "lsq":
            return self.observed - self.curve
        ahead = [bound.prediction(values) for bound, values in self._followed]
        errors = self.observed - self._aligned([a.mean for a in ahead])
        return errors / np.sqrt(np.array([a.variance for a in ahead]).clip(1e-300))
