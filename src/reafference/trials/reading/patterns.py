"""Names with wildcards: `p*` matches many, and `s{subject}_day{session}` says what each part is."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from reafference.errors import InputError, unknown
from reafference.files import PathLike
from reafference.trials.columns import KNOWN, ours

WILDCARD = re.compile(r"(\*|\{\w+\})")
Captured = dict[str, str]


def is_pattern(name: str) -> bool:
    return WILDCARD.search(name) is not None


def matching(pattern: str, names: Iterable[str]) -> dict[str, Captured]:
    """The names that fit, each with what its {placeholders} stand for."""
    expression, seen = "", set()
    for piece in WILDCARD.split(pattern):
        if piece == "*":
            expression += "[^/]*"
        elif WILDCARD.fullmatch(piece):
            column = piece[1:-1]
            if ours(column) != column:
                raise InputError(unknown(f"placeholder in {pattern!r},", column, KNOWN))
            expression += f"(?P={column})" if column in seen else f"(?P<{column}>[^/]+?)"
            seen.add(column)
        else:
            expression += re.escape(piece)
    fits = re.compile(expression, re.IGNORECASE).fullmatch
    return {name: found.groupdict() for name in names if (found := fits(name))}


def at_home(path: PathLike) -> Path:
    """A path with its ~ spelled out. Unlike pathlib's, this leaves a name such as ~$a.xlsx be."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def files_named(pattern: str, folder: Path) -> dict[Path, Captured]:
    """The files that a path or a pattern names, in natural order: s2 comes before s10."""
    whole = folder / pattern
    if not whole.is_file():
        whole = folder / at_home(pattern.replace("\\", "/"))
    if whole.is_file() or not is_pattern(pattern):
        return {whole: {}}
    first = next(i for i, step in enumerate(whole.parts) if is_pattern(step))
    root, rest = Path(*whole.parts[:first]), "/".join(whole.parts[first:])
    wild = "/".join("*" * len(whole.parts[first:]))  # glob would heed letter case; `matching` won't
    # Hidden files and Excel's lock files lie beside the data, and are none of it.
    names = [
        path.relative_to(root).as_posix()
        for path in root.glob(wild)
        if path.is_file() and not path.name.startswith((".", "~$"))
    ]
    found = matching(rest, in_natural_order(names))
    if not found:
        raise InputError(f"No file matches {whole}. Check the folder and the spelling.")
    return {root / name: captured for name, captured in found.items()}


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name.casefold()))
