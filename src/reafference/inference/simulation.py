"""Simulated people."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Bound
from reafference.errors import InputError, check_seed
from reafference.files import READ_WITH
from reafference.inference.dataset import Dataset, Targets, admit_for
from reafference.inference.formulas.parsing import Formulas
from reafference.inference.formulas.varying import by_row
from reafference.inference.parameter_values import (
    Params,
    as_matrix,
    as_table,
    completed,
    influential,
    require,
)
from reafference.models.catalogue import get_model
from reafference.spec.model import Model
from reafference.trials.columns import declaring
from reafference.trials.cue_design import asked_on
from reafference.trials.reading.admission import vouch_for
from reafference.trials.reading.remembered_settings import numbering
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
    formula: Formulas | None = None,
    targets: Targets | None = None,
    noise: bool = True,
) -> pd.DataFrame:
    """Simulate people's responses to a schedule.

    A localisation trial gets the responses that it had; or those that an `asked` column names, as
    in "report_auditory+same"; or else `report_<cue>` for one cue, and for several `report`, or
    under causal inference a report of each.

    Args:
        model: A model, or the name of a built-in one.
        schedule: A schedule or a trial table, whose responses are replaced. Without a `subject`
            column it serves everyone. With one, each person is simulated on their own rows.
        params: A dict of values for everyone, or a table with a row for each subject, such as
            `Fit.table`.
        subjects: The number of people. By default, those in the schedule or in a table of `params`,
            or else one.
        seed: The seed of the random draws, 0 by default. None gives new draws each time.
        formula: What parameters depend on, as in `rf.fit`. `params` then has their levels and
            slopes, such as "learning[late]" and "learning:age".
        targets: "pooled", "separate" or "generalise", as in `rf.fit`.
        noise: If False, every random draw is at its mean, which gives the noiseless curve.

    Returns:
        A trial table, with a `simulated` column that names the model.
    """
    check_seed(seed)
    model = get_model(model)
    plan = validate(admit_for([model], schedule, "The schedule"))
    if formula:
        model = by_row(Dataset(model, plan, (), targets), None, formula)
    dataset = Dataset.admitting(model, vouch_for(without_responses(plan)), targets=targets)
    own = list(dataset.people)
    others = isinstance(params, pd.DataFrame) and own[0] not in as_table(params).index
    named = "subject" in schedule or own != [1]
    shared = len(own) == 1 and (not named or others or subjects not in (None, 1))
    if not shared and subjects not in (None, len(own)):
        raise InputError(
            f"The schedule has {len(own)} subjects of its own, not {subjects}. Leave out "
            "`subjects`, or give one person's schedule."
        )
    names = _names(params, subjects, len(plan)) if shared else own
    values = as_matrix(dataset.model, params, names)
    random = np.random.default_rng(seed) if noise else None
    batches = []
    for subject, sets in zip(own, [values] if shared else values[:, None], strict=True):
        batches += _responses(dataset.model, dataset.bind(subject), sets, names, random)

    table = dataset.table
    if shared:
        table = table.loc[np.tile(table.index, len(names))].reset_index(drop=True)
        table["subject"] = pd.Index(names).repeat(len(plan))
    for name, column in zip(dataset.engine.responses, np.concatenate(batches).T, strict=True):
        asked = asked_on(plan, name, dataset.model.estimates_each_cue)
        given = np.where(np.resize(asked, len(column)), column, np.nan)
        if not np.isnan(given).all():
            table[name] = given
    table["simulated"] = dataset.model.name
    # Units still hold, in the table and in its file; notes on other responses do not.
    table.attrs = _units(plan.attrs) | {READ_WITH: _units(plan.attrs.get(READ_WITH, {}))}
    table.attrs |= numbering(table, {})
    return vouch_for(declaring(table, model.columns))


def _units(notes: Mapping[str, object]) -> dict[str, object]:
    return {key: notes[key] for key in ("unit", "time_unit") if key in notes}


def _names(params: Params, subjects: int | None, rows: int) -> Sequence[Hashable]:
    if isinstance(params, pd.DataFrame):
        names = as_table(params).dropna(how="all").index.tolist()  # a fit may have left some out
        if not names:
            raise InputError("The parameter table holds nobody's values. Add a row.")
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
    model: Model,
    bound: Bound,
    values: Array,
    names: Sequence[Hashable],
    random: np.random.Generator | None,
) -> list[Array]:
    """Batches of [person and row, response]."""

    def respond(sets: Array, random: np.random.Generator | None) -> Array:
        return bound.curve(sets) if random is None else bound.simulate(sets, random)

    def with_equal_draws(sets: Array) -> Array:
        return np.dstack([respond(one[None], random and np.random.default_rng(0)) for one in sets])

    _, kinds = np.unique(np.isnan(values), axis=0, return_index=True)
    for kind in kinds:
        missing = influential(model, bound.scales, with_equal_draws, values[kind])
        require(model, missing, names[kind] if len(kinds) > 1 else None)
    values = completed(model, values)
    batches = (respond(values[i : i + AT_ONCE], random) for i in range(0, len(values), AT_ONCE))
    return [np.moveaxis(batch, -1, 0).reshape(-1, batch.shape[1]) for batch in batches]
