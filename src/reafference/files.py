"""Atomic writes (all files or none), and CSV that a spreadsheet will not run as formulas."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from reafference.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
Content = bytes | str | Iterable[str]

# How text starts that a spreadsheet would run. Text that looks guarded already is guarded again,
# so that reading can always take one apostrophe off.
FORMULA = r"'*[=+\-@\t\r]"

# Settings that a trial table must be read with again: a key of its attrs, and a column of its file.
READ_WITH = "read_with"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse outputs that would replace an input, cannot be files, or are locked."""
    kept = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in kept):
            raise InputError(
                f"{output} is an input and would be overwritten. Choose another --out."
            )
        if output.is_dir():
            raise InputError(f"{output} is a folder, but a file goes there. Choose another --out.")
        nearest = next(parent for parent in output.absolute().parents if parent.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, not a folder. Choose another --out.")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"The folder {nearest} is read-only. Choose another --out.")
        if output.is_file():
            # Neither changes anything. Windows refuses one of them while a program holds the file.
            with naming_locked(output):
                output.open("r+b").close()
                output.rename(output)


@contextmanager
def naming_locked(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(
            f"{path} cannot be written, as it is open in another program or is read-only. "
            f"Close {path.name} and run this again, or choose another --out."
        ) from None


def write_files(contents: Mapping[Path, Content]) -> None:
    """Write every file beside its place, and only then move them all in."""
    with drafted(contents) as drafts:
        move_in(drafts)


@contextmanager
def drafted(contents: Mapping[Path, Content]) -> Iterator[dict[Path, Path]]:
    """For each place, a hidden file beside it with its content. Any not moved in is deleted."""
    drafts = {path: _beside(path, "part") for path in contents}
    try:
        for path, content in contents.items():
            with naming_locked(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with drafts[path].open("wb") as file:
                    for piece in [content] if isinstance(content, str | bytes) else content:
                        file.write(piece.encode() if isinstance(piece, str) else piece)
        yield drafts
    finally:
        _discard(drafts.values())


def move_in(drafts: Mapping[Path, Path], outdated: Iterable[Path] = ()) -> None:
    """Put each draft in its place and delete what is `outdated`, or else leave all as it was.

    Every old file leaves before a new one arrives, so that not even a kill can mix the two.
    """
    places = [*drafts, *outdated]
    # One file alone is replaced in one step, and so is never missing.
    aside = {path: _beside(path, "old") for path in places if places[1:] and path.exists()}
    try:
        for path, old in aside.items():
            with naming_locked(path):
                path.replace(old)
        for path, draft in drafts.items():
            with naming_locked(path):
                draft.replace(path)
    except BaseException as error:
        # What has moved is read from the disk, since Ctrl-C can come between any two lines.
        _discard(path for path, draft in drafts.items() if places[1:] and not draft.exists())
        for path, old in aside.items():
            with suppress(OSError):
                old.rename(path)
        if stranded := [f"{old} to {path.name}" for path, old in aside.items() if old.exists()]:
            raise InputError(
                f"Writing stopped, and not every earlier file could be put back. Rename "
                f"{', '.join(stranded)}."
            ) from error
        raise
    _discard(aside.values())


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex[:12]}.{suffix}")


def _discard(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def as_csv(table: "pd.DataFrame") -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""

    def guarded(texts: "pd.Series | pd.Index") -> "pd.Series | pd.Index":
        spelled = texts.astype("str").where(texts.notna())  # pandas 2 would spell out "nan"
        return spelled.str.replace(f"^({FORMULA})", r"'\1", regex=True)

    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = guarded(table[name])
    if table.attrs.get(READ_WITH) and "trial" in table:
        safe[READ_WITH] = "; ".join(f"{k}: {v}" for k, v in table.attrs[READ_WITH].items())
    safe.columns = guarded(safe.columns)
    return safe.to_csv(index=False, lineterminator="\n")
