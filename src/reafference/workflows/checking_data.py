"""From a lab's file to a summary, a figure and a clean table, or else to a draft study file."""

import io
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reafference.files import PathLike, as_csv, check_outputs, write_files
from reafference.outputs import Outputs
from reafference.trials.columns import is_unused, responses_of
from reafference.trials.describe import describe
from reafference.trials.reading.draft import Unfamiliar, Unnamed, draft
from reafference.trials.reading.patterns import at_home
from reafference.trials.reading.reader import as_saved, read


@dataclass(frozen=True, eq=False, repr=False)
class WrittenTrials:
    """What `rf.write_trials` made of a file. Printing it shows the `summary`.

    Attributes:
        trials: The trial table, or None if no column is known to be a response.
        draft: The text of a study file to edit, or "" if none was needed.
        files: The files that were written.
        summary: All that `reafference read` prints.
    """

    trials: pd.DataFrame | None
    draft: str
    files: tuple[Path, ...]
    summary: str

    def __repr__(self) -> str:
        return self.summary


def write_trials(
    source: PathLike | pd.DataFrame,
    out: PathLike | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
) -> WrittenTrials:
    """Read a file, say what it holds, draw it, and write it as a clean trial table.

    Where a column that is needed has no known name, this drafts a study file from what the columns
    hold, unless `source` is a study file or `reading` has more than `columns` and `outliers`. If
    the response is what is missing, and the draft is written to an `out` that has no study file or
    table yet, that is a success. Otherwise the error of `rf.read` is raised, and shows the draft.

    Args:
        source: A data file, a study file (.toml) or a DataFrame.
        out: A folder for trials.csv, overview.png and any draft, study.toml. Or the name of a .csv
            file, which gets a .png and any .toml beside it. By default nothing is written.
        reading: Settings for `rf.read`, such as `{"columns": {"hand_angle": "Handdeg"}}`.

    Returns:
        A `WrittenTrials`, with the table, its summary, any draft, and the files that were written.
    """
    settings = dict(reading or {})
    folder = None if out is None else Path(out)
    try:
        trials = read(source, **settings)
    except Unnamed as error:
        if (file := _to_draft_for(source, settings)) is None:
            raise
        text, written, summary = _draft(file, folder)
        # With an earlier table there, a script that went on would take it for this file's.
        if not (isinstance(error, Unfamiliar) and folder and written) or _paths(folder)[0].exists():
            error.add_note(summary)
            raise
        unread = f"No column of {file.name} is known to be a response, so no trials were read yet."
        return WrittenTrials(None, text, written, f"{summary}\n{unread}")

    text, written, summary = "", (), ""
    may_hide_a_response = not responses_of(trials) and any(map(is_unused, trials))
    if may_hide_a_response and (file := _to_draft_for(source, settings)):
        text, written, summary = _draft(file, folder)
    summary = f"{summary}\n{describe(trials)}".lstrip("\n")
    if folder is None:
        return WrittenTrials(trials, text, written, summary)
    table, figure = _write(trials, folder)
    summary += f"\n\nWrote {table} and {figure}."
    return WrittenTrials(trials, text, (*written, table, figure), summary)


def _paths(out: Path) -> tuple[Path, Path, Path]:
    """Where the table, the figure and a drafted study file go."""
    if out.suffix.lower() == ".csv":
        return out, out.with_suffix(".png"), out.with_suffix(".toml")
    return out / "trials.csv", out / "overview.png", out / "study.toml"


def _write(trials: pd.DataFrame, out: Path) -> tuple[Path, Path]:
    from reafference.report.figures.overview import overview  # Matplotlib is slow to load

    table, figure, _ = _paths(out)
    outputs = Outputs(table.parent, trials.attrs["sources"])
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        overview(trials).savefig(image, format="png", dpi=130)
    outputs.write({table.name: as_csv(trials), figure.name: image.getvalue()})
    return table, figure


def _to_draft_for(source: PathLike | pd.DataFrame, settings: Mapping[str, Any]) -> Path | None:
    """The data file, unless its user has begun on settings that a draft would leave out."""
    if isinstance(source, pd.DataFrame) or settings.keys() - {"columns", "outliers"}:
        return None
    return None if Path(source).suffix.lower() == ".toml" else at_home(source)


def _draft(file: Path, out: Path | None) -> tuple[str, tuple[Path, ...], str]:
    """A draft of a study file, the file that it was written to if any, and what to say."""
    study = None if out is None else _paths(out)[2]
    text = draft(as_saved(file), _relative(file, study.parent if study else Path()))
    if study is None:
        advice = "Save the lines above as study.toml, edit them, and read that file."
        return text, (), f"{text}\n{advice}"
    if study.exists():
        return text, (), f"{text}\n{study} exists and was left as it is."
    check_outputs([study], [file])
    write_files({study: text})
    advice = f"Wrote the draft above to {study}. Edit it, and give that file to `reafference read`."
    return text, (study,), f"{text}\n{advice}"


def _relative(file: Path, folder: Path) -> str:
    folder, file = folder.resolve(), file.resolve()
    on_one_drive = folder.anchor == file.anchor
    return Path(os.path.relpath(file, folder) if on_one_drive else file).as_posix()
