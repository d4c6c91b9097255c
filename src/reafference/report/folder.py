"""A folder of results: the report, the tables and the stored analysis."""

from collections.abc import Iterable
from pathlib import Path

from reafference.errors import check_names
from reafference.files import PathLike, as_csv, check_outputs, write_files
from reafference.inference.analysis import Result, as_analysis
from reafference.inference.storage import sources, to_json
from reafference.report.figures import sections
from reafference.report.page import report
from reafference.report.panels import as_bytes, as_figure

FILES = ("report.html", "fits.csv", "comparison.csv", "result.json")


def check_folder(out: PathLike, figures: str | None, inputs: Iterable[Path]) -> None:
    """Refuse a request that could not be written, before any time is spent on it."""
    check_names("figure format", filter(None, [figures]), ["svg", "pdf"])
    check_outputs([Path(out, name) for name in FILES], inputs)


def write(result: Result, out: PathLike, figures: str | None = None) -> Path:
    """Write the report, fits.csv, comparison.csv and result.json; return the report's path.

    With `figures="svg"` or `"pdf"`, each figure also goes into a file of its own.
    """
    analysis = as_analysis(result)
    check_folder(out, figures, sources(analysis))
    shown = sections(analysis)
    texts = (
        report(analysis, shown),
        as_csv(analysis.table),
        as_csv(analysis.comparison),
        to_json(analysis),
    )
    files: dict[Path, str | bytes] = {
        Path(out, name): text for name, text in zip(FILES, texts, strict=True)
    }
    for name, section in shown.items() if figures else []:
        files[Path(out, "figures", f"{name}.{figures}")] = as_bytes(
            as_figure(section.panels), str(figures)
        )
    write_files(files)
    return Path(out, FILES[0])
