"""A published claim, set beside what the models compute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reafference.report.figures.panels import Section

Basis = Literal["equations", "calibrated", "our formula", "paper is wrong", "untestable"]


@dataclass(frozen=True)
class Claim:
    """`basis` says whether it follows from the equations or rests on calibrated values."""

    claim: str
    published: str
    computed: str
    holds: bool | None
    basis: Basis = "equations"


@dataclass(frozen=True)
class Experiment:
    source: str
    claims: Sequence[Claim]
    figures: dict[str, Section]


def near(
    claim: str,
    published: float,
    computed: float,
    within: float,
    basis: Basis = "equations",
    unit: str = "",
) -> Claim:
    """A number that must come within a stated distance of the published one."""
    unit = f" {unit}" if unit else ""
    holds = bool(abs(computed - published) <= within)
    shown = round(computed, 9) + 0.0  # without rounding error or a negative zero
    expected = f"{published:.3g}{unit} (to within {within:g})"
    return Claim(claim, expected, f"{shown:.3g}{unit}", holds, basis)
