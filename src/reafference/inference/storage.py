"""Results as versioned JSON. Loading reads data only: a model is named, never stored."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names
from reafference.files import PathLike, check_outputs, write_files
from reafference.inference.analysis import Analysis, Result, as_analysis
from reafference.inference.conditions import conditioned
from reafference.inference.freeing import estimated
from reafference.inference.groups.population import Population
from reafference.inference.results import Fit
from reafference.inference.search.problem import Method, Settings
from reafference.inference.shaping import shaped
from reafference.models.catalogue import MODELS
from reafference.models.model import Model, Varying

FORMAT, VERSION = "reafference result", 2
LARGEST_FILE = 2 * 1024**3
DAMAGE = ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError


def save(result: Result, path: PathLike) -> None:
    """Write a fit or an analysis, with its trials and settings, as JSON."""
    check_outputs([Path(path)], sources(as_analysis(result)))
    write_files({Path(path): to_json(result)})


def load(path: PathLike, models: Sequence[Model] = ()) -> Fit | Analysis:
    """Read back what `save` or the command line wrote. Pass your own `models` to use them again."""
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over the limit of 2 GB for a result file.")
        stored = json.loads(Path(path).read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(stored["format"])
        if stored["version"] > VERSION:
            raise InputError(f"{path} was written by a later reafference. Upgrade to read it.")
        tables = [_read_table(table) for table in stored["trials"]]
        fits = [_read_fit(one, tables, models) for one in stored["fits"]]
        return fits[0] if stored["single"] else as_analysis(fits)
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
        found = next((i for i, table in enumerate(tables) if table.equals(trials)), len(tables))
        tables.extend([trials] * (found == len(tables)))
        return found

    for one in as_analysis(result).fits:
        fits.append(
            {
                "model": {
                    key: getattr(one.model, key) for key in ("name", "description", "source")
                },
                "built_in": MODELS.get(one.model.name) == one.model.declared,
                "settings": asdict(one.settings),
                "targets": one.targets,
                "separated": one.table.index.get_indexer(one.separated),
                "observations": one.observations,
                "exact": one.exact,
                "table": _written(one.table.reset_index()),
                "trials": place(one.trials),
                "varying": list(map(asdict, one.model.varying)),
                "joint": one.joint and _written_population(one.joint),
                "individuals": None if one.individuals is None else place(one.individuals),
            }
        )
    header = {"format": FORMAT, "version": VERSION, "reafference": version("reafference")}
    body = {"single": isinstance(result, Fit), "fits": fits, "trials": list(map(_written, tables))}
    return _pieces(header | body)


def _written(table: pd.DataFrame) -> dict[str, Any]:
    # Paths belong to one computer, and a result is meant to be passed on.
    notes = {key: value for key, value in table.attrs.items() if key != "sources"}
    return {"columns": [column for _, column in table.items()], "notes": notes}


def _written_population(joint: Population) -> dict[str, Any]:
    parts = {"cells": _written(joint.cells), "covariance": tuple(joint.covariance.tolist())}
    return parts | {"parameters": joint.parameters, "converged": bool(joint.converged)}


def _pieces(item: object) -> Iterator[str]:
    """JSON, a little at a time: millions of trials as Python objects would take gigabytes."""
    if isinstance(item, pd.Series):
        yield from _pieces(_column(item))
    elif isinstance(item, dict):
        yield from _joined(
            "{}", (chain([f"{_text(str(key))}:"], _pieces(part)) for key, part in item.items())
        )
    elif isinstance(item, list):
        yield from _joined("[]", map(_pieces, item))
    elif isinstance(item, np.ndarray):
        parts = (item[first : first + 100_000] for first in range(0, len(item), 100_000))
        yield from _joined("[]", ([_text(_cells(part))[1:-1]] for part in parts))
    else:
        yield _text(item)


_text = partial(json.dumps, allow_nan=False, separators=(",", ":"), default=str)


def _joined(brackets: str, parts: Iterable[Iterable[str]]) -> Iterator[str]:
    yield brackets[0]
    for place, part in enumerate(parts):
        yield from chain([","] * bool(place), part)
    yield brackets[1]


def _column(column: pd.Series) -> dict[str, Any]:
    """Numbers as they are; any other column as labels and codes."""
    entry = {"name": column.name, "type": str(column.dtype)}
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return entry | {"values": column.to_numpy()}
    coded = column.astype("category").cat
    return entry | {"labels": tuple(coded.categories.tolist()), "codes": coded.codes.to_numpy()}


def _cells(numbers: Any) -> list[Any]:
    """With null for an empty cell, and infinities as text."""
    cells, infinite = numbers.astype(object), np.isinf(numbers)
    cells[np.isnan(numbers)], cells[infinite] = None, numbers[infinite].astype(str)
    return cells.tolist()


def _read_table(stored: dict[str, Any]) -> pd.DataFrame:
    columns = {}
    for column in stored["columns"]:
        if "values" in column:
            columns[column["name"]] = np.array(column["values"], column["type"])
        else:
            coded = pd.Categorical.from_codes(column["codes"], column["labels"])
            columns[column["name"]] = pd.Series(coded).astype(column["type"])
    table = pd.DataFrame(columns)
    table.attrs = stored["notes"]
    return table


def _read_fit(stored: dict[str, Any], tables: list[pd.DataFrame], models: Sequence[Model]) -> Fit:
    known = (MODELS if stored["built_in"] else {}) | {model.name: model for model in models}
    name = stored["model"]["name"]
    settings = Settings(**stored["settings"])
    check_names("method", [settings.method], get_args(Method))
    bounds = {key: (low, high) for key, (low, high) in settings.bounds.items()}
    table = _read_table(stored["table"]).set_index("subject")
    stored = {"varying": [], "joint": None, "individuals": None} | stored  # version 1 has none
    varying = tuple(Varying(**v | {"labels": tuple(v["labels"])}) for v in stored["varying"])
    vary, joint = {v.parameter: v.column for v in varying}, stored["joint"]
    trials = tables[stored["trials"]]
    model = Model(**stored["model"], vary=vary, varying=varying)  # a name without equations
    if name in known:
        targets = stored["targets"] if settings.generalise else None
        model = conditioned(shaped(known[name], trials, settings.responses, targets), trials, vary)
    if joint:
        cells, covariance = _read_table(joint["cells"]), np.array(joint["covariance"], float)
        joint = Population(**joint | {"cells": cells, "covariance": covariance})
    return Fit(
        model=model,
        settings=replace(
            settings,
            responses=tuple(settings.responses),
            bounds=bounds,
            share=tuple(settings.share),
            free=tuple(settings.free) or estimated(model, table, {*settings.fix, *bounds}),
        ),
        table=table,
        trials=trials,
        separated=tuple(table.index[stored["separated"]].tolist()),
        observations=stored["observations"],
        exact=stored["exact"],
        joint=joint,
        individuals=None if stored["individuals"] is None else tables[stored["individuals"]],
    )
