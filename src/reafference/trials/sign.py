"""The hand adapts against a rotation or a clamp. Stop when most people's hands follow it."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.errors import InputError
from reafference.trials.people import counted
from reafference.trials.runs import (
    Array,
    Runs,
    by_target,
    felt,
    in_batches,
    is_word,
    some,
    subject_codes,
    targets_of,
)
from reafference.trials.validate import Checked

BEFORE = 10  # reaches before a block against which it is judged
WILD = 120  # a reach this far out would swamp its block
CLEAR = 4  # standard errors by which one person's hand must follow
CHANCE = 0.001  # that a group of people who do not learn would follow so consistently


def check_sign(checked: Checked) -> list[str]:
    """Judge each direction across people. Return a warning about the individuals who follow it."""
    if "hand_angle" not in checked.table:
        return []
    people = pd.concat(in_batches(_following, checked.table))
    wrong = {sign: rows for sign, rows in people.groupby("sign") if _most_follow(rows)}
    if wrong:
        follow = pd.concat(wrong.values())
        which = "" if len(wrong) == 2 else "positive " if 1 in wrong else "negative "
        aligned = 'adaptation_positive = ["hand_angle"]'
        remedy = 'If the hand or the perturbation counts clockwise, set flip = ["hand_angle"].'
        if list(wrong) == [1]:
            remedy = f"If it was flipped so that adaptation is positive, set {aligned}."
        elif len(wrong) < people["sign"].nunique():
            remedy = (
                'If it was flipped so that adaptation is negative, set flip = ["hand_angle"] and '
                f"{aligned}."
            )
        raise InputError(
            f"{checked.source}: hand_angle follows the {which}perturbation in "
            f"{follow['subject'][follow['shift'] > 0].nunique()} of {follow['subject'].nunique()} "
            "people, but an adapting hand opposes it (cursor = hand + rotation), so its sign is "
            f"probably reversed. {remedy} If the column is the cursor, set subtract = "
            '{ hand_angle = "rotation" }. If it is right as it is, set trust = ["sign"].'
        )
    odd = people["subject"][people["clear"]].unique()
    if not len(odd):
        return []
    return [
        f"The hand follows the perturbation instead of opposing it in {len(odd)} of "
        f"{people['subject'].nunique()} people ({some(odd)}). They may have drifted, or their "
        "files may have another sign. They were left as they are."
    ]


def _most_follow(people: pd.DataFrame) -> bool:
    shifts = people["shift"].to_numpy()
    if people["clear"].mean() > 0.5:
        return True
    if len(shifts) < 3 or (shifts > 0).mean() <= 0.5 or not shifts.std():
        return False
    t = shifts.mean() / shifts.std(ddof=1) * np.sqrt(len(shifts))
    return bool(stdtr(len(shifts) - 1, -t) < CHANCE)


def _following(table: pd.DataFrame) -> pd.DataFrame:
    """For each person and direction: how far the hand shifts with it, and whether clearly so.

    Each block is compared with the reaches just before it, since a hand that has not yet unlearned
    the last block is not following this one. Each target is taken alone, since it may have its own
    schedule.
    """
    hand = counted(table, "hand_angle").to_numpy()
    seen = is_word(table, "fb_mode", "veridical", "rotated", "clamped")
    rows = np.flatnonzero(seen & (abs(hand) < WILD) & (felt(table, "force") == 0))
    person, target = subject_codes(table), targets_of(table, 10)
    rows = rows[by_target(person[rows], target[rows])]
    clamp = felt(table, "clamp")[rows]
    turn = felt(table, "rotation")[rows] + clamp
    if not turn.any():
        return pd.DataFrame({"subject": [], "sign": [], "shift": [], "clear": np.zeros(0, bool)})
    hand, person = hand[rows], person[rows]
    tracks = Runs(person, target[rows])
    blocks = Runs(person, target[rows], np.sign(turn))
    start, stop = blocks.starts, blocks.starts + blocks.lengths

    # A block's first reach is made before its perturbation is seen, and the next block's after.
    earlier = np.where(tracks.first[start], 0, np.roll(blocks.lengths, 1) - 1).clip(max=BEFORE) + 1
    later = blocks.lengths - np.append(tracks.first, True)[stop]
    sums = np.r_[0, np.cumsum(hand)]
    before = (sums[start + 1] - sums[start + 1 - earlier]) / earlier
    after = (sums[start + 1 + later] - sums[start + 1]) / later.clip(1)

    noise, drift = (_variance(tracks.steps(hand, lag), person)[start] for lag in (1, 5))
    variance = noise / 2 * (1 / earlier + 1 / later.clip(1))
    # Nothing holds a clamped hand in place, so it may wander further the longer the block is.
    variance += (clamp[start] != 0) * (drift - noise).clip(0) / 4 * (earlier + later) / 3
    weight = earlier * later / (earlier + later)
    sign = np.sign(turn[start])
    each = pd.DataFrame(
        {
            "shift": weight * sign * (after - before),
            "variance": weight**2 * variance,
            "size": weight * blocks.sums(abs(turn)) / blocks.lengths,
            "noise": weight * np.sqrt(noise / 2),
            "weight": weight,
            "subject": table["subject"].iloc[rows[start]].to_numpy(),
            "sign": sign,
        }
    )
    total = each[(sign != 0) & (later > 0)].groupby(["subject", "sign"], sort=False).sum()
    clear = total["shift"] > CLEAR * np.sqrt(total["variance"])
    sizeable = 0.1 * total["size"].clip(upper=45 * total["weight"])
    clear &= total["shift"] > np.maximum(total["noise"], sizeable)
    clear &= (total["size"] > total["noise"] / 2) & (total["weight"] >= 0.9)
    return pd.DataFrame({"shift": total["shift"] / total["weight"], "clear": clear}).reset_index()


def _variance(steps: Array, person: Array) -> Array:
    """On each row, the robust variance of the person's steps."""
    people = Runs(person)
    return people.spread(np.nan_to_num(1.4826 * people.median_sizes(steps), nan=1e9) ** 2)
