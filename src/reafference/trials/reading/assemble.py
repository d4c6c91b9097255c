"""Gather a study's files and parts into one table."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.files import READ_WITH
from reafference.trials.cells import as_labels
from reafference.trials.columns import (
    LABELS,
    LEFT_OUT,
    ORIGIN,
    ROW_LABEL,
    kind_of,
    letters,
    ours,
    responses_of,
)
from reafference.trials.formats.load import Tables
from reafference.trials.preparation.deleted_trials import Numbering
from reafference.trials.reading.collect import Collected, collect, request_for
from reafference.trials.reading.layout import find, long_rows
from reafference.trials.reading.limits import check_shape
from reafference.trials.reading.remembered_settings import earlier_numbering, with_lasting_settings
from reafference.trials.reading.select_setting import each_once
from reafference.trials.reading.study_file import Part, Study
from reafference.trials.reading.translate import DEFAULTS, translate
from reafference.trials.runs import count, count_within, person_of
from reafference.trials.validate import Checked, check_columns

PLACE = "place in the file"  # the trial, or else the row's count, by which parts are joined


@dataclass
class Assembled(Checked):
    """A table under our names that is yet to be validated, and how it came about."""

    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    batches: list[list[str]] = field(default_factory=list)  # files in the order of their names
    ordered: list[str] = field(default_factory=list)  # columns whose order the settings state
    stated: list[str] = field(default_factory=list)  # columns that the settings consult or set
    ruled: bool = False  # whether rules counted each person's rows
    numbering: Numbering = field(default_factory=Numbering)


def in_hand(given: pd.DataFrame, source: str) -> pd.DataFrame:
    """A DataFrame with its named index as columns, and with text for names."""
    if given.columns.has_duplicates:
        check_columns(given, source)
    levels = [name for name in given.index.names if name is not None and name not in given]
    table = (given.reset_index(levels) if levels else given).rename(columns=str)
    check_columns(table, source)
    joined = table.index.nlevels > 1 or not table.index.is_unique
    if joined and "subject" not in map(ours, table):
        table = table.assign(**{ROW_LABEL: table.index.get_level_values(0)})  # pd.concat's people
    return table.rename_axis(None) if table.index.nlevels == 1 else table.reset_index(drop=True)


def recall(study: Study, reading: Assembled, source: object) -> Study:
    """The settings, with what the table remembers of an earlier reading."""
    study = with_lasting_settings(study, reading.table, source, reading.source)
    reading.keep, reading.numbering = study.keep, earlier_numbering(source)
    if column := find(READ_WITH, reading.table):
        del reading.table[column]
    return study


def assemble(study: Study, folder: Path, given: pd.DataFrame | None, source: str) -> Assembled:
    """Read every part, from `given` or from files in `folder`, and join them."""
    result = Assembled(pd.DataFrame(), source)
    parts = study.parts()
    stack: list[pd.DataFrame] = []
    unused = [rule for part in parts for rule in part.rule]
    for part in parts:
        found = (
            Collected({source: given})
            if given is not None
            else collect(part, study, folder, source)
        )
        name = next(iter(found.tables))
        raw = _stacked(found.tables, part, study.keep)
        # Rows and columns that were accepted in an earlier reading are not judged again.
        earlier = with_lasting_settings(study, raw, given, source)
        own = study.model_copy(update={"trust": earlier.trust, "keep": earlier.keep})
        done = translate(raw, part, own, name)
        if len(found.tables) > 1 and not {"subject", "group", "session"} & set(done.table):
            raise InputError(
                f"{len(found.tables)} tables fit, but nothing says whose each is. Name the column "
                'that is the subject, mark the person in the pattern, as in "s{subject}.csv", or '
                "use set = { subject = 1 }."
            )
        unused = [rule for rule in unused if all(rule is not used for used in done.rules_used)]
        result.files += found.files
        result.notes += [*found.notes, *done.notes]
        result.batches += [found.by_name] * (len(found.by_name) > 1)
        result.ordered += part.order
        result.stated += [find(name, raw) or name for name in (*part.tested(), *part.named())]
        result.stated += [*part.set, *(name for rule in part.rule for name in rule.set)]
        result.ruled |= "trial" not in done.table and any(rule.trials for rule in part.rule)
        result.theirs = done.theirs | result.theirs
        result.partial_feedback |= "fb_mode" not in done.theirs
        if part.join == "below" or not stack:
            if "ids" not in study.trust:
                refuse_restarts(done.table, stack, name)
            stack.append(done.table)
        elif part.join == "beside":
            stack[-1] = _beside(stack[-1], done.table, name, study.keep)
        else:
            stack[-1] = _between(stack[-1], done.table, name)
        check_shape(sum(map(len, stack)), 1, source)
    if unused:
        picks = unused[0].model_dump(include={"where", "trials"}, exclude_unset=True, by_alias=True)
        raise InputError(
            f"{source}: no row fits the rule for {picks}. Check its values against the file, or "
            "remove it."
        )
    table = result.table = _below(each_once(stack)).drop(columns=PLACE, errors="ignore")
    if LEFT_OUT in table and (unscored := table[LEFT_OUT].sum()):
        result.notes.append(
            f"{count(unscored, 'trial')} that `select` removed stay, with no response, since "
            'people learned from them. gaps = "ignore" would leave them out altogether.'
        )
    interleaved = any(part.join == "between" for part in parts)
    if interleaved and ("trial" not in table or kind_of(table) != "reach"):
        result.table = table.rename(columns={"trial": "trial_orig"})
        result.table["trial"] = count_within(person_of(table))  # from 0, as OpenMotor counts
    return result


def _stacked(tables: Tables, part: Part, keep: list[str]) -> pd.DataFrame:
    """Tables of one layout as one, with a row for each trial."""
    request = request_for(part)
    spellings: dict[str, str] = {}
    long = {}
    for name, table in tables.items():
        table = long_rows(table, part, name, keep)
        if table.empty:
            raise InputError(f"{name} has no trials.")
        if len(set(map(letters, table))) == table.shape[1]:
            table = table.rename(columns=lambda their: spellings.setdefault(letters(their), their))
        long[name] = table
    whole = pd.concat(long.values())
    for name, table in long.items():
        for column in filter(request.expects, whole.columns.difference(table.columns)):
            raise InputError(f"{name} lacks the column {column!r}, which the other files have.")
    origins = np.repeat(np.arange(len(long)), [len(table) for table in long.values()])
    whole = whole.copy() if whole.shape[1] > 50 else whole  # into few blocks
    whole[ORIGIN] = pd.Categorical.from_codes(origins, list(long))
    return whole


def refuse_restarts(table: pd.DataFrame, earlier: list[pd.DataFrame], source: str) -> None:
    """Without trial numbers, only the order of rows shows that two people share an id."""
    if "trial" in table or not responses_of(table):
        return
    keys = [name for name in LABELS if name in table]
    alike = [other for other in earlier if responses_of(other) == responses_of(table)]
    rows = pd.concat([other.reindex(columns=keys) for other in (*alike, table)])
    person = person_of(rows, "session")
    starts = np.diff(person, prepend=-1) != 0
    starts[len(rows) - len(table)] = True
    again = pd.Series(person[starts]).duplicated().to_numpy()
    # Rows that go round the people trial by trial are in order.
    if again.any() and starts.mean() < 0.5:
        first = np.flatnonzero(starts)[again][0]
        who = f"subject {rows['subject'].iloc[first]}" if "subject" in rows else "the one subject"
        raise InputError(
            f"{source}, row {rows.index[first]}: {who} starts again after other rows. If this is "
            "another person or day, name the subject, group or session that tells them apart. If "
            'it is one sequence, name the trial column or set trust = ["ids"].'
        )


def _below(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if len(tables) == 1:
        return tables[0]
    blanks = DEFAULTS | {LEFT_OUT: False}
    defaults = {n: value for n, value in blanks.items() if any(n in table for table in tables)}
    whole = pd.concat(t.assign(**{n: v for n, v in defaults.items() if n not in t}) for t in tables)
    return whole.assign(**{name: as_labels(whole[name]) for name in LABELS if name in whole})


def _partners(left: pd.DataFrame, right: pd.DataFrame, source: str) -> tuple[pd.Index, pd.Index]:
    """For the rows of two parts, keys that are equal where they are the same trial."""
    shared = [name for name in (*LABELS, "trial") if name in left and name in right]
    sides = [side[shared].astype(str) for side in (left, right)]
    if "trial" in shared:
        for keys, side in zip(sides, (left, right), strict=True):
            keys["trial"] = pd.to_numeric(side["trial"].astype(object), errors="coerce") * 1.0
    elif not shared or sides[1].duplicated().any():
        own = count_within(person_of(left, *shared)) + 1
        sides[0]["row"] = np.asarray(left.get(PLACE, own))
        sides[1]["row"] = count_within(person_of(right, *shared)) + 1
    first, second = map(pd.MultiIndex.from_frame, sides)
    unmatched = second[second.duplicated()]
    if "trial" not in shared:  # without numbers, one row with no partner puts the rest out of step
        unmatched = unmatched.append(first.unique().symmetric_difference(second, sort=False))
    if len(unmatched):
        which = ", ".join(
            f"{n} {value}" for n, value in zip(first.names, unmatched[0], strict=True)
        )
        raise InputError(
            f"{source} does not match the part before it row for row, at {which}. Give both the "
            "same people and the same number of rows, or name a trial column in each."
        )
    return first, second


def _beside(left: pd.DataFrame, right: pd.DataFrame, source: str, keep: list[str]) -> pd.DataFrame:
    """Add the columns that `left` lacks."""
    keys, right_keys = _partners(left, right, source)
    if not keys.isin(right_keys).any():
        raise InputError(f"{source} has no trial in common with the part before it.")
    new = right.columns.difference(left.columns, sort=False)
    if not any(ours(name) or name in keep for name in new):
        raise InputError(
            f"{source} adds no column to the part before it. Name one in `columns` or `keep`."
        )
    added = right[new].set_axis(right_keys).reindex(keys).set_axis(left.index)
    return left.assign(**dict(added.items()))


def _between(left: pd.DataFrame, right: pd.DataFrame, source: str) -> pd.DataFrame:
    """Put each row of `right` after its partner."""
    keys, right_keys = _partners(left, right, source)
    both = _below([left, right])
    if not {"trial", "row"} & set(keys.names):
        raise InputError(f"{source} has one row for each person, so it cannot go between trials.")
    both[PLACE] = keys.append(right_keys).get_level_values(-1)
    return both.iloc[np.lexsort((both[PLACE], person_of(both, "session")))]
