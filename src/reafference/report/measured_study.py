"""A study's measures as a report shows them, with any models' predictions beside them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.measures.model_measures import Predictions, described_by, predictions_of
from reafference.measures.study_measures import Measures
from reafference.progress import LOG
from reafference.report.figures.timeline import Timeline
from reafference.report.text.wording import MOST_DRAWN, group_colours, named_level
from reafference.trials.columns import perturbations_of
from reafference.trials.runs import count


@dataclass(frozen=True)
class MeasuredStudy:
    """`measures` are everyone's. `fits` are by name, with the leading model first."""

    measures: Measures
    fits: Mapping[str, Fit] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def drawn(self) -> Measures:
        """Those of the people whom figures show: not too many, and described by every model."""
        people = self.measures.positions.subjects
        for fit in self.fits.values():
            people = people[people.isin(described_by(fit))]
        return self.measures.of(
            evenly(people if len(people) else self.measures.positions.subjects, MOST_DRAWN)
        )

    @cached_property
    def predictions(self) -> dict[str, Predictions]:
        people = self.drawn.positions.subjects
        whole = {
            name: fit for name, fit in self.fits.items() if people.isin(described_by(fit)).all()
        }
        if whole:
            LOG.info("Simulating the study from each model")
        return {name: predictions_of(fit, self.drawn) for name, fit in whole.items()}

    def predicted(self, kind: str, name: str) -> dict[str, pd.DataFrame]:
        """By model, for those that predict it."""
        return {
            model: own[kind, name] for model, own in self.predictions.items() if (kind, name) in own
        }

    def observed(self, kind: str, name: str) -> pd.DataFrame:
        return self._observed[kind, name]

    @cached_property
    def _observed(self) -> dict[tuple[str, str], pd.DataFrame]:
        return {key: self.drawn.positions.by_group(own)[0] for key, own in self.drawn.every.items()}

    @cached_property
    def groups(self) -> dict[str, Any]:
        """Each group's colour, in order."""
        return group_colours(
            list(self.drawn.positions.groups.cat.remove_unused_categories().cat.categories)
        )

    def named(self, group: str) -> str:
        """As in "group 3.5" or "patients", and for a single group the number of people."""
        positions = self.drawn.positions
        if len(self.groups) == 1:
            return count(len(positions.subjects), "person", "people")
        return named_level(":".join(positions.by), group)

    def timeline(self, group: str | None = None) -> tuple[Timeline, Array]:
        """A group's rows, or everyone's, and the signs that align them."""
        positions, axis = self.drawn.positions, self.drawn.axis
        rows = (
            np.ones(len(axis.time), bool)
            if group is None
            else (positions.groups == group).to_numpy()[positions.person]
        )
        columns = [
            "subject",
            "session",
            "trial_kind",
            "fb_mode",
            *perturbations_of(positions.table),
        ]
        table = positions.table.loc[rows, positions.table.columns.intersection(columns)]
        return Timeline(table, axis.time[rows], axis.label), positions.against[rows]
