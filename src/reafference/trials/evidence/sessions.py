"""Which column says on what day a trial was. A night that nobody named would seem fast decay."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reafference.trials.cells import as_times
from reafference.trials.columns import CONDITIONS, ORIGIN, is_unused
from reafference.trials.evidence.view import SHORTEST, Clue, View
from reafference.trials.evidence.vocabulary import mentions, names
from reafference.trials.runs import Array, Runs

NIGHT = pd.Timedelta(hours=6)


def named_session(view: View) -> Clue | None:
    """A column that is called a day and has long runs, or one that holds dates."""
    if "session" in view:
        return None
    for name in view.unused:
        called = names(name, "session")
        if (called or names(name, "session?")) and (codes := view.levels(name)) is not None:
            days = _pairs(view, codes)
            counted = view.table[name].dtype.kind in "iuf" and _in_runs(view, codes)
            fits = codes.min() >= 0 and view.person[-1] + 1 < days <= len(codes) / SHORTEST
            if fits and (called or counted):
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
        if _in_runs(view, codes) and (reason := like_sessions(view, Runs(view.person, codes))):
            return _session(name, f"may mark sessions, as {reason}")
    return None


def _pairs(view: View, codes: Array) -> int:
    """How many different pairs of a person and a level there are."""
    return len(pd.unique(view.person * (codes.max() + 2) + codes))


def _in_runs(view: View, codes: Array) -> bool:
    return len(Runs(view.person, codes).starts) == _pairs(view, codes)


def like_sessions(view: View, stretches: Runs) -> str:
    """Why these stretches of people's trials seem to be days, or "" if they may be just blocks."""
    later = stretches.starts[~Runs(view.person).first[stretches.starts]]
    for name in view.table.columns.intersection(CONDITIONS):
        codes = pd.factorize(view.table[name])[0]
        if np.array_equal(Runs(view.person, codes).starts, stretches.starts):
            return ""
    if not len(later) or np.median(stretches.lengths) < SHORTEST:
        return ""
    if view.starts_again(stretches.spread(stretches.starts)):
        return "the schedule starts again each time that it changes"
    # At the end of a phase people also drop an aim, so those tell nothing.
    changes = Runs(view.person, view.perturbation != 0, view.is_word("fb_mode", "none")).first
    phases = np.array_equal(changes, stretches.first)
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
        remedy = (
            "Mark what the files are in their pattern, as {session} or {block}, or remove the file "
            "of a run that was started again."
        )
    elif name == "target_angle":
        reason = "is sorted, and the schedule starts again with each target"
        remedy = "Name the column that numbers the trials, or put the rows back in their order."
    return Clue("session", name, reason, remedy, "sessions", certain, nameable=is_unused(name))


def days_of(column: pd.Series, person: Array) -> Array | None:
    """Each row's day within its person, from 1, if a column of dates shows more than one."""
    if (times := as_times(column)) is None:
        return None
    rows = pd.DataFrame({"person": person, "time": times.ffill().bfill().array})
    rows = rows.sort_values(["person", "time"])
    days = (rows.groupby("person")["time"].diff() > NIGHT).groupby(rows["person"]).cumsum() + 1
    return days.sort_index().to_numpy() if days.max() > 1 else None
