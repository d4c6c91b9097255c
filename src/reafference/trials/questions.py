"""Which questions an experiment's design can answer, and so which models it calls for."""

import numpy as np
import pandas as pd

from reafference.trials.columns import (
    MOVEMENTS,
    kind_of,
    reach_columns,
    responses_of,
    stimuli_of,
    with_role,
)
from reafference.trials.design_records import Question
from reafference.trials.runs import felt, is_word, subject_codes, sustained_conflict

SEVERAL = 3  # sizes of error; two are enough if one is twice the other


def questions(table: pd.DataFrame) -> list[Question]:
    """The questions that a validated table can answer."""
    asked: dict[Question, object] = {"forward model": True}
    if kind_of(table) == "localisation":
        asked = _of_localisation(table)
    elif kind_of(table) == "reach":
        aims = "aim_report" in table and table["aim_report"].notna().any()
        asked = {"adaptation": True, "aiming": aims, "error size": _several_sizes(table)}
    return [question for question, can in asked.items() if can]


def _several_sizes(table: pd.DataFrame) -> bool:
    """Whether people met errors of several sizes: clamps, or sudden changes of a rotation."""
    contingent = is_word(table, "fb_mode", "rotated", "veridical")
    rotation, person = felt(table, "rotation")[contingent], subject_codes(table)[contingent]
    steps = np.diff(rotation)[np.diff(person) == 0]
    # A ramp's steps, and those that end or reverse a rotation, are not errors by design.
    onsets = steps[(rotation[:-1] == 0)[np.diff(person) == 0]]
    sizes = np.abs(np.r_[pd.unique(onsets), pd.unique(felt(table, "clamp"))]).round(2)
    sizes = np.unique(sizes[sizes >= 0.5])
    return len(sizes) >= SEVERAL or (len(sizes) == 2 and sizes[1] >= 2 * sizes[0])


def _of_localisation(table: pd.DataFrame) -> dict[Question, object]:
    """Causal inference if people judged the source, or one cue of a pair in conflict; and
    recalibration if a conflict was sustained and people pointed.
    """
    cues, held = table[stimuli_of(table)], table[responses_of(table)].notna()
    shown, conflict = cues.count(axis=1), cues.max(axis=1) > cues.min(axis=1)
    one = held.filter(like="_").any(axis=1)
    both = held.filter(items=["report", "right"]).any(axis=1)
    judged = held.filter(items=["same"]).any(axis=None) or (one & conflict).any()
    inferred = judged and shown.max() == 2 and not (one & both & (shown == 2)).any()
    integrated = (one | both).any() or not inferred
    pointed = held.filter(like="report").any(axis=None) and "buttons" not in table
    recalibrated = pointed and sustained_conflict(table).any()
    return {"integration": integrated, "causal inference": inferred, "recalibration": recalibrated}


def schedules_differ(trials: pd.DataFrame) -> bool:
    """Whether groups differ in the size or the amount of a perturbation, or in their feedback.

    Directions do not count, nor does an order that is drawn anew for each person. Without a column
    of groups, people who met the same largest perturbation are a group.
    """
    if kind_of(trials) == "reach":
        reaches = trials[is_word(trials, "trial_kind", *MOVEMENTS)]
        names = with_role("perturbation", reach_columns(trials))
        sizes = {name: abs(felt(reaches, name)) for name in names}
        modes = {mode: is_word(reaches, "fb_mode", mode) for mode in ("none", "clamped")}
        facts = pd.DataFrame(sizes | modes, reaches.index).groupby(
            reaches["subject"], observed=True
        )
        largest = facts[list(names)].max().max(axis=1)
    else:
        stimuli = trials[stimuli_of(trials)]
        spread = stimuli.max(axis=1) - stimuli.min(axis=1)
        sizes = {"conflict": spread} if kind_of(trials) == "localisation" else dict(stimuli.abs())
        facts = pd.DataFrame(sizes).groupby(trials["subject"], observed=True)
        largest = facts.max().max(axis=1)
    people = facts.mean()
    first = trials.drop_duplicates("subject").set_index("subject")
    groups = people.groupby(
        first.get("group", largest.round(2)).reindex(people.index), observed=True
    )
    means = groups.mean()[groups.size() > 2]
    if len(means) < 2:
        return False
    apart, within = means.max() - means.min(), np.sqrt(groups.var().mean())
    return bool((apart > np.maximum(0.1 * means.max(), 2 * within) + 1e-9).any())
