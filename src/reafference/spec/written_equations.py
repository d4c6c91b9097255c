"""A model's equations as they are printed, and how plain text stays plain in LaTeX."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

# The Greek letters that LaTeX has names for.
LETTERS = {
    letter: (str.lower if letter.islower() else str.title)(word).replace("amda", "ambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
    for word in unicodedata.name(letter).split()[-1:]
}
SPECIAL = {c: "\\" + c for c in "#$%&_{}"} | {"\\": r"\textbackslash{}", "−": "$-$"}
SPECIAL |= {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
SPECIAL |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}"}


def escaped(text: str) -> str:
    """One paragraph of text that LaTeX prints as it is."""
    plain = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return "".join(f"$\\{LETTERS[c]}$" if c in LETTERS else SPECIAL.get(c, c) for c in plain)


@dataclass(frozen=True)
class Passage:
    """Plain `words`, and after them any `rows` of aligned LaTeX or any `declared` text."""

    words: str
    rows: Sequence[str] = ()
    declared: str = ""


@dataclass(frozen=True)
class Equations:
    """`glossary` has a symbol in LaTeX, then its name and its meaning in plain text."""

    passages: list[Passage]
    glossary: list[tuple[str, str, str]]
