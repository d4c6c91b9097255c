"""A folder of results: the report, the tables and the stored analysis."""

from collections.abc import Iterable
from pathlib import Path

from reafference.errors import check_names
from reafference.files import PathLike, as_csv, check_outputs, write_files
from reafference.inference.analysis import Result, as_analysis
from reafference.inference.storage import sources, to_json
from reafference.report.figures import sections
from reafference.report.page import report
from reafference.report.panels import Section, as_bytes, as_figure

FILES = ("report.html", "fits.csv", "comparison.csv", "result.json")


def check_format(figures: str | None) -> None:
    check_names("figure format", filter(None, [figures]), ["svg", "pdf"])


def check_folder(out: PathLike, figures: str | None, inputs: Iterable[Path]) -> None:
    """Refuse a request that could not be written, before any time is spent on it."""
    check_format(figures)
    check_outputs([Path(out, name) for name in FILES], inputs)


def figure_files(
    shown: dict[str, Section], out: PathLike, kind: str | None
) -> dict[Path, str | bytes]:
    """Each figure as a file of this kind, if one was asked for."""
    if kind is None:
        return {}
    return {
        Path(out, "figures", f"{name}.{kind}"): as_bytes(as_figure(s.panels), kind)
        for name, s in shown.items()
    }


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
    files = {Path(out, name): text for name, text in zip(FILES, texts, strict=True)}
    write_files(files | figure_files(shown, out, figures))
    return Path(out, FILES[0])
