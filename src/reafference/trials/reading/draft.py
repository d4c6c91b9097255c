"""For a file that is not understood: list its columns, and draft a study file to edit."""

import json
from collections.abc import Collection
from textwrap import wrap

import pandas as pd

from reafference.errors import InputError
from reafference.trials.cells import label
from reafference.trials.columns import DISPLACE_CURSOR, ours, responses_of, stimuli_of
from reafference.trials.evidence import feedback, order, responses, sessions, subjects, targets
from reafference.trials.evidence.view import View
from reafference.trials.evidence.vocabulary import names

LISTED = 60  # columns
ROLES = {"subject": "person", "group": "group", "session": "session", "trial": "trial"}


class Unnamed(InputError):
    """A column that is needed has not been named, so a draft of a study file would help."""


class Unfamiliar(Unnamed):
    """No column is known to be a response."""


def unfamiliar(table: pd.DataFrame, source: str) -> Unfamiliar:
    return Unfamiliar(
        f"{source} has no column that is known to be a response. Its columns: "
        f"{', '.join(table.columns[:100])}. Name them with --column hand_angle=NAME (in "
        "Python, columns=), or in a study file, which `reafference read` drafts."
    )


def is_familiar(table: pd.DataFrame, keep: Collection[str]) -> bool:
    """Whether a table has a response, or else is a schedule with nothing like a hand in it."""
    if responses_of(table):
        return True
    schedule = stimuli_of(table) or {"fb_mode", "trial_kind"} & set(table)
    return bool(schedule) and not responses.hand(View(table, keep=keep))


def quoted(text: str) -> str:
    """Text as a TOML string. JSON's escapes are TOML's too."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped)


def contents(column: pd.Series) -> str:
    """What a column holds, in a few words."""
    values = column.dropna().unique()
    empty = f"; {column.isna().sum():,} empty" if column.hasnans else ""
    if column.dtype.kind not in "iuf":
        shown = ", ".join(quoted(label(value)[:30]) for value in values[:6])
        return f"{shown}{', ...' * (len(values) > 6)}{empty}".removeprefix("; ")
    if len(values) > 8:
        return f"{min(values):.4g} to {max(values):.4g}{empty}"
    return (", ".join(f"{value + 0:.4g}" for value in sorted(values)) + empty).removeprefix("; ")


def draft(table: pd.DataFrame, file: str) -> str:
    """A study file for `table`, with the likely columns filled in and the rest left to choose."""
    shown = list(table.columns[:LISTED])
    lines = [
        "# A draft, from what the columns are called and what they hold. Check every line.",
        "",
    ]
    lines += [f"file = {quoted(file)}", ""]
    lines.append(f"# The file has {len(table):,} rows and these columns:")
    width = max(len(quoted(name)) for name in shown)
    lines += [f"#   {quoted(name):{width}}  {contents(table[name])}" for name in shown]
    lines += [f"#   and {table.shape[1] - LISTED:,} more"] * (table.shape[1] > LISTED)

    guesses = _Guesses(table)
    cues = responses.cues(guesses.view)
    of_reaches = guesses.of_reaches()
    perceived = any(name.startswith("cue_") for name in (*cues, *guesses.theirs))
    perceived &= guesses.theirs.keys().isdisjoint(DISPLACE_CURSOR)
    guesses.of_people()
    lines += ["", "[columns]  # our name = the file's name", *map(guesses.line, ROLES)]
    if perceived or not of_reaches:
        lines += _of_perception(guesses, cues, certain=perceived)
    if not perceived:
        lines += _of_reaches(guesses)
    return "\n".join(lines) + "\n"


class _Guesses:
    """Which of the file's columns is each of ours. Each guess is evidence for the next."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.theirs = {name: their for their in table if (name := ours(their))}
        self.known = set(self.theirs)
        self._table = table

    @property
    def view(self) -> View:
        ours_by_theirs = {their: name for name, their in self.theirs.items()}
        return View(self._table.rename(columns=ours_by_theirs))

    def add(self, name: str, their: str | None) -> None:
        if their and their not in self.theirs.values():
            self.theirs.setdefault(name, their)

    def called(self, idea: str) -> str | None:
        return next((name for name in self.view.unused if names(name, idea)), None)

    def of_reaches(self) -> bool:
        if not {"clamp", "force"} & self.known:
            self.add("rotation", responses.perturbation(self.view))
        self.add("hand_angle", responses.hand(self.view))
        if "hand_angle" in self.theirs:  # the other rows may be screens
            self._table = self._table.dropna(subset=self.theirs["hand_angle"])
        if pattern := responses.hand_for_each_person(self.view):
            own = self.theirs.get("hand_angle")
            if own is None or own.startswith(pattern[:-1]):
                self.theirs["hand_angle"] = pattern
        return bool({*DISPLACE_CURSOR, "hand_angle"} & set(self.theirs))

    def of_people(self) -> None:
        for find in subjects.person, sessions.named_session, order.order, sessions.unnamed_session:
            clue = find(self.view)
            if clue and clue.nameable:
                self.add(clue.role, clue.column)
        for name, idea in ROLES.items():
            if their := self.called(idea):
                counts = name != "trial" or order.is_count(self.view, their)
                self.add(name, their if counts else None)

    def line(self, name: str) -> str:
        return f"{name} = {quoted(self.theirs[name])}" if name in self.theirs else f'# {name} = ""'


