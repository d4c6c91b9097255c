"""Mistakes in a user's step, shown at their line with what to write instead."""

import linecache
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from reafference.engine.compiler.symbols import FUNCTIONS, Branching, NotANumber
from reafference.errors import InputError
from reafference.spec.edit_detection import is_own

PLAIN_ARRAY = (
    "NumPy cannot do this to a list, or to an array from np.array, that holds a step's values. "
    "Do it to each entry, as in np.array([np.sin(a), np.sin(b)])."
)
# By the call that wanted a symbol's value.
CALLS = {
    r"[\w.]*(random|rng)\.\w+\(": "A step draws from `noise`. Write mean + noise(sd).",
    r"[\w.]*\.(pdf|cdf|logpdf)\(": f"A step cannot call SciPy. Write the formula in {FUNCTIONS}.",
    r"min\(": "Python's min cannot compare a step's values. Write np.minimum(a, b).",
    r"max\(": "Python's max cannot compare a step's values. Write np.maximum(a, b).",
    r"[\w.]+\.(min|max|argmin|argmax|median|sort)\(|sorted\(": (
        "A step cannot sort or search its values. For the larger of two write np.maximum(a, b), "
        "and for the largest of many functools.reduce(np.maximum, values)."
    ),
    r"[\w.]*where\(": "A step cannot use np.where(c, a, b). Write c * a + (1 - c) * b.",
    r"[\w.]*\b(maximum|minimum|clip|sign|array)\(": PLAIN_ARRAY,
}
# By the words of Python's own complaint.
COMPLAINTS = {
    r"'tuple'|multiply sequence|concatenate tuple": (
        "trial.reach gives two values. Write hand, cursor = trial.reach(command)."
    ),
    r"Noise\b": "A draw needs its size. Write noise(p.state_sd).",
    r"type (?!Symbol)\S+ which has no callable": PLAIN_ARRAY,
    r"Symbol\b": f"A step's values are symbols, which take + - * / ** @ and NumPy's {FUNCTIONS}.",
}


@contextmanager
def explained() -> Iterator[None]:
    """Turn any error that passes through the user's own code into one that shows the line."""
    try:
        yield
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if is_own(f.filename)]
        if not frames:
            raise
        frame = frames[-1]
        line = linecache.getline(frame.filename, frame.lineno or 0)
        culprit = line.encode()[frame.colno or 0 :].decode(errors="ignore").strip()
        place = f"In {frame.name} ({frame.filename}, line {frame.lineno})"
        shown = f"{place}:\n    {line.strip()}\n" if line else f"{place}: "
        raise InputError(shown + _remedy(error, culprit)) from error


def _remedy(error: Exception, culprit: str) -> str:
    if isinstance(error, Branching | NotANumber):
        for call, remedy in CALLS.items():
            if re.match(call, culprit):
                return remedy
    if isinstance(error, NotANumber) and (called := re.match(r"(?:math\.)?(\w+)\(", culprit)):
        name = {"fabs": "abs", "pow": "power"}.get(called[1], called[1])
        if name in FUNCTIONS.split(", "):
            return f"{error} Write np.{name}."
    if "with a sequence" in str(error) or (isinstance(error, NotANumber) and "] = " in culprit):
        return "An array of floats cannot hold a step's values. Build it as np.array([a, b])."
    if isinstance(error, InputError):
        return str(error)
    hints = (hint for words, hint in COMPLAINTS.items() if re.search(words, str(error)))
    return f"{type(error).__name__}: {error}. {next(hints, '')}".strip()
