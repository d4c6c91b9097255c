"""What a table decides about a model that is to be fitted to it."""

from dataclasses import dataclass
from typing import Literal

Question = Literal[
    "adaptation", "aiming", "error size", "integration", "causal inference", "recalibration",
    "forward model",
]  # fmt: skip
BLANK = -1e300  # the code of a numeric reliability that was left empty


@dataclass(frozen=True)
class Cue:
    """A sense in a localisation table, and its reliability levels as (code, label)."""

    name: str
    levels: tuple[tuple[float, str], ...] = ()


@dataclass(frozen=True)
class Design:
    """What a table decides about a model: its cues, its unit, and whether people pointed.

    `loads` counts an arm table's different forces, if they are loads and not net forces.
    `buttons` are the positions that a report was chosen from, if it was not free.
    """

    cues: tuple[Cue, ...] = (Cue("visual"), Cue("auditory"))
    unit: str = ""
    pointing: bool = True
    loads: int = 0
    buttons: tuple[float, ...] = ()
