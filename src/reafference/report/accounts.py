"""One model's account of one cohort: the numbers behind the learning figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reafference.engine.engines import engine_for
from reafference.engine.protocol import Array, Bound, Moments, Track
from reafference.inference.results import Fit
from reafference.report.cohorts import Cohort
from reafference.report.names import short

REPEATS = 96


@dataclass(frozen=True)
class Account:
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
        curves = self._aligned(
            [bound.curve(values[None])[..., 0] for bound, values in self._people]
        )
        return curves + 0 * self.observed  # averaged over the same trials as the data

    @cached_property
    def replicates(self) -> Array:
        """Totals over people in simulated repeats of the study: [row, response, repeat]."""
        random, total = np.random.default_rng(0), np.zeros((*self.observed.shape[1:], REPEATS))
        for sign, (bound, values) in zip(self.cohort.signs, self._people, strict=True):
            repeats = bound.simulate(np.tile(values, (REPEATS, 1)), random)
            total += np.where(np.isnan(bound.observed)[..., None], 0, sign * repeats)
        return total

    @cached_property
    def _tracks(self) -> list[Track]:
        people = self.fit.people(self.cohort.subjects, scored=self.fit.method != "lsq")
        return [bound.track(values) for _, bound, values in people]

    @cached_property
    def states(self) -> Moments:
        smoothed = [track.states["smoothed"] for track in self._tracks]
        return Moments(
            self._aligned([s.mean for s in smoothed]), np.array([s.variance for s in smoothed])
        )

    @cached_property
    def residuals(self) -> Array:
        if self.fit.method == "lsq":
            return self.observed - self.curve
        ahead = [track.responses for track in self._tracks]
        errors = self.observed - self._aligned([a.mean for a in ahead])
        return errors / np.sqrt(np.array([a.variance for a in ahead]).clip(1e-300))
