"""Which column says whose trial it is, and which says on what day."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reafference.trials.columns import ORIGIN, is_unused, responses_of, stimuli_of
from reafference.trials.evidence.order import restarts
from reafference.trials.evidence.view import Clue, View
from reafference.trials.evidence.vocabulary import mentions, names, words
from reafference.trials.runs import Array, Runs

SHORTEST = 20  # trials that a person or a session has at least
NIGHT = pd.Timedelta(hours=6)


def named_person(view: View) -> Clue | None:
    """A column that is called a participant in full, and holds several labels that recur."""
    if "subject" in view:
        return None
    named = [name for name in view.unused if names(name, "person")]
    found = {name: codes for name in named if (codes := view.levels(name)) is not None}
    found = {name: codes for name, codes in found.items() if codes.max() > 0}
    if not found:
        return None
    finest = max(found, key=lambda name: found[name].max())
    agree = len({codes.tobytes() for codes in found.values()}) == 1
    return _person(finest, "names the participants", certain=agree)


def person(view: View) -> Clue | None:
    """A column of people that nobody named would make one long sequence of them all."""
    if "subject" in view:
        return None
    if clue := named_person(view):
        return clue
    found = []
    for name, codes in view.labels():
        if names(name, "person?"):
            found.append((True, codes.max(), _person(name, "looks like the subject")))
        elif not _is_within_people(view, name, codes) and (
            reason := _holds_people(view, name, codes)
        ):
            found.append(
                (False, codes.max(), _person(name, f"looks like the subject, as {reason}"))
            )
    if found:
        return max(found, key=lambda each: each[:2])[2]
    return None if any(name in view for name in ("session", "block", "trial")) else _unmarked(view)


def _unmarked(view: View) -> Clue | None:
    """Files that were pasted together may show it only by a count that starts again."""
    for name in view.unused:
        runs = restarts(view, name)
        if runs is not None and view.starts_again(runs) and not _explained(view, runs):
            row = view.table.index[np.argmax(runs > 0)]
            reason = f"starts again at row {row}, and so does the schedule"
            remedy = "Add a column that says whose each row is, or on what day it was."
            return Clue("subject", name, reason, remedy, "ids", nameable=False)
    return None


def _person(name: str, reason: str, certain: bool = False) -> Clue:
    remedy = (
        f'Unless it is named, all rows would be one person. Add --column "subject={name}", or '
        f'subject = "{name}" under [columns] in a study file; or session = "{name}" if these are '
        "one person's days."
    )
    return Clue("subject", name, reason, remedy, "ids", certain)


def _is_within_people(view: View, name: str, codes: Array) -> bool:
    """Whether a column is accounted for as a block or a condition. A run_id is often a person."""
    if name in view.stated or (mentions(name, "condition", "outcome") and codes.max() < 4):
        return True
    return mentions(name, "block", "target", "trial", "rotation") and "id" not in words(name)


def _explained(view: View, stretches: Array) -> bool:
    starts = Runs(stretches).starts
    return any(
        _is_within_people(view, name, codes) and np.array_equal(Runs(codes).starts, starts)
        for name, codes in view.labels()
    )


def _holds_people(view: View, name: str, codes: Array) -> str:
    """Why the levels of a column seem to be people, or "" if they do not."""
    runs = Runs(codes)
    together = len(runs.starts) == len(np.unique(codes))
    # Rows may go round the people trial by trial, but only if something numbers the trials.
    if (together or _numbered_within(view, codes)) and view.starts_again(codes):
        return "the schedule starts again with each of its values"
    if view.blocked or not together or np.median(runs.lengths) < SHORTEST:
        return ""
    # The schedule tells nothing. People have ids, and all do the same kinds of trial.
    held = view.table[[*responses_of(view.table), *stimuli_of(view.table)]].notna()
    alike = len(held.groupby(codes).any().drop_duplicates()) == 1
    values = pd.Series(view.table[name].dropna().unique())
    ids = values.dtype.kind not in "biuf" and values.astype(str).str.contains(r"\d").all()
    several = codes.max() > 1 and (values.dtype.kind != "f" or (values % 1 == 0).all())
    if alike and (ids or several or _numbered_within(view, codes)) and not names(name, "session"):
        return "each of its values has one long run of trials"
    return ""


def _numbered_within(view: View, codes: Array) -> bool:
    """Whether some count of the trials runs once through each level."""
    counts = (view.levels(name) for name in ("trial", *view.unused) if name in view)
    return any(
        pd.Series(codes * (count.max() + 2) + count).is_unique
        for count in counts
        if count is not None and count.max() >= SHORTEST - 1
    )


def named_session(view: View) -> Clue | None:
    """People forget overnight, so a day that nobody named would be taken for fast forgetting."""
    if "session" in view:
        return None
    for name in view.unused:
        if names(name, "session") and (codes := view.levels(name)) is not None:
            days = _stretches(view, codes)
            if codes.min() >= 0 and view.person[-1] + 1 < days <= len(codes) / SHORTEST:
                return _session(name, "names the sessions", certain=True)
    for name in view.unused:
        if days_of(view.table[name], view.person) is not None:
            clue = _session(name, "holds dates a night or more apart", certain="subject" in view)
            return replace(clue, nameable=False)
    return None


def unnamed_session(view: View) -> Clue | None:
    """Long runs, over which the schedule starts again or between which people forget."""
    if "session" in view:
        return None
    candidates = [
        (name, codes)
        for name, codes in view.labels()
        if name not in view.stated and not mentions(name, "block", "condition", "outcome")
    ]
    sortable = "trial" not in view and "target_angle" in view
    for name in *[ORIGIN] * (view.files > 1), *["target_angle"] * sortable:
        candidates.append((name, pd.factorize(view.table[name])[0]))
    for name, codes in candidates:
        runs = Runs(view.person, codes)
        if len(runs.starts) == _stretches(view, codes) and (reason := like_sessions(view, runs)):
            return _session(name, f"may mark sessions, as {reason}")
    return None


def _stretches(view: View, codes: Array) -> int:
    """How many different pairs of a person and a level there are."""
    return len(pd.unique(view.person * (codes.max() + 2) + codes))


def like_sessions(view: View, stretches: Runs) -> str:
    """Why these stretches of people's trials seem to be days, or "" if they may be just blocks."""
    later = stretches.starts[~Runs(view.person).first[stretches.starts]]
    for name in view.table.columns.intersection(["block", "phase", "condition"]):
        codes = pd.factorize(view.table[name])[0]
        if np.array_equal(Runs(view.person, codes).starts, stretches.starts):
            return ""
    if not len(later) or np.median(stretches.lengths) < SHORTEST:
        return ""
    if view.starts_again(stretches.spread(stretches.starts)):
        return "the schedule starts again each time that it changes"
    # At the end of a phase people also drop an aim, so those tell nothing.
    changes = Runs(view.person, view.perturbation != 0, view.is_word("fb_mode", "none")).first
    phases = np.array_equal(changes | stretches.first, stretches.first)
    unmarked = later[~view.is_word("break_before", "1", "yes")[later]]
    if not phases and view.forgets_at(unmarked):
        return "people lose much of their adaptation each time that it changes"
    return ""


