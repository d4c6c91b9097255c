"""Which column marks trials on which the cursor was absent or clamped, or the hand in a channel.

Words can say that there was no feedback. People's behaviour can only show that it taught them
nothing, which a clamp would explain as well.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reafference.trials.cells import label, meaning
from reafference.trials.columns import CONDITIONS
from reafference.trials.evidence.corrections import Corrections
from reafference.trials.evidence.view import Clue, View
from reafference.trials.evidence.vocabulary import denies_feedback, mentions, names, words
from reafference.trials.runs import Array, Runs

MOST_LEVELS, MOST_WORDS = 24, 200  # of a column whose levels are tried, or only read
NO = {"", 0.0, "no", "n", "off", "none", "hidden", "absent", "nein", "non"}
SETTINGS = {
    "trials without feedback": '{ fb_mode = "none" }',
    "clamps": '{ clamp = 0 }, or columns = { clamp = "NAME" }',
    "force channels": '{ fb_mode = "channel" }',
    "trials on which people stop correcting their errors": (
        '{ fb_mode = "none" }, or { clamp = 0 } for a clamp'
    ),
}
UNSEEN, CLAMPS, CHANNELS, UNCORRECTED = SETTINGS

Levels = dict[object, Array]  # each value's rows; the value None stands for any but an empty cell


def feedback(view: View) -> Clue | None:
    """The first column whose words say so, or else one that people's behaviour points to."""
    if not view.unused and not any(name in view for name in CONDITIONS):
        return None
    seen = view.moved & ~view.is_word("fb_mode", "none", "channel", "unknown")
    following = seen & ~view.is_word("fb_mode", "clamped")
    corrections, flags = Corrections(view, seen, following), dict(_flags(view))
    for name, levels in flags.items():
        if clue := _by_words(view, name, levels, corrections):
            return clue
    # Before any perturbation there is little to correct, and people leave their biases be.
    perturbed = Runs(view.person).so_far(view.perturbation != 0) > 0
    for name in sorted(flags, key=lambda name: mentions(name, "block")):
        unrelated = names(name, "target") or names(name, "outcome")
        if name not in view.stated and not unrelated and len(flags[name]) <= MOST_LEVELS:
            own = {v: rows for v, rows in flags[name].items() if following[rows].mean() > 0.9}
            if values := corrections.stop_under({v: rows & perturbed for v, rows in own.items()}):
                return _clue(name, values, UNCORRECTED)
    return None


def _by_words(view: View, name: str, levels: Levels, corrections: Corrections) -> Clue | None:
    # Rules that consult the column have said what it means, unless they left a whole kind out.
    stated = name in view.stated
    modes = {mode: view.is_word("fb_mode", mode) for mode in ("none", "clamped", "channel")}
    lacking = {mode for mode, rows in modes.items() if not (rows & view.moved).any()}
    for value, rows in levels.items():
        unseen = ~(modes["none"] | modes["channel"])[rows].any() and (
            not stated or "none" in lacking
        )
        if unseen and denies_feedback(value) and not mentions(name, "outcome", "auditory"):
            stops, called = corrections.stop_on(rows), names(name, "feedback")
            if stops is not False or called:  # otherwise it was some other feedback
                certain = bool(stops or (called and stops is None)) and not stated
                return _clue(name, [value], UNSEEN, certain)
        if unseen and not stated and _says_no_feedback(name, value):
            return _clue(name, [value], UNSEEN)
        if "force" in view and "channel" in lacking and _is_a_channel(view, name, value, rows):
            return _clue(name, [value], CHANNELS)
        if {"clamped", "channel"} <= lacking and unseen and _says(name, value, "clamp"):
            return _clue(name, [value], CLAMPS)
    return None


def _clue(name: str, values: list[object], what: str, certain: bool = False) -> Clue:
    cells = ['{ not = "" }' if v is None else f'"{"" if pd.isna(v) else label(v)}"' for v in values]
    test = cells[0] if len(cells) == 1 else f"[{', '.join(cells)}]"
    remedy = f'Add a rule with where = {{ "{name}" = {test} }} and set = {SETTINGS[what]}.'
    return Clue("fb_mode", name, f"seems to mark {what}", remedy, "feedback", certain, values[0])


def _flags(view: View) -> Iterator[tuple[str, Levels]]:
    """The levels of each column that has few. Of other columns, which cells are empty."""
    recorded = view.moved & (~np.isnan(view.hand) | np.isnan(view.hand).all())
    for name in *view.unused, *view.table.columns.intersection(CONDITIONS):
        codes, column = view.levels(name), view.table[name]
        most = 8 if column.dtype.kind in "iuf" else MOST_WORDS
        levels: Levels = {}
        if column.hasnans and (codes is None or codes.max() >= most or denies_feedback(name)):
            empty = column.isna().to_numpy()
            levels = {np.nan: empty, None: ~empty} if (empty & recorded).mean() > 0.02 else {}
        elif codes is not None and codes.max() < most:
            found = zip(*np.unique(codes, return_index=True), strict=True)
            levels = {column.iloc[first]: codes == code for code, first in found}
        elif mentions(name, "clamp"):
            levels = {column.iloc[0]: view.moved}
        if levels := {
            v: rows & view.moved for v, rows in levels.items() if (rows & recorded).any()
        }:
            yield name, levels


def _is_on(value: object) -> bool:
    return value is None or meaning(value) not in NO


def _says(name: str, value: object, idea: str) -> bool:
    """Whether a flag of that name is on, or a cell has that word."""
    if mentions(name, idea):
        return _is_on(value)
    return mentions(value, idea) and not {"no", "non", "un"} & set(words(str(value)))


def _says_no_feedback(name: str, value: object) -> bool:
    if denies_feedback(name):
        return _is_on(value)
    return names(name, "feedback") and not _is_on(value) and not pd.isna(value)


def _is_a_channel(view: View, name: str, value: object, rows: Array) -> bool:
    """By its words, or because the hand hardly strays there though a force is on."""
    hand, pushed = abs(view.hand), (view.perturbation != 0) & ~np.isnan(view.hand)
    inside, outside = hand[rows & pushed], hand[~rows & pushed]
    scattered = len(Runs(rows).starts) > rows.sum()
    held = min(len(inside), len(outside)) > 10 and np.median(inside) < np.median(outside) / 5
    return _says(name, value, "channel") or bool(held and scattered and np.mean(rows) < 0.5)
