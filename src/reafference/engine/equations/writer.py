"""A model's equations with their words and their table of symbols, ready for any page."""

import inspect
from collections.abc import Hashable, Mapping, Sequence

from reafference.engine.compiler.tracing import Traced
from reafference.engine.equations import derivation
from reafference.engine.equations.case_lines import Line, TooLong, lines
from reafference.engine.equations.derivation import START, Cases, Derived
from reafference.engine.equations.notation import Notation
from reafference.engine.equations.terms import parts
from reafference.engine.equations.typesetting import folded
from reafference.errors import InputError, check_names
from reafference.spec.model import Model
from reafference.spec.predictors import Formula
from reafference.spec.sequential import Learner
from reafference.spec.written_equations import Equations, Passage

REACHES = {"rotated": "under a rotation", "clamped": "in a clamp"}
REACHES |= {"none": "without feedback", "channel": "in a channel"}
TOGETHER = {
    ("rotated", "clamped", "channel"): "with feedback",
    ("rotated", "clamped"): "with a cursor",
    ("rotated", "clamped", "none"): "outside a channel",
}
OTHERS = {"proprio_probe": "On a probe of the felt hand:", "visual_probe": "On a visual probe:"}
OTHERS |= {"aim_report_only": "Where an aim is reported and no reach follows:"}
OTHERS |= {"night": "Between sessions:", "pause": "In a pause:"}

# Names that the task or a rule gives, by their first word.
MEANINGS = {"command": "motor command", "hand": "the hand, relative to the target"}
MEANINGS |= {"cursor": "the cursor; true feedback is a rotation of 0"}
OF_CUES = {
    "x": "{} sensation",
    "V": "believed variance of the {} sensation",
    "Delta": "change in the {} map",
}
# What marks a piece of notation, how it is shown, and what it means.
SIGNS = (
    (r"\prime", r"(\cdot)^{\prime}", "a state's next value; with no equation, it stays as it is"),
    (r"\mathcal{N}", r"\mathcal{N}(0, V)", "an independent Gaussian draw of variance V"),
    ("Categorical", r"\operatorname{Categorical}", "1, 2, ... drawn with the probabilities given"),
    ("[", r"[\cdot]", "1 if the comparison holds, and otherwise 0"),
    ("{clip}", r"\operatorname{clip}(x, a, b)", "x, kept between a and b"),
    ("{where}", r"\operatorname{where}(x, a, b)", "b if x is 0, and otherwise a"),
    (r"\odot", r"\odot", "product, entry by entry"),
    (r"\oslash", r"\oslash", "division, entry by entry"),
    (r"\circ", r"(\cdot)^{\circ n}", "power, entry by entry"),
    (r"\mathbf{1}", r"\mathbf{1}", "an array of ones; functions act entry by entry"),
    ("{linspace}", r"\operatorname{linspace}(a, b, n)", "n values from a to b, in equal steps"),
    ("{geomspace}", r"\operatorname{geomspace}(a, b, n)", "n values from a to b, in equal ratios"),
)
GAP = r" \\[2ex] "  # between tall rows


