"""People who had the same schedule. Each caller says which facts make up a schedule."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pandas as pd

from reafference.trials.columns import CURSOR, reach_columns
from reafference.trials.runs import Array, Runs, subject_codes


def mirrored(table: pd.DataFrame, signs: Array | pd.Series) -> pd.DataFrame:
    """A table of reaches with its perturbations and responses times each row's sign."""
    declared = (name for name, column in reach_columns(table).items() if column.signed)
    signed = table.columns.intersection([*declared, CURSOR])
    return table.assign(**{name: table[name] * signs + 0.0 for name in signed})


def alike(facts: pd.DataFrame) -> list[list[Hashable]]:
    """The sets of subjects whose facts agree row for row, largest first.

    Each person's rows are together, and the column `subject` says whose they are.
    """
    starts = Runs(subject_codes(facts)).starts
    rounded = facts.select_dtypes("float").round(6) + 0.0
    compared = facts.drop(columns="subject").assign(**rounded)
    hashes = pd.util.hash_pandas_object(compared, index=False).to_numpy()
    sets = defaultdict(list)
    for who, own in zip(facts["subject"].iloc[starts], np.split(hashes, starts[1:]), strict=True):
        sets[own.tobytes()].append(who)
    return sorted(sets.values(), key=len, reverse=True)
