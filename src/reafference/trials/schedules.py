"""Build a schedule: a trial table with no responses."""

import inspect
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Literal

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names, check_whole, unknown
from reafference.trials.columns import CONDITIONS, CURSOR, LOADS, ours, outlier_column, responses_of
from reafference.trials.evidence.vocabulary import names
from reafference.trials.validate import validate

Level = float | tuple[float, float]
Gap = Literal["night", "pause"]
SENSES = ("proprio", "visual")
LONGEST = 50_000_000  # trials in a block


def block(
    trials: int,
    *,
    rotation: Level | None = None,
    clamp: Level | None = None,
    feedback: bool = True,
    channel_every: int | None = None,
    probe_every: int | None = None,
    senses: Sequence[str] = SENSES,
    targets: Sequence[float] | None = None,
    **columns: Level | str,
) -> pd.DataFrame:
    """A run of reaches under one condition, by default with true feedback.

    A block has at most one of a rotation, a clamp and no feedback. Wherever it takes a number for a
    column, a pair such as `rotation=(0, 30)` is a ramp from the first value to the second.

    Args:
        trials: The number of reaches.
        rotation: The angle that is added to the hand to give the cursor, in degrees
            counter-clockwise.
        clamp: The direction of the cursor whatever the hand does (an error clamp), in degrees from
            the target.
        feedback: False hides the cursor.
        channel_every: Every so many reaches, one is in a force channel.
        probe_every: Every so many reaches, one is followed by a probe of each of `senses`.
        senses: Which probes those are: "proprio", "visual" or both.
        targets: Target directions in degrees, visited in turn. They replace the schedule's targets
            for this block.
        **columns: The value of any other column on these reaches: a perturbation such as `force`,
            `proprio_shift` or `target_jump`, a column that your own model declares, or a label
            such as `phase="washout"`. A name that looks like a misspelt option is refused.

    Returns:
        The block's rows, for `rf.schedule`.
    """
    _refuse_misspellings(columns)
    counts = {"trials": trials, "channel_every": channel_every, "probe_every": probe_every}
    for name, count in counts.items():
        if count is not None:
            check_whole(f"A block's {name}", count, 1, LONGEST)
    if (rotation is not None) + (clamp is not None) + (not feedback) > 1:
        raise InputError("A block has a rotation, a clamp or no feedback. Choose one of them.")

    def ramp(level: Level) -> np.ndarray:
        first, last = np.broadcast_to(level, 2)
        return np.linspace(first, last, trials)

    rows = pd.DataFrame({"trial_kind": "reach", "fb_mode": "none"}, index=range(trials))
    if clamp is not None:
        rows = rows.assign(fb_mode="clamped", clamp=ramp(clamp))
    elif feedback:
        turn = ramp(0 if rotation is None else rotation)
        rows = rows.assign(fb_mode=np.where(turn == 0, "veridical", "rotated"), rotation=turn)
    for name, level in columns.items():
        if isinstance(level, str):
            rows[name] = level
        elif np.any(level) or name not in LOADS:
            rows[name] = ramp(level)
    if targets is not None:
        rows["target_angle"] = np.resize(targets, trials)
    if channel_every:
        rows.loc[channel_every - 1 :: channel_every, "fb_mode"] = "channel"
    if probe_every:
        after = rows.index[probe_every - 1 :: probe_every]
        asked = probes(len(after), senses=senses).set_axis(after.repeat(len(senses)))
        rows = pd.concat([rows, asked]).sort_index(kind="stable")
    return rows


def _refuse_misspellings(columns: Mapping[str, Level | str]) -> None:
    """A new column is welcome, but `rotaton=30` would silently leave a block unperturbed."""
    options = [*inspect.signature(block).parameters, *LOADS]
    options.remove("columns")
    for name, level in columns.items():
        near = get_close_matches(name.lower(), options, cutoff=0.8)
        near += [option for option in options if name[2:] and option.startswith(name)]
        taken = (ours(name) and name not in CONDITIONS) or names(name, "rotation")
        if name not in LOADS and (near or taken):
            raise InputError(unknown("option", name, options))
        if name in LOADS and isinstance(level, str):
            raise InputError(f"{name} must be a number or a pair of numbers, not {level!r}.")


