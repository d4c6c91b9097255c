"""Divide each person's reaches into named blocks, from their schedule alone.

A block is named for what it does to the person, relative to their first perturbation, and numbered
among its like: baseline, learning 1, test 1, washout 1, learning 2. So one name finds the same part
of the experiment in people whose blocks differ in length, in direction or in their catch trials.
"""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from reafference.trials.columns import MOVEMENTS, perturbations_of, reach_columns
from reafference.trials.runs import Array, Runs, felt, first_perturbation, is_word, subject_codes

KINDS = "baseline", "learning", "reversal", "other", "mixed", "washout", "test"
BASELINE, LEARNING, REVERSAL, OTHER, MIXED, WASHOUT, TEST = range(len(KINDS))
PERTURBED = LEARNING, REVERSAL, OTHER, MIXED

SCATTERED, BRIEF = 4, 3  # the longest run of test trials, and of any others, that is not a block
NEAR, FLICKERING = 25, 5  # so many brief runs, each so near the last, are catch trials or a mixture
INTERLUDE = 8  # a break in a perturbation is no block if both sides are so many times as long
BY_CHANCE = 10  # the longest run of one perturbation that is taken for part of a random order
MOSTLY, SELDOM = 0.6, 0.15  # a lasting one is on so many trials, and another on so few


def blocks_of(table: pd.DataFrame) -> pd.Categorical:
    """Each row's block, in a validated table of reaches. A probe is in that of the reach before."""
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    person = subject_codes(table)[moved]
    kinds = _kinds(table, moved, person)
    day = pd.factorize(table["session"])[0][moved] if "session" in table else 0 * person
    edges = [*Runs(person).starts, len(person)] if moved.any() else []
    schedules = [(kinds[a:b], np.diff(day[a:b], prepend=day[a]) != 0) for a, b in pairwise(edges)]

    keys = [own.tobytes() + nights.tobytes() for own, nights in schedules]
    found = {key: _blocks(*own) for key, own in dict(zip(keys, schedules, strict=True)).items()}
    # A control group is never perturbed. Its blocks are those of most people with as many reaches.
    usual = {len(key): key for key, _ in Counter(keys).most_common()[::-1] if len(found[key]) > 1}
    blocks = [found[key if len(found[key]) > 1 else usual.get(len(key), key)] for key in keys]

    every = [block for own in blocks for block in own]
    codes, names = pd.factorize(np.array([name for name, _ in every] or ["baseline"]))
    of_rows = pd.Series(np.nan, range(len(table)))
    of_rows[moved] = np.repeat(codes[: len(every)], [length for _, length in every])
    filled = of_rows.groupby(subject_codes(table)).ffill().fillna(0)
    return pd.Categorical.from_codes(filled.astype(int), names)


def like_the_first(table: pd.DataFrame) -> tuple[Array, Array]:
    """On each row: how much of the person's first perturbation acts, positive in its first
    direction; and whether any other perturbation does.
    """
    (first, sign), declared = first_perturbation(table), reach_columns(table)
    size, other = np.zeros(len(table)), np.zeros(len(table), bool)
    for place, name in enumerate(perturbations_of(table)):
        if declared[name].signed:
            acting = felt(table, name)
            size = np.where(first == place, acting * sign, size)
            other |= (first != place) & (acting != 0)
    return size, other


def _kinds(table: pd.DataFrame, moved: Array, person: Array) -> Array:
    """What each reach is, by itself."""
    size, other = (each[moved] for each in like_the_first(table))
    errorless = is_word(table, "fb_mode", "none", "unknown", "channel", "clamped")[moved]
    cases = [_single_trials(size, (size != 0) | other, person), size > 0, size < 0, other]
    kinds = np.select([*cases, errorless], [MIXED, LEARNING, REVERSAL, OTHER, TEST], WASHOUT)
    return kinds.astype(np.int8)


