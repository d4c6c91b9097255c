"""Which columns are the perturbation, the cues and the response. These are offered, never taken."""

import re

import numpy as np
import pandas as pd

from reafference.trials.evidence.view import View
from reafference.trials.evidence.vocabulary import SENSES, mentions, names, words
from reafference.trials.runs import Runs

NOT_ANGLES = {"x", "y", "z", "rt", "mt", "st", "time", "ms", "speed", "velocity", "dist", "cursor"}


def measurements(view: View) -> list[str]:
    """The unused columns that hold a new number on most rows, other than counts and clocks."""
    found = []
    for name in view.unused:
        if view.table[name].dtype.kind in "iuf":
            values = view.table[name].iloc[:2000].dropna().to_numpy(float)
            falls = np.mean(np.diff(values) < 0) if len(values) > 10 else 1
            if falls > 0.2 and (
                len(set(values)) > min(15, len(values) / 2)
                or (values % 1).any() & (len(values) <= 10)
            ):
                found.append(name)
    return found


def hand(view: View) -> str | None:
    """The column that is called a hand or that adapts; of several, one in degrees from the target."""
    history = pd.Series(view.perturbation).groupby(view.person).shift().ewm(alpha=0.2).mean()
    scores = {}
    for name in measurements(view):
        values, said = pd.Series(view.numbers(name)), set(words(name))
        changes = abs(Runs(view.person).steps(values.to_numpy()))
        noise = np.nanmedian(changes) if np.isfinite(changes).any() else 1
        both = (values + history).notna()
        varied = both.sum() > 30 and history[both].std() > 0 and values[both].std() > 0
        adapts = abs(values.corr(history)) if varied else 0
        called = mentions(name, "hand")
        if (called or adapts > 0.4) and not said & NOT_ANGLES:
            radians = bool(said & {"rad", "rads", "radians"}) or noise < 0.25
            scores[name] = not radians, values.abs().median() < 45, called, round(adapts, 1)
    return max(scores, key=scores.__getitem__, default=None)


def hand_for_each_person(view: View) -> str | None:
    """A pattern such as p*, if many columns differ only in a number."""
    stems = pd.Series([re.sub(r"\d+$", "*", name) for name in view.unused if not name.isdigit()])
    counts = stems[stems.map(lambda stem: stem.endswith("*")).astype(bool)].value_counts()
    return counts.index[0] if len(counts) and counts.iloc[0] > 2 else None


def perturbation(view: View) -> str | None:
    called = [
        name for name in view.unused if mentions(name, "rotation") and view.numbers(name).any()
    ]
    called = [name for name in called if np.isfinite(view.numbers(name)).any()]
    return min(
        called,
        key=lambda name: (not names(name, "rotation"), name in measurements(view)),
        default=None,
    )


def cues(view: View) -> dict[str, str]:
    """Our names for the columns that speak of a sense: its stimulus, or its reliability."""
    found: dict[str, str] = {}
    for name in view.unused:
        for sense in SENSES:
            if mentions(name, sense) and not mentions(name, "answer", "feedback", "rotation"):
                role = "reliability" if mentions(name, "reliability") else "cue"
                if role == "reliability" or np.isfinite(view.numbers(name)).any():
                    found.setdefault(f"{role}_{sense}", name)
    return found


def answer(view: View) -> str | None:
    called = [
        n for n in view.unused if mentions(n, "answer") and not set(words(n)) & {"rt", "time"}
    ]
    return next(iter(called or measurements(view)[-1:]), None)
