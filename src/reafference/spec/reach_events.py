"""What happened to one person, in order: the rows of a reach table as events."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reafference.errors import InputError
from reafference.spec.breaks import GAPS, with_gaps
from reafference.spec.model import Columns
from reafference.trials.columns import CURSOR, WORDS

PROBES = ("proprio_probe", "visual_probe")
CASES = ("rotated", "clamped", "none", "channel", *PROBES, "aim_report_only", "idle", *GAPS)
ROTATED, CLAMPED, UNSEEN, CHANNEL, _, _, _, IDLE, NIGHT, _ = range(len(CASES))
UNKNOWN = -1
MODELLED_BY = {"gain": ["gain"], "mirror": ["mirror", "mirror_axis_deg"]}


def _case(kind: str, mode: str) -> int:
    if kind == "demo":
        return IDLE
    if kind in ("reach", "missing"):
        kind = "rotated" if mode == "veridical" else mode
    return CASES.index(kind) if kind in CASES else UNKNOWN


CASE_OF = np.array([[_case(k, mode) for mode in WORDS["fb_mode"]] for k in WORDS["trial_kind"]])


def with_modelled_feedback(columns: Columns, read: Collection[str]) -> Columns:
    """A step that reads a gain or a mirror accounts for such trials, so they are simply seen.

    It gets a `gain` of 1 where none is given, and `mirror`, which is 1 on a mirrored trial.
    """
    modelled = [mode for mode, names in MODELLED_BY.items() if any(n in read for n in names)]
    if not modelled or "fb_mode" not in columns:
        return columns
    code, modes = WORDS["fb_mode"].index, columns["fb_mode"]
    filled = {"mirror": 1.0 * (modes == code("mirror"))} | dict(columns)
    for name, blank in ("gain", 1.0), ("mirror_axis_deg", 0.0):
        if name in columns:
            filled[name] = np.where(np.isnan(columns[name]), blank, columns[name])
    seen = np.isin(modes, list(map(code, modelled)))
    return filled | {"fb_mode": np.where(seen, code("rotated"), modes)}


def events(columns: Columns) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each event's case and row."""
    _refuse_new_instructions(columns)
    return with_gaps(_row_cases(columns), columns, NIGHT)


def _row_cases(columns: Columns) -> NDArray[Any]:
    cases = CASE_OF[columns["trial_kind"], columns["fb_mode"]]
    if cases.min() == UNKNOWN:
        row = cases.argmin()
        other = WORDS["trial_kind"][columns["trial_kind"][row]] == "other"
        name = "trial_kind" if other else "fb_mode"
        raise InputError(
            f"trial {columns['trial'][row]}, column {name!r}: the model cannot represent "
            f"{WORDS[name][columns[name][row]]!r}. Recode these trials as what they were, or "
            'select the people or the trials before them. With gaps = "ignore", `select` leaves '
            "them out as if they had not happened."
        )
    if CURSOR in columns:  # with the hand unknown, a cursor that is known is as good as clamped
        known = np.isnan(columns["hand_angle"]) & ~np.isnan(columns[CURSOR])
        cases = np.where(known & (cases == ROTATED), CLAMPED, cases)
    return cases


def _refuse_new_instructions(columns: Columns) -> None:
    codes = columns.get("instr_strategy")
    if codes is None or (codes == codes[0]).all():
        return
    words = np.array(WORDS["instr_strategy"])[codes]
    words = np.where(words == "maintain", "allowed", words)
    stated = words[words != "unspecified"]
    # An instruction to stop aiming, or where to aim, is a change even if there was none before.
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
    """For each target, a mask of the events that are its own rows, nights and pauses."""
    target = current_targets(columns)[rows]
    return [(target == angle) | (cases >= NIGHT) for angle in np.unique(target)]


def current_targets(columns: Columns) -> NDArray[Any]:
    """Each row's target. A row without one, such as a probe, keeps the last."""
    if "target_angle" not in columns:
        return np.zeros(len(columns["trial"]))
    angles = _targets(columns)
    known = ~np.isnan(angles)
    last = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    return np.nan_to_num(angles[last])


def _targets(columns: Columns) -> NDArray[Any]:
    return np.round(columns["target_angle"], 3) % 360


def shares_schedule(columns: Columns, perturbations: Collection[str]) -> bool:
    """Whether the perturbation is a matter of time rather than of target.

    Under one schedule, a reach is as like the last one to another target as it is like the last one
    to its own. Where targets have their own schedules, it is clearly more like its own.
    """
    if "target_angle" not in columns:
        return True
    cases, angles = CASE_OF[columns["trial_kind"], columns["fb_mode"]], _targets(columns)
    reaches = np.flatnonzero((cases <= CHANNEL) & ~np.isnan(angles))
    cases, angles = cases[reaches], angles[reaches]

    # For each reach, the last one to its own target and the last to another, or -1.
    order = np.argsort(angles, kind="stable")
    own = np.full(len(order), -1)
    own[order[1:]] = np.where(np.diff(angles[order]) == 0, order[:-1], -1)
    moved_on = np.diff(angles, prepend=angles[:1]) != 0
    other = np.maximum.accumulate(np.where(moved_on, np.arange(len(order)) - 1, -1))
    now = np.flatnonzero((own >= 0) & (other >= 0))
    if now.size < 2:
        return True

    features = [1.0 * (cases == case) for case in (CLAMPED, UNSEEN, CHANNEL)]
    acts = {"rotation": cases == ROTATED, "clamp": cases == CLAMPED}
    for name in perturbations:
        if name in columns:
            values = np.nan_to_num(columns[name][reaches]) * acts.get(name, 1)
            features.append(values / (np.abs(values).max() or 1))
    excess = np.sum([abs(f[now] - f[other[now]]) - abs(f[now] - f[own[now]]) for f in features], 0)
    return bool(excess.mean() <= max(0.02, 4 * excess.std() / np.sqrt(now.size)))
