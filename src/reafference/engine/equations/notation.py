"""Which symbol stands for which name, and how text stays text in LaTeX."""

import re
from collections.abc import Iterator, Mapping
from itertools import count

from reafference.engine.equations.terms import Term
from reafference.errors import InputError
from reafference.spec.model import Model
from reafference.spec.written_equations import LETTERS, escaped

# The field's usual letter for a name, or for its last word.
USUAL = {"sd": r"\sigma", "retention": "A", "learning": "B", "bias": "b", "gain": "g", "width": "w"}
USUAL |= {"command": "u", "hand": "h", "cursor": "c", "error": "e", "variance": "V"}
USUAL |= {"estimate": r"\hat{x}"}
DRAWS = {"noise": r"\varepsilon", "choice": "k"}


def _upright(name: str) -> str:
    """Any name as a word in an equation."""
    spelt = "".join(LETTERS.get(c, c) for c in name)
    if re.fullmatch(r"\w+", spelt, re.ASCII):
        return rf"\mathrm{{{escaped(spelt)}}}"
    return rf"\text{{{escaped(spelt)}}}"


def _letter(word: str) -> str | None:
    word = LETTERS.get(word, word)
    if word in LETTERS.values():
        return "\\" + word
    return word if re.fullmatch("[A-Za-z]", word) else None


def _split(name: str) -> tuple[str | None, list[str]]:
    """A name's letter, if it has one, and the words of its subscript."""
    first, *rest = words = re.findall(r"[^\W_]+", name) or [name]
    if "sd" in words:  # which a level may follow, as in visual_sd[low]
        return USUAL["sd"], [word for word in words if word != "sd"]
    if _letter(first):
        return _letter(first), rest
    if letter := USUAL.get(words[-1]) or _letter(words[-1]):
        return letter, words[:-1]
    short = re.fullmatch(r"(\D+)(\d+)|(\w)([a-z])", first)  # as in x1, eta2 or Vp
    if short and (letter := _letter(short[1] or short[3])):
        return letter, [short[2] or short[4], *rest]
    return None, words


def _symbol(letter: str, below: list[str], bold: bool) -> str:
    if bold:
        word = re.fullmatch(r"(\w)|\\mathrm\{(.*)\}", letter)
        letter = rf"\mathbf{{{word[1] or word[2]}}}" if word else rf"\boldsymbol{{{letter}}}"
    words = ",".join(_letter(w) or (w if w.isdecimal() else _upright(w)) for w in below)
    return f"{letter}_{{{words}}}" if below else letter


class Notation:
    """No two things share a symbol. `used` holds those asked for so far, by kind and name."""

    def __init__(self, model: Model, chosen: Mapping[str, str]) -> None:
        self._chosen = {name: str(symbol).strip().strip("$") for name, symbol in chosen.items()}
        for name, symbol in self._chosen.items():
            if not symbol or list(self._chosen.values()).count(symbol) > 1:
                raise InputError(f"Give {name} a symbol of its own, not {symbol!r}.")
        self.parameters = model.parameters
        self._variables = {*model.parameters, *model.states}
        self.used: dict[tuple[str, str], str] = {}

    def __call__(self, term: Term) -> str:
        key = term.operation, term.detail
        if key not in self.used:
            taken = {*self.used.values(), *self._chosen.values(), r"\mathbf{I}", r"\pi"}
            # A parameter that is called A has that letter before any retention does.
            taken |= {_letter(name) or "" for name in self._variables if ("variable", name) != key}
            mine = term.operation == "variable" or term.detail not in self._variables
            if mine and self._chosen.get(term.detail) not in (None, *self.used.values()):
                self.used[key] = self._chosen[term.detail]
            else:
                self.used[key] = next(s for s in self._candidates(term) if s not in taken)
        return self.used[key]

    def _candidates(self, term: Term) -> Iterator[str]:
        name, bold = term.detail, bool(term.shape)
        letter, below = _split(name)
        if term.operation == "draw":
            kind, _, source = name.partition(":")
            letter, below = DRAWS[kind], _split(source)[1] if source else []
        elif term.operation == "column":
            letter, below = None, []
        elif letter is None and term.operation == "variable":
            letter = r"\theta" if name in self.parameters else "x"

        plain = letter or _upright(name)
        below = below if letter else []
        yield _symbol(plain, below, bold)
        if letter and len(name) > 2 and term.operation != "draw":
            yield _symbol(_upright(name), [], bold)
        yield rf"\tilde{{{_symbol(plain, [], bold)}}}" + _symbol("", below, False)
        yield from (_symbol(plain, [*below, str(n)], bold) for n in count(2))
