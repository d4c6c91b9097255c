"""Simulate the experiments of Ghahramani et al. and of Haith & Vijayakumar."""

from dataclasses import asdict

import pandas as pd

from reafference.files import PathLike, as_csv
from reafference.papers import aligning, dark_arm, integrating, poster, recalibrating
from reafference.report.folder import check_folder, write_folder
from reafference.report.page import render

EXPERIMENTS = integrating, recalibrating, dark_arm, aligning, poster
FILES = "report.html", "claims.csv"
FIGURES = *(f"figure{n}" for n in range(2, 7)), "patients", "maps", "poster", "field"


def reproduce(out: PathLike | None = None, figures: str | None = None) -> pd.DataFrame:
    """Check the claims of Ghahramani et al. (1997) and of Haith & Vijayakumar, by simulation.

    Args:
        out: A folder for report.html and claims.csv. By default nothing is written.
        figures: "svg" or "pdf", to write each figure as a file of its own too.

    Returns:
        A row for each `claim`, with what was `published`, what is `computed`, whether it `holds`,
        its `basis` and its `source`. `holds` is false where a paper is wrong, and empty for a claim
        that cannot be tested.
    """
    if out is not None:
        check_folder(out, figures, [], FILES, FIGURES)
    experiments = [experiment.run() for experiment in EXPERIMENTS]
    rows = [asdict(claim) | {"source": e.source} for e in experiments for claim in e.claims]
    claims = pd.DataFrame(rows).astype({"holds": "boolean"})
    if out is not None:
        page = render("reproduction.html", experiments=experiments, verdict=verdict(claims))
        sections = {name: section for e in experiments for name, section in e.figures.items()}
        write_folder(out, dict(zip(FILES, [page, as_csv(claims)], strict=True)), sections, figures)
    return claims


def verdict(claims: pd.DataFrame) -> str:
    """The tally, in a sentence."""
    wrong = (claims["basis"] == "paper is wrong") & ~claims["holds"].fillna(True)
    tested = claims.loc[~wrong, "holds"].dropna()
    return (
        f"{tested.sum()} of {len(tested)} claims hold. The papers are wrong in {wrong.sum()} "
        f"further places, and {claims['holds'].isna().sum()} claim cannot be tested."
    )
