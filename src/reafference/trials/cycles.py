"""Cycle means, for plots and for models whose step is a cycle."""

import pandas as pd

from reafference.errors import InputError
from reafference.files import READ_WITH
from reafference.trials.columns import kind_of, responses_of, stimuli_of
from reafference.trials.person_arrays import counted
from reafference.trials.reading.admission import admit, vouch_for
from reafference.trials.validate import Checked, validate


def cycle_means(trials: pd.DataFrame) -> pd.DataFrame:
    """Average each person's reaches over each cycle.

    A model fitted to the result takes one step a cycle. To step by trial and score cycle means, fit
    the trials themselves with `method="lsq", average="cycle"`.

    Args:
        trials: A table of reaches with a `cycle` on every row, as from `rf.read(..., cycle=8)`.

    Returns:
        A new trial table with a row for each cycle and kind of trial. Each response is the mean of
        those that are not masked.
    """
    table = validate(admit(trials))
    if kind_of(table) != "reach" or "cycle" not in table or table["cycle"].hasnans:
        raise InputError(
            "Cycle means need reaches with a cycle on every row. Read the trials with cycle = 8, "
            'say, or cycle = "targets".'
        )
    responses = responses_of(table)
    table = table.assign(**{name: counted(table, name) for name in responses})
    table["trial_kind"] = table["trial_kind"].mask(table["trial_kind"] == "missing", "reach")
    keys = list(table.columns.intersection(["subject", "group", "session", "cycle", "trial_kind"]))
    cycles = table.groupby(keys, sort=False, observed=True)
    same = list(table.columns.intersection(["fb_mode", "instr_strategy"]))
    for name in (*same, *stimuli_of(table)):
        first = cycles[name].transform("first")
        Checked(table, "The table").refuse(
            table[name] != first if name in same else table[name] * first < 0,
            name,
            "this differs from the rest of its cycle, so the cycle has no one mean. Correct the "
            'cycles, or fit the trials with average="cycle".',
        )
    how = dict.fromkeys(same, "first") | dict.fromkeys([*stimuli_of(table), *responses], "mean")
    if "break_before" in table:
        how["break_before"] = "any"
    means = cycles.agg(how).reset_index()
    means.insert(1, "trial", means["cycle"])
    means = validate(means)
    means.attrs = {
        **trials.attrs,
        "time_unit": "cycle",
        "preparation": [*trials.attrs.get("preparation", []), "Averaged each cycle's trials."],
        READ_WITH: {**trials.attrs.get(READ_WITH, {}), "time_unit": "cycle", "outliers": "keep"},
    }
    return vouch_for(means)
