"""Recovery and design, from files or tables to a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from reafference.errors import InputError, check_names
from reafference.files import PathLike
from reafference.inference.analysis import Analysis, Result, as_analysis, fit_models
from reafference.inference.dataset import Dataset, admit_for
from reafference.inference.planning import generating_models, model_recovery, schedule_design
from reafference.inference.planning.generating_models import Truth
from reafference.inference.results import Fit
from reafference.inference.storage.journal import resumable
from reafference.inference.storage.result_files import load
from reafference.models.catalogue import get_model, models_for
from reafference.report import design_report, recovery_report
from reafference.report.folder import check_folder
from reafference.spec.model import Model
from reafference.trials.columns import responses_of
from reafference.trials.questions import questions
from reafference.trials.validate import validate
from reafference.workflows.analysing import read_for
from reafference.workflows.parameter_files import layered, targets_of

Models = str | Model | Sequence[str | Model] | Result | None
Table: TypeAlias = PathLike | pd.DataFrame


def recover(
    models: Models,
    schedule: Table | None = None,
    params: Table | Mapping[str, Any] | pd.Series | None = None,
    *,
    subjects: int = 100,
    seed: int = 0,
    out: PathLike | None = None,
    figures: str | None = None,
    preset: str | None = None,
    values: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    **options: Any,
) -> model_recovery.Recovery:
    """Simulate `subjects` people from each model, and fit every model to all of them.

    `models` are fits or an analysis, whose people are simulated again on their own trials. Or they
    are models, with `params`: a dict, a table by subject, a file of one, or one of those for each
    model's name. `preset` lies under those and `values` over them. With no parameters, the models
    are first fitted to `schedule`, which may also be a stored result. `options` are `rf.fit`'s.
    """
    fits, chosen, params = _resolved(models, schedule if _is_result(schedule) else params)
    schedule = None if _is_result(schedule) else schedule
    if schedule is None and fits is None:
        raise InputError("Recovery needs a schedule or a table of trials.")
    trials = fits.fits[0].trials if fits and schedule is None else _table(chosen, schedule, reading)
    if out is not None:
        inputs = _inputs([trials], params)
        check_folder(out, figures, inputs, recovery_report.FILES, recovery_report.FIGURES)
    unknown = fits is None and params is None and not (preset or values)
    if unknown and not trials[responses_of(trials)].notna().any(axis=None):
        raise InputError(
            "The schedule has no responses to fit, so give the parameters to simulate: "
            "params or preset in Python, and --params, --preset or --set on the command line."
        )
    with resumable(out):
        if unknown:
            # Only a likelihood gives the noise to simulate.
            squares = options.get("method") == "lsq"
            first = options | {"method": "ml", "average": None} if squares else options
            fits = fit_models(chosen or models_for(questions(validate(trials))), trials, **first)
        known = _truths(fits, chosen, trials, params, preset, values or {}, options.get("targets"))
        result = model_recovery.recover(known, trials, subjects, seed, **options)
        if out is not None:
            recovery_report.write_recovery(result, out, figures)
    return result


def design(
    models: Models,
    schedules: Mapping[Any, Table] | Sequence[Table] | Table,
    params: Table | Mapping[str, Any] | pd.Series | None = None,
    *,
    difference: Mapping[str, Any] | None = None,
    spread: Mapping[str, Any] | None = None,
    power: float = 0.8,
    seed: int = 0,
    out: PathLike | None = None,
    figures: str | None = None,
    preset: str | None = None,
    values: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    **options: Any,
) -> schedule_design.Plan:
    """Rank candidate schedules by their precision and by how well they separate the models.

    Models and their parameters are given as to `rf.recover`, and each model's median person is
    used. `difference` maps a parameter to a change between two groups, and `spread` to its SD
    between people; the plan then says how many people detect it with this `power`.
    """
    fits, chosen, params = _resolved(models, params)
    tables = {name: _table(chosen, each, reading) for name, each in _named(schedules).items()}
    if out is not None:
        inputs = _inputs(list(tables.values()), params)
        check_folder(out, figures, inputs, design_report.FILES, design_report.FIGURES)
    first = next(iter(tables.values()))
    known = _truths(fits, chosen, first, params, preset, values or {}, options.get("targets"))
    with resumable(out):
        effects = difference or {}, spread or {}
        plan = schedule_design.design(known, tables, *effects, power, seed, **options)
        if out is not None:
            design_report.write_plan(plan, power, out, figures)
    return plan


def _is_result(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".json"


def _resolved(models: Models, params: Any) -> tuple[Analysis | None, list[Model], Any]:
    """The fits if there are any, the models that were named, and any other parameters."""
    listed: Any = models if isinstance(models, list | tuple) else [] if models is None else [models]
    if listed and isinstance(listed[0], Fit | Analysis):
        if params is not None:
            raise InputError("Fits bring their own parameters. Change some with `values`.")
        return as_analysis(listed[0] if isinstance(listed[0], Analysis) else listed), [], None
    chosen = [get_model(model) for model in listed]
    if not _is_result(params):
        return None, chosen, params
    fits, names = as_analysis(load(params, chosen)).fits, [model.name for model in chosen]
    check_names(f"model in {params}", names, dict.fromkeys(fit.model.name for fit in fits))
    wanted = [fit for fit in fits if not names or fit.model.name in names]
    return Analysis(wanted), [], params


def _truths(
    fits: Analysis | None,
    models: list[Model],
    trials: pd.DataFrame,
    params: Any,
    preset: str | None,
    values: Mapping[str, Any],
    targets: Any,
) -> dict[str, Truth]:
    if fits is not None:
        if preset:
            raise InputError("Fits bring their own parameters, so leave out the preset.")
        return generating_models.fitted(fits, values)
    if not models:
        raise InputError("Name the models to simulate, with --model on the command line.")
    if preset:
        check_names("preset", [preset], dict.fromkeys(k for model in models for k in model.presets))
    each = isinstance(params, Mapping) and any(model.name in params for model in models)
    if each:
        check_names("model", params, [model.name for model in models])
    own = []
    for model in models:
        published = preset if preset in model.presets else None
        given = params.get(model.name) if each else params
        own.append(layered(Dataset(model, trials, (), targets).model, published, given, values))
    return generating_models.given(models, trials, own, targets or targets_of(own[0]))


def _table(
    models: Sequence[Model], source: Table | None, reading: Mapping[str, Any] | None
) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame) and not reading:
        return admit_for(models, source, "The schedule")
    if not isinstance(source, str | Path | pd.DataFrame):
        raise InputError(f"A schedule is a table or the file of one, not {type(source).__name__}.")
    return read_for(models, source, reading)


def _named(schedules: Mapping[str, Table] | Sequence[Table] | Table) -> dict[str, Table]:
    """A file is called by its name, and a table in a list by its number."""
    if not isinstance(schedules, Mapping):
        listed: Any = schedules if isinstance(schedules, list | tuple) else [schedules]
        names = [
            str(n) if isinstance(s, pd.DataFrame) else Path(s).stem for n, s in enumerate(listed, 1)
        ]
        alike = len(set(names)) < len(names)
        schedules = dict(zip(map(str, listed) if alike else names, listed, strict=True))
    if not 0 < len(schedules) <= 50:
        raise InputError(f"Give from 1 to 50 schedules, not {len(schedules)}.")
    return {str(name): each for name, each in schedules.items()}


def _inputs(tables: Sequence[pd.DataFrame], params: Any) -> list[Path]:
    given = params.values() if isinstance(params, Mapping) else [params]
    paths = [path for table in tables for path in table.attrs.get("sources", [])]
    return [Path(path) for path in (*paths, *given) if isinstance(path, str | Path)]
