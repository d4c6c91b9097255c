"""Find the table in a grid of cells: below any title, with or without a header."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.cells import EMPTY, NUMBER, label, tidy
from reafference.trials.formats.request import Request
from reafference.trials.reading.limits import NoTrials

SAMPLE = 100  # rows that are looked at
Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    names: list[str]  # "" where a column has none
    start: int  # the first row of data, from 0


def find_header(rows: Rows, request: Request, source: str) -> Header:
    """The column names, and where the data begin."""
    width = max(map(len, rows), default=0)
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise NoTrials(f"{source} has no trials.")
    full = [i for i, count in enumerate(filled) if 2 * count > max(filled)]
    if type(request.header) is int:
        if request.header > len(rows):
            raise InputError(f"{source} has no row {request.header} to take the header from.")
        place: int | None = request.header - 1
    elif request.header is False:
        place = None
    else:
        place = _likeliest(rows, full, request)
        if place is None and request.header is True:
            place = full[0]
    cells = [] if place is None else rows[place]
    names = [tidy(cell) if cell.strip("\0") else "" for cell in cells]
    if isinstance(request.header, list):
        names = request.header
        used = max(i + 1 for row in rows for i, cell in enumerate(row) if cell)
        if len(names) != used:
            raise InputError(f"{source} has {used} columns, but `header` names {len(names)}.")
    start = _first_data(rows, full[0]) if place is None else place + 1
    return Header([*names, *[""] * (width - len(names))], start)


def _is_text(cell: str) -> bool:
    return cell not in EMPTY and not NUMBER.fullmatch(cell)


def _first_data(rows: Rows, full: int) -> int:
    """A row with most cells empty is a title if it has text, and otherwise a trial."""
    data = (i for i, row in enumerate(rows[:full]) if any(row) and not any(map(_is_text, row)))
    return next(data, full)


def _likeliest(rows: Rows, full: list[int], request: Request) -> int | None:
    """The row with the most names that we expect; failing that, the fullest row of text."""
    seen = Counter(cell for row in rows for cell in row)
    scores = {}
    for i in full:
        words = [cell for cell in rows[i] if _is_text(cell)]
        # A word that recurs, such as "rotation" in a column of phases, is a value.
        expected = sum(seen[word] == 1 and request.expects(word) for word in words)
        all_text = len(words) == sum(map(bool, rows[i]))
        if expected or all_text:
            scores[i] = (expected, len(words))
        elif scores or len(words) < 1:
            break
    return max(scores, key=scores.__getitem__, default=None)


def from_cells(rows: list[list[Any]], request: Request, source: str) -> pd.DataFrame:
    """The table in rows of numbers and text, as a sheet or a cell array holds them."""
    first = rows[: request.preamble + SAMPLE]
    sample = [["" if pd.isna(c) else label(c).strip() for c in row] for row in first]
    header = find_header(sample, request, source)
    body = pd.DataFrame(rows[header.start :], columns=range(len(header.names)), dtype=object)
    labels = np.array([request.is_label(name) for name in header.names])
    empty = (body.isin(EMPTY) & ~labels) | body.isin([""])
    return with_names(body.where(~empty, np.nan).infer_objects().copy(), header, source)


def with_names(body: pd.DataFrame, header: Header, source: str) -> pd.DataFrame:
    """Name the columns, and number the rows as a spreadsheet does."""
    body.index = pd.RangeIndex(header.start + 1, header.start + 1 + len(body))
    taken = set(header.names)  # a wide file's people may be called 1, 2 and so on
    body.columns = [
        name or (f"column {i}" if str(i) in taken else str(i))
        for i, name in enumerate(header.names, 1)
    ]
    used = [bool(name) or body.iloc[:, i].notna().any() for i, name in enumerate(header.names)]
    body = body.loc[:, used]
    if body.columns.has_duplicates:
        twice = body.columns[body.columns.duplicated()][0]
        raise InputError(f"{source} has two columns named {twice!r}. Rename or remove one.")
    body.attrs["headerless"] = not any(header.names)
    return body
