"""A folder of results: the report, the tables and the stored analysis."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from reafference.errors import InputError, check_names
from reafference.files import Content, PathLike, as_csv
from reafference.inference.analysis import Result, as_analysis
from reafference.inference.parallel import Jobs
from reafference.inference.storage.result_files import sources, to_json
from reafference.measures.study_measures import Measures
from reafference.outputs import Outputs
from reafference.progress import LOG
from reafference.report.figures.figure_sections import (
    OF_MEASURES,
    ORDER,
    check_one_study,
    of_measures,
    sections,
)
from reafference.report.figures.panels import Section, as_bytes, as_figure
from reafference.report.findings import Findings, check_interval_method
from reafference.report.measured_study import MeasuredStudy
from reafference.report.page import measures_report, report
from reafference.report.text.measure_sentences import (
    in_plain_text,
)

FINDINGS = (
    "intervals",
    "population",
    "contrasts",
    "effects",
    "correlations",
    "priors",
    "diagnostics",
    "identifiability",
    "checks",
    "model_measures",
    "factors",
)
OF_MEASURES_FILES = ["measures.csv", "tests.csv", "curves.csv", "clusters.csv"]
FILES = ["report.html", "fits.csv", "comparison.csv", "result.json", *OF_MEASURES_FILES]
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
    write_findings(Findings(analysis, intervals, held_out, jobs), out, figures)
    return Path(out, FILES[0])


def write_findings(
    findings: Findings, out: PathLike, figures: str | None, also: Mapping[str, str] | None = None
) -> None:
    """The estimates, then the other tables, and then the report, so that an interruption spares
    whatever was finished. An earlier run's files go with the first, unless its result was the same.
    """
    check_one_study(findings.analysis)
    first = {"fits.csv": as_csv(findings.analysis.table), "result.json": to_json(findings.analysis)}
    _begin(out, {**first, **_measured(findings.measures), **(also or {})})
    tables = {"comparison.csv": as_csv(pd.concat(findings.comparisons).reset_index())}
    tables |= {f"{name}.csv": as_csv(getattr(findings, name)) for name in FINDINGS}
    tables |= _along_curves(findings.study.drawn)
    outputs = Outputs(out)
    same = all(outputs.holds(name, text) for name, text in tables.items())
    outputs.write(tables, [] if same else [FILES[0], *outputs.own("figures")])
    LOG.info("Drawing the report")
    shown = sections(findings)
    write_folder(out, {FILES[0]: report(findings, shown)}, shown, figures)


def write_measures(measures: Measures, out: PathLike, figures: str | None) -> list[str]:
    """Write the report of a study with no model, its tables first. Returns its sentences."""
    sources = measures.positions.table.attrs.get("sources", [])
    check_folder(out, figures, map(Path, sources), [FILES[0], *OF_MEASURES_FILES], OF_MEASURES)
    if Path(out, "result.json").exists():
        raise InputError(
            f"{out} holds the results of a fit, whose report would be lost. Choose another --out."
        )
    study = MeasuredStudy(measures)
    _begin(out, _measured(measures) | _along_curves(study.drawn), [FILES[0]])
    shown = of_measures(study)
    write_folder(out, {FILES[0]: measures_report(study, shown)}, shown, figures)
    return in_plain_text(study)


def _begin(out: PathLike, texts: Mapping[str, Content], later: Iterable[str] = FILES) -> None:
    """Write the first files of a run. If they are new, no `later` file of an earlier run stays."""
    outputs = Outputs(out)
    outputs.write(texts, [*later, *outputs.own("figures")], unless_same=True)


def _measured(measures: Measures) -> dict[str, str]:
    return {
        "measures.csv": as_csv(measures.table.reset_index()),
        "tests.csv": as_csv(measures.tests),
    }


def _along_curves(measures: Measures) -> dict[str, str]:
    rows = [
        (series, *row)
        for series, own in measures.curves.items()
        for row in measures.positions.by_group(own)[0].itertuples(index=False)
    ]
    curves = pd.DataFrame(rows, columns=["response", "group", "time", "people", "mean", "sem"])
    return {"curves.csv": as_csv(curves), "clusters.csv": as_csv(measures.clusters)}
