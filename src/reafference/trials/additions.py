"""Extensions of a schedule that may make its parameters identifiable, such as probes."""

import numpy as np
import pandas as pd

from reafference.trials.columns import FLAGS, LABELS, LOADS, kind_of, responses_of, stimuli_of
from reafference.trials.schedules import block, probes, without_responses


def additions(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The schedule with each addition, by its name in a sentence."""
    if kind_of(rows) == "reach":
        return _to_reaches(without_responses(rows))
    found = {"as many trials again": _joined(rows, rows)}
    if kind_of(rows) == "localisation":
        kind = "report" if any(r.startswith("report") for r in responses_of(rows)) else "right"
        bare, cues = without_responses(rows), stimuli_of(rows)
        alone = []
        for cue in cues:
            others = {other: np.nan for other in cues if other != cue}
            asked = {kind + cue.removeprefix("cue"): 0.0}
            alone.append(bare[bare[cue].notna()].assign(**others, **asked))
        found["single-cue trials"] = _joined(rows, *(part.iloc[::2] for part in alone))
    return found


def _to_reaches(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = rows.reset_index(drop=True)
    reaches = rows.index[rows["trial_kind"] == "reach"]
    after = reaches[3::4]
    asked = probes(len(after)).set_axis(after.repeat(2))
    rotations = rows.reindex(columns=["rotation"]).squeeze(axis=1).fillna(0)
    largest, length = rotations[rotations.abs().idxmax()] or 30.0, max(8, len(reaches) // 6)
    rebound = (
        block(2 * length, rotation=largest),
        block(length // 3, rotation=-largest),
        block(length, clamp=0),
    )
    days = pd.factorize(rows.get("session", pd.Series(0, rows.index)))[0] + 1
    return {
        "probes": _joined(pd.concat([rows, asked]).sort_index(kind="stable")),
        "a reversal and a clamp phase": _joined(rows, *rebound),
        "a second day": _joined(rows.assign(session=days), rows.assign(session=days + days.max())),
    }


def _joined(*parts: pd.DataFrame) -> pd.DataFrame:
    """New rows take the labels of the row before them, and nothing else."""
    table = pd.concat(parts, ignore_index=True).drop(columns=["trial", "cycle"], errors="ignore")
    for name in table:
        if name in LOADS:
            table[name] = table[name].fillna(0)
        elif name in FLAGS or name.startswith("outlier_"):
            table[name] = table[name].astype(object).fillna(False).astype(bool)
        elif name in LABELS or (name in parts[0] and parts[0][name].notna().all()):
            table[name] = table[name].ffill()
    return table
