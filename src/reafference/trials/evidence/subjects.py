"""Which column says whose trial it is. Without one, everybody's rows would be one long sequence."""

import numpy as np
import pandas as pd

from reafference.trials.columns import responses_of, stimuli_of
from reafference.trials.evidence.order import restarts
from reafference.trials.evidence.view import SHORTEST, Clue, View
from reafference.trials.evidence.vocabulary import mentions, names, words
from reafference.trials.runs import Array, Runs


def named_person(view: View) -> Clue | None:
    """A column that is called a participant in full, and holds several labels that recur."""
    if "subject" in view:
        return None
    ids = [name for name in view.unused if names(name, "person") or names(name, "person?")]
    found = {name: codes for name in ids if (codes := view.levels(name)) is not None}
    full = [name for name in found if names(name, "person") and found[name].max() > 0]
    if not full:
        return None
    finest = max(full, key=lambda name: found[name].max())
    agree = all(np.array_equal(found[name], found[finest]) for name in full)
    finer = any(codes.max() > found[finest].max() for codes in found.values())
    return _person(finest, "names the participants", certain=agree and not finer)


def person(view: View) -> Clue | None:
    """Of the columns that may be people, one that is called so, and then the one with the most."""
    if "subject" in view:
        return None
    if clue := named_person(view):
        return clue
    found = []
    for name, codes in view.labels():
        called = names(name, "person?")
        if called or (reason := _holds_people(view, name, codes)):
            reason = "looks like the subject" + ("" if called else f", as {reason}")
            found.append((called, codes.max(), _person(name, reason)))
    if found:
        return max(found, key=lambda each: each[:2])[2]
    return None if any(name in view for name in ("session", "block", "trial")) else _unmarked(view)


def _person(name: str, reason: str, certain: bool = False) -> Clue:
    remedy = (
        f'Unless it is named, all rows would be one person. Add --column "subject={name}", or '
        f'subject = "{name}" under [columns] in a study file; or name it as the session or the '
        "block, if these are one person's."
    )
    return Clue("subject", name, reason, remedy, "ids", certain)


def _is_a_condition(view: View, name: str, codes: Array) -> bool:
    return name in view.stated or (mentions(name, "condition", "outcome") and codes.max() < 4)


def _holds_people(view: View, name: str, codes: Array) -> str:
    """Why the levels of a column seem to be people, or "" if they do not."""
    if _is_a_condition(view, name, codes):
        return ""
    runs = Runs(codes)
    together = len(runs.starts) == len(np.unique(codes))
    # Rows may go round the people trial by trial, but only if something numbers the trials.
    if (together or _numbered_within(view, codes)) and view.starts_again(codes):
        return "the schedule starts again with each of its values"
    within = mentions(
        name, "block", "session", "target", "trial", "reliability"
    ) and "id" not in words(name)
    if within or view.blocked or not together or np.median(runs.lengths) < SHORTEST:
        return ""
    # The schedule tells nothing. People have ids, and all do the same kinds of trial.
    held = view.table[[*responses_of(view.table), *stimuli_of(view.table)]].notna()
    alike = len(held.groupby(codes).any().drop_duplicates()) == 1
    if alike and (_are_ids(view.table[name]) or _numbered_within(view, codes)):
        return "each of its values has one long run of trials"
    return "people start each of its values unadapted" if view.forgets_at(runs.starts) else ""


def _are_ids(column: pd.Series) -> bool:
    """Codes, initials, serial numbers or many names, rather than the levels of a condition."""
    values = pd.Series(column.dropna().unique())
    if values.dtype.kind not in "biuf":
        return len(values) > 3 or bool(values.astype(str).str.contains(r"\d|^[A-Z]{2,3}$").all())
    serial = np.ptp(values.astype(float)) < 2 * len(values) or values.min() > 100
    return len(values) > 2 and bool((values % 1 == 0).all() and values.min() >= 0 and serial)


def _numbered_within(view: View, codes: Array) -> bool:
    """Whether some count of the trials runs once through each level."""
    counts = (view.levels(name) for name in ("trial", *view.unused) if name in view)
    return any(
        pd.Series(codes * (count.max() + 2) + count).is_unique
        for count in counts
        if count is not None and count.max() >= SHORTEST - 1
    )


def _unmarked(view: View) -> Clue | None:
    """Files that were pasted together may show it only by a count that starts again."""
    for name in view.unused:
        runs = restarts(view, name)
        if runs is None or not view.starts_again(runs):
            continue
        conditions = (
            codes for other, codes in view.labels() if _is_a_condition(view, other, codes)
        )
        if not any(np.array_equal(Runs(codes).starts, Runs(runs).starts) for codes in conditions):
            row = view.table.index[np.argmax(runs > 0)]
            reason = f"starts again at row {row}, and so does the schedule"
            remedy = "Add a column that says whose each row is, or on what day it was."
            return Clue("subject", name, reason, remedy, "ids", nameable=False)
    return None
