"""`reafference read`: say what a file was understood to hold, draw it, and write it clean."""

import io
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reafference.commands.common import Column, Outliers, column_names, printable
from reafference.files import as_csv, check_outputs, write_files
from reafference.outputs import Outputs

if TYPE_CHECKING:
    import pandas as pd


def read(
    source: Annotated[Path, typer.Argument(help="A data file or a study file (.toml).")],
    column: Column = None,
    outliers: Outliers = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A folder for the clean table (trials.csv) and its figure (overview.png), or "
            "the name of a .csv file, which gets a .png beside it."
        ),
    ] = None,
) -> None:
    """Say what a file holds, draw it, and write it as a clean trial table."""
    from reafference.trials.columns import is_unused, responses_of
    from reafference.trials.describe import describe
    from reafference.trials.reading.draft import Unfamiliar, Unnamed
    from reafference.trials.reading.reader import read as read_trials

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # `describe` has them
            trials = read_trials(source, column_names(column), outliers)
    except Unnamed as error:
        if not _offer_draft(source, out) or not isinstance(error, Unfamiliar):
            raise
        _say(f"No column of {source.name} is known to be a response, so no trials were read yet.")
        return
    if not responses_of(trials) and any(map(is_unused, trials)):  # it may not be a schedule
        _offer_draft(source, out)
    _say(describe(trials))
    if out is None:
        _say("\nAdd --out FOLDER to write the clean table and a figure.")
    else:
        _say("\nWrote {} and {}.".format(*_write(trials, out)))


def _places(out: Path) -> tuple[Path, Path, Path]:
    """Where the table, the figure and a drafted study file go."""
    if out.suffix.lower() == ".csv":
        return out, out.with_suffix(".png"), out.with_suffix(".toml")
    return out / "trials.csv", out / "overview.png", out / "study.toml"


def _write(trials: "pd.DataFrame", out: Path) -> tuple[Path, Path]:
    from reafference.report.figures.overview import overview

    table, figure, _ = _places(out)
    outputs = Outputs(table.parent, trials.attrs["sources"])
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        overview(trials).savefig(image, format="png", dpi=130)
    outputs.write({table.name: as_csv(trials), figure.name: image.getvalue()})
    return table, figure


def _offer_draft(source: Path, out: Path | None) -> bool:
    """Show a draft of a study file, write it to `out`, and say whether that is a success."""
    from reafference.trials.reading.draft import draft
    from reafference.trials.reading.reader import as_saved

    if source.suffix.lower() == ".toml":
        return False
    table = as_saved(source)
    if out is None:
        _say(draft(table, _seen_from(Path(), source)))
        _say("Save the lines above as study.toml, edit them, and read that file.")
        return False
    clean, _, study = _places(out)
    text = draft(table, _seen_from(study.parent, source))
    _say(text)
    if study.exists():
        _say(f"{study} exists and was left as it is.")
        return False
    check_outputs([study], [source])
    write_files({study: text})
    _say(f"Wrote the draft above to {study}. Edit it, and give that file to `reafference read`.")
    return not clean.exists()  # or a script would take an earlier table for this file's


def _seen_from(folder: Path, file: Path) -> str:
    folder, file = folder.resolve(), file.resolve()
    on_one_drive = folder.anchor == file.anchor
    return Path(os.path.relpath(file, folder) if on_one_drive else file).as_posix()


def _say(text: str) -> None:
    print(printable(text))
