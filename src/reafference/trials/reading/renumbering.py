"""Make trial numbers run on, where they counted screens or restarted in each block."""

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import CONDITIONS, ORIGIN, SCREENS, kind_of
from reafference.trials.evidence.sessions import like_sessions
from reafference.trials.evidence.view import View
from reafference.trials.evidence.vocabulary import names
from reafference.trials.preparation.deleted_trials import SHORT
from reafference.trials.reading.file_order import seems_alphabetical
from reafference.trials.runs import Array, Runs, closed_up, person_of, some
from reafference.trials.validate import (
    Checked,
    is_in_order,
    is_ranked,
    trial_keys,
)


def close_up_screens(checked: Checked) -> list[str]:
    """Numbers that also counted screens would seem to skip trials."""
    table = checked.table
    if SCREENS not in table or "trial" not in table or kind_of(table) != "reach":
        return []
    order = np.argsort(person := person_of(table), kind="stable")
    trial = table["trial"].to_numpy().copy()
    trial[order] = closed_up(
        trial[order], table[SCREENS].fillna(0).to_numpy(int)[order], person[order]
    )
    if np.array_equal(trial, table["trial"]):
        return []
    _renumber(table, trial)
    return ["Renumbered the trials without the rows that were left out; see trial_orig."]


def number_through_blocks(checked: Checked, view: View, ruled: bool) -> list[str]:
    """Give trial numbers that restart in each block one run through the session.

    Where something else may be restarting, such as another person or day, validation stops.
    """
    table = checked.table
    if "trial" not in table or table["trial"].dtype.kind != "i":
        return []
    if is_in_order(keys := trial_keys(table)):
        return []
    keys["person"] = person_of(table, "session")
    if not keys.duplicated().any():
        return []
    found = _by_column(checked, keys, view) or _by_restarts(table, keys, view)
    if not found:
        return []
    if ruled:
        raise InputError(
            f"{checked.source}: the trial numbers restart in each block, so a rule's `trials` may "
            "count within a block or through all. Give the rule a `where` for its block, or set "
            f'ignore = ["{checked.theirs.get("trial", "trial")}"] to count each person\'s rows.'
        )
    block, by = found
    trial, visit = keys["trial"].to_numpy(), keys["person"].to_numpy()
    last = pd.Series(trial).groupby([visit, block]).max()
    # A block that is a little shorter than most people's has lost its last trials.
    usual = last.groupby(level=1).transform(
        lambda ends: ends.median() if (ends == ends.median()).mean() > 0.5 else 0
    )
    lengths = last.where(~(usual - last).between(1, SHORT), usual).astype(int) - trial.min() + 1
    before = lengths.groupby(level=0).cumsum() - lengths
    _renumber(table, trial + before.reindex(pd.MultiIndex.from_arrays([visit, block])).to_numpy())
    return [f"The trial numbers restart {by}, and were made to run on; see trial_orig."]


def _renumber(table: pd.DataFrame, trial: Array) -> None:
    if "trial_orig" not in table:
        table["trial_orig"] = table["trial"]
    table["trial"] = trial


def _by_column(checked: Checked, keys: pd.DataFrame, view: View) -> tuple[Array, str] | None:
    """Each row's block, counted within its session, if a column of blocks explains the restarts."""
    table, visit = checked.table, keys["person"].to_numpy()
    called = [name for name in view.unused if names(name, "block")]
    for name in *(name for name in CONDITIONS if name in table), *called:
        column = table[name]
        codes = pd.factorize(column, sort=is_ranked(column))[0]
        if codes.min() < 0 or keys.assign(block=codes).duplicated().any():
            continue
        order = np.argsort(visit, kind="stable")
        runs = Runs(visit[order], codes[order])
        together = len(runs.starts) == len(np.unique(visit * (codes.max() + 1) + codes))
        by = f"with each {name}"
        # Conditions may be interleaved, or each be an experiment of its own.
        shown = pd.factorize(view.table[name])[0]
        if name == "condition" and (not together or view.starts_again(shown)):
            return None
        rising = not (Runs(visit[order]).steps(codes[order] * 1.0) < 0).any()
        if is_ranked(column) and (rising or not together or column.dtype == "category"):
            return codes, by
        if is_ranked(column) or not together or seems_alphabetical(column):
            labels = list(map(str, column.iloc[order].unique()))
            raise InputError(
                f"{checked.source}: the trial numbers restart {by}, and the rows do not show in "
                f"what order {some(map(repr, labels), 4)} came. List them in order, as in "
                f'order.block = [...] with block = "{name}" under [columns]; or, if the rows are '
                f'in order, set ignore = ["{checked.theirs.get("trial", "trial")}"].'
            )
        return _counted(runs, visit, order), by
    return None


def _by_restarts(table: pd.DataFrame, keys: pd.DataFrame, view: View) -> tuple[Array, str] | None:
    """The same from the rows' order, if nothing suggests that the runs are people or days."""
    visit = keys["person"].to_numpy()
    order = np.argsort(visit, kind="stable")
    trial, kind = keys["trial"].to_numpy()[order], keys["kind"].to_numpy()[order]
    steps = np.diff(trial, prepend=trial[0])
    falls = (steps < 0) | ((steps == 0) & (np.diff(kind, prepend=-1) <= 0))
    runs = Runs(visit[order], np.cumsum(falls))
    if trial[runs.starts].max() > trial.min() + SHORT or np.median(runs.lengths) < 4:
        return None
    in_files = ORIGIN in table and np.array_equal(
        Runs(visit[order], pd.factorize(table[ORIGIN])[0][order]).starts, runs.starts
    )
    several = len(runs.starts) >= 3 * (visit.max() + 1)
    adjacent = len(Runs(visit).starts) == visit.max() + 1
    if not in_files and not (adjacent and several and ("subject" in view or view.blocked)):
        return None
    shown = Runs(
        person_of(view.table, "session"), np.cumsum(np.diff(view.numbers("trial"), prepend=0) < 0)
    )
    if "session" not in table and like_sessions(view, shown):
        return None
    return _counted(runs, visit, order), "with each file" if in_files else "in each block"


def _counted(runs: Runs, visit: Array, order: Array) -> Array:
    block = np.empty(len(order), int)
    block[order] = Runs(visit[order]).so_far(runs.first)
    return block
