"""Which column marks trials on which the cursor was absent or clamped."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reafference.trials.cells import label, meaning
from reafference.trials.columns import CONDITIONS
from reafference.trials.evidence.corrections import Corrections
from reafference.trials.evidence.view import Clue, View
from reafference.trials.evidence.vocabulary import denies_feedback, mentions, names, words
from reafference.trials.runs import Array, Runs

MOST_LEVELS = 8
NO = {0.0, "no", "n", "off", "none", "hidden", "absent", "nein", "non"}
YES = {1.0, "yes", "y", "on", "visible", "shown", "ja", "oui", "si"}


def feedback(view: View) -> Clue | None:
    """Words can say that there was no feedback. People's behaviour can only show that it taught
    them nothing, which a clamp would explain as well.
    """
    if not view.unused and not any(name in view for name in CONDITIONS):
        return None
    seen = view.moved & ~view.is_word("fb_mode", "none", "channel", "unknown")
    following = seen & ~view.is_word("fb_mode", "clamped")
    corrections = Corrections(view, seen, following)
    perturbed = Runs(view.person).so_far(view.perturbation != 0) > 0
    doubts = []
    for name, value, rows in _flags(view):
        # Rules that consult the column have said what it means, unless they left a whole kind out.
        stated = name in view.stated
        unseen = seen[rows].mean() > 0.9 and not (stated and (view.moved & ~seen).any())
        unclamped = following[rows].mean() > 0.9 and not (stated and (seen & ~following).any())
        if unseen and denies_feedback(value):
            ends = stated or corrections.stop_on(rows) is False
            return _clue(name, value, "trials without feedback", '{ fb_mode = "none" }', not ends)
        if unclamped and _says_clamp(name, value) and not (following != seen)[view.moved].any():
            setting = '{ clamp = 0 }, or columns = { clamp = "NAME" }'
            return _clue(name, value, "clamps", setting)
        if stated or not unseen:
            continue
        if _says_no_feedback(name, value):
            return _clue(name, value, "trials without feedback", '{ fb_mode = "none" }')
        # Before any perturbation there is little to correct, and people leave their biases be.
        if unclamped and not mentions(name, "target", "outcome") and perturbed[rows].any():
            doubts += [(name, value)] * bool(corrections.stop_on(rows & perturbed))
    for name, value in sorted(doubts, key=lambda doubt: mentions(doubt[0], "block"))[:1]:
        what = "trials on which people stop correcting their errors"
        return _clue(name, value, what, '{ fb_mode = "none" }, or { clamp = 0 } for a clamp')
    return None


def _clue(name: str, value: object, what: str, setting: str, certain: bool = False) -> Clue:
    cell = "" if pd.isna(value) else label(value)
    shown = str(value).lower() if isinstance(value, bool | np.bool_) else f'"{cell}"'
    remedy = f'Add a rule with where = {{ "{name}" = {shown} }} and set = {setting}.'
    return Clue("fb_mode", name, f"seems to mark {what}", remedy, "feedback", certain, value)


def _flags(view: View) -> Iterator[tuple[str, object, Array]]:
    """Each level of each column that has few, and the empty cells of a cursor's position."""
    recorded = view.moved & (~np.isnan(view.hand) | np.isnan(view.hand).all())
    for name in *view.unused, *view.table.columns.intersection(CONDITIONS):
        codes, column = view.levels(name), view.table[name]
        few = codes is not None and codes.max() < MOST_LEVELS
        if codes is not None and (few or column.dtype.kind == "O"):
            for code, first in zip(*np.unique(codes, return_index=True), strict=True):
                value, rows = column.iloc[first], codes == code
                worded = codes.max() < 200 and (denies_feedback(value) or mentions(value, "clamp"))
                if (few or worded) and (rows & recorded).any():
                    yield name, value, rows & view.moved
        elif codes is None and mentions(name, "clamp") and _says_clamp(name, column.iloc[0]):
            yield name, column.iloc[0], view.moved
        if (
            not few
            and column.hasnans
            and (rows := column.isna().to_numpy() & recorded).mean() > 0.02
        ):
            yield name, np.nan, rows


def _says_clamp(name: str, value: object) -> bool:
    if mentions(name, "clamp"):
        return meaning(value) not in {"", *NO}
    return mentions(value, "clamp") and not {"no", "non", "un"} & set(words(str(value)))


def _says_no_feedback(name: str, value: object) -> bool:
    if denies_feedback(name):
        return meaning(value) in YES
    return names(name, "feedback") and meaning(value) in NO
