"""One order for each person's trials, where they lie in several files or blocks."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import CONDITIONS, ORIGIN, SCREENS, is_unused, kind_of
from reafference.trials.evidence.sessions import like_sessions
from reafference.trials.evidence.view import View
from reafference.trials.evidence.vocabulary import names
from reafference.trials.gaps import SHORT
from reafference.trials.runs import Array, Runs, closed_up, person_of, some, sustained_conflict
from reafference.trials.validate import (
    Checked,
    is_in_order,
    is_ranked,
    trial_keys,
)

DAY_FIRST = re.compile(r"\d{1,2}([-._])\d{1,2}\1\d{4}")  # or month first: nothing says which
YEAR_FIRST = re.compile(r"(?<!\d)20\d\d[-._]?\d\d[-._]?\d\d|\d{10}")  # or seconds since 1970


def order_matters(table: pd.DataFrame) -> bool:
    """Whether people learn from these trials: reaches, or cues that are kept in conflict."""
    return kind_of(table) == "reach" or bool(sustained_conflict(table).any())


def check_file_order(
    checked: Checked, batches: Sequence[Sequence[str]], stated: list[str]
) -> list[str]:
    """Numbers in the names of a person's files give their order. Words would give the alphabet's.

    Each batch holds the names that one pattern found. `stated` columns have an order of their own.
    """
    table = checked.table
    numbered = "trial" in table
    if not batches or (
        numbered and not trial_keys(table).assign(person=person_of(table)).duplicated().any()
    ):
        return []
    notes = []
    ranked = ["session", *["block"] * ("trial" in table)]
    known = [*stated, *(name for name in ranked if name in table and is_ranked(table[name]))]
    files = pd.DataFrame({"turn": person_of(table, *known), "name": table[ORIGIN].array})
    files = files.drop_duplicates().astype({"name": object})
    files = files[files.duplicated("turn", keep=False)]
    batch_of = {name: i for i, batch in enumerate(batches) for name in batch}
    for _, own in files.groupby(["turn", files["name"].map(batch_of)])["name"]:
        if not all(_differ_by_number(*pair) for pair in pairwise(own)):
            raise InputError(
                f"{some(own, 4)} hold one person's trials, and nothing says in what order they "
                "came. Mark the word that differs in the pattern, as {phase} or {session}, and "
                'list its values in order: order.phase = ["baseline", "training"]. If one is a '
                "copy, remove it. If they are different people, mark that as {subject} or {group}."
            )
        notes += [f"One person's files were read in the order {some(own, 4)}."] * (len(own) > 1)
    return notes[:3]


def check_session_order(checked: Checked) -> None:
    """Where no trial numbers say otherwise, named sessions follow the order of the rows."""
    table = checked.table
    if "session" not in table or is_ranked(table["session"]):
        return
    first = table[person_of(table) == 0]
    unnumbered = "trial" not in table or trial_keys(first).duplicated().any()
    if unnumbered and seems_alphabetical(table["session"]):
        raise InputError(
            f"{checked.source}: the sessions {some(map(repr, table['session'].unique()), 4)} seem "
            "to be sorted by name, not by time. List them in order, as in order.session = [...]."
        )


def seems_alphabetical(column: pd.Series) -> bool:
    """Whether words come in the alphabet's order, though a later one means a beginning."""
    labels = [str(value).casefold() for value in column.unique()]
    opening = [re.match("pre|base|famil|practi|vor|avant|antes", label) for label in labels]
    return labels == sorted(labels) and any(opening) and not opening[0]