def _single_trials(size: Array, perturbed: Array, person: Array) -> Array:
    """Perturbed trials that come one at a time, in a series whose size keeps going up and down."""
    runs = Runs(person, perturbed)
    starts, lone = (each[perturbed[runs.starts]] for each in (runs.starts, runs.lengths == 1))
    series, found = Runs(person[starts], lone), np.zeros(len(size), bool)
    steps = series.steps(size[starts])
    turns = np.minimum(series.sums(1 * (steps > 0)), series.sums(1 * (steps < 0)))
    varied = (series.lengths >= FLICKERING) & (2 * turns > SELDOM * series.lengths)
    found[starts] = lone & series.spread(varied)
    return found


def _blocks(kinds: Array, nights: Array) -> list[tuple[str, int]]:
    """One person's blocks, each with its number of reaches."""
    for smooth in (
        _without_scattered_tests,
        _without_flicker,
        _with_whole_mixtures,
        _without_interludes,
    ):
        kinds = smooth(kinds.copy())
    begun = np.maximum.accumulate(np.isin(kinds, PERTURBED))
    kinds = np.where(begun, kinds, BASELINE)
    runs, seen = Runs(kinds, np.cumsum(nights & begun)), Counter[int]()
    named = []
    for kind, length in zip(kinds[runs.starts].tolist(), runs.lengths.tolist(), strict=True):
        seen[kind] += 1
        named.append((KINDS[kind] + f" {seen[kind]}" * (kind != BASELINE), length))
    return named


def _without_scattered_tests(kinds: Array) -> Array:
    """They join the block that they are in. One that ends a perturbation with no others in it
    stays, as its aftereffect.
    """
    runs = Runs(kinds)
    kind, length = pd.Series(kinds[runs.starts]), pd.Series(runs.lengths)
    short = (kind == TEST) & (length <= SCATTERED)
    before = kind.shift()
    ends = before.isin(PERTURBED) & (length.shift() > BRIEF) & (kind.shift(-1) != before)
    recurs = short.shift(2, fill_value=False) & (kind.shift(3) == before)
    scattered = runs.spread((short & (recurs | ~ends)).to_numpy())
    if scattered.all():
        return kinds
    return pd.Series(kinds).mask(scattered).ffill().bfill().to_numpy(int)


def _without_flicker(kinds: Array) -> Array:
    """Where the schedule keeps changing, that is one block: with catch trials, or else mixed."""
    runs = Runs(kinds)
    brief = runs.lengths <= BRIEF
    starts, ends = runs.starts[brief], (runs.starts + runs.lengths)[brief]
    for stretch in np.split(
        np.arange(len(starts)), np.flatnonzero(starts[1:] - ends[:-1] > NEAR) + 1
    ):
        if len(stretch) >= FLICKERING:
            within = kinds[starts[stretch[0]] : ends[stretch[-1]]]
            counts = np.bincount(within, minlength=len(KINDS))
            most, perturbed = counts.argmax(), counts[list(PERTURBED)].sum()
            lasting = most in PERTURBED and counts[most] >= max(
                MOSTLY * len(within), (1 - SELDOM) * perturbed
            )
            within[:] = most if lasting else MIXED
    return kinds


def _with_whole_mixtures(kinds: Array) -> Array:
    """A random order may begin or end with a few trials of one kind."""
    runs = Runs(kinds)
    kind, steps = kinds[runs.starts], list(pairwise(range(len(runs.starts))))
    for inner, outer in *steps, *((second, first) for first, second in steps[::-1]):
        if kind[inner] == MIXED and kind[outer] in PERTURBED and runs.lengths[outer] <= BY_CHANCE:
            kind[outer] = MIXED
    return runs.spread(kind)


def _without_interludes(kinds: Array) -> Array:
    """A lone catch trial, or a short test in a long perturbation, does not begin it anew."""
    runs = Runs(kinds)
    kind, length = kinds[runs.starts], runs.lengths
    for k in range(1, len(kind) - 1):
        short = length[k] <= BRIEF or INTERLUDE * length[k] <= min(length[k - 1], length[k + 1])
        between = kind[k - 1] == kind[k + 1] and kind[k - 1] in PERTURBED
        if short and between and kind[k] not in PERTURBED:
            kind[k] = kind[k - 1]
    return runs.spread(kind)