class Writer:
    """Whatever cannot be derived from the model's code is quoted, and said to be so."""

    def __init__(self, model: Model, symbols: Mapping[str, str]) -> None:
        self._model, self._symbols, self._notation = model, symbols, Notation(model, symbols)
        self.passages: list[Passage] = []

    def finished(self, vary: Mapping[str, Formula]) -> Equations:
        for name, formula in vary.items():
            if all(each.is_factor for each in formula.predictors) and "+" not in str(formula):
                self.say(
                    f"The parameter {name} has a value for each level of the column {formula}."
                )
            else:
                self.say(f"The parameter {name} depends on {formula}, linearly on its link scale.")
        check_names("name in the equations", self._symbols, self.names())
        self.columns()
        return Equations(self.passages, self.glossary())

    def refuse(self, cases: Sequence[str]) -> None:
        if cases:
            name = self._model.name
            raise InputError(f"Only models of reaches have cases, so leave them out for {name}.")

    def say(self, words: str) -> None:
        self.passages.append(Passage(words.strip()))

    def quote(self, words: str, text: str = "") -> None:
        if text := text or self._model.equations:
            words += ", quoted from the model's description and not derived from its code:"
            self.passages.append(Passage(words, declared=text))

    def reaching(self, traced: Traced, cases: Sequence[str]) -> None:
        check_names("case", cases, [*REACHES, *OTHERS])
        learner, cases = traced.learner, cases or [*REACHES, *OTHERS]
        try:
            derived = derivation.of_learner(traced)
        except RecursionError:
            self._too_long("In every case:")
            return
        reaches: Cases = {case: derived.cases[case] for case in REACHES if case in cases}
        if reaches:
            self.show("On a reach:", reaches)
        for case, words in OTHERS.items():
            if case in cases and derived.cases.get(case):
                self.show(words, {case: derived.cases[case]})
        self._starts(learner, derived)
        if not derived.watched:
            self.say(
                "These equations are exact, but lack the step's own names: its source has changed "
                "since it was declared, or could not be followed."
            )

    def _starts(self, learner: Learner, derived: Derived) -> None:
        starts = {left.detail: (left, right) for left, right in derived.cases[START]}
        zero = [n for n, (_, s) in starts.items() if s.operation == "number" and not s.detail.any()]
        for name in (name for name in learner.states if name not in zero):
            if name in starts and len(parts(starts[name])) <= 30:
                self.show(f"The state {name} starts at:", {START: [starts[name]]})
            else:
                start = learner.states[name].start
                about = (inspect.isfunction(start) and inspect.getdoc(start)) or ""
                words = f"The state {name} starts at a value whose computation is not shown here."
                self.say(f"{words} {about}")
        if zero:
            other = " other" * (len(zero) < len(learner.states))
            self.say(f"Every{other} state starts at 0.")

    def show(self, words: str, cases: Cases) -> None:
        try:
            found = lines(cases, self._notation)
        except (TooLong, RecursionError):
            self._too_long(words)
            return
        self.passages.append(Passage(words, [_row(line, len(cases)) for line in found]))
        if any(line.rounded for line in found):
            self.say("Constants above are rounded.")

    def _too_long(self, words: str) -> None:
        self.say(f"{words} the equations are too long to print.")
        self.quote("In short")

    def columns(self) -> None:
        if read := [name for kind, name in self._notation.used if kind == "column"]:
            self.say(f"Columns of the trial table: {', '.join(read)}.")

    def names(self) -> list[str]:
        given = (name for kind, name in self._notation.used if kind != "draw")
        return list(dict.fromkeys([*self._model.parameters, *given]))

    def glossary(self) -> list[tuple[str, str, str]]:
        used, states = self._notation.used, self._model.states
        # Quoted equations use parameters by name, and any of them may be among those.
        quoted = any(passage.declared for passage in self.passages)
        rows = [
            (used.get(("variable", name), ""), name, declared.meaning)
            for kind in (states, self._model.parameters)
            for name, declared in kind.items()
            if quoted or ("variable", name) in used
        ]
        for (kind, name), symbol in used.items():
            letter, _, cue = name.partition("_")
            if kind == "column" and not symbol.startswith(r"\mathrm"):
                rows.append((symbol, name, "this column of the trial table"))
            elif kind == "name" and name in MEANINGS:
                rows.append((symbol, name, MEANINGS[name]))
            elif letter in OF_CUES and f"cue_{cue}" in self._model.columns:
                rows.append((symbol, name, OF_CUES[letter].format(cue)))
        maths = " ".join(row for passage in self.passages for row in passage.rows).replace(GAP, "")
        return rows + [(sign, "", meaning) for mark, sign, meaning in SIGNS if mark in maths]


def _row(line: Line, cases: int) -> str:
    (right, held), *others = line.rights.items()
    if others:
        tall = any(r"\frac" in text for text in line.rights)
        size, gap = (r"\displaystyle ", GAP) if tall else ("", r" \\ ")
        branches = gap.join(f"{size}{text} & {_when(own)}" for text, own in line.rights.items())
        right = rf"\begin{{cases}} {branches} \end{{cases}}"
    else:
        right = folded(right)
        if len(held) < cases and not line.always:
            right += rf" \qquad {_when(held)}"
    return f"{line.left} &{line.relation} {right}"


def _when(cases: Sequence[Hashable]) -> str:
    names = tuple(map(str, cases))
    return rf"\text{{{TOGETHER.get(names) or ' or '.join(REACHES[name] for name in names)}}}"
