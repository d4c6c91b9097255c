"""Outlier detection by a running median (a Hampel filter) on the residuals of a robust regression.

A running median alone takes the first trials of a block for outliers. So the part of each
person's responses that their schedule explains is fitted and removed first.
"""

from functools import partial

import numpy as np
import pandas as pd

from reafference.trials.columns import DISPLACE_CURSOR, MOVEMENTS, outlier_column
from reafference.trials.runs import (
    Array,
    Runs,
    by_target,
    count,
    felt,
    in_batches,
    is_word,
    subject_codes,
    targets_of,
    wrap,
)

# Aims are chosen, not made with noise: a jump in one is real.
SCREENED = ("hand_angle", "hand_report", "visual_report", "compensation")

LIMIT = 4  # robust SDs
EXTREME = 90  # degrees from the neighbours, which no noise explains
HALF = 3  # responses on each side in the running median
FEWEST = 10  # responses from which a person's noise can be judged
DECAYS = (0.2, 0.6, 0.88)  # the share of a jump that is still to come after each trial
SD_PER_STEP = 1.4826 / np.sqrt(2)  # from the median difference between neighbours


def mask_outliers(table: pd.DataFrame, in_degrees: bool) -> list[str]:
    """Add a column of flags for each screened response, and say what was done."""
    counts = []
    for response in SCREENED:
        if response in table and (recorded := table[response].count()):
            angular = in_degrees and response != "compensation"
            found = np.concatenate(in_batches(partial(_outliers, response, angular), table))
            name = outlier_column(response)
            masked = table[name] = found | np.asarray(table.get(name, False))
            counts.append(
                f"{masked.sum():,} of {count(recorded, 'value')} of {response} "
                f"({masked.sum() / recorded:.2%})"
            )
    if not counts:
        return []
    extreme = f" or {EXTREME} degrees" if in_degrees else ""
    return [
        f"Masked as outliers: {'; '.join(counts)}. An outlier lies more than {LIMIT} of the "
        f"person's robust SDs{extreme} from the running median of {2 * HALF + 1} responses, after "
        "allowing for the jumps that the schedule explains. Its trial still counts as experience."
    ]


def _outliers(response: str, angular: bool, table: pd.DataFrame) -> Array:
    values = table[response].to_numpy()
    scored = ~np.isnan(values) & ~np.asarray(table.get("excluded_by_authors", False))
    if response in ("hand_angle", "compensation"):
        scored &= is_word(table, "fb_mode", "channel") == (response == "compensation")
    rows, found = np.flatnonzero(scored), np.zeros(len(table), bool)
    if not rows.size:
        return found
    person = subject_codes(table)
    values, people = values[rows], Runs(person[rows])

    neighbours = people.running_median(values, HALF)
    extreme = angular & (abs(values - neighbours) > EXTREME)
    cleaned = np.where(extreme, neighbours, values)
    explained = _robust_regression(cleaned, _regressors(table, person)[rows], people)
    residuals = values - explained
    usual = people.running_median(residuals, HALF)
    enough = people.spread(people.lengths >= FEWEST)
    expected = usual + explained
    deviation = values - expected
    if angular and response == "hand_angle":
        deviation = wrap(deviation)  # a hand that is meant to be near 180 may be written as -179
    # After a pause or a change of conditions, any amount of forgetting is real.
    deviation = np.where(
        _after_a_change(table, person)[rows], _beyond(deviation, -expected), deviation
    )

    threshold = _threshold(cleaned - explained, explained, people)
    outlying = enough & (abs(deviation) > threshold)
    # Early in a block, a leap that a neighbour shares is a change of aim, or savings.
    rise = np.nan_to_num(people.steps(values), nan=np.inf)
    alone = np.min(np.abs([rise, np.roll(rise, -1), values - neighbours]), axis=0) > threshold / 2
    changes = [person, *(felt(table, name) for name in DISPLACE_CURSOR)]
    outlying &= alone | ~_early(table, changes, 2 * HALF)[rows]
    if outlying.any() and "target_angle" in table:
        outlying &= _outlying_for_its_target(
            residuals, person[rows], targets_of(table, 5)[rows], threshold
        )
    found[rows] = outlying | (
        extreme & (abs(deviation) > EXTREME) & people.spread(people.lengths > HALF)
    )
    return found


def _beyond(values: Array, end: Array) -> Array:
    """How far values lie outside the stretch from 0 to `end`."""
    return values - np.clip(values, np.minimum(end, 0), np.maximum(end, 0))


