"""Stop at tables that are well formed but would give a confident, wrong fit."""

import re
import unicodedata

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.columns import (
    MOVEMENTS,
    OF_CURSOR,
    kind_of,
    responses_of,
    stimuli_of,
    unused_columns,
)
from reafference.trials.evidence.targets import follows
from reafference.trials.evidence.view import ENOUGH, View
from reafference.trials.evidence.vocabulary import mentions
from reafference.trials.person_arrays import counted
from reafference.trials.preparation.deleted_trials import SHORT
from reafference.trials.preparation.prepare import before_perturbation
from reafference.trials.reading.assemble import Assembled
from reafference.trials.reading.collect import COPY
from reafference.trials.reading.draft import Unnamed
from reafference.trials.runs import Array, Runs, felt, is_word, some, subject_codes, wrap
from reafference.trials.validate import Checked

CODES = (99, 360, 666, 777, 888, 999, 1000, 9999, 99999, 999999)
MOST_BUTTONS = 12  # values of a report that suggest buttons
RECURRING = 8  # responses in a row that nobody makes twice


def _trust(guard: str) -> str:
    return f'If it is right as it is, set trust = ["{guard}"].'


def respelled_people(checked: Checked) -> None:
    """P1 and p1, or 001 and 1, would be two people, each with part of one person's trials."""
    table = checked.table
    for name in table.columns.intersection(["subject", "group"]):
        labels = pd.Series(table[name].dropna().unique()).astype(str)
        twins = labels[labels.map(_normalised).duplicated(keep=False)]
        if len(twins):
            raise InputError(
                f"{checked.source}, column {name!r}: {some(map(repr, twins))} differ only in "
                f"spelling. Correct them, or merge them with `recode`. {_trust('ids')}"
            )


def _normalised(label: str) -> str:
    """A label without case, padding zeros, the mark of a copy, or a break after its letters."""
    text = unicodedata.normalize("NFKC", label).casefold().rstrip(".").removesuffix(".0")
    text = re.sub(r"(?<![\d.])0+(?=\d)", "", COPY.sub("", text))
    return re.sub(r"(?<=[^\W\d_])[ _]+(?=\d)", "", text)


def repeated_trials(checked: Checked) -> None:
    """A person's rows that were pasted or exported twice would be learned from twice."""
    table = checked.table
    if "hand_angle" not in table:
        return
    rows = np.flatnonzero(table["hand_angle"].notna())
    if len(rows) < 2 * RECURRING:
        return
    hand, people = table["hand_angle"].to_numpy()[rows], Runs(subject_codes(table)[rows])
    first = people.spread(people.starts)
    again = np.flatnonzero((hand == hand[first])[:-RECURRING] & ~people.first[:-RECURRING])
    ahead = np.arange(RECURRING)
    stretches = hand[again[:, None] + ahead]
    same = (stretches == hand[first[again, None] + ahead]).all(1) & (
        first[again + RECURRING - 1] == first[again]
    )
    noisy = (np.diff(np.sign(np.diff(stretches))) != 0).sum(1) > 1
    varied = (np.diff(np.sort(stretches)) != 0).sum(1) > RECURRING / 2
    checked.refuse(
        np.isin(np.arange(len(table)), rows[again[same & noisy & varied]]),
        "hand_angle",
        f"from here on the person's first responses come again, so these rows seem to be a second "
        f"copy. Remove them. {_trust('ids')}",
    )


def changing_group(checked: Checked) -> None:
    """An id in two groups is two people, unless its trial numbers simply run on."""
    table = checked.table
    if not {"subject", "group", "trial"} <= set(table):
        return
    in_several = table.groupby("subject", observed=True)["group"].transform("nunique") > 1
    rows = table.loc[in_several.to_numpy(), ["subject", "group", "trial"]].drop_duplicates()
    restarts = rows["subject"][rows.duplicated(["subject", "trial"])]
    first = table.groupby("subject", observed=True)["group"].transform("first")
    checked.refuse(
        in_several & ~table["subject"].isin(restarts) & (table["group"] != first),
        "group",
        "the group changes to {cell} within one person's trials. Correct it; or, for a condition "
        f"within people, use --column condition={checked.theirs.get('group', 'group')}. "
        + _trust("ids"),
    )


def undeclared_perturbation(checked: Checked) -> None:
    """Rotations and clamps fit about equally well, so which one a column holds is never guessed."""
    table = checked.table
    reached = {"hand_angle", "aim_report", "compensation"} & set(table)
    if reached and not stimuli_of(table) and "fb_mode" not in table:
        others = unused_columns(table, checked.keep)
        likely = next((name for name in others if mentions(name, "rotation")), "NAME")
        raise Unnamed(
            f"{checked.source} has no column that is known to be the perturbation, and a rotation "
            f"cannot be told from a clamp by its numbers. Add --column rotation={likely} or "
            f"--column clamp={likely}; or give a schedule in a study file, with set = "
            f"{{ rotation = 0 }} if there was none. Unused columns: {some(others, 30) or 'none'}."
        )


