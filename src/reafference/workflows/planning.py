"""Parameter recovery, model recovery and the design of schedules, from files to a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from reafference.errors import InputError, check_names
from reafference.files import PathLike
from reafference.inference.analysis import Analysis, Result, as_analysis, fit_models, options_for
from reafference.inference.dataset import Dataset, admit_for
from reafference.inference.formulas.varying import by_row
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
    """Parameter and model recovery: simulate people from each model, and fit every model to them.

    Parameters come from `preset`, then `params`, then `values`, each overriding the one before.
    With none of them, the models are first fitted to the responses in `schedule`.

    Args:
        models: The models to simulate and to fit. Or fits or an analysis, whose people are then
            simulated again on their own trials. None means all those in a stored result, or the
            usual ones for trials that are to be fitted first.
        schedule: A schedule or a trial table, the file of one, or a stored result.json. Fits need
            none.
        params: The true parameters: a dict, a table with a row for each subject, the file of one,
            a stored result.json, or a dict of dicts or tables by model.
        subjects: How many people to simulate from each model.
        seed: The seed of the random draws. The same seed gives the same people.
        out: A folder for the report and its tables. By default nothing is written.
        figures: "svg" or "pdf", to write each figure as a file of its own too.
        preset: The name of a published parameter set, for each model that has it.
        values: Parameter values for everyone, for each model that has the parameter.
        reading: Settings with which `rf.read` reads the schedule, such as `columns`.
        **options: Options of `rf.fit`, for the fits to the simulated people. With `vary` or
            `formula`, the true parameters may have levels and slopes too, as in
            `values={"learning[2]": 0.2, "learning:age": -0.01}`.

    Returns:
        A `Recovery`, with the confusion matrix and each parameter's true and fitted values.
    """
    fits, chosen, params = _fits_or_models(models, schedule if _is_result(schedule) else params)
    schedule = None if _is_result(schedule) else schedule
    if schedule is None and fits is None:
        raise InputError("Recovery needs a schedule or a table of trials.")
    trials = (
        fits.fits[0].trials if fits and schedule is None else _schedule(chosen, schedule, reading)
    )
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
        known = _generating_models(fits, chosen, trials, params, preset, values or {}, options)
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
    """Rank schedules by the precision of their estimates, and by how well they separate models.

    Each schedule is simulated with each model's median person.

    Args:
        models: The models, or fits or an analysis, as for `rf.recover`.
        schedules: From 1 to 50 schedules, each a table or the file of one, as a list or as a dict
            by name. Of a table with several people, the first one's trials are the schedule.
        params: The true parameters, as for `rf.recover`.
        difference: For a power analysis, the difference between two groups that is to be
            detected, by parameter.
        spread: The SD between people of each parameter in `difference`. By default, that of the
            people in the fits or in `params`.
        power: The probability with which a two-sided t test at 5% is to detect the difference.
        seed: The seed of the random draws.
        out: A folder for the report and its tables. By default nothing is written.
        figures: "svg" or "pdf", to write each figure as a file of its own too.
        preset: The name of a published parameter set, for each model that has it.
        values: Parameter values that override `preset` and `params`.
        reading: Settings with which `rf.read` reads the schedules, such as `columns`.
        **options: How the data would be fitted: `fix`, `bounds`, `free`, `formula`, `vary`,
            `targets` and `jobs`, as for `rf.fit`. Predictors must change within the schedule.

    Returns:
        A `Plan`, with the ranking, the expected standard errors, the separation of each pair of
        models, and the number of people that each group needs.
    """
    fits, chosen, params = _fits_or_models(models, params)
    tables = {name: _schedule(chosen, each, reading) for name, each in _named(schedules).items()}
    if out is not None:
        inputs = _inputs(list(tables.values()), params)
        check_folder(out, figures, inputs, design_report.FILES, design_report.FIGURES)
    first = next(iter(tables.values()))
    known = _generating_models(fits, chosen, first, params, preset, values or {}, options)
    with resumable(out):
        effects = difference or {}, spread or {}
        plan = schedule_design.design(known, tables, *effects, power, seed, **options)
        if out is not None:
            design_report.write_plan(plan, power, out, figures)
    return plan


def _is_result(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".json"


def _fits_or_models(models: Models, params: Any) -> tuple[Analysis | None, list[Model], Any]:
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


def _generating_models(
    fits: Analysis | None,
    models: list[Model],
    trials: pd.DataFrame,
    params: Any,
    preset: str | None,
    values: Mapping[str, Any],
    options: Mapping[str, Any],
) -> dict[str, Truth]:
    """The generating models with their parameters, by name."""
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
    targets, generating, own = options.get("targets"), [], []
    varying = options_for(
        models, trials, {k: options.get(k) for k in ("vary", "formula", "targets")}
    )
    for model, asked in zip(models, varying, strict=True):
        published = preset if preset in model.presets else None
        given = params.get(model.name) if each else params
        plain = Dataset(model, trials, (), targets)
        by_level = by_row(plain, asked.get("vary"), asked.get("formula"))
        own.append(layered(by_level, published, given, values))
        # People are simulated with a level's or a slope's own value only if such values were given.
        levels = by_level.parameters.keys() - plain.model.parameters.keys()
        generating.append(by_level if levels.intersection(own[-1]) else model)
    return generating_models.given(generating, trials, own, targets or targets_of(own[0]))


def _schedule(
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
