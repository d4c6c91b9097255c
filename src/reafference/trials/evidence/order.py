"""Which column gives the order of the trials, where the rows may be out of order or incomplete."""

import numpy as np
import pandas as pd

from reafference.trials.cells import as_times
from reafference.trials.columns import SCREENS, kind_of
from reafference.trials.evidence.view import Clue, View
from reafference.trials.evidence.vocabulary import mentions, names, words
from reafference.trials.runs import Array, Runs, closed_up

FEWEST = 8  # values that show a column to be a count
SCREENS_AT_MOST = 5  # numbers that everybody skips at one place, for instructions or a break


def order(view: View) -> Clue | None:
    """A count that is in the rows' order and skips nothing adds nothing, and is left alone."""
    if "trial" in view or len(view.table) < FEWEST:
        return None
    counts = {name: found for name in view.unused if (found := _count(view, name)) is not None}
    called = [name for name in counts if mentions(name, "trial") and not _is_an_index(name)]
    in_order = [name for name, (rows, _) in counts.items() if (np.diff(rows) > 0).all()]
    needed = kind_of(view.table) == "reach"
    usual = _roughness(view, np.arange(len(view.table)))

    for name in sorted(counts.keys() - in_order, key=lambda name: (name not in called, name)):
        change = _roughness(view, counts[name][0]) / usual
        rivals = set(in_order) & set(called) if name in called else in_order
        certain = name in called and not rivals and change < 1.1
        if certain or (needed and (change < 0.9 or (not rivals and change < 1.1))):
            return _order(
                name, "numbers each person's trials, in another order than the rows", certain
            )
    for name in sorted(in_order, key=lambda name: name not in called)[:1] if needed else ():
        if _skips_trials(view, name, counts[name][1]):
            certain = name in called
            return _order(name, "numbers the rows with gaps, as if trials were deleted", certain)
    return _by_clock(view, usual) if needed else None


def _by_clock(view: View, usual: float) -> Clue | None:
    """A time that runs backwards, or in whose order the hand is smoother than `usual`."""
    for name in view.unused:
        times = as_times(column := view.table[name])
        if times is None and column.dtype.kind in "fi" and mentions(name, "clock", "trial"):
            times = column
        if times is not None:
            ranks = times.rank().to_numpy(float, na_value=np.nan)
            backwards = np.mean(Runs(view.person).steps(ranks) < 0) > 0.9
            if backwards or _roughness(view, np.lexsort((ranks, view.person))) < 0.9 * usual:
                remedy = "Sort each person's rows by it, or add a column that numbers the trials."
                reason = "shows that the rows are out of order"
                return Clue("trial", name, reason, remedy, "order", nameable=False)
    return None


def _order(name: str, reason: str, certain: bool) -> Clue:
    remedy = f'Add --column "trial={name}", or trial = "{name}" under [columns] in a study file.'
    return Clue("trial", name, reason, remedy, "order", certain)


def _is_an_index(name: str) -> bool:
    """jsPsych's trial_index counts screens, and PsychoPy's thisIndex a list of conditions."""
    return bool({"index", "idx", "id", "type"} & set(words(name)))


def is_count(view: View, name: str) -> bool:
    """Whether a column numbers the trials, rather than screens or a list of conditions."""
    return not _is_an_index(name) and _count(view, name) is not None


def _count(view: View, name: str) -> tuple[Array, Runs] | None:
    """If a column counts trials: the rows in its order, and the stretches that it runs through."""
    if view.table[name].dtype.kind not in "iuf":
        return None
    values = view.table[name].to_numpy(float, na_value=np.nan)
    if not np.array_equal(values, values.round()):
        return None
    for within in _stretches(view, name):
        rows = np.lexsort((values, within, view.person))
        stretches = Runs(view.person[rows], within[rows])
        steps = stretches.steps(values[rows])[~stretches.first]
        if len(steps) and steps.min() > 0 and np.median(stretches.lengths) >= FEWEST:
            usual = np.median(steps)
            return (rows, stretches) if usual <= 10 and np.mean(steps == usual) > 0.5 else None
    return None


def _stretches(view: View, name: str) -> list[Array]:
    """What a count may run through: the person, each session, each block, or each rise."""
    found = [np.zeros(len(view.table), int)]
    blocks = [other for other in view.unused if names(other, "block") and other != name]
    for other in *view.table.columns.intersection(["session", "block"]), *blocks[:3]:
        numbered = view.table[other].dtype.kind in "iuf"
        codes = pd.factorize(view.table[other], sort=numbered)[0]
        found.append(found[1] * (codes.max() + 2) + codes if len(found) > 1 else codes)
    rises = restarts(view, name)
    return found if rises is None else [*found, rises]


def restarts(view: View, name: str) -> Array | None:
    """If a count rises and starts again: on each row, how often it has started again."""
    if view.table[name].dtype.kind not in "iuf":
        return None
    steps = np.diff(view.table[name].to_numpy(float, na_value=np.nan))
    if not len(steps) or np.mean(steps == 1) < 0.6 or np.mean(steps <= 0) > 1 / FEWEST:
        return None
    return np.r_[0, np.cumsum(steps <= 0)] if (steps <= 0).any() else None


def _roughness(view: View, rows: Array) -> float:
    """How far the hand moves from one row to the next. It is least in the true order."""
    steps = abs(Runs(view.person[rows]).steps(view.hand[rows]))
    return float(np.nanmean(steps.clip(max=90))) or 1.0 if np.isfinite(steps).any() else 1.0


def _skips_trials(view: View, name: str, stretches: Runs) -> bool:
    """Deleted trials fall anywhere. A few numbers that everybody skips were screens."""
    values = view.numbers(name)
    if SCREENS in view.table:
        values = closed_up(values, view.table[SCREENS].to_numpy(), view.person)
    steps = stretches.steps(values)
    usual = np.nanmedian(steps)
    gaps = np.flatnonzero(steps > usual)
    if not len(gaps) or (usual > 1 and (steps[gaps] % usual).any()):
        return False
    people = Runs(view.person)
    _, sharing = np.unique(people.places()[gaps], return_counts=True)
    shared = len(people.starts) > 1 and np.median(sharing) > len(people.starts) / 2
    return not (shared and steps[gaps].max() <= usual + SCREENS_AT_MOST)
