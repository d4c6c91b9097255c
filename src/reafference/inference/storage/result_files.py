"""Results as versioned JSON. Loading reads data only: a model is named, never stored."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names
from reafference.files import PathLike, check_outputs, write_files
from reafference.inference.analysis import Analysis, Result, as_analysis
from reafference.inference.formulas.row_level import conditioned
from reafference.inference.freeing import estimated
from reafference.inference.hierarchical.posterior import Posterior
from reafference.inference.population.population_estimates import Population
from reafference.inference.results import Fit
from reafference.inference.settings import Method, Settings
from reafference.inference.shaping import shaped
from reafference.inference.status import Outcome, Status
from reafference.inference.storage.json_tables import (
    decoded,
    encoded,
    packed,
    pieces,
    read_table,
    unpacked,
)
from reafference.models.catalogue import MODELS
from reafference.spec.links import DOMAINS
from reafference.spec.model import Model
from reafference.spec.parameters import Parameter, Prior
from reafference.spec.predictors import Predictor, Regressor, Varying

FORMAT, VERSION = "reafference result", 3
OPENING = re.compile(rb'\s*\{\s*"format"\s*:\s*"%b"' % FORMAT.encode())
# What earlier releases did not write.
LATER_KEYS: dict[str, Any] = {"varying": [], "limits": {}, "links": {}, "posterior": None}
LATER_KEYS |= dict.fromkeys(["joint", "individuals", "optima", "conditional", "statuses"])
LARGEST_FILE = 2 * 1024**3
DAMAGE = ValueError, LookupError, TypeError, AttributeError, RecursionError, ArithmeticError


def save(result: Result, path: PathLike) -> None:
    """Write a result, with its trials and settings, as JSON that `rf.load` reads back.

    Args:
        result: A `Fit`, a list of fits, or an `Analysis`.
        path: The file to write. It may replace an earlier result, but no other file.
    """
    path = Path(path)
    check_outputs([path], sources(as_analysis(result)))
    if path.exists() and not (path.is_file() and _is_result_or_empty(path)):
        raise InputError(
            f"{path} is not a reafference result, and would be lost. Choose another name."
        )
    write_files({path: to_json(result)})


def _is_result_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        opening = file.read(200)
    return not opening or bool(OPENING.match(opening))


def load(path: PathLike, models: Sequence[Model] = ()) -> Fit | Analysis:
    """Read back a result that `rf.save` or the command line wrote. Loading runs no code.

    Args:
        path: The JSON file, of up to 2 GB.
        models: Any models of your own that were fitted, since a model is stored by name. Without
            them the tables open, but nothing that needs the equations can be computed.

    Returns:
        A `Fit` if one was saved, and otherwise an `Analysis`.
    """
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over the limit of 2 GB for a result file.")
        stored = decoded(Path(path).read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(stored["format"])
        if stored["version"] > VERSION:
            raise InputError(f"{path} was written by a later reafference. Upgrade to read it.")
        tables = [read_table(table) for table in stored["trials"]]
        fits = [_read_fit(one, tables, models) for one in stored["fits"]]
        if stored["single"]:
            return fits[0]
        populations = [_read_fit(one, tables, models) for one in stored.get("populations", [])]
        why = str(stored.get("why_pooled", ""))
        return replace(as_analysis(fits), populations=populations, why_pooled=why)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except DAMAGE as error:
        raise InputError(
            f"{path} is not a reafference result, or is damaged ({type(error).__name__}: {error}). "
            "Give the result.json that a fit wrote."
        ) from None


def sources(analysis: Analysis) -> list[Path]:
    """The files that the trials were read from."""
    return [Path(path) for one in analysis.fits for path in one.trials.attrs.get("sources", [])]


def to_json(result: Result) -> Iterator[str]:
    tables: list[pd.DataFrame] = []
    fits = []

    def place(trials: pd.DataFrame) -> int:
        found = next((i for i, table in enumerate(tables) if _same(table, trials)), len(tables))
        tables.extend([trials] * (found == len(tables)))
        return found

    analysis = as_analysis(result)
    for one in *analysis.fits, *analysis.populations:
        fits.append(
            {
                "model": {
                    "name": one.model.name,
                    "description": one.model.description,
                    "source": one.model.source,
                },
                "limits": {name: list(p.limits) for name, p in one.model.parameters.items()},
                "links": {name: p.link_function for name, p in one.model.parameters.items()},
                "built_in": MODELS.get(one.model.name) == one.model.declared,
                "settings": _plain(one.settings),
                "targets": one.targets,
                "separated": np.flatnonzero(one.table.index.isin(one.separated)),
                "observations": one.observations,
                "exact": one.exact,
                "table": one.table.reset_index(),
                "statuses": [_written_status(one.statuses[who]) for who in one.table.index],
                "trials": place(one.trials),
                "varying": list(map(_plain, one.model.varying)),
                "joint": _written_population(one.joint)
                if isinstance(one.joint, Population)
                else None,
                "posterior": one.posterior and _written_posterior(one.posterior),
                "individuals": None if one.individuals is None else place(one.individuals),
                "optima": _written_optima(one),
                "conditional": np.array([one.conditional.get(k, np.nan) for k in one.table.index]),
            }
        )
    header = {"format": FORMAT, "version": VERSION, "reafference": version("reafference")}
    header |= {"single": isinstance(result, Fit), "why_pooled": analysis.why_pooled}
    separate, populations = fits[: len(analysis.fits)], fits[len(analysis.fits) :]
    return pieces(header | {"fits": separate, "populations": populations, "trials": tables})


def _same(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    try:
        return first.equals(second)
    except (ValueError, TypeError):  # cells that cannot be compared
        return False


def _plain(record: Any) -> Any:
    """A dataclass with lists for its tuples."""
    return json.loads(json.dumps(asdict(record), default=encoded))


def _written_status(status: Status) -> dict[str, Any]:
    return {key: value for key, value in vars(status).items() if value}


def _read_statuses(
    stored: list[dict[str, Any]] | None, table: pd.DataFrame
) -> dict[Hashable, Status]:
    statuses = (
        map(_released_status, table["status"])
        if stored is None
        else (Status(**each) for each in stored)
    )
    return dict(zip(table.index, statuses, strict=True))


def _released_status(sentence: str) -> Status:
    """Releases up to 0.3.0 stored only the sentence, in these words."""
    if sentence.startswith("failed"):
        return Status("failed", sentence.partition(": ")[2])
    outcomes: dict[str, Outcome] = {"no responses": "empty", "too few responses": "too_few"}
    outcomes |= {"constant responses": "constant", "noiseless responses": "noiseless"}
    said = dict(trouble.partition(": ")[::2] for trouble in sentence.split("; "))
    named = {trouble: tuple(names.split(", ")) for trouble, names in said.items()}
    return Status(
        outcomes.get(sentence, "fitted"),
        not_converged="not converged" in said,
        not_identified=named.get("not identified", ()),
        scale_not_identified=named.get("common scale not identified", ()),
        at_bound=named.get("at bound", ()),
    )


def _written_population(joint: Population) -> dict[str, Any]:
    parts = {"cells": joint.cells, "covariance": list(joint.covariance)}
    return parts | {"parameters": joint.parameters, "converged": joint.converged}


def _written_posterior(posterior: Posterior) -> dict[str, Any]:
    parts = {field.name: getattr(posterior, field.name) for field in fields(posterior)}
    return parts | {"draws": {name: packed(draws) for name, draws in posterior.draws.items()}}


def _read_posterior(stored: dict[str, Any]) -> Posterior:
    draws = {name: unpacked(each) for name, each in stored["draws"].items()}
    labels = {name: read_table(each) for name, each in stored["labels"].items()}
    if any(draws[name].shape[-1] != len(own) for name, own in labels.items()):
        raise ValueError("the draws do not match their labels")
    tables = {name: read_table(stored[name]) for name in ("priors", "diagnostics")}
    parts: dict[str, Any] = stored | tables | {"draws": draws, "labels": labels}
    return Posterior(**parts)


def _read_varying(stored: dict[str, Any]) -> Varying:
    slopes = tuple(
        Regressor(tuple(Predictor(**p) for p in each["term"]), tuple(each["levels"]), each["sd"])
        for each in stored.get("slopes", [])
    )
    return Varying(stored["parameter"], stored["column"], tuple(stored["labels"]), slopes)


def _written_optima(fit: Fit) -> pd.DataFrame:
    """A row for each optimum: its person's place in the table, and each parameter's value."""
    names = list(fit.model.parameters)
    each = [np.reshape(fit.optima.get(who, []), (-1, len(names) or 1)) for who in fit.table.index]
    optima = pd.DataFrame(np.vstack(each) if names else None, columns=names)
    optima.insert(0, "", np.repeat(range(len(each)), list(map(len, each))))
    return optima


def _read_optima(optima: pd.DataFrame, model: Model, subjects: pd.Index) -> dict[Hashable, Array]:
    """None for a model that has lost a parameter. One that it has gained is left empty."""
    if not set(optima.columns.drop("")) <= set(model.parameters):
        return {}
    values = optima.reindex(columns=list(model.parameters)).to_numpy(float)
    return {subjects[place]: values[rows] for place, rows in optima.groupby("").indices.items()}


def _read_fit(stored: dict[str, Any], tables: list[pd.DataFrame], models: Sequence[Model]) -> Fit:
    stored = LATER_KEYS | stored
    settings = Settings(**stored["settings"])
    check_names("method", [settings.method], get_args(Method))
    settings = replace(
        settings,
        responses=tuple(settings.responses),
        bounds={key: (low, high) for key, (low, high) in settings.bounds.items()},
        effort=int(settings.effort),
        share=tuple(settings.share),
        priors={
            name: Prior(**each) for name, each in dict(stored["settings"].get("priors", {})).items()
        },
    )
    table, trials = read_table(stored["table"]).set_index("subject"), tables[stored["trials"]]
    model, optima = _read_model(stored, settings, trials, models), stored["optima"]
    if joint := stored["joint"]:
        cells, covariance = read_table(joint["cells"]), np.array(joint["covariance"], float)
        joint = Population(**joint | {"cells": cells, "covariance": covariance})
    conditional = pd.Series(np.array(stored["conditional"] or np.nan, float), table.index)
    free = tuple(settings.free) or estimated(model, table, {*settings.fix, *settings.bounds})
    return Fit(
        model=model,
        settings=replace(settings, free=free),
        table=table,
        statuses=_read_statuses(stored["statuses"], table),
        trials=trials,
        separated=tuple(table.index[stored["separated"]].tolist()),
        observations=stored["observations"],
        exact=stored["exact"],
        joint=_read_posterior(stored["posterior"]) if stored["posterior"] else joint,
        individuals=None if stored["individuals"] is None else tables[stored["individuals"]],
        optima=_read_optima(read_table(optima), model, table.index) if optima else {},
        conditional=conditional.dropna().to_dict(),
        _verified=[],
    )


def _read_model(
    stored: dict[str, Any], settings: Settings, trials: pd.DataFrame, models: Sequence[Model]
) -> Model:
    """The model of that name, shaped for the trials. Whether it has changed is found on its use."""
    known = (MODELS if stored["built_in"] else {}) | {model.name: model for model in models}
    varying, name = tuple(map(_read_varying, stored["varying"])), stored["model"]["name"]
    vary = {v.parameter: v.formula for v in varying}
    if name not in known:  # it has no equations
        limits = {key: (low, high) for key, (low, high) in stored["limits"].items()}
        links = {key: stored["links"].get(key, "identity") for key in limits}
        parameters = {
            key: Parameter(
                "", tuple(np.clip(ends, *DOMAINS[links[key]])), limits=ends, link=links[key]
            )
            for key, ends in limits.items()
        }
        return Model(**stored["model"], parameters=parameters, vary=vary, varying=varying)
    try:
        targets = stored["targets"] if settings.generalise else None
        plain = shaped(known[name], trials, settings.responses, targets)
        return conditioned(plain, trials, vary, varying)
    except InputError:  # its first use will say why, and the tables still open
        return replace(known[name], vary=vary, varying=varying, made_from=known[name].declared)
