"""What a trial table holds, in plain words."""

from textwrap import wrap
from typing import NamedTuple

import numpy as np
import pandas as pd

from reafference.trials.cells import label
from reafference.trials.cohorts import alike, mirrored
from reafference.trials.columns import (
    MOVEMENTS,
    kind_of,
    ours,
    perturbations_of,
    reach_columns,
    responses_of,
    stimuli_of,
    unit,
    with_role,
)
from reafference.trials.person_arrays import counted
from reafference.trials.reading.draft import contents
from reafference.trials.runs import (
    Array,
    Runs,
    count,
    direction_of,
    felt,
    is_word,
    some,
    subject_codes,
)
from reafference.trials.schedule_blocks import blocks_of

FEEDBACK = {"veridical": "true feedback", "none": "no feedback", "channel": "force channel"}
TESTS = ("none", "channel")
MOST_BLOCKS = 12
MOST_SCHEDULES = 4
MOST_GROUPS = 40  # that each have their schedule shown


class Cohort(NamedTuple):
    """The people who share a schedule, but for its direction."""

    rows: pd.DataFrame  # mirrored where need be, with `reach` counting each person's reaches
    people: int
    mirrored: int  # how many of them had the opposite direction

    @property
    def schedule(self) -> pd.DataFrame:
        """The first person's reaches."""
        first = self.rows[self.rows["subject"] == self.rows["subject"].iloc[0]]
        return first[is_word(first, "trial_kind", *MOVEMENTS)]

    @property
    def title(self) -> str:
        who = count(self.people, "person", "people")
        if self.people == 1:
            who = f"subject {self.rows['subject'].iloc[0]}"
        elif "group" in self.rows:
            who += f" (group {some(self.rows['group'].unique())})"
        return who + (f", {self.mirrored} of them mirrored to match" if self.mirrored else "")


def cohorts(table: pd.DataFrame) -> tuple[list[Cohort], int]:
    """The commonest schedules and each group's, and how many there are in all.

    Each is in its first person's direction.
    """
    people, moved = Runs(subject_codes(table)), is_word(table, "trial_kind", *MOVEMENTS)
    reach, direction = people.so_far(moved), np.where(direction_of(table) < 0, -1, 1)
    sets = alike(_blocked(table[moved], direction[moved])) if moved.any() else []
    if never_reached := table["subject"].iloc[people.starts][people.sums(moved) == 0].tolist():
        sets.append(never_reached)
    found: list[Cohort] = []
    covered: set[object] = set()
    first = table.iloc[people.starts]
    group_of = dict(zip(first["subject"], first.get("group", people.starts * 0), strict=True))
    for subjects in sets:
        groups = {group_of[who] for who in subjects}
        if len(found) >= (MOST_SCHEDULES if groups <= covered else MOST_GROUPS):
            continue
        covered |= groups
        within = table["subject"].isin(subjects).to_numpy()
        signs = direction[within] * direction[within][0]
        rows = mirrored(table[within], signs).assign(reach=reach[within])
        found.append(Cohort(rows, len(subjects), rows["subject"][signs < 0].nunique()))
    return found, len(sets)


def _blocked(reaches: pd.DataFrame, direction: Array) -> pd.DataFrame:
    """What each reach's block was, with directions aligned.

    Labs scatter test trials anew for each person, and a summary with a schedule for each would say
    nothing. So those may differ here, as may probes and pauses. Means for a fit allow none of this.
    """
    tests = is_word(reaches, "fb_mode", *TESTS)
    facts = reaches[["subject"]].assign(
        clamped=is_word(reaches, "fb_mode", "clamped"),
        test_block=np.where(tests & ~_scattered(reaches), reaches["fb_mode"].cat.codes, -1),
    )
    for name in perturbations_of(reaches):
        # Nothing is felt on a test trial, but the file may state its block's perturbation.
        facts[name] = np.where(tests, reaches[name].fillna(0), felt(reaches, name)) * direction
    return facts


def _scattered(reaches: pd.DataFrame) -> Array:
    """The test trials that are too few in a row to be a block, and belong to that around them."""
    person, tests = subject_codes(reaches), is_word(reaches, "fb_mode", *TESTS)
    runs, people = Runs(person, tests), Runs(person)
    return tests & (runs.spread(runs.lengths) < people.spread(people.lengths.clip(max=5)))


def describe(trials: pd.DataFrame) -> str:
    """Summarise a trial table in words, so that you can check how it was understood.

    Args:
        trials: A table that `rf.read` returned.

    Returns:
        Text that gives the people, their schedules block by block, how many responses were
        recorded, lost and masked, and what reading did to the data.
    """
    kind = kind_of(trials)
    lengths = trials.groupby("subject", sort=False).size()
    each = f"{lengths.min():,}" + f" to {lengths.max():,}" * (lengths.nunique() > 1)
    what = {"reach": "reaching", "localisation": "localisation", "arm": "locating the arm"}[kind]
    step = trials.attrs.get("time_unit", "trial")
    lines = [
        f"{count(len(lengths), 'person', 'people')} and {count(len(trials), step)} of {what} "
        f"({each} each), in {unit(trials)}.",
        f"People: {some(lengths.index)}.",
    ]
    if "group" in trials:
        sizes = trials.groupby("group", sort=False)["subject"].nunique()
        listed = [f"{name} ({size})" for name, size in sizes.items()]
        lines.append(f"Groups: {some(listed, MOST_GROUPS)}.")
    if "session" in trials:
        lines.append(f"Sessions: {some(trials['session'].unique())}.")
    if kind == "reach":
        lines += _reaches(trials)
    else:
        stimuli = [*stimuli_of(trials), *trials.filter(regex="^reliability_")]
        lines += [f"{name}: {contents(trials[name])}." for name in stimuli]
    lines += ["", *_responses(trials)]
    if others := [name for name in trials if not ours(name)]:
        lines += ["", f"Other columns, kept as they are: {some(others, 20)}."]
    if preparation := trials.attrs.get("preparation"):
        lines += ["", "Preparation:", *(f"  {sentence}" for sentence in preparation)]
    return "\n".join(lines)


