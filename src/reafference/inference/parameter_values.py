"""Parameter values as users give them: a dict, or a table with a row for each subject."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names
from reafference.spec.model import Model
from reafference.spec.parameters import VAST, stem_of

Params: TypeAlias = Mapping[str, float] | pd.Series | pd.DataFrame

STATISTICS = ("loglik", "mse", "n", "aic", "bic", "status")
LABELS = ("model", "responses", "group", "method", "targets")


def check_value(model: Model, name: str, value: object, whose: str = "") -> float:
    """`value` as a number, if it makes sense for this parameter."""
    check_names(f"parameter of {model.name}", [name], model.parameters)
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(f"{name}{whose} must be a number, not {value!r}.") from None
    low, high = model.parameters[name].limits
    if not (low <= number <= high and np.isfinite(number)):
        allowed = f" from {low:.10g}" * (low > -np.inf) + f" to {high:.10g}" * (high < np.inf)
        raise InputError(f"{name}{whose} must be a finite number{allowed}, not {value}.")
    return number


def constraints(
    model: Model, fix: Mapping[str, float], bounds: Mapping[str, tuple[float, float]]
) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """`fix` and `bounds` as numbers, for each level of the parameters that they name."""
    fixed = {name: check_value(model, name, value) for name, value in by_level(model, fix).items()}
    ranges = {}
    for name, pair in by_level(model, bounds).items():
        if np.asarray(pair, object).shape != (2,):
            raise InputError(f"The bounds of {name} must be a pair (low, high), not {pair!r}.")
        low, high = (_bound(model, name, end) for end in pair)
        ranges[name] = low, high
        if name in fixed:
            raise InputError(f"{name} is both fixed and bounded. Choose one.")
        if low >= high:
            raise InputError(f"The bounds of {name} must rise. To hold it at one value, fix it.")
    return fixed, ranges


def _bound(model: Model, name: str, end: object) -> float:
    """An infinite bound is as far as the parameter makes sense."""
    if isinstance(end, float | int) and abs(end) > VAST and name in model.parameters:
        end = np.clip(VAST if end > 0 else -VAST, *model.parameters[name].limits)
    return check_value(model, name, end)


def by_level(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """`visual_sd` stands for each level, `visual_sd[low]` and so on, that is not given itself."""
    family = {name: stem_of(name) for name in model.parameters if "[" in name}
    levels = {name: given[stem] for name, stem in family.items() if stem in given}
    return levels | {name: value for name, value in given.items() if name not in family.values()}


def as_table(params: pd.DataFrame) -> pd.DataFrame:
    """A parameter table indexed by subject, without a fit's other columns."""
    table = params.set_index("subject") if "subject" in params else params
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()][0]
        raise InputError(f"Subject {twice} has several rows of parameters. Keep one model's rows.")
    return table.drop(columns=[*STATISTICS, *LABELS], errors="ignore").dropna(axis=1, how="all")


def as_matrix(model: Model, params: Params, subjects: Sequence[Hashable]) -> Array:
    """[subject, parameter], with defaults filled in and NaN where there is no value."""
    if isinstance(params, pd.DataFrame):
        table = as_table(params)
        # A fit to more trials may have reliability levels that these lack.
        stems = {name: stem_of(str(name)) for name in table if name not in model.parameters}
        table = table.drop(columns=[name for name, stem in stems.items() if stem not in table])
        for subject in pd.Index(subjects).difference(table.index):
            raise InputError(f"The parameter table has no row for subject {subject}. Add one.")
        rows = [
            _row(model, row, f" (subject {who})")
            for who, row in table.iloc[table.index.get_indexer(list(subjects))].iterrows()
        ]
        return np.reshape(rows, (len(subjects), len(model.parameters)))
    if not isinstance(params, Mapping | pd.Series):
        raise InputError("params must be a dict, or a table with a row for each subject.")
    given = {name: value for name, value in params.items() if name not in STATISTICS}
    return np.tile(_row(model, given), (len(subjects), 1))


