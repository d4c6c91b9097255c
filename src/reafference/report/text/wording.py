"""How columns and models are called, and coloured, for a reader."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.inference.comparison.criteria import labelled
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.report.figures.panels import COLOURS
from reafference.trials.columns import MOVEMENTS, added_columns, unit, with_role

# On a reach, hand_report is where the hand was felt; on a probe, how far off that was.
FELT = "hand_report on reaches"

# Each response in a sentence, and on an axis.
RESPONSES = {
    "hand_angle": ("reaches", "hand"),
    "compensation": ("channel forces", "compensation"),
    "aim_report": ("aim reports", "aim"),
    FELT: ("felt hand on reaches", "felt hand"),
    "hand_report": ("felt-hand reports", "felt − true hand"),
    "visual_report": ("visual reports", "seen − true"),
}
PROBES = ("hand_report", "visual_report")
KINDS = {"report": "pointing responses", "right": "left-or-right responses"}
KINDS |= {"same": "same-or-different responses", "error": "errors of the felt hand"}

MORE_COLOURS = "#8c510a", "#1b2a6b", "#b2182b", "#01665e"  # for a comparison of all the learners

# A mean of more people looks no different, and more panels than this are not read.
MOST_DRAWN, MOST_PEOPLE, MOST_INDIVIDUALS = 1000, 100, 48


def singled_out(everyone: list[Hashable]) -> tuple[pd.Index, str]:
    """The people who get a panel of their own, and a sentence for the caption if not all do."""
    people = evenly(pd.Index(everyone), MOST_INDIVIDUALS)
    note = f" These are {len(people)} people from all through the table."
    return people, note if len(people) < len(everyone) else ""


def drawn_from(series: str, rows: pd.DataFrame) -> tuple[str, Array]:
    """The response that one series of a figure shows, and the rows that belong to it."""
    moved = rows["trial_kind"].isin(MOVEMENTS).to_numpy()
    if series in (FELT, "hand_report"):
        return "hand_report", moved == (series == FELT)
    return series, np.ones_like(moved)


def series_of(trials: pd.DataFrame) -> dict[str, str]:
    """What the figures of reaches can draw, each with its name in a sentence."""
    added = {name: name for name in with_role("response", added_columns(trials))}
    return {series: words[0] for series, words in RESPONSES.items()} | added


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def spoken(responses: Iterable[str]) -> str:
    names = list(responses)
    if set(PROBES) <= set(names):
        names = [*(name for name in names if name not in PROBES), "probes"]
    words = (
        RESPONSES[n][0] if n in RESPONSES else KINDS.get(n.partition("_")[0], n) for n in names
    )
    return listed(dict.fromkeys(words))


def axis_label(response: str, trials: pd.DataFrame) -> str:
    name = RESPONSES.get(response, (response,))[-1]
    size = unit(trials).replace("degrees", "°")
    return name if response in ("compensation", *added_columns(trials)) else f"{name} ({size})"


def short(text: object, most: int = 34) -> str:
    """A user's label, cut to fit above a panel."""
    words = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return words if len(words) <= most else words[: most - 1] + "…"


def colours(fits: Sequence[Fit]) -> dict[str, str]:
    return dict(zip(labelled(fits), cycle([*COLOURS, *MORE_COLOURS])))
