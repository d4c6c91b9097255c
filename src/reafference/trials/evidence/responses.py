"""Which columns are the perturbation, the cues and the response. These are offered, never taken."""

import re

import numpy as np
import pandas as pd

from reafference.trials.evidence.view import View
from reafference.trials.evidence.vocabulary import SENSES, mentions, names, words
from reafference.trials.runs import Array

ROWS, COLUMNS = 3000, 100  # that are looked at
ADAPTS = 0.4  # the correlation of a hand with the perturbation's recent history
NOT_HANDS = {"x", "y", "z", "rt", "mt", "st", "time", "ms", "speed", "velocity", "dist", "cursor"}


def measurements(view: View) -> list[str]:
    """The unused columns that hold a new number on most rows, other than counts and clocks."""
    found = []
    for name in view.unused[:COLUMNS]:
        values = view.numbers(name)[:ROWS]
        values = values[~np.isnan(values)]
        if len(values) <= 10:
            found += [name] * bool((values % 1).any())
        elif np.mean(np.diff(values) < 0) > 0.2 and len(set(values)) > min(15, len(values) / 2):
            found.append(name)
    return found


def hand(view: View) -> str | None:
    """The column that is called a hand, or adapts. Of several, one in degrees from the target."""
    scores = {}
    for name in measurements(view):
        values, said = pd.Series(view.numbers(name)).dropna(), set(words(name))
        called, adapts = mentions(name, "hand"), abs(_lagged_correlation(view.perturbation, values))
        if (called or adapts > ADAPTS) and not said & NOT_HANDS:
            radians = said & {"rad", "rads", "radians"} or values.diff().abs().median() < 0.25
            scores[name] = not radians, values.abs().median() < 45, called, round(adapts, 1)
    return max(scores, key=scores.__getitem__, default=None)


def hand_for_each_person(view: View) -> str | None:
    """A pattern such as p*, if many columns differ only in a number."""
    stems = [re.sub(r"\d+$", "*", name) for name in view.unused if re.search(r"\D\d+$", name)]
    counts = pd.Series(stems, dtype=object).value_counts()
    return counts.index[0] if len(counts) and counts.iloc[0] > 2 else None


def perturbation(view: View) -> str | None:
    """The column that is called one, or else that is at times 0 and that a measurement opposes."""
    measured, scores = measurements(view), {}
    responses = [pd.Series(view.numbers(name)).dropna() for name in measured[:20]]
    for name in view.unused[:COLUMNS]:
        values = np.nan_to_num(view.numbers(name))
        called = mentions(name, "rotation")
        sized = name not in measured and abs(values).max() > 1 and np.mean(values == 0) > 0.05
        if values.any() and (called or sized):
            opposed = max(
                (-_lagged_correlation(values, response) for response in responses), default=0
            )
            if called or opposed > ADAPTS:
                scores[name] = names(name, "rotation"), name not in measured, called, opposed
    return max(scores, key=scores.__getitem__, default=None)


def _lagged_correlation(cause: Array, response: pd.Series) -> float:
    """The correlation of a response with the moving average of its cause on earlier rows."""
    response = response.iloc[:ROWS]
    history = pd.Series(cause[response.index], response.index).ewm(alpha=0.2).mean().shift()
    varied = len(response) > 30 and history.std() > 0 and response.iloc[1:].std() > 0
    return float(response.corr(history)) if varied else 0.0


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
    """The column that is called a response, and is not the time that it took."""
    called = [name for name in view.unused if mentions(name, "answer")]
    called = [name for name in called if not {"rt", "time"} & set(words(name))]
    return next(iter(called or measurements(view)[-1:]), None)
