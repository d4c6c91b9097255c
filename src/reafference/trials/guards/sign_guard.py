"""Stop where a response seems to have the wrong sign, in everyone or in some group or direction."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from reafference.errors import InputError
from reafference.trials.columns import OF_CURSOR
from reafference.trials.guards.response_shifts import shifts
from reafference.trials.runs import in_batches, some
from reafference.trials.validate import Checked

ALPHA = 0.001  # of the one-sided t test of a group's mean shift
MINORITY = 3  # people who, if they are also a fifth of all, are too many to have drifted
TRUST = 'If it is right as it is, set trust = ["sign"].'


class Convention(NamedTuple):
    response: str
    cause: str  # "force", or "cursor" for a rotation or a clamp
    wrong: int  # the way that it must not shift: 1 with the cause, -1 against; 0 if either will do
    why: str = ""


CONVENTIONS = (
    Convention("hand_angle", "cursor", 1, "an adapting hand opposes it (cursor = hand + rotation)"),
    Convention("aim_report", "cursor", 1, "people aim against it"),
    Convention("hand_report", "cursor", -1, "the felt hand shifts towards the cursor"),
    Convention("visual_report", "cursor", 1, "the seen position shifts towards the hand"),
    # Forces come in any unit, so their gains are free. But they cannot be of both signs.
    Convention("hand_angle", "force", 0),
    Convention("compensation", "force", 0),
)


def check_sign(checked: Checked) -> list[str]:
    """Judge each response in each group and direction. Return warnings about individuals."""
    table, warnings = checked.table, []
    causes = {"cursor"} if set(OF_CURSOR) & set(table) else set()
    causes |= {"force"} & set(table)
    for convention in CONVENTIONS:
        if convention.response in table and convention.cause in causes:
            measure = partial(shifts, convention.response, convention.cause)
            people = pd.concat(in_batches(measure, table))
            if len(people) and convention.wrong:
                warnings += _check_direction(checked, convention, people)
            elif len(people):
                _check_consistency(checked, convention, people)
    return warnings


def _check_direction(checked: Checked, convention: Convention, people: pd.DataFrame) -> list[str]:
    """Stop if a group, a direction or a large minority shifts the wrong way."""
    name, way = convention.response, convention.wrong

    def stop(among: pd.DataFrame, remedy: str, which: str = "", who: str = "") -> InputError:
        return InputError(
            f"{checked.source}: {name} {'follows' if way > 0 else 'opposes'} the {which}"
            f"perturbation in {among['subject'][among['shift'] * way > 0].nunique()} of "
            f"{among['subject'].nunique()} people{who}, but {convention.why}, so its sign is "
            f"probably reversed. {remedy} {TRUST}"
        )

    cells = dict(list(people.groupby(["group", "sign"], sort=False)))
    wrong = [cell for cell, rows in cells.items() if len(rows) > 1 and _most_shift(rows, way)]
    right = [cell for cell, rows in cells.items() if (rows["shift"] * way < 0).mean() > 0.7]
    groups = list(dict.fromkeys(group for group, _ in wrong))
    if any(group not in groups and sign in dict(wrong).values() for group, sign in right):
        listed = ", ".join(f'"{group}"' for group in groups)
        remedy = f'Add a rule with where = {{ group = [{listed}] }} and flip = ["{name}"].'
        raise stop(pd.concat(map(cells.get, wrong)), remedy, who=f" of group {some(groups)}")

    signs = {sign for sign, rows in people.groupby("sign") if _most_shift(rows, way)}
    if signs := signs or {sign for _, sign in wrong}:
        remedy = _remedy(name, signs, people["sign"].nunique())
        which = "" if len(signs) == 2 else "positive " if 1 in signs else "negative "
        raise stop(people[people["sign"].isin(signs)], remedy, which)

    clear = people[people["clear"]]
    against = clear["shift"] * way > 0
    reversed_in, everyone = clear["subject"][against].unique(), people["subject"].nunique()
    if len(reversed_in) >= max(MINORITY, everyone / 5) and not against.all():
        sizes = clear["shift"].abs().groupby(against).median()
        if sizes[True] > sizes[False] / 2:
            remedy = f'Add a rule with a `where` for them and flip = ["{name}"].'
            raise stop(people, remedy, who=f" ({some(reversed_in)})")
    if not len(reversed_in) or name != "hand_angle":
        return []
    return [
        f"The hand follows the perturbation instead of opposing it in {len(reversed_in)} of "
        f"{everyone} people ({some(reversed_in)}). They may have drifted, or their files may have "
        "another sign. They were left as they are."
    ]


def _remedy(name: str, wrong: set[float], directions: int) -> str:
    """For a response that shifts the wrong way under perturbations of these signs."""
    flip, aligned = f'flip = ["{name}"]', f'adaptation_positive = ["{name}"]'
    cursor = ' If the column is the cursor, set subtract = { hand_angle = "rotation" }.'
    remedy = f"If it or the perturbation counts clockwise, set {flip}."
    if wrong == {1}:
        flipped = f"If it was flipped so that adaptation is positive, set {aligned}."
        remedy = flipped if directions == 2 else f"{flipped} {remedy}"
    elif len(wrong) < directions:
        remedy = f"If it was flipped so that adaptation is negative, set {flip} and {aligned}."
    return remedy + cursor * (name == "hand_angle")


def _check_consistency(checked: Checked, convention: Convention, people: pd.DataFrame) -> None:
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
            f'and flip = ["{name}"]. {TRUST}'
        )


def _most_shift(people: pd.DataFrame, way: int) -> bool:
    """Whether most of them clearly shift this way, or most do and a t test of their mean agrees."""
    shift = people["shift"].to_numpy() * way
    if (people["clear"] & (shift > 0)).mean() > 0.5:
        return True
    if len(shift) < 3 or (shift > 0).mean() <= 0.5 or not shift.std():
        return False
    t = shift.mean() / shift.std(ddof=1) * np.sqrt(len(shift))
    return bool(stdtr(len(shift) - 1, -t) < ALPHA)
