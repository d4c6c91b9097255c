"""Stop where nothing gives the order of a person's files or sessions."""

import re
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import ORIGIN, kind_of
from reafference.trials.runs import person_of, some, sustained_conflict
from reafference.trials.validate import (
    Checked,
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
    ranked = ["session", "block"] if numbered else ["session"]
    known = [*stated, *(name for name in ranked if name in table and is_ranked(table[name]))]
    files = pd.DataFrame({"visit": person_of(table, *known), "name": table[ORIGIN].array})
    files = files.drop_duplicates().astype({"name": object})
    files = files[files.duplicated("visit", keep=False)]
    batch_of = {name: i for i, batch in enumerate(batches) for name in batch}
    for _, own in files.groupby(["visit", files["name"].map(batch_of)])["name"]:
        if not all(_differ_by_number(*pair) for pair in pairwise(own)):
            raise InputError(
                f"{some(own, 4)} hold one person's trials, and nothing says in what order they "
                "came. Mark the word that differs in the pattern, as {phase} or {session}, and "
                'list its values in order: order.phase = ["baseline", "training"]. If one is a '
                "copy, remove it. If they are different people, mark that as {subject} or {group}."
            )
        notes += [f"One person's files were read in the order {some(own, 4)}."] * (len(own) > 1)
    return notes[:3]


def check_session_order(checked: Checked, ruled: bool) -> None:
    """Where no trial numbers say otherwise, named sessions follow the order of the rows."""
    table = checked.table
    if "session" not in table:
        return
    if is_ranked(table["session"]):
        ranks = pd.Series(pd.factorize(table["session"], sort=True)[0])
        if ruled and (ranks.groupby(person_of(table)).diff() < 0).any():
            raise InputError(
                f"{checked.source}: the rules count each person's rows, but the rows are not in "
                "the order of their sessions. List those in order, as in order.session = [...]."
            )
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
