"""The columns of the three kinds of table, and the words that they may hold."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["reach", "localisation", "arm"]
Names = tuple[str, ...]

WORDS = {
    "trial_kind": (
        "reach", "proprio_probe", "visual_probe", "missing", "demo", "aim_report_only", "other",
    ),
    "fb_mode": (
        "veridical", "rotated", "clamped", "none", "channel", "mirror", "gain", "other", "unknown",
    ),
    "instr_strategy": (
        "unspecified", "allowed", "forbidden", "maintain", "remove", "given_with_angle",
    ),
}  # fmt: skip

# A `missing` trial is a reach whose record was lost.
MOVEMENTS = ("reach", "missing")

PERTURBATIONS = ("rotation", "clamp", "force", "proprio_shift")
RESPONSES = ("hand_angle", "hand_report", "visual_report", "aim_report", "compensation")
# Where the cursor went, for a table in which that is not just the hand plus the rotation.
CURSOR = "cursor_as_seen"
CURSOR_TURN = "cursor less hand"  # among a person's arrays: the rotation that this amounts to
SIGNED = (*PERTURBATIONS, "target_jump", *RESPONSES, CURSOR)
NUMBERS = ("trial", "cycle", "target_angle", *SIGNED)
FLAGS = ("break_before", "excluded_by_authors")
LABELS = ("subject", "group", "session")
CONDITIONS = ("block", "phase", "condition")

# In a localisation table these take the name of a cue: cue_visual, report_auditory.
CUE_STIMULI = ("cue_", "reliability_")
CUE_RESPONSES = ("report_", "right_")
PAIR_RESPONSES = ("report", "right", "same")
OF_OTHER_TABLES = ("duration", "error", "buttons", "asked", *PAIR_RESPONSES)

KNOWN = (*LABELS, *WORDS, *NUMBERS, *FLAGS, *CONDITIONS, *OF_OTHER_TABLES)
# Columns that exist only while a table is being read.
ORIGIN = "read from"  # the file that each row came from
GIVEN = "place in the table"  # of a row of a DataFrame
SCREENS = "screens before"  # how many rows that are not trials were left out just before this one
LEFT_OUT = "left out by select"
ROW_LABEL = "row label"  # a DataFrame's own, which may tell people apart
BOOKKEEPING = (ORIGIN, GIVEN, SCREENS, LEFT_OUT, ROW_LABEL)

_ONLY_REACH = {*RESPONSES, "rotation", "clamp", "proprio_shift", "fb_mode", "trial_kind"}


def kind_of(names: Iterable[str]) -> Kind:
    """The kind of a table, or of a list of column names."""
    names = set(map(str, names))
    if names & _ONLY_REACH:
        return "reach"
    if any(name.startswith("cue_") for name in names):
        return "localisation"
    return "arm" if "duration" in names and names & {"force", "error"} else "reach"


def responses_of(names: Iterable[str]) -> list[str]:
    """The response columns of a table."""
    return _among(names, RESPONSES, (*PAIR_RESPONSES, *CUE_RESPONSES), ("error",))


def is_response(name: str) -> bool:
    """Whether one of our names is a response, in any kind of table."""
    return name in (*RESPONSES, *PAIR_RESPONSES, "error") or name.startswith(CUE_RESPONSES)


def stimuli_of(names: Iterable[str]) -> list[str]:
    """The numeric columns that say what was done to the person."""
    return _among(names, PERTURBATIONS, ("cue_",), ("duration", "force"))


def _among(names: Iterable[str], reach: Names, localisation: Names, arm: Names) -> list[str]:
    """The names that a table of their kind lists. One listed as `cue_` stands for all its like."""
    names = list(map(str, names))
    listed = {"reach": reach, "localisation": localisation, "arm": arm}[kind_of(names)]
    prefixes = tuple(name for name in listed if name.endswith("_"))
    return [name for name in names if name in listed or name.startswith(prefixes)]


def unit(table: "pd.DataFrame") -> str:
    """The unit of a table's responses. An arm's are distances, so its default is not degrees."""
    named = table.attrs.get("unit", "degrees")
    return "cm" if named == "degrees" and kind_of(table) == "arm" else named


def numbers_of(names: Iterable[str]) -> list[str]:
    """The columns of a table that must hold numbers."""
    names = list(map(str, names))
    numbers = {"trial", "cycle", "target_angle", "target_jump", CURSOR}
    numbers |= {*stimuli_of(names), *responses_of(names)}
    return [name for name in names if name in numbers]


def outlier_column(response: str) -> str:
    """The column that marks a response's outliers."""
    return f"outlier_{response}"


@lru_cache(50_000, typed=True)
def letters(name: object) -> str:
    """A name without its case, spaces or punctuation, so that "Hand Angle" is hand_angle."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).casefold())


_BY_LETTERS = {letters(name): name for name in (*KNOWN, *map(outlier_column, RESPONSES))}


@lru_cache(50_000, typed=True)
def ours(name: object) -> str | None:
    """Our column that `name` spells, if any."""
    words = re.sub(r"[\s-]+", "_", str(name).strip().lower())
    if re.fullmatch(rf"({'|'.join(CUE_STIMULI + CUE_RESPONSES)})\w+", words):
        return words
    return _BY_LETTERS.get(letters(name))


def is_unused(name: str) -> bool:
    """Whether a column is the lab's own, and means nothing to us yet."""
    added = (*BOOKKEEPING, "simulated", "hand_baseline", "trial_orig", "read_with")
    return name == ROW_LABEL or not (ours(name) or name in added)
