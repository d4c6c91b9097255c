"""Where the cursor went, for tables in which it did not simply follow the recorded hand.

OpenMotor's hand_angle is the earliest reliable measure, such as the initial direction. The cursor
followed hand_angle_fb, and ended at cursor_error. People learned from that.
"""

import numpy as np

from reafference.errors import InputError
from reafference.trials.cells import as_floats
from reafference.trials.columns import CURSOR, MOVEMENTS
from reafference.trials.reading.layout import find
from reafference.trials.reading.study_file import Study
from reafference.trials.runs import Array, Runs, count, felt, is_word, subject_codes, wrap
from reafference.trials.validate import Checked

ROUNDING = 0.11  # degrees by which columns that were each rounded may differ


def add_cursor(checked: Checked, study: Study) -> list[str]:
    """Add a column for it if it differs from hand_angle plus rotation, and say so."""
    table, in_degrees = checked.table, study.in_degrees
    offered = [name for name in table if name not in checked.keep]
    given = {name: find(name, offered) for name in ("cursor_error", "hand_angle_fb")}
    if "hand_angle" not in table or not (CURSOR in table or any(given.values())):
        return []
    rotation = felt(table, "rotation")
    expected = table["hand_angle"].to_numpy() + rotation
    if CURSOR in table:
        if not _is_a_direction(table[CURSOR].to_numpy(), expected, subject_codes(table), True):
            raise InputError(
                f"{checked.source}: {CURSOR} no longer goes with hand_angle and rotation. Change "
                "it as you changed them, or drop it."
            )
        return []
    changed = [*study.adaptation_positive]
    for part in study.parts():
        changed += [*part.radians, *part.scale, *part.flip, *part.subtract]
        changed += [name for rule in part.rule for name in rule.flip]
    if "hand_angle" in changed:
        unused = " and ".join(filter(None, given.values()))
        return [f"The settings change hand_angle but not {unused}, so that was not used."]
    shown = is_word(table, "fb_mode", "veridical", "rotated") & is_word(
        table, "trial_kind", *MOVEMENTS
    )
    cursor, used, notes = np.full(len(table), np.nan), [], []
    for ours, name in given.items():
        if name is None:
            continue
        values = np.where(
            shown, as_floats(table[name]) + rotation * (ours == "hand_angle_fb"), np.nan
        )
        values = (
            wrap(values)
            if in_degrees and np.nanmin(as_floats(table[name]), initial=0) >= 0
            else values
        )
        if _is_a_direction(values, expected, subject_codes(table), all(given.values())):
            cursor = np.where(np.isnan(cursor), values, cursor)
            used.append(name)
        elif np.isfinite(values).any():
            notes.append(f"{name} has another sign or unit than hand_angle, and was not used.")
    apart = abs(wrap(cursor - expected) if in_degrees else cursor - expected)
    differs = apart > (ROUNDING if in_degrees else 1e-3 * np.nanmax(abs(cursor), initial=0))
    if not differs.any():
        return notes
    table[CURSOR] = cursor
    return [
        *notes,
        f"On {count(differs.sum(), 'trial')} the cursor was not at hand_angle plus rotation. "
        f"Models learn from where it was by {' and '.join(used)}, which {CURSOR} holds.",
    ]


def _is_a_direction(values: Array, expected: Array, person: Array, by_default: bool) -> bool:
    """Whether a column is the cursor's direction, by the slope of its changes on the expected ones.

    Another lab's cursor_error may be a distance, in pixels or of the opposite sign.
    """
    both = np.flatnonzero(abs(values - expected) < np.inf)
    if len(both) < 10:
        return by_default
    values, expected = values[both], expected[both]
    if values.min() >= 0 and np.mean(expected < 0) > 0.1:
        return False
    people = Runs(person[both])
    change, cause = (np.nan_to_num(people.steps(each)) for each in (values, expected))
    unwrapped = abs(cause) < 90
    change, cause = change[unwrapped], cause[unwrapped]
    if not cause.any():
        return by_default
    slope = change @ cause / (cause @ cause)
    error = 4 * np.std(change - slope * cause) / np.sqrt(cause @ cause)
    return bool(slope + error > (-0.2 if by_default else 0.2) and slope - error < 2.5)
