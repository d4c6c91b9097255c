"""Stop where a response seems to have the wrong sign, in everyone or in some group or direction."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.errors import InputError
from reafference.trials.runs import in_batches, some
from reafference.trials.shifts import shifts
from reafference.trials.validate import Checked

CHANCE = 0.001  # that a group of people who do not learn would shift so consistently
MINORITY = 3  # people who, if they are also a fifth of all, are too many to have drifted


class Convention(NamedTuple):
    response: str
    cause: str  # "turn" is a rotation or a clamp
    wrong: int  # the way that it must not shift: 1 with the cause, -1 against; 0 if either will do
    why: str = ""


CONVENTIONS = (
    Convention("hand_angle", "turn", 1, "an adapting hand opposes it (cursor = hand + rotation)"),
    Convention("aim_report", "turn", 1, "people aim against it"),
    Convention("hand_report", "turn", -1, "the felt hand shifts towards the cursor"),
    Convention("visual_report", "turn", 1, "the seen position shifts towards the hand"),
    # Forces come in any unit, so their gains are free. But they cannot be of both signs.
    Convention("hand_angle", "force", 0),
    Convention("compensation", "force", 0),
)


def check_sign(checked: Checked) -> list[str]:
    """Judge each response in each group and direction. Return warnings about individuals."""
    table, warnings = checked.table, []
    causes = {"turn"} if {"rotation", "clamp"} & set(table) else set()
    causes |= {"force"} & set(table)
    for convention in CONVENTIONS:
        if convention.response in table and convention.cause in causes:
            people = pd.concat(in_batches(lambda rows, c=convention: shifts(rows, *c[:2]), table))  # type: ignore[misc]
            if len(people) and convention.wrong:
                warnings += _judge(checked, convention, people)
            elif len(people):
                _judge_gains(checked, convention, people)
    return warnings


def _judge(checked: Checked, convention: Convention, people: pd.DataFrame) -> list[str]:
    name, way = convention.response, convention.wrong
    moves = "follows" if way > 0 else "opposes"
    aligned = f'adaptation_positive = ["{name}"]'
    cursor = ' If the column is the cursor, set subtract = { hand_angle = "rotation" }.'
    trust = 'If it is right as it is, set trust = ["sign"].'

    def stop(among: pd.DataFrame, which: str, who: str, remedy: str) -> InputError:
        wrong = among["subject"][among["shift"] * way > 0].nunique()
        return InputError(
            f"{checked.source}: {name} {moves} the {which}perturbation in {wrong} of "
            f"{among['subject'].nunique()} people{who}, but {convention.why}, so its sign is "
            f"probably reversed. {remedy} {trust}"
        )

    groups = {
        group: wrong
        for group, rows in people.groupby("group", sort=False)
        if rows["subject"].nunique() > 1
        and (wrong := [own for _, own in rows.groupby("sign") if _most_shift(own, way)])
    }
    right = {cell[0] for cell, own in people.groupby(["group", "sign"]) if _most_shift(own, -way)}
    signs = {sign: rows for sign, rows in people.groupby("sign") if _most_shift(rows, way)}
    opposed = {
        sign for (_, sign), own in people.groupby(["group", "sign"]) if _most_shift(own, -way)
    }
    if groups and right - set(groups) and (not signs or set(signs) & opposed):
        listed = ", ".join(f'"{group}"' for group in groups)
        remedy = f'Add a rule with where = {{ group = [{listed}] }} and flip = ["{name}"].'
        among = pd.concat(own for wrong in groups.values() for own in wrong)
        raise stop(among, "", f" of group {some(groups)}", remedy)
    if signs or groups:
        among = pd.concat([*signs.values()] or [own for wrong in groups.values() for own in wrong])
        wrong = set(among["sign"])
        remedy = f'If it or the perturbation counts clockwise, set flip = ["{name}"].'
        if wrong == {way} and (len(people["sign"].unique()) > 1 or way > 0):
            remedy = f'If it was flipped so that adaptation is positive, set {aligned}. Otherwise set flip = ["{name}"].'
        elif len(wrong) < people["sign"].nunique():
            remedy = f'If it was flipped so that adaptation is negative, set flip = ["{name}"] and {aligned}.'
        which = "" if len(wrong) == 2 else "positive " if 1 in wrong else "negative "
        raise stop(among, which, "", remedy + cursor * (name == "hand_angle"))

    clear = people[people["clear"]]
    against = clear["shift"] * way > 0
    odd, everyone = clear["subject"][against].unique(), people["subject"].nunique()
    as_large = abs(clear["shift"][against]).median() > abs(clear["shift"][~against]).median() / 2
    if len(odd) >= max(MINORITY, everyone / 5) and as_large:
        remedy = f'Add a rule with a `where` for them and flip = ["{name}"].'
        raise stop(
            people[people["subject"].isin(odd)], "", f" ({some(odd)}), unlike the rest", remedy
        )
    if not len(odd) or name != "hand_angle":
        return []
    return [
        f"The hand follows the perturbation instead of opposing it in {len(odd)} of {everyone} "
        f"people ({some(odd)}). They may have drifted, or their files may have another sign. They "
        "were left as they are."
    ]


def _judge_gains(checked: Checked, convention: Convention, people: pd.DataFrame) -> None:
    name, found = convention.response, {}
    for (group, sign), rows in people.groupby(["group", "sign"], sort=False):
        for way in (1, -1):
            if _most_shift(rows, way):
                whose = f"group {group}'s " if people["group"].nunique() > 1 else "the "
                found[way] = f"{whose}{'positive' if sign > 0 else 'negative'} force"
    if len(found) < 2:
        clear = people[people["clear"]]
        sides = {way: clear["subject"][clear["shift"] * way > 0].unique() for way in (1, -1)}
        if min(map(len, sides.values())) >= max(MINORITY, people["subject"].nunique() / 5):
            found = {way: f"the force of {some(who, 4)}" for way, who in sides.items()}
    if len(found) == 2:
        raise InputError(
            f"{checked.source}: {name} goes with {found[1]} but against {found[-1]}, so it seems "
            "to mix two conventions of sign. If it was flipped so that it is always positive, set "
            f'adaptation_positive = ["{name}"]; otherwise add a rule with a `where` for one side '
            f'and flip = ["{name}"]. If it is right as it is, set trust = ["sign"].'
        )


def _most_shift(people: pd.DataFrame, way: int) -> bool:
    """Whether most of them clearly shift this way, or most do and their mean does too."""
    shift = people["shift"].to_numpy() * way
    if (people["clear"] & (shift > 0)).mean() > 0.5:
        return True
    if len(shift) < 3 or (shift > 0).mean() <= 0.5 or not shift.std():
        return False
    t = shift.mean() / shift.std(ddof=1) * np.sqrt(len(shift))
    return bool(stdtr(len(shift) - 1, -t) < CHANCE)
