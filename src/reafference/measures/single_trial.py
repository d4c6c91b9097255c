"""The change in the hand across one perturbed trial, against the size of that perturbation."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from reafference.measures.positions import Averages, Positions
from reafference.trials.columns import OF_CURSOR, perturbations_of, reach_columns
from reafference.trials.runs import Array, felt, is_word, targets_of

MOST_SIZES, FEWEST_TRIALS = 15, 4


def changes(positions: Positions, series: str) -> dict[str, Averages]:
    """For each perturbation that comes in single trials, each person's mean change at each `size`.

    A change is the next response to the same target less the last one, since the perturbed trial's
    own may be corrected as it is made. Nobody is mirrored: a size keeps its sign.
    """
    table, declared = positions.table, reach_columns(positions.table)
    mixed = (
        positions.moved & positions.block.categories.str.startswith("mixed")[positions.block.codes]
    )
    if not mixed.any():
        return {}
    reaches = pd.Series(np.arange(len(table), dtype=float)).where(positions.moved)
    keys = [
        positions.person,
        targets_of(table),
        positions.moved,
        table.get("session", 0 * positions.person),
    ]
    before, after = (
        reaches.groupby(keys, observed=True).shift(step).fillna(-1).to_numpy(int)
        for step in (1, -1)
    )
    recorded = np.append(positions.rows(series), False)
    usable = (
        mixed & recorded[before] & recorded[after] & ~is_word(table, "fb_mode", "none", "channel")
    )
    places = np.flatnonzero(usable)
    entries = (
        np.repeat([1.0, -1.0], len(places)),
        (np.tile(places, 2), np.r_[after[places], before[places]]),
    )
    change = csr_array(entries, shape=(len(table), len(table)))

    acting = {name: felt(table, name) for name in perturbations_of(table) if declared[name].signed}
    count = np.sum([size != 0 for size in acting.values()], 0)
    found = {}
    for name, size in acting.items():
        alone = usable & (count == (size != 0))
        if name in OF_CURSOR:  # a clamp of 0 is no rotation of 0
            alone &= is_word(table, "fb_mode", "clamped") == (name == "clamp")
        if np.count_nonzero(size[alone]) >= FEWEST_TRIALS * len(positions.subjects):
            own = positions.averaged(
                series, np.flatnonzero(alone), np.ones(len(table)), {"size": _binned(size, alone)}
            )
            found[name] = Averages(own.cells, {series: own.weights[series] @ change})
    return found


def _binned(size: Array, rows: Array) -> Array:
    """Sizes that are drawn from a continuum, as the means of bins with equally many."""
    sizes = pd.Series(size).where(rows).round(6)
    if sizes.nunique() <= MOST_SIZES:
        return sizes.to_numpy()
    bins = pd.qcut(sizes.where(sizes != 0), MOST_SIZES - 5, labels=False, duplicates="drop")
    return sizes.groupby(bins.fillna(-1)).transform("mean").to_numpy()


def sensitivity(change: Averages) -> Averages:
    """Each person's regression slope of change on size, positive if the hand opposes it."""
    cells = change.cells
    centred = cells["size"] - cells.groupby("person")["size"].transform("mean")
    spread = (centred**2).groupby(cells["person"]).transform("sum")
    varied = np.flatnonzero(spread > 0)
    person, people = pd.factorize(cells["person"].iloc[varied])
    summing = csr_array((np.ones(len(varied)), (person, varied)), shape=(len(people), len(cells)))
    slopes = summing @ diags_array((-centred / spread).fillna(0).to_numpy())
    weights = {series: csr_array(slopes @ own) for series, own in change.weights.items()}
    return Averages(pd.DataFrame({"person": people}), weights)
