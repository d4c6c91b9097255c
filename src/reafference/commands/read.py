import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reafference as rf
from reafference.commands import common
from reafference.errors import InputError


def read(
    source: Annotated[Path, Argument(help="A data file or a study file (.toml).")],
    column: common.Column = None,
    outliers: common.Outliers = None,
    out: Annotated[
        Path | None,
        Option(
            help="A folder for the clean table (trials.csv) and its figure (overview.png), or "
            "the name of a .csv file, which gets a .png beside it."
        ),
    ] = None,
) -> None:
    """Say what a file holds, draw it, and write it as a clean trial table."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the summary has them
            written = rf.write_trials(source, out, reading=common.reading(column, outliers))
    except InputError as error:
        for draft in getattr(error, "__notes__", []):
            print(common.printable(draft))
        raise
    print(common.printable(written.summary))
    if out is None:
        print("\nAdd --out FOLDER to write the clean table and a figure.")