def clamp_at_zero(checked: Assembled) -> None:
    """A column of clamps may have 0 for ordinary feedback."""
    table, their = checked.table, checked.theirs.get("clamp")
    if not their or not checked.partial_feedback or "fb_mode" in checked.stated:
        return
    if set(table["fb_mode"][is_word(table, "trial_kind", "reach")].unique()) == {"clamped"}:
        zero = table["clamp"] == 0
        checked.refuse(
            zero & (table["clamp"].abs().max() > 0),
            "clamp",
            "0 may be a clamp at 0 or ordinary feedback. Add a rule with where = "
            f'{{ "{their}" = 0 }} and set = {{ fb_mode = "veridical" }} or '
            '{ fb_mode = "clamped" }.',
        )


def few_reports(checked: Checked) -> None:
    """Button presses or answers to a question would be scored as if they were pointing."""
    table = checked.table.iloc[:ENOUGH]
    reach = kind_of(table) == "reach"
    kinds = ("hand_report", "visual_report") if reach else ("report",)
    reports = {n: counted(table, n).dropna() for n in responses_of(table) if n.startswith(kinds)}
    if not reports or ("buttons" in table and table["buttons"].notna().any()):
        return
    together = pd.concat(reports.values())
    for name, values in reports.items():
        if not reach and len(values) and _takes_few(together, MOST_BUTTONS):
            values = together
        elif not _takes_few(values, 3):
            continue
        listed = " ".join(f"{value:g}" for value in np.unique(values))
        remedy = "If they answer a question, first work out from them where the hand was felt."
        if not reach:
            remedy = (
                f'If they are buttons, list all their positions: set = {{ buttons = "{listed}" }}. '
                "If they answer a question, name the column `right` or `same`."
            )
        raise InputError(
            f"{checked.source}: {name} takes only the values {listed}, so it does not seem to be "
            f"pointing. {remedy} {_trust('buttons')}"
        )


def _takes_few(values: pd.Series, most: int) -> bool:
    return 2 <= values.nunique() <= min(most, len(values) / 10)


def sentinels(checked: Checked, in_degrees: bool) -> None:
    """Numbers such as 360 and -999 that are codes, not measurements."""
    table = checked.table
    for name in (*stimuli_of(table), *responses_of(table)):
        if name == "duration":
            continue
        response, of_cursor = name in responses_of(table), name in OF_CURSOR
        values = (
            felt(table, name) if of_cursor else (counted(table, name) if response else table[name])
        )
        size = abs(np.asarray(values))
        if not (size >= CODES[0]).any():
            continue
        coded = np.isin(size, CODES)
        others = size[~coded & (size > 0)]
        usual = np.quantile(others, 0.99 if response else 1) if others.size else 0
        wrong = coded & (size > 1.5 * usual)
        if of_cursor and in_degrees:
            wrong |= size >= 360
        elif not others.size:  # the only level of a force, in its own units
            continue
        if wrong.any():
            code = f"{np.asarray(values)[wrong][0]:g}"
            meant = '{ clamp = 0 } or { fb_mode = "none" }' if of_cursor else f'{{ {name} = "" }}'
            where = f'{{ "{checked.theirs.get(name, name)}" = {code} }}'
            remedy = f"Say what it means in a rule with where = {where} and set = {meant}."
            if response:
                remedy = f"If it marks a lost response, set missing = [{code}]."
            checked.refuse(
                wrong,
                name,
                f"{{cell}} looks like a code, not a value. {remedy} {_trust('sentinel')}",
            )


def radians(checked: Checked) -> None:
    """Angles in radians where degrees are expected."""
    table = checked.table.iloc[:ENOUGH]
    sizes = {name: abs(felt(table, name)) for name in OF_CURSOR}
    suspects = [name for name, size in sizes.items() if _round_in_degrees(size, np.pi)]
    targets = table.get("target_angle", pd.Series(dtype=float)).abs().dropna()
    if _round_in_degrees(targets.to_numpy(), 2 * np.pi):
        suspects.append("target_angle")
    largest = max(sizes[name].max() * (180 / np.pi if name in suspects else 1) for name in sizes)
    for name in table.columns.intersection(["hand_angle", "hand_report", "visual_report"]):
        values = counted(table, name).dropna().to_numpy()
        if len(values) < 10 or largest <= np.pi:
            continue
        if values.max() <= 2 * np.pi:
            values = np.where(values > np.pi, values - 2 * np.pi, values)
        noise = np.median(abs(np.diff(values)))
        # No hand is steady to a quarter of a degree, and yet unmoved by a perturbation.
        limit = min(np.pi, largest / (5 if name == "hand_angle" else 30))
        if 0.002 < noise < 0.25 and np.quantile(abs(values), 0.95) < limit:
            suspects.append(name)
    if suspects:
        listed = ", ".join(f'"{name}"' for name in suspects)
        raise InputError(
            f"{checked.source}: {' and '.join(suspects)} seem{'s' * (len(suspects) == 1)} to be in "
            f"radians, but degrees are expected. Set radians = [{listed}], or name another unit, "
            f'as in unit = "cm". {_trust("radians")}'
        )


