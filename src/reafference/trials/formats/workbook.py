"""Excel and OpenDocument workbooks."""

from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, CellError

from reafference.trials.cells import EMPTY, label
from reafference.trials.formats.grid import SAMPLE, find_header, with_names
from reafference.trials.formats.request import Request
from reafference.trials.limits import check_shape


def sheet_names(path: Path) -> list[str]:
    with CalamineWorkbook.from_path(path) as book:
        return book.sheet_names


def read_sheet(path: Path, name: str, request: Request, source: str) -> pd.DataFrame:
    """The table on one sheet. Formulas are not run: their saved values are read."""
    with CalamineWorkbook.from_path(path) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.end is None:
            return pd.DataFrame()
        check_shape(sheet.end[0] + 1, sheet.end[1] + 1, source)
        rows = [
            [cell.value if isinstance(cell, CellError) else cell for cell in row]
            for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
        ]
    sample = [[label(cell).strip() for cell in row] for row in rows[:SAMPLE]]
    header = find_header(sample, request, source)
    body = pd.DataFrame(rows[header.start :], columns=range(len(header.names)), dtype=object)
    for i, theirs in enumerate(header.names):
        empty = [""] if request.is_label(theirs) else EMPTY
        body[i] = body[i].where(~body[i].isin(empty), np.nan)
    return with_names(body.infer_objects(), header, source)
