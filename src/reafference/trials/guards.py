"""Stop at tables that are well formed but would give a confident, wrong fit."""

import re

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.trials.cells import meaning
from reafference.trials.columns import CONDITIONS, MOVEMENTS, ours, responses_of, stimuli_of
from reafference.trials.draft import looks_like
from reafference.trials.people import counted
from reafference.trials.prepare import before_perturbation
from reafference.trials.runs import Array, Runs, felt, is_word, some, subject_codes, wrap
from reafference.trials.validate import ORIGIN, Checked

CODES = (99, 360, 666, 777, 888, 999, 1000, 9999, 99999, 999999)
FEEDBACK_FLAG = re.compile(
    r"(no|show|has|is|vis|visual)?_?(fb|vf|feedback|cursor)_?(i|on|vis\w*|shown|flag|type)?", re.I
)
SWITCH = {0.0, 1.0, "yes", "no", "on", "off", "y", "n"}
ENOUGH = 200_000  # rows from which a study's units and conventions can be judged


def _trust(guard: str) -> str:
    return f'If it is right as it is, set trust = ["{guard}"].'


def undeclared_people(checked: Checked) -> None:
    """A column of people that nobody named would make one long sequence of them all."""
    table = checked.table
    if "subject" in table:
        return
    for name in table:
        if looks_like(name) == "subject" and 1 < table[name].nunique() < len(table):
            raise InputError(
                f"{checked.source}: {name!r} looks like the subject, but was not named as such, "
                f'so all rows would be one person. Add --column "subject={name}", or subject = '
                f'"{name}" under [columns] in a study file. {_trust("ids")}'
            )


def respelled_people(checked: Checked) -> None:
    """P1 and p1 would be two people, each with part of one person's trials."""
    table = checked.table
    for name in table.columns.intersection(["subject", "group"]):
        labels = pd.Series(table[name].dropna().unique()).astype(str)
        spelled = labels.str.normalize("NFKC").str.casefold().str.rstrip(".")
        twins = labels[spelled.duplicated(keep=False)]
        if len(twins):
            raise InputError(
                f"{checked.source}, column {name!r}: {some(map(repr, twins))} differ only in "
                f"spelling. Correct them, or merge them with `recode`. {_trust('ids')}"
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
        others = [name for name in table if not ours(name) and name != ORIGIN]
        likely = next((name for name in others if looks_like(name) == "rotation"), "NAME")
        raise InputError(
            f"{checked.source} has no column that is known to be the perturbation, and a rotation "
            f"cannot be told from a clamp by its numbers. Add --column rotation={likely} or "
            f"--column clamp={likely}; or give a schedule in a study file, with set = "
            f"{{ rotation = 0 }} if there was none. Unused columns: {some(others, 30) or 'none'}."
        )


def undeclared_feedback(checked: Checked, consulted: list[str]) -> None:
    """Signs that some trials were clamped or had no feedback, while no setting says so."""
    table = checked.table
    if not checked.partial_feedback:
        return
    modes = set(table["fb_mode"][is_word(table, "trial_kind", "reach")].unique())
    their = checked.theirs.get("clamp")
    if their and modes == {"clamped"} and "fb_mode" not in consulted:
        zero = table["clamp"] == 0
        checked.refuse(
            zero & (table["clamp"].abs().max() > 0),
            "clamp",
            "0 may be a clamp at 0 or ordinary feedback. Add a rule with where = "
            f'{{ "{their}" = 0 }} and set = {{ fb_mode = "veridical" }} or '
            '{ fb_mode = "clamped" }.',
        )
    for name in table.columns.difference([*consulted, ORIGIN, "subject", "group"], sort=False):
        if ours(name) and ours(name) not in CONDITIONS:
            continue
        distinct = table[name].iloc[:ENOUGH].dropna().unique()
        values = set(map(meaning, distinct[:50]))
        in_name = "clamp" in name.lower() and values - {0.0, "no"}
        clamps = in_name or any("clamp" in str(value) for value in values)
        switches = len(values) > 1 and (values <= SWITCH or "none" in values)
        if clamps and "clamped" not in modes:
            what, setting = "clamps", 'set = { clamp = 0 } or columns = { clamp = "NAME" }'
        elif switches and FEEDBACK_FLAG.fullmatch(name) and "none" not in modes:
            what, setting = "trials without feedback", 'set = { fb_mode = "none" }'
        else:
            continue
        raise InputError(
            f"{checked.source}: the column {name!r} seems to mark {what}, but none was read. "
            f'Add a rule with where = {{ "{name}" = ... }} and {setting}, and see that no rule '
            "gives those trials another fb_mode. " + _trust("feedback")
        )


def sentinels(checked: Checked, in_degrees: bool) -> None:
    """Numbers such as 360 and -999 that are codes, not measurements."""
    table = checked.table
    for name in (*stimuli_of(table), *responses_of(table)):
        if name == "duration":
            continue
        response, turns = name in responses_of(table), name in ("rotation", "clamp")
        values = felt(table, name) if turns else (counted(table, name) if response else table[name])
        size = abs(np.asarray(values))
        if not (size >= CODES[0]).any():
            continue
        coded = np.isin(size, CODES)
        others = size[~coded & (size > 0)]
        usual = np.quantile(others, 0.99 if response else 1) if others.size else 0
        wrong = coded & (size > 1.5 * usual)
        if turns and in_degrees:
            wrong |= size >= 360
        elif not others.size:  # the only level of a force, in its own units
            continue
        if wrong.any():
            code = f"{np.asarray(values)[wrong][0]:g}"
            meant = '{ clamp = 0 } or { fb_mode = "none" }' if turns else f'{{ {name} = "" }}'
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
    sizes = {name: abs(felt(table, name)) for name in ("rotation", "clamp")}
    suspects = [name for name, size in sizes.items() if _round_in_degrees(size, np.pi)]
    targets = table.get("target_angle", pd.Series(dtype=float)).abs().dropna()
    if _round_in_degrees(targets.to_numpy(), 2 * np.pi):
        suspects.append("target_angle")
    turn = max(sizes[name].max() * (180 / np.pi if name in suspects else 1) for name in sizes)
    for name in table.columns.intersection(["hand_angle", "hand_report", "visual_report"]):
        values = counted(table, name).dropna().to_numpy()
        if len(values) < 10 or turn <= np.pi:
            continue
        if values.max() <= 2 * np.pi:
            values = np.where(values > np.pi, values - 2 * np.pi, values)
        noise = np.median(abs(np.diff(values)))
        # No hand is steady to a quarter of a degree, and yet unmoved by a perturbation.
        reach = min(np.pi, turn / (5 if name == "hand_angle" else 30))
        if 0.002 < noise < 0.25 and np.quantile(abs(values), 0.95) < reach:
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
    if wrong:
        raise InputError(
            f"{checked.source}: before any perturbation the hand is typically {off:.0f} degrees "
            "from 0, so hand_angle seems not to be measured from the target. Name the "
            'target_angle and set subtract = { hand_angle = "target_angle" }. ' + _trust("offset")
        )
