"""Collect the tables of one part's files, without copies or the files of aborted runs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import is_response, letters, ours
from reafference.trials.formats.load import Tables, load
from reafference.trials.formats.request import Request
from reafference.trials.reading.limits import NoTrials, check_file, check_shape
from reafference.trials.reading.patterns import Captured, files_named
from reafference.trials.reading.study_file import Part, Study
from reafference.trials.runs import some

# What browsers and file managers add to the name of a second copy.
COPY = re.compile(
    r"( ?\(\d+\)|[ _-]+\(?(copy|kopie|copie|copia|cópia|backup)\)?( ?\(?\d+\)?)?)$", re.I
)
ABORTED = 10  # rows of instructions that a file without trials may have


@dataclass
class Collected:
    tables: Tables
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    by_name: list[str] = field(
        default_factory=list
    )  # the tables that only their names put in order


def request_for(part: Part) -> Request:
    labels = [their for name, their in part.columns.items() if name in ("subject", "group")]
    subtracted = [other for other in part.subtract.values() if isinstance(other, str)]
    return Request(
        part.table,
        part.header,
        part.encoding,
        part.transpose,
        (*part.named(), *part.tested(), *subtracted),
        tuple(labels),
        tuple(part.ignore),
        tuple(part.responses()),
    )


def collect(part: Part, study: Study, folder: Path, source: str) -> Collected:
    """The tables of a part's files, with what their names say as columns."""
    if not part.file:
        raise InputError(f'{source} names no data. Add a line such as file = "trials.csv".')
    files = files_named(part.file, folder)
    result, request = Collected({}, list(files)), request_for(part)
    unique = len({path.name for path in files}) == len(files)
    called = {path: path.name if unique else str(path) for path in files}
    empty, copies, rows = [], [], 0
    # By digest, the first table that held these rows. A copy's name is the longer, so it is later.
    originals: dict[int, tuple[str, Captured]] = {}
    loaded: dict[Path, Tables] = {}
    for path in sorted(files, key=lambda path: len(path.name)):
        try:
            check_file(path)
            tables = load(path, request, called[path])
        except NoTrials:
            if len(files) == 1:
                raise
            empty.append(called[path])
            continue
        rows += sum(map(len, tables.values()))
        check_shape(rows, 1, part.file)
        loaded[path] = {}
        for name, table in tables.items():
            first = name, files[path]
            if len(files) > 1 and "ids" not in study.trust and _answers(table, request):
                first = originals.setdefault(_digest(table), first)
            if first[0] == name:
                loaded[path][name] = table
            elif first[1] == files[path] or COPY.search(path.stem):
                copies.append(name)
            else:
                raise InputError(
                    f"{first[0]} and {name} hold the same trials, so one seems to be a copy. "
                    'Remove it, or set trust = ["ids"].'
                )

    for path, captured in files.items():
        for name, table in loaded.get(path, {}).items():
            if table.attrs.get("encoding") == "cp1252":
                result.notes.append(
                    f"{name} is not Unicode and was read as Western European text. If its names "
                    "look wrong, set `encoding`."
                )
            if name != called[path] and not part.table and len(files) == 1:
                result.notes.append(f"Read {name}, the only table of trials in the file.")
            result.tables[name] = table.assign(**captured)
            if len(loaded[path]) == 1 or path.suffix.lower() == ".zip":  # people order their sheets
                result.by_name.append(name)

    if len(result.tables) > 1:
        answered = any(_answers(table, request) for table in result.tables.values())
        for name, table in list(result.tables.items()):
            if table.empty or (answered and len(table) <= ABORTED and not _answers(table, request)):
                empty.append(name)
                del result.tables[name]
    if not result.tables:
        raise InputError(f"None of the files that fit {part.file} has any trials.")
    result.notes += [f"Left out {some(empty)}, with no trials."] * bool(empty)
    result.notes += [f"Left out {some(copies)}, as a second copy."] * bool(copies)
    return result


def _answers(table: pd.DataFrame, request: Request) -> bool:
    """Whether a table holds any response."""
    named = set(map(letters, request.responses))
    columns = [name for name in table if letters(name) in named or is_response(ours(name) or "")]
    return bool(table[columns].notna().any(axis=None))


def _digest(table: pd.DataFrame) -> int:
    cells = (
        c.to_numpy().tobytes() if c.dtype == np.float64 else repr(c.tolist())
        for _, c in table.items()
    )
    return hash((*table, *cells))