def _session(name: str, reason: str, certain: bool = False) -> Clue:
    remedy = (
        f'Under [columns] in a study file, add session = "{name}" if it is the day, block = '
        f'"{name}" if it is not, or group = "{name}" if these are different people.'
    )
    if name == ORIGIN:
        remedy = "Mark what the files are in their pattern, as {session} or {block}."
    elif name == "target_angle":
        reason = "is sorted, and the schedule starts again with each target"
        remedy = "Name the column that numbers the trials, or put the rows back in their order."
    return Clue("session", name, reason, remedy, "sessions", certain, nameable=is_unused(name))


def days_of(column: pd.Series, person: Array) -> Array | None:
    """Each row's day within its person, from 1, if a column of dates shows more than one."""
    times = column
    if column.dtype.kind != "M":
        first = str(column.iloc[column.notna().argmax()]) if column.dtype.kind == "O" else ""
        if not (first[:4].isdigit() and first[4:5] == "-"):  # only this order is never ambiguous
            return None
        text = column.astype(str).str.replace(r"_(\d\d)h(\d\d).*", r" \1:\2", regex=True)
        times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if times.isna().mean() > 0.1:
        return None
    rows = pd.DataFrame({"person": person, "time": times.ffill().bfill().array})
    rows = rows.sort_values(["person", "time"])
    days = (rows.groupby("person")["time"].diff() > NIGHT).groupby(rows["person"]).cumsum() + 1
    return days.sort_index().to_numpy() if days.max() > 1 else None
