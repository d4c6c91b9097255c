"""How columns and models are called, and coloured, for a reader."""

from collections.abc import Iterable, Sequence

import pandas as pd

from reafference.inference.comparison import labelled
from reafference.inference.results import Fit
from reafference.report.panels import COLOURS
from reafference.trials.columns import kind_of

# Each response in a sentence, and on an axis.
RESPONSES = {
    "hand_angle": ("reaches", "hand"),
    "compensation": ("channel forces", "compensation"),
    "aim_report": ("aim reports", "aim"),
    "hand_report": ("felt-hand reports", "felt − true hand"),
    "visual_report": ("visual reports", "seen − true"),
}
PROBES = ("hand_report", "visual_report")
KINDS = {"report": "pointing responses", "right": "left-or-right responses"}
KINDS |= {"same": "same-or-different responses", "error": "errors of the felt hand"}

# A mean of more people looks no different, and more panels than this are not read.
MOST_PEOPLE, MOST_INDIVIDUALS = 100, 48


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


def unit(trials: pd.DataFrame) -> str:
    named = trials.attrs.get("unit", "degrees")
    return "cm" if named == "degrees" and kind_of(trials) == "arm" else named


def axis_label(response: str, trials: pd.DataFrame) -> str:
    name = RESPONSES.get(response, (response,))[-1]
    return (
        name if response == "compensation" else f"{name} ({unit(trials).replace('degrees', '°')})"
    )


def short(text: object, most: int = 34) -> str:
    """A user's label, cut to fit above a panel."""
    words = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return words if len(words) <= most else words[: most - 1] + "…"


def colours(fits: Sequence[Fit]) -> dict[str, str]:
    return {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(labelled(fits))}
