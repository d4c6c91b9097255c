"""Wrap angles, subtract baselines and number cycles. Each step says what it did to the reaches."""

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import CURSOR, DISPLACE_CURSOR, MOVEMENTS, OF_CURSOR
from reafference.trials.person_arrays import counted
from reafference.trials.runs import (
    Array,
    Runs,
    count,
    direction_of,
    felt,
    is_word,
    subject_codes,
    targets_of,
    wrap,
)
from reafference.trials.validate import Checked

ANGLES = (*OF_CURSOR, "hand_angle", "aim_report", "hand_report", "visual_report")


def wrap_angles(table: pd.DataFrame) -> list[str]:
    """Bring angles between -180 and 180, so that a hand at 350 is at -10."""
    notes = []
    pushed = "hand_angle" if felt(table, "force").any() else None
    for name in table.columns.intersection(ANGLES):
        values = table[name].to_numpy()
        outside = abs(values) > 180
        # Unless written from 0 to 360, so large a report is a slip, and a pushed hand a length.
        doubtful = name in ("hand_report", "visual_report") or name == pushed
        if not outside.any() or (doubtful and (values < 0).any()):
            continue
        outside &= ~_goes_round(table)
        table[name] = np.where(outside, wrap(values), values)
        if outside.any():
            notes.append(f"Wrapped {count(outside.sum(), 'value')} of {name} into -180 to 180.")
    return notes


def _goes_round(table: pd.DataFrame) -> Array:
    """The rows of people whose hand really travels towards 180, where wrapping would break it."""
    person = subject_codes(table)
    if "hand_angle" not in table or not (known := counted(table, "hand_angle").notna()).any():
        return np.zeros(len(table), bool)
    hand, whose = table["hand_angle"][known].to_numpy(), person[known.to_numpy()]
    level = abs(Runs(whose).running_median(hand, 3))
    # Angles written from 0 to 360 jump by a turn whenever the hand crosses the target.
    jumps = abs(Runs(whose).steps(hand)) > 270
    near = np.bincount(whose, (level > 120) & (level < 240), person[-1] + 1)
    return (near > 20 * np.bincount(whose, jumps, person[-1] + 1))[person]


def wrap_targets(table: pd.DataFrame) -> None:
    if "target_angle" in table:
        table["target_angle"] = table["target_angle"] % 360


def undo_alignment(checked: Checked, names: list[str]) -> list[str]:
    """Give back its sign to a column that the lab flipped so that adaptation is positive."""
    if not names:
        return []
    table = checked.table
    flipped = direction_of(table) > 0
    for name in names:
        if name not in table or table[name].dtype != float:
            raise InputError(
                f"{checked.source}: `adaptation_positive` names {name}, which it lacks."
            )
        table[name] = table[name] * np.where(flipped, -1, 1) + 0.0
    return [
        f"The file's {' and '.join(names)} had adaptation as positive. The sign was reversed for "
        f"{count(table['subject'][flipped].nunique(), 'person', 'people')} whose first "
        "perturbation is positive."
    ]


def before_perturbation(table: pd.DataFrame) -> Array:
    """The rows that come before each person's first rotation, clamp or force."""
    perturbed = np.any([felt(table, name) != 0 for name in DISPLACE_CURSOR], axis=0)
    return Runs(subject_codes(table)).so_far(perturbed) == 0


def subtract_baseline(checked: Checked, trials: bool | tuple[int, int]) -> list[str]:
    """Subtract each person's median hand at each target, and keep what was subtracted."""
    table = checked.table
    if "hand_angle" not in table:
        raise InputError(f"{checked.source} has no hand_angle for `baseline` to act on.")
    if isinstance(trials, tuple):
        sessions = Runs(subject_codes(table), np.cumsum(table["trial"].diff().to_numpy() < 0))
        first_day = Runs(subject_codes(table)).first[sessions.starts]  # if the numbers restart
        rows = table["trial"].between(*trials).to_numpy() & sessions.spread(first_day)
        when = f"in trials {trials[0]} to {trials[1]}"
    else:
        rows, when = before_perturbation(table), "before the first perturbation"
    free = ~is_word(table, "fb_mode", "channel")
    hand = counted(table, "hand_angle")
    by_target = hand.where(rows & free).groupby([subject_codes(table), targets_of(table)])
    baseline = by_target.transform("median")
    checked.refuse(
        baseline.isna() & hand.notna(),
        "target_angle" if "target_angle" in table else "hand_angle",
        f"this person has no reach to this target {when}, so it has no baseline. Give `baseline` "
        "other trials, or remove it.",
    )
    for name in table.columns.intersection(["hand_angle", CURSOR]):
        table[name] = table[name] - baseline.fillna(0)
    table["hand_baseline"] = baseline.fillna(0) + table.get("hand_baseline", 0)
    return [
        f"Subtracted from hand_angle each person's median at each target {when}. The column "
        "hand_baseline holds what was subtracted."
    ]


def number_cycles(checked: Checked, size: int | str) -> list[str]:
    """Number the cycles: each is `size` reaches, or one round of the person's targets."""
    table = checked.table
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    person, target = subject_codes(table), targets_of(table)
    if size == "targets":
        aimed = pd.Series(target).where(moved & (target >= 0))
        length = aimed.groupby(person).transform("nunique").to_numpy()
        if not length.all():
            raise InputError(
                f'{checked.source}: cycle = "targets" needs a target_angle for everybody. Name '
                "that column, or give the number of reaches in a cycle."
            )
    else:
        length = np.full(len(table), size)
    # A probe belongs to the reach before it, and each session starts a new cycle.
    days = Runs(person, *([pd.factorize(table["session"])[0]] if "session" in table else []))
    within = (days.so_far(moved) - 1).clip(0) // length
    cycle = Runs(person).so_far(Runs(days.spread(days.starts), within).first)
    if size == "targets":
        visits = pd.DataFrame({"person": person, "cycle": cycle, "target": aimed})
        checked.refuse(
            aimed.notna() & visits.duplicated(),
            "target_angle",
            "the target {cell} comes up twice in one round, so the targets do not mark out cycles. "
            "Give `cycle` a number of reaches.",
        )
    table["cycle"] = cycle
    each = "one round of the targets" if size == "targets" else count(int(size), "reach", "reaches")
    return [f"Numbered the cycles, each of {each}."]
