"""The columns of the three kinds of table, and the words that they may hold."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, get_args

from reafference.errors import check_names

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["reach", "localisation", "arm"]
Role = Literal["perturbation", "response", "covariate", "cue"]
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

HOLDS: dict[Kind, str] = {
    "reach": "reaches",
    "localisation": "localisation trials",
    "arm": "arm movements in the dark",
}


@dataclass(frozen=True)
class Column:
    """A numeric column of the trial table that a model reads or predicts.

    A model declares its own with `rf.learner(..., columns={"jump": rf.Column(...)})`.

    Args:
        meaning: What it holds, in a few words.
        role: A "perturbation" is done to the person, and so is part of their schedule. A
            "response" is given by them, and a "covariate" is anything else that a model reads.
            A "cue" is the position of a stimulus that they judge.
        default: Its value where a cell is empty or the column is absent. With None, that is an
            error.
        signed: Whether it is a direction, and so changes sign when a person who met the opposite
            perturbation is mirrored to match the others.
        feedback: The values of `fb_mode` under which a perturbation acts on a reach. With None, it
            acts on every row, probes included.
        drawn: Whether the report draws a perturbation behind the hand, and so in its unit.
    """

    meaning: str
    role: Role = "perturbation"
    _: KW_ONLY
    default: float | None = None
    signed: bool = False
    feedback: Sequence[str] | None = None
    drawn: bool = True

    def __post_init__(self) -> None:
        check_names("role of a column", [self.role], get_args(Role))
        check_names("kind of feedback", self.feedback or (), WORDS["fb_mode"])


def _perturbation(meaning: str, feedback: Names | None, drawn: bool = True) -> Column:
    return Column(meaning, default=0.0, signed=True, feedback=feedback, drawn=drawn)


_FREE = tuple(mode for mode in WORDS["fb_mode"] if mode != "channel")

# To give every table of reaches a new column, add it here.
REACH = {
    "rotation": _perturbation("the cursor's angle from the hand", ("rotated",)),
    "clamp": _perturbation("the cursor's direction, whatever the hand does", ("clamped",)),
    "force": _perturbation("the sideways force on the hand", _FREE, drawn=False),
    "proprio_shift": _perturbation("the shift of the felt hand", None, drawn=False),
    "target_jump": _perturbation("the target's jump during the reach", WORDS["fb_mode"]),
    "hand_angle": Column("the hand's direction", "response", signed=True),
    "hand_report": Column("where the hand was felt", "response", signed=True),
    "visual_report": Column("where a light was seen", "response", signed=True),
    "aim_report": Column("the reported aim", "response", signed=True),
    "compensation": Column("the force on a channel's wall", "response", signed=True),
    "target_angle": Column("the target's direction", "covariate"),
}
DECLARED = "columns"  # a key of a table's attrs: the columns that its models add to those


def with_role(role: Role, columns: Mapping[str, Column]) -> Names:
    return tuple(name for name, column in columns.items() if column.role == role)


PERTURBATIONS, RESPONSES = with_role("perturbation", REACH), with_role("response", REACH)
OF_CURSOR = ("rotation", "clamp")  # empty where fb_mode says that they do not act
LOADS = tuple(name for name in PERTURBATIONS if name not in OF_CURSOR)  # 0 where there is none
DISPLACE_CURSOR = (*OF_CURSOR, "force")  # a force does so by displacing the hand
OPPOSED = (*DISPLACE_CURSOR, "proprio_shift")  # by the hand, as it adapts
# Where the cursor went, for a table in which that is not just the hand plus the rotation.
CURSOR = "cursor_as_seen"
CURSOR_TURN = "cursor less hand"  # among a person's arrays: the rotation that this amounts to
NUMBERS = ("trial", "cycle", *REACH, CURSOR)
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

_ONLY_REACH = {*RESPONSES, *OF_CURSOR, "proprio_shift", "fb_mode", "trial_kind"}


def declaring(table: "pd.DataFrame", *declared: Mapping[str, Column]) -> "pd.DataFrame":
    """The table, knowing the columns that some models add to ours. It is not changed in place."""
    added = {k: asdict(c) for columns in declared for k, c in columns.items() if not ours(k)}
    if not added:
        return table
    table = table.copy(deep=False)
    table.attrs = {**table.attrs, DECLARED: table.attrs.get(DECLARED, {}) | added}
    return table


def added_columns(table: object) -> dict[str, Column]:
    """Those that `declaring` has made known to a table."""
    stored = getattr(table, "attrs", {}).get(DECLARED, {})
    return {name: Column(**fields) for name, fields in stored.items()}


def reach_columns(table: object) -> dict[str, Column]:
    """Every column that a table of reaches may hold: ours, then those of its models."""
    return REACH | added_columns(table)


def perturbations_of(table: "pd.DataFrame") -> list[str]:
    """Those that a table of reaches holds, in the order of their declaration."""
    return [name for name in with_role("perturbation", reach_columns(table)) if name in table]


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
    of_reaches = with_role("response", reach_columns(names))
    return _among(names, of_reaches, (*PAIR_RESPONSES, *CUE_RESPONSES), ("error",))


def is_response(name: str) -> bool:
    """Whether one of our names is a response, in any kind of table."""
    return name in (*RESPONSES, *PAIR_RESPONSES, "error") or name.startswith(CUE_RESPONSES)


def stimuli_of(names: Iterable[str]) -> list[str]:
    """The numeric columns that say what was done to the person."""
    of_reaches = with_role("perturbation", reach_columns(names))
    return _among(names, of_reaches, ("cue_",), ("duration", "force"))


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
    numbers = {"trial", "cycle", "target_angle", "target_jump", CURSOR, *added_columns(names)}
    numbers |= {*stimuli_of(names), *responses_of(names)}
    return [name for name in map(str, names) if name in numbers]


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


def unused_columns(names: Iterable[str], keep: Collection[str]) -> list[str]:
    """The columns that reading may take for one of ours: the lab's own, but for those to `keep`."""
    return [name for name in names if is_unused(name) and name not in keep]
