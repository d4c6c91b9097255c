"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
import warnings
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from reafference.errors import InputError
from reafference.trials.cells import EMPTY, NUMBER, has_decimal_commas
from reafference.trials.formats.grid import SAMPLE, Header, Rows, find_header, with_names
from reafference.trials.formats.request import Request
from reafference.trials.reading.limits import check_shape

# A comma comes after the others because it may be a decimal one.
SEPARATORS = ("\t", ";", "|", ",", " ")
ENCODINGS = {"utf_8": "utf-8", "utf_16": "utf-16", "cp1252": "cp1252"}  # likeliest first
HEAD = 4_000_000  # bytes in which the first rows are sought
# Before 3.1, pandas would otherwise misread a number's last digit.
EXACT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def encoding_of(data: bytes, source: str) -> str:
    """Unicode or Western Windows. Other code pages cannot be told apart from a few names."""
    matches = from_bytes(data, cp_isolation=list(ENCODINGS), threshold=10)
    possible = {name for match in matches for name in match.could_be_from_charset}
    for name, codec in ENCODINGS.items():
        if name in possible:
            return codec
    raise InputError(f"{source} is not text in UTF-8. Save it so, or set `encoding`.")


def read_text(data: bytes, request: Request, source: str, path: Path | None = None) -> pd.DataFrame:
    """The table in a text file. Given the `path` of the same bytes, pandas uses several cores."""
    encoding = request.encoding or encoding_of(data, source)
    head = data[:HEAD].decode(encoding, errors="ignore").removeprefix("\ufeff")
    if "\0" in head[:4] or "\0\0\0" in head[:200].partition("\n")[0]:
        raise InputError(f"{source} is not plain text. Save it as CSV in UTF-8, or set `encoding`.")
    separator, rows = _first_rows(head, request.preamble, whole=len(data) <= HEAD)
    header = _without_overhang(find_header(rows, request, source), rows, source)
    # Rows are counted exactly once they are read. Twice the limit shows from the start of the file.
    lines = max(head.count("\n"), head.count("\r")) * max(1, len(data) / HEAD)
    check_shape(int(lines / 2), len(header.names), source)
    sample = rows[header.start :]
    texts = {i for i, name in enumerate(header.names) if request.is_label(name or str(i + 1))}
    texts |= {i for row in sample for i, c in enumerate(row) if c[:1] == "0" != c and c.isdigit()}
    cells = [cell for row in sample for cell in row]
    commas = separator != "," and has_decimal_commas(cells)
    commas |= separator == ";" and not any("." in c and NUMBER.fullmatch(c) for c in cells)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # validation names the odd cell
        warnings.simplefilter("error", pd.errors.ParserWarning)  # cells would be lost
        body = pd.read_csv(
            path or io.BytesIO(data),
            compression=None,
            encoding=encoding,
            sep=r"\s+" if separator == " " else separator,
            decimal="," if commas else ".",
            names=range(len(header.names)),
            index_col=False,
            skiprows=header.start,
            skip_blank_lines=False,  # keeps the row numbers true
            skipinitialspace=separator != "\t",
            keep_default_na=False,
            na_values={i: [""] if i in texts else EMPTY for i in range(len(header.names))},
            dtype=dict.fromkeys(texts, "str"),
            **EXACT,
        )
    check_shape(len(body), len(header.names), source)
    body = with_names(body, header, source)
    body.attrs["encoding"] = encoding
    return body


def _first_rows(head: str, preamble: int, whole: bool) -> tuple[str, Rows]:
    """The separator that splits most lines below the `preamble`, and the first rows."""
    lines = list(islice(io.StringIO(head, newline=None), preamble + SAMPLE))
    lines = lines if whole else lines[:-1]  # the last may have been cut
    every = {separator: _split(lines, separator) for separator in SEPARATORS}
    splits = {separator: rows[preamble:] for separator, rows in every.items()}

    def share(separator: str) -> float:
        widths = [len(row) for row in splits[separator] if any(row)]
        # Text in a comma-separated file may hold the others, but its header does not.
        usual = max(set(widths), key=widths.count, default=0)
        wide = [row for row in splits[separator] if len(row) > 1]
        if usual < 2 or (separator != "," and _header_has_commas(splits[","], wide)):
            return 0
        return len(wide) / len(widths)

    best = max(SEPARATORS[:-1], key=share)
    best = best if share(best) else " " if share(" ") else ","
    return best, every[best]


def _split(lines: list[str], separator: str) -> Rows:
    trimmed = [" ".join(line.split()) for line in lines] if separator == " " else lines
    # Under the wrong separator a whole line is one cell, which may pass the module's own limit.
    limit = csv.field_size_limit(HEAD)
    try:
        rows = csv.reader(trimmed, delimiter=separator, skipinitialspace=separator != "\t")
        return [[cell.strip() for cell in row] for row in rows]
    finally:
        csv.field_size_limit(limit)


def _header_has_commas(by_comma: Rows, by_other: Rows) -> bool:
    """Whether commas cut every row alike, and into more cells than another separator does."""
    widths = {len(row) for row in by_comma if len(row) > 1}
    has_words = any(re.search(r"[^\W\d_]{2}", cell) for row in by_comma[:1] for cell in row[1:])
    return has_words and len(widths) == 1 and widths.pop() > max(map(len, by_other))


def _without_overhang(header: Header, rows: Rows, source: str) -> Header:
    """Refuse rows that are longer than the header, unless R put its row names before them."""
    if not any(header.names) or header.start == 0:
        return header
    width = len(rows[header.start - 1])
    body = {i: row for i, row in enumerate(rows[header.start :], header.start + 1) if any(row)}
    if body and all(
        len(row) == width + 1 and row[0] == str(count) and row[-1]
        for count, row in enumerate(body.values(), 1)
    ):
        return header._replace(names=["row name", *header.names[:width]])
    for number, row in body.items():
        if any(row[width:]):
            raise InputError(
                f"{source}, row {number}: there are {len(row)} cells under {width} column names. "
                "A decimal comma or a separator inside text may have split a cell. Save the file "
                "with decimal points, or put such cells in quotes."
            )
    return header
