"""Open a file by its extension, and pick the tables that are meant."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

import pandas as pd

from reafference.errors import InputError
from reafference.trials.formats.json import load_json
from reafference.trials.formats.nested import rows_of
from reafference.trials.formats.request import Request, chosen, several
from reafference.trials.formats.text import read_text
from reafference.trials.reading.limits import check_shape, check_unpacked, unpacked_limit
from reafference.trials.reading.patterns import in_natural_order

TEXT = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
OTHERS = (*JSON, ".mat", ".rda", ".rdata", ".rds", ".parquet", ".zip", ".gz", ".bz2", ".xz")
PACKERS: dict[bytes, Callable[[Path], gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile]] = {
    b"\x1f\x8b\x08": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7z": lzma.LZMAFile,
}

# Each table is under the name that messages call it by.
Tables = dict[str, pd.DataFrame]


def load(path: Path, request: Request, source: str) -> Tables:
    """The tables in a file. Each format's library is imported only when it is needed."""
    suffix = path.suffix.lower()
    if suffix not in (*TEXT, *WORKBOOKS, *OTHERS):
        raise InputError(
            f"{source} is not a kind of file that can be read. Save it as one of: "
            f"{', '.join([*TEXT, *WORKBOOKS, *OTHERS])}."
        )
    with _decoding(source):
        if suffix in (*WORKBOOKS, ".zip") and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        if suffix in WORKBOOKS:
            return _workbook(path, request, source)
        if suffix == ".zip":
            return _zipped(path, request, source)
        if suffix == ".mat":
            if not find_spec("h5py"):
                raise InputError(
                    f"{source} needs h5py, which has no wheels for this Python. Install it "
                    "yourself, use Python 3.13, or save the trials as CSV."
                )
            from reafference.trials.formats.matlab import load_matlab

            return {source: rows_of(load_matlab(path), request.table, request, source)}
        if suffix in (".rda", ".rdata", ".rds"):
            from reafference.trials.formats.r import load_r

            return {source: rows_of(load_r(_unpacked(path)), request.table, request, source)}
        if _is_json(path.name):
            return {source: rows_of(load_json(_unpacked(path)), request.table, request, source)}
        if request.table:
            raise InputError(f"{source} holds one table only. Remove the setting `table`.")
        if suffix == ".parquet":
            return {source: _parquet(path, source)}
        if suffix in TEXT:
            return {source: read_text(path.read_bytes(), request, source, path)}
        return {source: read_text(_unpacked(path), request, source)}


def _is_json(name: str) -> bool:
    return re.sub(r"\.(gz|bz2|xz)$", "", name.lower()).endswith(JSON)


@contextmanager
def _decoding(source: str) -> Iterator[None]:
    """Each library has errors of its own for a damaged file, with no common base."""
    try:
        yield
    except InputError:
        raise
    except Exception as problem:
        raise InputError(
            f"{source} cannot be read: {str(problem).strip() or type(problem).__name__}. Check "
            "that it opens, and that it is the kind of file that its name says."
        ) from problem


def _unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        packer = PACKERS.get(file.read(3))
    if packer is None:
        return path.read_bytes()
    with packer(path) as stream:
        data = stream.read(unpacked_limit(path.stat().st_size) + 1)
    check_unpacked(len(data), path)
    return data


def _parquet(path: Path, source: str) -> pd.DataFrame:
    if not find_spec("pyarrow"):
        raise InputError(f"{source} needs pyarrow. Install it, or save the trials as CSV.")
    from pyarrow import parquet

    about = parquet.read_metadata(path)
    check_shape(about.num_rows, about.num_columns, source)
    groups = map(about.row_group, range(about.num_row_groups))
    check_unpacked(sum(group.total_byte_size for group in groups), path)
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(table.index + 1)


def _workbook(path: Path, request: Request, source: str) -> Tables:
    from reafference.trials.formats.workbook import read_sheet, refuse_unsaved_formulas, sheet_names

    if zipfile.is_zipfile(path):
        refuse_unsaved_formulas(path, source)
    names = sheet_names(path)
    return _pick(names, lambda name, at: read_sheet(path, name, request, at), request, source)


def _zipped(path: Path, request: Request, source: str) -> Tables:
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
        names = [str(m) for m in members if m.suffix.lower() in TEXT + JSON and m.name[0] != "."]

        def read(name: str, at: str) -> pd.DataFrame:
            with _decoding(at):
                if _is_json(name):
                    return rows_of(load_json(archive.read(name)), "", request, at)
                return read_text(archive.read(name), request, at)

        return _pick(in_natural_order(names), read, request, source)


def _pick(
    names: list[str], read: Callable[[str, str], pd.DataFrame], request: Request, source: str
) -> Tables:
    """The tables that are asked for; otherwise the only one that is not notes or a key."""
    if request.table:
        return {
            f"{source} ({name})": read(name, f"{source} ({name})").assign(**captured)
            for name, captured in chosen(request.table, names, source).items()
        }
    if len(names) == 1:
        return {source: read(names[0], source)}
    filled: dict[str, pd.DataFrame | InputError] = {}
    for name in names:
        try:
            if len(table := read(name, f"{source} ({name})")):
                filled[name] = table
        except InputError as problem:
            filled[name] = problem
    # Damaged trials must not be passed over, but prose and settings may be.
    damaged = [n for n, table in filled.items() if isinstance(table, InputError) and not _aside(n)]
    tables = {
        name: (t.columns, len(t)) for name, t in filled.items() if isinstance(t, pd.DataFrame)
    }
    likely = [*request.likeliest(tables), *damaged]
    if len(found := likely or list(filled)) != 1:
        raise several(found, source)
    if isinstance(only := filled[found[0]], InputError):
        raise only
    return {f"{source} ({found[0]})": only}


def _aside(name: str) -> bool:
    stem = PurePosixPath(name).stem.lower()
    return _is_json(name) or stem in ("readme", "license", "licence", "notes")
