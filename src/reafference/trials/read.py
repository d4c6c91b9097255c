"""From a lab's file to a trial table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from reafference.errors import check_names
from reafference.files import PathLike
from reafference.trials.validate import validate


def read(
    source: PathLike | pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    outliers: str = "keep",
) -> pd.DataFrame:
    """Read a CSV file or a DataFrame. `columns` maps our names to the source's."""
    check_names("outliers setting", [outliers], ["keep"])
    if isinstance(source, pd.DataFrame):
        table, name = source, "The table"
    else:
        table, name = pd.read_csv(source), Path(source).name
        table.index += 2  # the line in the file
    check_names("column", (columns or {}).values(), table.columns)
    return validate(table.rename(columns={v: k for k, v in (columns or {}).items()}), name)
