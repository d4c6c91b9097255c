"""How much is read at most. The limits are far above any lab's study, and are checked first."""

from pathlib import Path

from reafference.errors import InputError

BYTES = 2_000_000_000  # of a file, or of what it unpacks to
STUDY_BYTES = 1_000_000
ROWS = 20_000_000
COLUMNS = 20_000
CELLS = 600_000_000

# Real tables shrink 5 to 50 times. One that is large and shrinks 200 times is a zip bomb.
PACKING = 200
ALWAYS_UNPACKED = 50_000_000


class NoTrials(InputError):
    """A file is empty. Among many, it is one that was aborted."""


def check_file(path: Path, limit: int = BYTES) -> None:
    """Refuse a file that is absent, empty or too large."""
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Name a file, or a pattern such as {path / '{subject}.csv'}."
        )
    if not path.is_file():
        if not str(path).isprintable():
            raise InputError(f"{str(path)!r} does not exist. In a study file, write / in paths.")
        beside = sorted(other.name for other in path.parent.glob("*"))[:20]
        hint = f"Its folder holds: {', '.join(beside)}." if beside else "Check the path."
        raise InputError(f"{path} does not exist. {hint}")
    size = path.stat().st_size
    if not size:
        raise NoTrials(f"{path.name} is empty. Save or export it again.")
    if size > limit:
        raise InputError(f"{path.name} is larger than the limit of {limit / 1e6:,.0f} MB.")


def unpacked_limit(packed: int) -> int:
    """The most that a compressed file of this size may unpack to."""
    return min(BYTES, max(ALWAYS_UNPACKED, PACKING * packed))


def check_unpacked(size: int, path: Path) -> None:
    """Refuse a compressed file that unpacks to too much."""
    if size > unpacked_limit(path.stat().st_size):
        raise InputError(
            f"{path.name} unpacks to more than the limit, which is {BYTES / 1e6:,.0f} MB and "
            f"{PACKING} times a file's own size. If it is real data, save it uncompressed or in "
            "smaller pieces."
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table that is too long or too wide."""
    for count, limit, what in (
        (rows, ROWS, "rows"),
        (columns, COLUMNS, "columns"),
        (rows * columns, CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{name} has more than the limit of {limit:,} {what}. Read it in pieces."
            )
