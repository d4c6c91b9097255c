"""What happened to one person, in order: the rows of a reach table as events."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reafference.errors import InputError
from reafference.models.learner import Columns
from reafference.trials.columns import WORDS

PROBES = ("proprio_probe", "visual_probe")
CASES = ("rotated", "clamped", "none", "channel", *PROBES, "idle", "night", "pause")
ROTATED, CLAMPED, UNSEEN, CHANNEL, _, _, IDLE, NIGHT, PAUSE = range(len(CASES))
UNKNOWN = -1


def _case(kind: str, mode: str) -> int:
    if kind in ("demo", "aim_report_only"):
        return IDLE
    if kind in ("reach", "missing"):
        kind = "rotated" if mode == "veridical" else mode
    return CASES.index(kind) if kind in CASES else UNKNOWN


CASE_OF = np.array([[_case(k, mode) for mode in WORDS["fb_mode"]] for k in WORDS["trial_kind"]])


def events(columns: Columns) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each event's case and row. A night or a pause is an event of its own, ahead of its row."""
    _refuse_new_instructions(columns)
    cases = _row_cases(columns)
    gaps = np.zeros(len(cases), int)
    if "break_before" in columns:
        gaps[columns["break_before"]] = PAUSE
    if "session" in columns:
        gaps[1:][np.diff(columns["session"]) != 0] = NIGHT
    gaps[0] = 0
    rows, after = np.arange(len(cases)), np.flatnonzero(gaps)
    if not after.size:
        return cases, rows
    return np.insert(cases, after, gaps[after]), np.insert(rows, after, after)


def _row_cases(columns: Columns) -> NDArray[Any]:
    if "fb_mode" not in columns:
        raise InputError("this is not a table of reaches. Choose a model of this kind of table.")
    cases = CASE_OF[columns["trial_kind"], columns["fb_mode"]]
    if cases.min() == UNKNOWN:
        row = cases.argmin()
        other = WORDS["trial_kind"][columns["trial_kind"][row]] == "other"
        name = "trial_kind" if other else "fb_mode"
        raise InputError(
            f"trial {columns['trial'][row]}, column {name!r}: the model cannot represent "
            f"{WORDS[name][columns[name][row]]!r}. Recode these trials as what they were, or "
            "select the people or the trials before them."
        )
    return cases


def _refuse_new_instructions(columns: Columns) -> None:
    if "instr_strategy" not in columns:
        return
    words = np.array(WORDS["instr_strategy"])[columns["instr_strategy"]]
    words = np.where(words == "maintain", "allowed", words)
    stated = words[words != "unspecified"]
    # Being told to stop aiming, or where to aim, changes something even if nothing was said before.
    changed = np.isin(words, ["remove", "given_with_angle"]) & (words != words[0])
    if stated.size:
        changed |= (words != "unspecified") & (words != stated[0])
    if changed.any():
        row = changed.argmax()
        raise InputError(
            f"trial {columns['trial'][row]}, column 'instr_strategy': the instruction changes to "
            f"{str(words[row])!r}, which the model cannot represent. Select the trials before "
            "it, or drop the column if the change does not matter."
        )


def tracks(columns: Columns, rows: NDArray[Any], cases: NDArray[Any]) -> list[Any]:
    """For each target, its rows and every night and pause. A probe keeps the last target."""
    angles = _targets(columns)
    known = np.flatnonzero(~np.isnan(angles))
    if not known.size:
        return [np.ones(len(rows), bool)]
    target = angles[known[(np.searchsorted(known, rows, "right") - 1).clip(0)]]
    return [(target == angle) | (cases >= NIGHT) for angle in np.unique(target)]


def _targets(columns: Columns) -> NDArray[Any]:
    angles = columns.get("target_angle", np.full(len(columns["trial"]), np.nan))
    return np.round(angles, 3) % 360


def shares_schedule(columns: Columns) -> bool:
    """Whether the perturbation is a matter of time rather than of target.

    Under one schedule, a reach is as like the last one to another target as it is like the last one
    to its own. Where targets have their own schedules, it is clearly more like its own.
    """
    if "target_angle" not in columns:
        return True
    cases, angles = _row_cases(columns), _targets(columns)
    reaches = np.flatnonzero((cases < CHANNEL) & ~np.isnan(angles))
    cases, angles = cases[reaches], angles[reaches]

    order = np.argsort(angles, kind="stable")
    own = np.full(len(order), -1)
    own[order[1:]] = np.where(np.diff(angles[order]) == 0, order[:-1], -1)
    moved_on = np.diff(angles, prepend=angles[:1]) != 0
    other = np.maximum.accumulate(np.where(moved_on, np.arange(len(order)) - 1, -1))
    now = np.flatnonzero((own >= 0) & (other >= 0))
    if now.size < 2:
        return True

    features = [1.0 * (cases == CLAMPED), 1.0 * (cases == UNSEEN)]
    for name, case in ("rotation", ROTATED), ("clamp", CLAMPED), ("force", cases):
        if name in columns:
            values = np.nan_to_num(columns[name][reaches]) * (cases == case)
            features.append(values / (np.abs(values).max() or 1))
    excess = np.sum([abs(f[now] - f[other[now]]) - abs(f[now] - f[own[now]]) for f in features], 0)
    return bool(excess.mean() <= max(0.02, 4 * excess.std() / np.sqrt(now.size)))
