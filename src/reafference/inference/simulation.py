"""Simulated people."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Bound
from reafference.errors import InputError
from reafference.inference.sample import Sample, Targets
from reafference.inference.values import Params, as_matrix, as_table, completed, matters, require
from reafference.models.catalogue import Model
from reafference.trials.schedules import without_responses
from reafference.trials.validate import validate

MOST_ROWS = 50_000_000
AT_ONCE = 256  # people; their draws are held in memory together


def simulate(
    model: str | Model,
    schedule: pd.DataFrame,
    params: Params,
    subjects: int | None = None,
    seed: int | None = 0,
    *,
    targets: Targets | None = None,
) -> pd.DataFrame:
    """A trial table of simulated responses, with a `simulated` column that names the model.

    A schedule without a `subject` column serves `subjects` people, or those in a table of
    `params`. One with the column is simulated person by person. Any responses in it are replaced.
    """
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    sample = Sample(model, without_responses(validate(schedule, "The schedule")), targets=targets)
    table = sample.table
    names: Sequence[Hashable] = list(sample.people)
    shared = "subject" not in schedule or (len(names) == 1 and subjects not in (None, 1))
    if shared:
        names = _names(params, subjects, len(table))
        table = table.loc[np.tile(table.index, len(names))].reset_index(drop=True)
        table["subject"] = pd.Index(names).repeat(len(sample.table))
    elif subjects not in (None, len(names)):
        raise InputError(
            f"The schedule has {len(names)} subjects of its own, not {subjects}. Leave out "
            "`subjects`, or give one person's schedule."
        )

    values, random = as_matrix(sample.model, params, names), np.random.default_rng(seed)
    sets = [values] if shared else values[:, None]
    responses = np.concatenate(
        [
            batch
            for subject, own in zip(sample.people, sets, strict=True)
            for batch in _responses(sample.model, sample.bind(subject), own, random)
        ]
    )
    for name, column in zip(sample.engine.responses, responses.T, strict=True):
        if not np.isnan(column).all():
            table[name] = column
    table["simulated"] = sample.model.name
    table.attrs = {key: table.attrs[key] for key in ("unit", "time_unit") if key in table.attrs}
    return table


def _names(params: Params, subjects: int | None, rows: int) -> Sequence[Hashable]:
    if isinstance(params, pd.DataFrame):
        names = as_table(params).index.tolist()
        if subjects not in (None, len(names)):
            raise InputError(f"The parameter table has {len(names)} subjects, not {subjects}.")
        subjects = len(names)
    elif subjects is None or (isinstance(subjects, int | np.integer) and subjects > 0):
        names = range(1, (subjects or 1) + 1)
    else:
        raise InputError(f"subjects must be a whole number from 1 up, not {subjects!r}.")
    if len(names) * rows > MOST_ROWS:
        raise InputError(f"That is over the limit of {MOST_ROWS:,} trials. Simulate fewer people.")
    return names


def _responses(
    model: Model, bound: Bound, values: Array, random: np.random.Generator
) -> list[Array]:
    """Batches of [person and row, response]."""

    def with_equal_draws(sets: Array) -> Array:
        return np.dstack([bound.simulate(one[None], np.random.default_rng(0)) for one in sets])

    _, kinds = np.unique(np.isnan(values), axis=0, return_index=True)
    for given in values[kinds]:
        require(model, matters(model, bound.scales, with_equal_draws, given))
    values = completed(model, values)
    batches = (
        bound.simulate(values[i : i + AT_ONCE], random) for i in range(0, len(values), AT_ONCE)
    )
    return [np.moveaxis(batch, -1, 0).reshape(-1, batch.shape[1]) for batch in batches]
