"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook, CellError

from reafference.errors import InputError
from reafference.trials.formats.grid import from_cells
from reafference.trials.formats.request import Request
from reafference.trials.reading.limits import check_shape

# A formula whose result is empty text is saved with t="str", and is an empty cell.
UNSAVED = re.compile(
    rb'(?<!t="str")><f(?:>[^<]*</f>| [^>]*/>| [^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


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
    return from_cells(rows, request, source)


def refuse_unsaved_formulas(path: Path, source: str) -> None:
    """A script writes formulas without their results, and such cells would be read as empty."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (found := UNSAVED.search(archive.read(name))):
                before = found.string[max(0, found.start() - 2000) : found.start()]
                cell = b"".join(re.findall(rb'<c r="(\w+)"', before)[-1:]).decode()
                raise InputError(
                    f"{source}, cell {cell}: the formula has no saved value, and formulas are "
                    "never run. Open the workbook in a spreadsheet program and save it."
                )
