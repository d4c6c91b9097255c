"""The equations that a model's code computes.

An instrumented ("watched") copy of the code is run, which keeps its names and its matrices. That
run counts only if its graph is the one that the engine computes; otherwise the equations come from
the bare graph.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reafference.engine.compiler import tracing
from reafference.engine.compiler.graphs import ancestry
from reafference.engine.compiler.symbols import Number, Symbol, apply
from reafference.engine.equations.ledger import Draws, Ledger
from reafference.engine.equations.terms import Equation, Term, spread
from reafference.errors import InputError
from reafference.spec.localising import Change
from reafference.spec.model import Model
from reafference.spec.observer import Rule
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Learner, Update
from reafference.spec.values import Values
from reafference.trials.design_records import Cue

Cases = dict[Hashable, list[Equation]]
START = "start"


@dataclass(frozen=True)
class Derived:
    """Each case's equations, and whether they have the code's own names and matrices."""

    cases: Cases
    watched: bool


def of_learner(traced: tracing.Traced) -> Derived:
    """The equations of each case of the task, and those of the START."""
    learner = traced.learner

    def run(watching: bool) -> tuple[Cases, list[Number]]:
        task = Watched(learner, watching)
        states = {
            name: state if state.numerical else replace(state, start=partial(task.start, name))
            for name, state in learner.states.items()
        }
        return task.equations, _all_of(tracing.Traced(replace(learner, states=states, task=task)))

    return _faithful(run, _all_of(traced), learner)


def of_rule(model: Model, cues: Sequence[Cue], rule: Rule, change: Change | None = None) -> Derived:
    """What a rule makes of these cues' sensations: the estimate, or else each map's `change`."""

    def run(watching: bool) -> tuple[Cases, list[Number]]:
        ledger, source = Ledger(watching), tracing.Noise([])
        noise, p = Draws(source, ledger), {name: Symbol(name) for name in model.parameters}
        x, variances = ([Symbol(f"{letter}_{cue.name}") for cue in cues] for letter in "xV")
        for given in *p.values(), *x, *variances:
            ledger.variable(given.name, given)
        estimate = ledger.call(rule, x, variances, noise.one_of)
        results = {"estimate": estimate}
        if change:
            changes = ledger.call(change, x, variances, ledger.named("estimate", estimate))
            pairs = zip(cues, changes, strict=True)
            results = {f"Delta_{cue.name}": p["learning"] * each for cue, each in pairs}
        equations = [(Term("variable", detail=k), ledger.term(v)) for k, v in results.items()]
        return {"together": equations}, [*results.values(), *_probabilities(source.choices)]

    return _faithful(run, run(False)[1], model)


def _faithful(
    run: Callable[[bool], tuple[Cases, list[Number]]], computed: list[Number], model: Model
) -> Derived:
    expected = _outline(computed)
    # Watching rewrites a user's code, which may hold anything. The bare graph always serves.
    with suppress(Exception):
        cases, results = run(True)
        if _outline(results) == expected:
            return Derived(cases, watched=True)
    cases, results = run(False)
    if _outline(results) != expected:
        raise InputError(
            f"The step of {model.name} no longer computes what it did when it was first used, so "
            "its equations would mislead. Declare the model again, and draw only from `noise`."
        )
    return Derived(cases, watched=False)


def _all_of(traced: tracing.Traced) -> list[Number]:
    values = [*traced.start, *traced.parameters.values(), *traced.start.values()]
    for step in traced.transitions:
        values += [*map(Symbol, step.responses), *step.changes, *step.results]
        values += _probabilities(step.choices)
    return values


def _probabilities(choices: Iterable[Mapping[Symbol, Number]]) -> list[Number]:
    return [value for choice in choices for pair in choice.items() for value in pair]


def _outline(values: list[Number]) -> list[object]:
    """A description that two graphs share only if they compute the same, whatever was named."""
    simple: dict[Symbol, Number] = {}
    for node in ancestry(values):
        arguments = [simple[a] if isinstance(a, Symbol) else a for a in node.arguments]
        simple[node] = apply(node.name, *arguments) if arguments else node
    values = [simple[value] if isinstance(value, Symbol) else value for value in values]

    forms: dict[object, int] = {}
    places: dict[Symbol, int] = {}

    def place(value: Number) -> object:
        return places[value] if isinstance(value, Symbol) else repr(float(value) + 0)

    for node in ancestry(values):
        form = node.name, *(map(place, node.arguments) if node.arguments else [len(forms)])
        places[node] = forms.setdefault(form, len(forms))
    return [*forms, *map(place, values)]


class Watched:
    """A learner's task, which notes the equations of each case as the engine traces it."""

    def __init__(self, learner: Learner, watching: bool) -> None:
        self._learner, self._watching = learner, watching
        self._lasting: list[str] = []
        self.equations: Cases = {START: []}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._learner.task, name)

    def _ledger(self, p: Values) -> Ledger:
        ledger = Ledger(self._watching, tuple(self._lasting))
        for name in self._learner.parameters:
            ledger.variable(name, p[name])
        return ledger

    def start(self, name: str, p: Values) -> Number:
        ledger = self._ledger(p)
        value = ledger.call(self._learner.states[name].start, p)
        term = ledger.term(value)
        self.equations[START].append((Term("variable", (), term.shape, name), term))
        return value

    def advance(self, case: Any, state: Values, p: Values, column: Values, noise: Noise) -> Update:
        ledger = self._ledger(p)
        for name in self._learner.states:
            ledger.variable(name, state[name])
        before = {name: ledger.term(state[name]) for name in self._learner.states}
        advance = self._learner.task.advance
        update = ledger.call(advance, case, state, p, column, Draws(noise, ledger))
        self._lasting = self._lasting or [name for name, n in ledger.names.items() if n == 1]

        equations = {}
        for name, value in update.items():
            if name not in before:
                equations[name] = Term("column", detail=name), ledger.term(value)
            elif ledger.term(value) is not before[name]:
                shape = before[name].shape
                after = Term("next", (before[name],), shape)
                equations[name] = after, spread(ledger.term(value), shape)

        # States that were computed as one vector are shown as one.
        owners = {ledger.unnamed(update[n]): n for n in equations if isinstance(update[n], Symbol)}
        for vector in ledger.vectors:
            if 1 < len(vector) == len(owners.keys() & set(vector)):
                first, *others = (owners.pop(entry) for entry in vector)
                lefts = equations[first][0], *(equations.pop(name)[0] for name in others)
                equations[first] = Term("matrix", lefts, vector.shape), ledger.term(vector)
        self.equations[case] = list(equations.values())
        return update