def _threshold(residuals: Array, explained: Array, people: Runs) -> Array:
    """How far from its expected value a response may lie."""
    steps = abs(people.steps(residuals))
    # Drift widens the longer steps, and a quick learner's corrections the shorter ones.
    overall = people.spread(
        np.minimum(*map(people.median_sizes, (steps, people.steps(residuals, 2))))
    )
    # People are noisier while they search for a strategy, and few responses tell little.
    local = 0.55 * people.running_median(np.nan_to_num(steps), 12)
    noise = SD_PER_STEP * np.maximum(overall, local) * people.spread(1 + 8 / people.lengths)
    # People differ from the fit most where it moves fastest.
    jump = np.nan_to_num(abs(people.steps(explained, 2)))
    threshold = np.hypot(LIMIT * noise, 0.4 * np.maximum(jump, np.roll(jump, -2)))
    # With next to no noise, or responses on a coarse scale, there is no SD to judge by.
    size = people.spread(np.maximum.reduceat(abs(residuals + explained), people.starts))
    return np.where(overall > 1e-3 * size, np.maximum(threshold, 0.05 * size), np.inf)


def _regressors(table: pd.DataFrame, person: Array) -> Array:
    """For each row: its force and shift, and exponential moving averages of each perturbation."""
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    regressors = []
    for name, teaching in (
        ("rotation", is_word(table, "fb_mode", "rotated", "veridical")),
        ("clamp", is_word(table, "fb_mode", "rotated", "veridical", "clamped")),
        ("force", ~is_word(table, "fb_mode", "channel")),
        ("proprio_shift", moved),
    ):
        if name in ("force", "proprio_shift") and name in table:
            regressors.append(table[name].to_numpy())
        perturbation = felt(table, name)
        if not perturbation.any():
            continue
        taught = teaching & moved
        previous = np.cumsum(taught) - taught - 1  # the last trial before each row that taught
        own = (previous >= 0) & (person[taught][previous] == person)
        place = Runs(person[taught]).places()
        for decay in DECAYS:
            history = perturbation[taught] * (1 - decay)
            for lag in 1, 2, 4, 8, 16, 32:  # over the last 64 trials, by recursive doubling
                history[lag:] += decay**lag * history[:-lag] * (place[lag:] >= lag)
            regressors.append(history[previous] * own)
        if (idle := moved & ~teaching).any():  # a trial that teaches nothing lets some be forgotten
            follows_idle = np.r_[False, idle[moved]][np.cumsum(moved) - moved]
            regressors.append(regressors[-2] * follows_idle)
    return np.column_stack(regressors) if regressors else np.zeros((len(table), 1))


def _robust_regression(values: Array, regressors: Array, people: Runs) -> Array:
    """The fitted values of each person's regression of the response on the regressors.

    It is fitted to first differences, by iteratively reweighted least squares with Cauchy weights.
    """
    change = np.nan_to_num(people.steps(values))
    design = np.diff(regressors, axis=0, prepend=regressors[:1]) * ~people.first[:, None]
    both = np.vstack([design.T, change])
    size = len(both) - 1
    weight = np.ones(len(values))
    for _ in range(3):
        sums = [np.add.reduceat(both * (c * weight), people.starts, 1) for c in both[:-1]]
        moments = np.stack(sums)
        gram, cross = moments[:, :size].transpose(2, 0, 1), moments[:, size].T
        # A ridge penalty keeps a few trials from being fitted by large terms that cancel.
        gram = gram * (1 + 0.02 * np.eye(size)) + 1e-12 * np.eye(size)
        slopes = people.spread(np.linalg.solve(gram, cross[..., None])[..., 0])
        errors = abs(change - np.einsum("ij,ij->i", design, slopes))
        usual = people.spread(people.sums(errors) / people.lengths) + 1e-12
        weight = 1 / (1 + (errors / (2 * usual)) ** 2)
    return np.einsum("ij,ij->i", regressors, slopes)


def _after_a_change(table: pd.DataFrame, person: Array) -> Array:
    """The first trials after a pause, a new session or instruction, or a switch of feedback."""
    keys = [person, is_word(table, "fb_mode", "none")]
    for name in table.columns.intersection(["session", "instr_strategy"]):
        keys.append(pd.factorize(table[name])[0])
    if "break_before" in table:
        keys.append(np.cumsum(table["break_before"].to_numpy()))
    return _early(table, keys, HALF)


def _early(table: pd.DataFrame, keys: list[Array], trials: int) -> Array:
    """The first reaches after any of `keys` changes, and the probes that follow them."""
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    early = Runs(*(key[moved] for key in keys)).places() < trials
    return np.r_[False, early][np.cumsum(moved)]


def _outlying_for_its_target(
    residuals: Array, person: Array, target: Array, threshold: Array
) -> Array:
    """People adapt and err differently at each target, so its own reaches must disagree too."""
    order = by_target(person, target)
    runs = Runs(person[order], target[order])
    agrees = (
        abs(residuals[order] - runs.running_median(residuals[order], 2)) <= threshold[order] * 0.6
    )
    outlying = np.empty(len(residuals), bool)
    outlying[order] = ~agrees | runs.spread(runs.lengths < 3)
    return outlying