def _of_reaches(guesses: _Guesses) -> list[str]:
    moves = targets.target(guesses.view)
    guesses.add("target_angle", moves.column if moves else guesses.called("target"))
    if jump := targets.target_jump(guesses.view):
        guesses.add("target_jump", jump.column)
    lines = [
        guesses.line(name) for name in ("target_angle", "hand_angle", *["target_jump"] * bool(jump))
    ]
    if named := guesses.known.intersection(DISPLACE_CURSOR):
        lines += map(guesses.line, sorted(named))
    else:
        perturbation = quoted(guesses.theirs.get("rotation", ""))
        lines.append("# Choose one. A rotated cursor follows the hand, and a clamped one does not.")
        lines += [f"# rotation = {perturbation}", f"# clamp = {perturbation}"]
    if moves and moves.guard == "offset":
        lines += ["", "[subtract]  # the hand moves with the target", 'hand_angle = "target_angle"']
    lines += [
        "",
        "# A rule says what holds on some rows: what a code means, or what the schedule was.",
    ]
    if "fb_mode" not in guesses.theirs and (flag := feedback.feedback(guesses.view)):
        said = f"{flag.column!r} {flag.reason}. {flag.remedy}"
        lines += [f"# {line}" for line in wrap("".join(filter(str.isprintable, said)), 96)]
    return [
        *lines,
        "# [[rule]]",
        '# where = { "a column" = 0 }  # or: trials = [41, 120]',
        '# set = { fb_mode = "none" }  # or: { clamp = 0 }, { rotation = 30 }',
    ]


def _of_perception(guesses: _Guesses, cues: dict[str, str], certain: bool) -> list[str]:
    """If it is not `certain` that the trials are of perception, every line is a comment."""
    if not certain:
        return [
            "# For judgements, name each sense's stimulus and the answer, as in:",
            '#   cue_visual = "", cue_auditory = "", and report_auditory, right or same = "".',
            "# For reaches:",
        ]
    guesses.theirs.pop("hand_angle", None)
    for name, their in cues.items():
        guesses.add(name, their)
    stimuli = [name for name in guesses.theirs if name.startswith(("cue_", "reliability_"))]
    senses = [name.removeprefix("cue") for name in stimuli if name.startswith("cue_")]
    lines = list(map(guesses.line, stimuli))
    their = responses.answer(guesses.view) or ""
    values = guesses.view.table[their].dropna().unique() if their else []
    if len(values) == 2:
        lines.append(
            "# Choose one: was it further right (one cue, or all), or were the cues the same?"
        )
        choices = [*(f"right{sense}" for sense in senses), "right", "same"]
    else:
        lines.append("# Choose one: which cue did people locate, or was it all of them together?")
        choices = [*(f"report{sense}" for sense in senses), "report"]
    lines += [f"# {name} = {quoted(their)}" for name in choices]
    if len(values) == 2:
        low, high = (quoted(label(value)) for value in sorted(values, key=label))
        lines += [
            "",
            "# [recode]  # 1 means right, or the same",
            f"# right = {{ {low} = 0, {high} = 1 }}",
        ]
    return [
        *lines,
        "",
        "# Where the question changes from trial to trial, add a rule for each:",
        "# [[rule]]",
        '# where = { "a column" = 1 }',
        f"# columns = {{ {choices[0]} = {quoted(their)} }}",
    ]