def _tally(column: pd.Series) -> str:
    return ", ".join(f"{n:,} {word}" for word, n in column.value_counts().items() if n)


def _reaches(table: pd.DataFrame) -> list[str]:
    lines = [f"Kinds of trial: {_tally(table['trial_kind'])}."]
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    if not moved.any():
        return lines
    lines.append(f"Feedback on reaches: {_tally(table['fb_mode'][moved])}.")
    if "target_angle" in table and table["target_angle"].count():
        lines.append(f"Targets: {contents(table['target_angle'].dropna())}.")
    if "break_before" in table:
        lines.append(f"Breaks: {table['break_before'].sum():,} in all.")
    shown, total = cohorts(table)
    for cohort in shown:
        lines += ["", f"Schedule of {cohort.title}:", *_blocks(cohort), *_named_blocks(cohort)]
    if total > len(shown):
        lines += ["", f"There are {count(total - len(shown), 'more schedule')}."]
    return lines


def _blocks(cohort: Cohort) -> list[str]:
    """A line for each block, with the mean hand over its second half."""
    schedule = cohort.schedule
    mode = schedule["fb_mode"].astype(str).to_numpy()
    names = with_role("perturbation", reach_columns(schedule))
    levels = np.column_stack([felt(schedule, name) for name in names])
    scattered = _scattered(schedule)
    block_row = pd.Series(np.arange(len(mode))).mask(scattered).ffill().bfill().to_numpy(int)
    mode, levels = mode[block_row], levels[block_row]
    # Trials whose size changes every time, as in a ramp, are one block.
    steady = Runs(mode, *levels.T)
    varying = steady.spread(steady.lengths == 1)
    blocks = Runs(mode, varying, np.where(varying, 0, steady.spread(steady.starts)))
    rows = cohort.rows
    hand = None
    if "hand_angle" in rows:
        hand = counted(rows, "hand_angle")[~is_word(rows, "fb_mode", "channel")]
        hand = hand.groupby(rows["reach"]).mean()

    lines = []
    for start, length in zip(blocks.starts[:MOST_BLOCKS], blocks.lengths, strict=False):
        block = slice(start, start + length)
        words = _block_words(mode[start], dict(zip(names, levels[block].T, strict=True)))
        if scattered[block].any():
            words.append(f"with {count(scattered[block].sum(), 'test trial')}")
        line = f"  {f'{start + 1}-{start + length}':>11}  {', '.join(words):<44}"
        late = np.nan if hand is None else hand.loc[start + 1 + length // 2 : start + length].mean()
        lines.append(line.rstrip() if np.isnan(late) else f"{line} late hand {late:+.1f}")
    if len(blocks.starts) > MOST_BLOCKS:
        lines.append(f"  and {count(len(blocks.starts) - MOST_BLOCKS, 'more block')}")
    return lines


def _named_blocks(cohort: Cohort) -> list[str]:
    """The names by which a window can refer to the first person's blocks."""
    block = blocks_of(cohort.schedule)
    runs = Runs(block.codes)
    spans = zip(block[runs.starts], runs.starts + 1, runs.starts + runs.lengths, strict=True)
    named = some([f"{name} ({first}-{last})" for name, first, last in spans], MOST_BLOCKS)
    return wrap(f"Blocks for windows: {named}.", 100, initial_indent="  ", subsequent_indent="    ")


def _block_words(mode: str, levels: dict[str, Array]) -> list[str]:
    """A block's feedback, and the range of each perturbation, from its value on each trial."""
    named_by = {"rotated": "rotation", "clamped": "clamp"}.get(mode)
    words = [] if named_by else [FEEDBACK.get(mode, mode)]
    for name, values in levels.items():
        if values.any() or name == named_by:
            ends = dict.fromkeys(label(round(end, 2) + 0.0) for end in (min(values), max(values)))
            words.append(f"{name} {' to '.join(ends)}")
    return words


def _responses(table: pd.DataFrame) -> list[str]:
    lines = []
    for name in responses_of(table):
        recorded = table[name].notna().to_numpy()
        if not recorded.any():
            continue
        line = f"{name}: {recorded.sum():,} recorded"
        if kind_of(table) == "reach":
            # It was due on the kinds of trial that ever have it.
            kind = table["trial_kind"].mask(table["trial_kind"] == "missing", "reach")
            kind = kind.cat.codes.to_numpy()
            case = 2 * kind + is_word(table, "fb_mode", "channel")
            line += f", {(np.isin(case, pd.unique(case[recorded])) & ~recorded).sum():,} lost"
        lines.append(f"{line}, {recorded.sum() - counted(table, name).count():,} masked.")
    return lines or [
        "No column is known to be a response, so this is a schedule. If one is, name it, as in "
        "--column hand_angle=NAME."
    ]
