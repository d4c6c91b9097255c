"""Read printed LaTeX back as a mathematician would, and compute what it says."""

import operator
import re

import numpy as np

FUNCTIONS = {r"\exp": np.exp, r"\ln": np.log, r"\tanh": np.tanh, r"\sin": np.sin, r"\cos": np.cos}
FUNCTIONS |= {r"\max": np.maximum, r"\min": np.minimum, r"\operatorname{sign}": np.sign}
FUNCTIONS |= {r"\operatorname{clip}": np.clip, r"\operatorname{where}": np.where}
FUNCTIONS |= {
    r"\operatorname{diag}": lambda *v: np.diagflat(v) if is_column(v[0]) else diagonal(*v)
}
FUNCTIONS |= {r"\operatorname{linspace}": lambda a, b, n: np.linspace(a, b, int(n))[:, None]}
FUNCTIONS |= {r"\operatorname{geomspace}": lambda a, b, n: np.geomspace(a, b, int(n))[:, None]}
FUNCTIONS |= {r"\mathcal{N}": lambda mean, variance: variance}
RELATIONS = {"<": operator.lt, r"\le": operator.le, ">": operator.gt, r"\ge": operator.ge}
RELATIONS |= {"=": operator.eq, r"\ne": operator.ne}
WHEN = {"under a rotation": {"rotated"}, "in a clamp": {"clamped"}, "in a channel": {"channel"}}
WHEN |= {"without feedback": {"none"}, "with a cursor": {"rotated", "clamped"}}
WHEN |= {"with feedback": {"rotated", "clamped", "channel"}}
WHEN |= {"outside a channel": {"rotated", "clamped", "none"}}


def is_column(value):
    return np.shape(value)[1:] != (len(np.atleast_1d(value)),)


def diagonal(matrix):
    return np.diag(matrix)[:, None]


def same_shape(a, b):
    assert np.shape(a) == np.shape(b), "algebra does not broadcast"
    return a, b


class Reader:
    """A recursive descent over `text`. Vectors are columns, and a 1 has `size` entries."""

    def __init__(self, text, known, size):
        text = re.sub(r"\\displaystyle |\\\\ &\\quad|\\(begin|end)\{array\}(\{l\})?", "", text)
        self.text = re.sub(r"\\left(?=[(\[])|\\right(?=[)\]])", "", text.replace(", \\\\", ","))
        self.known, self.size = known, size

    def take(self, *options):
        self.text = self.text.lstrip()
        for option in sorted(options, key=len, reverse=True):
            if self.text.startswith(option):
                self.text = self.text[len(option) :]
                return option
        return None

    def until(self, end):
        values = [self.sum()]
        while self.take(","):
            values.append(self.sum())
        assert self.take(end), self.text
        return values

    def sum(self):
        value = -self.product() if self.take("-") else self.product()
        while sign := self.take("+", "-"):
            size, self.size = self.size, len(value) if np.ndim(value) else self.size
            value = (np.add if sign == "+" else np.subtract)(*same_shape(value, self.product()))
            self.size = size
        return value

    def product(self):
        value = self.power()
        while sign := self.take(r"\,", r"\cdot", r"\odot", r"\oslash", "/"):
            other = self.power()
            if sign in ("/", r"\oslash"):
                assert sign != "/" or not self.text.startswith(r"\,"), "a/b c is ambiguous"
                value = value / other
            elif sign == r"\odot":
                value = np.multiply(*same_shape(value, other))
            else:
                value = value @ other if np.ndim(value) and np.ndim(other) else value * other
        return value.item() if np.shape(value) == (1, 1) else value

    def power(self):
        value = self.atom()
        if self.take("_{"):
            index = tuple(int(i) - 1 for i in self.until("}"))
            value = value[index].item()
        if self.take(r"^{\top}"):
            return np.transpose(value)
        if np.ndim(value) and self.take("^{-1}"):
            return np.linalg.inv(value)
        if self.take(r"^{\circ " if np.ndim(value) else "^{"):
            return np.float64(value) ** self.until("}")[0]
        return value

    def atom(self):
        if name := self.take(*FUNCTIONS):
            assert self.take("(")
            return 1.0 * FUNCTIONS[name](*self.until(")"))
        if self.take(r"\frac{"):
            above, _, below = self.until("}"), self.take("{"), self.until("}")
            return np.divide(above[0], below[0])
        if self.take(r"\sqrt{"):
            return np.sqrt(self.until("}")[0])
        if self.take(r"\left|"):
            return abs(self.until(r"\right|")[0])
        if self.take("("):
            first, *more = values = self.until(")")
            return np.array([values]) if more else first
        if self.take("["):
            left, relation = self.sum(), self.take(*RELATIONS)
            return 1.0 * RELATIONS[relation](left, self.until("]")[0])
        if self.take(r"\begin{pmatrix}"):
            rows = [[self.sum()]]
            while (mark := self.take("&", "\\\\", r"\end{pmatrix}")) != r"\end{pmatrix}":
                rows += [[]] * (mark != "&")
                rows[-1].append(self.sum())
            return np.array(rows) if np.size(rows) > 1 else rows[0][0]
        ones = np.ones((self.size, 1))
        known = {r"\mathbf{1}": ones, r"\mathbf{0}": 0 * ones, r"\mathbf{I}": np.eye(self.size)}
        known |= {r"\pi": np.pi} | self.known
        digits = re.match(r"[\d.]+", self.text)
        return float(self.take(digits[0])) if digits else known[self.take(*known) or self.text]


def glossary(text):
    """Each name's symbol."""
    rows = re.findall(r"^\$(.+?)\$ & \\texttt\{(.+?)\} &", text, re.MULTILINE)
    return {name.replace("\\", ""): symbol for symbol, name in rows}


def holds(words, case):
    return any(case in WHEN[part] for part in words.split(" or "))


def compute(text, heading, case, known, draw, size=1):
    """Every symbol's value under a heading. `draw(variance, turn)` gives a noise term's."""
    block = re.search(rf"{heading}\n.*?\n(.*?)\n\\end\{{align", text, re.DOTALL)
    waiting, known = block[1].split(" \\\\\n") if block else [], dict(known)
    for _ in range(3):  # draws are declared last, and may depend on earlier lines
        rows, waiting = waiting, []
        for row in rows:
            left, relation, right = re.match(r"(.*?) &(=|\\sim) (.*)", row).groups()
            right = right.replace(r"\begin{cases}", "").replace(r"\qquad", "&")
            branches = re.findall(r"(.*?) & \\text\{(.*?)\}(?: \\\\(?:\[2ex\])?)?", right)
            chosen = [form for form, when in branches if holds(when, case)] if branches else [right]
            for form in chosen:
                reader = Reader(form, known, size)
                try:
                    value = reader.sum()
                except KeyError:
                    waiting.append(row)
                    continue
                assert not reader.text.strip(), reader.text
                if relation != "=":
                    value = draw(value, int(re.search(r"\^\{\((\d+)\)\}|$", left)[1] or 1))
                if stacked := re.fullmatch(r"\\begin\{pmatrix\} (.*) \\end\{pmatrix\}", left):
                    known |= dict(zip(stacked[1].split(" \\\\ "), value.flat, strict=True))
                else:
                    known[left] = value
    return known