def _round_in_degrees(sizes: Array, most: float) -> bool:
    """Whether the largest of some values recurs, and is a round number only as radians."""
    top = sizes.max(initial=0)
    if not 0 < top <= most + 0.01:
        return False
    if np.isclose(top * 20, round(top * 20)) or (sizes == top).sum() < 3:
        return False
    fives, halves = (np.radians(round(np.degrees(top) / step) * step) for step in (5, 0.5))
    rounded = any(abs(round(fives, digits) - top) < 1e-7 for digits in (2, 3, 4))
    return rounded or abs(halves - top) < 1e-5


def numbered_targets(checked: Checked) -> None:
    """Targets 1, 2, 3 and 4 would be read as a degree apart."""
    if "target_angle" not in checked.table:
        return
    targets = np.sort(checked.table["target_angle"].dropna().unique())
    consecutive = len(targets) > 2 and (np.diff(targets) == 1).all()
    if consecutive and targets[0] in (0, 1) and targets[-1] < 40:
        raise InputError(
            f"{checked.source}: the targets are {some(f'{t:g}' for t in targets)}, which look "
            "like their numbers, not their directions. Give the directions with "
            f"recode.target_angle = {{ 1 = 45, 2 = 135, ... }}. {_trust('targets')}"
        )


def late_start(checked: Checked) -> None:
    """Models start people unadapted, which is wrong for a table whose first trials were cut."""
    table = checked.table.iloc[:ENOUGH]
    if "hand_angle" not in table:
        return
    people, first = Runs(subject_codes(table)), table.iloc[Runs(subject_codes(table)).starts]
    day = first.get("session", pd.Series([0]))
    late = first["trial"].min() > SHORT + 1 or (day.dtype.kind in "iuf" and day.min() > 1)
    hand = pd.Series(counted(table, "hand_angle").to_numpy()).dropna()
    if not late or len(hand) < 20 or felt(table, "force").any() or first["trial"].max() > 1e5:
        return
    own = hand.groupby(people.spread(people.starts)[hand.index])
    start, noise = own.apply(lambda h: abs(h.iloc[:3].median())), own.diff().abs().median()
    taught = np.nanmax(abs(felt(table, "rotation") + felt(table, "clamp")))
    if (
        start.median() > max(2.5 * noise, min(8, taught / 4))
        and first["trial_kind"].ne("missing").all()
    ):
        raise InputError(
            f"{checked.source}: the table starts at trial {first['trial'].min()}"
            f"{f' of session {day.min()}' * ('session' in table)}, with the hand already "
            f"{start.median():.0f} from the target, so people had learned from trials that are not "
            "in it. Keep those rows and empty their responses, as `select` does, or set "
            'gaps = "ignore" if nothing came before.'
        )


def offset_hand(checked: Checked) -> None:
    """A hand that was measured in the workspace, not from the target."""
    table = checked.table.iloc[:ENOUGH]
    if "hand_angle" not in table:
        return
    hand = counted(table, "hand_angle").to_numpy()
    moved = is_word(table, "trial_kind", *MOVEMENTS)
    first = Runs(subject_codes(table)).first & (felt(table, "force") == 0)
    rows = (before_perturbation(table) | first) & moved & ~np.isnan(hand)
    if rows.sum() < 5:
        return
    off = np.median(abs(wrap(hand[rows])))
    wrong = off > 40 and abs(wrap(np.median(hand[rows]))) > 40
    if "target_angle" in table and table["target_angle"][rows].notna().any():
        error = wrap(hand - table["target_angle"].to_numpy())[rows]
        wrong |= off > 10 and np.nanmedian(abs(error)) < off / 3
        view = View(table)
        wrong |= follows(view, view.numbers("target_angle"))
    if wrong:
        raise InputError(
            f"{checked.source}: before any perturbation the hand is typically {off:.0f} degrees "
            "from 0, so hand_angle seems not to be measured from the target. Name the "
            'target_angle and set subtract = { hand_angle = "target_angle" }, or subtract the one '
            "target's direction, as in subtract = { hand_angle = 90 }. " + _trust("offset")
        )
