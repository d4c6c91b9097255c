"""All the measures of one study. Each part is worked out when it is first needed."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from reafference.errors import InputError
from reafference.measures import by_distance, cluster_permutation, single_trial
from reafference.measures.curves import TimeAxis, exposures, person_curves, time_axis
from reafference.measures.factorial_tests import measure_tests
from reafference.measures.positions import ERROR_SIZE, Averages, Positions
from reafference.measures.usual_windows import usual_windows
from reafference.measures.windows import Windows
from reafference.trials.reading.study_file import study_from
from reafference.trials.reading.window_settings import MEASURING, Window
from reafference.trials.runs import some

SENSITIVITY = "single-trial learning"


class Measures:
    """Of a validated table. Any setting that is not given is the study file's.

    `baseline` is subtracted from each window that has none of its own.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        windows: Mapping[str, Any] | None = None,
        response: str | None = None,
        baseline: Any = None,
        by: str | Sequence[str] | None = None,
        trend: str | None = None,
    ) -> None:
        given = {"windows": windows, "by": by, "trend": trend}
        settings = trials.attrs.get(MEASURING, {}) | {k: v for k, v in given.items() if v}
        study = study_from(settings, "The measures")
        by = [_as_spelled_in(trials, name) for name in study.by]
        self.positions, self.trend = Positions(trials, by), _as_spelled_in(trials, study.trend)
        if not self.positions.series:
            raise InputError(
                "The table has no responses to measure. Name their column, as in --column "
                "hand_angle=NAME."
            )
        self.series = response or self.positions.series[0]
        self.series = Windows(self.positions, {"": Window()}, self.series).series("")
        self.by_rule = not study.windows
        chosen = study.windows or usual_windows(self.positions, self.series)
        for name in {"subject", "group", *by, self.trend or "subject"}.intersection(chosen):
            raise InputError(f"A window cannot be called {name!r}, as a column is. Rename it.")
        several = not (self.positions.of_reaches or response) and self.positions.series[1:]
        for name in (name for name, own in chosen.items() if several and not own.response):
            raise InputError(
                f"Window {name!r}: say which `response` to measure, from "
                f"{some(self.positions.series)}."
            )
        common = {"baseline": {"baseline": [] if baseline is None else baseline}}
        less = study_from({"windows": common}, "The measures").windows["baseline"].baseline
        self.windows = Windows(self.positions, chosen, self.series, less)

    def of(self, subjects: pd.Index) -> "Measures":
        """The same measures of some of the people."""
        if self.positions.subjects.isin(subjects).all():
            return self
        fewer = Measures.__new__(Measures)
        fewer.positions = self.positions.of(subjects)
        fewer.trend, fewer.series, fewer.by_rule = self.trend, self.series, self.by_rule
        fewer.windows = self.windows.of(fewer.positions)
        return fewer

    @cached_property
    def averages(self) -> dict[str, Averages]:
        """Each window, and then the learning from single trials of each perturbation."""
        found = {name: self.windows.averages(name) for name in self.windows.settings}
        for name in (name for name, own in found.items() if own.cells.empty):
            if not self.by_rule and self.windows.whole:
                raise InputError(
                    f"Window {name!r}: nobody has a {found[name].series} in "
                    f"{self.windows.described(self.windows.settings[name])}. `reafference read` "
                    "lists the trials and the blocks."
                )
        for name, change in self.changes.items():
            found[f"{SENSITIVITY}[{name}]"] = single_trial.sensitivity(change)
        return {name: own for name, own in found.items() if len(own.cells)}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each person: their groups, any trend's column, and the measures."""
        positions = self.positions
        labels = ["group"] * ("group" in positions.table) + [*positions.by, self.trend]
        columns = {name: positions.between(name) for name in labels if name}
        for name, averages in self.averages.items():
            columns[name] = positions.measured(averages).set_index("subject")["value"]
        return pd.DataFrame(columns, positions.subjects)

    @cached_property
    def error_sizes(self) -> pd.Series | None:
        """Each person's, if groups of people met at least three."""
        if self.positions.of_reaches:
            people = self.positions.error_size.value_counts()
            if len(people) >= 3 and people.median() > 1:
                return self.positions.error_size
        return None

    @cached_property
    def tests(self) -> pd.DataFrame:
        table, trend = self.table, self.trend
        if not trend and self.error_sizes is not None:
            table, trend = table.assign(**{ERROR_SIZE: self.error_sizes}), ERROR_SIZE
        return measure_tests(table, self.positions.by, trend)

    @cached_property
    def axis(self) -> TimeAxis:
        return time_axis(self.positions)

    @cached_property
    def curves(self) -> dict[str, Averages]:
        recorded = self.positions.series if self.positions.of_reaches else []
        ordered = sorted(recorded, key=lambda series: series != self.series)
        return {series: person_curves(self.positions, self.axis, series) for series in ordered}

    @cached_property
    def compared(self) -> dict[str, pd.DataFrame]:
        """For each response whose curves can be tested, those curves as [person, time].

        They are of the groups in which two or more people have it.
        """
        found, groups = {}, self.positions.groups
        for series, averages in self.curves.items():
            cells = self.positions.measured(averages).dropna()
            wide = cells.pivot(index="subject", columns="time", values="value")
            wide = wide[groups[wide.index].duplicated(keep=False).to_numpy()]
            if groups[wide.index].nunique() >= min(2, groups.nunique()) and len(wide):
                found[series] = wide
        return found

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Where the groups' curves differ, or where that of a single group is not 0."""
        found = {
            series: cluster_permutation.clusters(curves, self.positions.groups)
            for series, curves in self.compared.items()
        }
        columns = ["response", *cluster_permutation.COLUMNS]
        rows = [
            (series, *row) for series, own in found.items() for row in own.itertuples(index=False)
        ]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[1:], float))

    @cached_property
    def changes(self) -> dict[str, Averages]:
        return (
            single_trial.changes(self.positions, self.series) if self.positions.of_reaches else {}
        )

    @cached_property
    def generalisation(self) -> Averages | None:
        return by_distance.generalisation(self.positions) if self.positions.of_reaches else None

    @cached_property
    def every(self) -> dict[tuple[str, str], Averages]:
        """All that a model can be set beside, by kind and name."""
        spread = {"hand_angle": self.generalisation} if self.generalisation else {}
        again = exposures(self.positions, self.series) if self.curves else None
        kinds = {"measure": self.averages, "curve": self.curves, "change": self.changes}
        kinds |= {"generalisation": spread, "exposure": {self.series: again} if again else {}}
        return {(kind, name): own for kind in kinds for name, own in kinds[kind].items()}


def _as_spelled_in(table: pd.DataFrame, name: str) -> str:
    alike = (own for own in map(str, table) if own.casefold() == name.casefold())
    return name if name in table else next(alike, name)
