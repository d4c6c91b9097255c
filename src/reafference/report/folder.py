"""A folder of results: the report, the tables and the stored analysis."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from reafference.errors import check_names
from reafference.files import Content, PathLike, as_csv
from reafference.inference.analysis import Result, as_analysis
from reafference.inference.parallel import Jobs
from reafference.inference.storage.result_files import sources, to_json
from reafference.outputs import Outputs
from reafference.report.figures.figure_sections import ORDER, sections
from reafference.report.figures.panels import Section, as_bytes, as_figure
from reafference.report.findings import Findings, check_interval_method
from reafference.report.page import report

FINDINGS = ("intervals", "population", "contrasts", "identifiability", "checks")
FILES = ["report.html", "fits.csv", "comparison.csv", "result.json"]
FILES += [f"{name}.csv" for name in FINDINGS]


def check_folder(
    out: PathLike,
    figures: str | None,
    inputs: Iterable[Path],
    files: Iterable[str] = FILES,
    drawn: Iterable[str] = ORDER,
) -> None:
    """Refuse a request that could not be written, before any time is spent on it.

    `drawn` are the figures that the report may have.
    """
    check_names("figure format", filter(None, [figures]), ["svg", "pdf"])
    outputs, pictures = Outputs(out, inputs), [f"figures/{n}.{figures}" for n in drawn if figures]
    outputs.check(dict.fromkeys([*files, *pictures, *outputs.own("figures")]))


def write_folder(
    out: PathLike, texts: Mapping[str, Content], shown: Mapping[str, Section], figures: str | None
) -> None:
    """Write these files, and each figure as a file of its own if a format is given.

    The figures of a different report go with it.
    """
    outputs, files = Outputs(out), dict(texts)
    for name, section in shown.items() if figures else ():
        files[f"figures/{name}.{figures}"] = as_bytes(as_figure(section.panels), str(figures))
    same = outputs.holds("report.html", str(texts["report.html"]))
    outputs.write(files, [] if same else outputs.own("figures"))


def write(
    result: Result,
    out: PathLike,
    figures: str | None = None,
    *,
    intervals: str | None = None,
    held_out: bool = False,
    jobs: Jobs = None,
) -> Path:
    """Write a result's report, its tables as CSV files, and result.json.

    Args:
        result: A `Fit`, an `Analysis`, or a list of fits of one table that are all by least
            squares, all by likelihood, or all hierarchical.
        out: The folder. Only files that reafference wrote, and that are unchanged, are replaced.
        figures: "svg" or "pdf" also puts each figure in a file of its own.
        intervals: A method of `Fit.intervals` to use for everyone, or "none". By default up to 100
            people get calibrated intervals.
        held_out: Whether to add cross-validation to the comparison, as in `rf.compare`.
        jobs: Where the work runs, as in `rf.fit`.

    Returns:
        The path of report.html.
    """
    analysis = as_analysis(result)
    check_folder(out, figures, sources(analysis))
    check_interval_method(intervals, analysis.fits[0].method)
    write_folder(out, *contents(Findings(analysis, intervals, held_out, jobs)), figures)
    return Path(out, FILES[0])


def contents(findings: Findings) -> tuple[dict[str, Content], dict[str, Section]]:
    """The text of each file, and the figures."""
    shown = sections(findings)
    texts = (
        report(findings, shown),
        as_csv(findings.analysis.table),
        as_csv(pd.concat(findings.comparisons).reset_index()),
        to_json(findings.analysis),
        *(as_csv(getattr(findings, name)) for name in FINDINGS),
    )
    return dict(zip(FILES, texts, strict=True)), shown
