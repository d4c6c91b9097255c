"""Writing files so that none is ever half-written, and text stays text in a spreadsheet."""

import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from reafference.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse outputs that would replace an input or cannot be files."""
    kept = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in kept):
            raise InputError(
                f"{output} is an input and would be overwritten. Choose another --out."
            )
        if output.is_dir():
            raise InputError(f"{output} is a folder, but a file goes there. Choose another --out.")
        if blocking := [parent for parent in output.parents if parent.is_file()]:
            raise InputError(f"{blocking[0]} is a file, not a folder. Choose another --out.")


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its place, and only then move them all in."""
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def as_csv(table: "pd.DataFrame") -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""
    formula = r"^(?=[=+\-@\t\r])"
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].astype("str").str.replace(formula, "'", regex=True)
    safe.columns = table.columns.astype("str").str.replace(formula, "'", regex=True)
    return safe.to_csv(index=False, lineterminator="\n")
