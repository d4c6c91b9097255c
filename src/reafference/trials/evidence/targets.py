"""Which column holds the targets' directions, and whether the target moved during the reach."""

import numpy as np

from reafference.trials.evidence.view import Clue, View
from reafference.trials.evidence.vocabulary import mentions, names, words
from reafference.trials.runs import Array, Runs, wrap

MOST_TARGETS = 360


def target(view: View) -> Clue | None:
    """Targets matter if the hand was measured in the workspace, or each had its own schedule."""
    if "target_angle" in view:
        return None
    for name, codes in view.labels():
        if codes.max() >= MOST_TARGETS or not view.varies_within_people(codes):
            continue
        angles, called = view.numbers(name), names(name, "target") and "size" not in words(name)
        line = f'Add target_angle = "{name}" under [columns] in a study file'
        for unit in (1, 180 / np.pi) if np.nanmax(abs(angles), initial=0) < 6.3 else (1,):
            if follows(view, angles * unit):
                remedy = f'{line}, and subtract = {{ hand_angle = "target_angle" }}.'
                reason = "seems to be the target, and the hand moves with it"
                return Clue("target_angle", name, reason, remedy, "offset")
        if name in view.stated and not called:
            continue
        if (called or _are_directions(angles)) and _has_own_schedules(view, codes):
            certain = called and _are_directions(angles)
            remedy = f"{line}, with recode.target_angle if its values are not degrees."
            reason = "seems to hold targets that each have their own schedule"
            return Clue("target_angle", name, reason, remedy, "targets", certain)
    return None


def follows(view: View, angles: Array) -> bool:
    """Whether the hand turns as far as `angles` do from one reach to the next."""
    rows = np.flatnonzero(np.isfinite(view.hand + angles))
    if len(rows) < 10:
        return False
    people = Runs(view.person[rows])
    shift, change = (wrap(people.steps(values[rows])) for values in (angles, view.hand))
    # An aim follows the hand too, but only once there is something to aim against.
    baseline = people.so_far(view.perturbation[rows] != 0) == 0
    steps = (abs(shift) >= 3) & (baseline | (baseline.sum() < 10))
    if steps.sum() < 15:
        return False
    rest = wrap(change - shift)[steps]
    closer = np.mean(abs(rest) < abs(change[steps]))
    return bool(closer > 0.6 and abs(np.median(rest / shift[steps])) < 0.25)


def _are_directions(angles: Array) -> bool:
    values = np.unique(angles[~np.isnan(angles)])
    spread = len(values) > 1 and np.ptp(values) >= 30 and abs(values).max() <= 360
    return bool(spread and any((values % step == 0).all() for step in (5, 7.5)))


def _has_own_schedules(view: View, codes: Array) -> bool:
    """Whether the perturbation changes from trial to trial, but seldom within one level."""
    rows = np.flatnonzero(view.moved & ~view.is_word("fb_mode", "none"))
    if len(rows) < 20:
        return False
    person, codes, shift = view.person[rows], codes[rows], view.perturbation[rows]
    order = np.lexsort((codes, person))
    together = len(Runs(person, shift).starts) - len(Runs(person).starts)
    levels = Runs(person[order], codes[order])
    apart = len(Runs(person[order], codes[order], shift[order]).starts) - len(levels.starts)
    return 0 < apart < together / 4  # with none, the column is the perturbation by another name


def target_jump(view: View) -> Clue | None:
    """A target that moves makes an error that the cursor does not show."""
    if "target_jump" in view:
        return None
    for name in view.unused:
        if name in view.stated or not mentions(name, "jump", "target"):
            continue
        said, sizes = set(words(name)), view.numbers(name)
        moves = mentions(name, "jump") or {"shift", "displacement", "step"} & said
        of_target = mentions(name, "target") and not {"time", "ms", "onset", "delay"} & said
        sometimes = np.nansum(np.abs(sizes)) > 0 and np.any(np.nan_to_num(sizes) == 0)
        if moves and sometimes and (of_target or names(name, "jump")):
            remedy = (
                f'Add target_jump = "{name}" under [columns], or set ignore = ["{name}"]. If a '
                f'model of your own reads it, set keep = ["{name}"].'
            )
            reason = "seems to say that the target jumped"
            return Clue("target_jump", name, reason, remedy, "targets", certain=of_target)
    return None