def _differ_by_number(first: str, second: str) -> bool:
    """Whether the first difference between two names is the next number, or a later date."""
    pieces = [re.findall(r"\d+|\D+", name.casefold()) for name in (first, second)]
    differing = [(a, b) for a, b in zip(*pieces, strict=False) if a.lstrip("0") != b.lstrip("0")]
    if not differing or not all(map(str.isdigit, differing[0])):
        return False
    if DAY_FIRST.search(first):
        return len(differing) == 1
    return int(differing[0][1]) == int(differing[0][0]) + 1 or bool(YEAR_FIRST.search(first))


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
    trial, sitting = keys["trial"].to_numpy(), keys["person"].to_numpy()
    last = pd.Series(trial).groupby([sitting, block]).max()
    # A block that is a little shorter than most people's has lost its last trials.
    usual = last.groupby(level=1).transform(
        lambda ends: ends.median() if (ends == ends.median()).mean() > 0.5 else 0
    )
    lengths = last.where(~(usual - last).between(1, SHORT), usual).astype(int) - trial.min() + 1
    before = lengths.groupby(level=0).cumsum() - lengths
    _renumber(table, trial + before.reindex(pd.MultiIndex.from_arrays([sitting, block])).to_numpy())
    return [f"The trial numbers restart {by}, and were made to run on; see trial_orig."]


def _renumber(table: pd.DataFrame, trial: Array) -> None:
    if "trial_orig" not in table:
        table["trial_orig"] = table["trial"]
    table["trial"] = trial


def _by_column(checked: Checked, keys: pd.DataFrame, view: View) -> tuple[Array, str] | None:
    """Each row's block, counted within its session, if a column of blocks explains the restarts."""
    table, sitting = checked.table, keys["person"].to_numpy()
    called = [name for name in table if is_unused(name) and names(name, "block")]
    for name in *(name for name in CONDITIONS if name in table), *called:
        column = table[name]
        codes = pd.factorize(column, sort=is_ranked(column))[0]
        if codes.min() < 0 or keys.assign(block=codes).duplicated().any():
            continue
        order = np.argsort(sitting, kind="stable")
        runs = Runs(sitting[order], codes[order])
        together = len(runs.starts) == len(np.unique(sitting * (codes.max() + 1) + codes))
        steps = Runs(sitting[order]).steps(codes[order] * 1.0)
        by = f"with each {name}"
        if name == "condition" and not (
            together and not view.starts_again(pd.factorize(view.table[name])[0])
        ):
            return None
        if is_ranked(column) and (
            not together or not (steps < 0).any() or column.dtype == "category"
        ):
            return codes, by
        labels = list(map(str, column.iloc[order].unique()))
        if is_ranked(column) or not together or seems_alphabetical(column):
            raise InputError(
                f"{checked.source}: the trial numbers restart {by}, and the rows do not show in "
                f"what order {some(map(repr, labels), 4)} came. List them in order, as in "
                f'order.block = [...] with block = "{name}" under [columns]; or, if the rows are '
                f'in order, set ignore = ["{checked.theirs.get("trial", "trial")}"].'
            )
        return _counted(runs, sitting, order), by
    return None


def _by_restarts(table: pd.DataFrame, keys: pd.DataFrame, view: View) -> tuple[Array, str] | None:
    """The same from the rows' order, if nothing suggests that the runs are people or days."""
    sitting = keys["person"].to_numpy()
    order = np.argsort(sitting, kind="stable")
    trial, kind = keys["trial"].to_numpy()[order], keys["kind"].to_numpy()[order]
    falls = (np.diff(trial, prepend=0) < 0) | (np.diff(trial, prepend=-1) == 0) & (
        np.diff(kind, prepend=-1) <= 0
    )
    runs = Runs(sitting[order], np.cumsum(falls))
    if trial[runs.starts].max() > trial.min() + SHORT or np.median(runs.lengths) < 4:
        return None
    in_files = ORIGIN in table and np.array_equal(
        Runs(sitting[order], pd.factorize(table[ORIGIN])[0][order]).starts, runs.starts
    )
    several = len(runs.starts) >= 3 * (sitting.max() + 1)
    adjacent = len(Runs(sitting).starts) == sitting.max() + 1
    if not in_files and not (adjacent and several and ("subject" in view or view.blocked)):
        return None
    shown = Runs(
        person_of(view.table, "session"), np.cumsum(np.diff(view.numbers("trial"), prepend=0) < 0)
    )
    if "session" not in table and like_sessions(view, shown):
        return None
    return _counted(runs, sitting, order), "with each file" if in_files else "in each block"


def _counted(runs: Runs, sitting: Array, order: Array) -> Array:
    block = np.empty(len(order), int)
    block[order] = Runs(sitting[order]).so_far(runs.first)
    return block