def as_grid(model: Model, params: Mapping[str, Any]) -> Array:
    """[..., parameter], from arrays that broadcast against each other."""
    params = by_level(model, params)
    for name, values in params.items():
        check_value(model, name, np.min(values))
        check_value(model, name, np.max(values))
    try:
        return np.stack(np.broadcast_arrays(*_with_defaults(model, params)), -1, dtype=float)
    except ValueError:
        shapes = {name: np.shape(values) for name, values in params.items() if np.ndim(values)}
        raise InputError(
            f"These shapes do not broadcast: {shapes}. Give each its own axis."
        ) from None


def _row(model: Model, given: Mapping[str, object], whose: str = "") -> list[float]:
    given = by_level(model, {k: v for k, v in given.items() if pd.isna(v) is not True})
    return _with_defaults(model, {k: check_value(model, k, v, whose) for k, v in given.items()})


def _with_defaults(model: Model, given: Mapping[str, Any]) -> list[Any]:
    values = dict(given)
    for name, parameter in model.parameters.items():
        default = parameter.default
        default = values.get(default) if isinstance(default, str) else default
        values.setdefault(name, np.nan if default is None else default)
    return [values[name] for name in model.parameters]


def typical_values(model: Model, scales: Mapping[str, float], share: float = 0.3) -> Array:
    """Values within the typical ranges, all different, so that no zero or tie hides an effect."""
    values = []
    for place, p in enumerate(model.parameters.values()):
        low, high = p.typical or p.bounds
        values.append(p.size(scales) * (low + (high - low) * (share + 0.1 / (place + 2))))
    return np.array(values)


def influential(
    model: Model, scales: Mapping[str, float], result: Callable[[Array], Array], given: Array
) -> list[str]:
    """Which parameters that are NaN in `given` can change `result`, whose last axis is the set.

    The test is to change them. It needs no knowledge of the model, and is right about a night that
    no response follows or a force that is always zero.
    """
    open_places = np.flatnonzero(np.isnan(given))
    if not open_places.size:
        return []
    parameters = list(model.parameters.values())
    base = np.where(np.isnan(given), typical_values(model, scales), given)

    def unchanged(places: Array, *others: Array) -> Array:
        sets = base[None].repeat(len(others) * len(places) + 1, 0)
        for row, (other, place) in enumerate(product(others, places.tolist())):
            sets[row, place] = other[place]
        with np.errstate(all="ignore"):
            results = result(sets).reshape(-1, len(sets))
            changed, usual = results[:, :-1], results[:, -1:]
            close = np.abs(changed - usual) <= 1e-12 * np.minimum(np.abs(usual), 1e300)
        same = close | (changed == usual) | (np.isnan(changed) & np.isnan(usual))
        return places[same.reshape(-1, len(places)).all(axis=0)]

    uninformed = unchanged(open_places, typical_values(model, scales, 0.6))
    if uninformed.size:  # one that sets a limit may act only far from its typical values
        sizes = [p.size(scales) for p in parameters]
        uninformed = unchanged(uninformed, *np.transpose([p.bounds for p in parameters]) * sizes)
    names = list(model.parameters)
    return [names[place] for place in sorted({*open_places.tolist()} - {*uninformed.tolist()})]


def completed(model: Model, values: Array) -> Array:
    """`values` with placeholders for the empty ones, which must have no influence on the result."""
    unit_sizes = {p.unit: 1.0 for p in model.parameters.values() if p.unit}
    return np.where(np.isnan(values), typical_values(model, unit_sizes), values)


def as_full_matrix(model: Model, params: Params, subjects: Sequence[Hashable]) -> Array:
    """[subject, parameter], ready for an engine: given, or else default, or else a placeholder."""
    return completed(model, as_matrix(model, params, subjects))


def require(model: Model, needed: Sequence[str], subject: Hashable = None) -> None:
    if needed:
        whose = "these" if subject is None else f"subject {subject}'s"
        listed = "; ".join(f"{name} ({model.parameters[name].meaning})" for name in needed)
        raise InputError(f"On {whose} trials {model.name} also needs a value for: {listed}.")
