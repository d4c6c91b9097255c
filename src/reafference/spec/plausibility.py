"""Estimates that no observer of these stimuli could have, however well they fit."""

from collections.abc import Mapping

import numpy as np

from reafference.spec.model import Columns
from reafference.spec.parameters import stem_of
from reafference.trials.design_records import Cue

GAINS, P_COMMON, MOST_LAPSES = (0.2, 3), (0.005, 0.995), 0.3


def implausible(cues: tuple[Cue, ...], values: Mapping[str, float], columns: Columns) -> list[str]:
    """The names among `values` that are degenerate, or out of proportion to the stimuli."""
    stimuli = np.concatenate([columns[f"cue_{cue.name}"] for cue in cues])
    low, high = np.nanmin(stimuli), np.nanmax(stimuli)
    middle, span = (low + high) / 2, (high - low) or np.inf
    allowed = {"lapse": (0, MOST_LAPSES), "p_common": P_COMMON}
    allowed["prior_mean"] = middle - span, middle + span
    for cue in cues:
        gains = [value for name, value in values.items() if stem_of(name) == f"{cue.name}_gain"]
        neutral = middle * (1 - np.mean(gains or [1]))  # the bias that leaves the middle in place
        allowed[f"{cue.name}_bias"] = neutral - span / 2, neutral + span / 2
        allowed[f"{cue.name}_gain"] = GAINS
        allowed[f"{cue.name}_sd"] = 0, 2 * span
    return [
        name
        for name, value in values.items()
        for least, most in [allowed.get(stem_of(name), (-np.inf, np.inf))]
        if not least <= value <= most
    ]
