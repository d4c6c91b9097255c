"""For a file that is not understood: list its columns, and draft a study file to edit."""

import json
import re

import pandas as pd

from reafference.errors import InputError
from reafference.trials.cells import label
from reafference.trials.columns import letters, ours

NUMBERED = "(id|n|no|nr|num|number|code|name|index)?"
LOOKS_LIKE = {
    "subject": f"(sub|subj|subject|participant|part|person|ppt|pp|sn|sid|pid|id|array){NUMBERED}",
    "group": f"(group|grp){NUMBERED}",
    "session": f"(session|sess|day|visit){NUMBERED}",
    "trial": f"(tn|trial){NUMBERED}",
    "target_angle": "ti|(target|tgt)(angle|ang|deg|theta|dir|direction)?",
    "hand_angle": "ha|theta|(hand|reach)(angle|ang|deg|theta|dir|direction|deviation)?",
    "rotation": "ri|schedule|(rot|pert|distort).*",
}


class Unfamiliar(InputError):
    """No column is known to be a response. `table` holds the file as it is."""

    def __init__(self, table: pd.DataFrame, source: str) -> None:
        self.table = table
        super().__init__(
            f"{source} has no column that is known to be a response. Its columns: "
            f"{', '.join(table.columns[:100])}. Name them with --column hand_angle=NAME (in "
            "Python, columns=), or in a study file, which `reafference read` drafts."
        )

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


def looks_like(name: str) -> str | None:
    """Our column that a lab's name suggests. It is only ever offered, never assumed."""
    return next((n for n, like in LOOKS_LIKE.items() if re.fullmatch(like, letters(name))), None)


def quoted(text: str) -> str:
    """Text as a TOML string. JSON's escapes are TOML's too."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped)


def contents(column: pd.Series) -> str:
    """What a column holds, in a few words."""
    values = column.dropna().unique()
    empty = f"; {column.isna().sum():,} empty" if column.hasnans else ""
    if column.dtype.kind not in "iuf":
        shown = ", ".join(quoted(label(value)[:30]) for value in values[:6])
        return f"{shown}{', ...' * (len(values) > 6)}{empty}".removeprefix("; ")
    if len(values) > 8:
        return f"{min(values):.4g} to {max(values):.4g}{empty}"
    return (", ".join(f"{value + 0:.4g}" for value in sorted(values)) + empty).removeprefix("; ")


def draft(table: pd.DataFrame, file: str) -> str:
    """A study file for `table`, with the likely columns filled in and the rest left to choose."""
    names = list(table.columns)
    lines = ["# A draft, from the names of the columns alone. Check every line.", ""]
    lines += [f"file = {quoted(file)}", ""]
    lines.append(f"# The file has {len(table):,} rows and these columns:")
    width = max(len(quoted(name)) for name in names[:60])
    lines += [f"#   {quoted(name):{width}}  {contents(table[name])}" for name in names[:60]]
    lines += [f"#   and {len(names) - 60:,} more"] * (len(names) > 60)

    guesses: dict[str, str] = {}
    for name in reversed(names):
        guesses[ours(name) or looks_like(name) or ""] = name
    stems = pd.Series([re.sub(r"\d+$", "*", name) for name in names if not name.isdigit()] or [""])
    if (stems == (stem := stems.mode()[0])).sum() > 2:
        guesses.setdefault("hand_angle", stem)  # a column for each person

    lines += ["", "[columns]  # our name = the file's name"]
    for name in ("subject", "group", "session", "trial", "target_angle", "hand_angle"):
        lines.append(f"{name} = {quoted(guesses[name])}" if name in guesses else f'# {name} = ""')
    perturbation = quoted(guesses.get("rotation", ""))
    lines += [
        "# Choose one. A rotated cursor follows the hand, and a clamped one does not.",
        f"# rotation = {perturbation}",
        f"# clamp = {perturbation}",
        "",
        "# A rule says what holds on some rows: what a code means, or what the schedule was.",
        "# [[rule]]",
        '# where = { "a column" = 0 }  # or: trials = [41, 120]',
        '# set = { fb_mode = "none" }  # or: { clamp = 0 }, { rotation = 30 }',
    ]
    return "\n".join(lines) + "\n"
