"""From a lab's files to measures, curves and their tests, with no model."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from reafference.errors import InputError
from reafference.files import PathLike
from reafference.inference.analysis import Result, as_analysis
from reafference.inference.comparison.criteria import labelled
from reafference.measures.cluster_permutation import COLUMNS
from reafference.measures.model_measures import (
    beside_the_data,
    described_by,
    predictions_of,
    trials_of,
)
from reafference.measures.study_measures import Measures
from reafference.report.folder import write_measures
from reafference.report.text.measure_sentences import definitions
from reafference.trials.columns import HOLDS, kind_of
from reafference.trials.reading.admission import admit
from reafference.trials.validate import validate
from reafference.workflows.analysing import read_for

Source: TypeAlias = PathLike | pd.DataFrame
By = str | Sequence[str] | None


def measure(
    source: Source,
    windows: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    *,
    response: str | None = None,
    baseline: Any = None,
    by: By = None,
    trend: str | None = None,
    reading: Mapping[str, Any] | None = None,
    figures: str | None = None,
) -> pd.DataFrame:
    """Take each person's mean response over named windows of trials.

    A mean is positive where it opposes the person's first perturbation, and leaves out masked
    responses.

    Args:
        source: A trial table, a data file or a study file.
        windows: Each by its name: the first and the last trial, as in {"early": (97, 136)}; or a
            dict of `trials`, `cycles`, `block`, `where`, `response` and `baseline`, as in
            {"late": {"block": "learning 1", "cycles": (-10, -1)}}. By default they are the study
            file's, or else are chosen from the schedule by rule.
        out: A folder for a report, with the tests and the figures. By default nothing is written.
        response: The column to measure where a window names none. By default it is `compensation`
            if that was recorded, and otherwise `hand_angle`.
        baseline: A window, or the name of one, to subtract from each that has no baseline of its
            own.
        by: The column or columns that divide people into groups, `group` by default.
        trend: A numeric column, such as age, on which the report regresses each measure.
        reading: Settings for `rf.read`, such as `columns` and `outliers`.
        figures: "svg" or "pdf", to write each figure as a file of its own too.

    Returns:
        A table indexed by subject, with `group` and a column for each window. Its `attrs` hold
        `windows` (each in words), `by_rule`, `by` and `trend`; and with `out`, the `findings` in
        sentences.
    """
    trials = _trials(source, reading)
    measures = Measures(trials, windows, response, baseline, by, trend)
    if not measures.averages and (out is None or not measures.curves):
        raise InputError(
            "No windows follow from this schedule. Give some, as in windows={'early': (1, 20)} or "
            "--window early=1:20."
        )
    table = measures.table
    if not measures.by_rule:  # only what was asked for
        table = table.drop(columns=measures.averages.keys() - measures.windows.settings.keys())
    table.attrs = {"windows": definitions(measures), "by_rule": measures.by_rule}
    table.attrs |= {"by": measures.positions.by, "trend": measures.trend}
    if out is not None:
        table.attrs["findings"] = write_measures(measures, out, figures)
    return table


def learning_curves(source: Source, response: str | None = None, *, by: By = None) -> pd.DataFrame:
    """Average each group's responses over time, with counterbalanced people mirrored.

    Time is in cycles if there are any, and otherwise in trials. If blocks begin at different times
    for different people, it is their position within each block.

    Args:
        source: A trial table, a data file or a study file.
        response: The column to average, as in `rf.measure`.
        by: The column or columns that divide people into groups, `group` by default.

    Returns:
        A row for each `group` and `time`, with the number of `people`, their `mean` and its `sem`.
    """
    measures = _of_reaches(source, response, by)
    return measures.positions.by_group(measures.curves[measures.series])[0]


def cluster_test(source: Source, response: str | None = None, *, by: By = None) -> pd.DataFrame:
    """Find where the groups' learning curves differ, by a cluster-based permutation test.

    A single group's curve is tested against 0. The shuffles are seeded, so the result repeats.

    Args:
        source: A trial table, a data file or a study file.
        response: The column to test, as in `rf.measure`.
        by: The column or columns that divide people into groups, `group` by default.

    Returns:
        A row for each cluster, with its `first` and `last` time as in `rf.learning_curves`, its
        `mass` (the sum of its F statistics), and a `p` that allows for the whole curve.
    """
    measures = _of_reaches(source, response, by)
    if measures.series not in measures.compared:
        raise InputError(
            f"Too few people have {measures.series}. This test needs two groups of at least two, "
            "or a study of one such group."
        )
    found = measures.clusters
    return found.loc[found["response"] == measures.series, COLUMNS].reset_index(drop=True)


def single_trial_change(source: Source, response: str | None = None) -> pd.DataFrame:
    """Measure the change across one perturbed trial, where perturbations vary from trial to trial.

    A change is the next response to the same target less the last one. Nobody is mirrored.

    Args:
        source: A trial table, a data file or a study file.
        response: The column to measure, as in `rf.measure`.

    Returns:
        A row for each `perturbation`, `subject` and `size`, with their `group` and mean `change`.
    """
    measures = _of_reaches(source, response, None)
    if not measures.changes:
        raise InputError(
            "No perturbation here changes from trial to trial. For blocks, use rf.measure."
        )
    each = {name: measures.positions.measured(own) for name, own in measures.changes.items()}
    table = pd.concat(each, names=["perturbation"]).reset_index("perturbation")
    return table.rename(columns={"value": "change"}).reset_index(drop=True)


def generalisation(source: Source) -> pd.DataFrame:
    """Measure reaches without feedback against their distance from the most trained target.

    Args:
        source: A trial table, a data file or a study file.

    Returns:
        A row for each `subject` and `distance`, with their `group` and mean `adaptation` once
        training had begun. A distance is in degrees, and positive on the side that the hand moved
        to.
    """
    measures = _of_reaches(source, None, None)
    if measures.generalisation is None:
        raise InputError(
            "Generalisation needs reaches without feedback to targets that were not trained, and "
            "a target_angle column."
        )
    return measures.positions.measured(measures.generalisation).rename(
        columns={"value": "adaptation"}
    )


def model_measures(
    result: Result,
    windows: Mapping[str, Any] | None = None,
    *,
    response: str | None = None,
    baseline: Any = None,
    by: By = None,
) -> pd.DataFrame:
    """Take the same measures from each fitted model, by simulating the same people and trials.

    Args:
        result: A `Fit`, a list of fits of one table, or an `Analysis`.
        windows: As in `rf.measure`.
        response: As in `rf.measure`.
        baseline: As in `rf.measure`.
        by: As in `rf.measure`.

    Returns:
        A row for each `model`, `measure` and `group`, with the number of `people`, their `observed`
        mean and its `sem`. `predicted` is the mean over simulated repeats of the study, 95% of
        which lie between `low` and `high`. Least squares predicts its noiseless curve, with no
        range.
    """
    fits = labelled(as_analysis(result).fullest)
    measures = Measures(trials_of(list(fits.values())), windows, response, baseline, by)
    _ = measures.averages  # a wrong window is refused for the whole study
    return beside_the_data(
        {name: predictions_of(fit, measures.of(described_by(fit))) for name, fit in fits.items()}
    )


def _trials(source: Source, reading: Mapping[str, Any] | None) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame) and not reading:
        return validate(admit(source))
    return read_for([], source, reading)


def _of_reaches(source: Source, response: str | None, by: By) -> Measures:
    trials = _trials(source, None)
    if kind_of(trials) != "reach":
        raise InputError(
            f"This is a measure of reaches, and the table holds {HOLDS[kind_of(trials)]}."
        )
    return Measures(trials, response=response, by=by)
