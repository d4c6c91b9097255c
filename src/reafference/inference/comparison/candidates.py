"""The models to fit when none is named: the classic ones, and those that the design can test."""

import numpy as np
import pandas as pd

from reafference.models.adaptation.two_state import two_state_aim
from reafference.models.catalogue import SATURATING, USUAL
from reafference.models.cues.recalibration import RECALIBRATORS
from reafference.spec.observer import INFERRERS, INTEGRATORS
from reafference.trials.columns import kind_of, responses_of, stimuli_of
from reafference.trials.runs import felt, is_word, subject_codes, sustained_conflict

SEVERAL = 3  # sizes of error; two are enough if one is twice the other


def usual(table: pd.DataFrame) -> list[str]:
    """For a validated table."""
    kind = kind_of(table)
    if kind == "localisation":
        return _of_localisation(table)
    names = list(USUAL[kind])
    if kind == "reach" and "aim_report" in table and table["aim_report"].notna().any():
        names.append(two_state_aim.name)
    if kind == "reach" and _several_sizes(table):
        names += [model.name for model in SATURATING]
    return names


def _several_sizes(table: pd.DataFrame) -> bool:
    """Whether people met errors of several sizes: clamps, or sudden changes of a rotation."""
    turned = is_word(table, "fb_mode", "rotated", "veridical")
    rotation, person = felt(table, "rotation")[turned], subject_codes(table)[turned]
    steps = np.diff(rotation)[np.diff(person) == 0]
    # A ramp's steps, and those that end or reverse a rotation, are not errors by design.
    onsets = steps[(rotation[:-1] == 0)[np.diff(person) == 0]]
    sizes = np.abs(np.r_[pd.unique(onsets), pd.unique(felt(table, "clamp"))]).round(2)
    sizes = np.unique(sizes[sizes >= 0.5])
    return len(sizes) >= SEVERAL or (len(sizes) == 2 and sizes[1] >= 2 * sizes[0])


def _of_localisation(table: pd.DataFrame) -> list[str]:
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
    families = (
        INTEGRATORS * bool(integrated),
        INFERRERS * bool(inferred),
        RECALIBRATORS * bool(recalibrated),
    )
    return [model.name for family in families for model in family]
