"""Gather a study's files and parts into one table."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.cells import as_labels
from reafference.trials.columns import LABELS, kind_of, letters, ours, responses_of
from reafference.trials.formats.load import Tables, load
from reafference.trials.formats.request import Request
from reafference.trials.layout import long_rows
from reafference.trials.limits import check_shape
from reafference.trials.patterns import files_named
from reafference.trials.study import Part, Study
from reafference.trials.translate import DEFAULTS, count_within, person_of, translate
from reafference.trials.validate import ORIGIN, Checked

PLACE = "place in the file"  # the trial, or else the row's count, by which parts are joined


@dataclass
class Assembled(Checked):
    """A table under our names that is yet to be validated, and how it came about."""

    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cut: bool = False


def assemble(study: Study, folder: Path, given: pd.DataFrame | None, source: str) -> Assembled:
    """Read every part, from `given` or from files in `folder`, and join them."""
    result = Assembled(pd.DataFrame(), source)
    parts = study.parts()
    stack: list[pd.DataFrame] = []
    unused = [rule for part in parts for rule in part.rule]
    for part in parts:
        tables = {source: given} if given is not None else _load_part(part, folder, result)
        name = next(iter(tables))
        done = translate(_stacked(tables, part), part, name)
        if len(tables) > 1 and not {"subject", "group", "session"} & set(done.table):
            raise InputError(
                f"{len(tables)} tables fit, but nothing says whose each is. Mark the person in "
                'the pattern, as in "s{subject}.csv", or use set = { subject = 1 }.'
            )
        unused = [rule for rule in unused if all(rule is not used for used in done.rules_used)]
        result.theirs = done.theirs | result.theirs
        result.partial_feedback |= "fb_mode" not in done.theirs
        result.cut |= done.cut
        if part.join == "below" or not stack:
            if "ids" not in study.trust:
                _refuse_restarts(done.table, stack, name)
            stack.append(done.table)
        else:
            join = _beside if part.join == "beside" else _between
            stack[-1] = join(stack[-1], done.table, name)
        check_shape(sum(map(len, stack)), 1, source)
    if unused:
        picks = unused[0].model_dump(include={"where", "trials"}, exclude_unset=True, by_alias=True)
        raise InputError(
            f"{source}: no row fits the rule for {picks}. Check its values against the file, or "
            "remove it."
        )
    table = result.table = _below(stack).drop(columns=PLACE, errors="ignore")
    interleaved = any(part.join == "between" for part in parts)
    if interleaved and ("trial" not in table or kind_of(table) != "reach"):
        result.table = table.rename(columns={"trial": "trial_orig"})
        result.table["trial"] = count_within(person_of(table))  # from 0, as OpenMotor counts
    return result


def _request_for(part: Part) -> Request:
    labels = [their for name, their in part.columns.items() if name in ("subject", "group")]
    return Request(
        part.table,
        part.header,
        part.encoding,
        part.transpose,
        (*part.named(), *part.tested()),
        tuple(labels),
        tuple(part.ignore),
    )


def _load_part(part: Part, folder: Path, result: Assembled) -> Tables:
    """The tables of a part's files, with what their names say as columns."""
    if not part.file:
        raise InputError(f'{result.source} names no data. Add a line such as file = "trials.csv".')
    files = files_named(part.file, folder)
    unique = len({path.name for path in files}) == len(files)
    tables: Tables = {}
    rows = 0
    for path, captured in files.items():
        result.files.append(path)
        source = path.name if unique else str(path)
        for name, table in load(path, _request_for(part), source).items():
            if table.attrs.get("encoding") == "cp1252":
                result.notes.append(
                    f"{name} is not Unicode and was read as Western European text. If its names "
                    "look wrong, set `encoding`."
                )
            if name.endswith(")") and not part.table and len(files) == 1:
                result.notes.append(f"Read {name}, the only table of trials in the file.")
            rows += len(table)
            check_shape(rows, table.shape[1], part.file)
            tables[name] = table.assign(**captured)
    return tables


def _stacked(tables: Tables, part: Part) -> pd.DataFrame:
    """Tables of one layout as one, with a row for each trial."""
    request = _request_for(part)
    spellings: dict[str, str] = {}
    long = {}
    for name, table in tables.items():
        table = long_rows(table, part, name)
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
    whole[ORIGIN] = pd.Categorical.from_codes(origins, list(long))
    return whole


def _refuse_restarts(table: pd.DataFrame, earlier: list[pd.DataFrame], source: str) -> None:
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
    defaults = {n: value for n, value in DEFAULTS.items() if any(n in table for table in tables)}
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
    strays = second[second.duplicated()]
    if "trial" not in shared:  # without numbers, one row with no partner puts the rest out of step
        strays = strays.append(first.unique().symmetric_difference(second, sort=False))
    if len(strays):
        which = ", ".join(f"{n} {value}" for n, value in zip(first.names, strays[0], strict=True))
        raise InputError(
            f"{source} does not match the part before it row for row, at {which}. Give both the "
            "same people and the same number of rows, or name a trial column in each."
        )
    return first, second


def _beside(left: pd.DataFrame, right: pd.DataFrame, source: str) -> pd.DataFrame:
    """Add the columns that `left` lacks."""
    keys, right_keys = _partners(left, right, source)
    if not keys.isin(right_keys).any():
        raise InputError(f"{source} has no trial in common with the part before it.")
    new = right.columns.difference(left.columns, sort=False)
    if not any(map(ours, new)):
        raise InputError(f"{source} adds no column to the part before it. Name one in `columns`.")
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
