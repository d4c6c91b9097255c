"""How far each person's responses shift with a perturbation, measured without any model.

The measure is a weighted mean of before-and-after differences, one for each block. Its standard
error comes from the median absolute difference between successive responses.
"""

import numpy as np
import pandas as pd

from reafference.trials.columns import MOVEMENTS
from reafference.trials.person_arrays import counted
from reafference.trials.runs import Array, Runs, by_target, felt, is_word, subject_codes, targets_of

BEFORE = 11  # responses before a block against which it is judged
ONSET = 3  # reaches for which a force pushes the hand before people learn to resist it
EXTREME = 120  # a reach this far out would swamp its block
CLEAR = 4  # standard errors by which one person's responses must shift
COLUMNS = {"subject": object, "group": object, "sign": float, "shift": float, "clear": bool}


def shifts(response: str, cause: str, table: pd.DataFrame) -> pd.DataFrame:
    """For each person and direction: the shift with the `cause`, and whether it is clear.

    Each block is compared with the responses just before it, since a hand that has not yet
    unlearned the last block is not following this one.
    """
    person, values = subject_codes(table), counted(table, response).to_numpy()
    size, teaches, usable = _experience(response, cause, table)
    usable &= abs(values) < (EXTREME if cause == "cursor" else np.inf)
    if not size.any() or not usable.any():
        return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in COLUMNS.items()})

    track = _tracks(table, person, np.sign(size), teaches)
    order = by_target(person, track) if track.any() else np.arange(len(table))
    # A force acts at once. Anything else shows only after the trial on which it was met.
    pushes = cause == "force" and response == "hand_angle"
    last = np.maximum.accumulate(np.where(teaches[order], np.arange(len(order)), -1))
    last = last if pushes else np.r_[-1, last[:-1]]
    whole, used = Runs(person[order], track[order]), usable[order]
    met = (last >= whole.spread(whole.starts))[used]
    rows, last_feedback = order[used], order[last[used]]
    size, clamp = size[last_feedback] * met, felt(table, "clamp")[last_feedback] * met
    values, person = values[rows], person[rows]

    tracks, blocks = Runs(person, track[rows]), Runs(person, track[rows], np.sign(size))
    start = blocks.starts
    earlier = np.where(tracks.first[start], 0, np.roll(blocks.lengths, 1)).clip(max=BEFORE)
    later = blocks.lengths.clip(max=ONSET) if pushes else blocks.lengths
    sums = np.r_[0, np.cumsum(values)]
    # With nothing before it, a block is compared with the 0 at which people start.
    before = (sums[start] - sums[start - earlier]) / earlier.clip(1)
    after = (sums[start + later] - sums[start]) / later
    earlier = earlier.clip(1)

    noise, drift = (_robust_variance(tracks.steps(values, lag), person)[start] for lag in (1, 5))
    variance = noise / 2 * (1 / earlier + 1 / later)
    # Nothing holds a clamped hand or a report in place, so it wanders further in a longer block.
    wanders = (clamp[start] != 0) | response.endswith("report")
    variance += wanders * (drift - noise).clip(0) / 4 * (earlier + later) / 3
    weight, sign = earlier * later / (earlier + later), np.sign(size[start])
    each = pd.DataFrame(
        {
            "shift": weight * sign * (after - before),
            "variance": weight**2 * variance,
            "size": weight * blocks.sums(abs(size)) / blocks.lengths,
            "noise": weight * np.sqrt(noise / 2),
            "weight": weight,
            "subject": table["subject"].iloc[rows[start]].to_numpy(),
            "group": table["group"].iloc[rows[start]].to_numpy() if "group" in table else "",
            "sign": sign,
        }
    )
    total = each[sign != 0].groupby(["subject", "group", "sign"], sort=False).sum()
    magnitude = total["shift"].abs()
    clear = magnitude > np.maximum(CLEAR * np.sqrt(total["variance"]), total["noise"])
    if cause == "cursor":  # which is in the response's own unit
        clear &= magnitude > 0.1 * total["size"].clip(upper=45 * total["weight"])
        clear &= (total["size"] > total["noise"] / 2) & (total["weight"] >= 0.9)
    return pd.DataFrame({"shift": total["shift"] / total["weight"], "clear": clear}).reset_index()


def _experience(response: str, cause: str, table: pd.DataFrame) -> tuple[Array, Array, Array]:
    """The cause on each row, the rows that teach it, and those whose response can show it."""
    moved, force = is_word(table, "trial_kind", *MOVEMENTS), felt(table, "force")
    if cause == "force":
        channel = is_word(table, "fb_mode", "channel")
        return force, moved & ~channel, channel == (response == "compensation")
    teaches = moved & is_word(table, "fb_mode", "veridical", "rotated", "clamped")
    shows = teaches if response in ("hand_angle", "aim_report") else ~moved
    undisturbed = (force == 0) & np.asarray(table.get("proprio_shift", 0) == 0)
    return felt(table, "rotation") + felt(table, "clamp"), teaches, shows & undisturbed


def _tracks(table: pd.DataFrame, person: Array, sign: Array, teaches: Array) -> Array:
    """Each row's target for people whose targets have their own schedules, and otherwise 0.

    Under one schedule, learning spreads between targets, so none can be judged alone.
    """
    target = targets_of(table, 10) + 1
    rows = np.flatnonzero(teaches)
    blocks = np.bincount(
        person[rows][Runs(person[rows], sign[rows]).starts], minlength=person[-1] + 1
    )
    if blocks.max() < 8 or not target.any():
        return np.zeros(len(table), int)
    rows = rows[by_target(person[rows], target[rows])]
    starts = Runs(person[rows], target[rows], sign[rows]).starts
    apart = np.bincount(person[rows][starts], minlength=person[-1] + 1) < blocks / 2
    # A probe belongs with the reach before it.
    last = np.maximum.accumulate(
        np.where(is_word(table, "trial_kind", *MOVEMENTS), np.arange(len(table)), 0)
    )
    return target[last] * apart[person]


def _robust_variance(steps: Array, person: Array) -> Array:
    """On each row, the robust variance of the person's steps."""
    people = Runs(person)
    return people.spread(np.nan_to_num(1.4826 * people.median_sizes(steps), nan=1e9) ** 2)
