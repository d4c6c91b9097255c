"""From a file of trials to fitted and compared models, and their report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reafference.files import PathLike
from reafference.inference.analysis import Analysis, fit_models, pooled
from reafference.inference.dataset import admit_for
from reafference.inference.storage.journal import resumable
from reafference.inference.variants import Variant, model_of
from reafference.measures.study_measures import Measures
from reafference.models.catalogue import models_for
from reafference.report.findings import check_interval_method
from reafference.report.folder import check_folder, write
from reafference.spec.model import Model
from reafference.trials.columns import ours
from reafference.trials.questions import questions
from reafference.trials.reading.admission import vouch_for
from reafference.trials.reading.reader import read
from reafference.trials.reading.study_file import merged
from reafference.trials.reading.window_settings import MEASURING
from reafference.trials.validate import validate


def analyse(
    source: PathLike | pd.DataFrame,
    models: str | Model | Variant | Sequence[str | Model | Variant] | None = None,
    out: PathLike | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
    figures: str | None = None,
    intervals: str | None = None,
    held_out: bool = False,
    population: bool | None = None,
    **settings: Any,
) -> Analysis:
    """Read trials, fit several models to them, compare the models, and write a report.

    Args:
        source: A data file, a study file or a DataFrame. It goes through `rf.read`, unless it is a
            table that `rf.read` or `rf.simulate` made and there is no `reading`.
        models: A model or a list of them, each a built-in's name, a model or a `Variant`. By
            default, the usual ones for this kind of experiment.
        out: A folder for the report, its tables and result.json. By default nothing is written.
        reading: Settings for `rf.read`, such as `columns` and `outliers`.
        figures: "svg" or "pdf", to write each figure as a file of its own too.
        intervals: How the report finds each person's intervals: "calibrated", "profile",
            "bootstrap" or "none". By default they are calibrated, for up to 100 people.
        held_out: Whether the report also compares the models by predicting held-out trials.
        population: Whether to compare hierarchical fits of everyone as one population, in place
            of each person's own fit. By default this is done if groups' schedules differ or
            sessions are short.
        **settings: Options of `rf.fit`, such as `method`, `fix`, `vary` and `jobs`. A parameter's
            name applies to every model that has it.

    Returns:
        An `Analysis`, with the fits, their comparison and the verdict.
    """
    names = [models] if isinstance(models, str | Model | Variant) else list(models or [])
    chosen = list(map(model_of, names))
    check_interval_method(intervals, settings.get("method"))
    trials = trials_for(chosen, source, reading)
    if out is not None:
        check_folder(out, figures, map(Path, trials.attrs.get("sources", [])))
        if MEASURING in trials.attrs:
            _ = Measures(trials).tests  # a wrong window is refused now, rather than after the fits
    with resumable(out):
        jobs = settings.get("jobs")
        analysis = pooled(
            fit_models(names or models_for(questions(trials)), trials, **settings),
            population,
            jobs,
        )
        if out is not None:
            write(analysis, out, figures, intervals=intervals, held_out=held_out, jobs=jobs)
    return analysis


def trials_for(
    models: Sequence[Model], source: PathLike | pd.DataFrame, reading: Mapping[str, Any] | None
) -> pd.DataFrame:
    table: pd.DataFrame = source if isinstance(source, pd.DataFrame) else pd.DataFrame()
    if ("preparation" in table.attrs or "simulated" in table) and not reading:
        return vouch_for(validate(admit_for(models, table)))
    return read_for(models, source, reading)


def read_for(
    models: Sequence[Model], source: PathLike | pd.DataFrame, reading: Mapping[str, Any] | None
) -> pd.DataFrame:
    """`rf.read`, which leaves alone the columns that these models declare."""
    own = [name for model in models for name in model.columns if not ours(name)]
    given = {name: value for name, value in (reading or {}).items() if value is not None}
    return read(source, **merged(given, {"keep": own}))
