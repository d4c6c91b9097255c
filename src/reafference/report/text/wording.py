"""How columns and models are called, and coloured, for a reader."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from reafference.engine.protocol import Array
from reafference.inference.comparison.criteria import labelled
from reafference.inference.dataset import evenly
from reafference.inference.results import Fit
from reafference.measures.positions import FELT
from reafference.report.figures.panels import COLOURS, INK
from reafference.trials.cells import as_floats
from reafference.trials.columns import MOVEMENTS, added_columns, unit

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


def short_unit(trials: pd.DataFrame) -> str:
    return unit(trials).replace("degrees", "°")


def axis_label(response: str, trials: pd.DataFrame) -> str:
    name = RESPONSES.get(response, (response,))[-1]
    chosen = response.partition("_")[0] in ("same", "right")  # its mean is a proportion
    unitless = chosen or response in ("compensation", *added_columns(trials))
    return name if unitless else f"{name} ({short_unit(trials)})"


def short(text: object, most: int = 34) -> str:
    """A user's label, cut to fit above a panel."""
    words = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return words if len(words) <= most else words[: most - 1] + "…"


def colours(fits: Sequence[Fit]) -> dict[str, str]:
    return dict(zip(labelled(fits), cycle([*COLOURS, *MORE_COLOURS])))


def group_colours(groups: Sequence[str]) -> dict[str, Any]:
    """A ramp for many groups, and for amounts such as sizes of error; otherwise distinct hues."""
    amounts = len(groups) > 3 and not np.isnan(as_floats(pd.Series(groups))).any()
    if amounts or len(groups) > len(COLOURS):
        return dict(
            zip(
                groups,
                map(tuple, colormaps["viridis"](np.linspace(0, 0.9, len(groups)))),
                strict=True,
            )
        )
    return dict(zip(groups, COLOURS if groups[1:] else [INK], strict=False))


def named_level(column: str, level: str) -> str:
    """A number means nothing without its column's name, and a word does."""
    return level if level[:1].isalpha() else f"{column} {level}"


def spoken_measure(name: str) -> str:
    return f"{name} adaptation" if name in ("early", "late") else name.replace("_", " ")


def axis_name(series: str) -> str:
    """A response in a sentence."""
    return RESPONSES.get(series, (series,))[0]
