"""Collect the tables of one part's files, without copies or the files of aborted runs."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import is_response, letters, ours
from reafference.trials.formats.load import Tables, load
from reafference.trials.formats.request import Request
from reafference.trials.limits import NoTrials, check_file, check_shape
from reafference.trials.patterns import Captured, files_named
from reafference.trials.runs import some
from reafference.trials.study import Part, Study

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
    originals = _originals(files)
    empty, copies, rows = [], [], 0
    for path, captured in files.items():
        original = originals.get(path, path)
        if original != path and COPY.search(path.stem):
            copies.append(called[path])
            continue
        try:
            check_file(path)
            tables = load(path, request, called[path])
        except NoTrials:
            if len(files) == 1:
                raise
            empty.append(called[path])
            continue
        for name, table in tables.items():
            if original != path and _answers(table, request) and "ids" not in study.trust:
                if files[original] != captured:
                    raise InputError(
                        f"{called[original]} and {called[path]} hold the same trials, so one "
                        'seems to be a copy. Remove it, or set trust = ["ids"].'
                    )
                copies.append(name)
                continue
            if table.attrs.get("encoding") == "cp1252":
                result.notes.append(
                    f"{name} is not Unicode and was read as Western European text. If its names "
                    "look wrong, set `encoding`."
                )
            if name != called[path] and not part.table and len(files) == 1:
                result.notes.append(f"Read {name}, the only table of trials in the file.")
            rows += len(table)
            check_shape(rows, table.shape[1], part.file)
            result.tables[name] = table.assign(**captured)
            if len(tables) == 1 or path.suffix.lower() == ".zip":  # sheets are as a person put them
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


def _originals(files: dict[Path, Captured]) -> dict[Path, Path]:
    """For each file with the same bytes as another, the one of them with the shortest name."""
    sizes = {path: path.stat().st_size for path in files} if len(files) > 1 else {}
    counts, found = Counter(sizes.values()), {}
    first: dict[bytes, Path] = {}
    for path in sorted(sizes, key=lambda path: len(path.name)):
        if counts[sizes[path]] > 1:
            with path.open("rb") as file:
                found[path] = first.setdefault(hashlib.file_digest(file, "sha256").digest(), path)
    return found