def probes(
    repeats: int = 1, *, senses: Sequence[str] = SENSES, proprio_shift: float = 0
) -> pd.DataFrame:
    """Perceptual probes: trials on which people report where they feel their hand or see a light.

    Args:
        repeats: How many times to go through `senses`.
        senses: "proprio" for the felt hand, "visual" for a light, or both.
        proprio_shift: A shift that is imposed on the felt hand during these probes, in degrees.

    Returns:
        The probes' rows, for `rf.schedule`.
    """
    check_names("sense", senses, SENSES)
    kinds = [f"{sense}_probe" for sense in senses] * repeats
    rows = pd.DataFrame({"trial_kind": kinds, "fb_mode": "none"})
    return rows.assign(proprio_shift=proprio_shift) if proprio_shift else rows


def night() -> Gap:
    """The end of a session: what follows happens on another day.

    Returns:
        A marker to put between the blocks of `rf.schedule`.
    """
    return "night"


def pause() -> Gap:
    """A break within a session. The next trial has `break_before` set.

    Returns:
        A marker to put between the blocks of `rf.schedule`.
    """
    return "pause"


def schedule(*parts: pd.DataFrame | Gap, targets: Sequence[float] | None = None) -> pd.DataFrame:
    """Join blocks, probes, pauses and nights into one person's schedule.

    Args:
        *parts: The results of `rf.block`, `rf.probes`, `rf.pause` and `rf.night`, in order.
        targets: Target directions in degrees, which the reaches visit in turn. Each round of them
            is one `cycle`. By default there is one target.

    Returns:
        A trial table with no responses and no `subject` column, to simulate or to plan with.
    """
    pieces, session, paused = [], 1, False
    for part in parts:
        if isinstance(part, pd.DataFrame):
            first = np.arange(len(part)) == 0
            pieces.append(part.assign(session=session, break_before=paused & first))
            paused = False
        else:
            check_names("part of a schedule", [part], ["night", "pause"])
            session, paused = session + (part == "night"), part == "pause"
    if not pieces:
        raise InputError("A schedule needs at least one block, such as rf.block(40).")
    rows = pd.concat(pieces, ignore_index=True)
    for name in rows.columns.intersection(LOADS):
        rows[name] = rows[name].fillna(0)
    if targets is not None:
        reach = rows["trial_kind"] == "reach"
        count = (reach.cumsum() - 1).clip(lower=0)
        in_turn = pd.Series(np.asarray(targets, float)[count % len(targets)]).where(reach)
        rows["target_angle"] = rows.get("target_angle", in_turn).fillna(in_turn) % 360
        rows["cycle"] = count // len(targets) + 1
    if not rows["break_before"].any():
        del rows["break_before"]
    rows.insert(0, "session", rows.pop("session"))
    return validate(rows, "The schedule").drop(columns="subject")


def without_responses(table: pd.DataFrame) -> pd.DataFrame:
    """The schedule that a trial table followed: no responses, nor what follows from them."""
    responses = responses_of(table)
    masks = [CURSOR, "excluded_by_authors", *map(outlier_column, responses)]
    return table.drop(columns=[*responses, *masks], errors="ignore")


def two_day_schedule(rotation: float = 30) -> pd.DataFrame:
    """Learn a rotation at eight targets; the next day relearn it, hold it in a clamp, wash out."""
    return schedule(
        probes(2),
        block(48, probe_every=8),
        block(160, rotation=rotation, probe_every=8),
        night(),
        block(96, rotation=rotation, probe_every=8),
        block(32, clamp=0, probe_every=8),
        block(16, feedback=False, probe_every=8),
        block(48, probe_every=8),
        targets=range(0, 360, 45),
    )
