"""Tracing: a learner's step is run on symbols, once for each case of its task, to get its graph."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from reafference.engine.compiler.graphs import ancestry, involving, is_affine, substituted
from reafference.engine.compiler.step_errors import explained
from reafference.engine.compiler.symbols import Number, Symbol, Symbols
from reafference.errors import InputError, unknown
from reafference.spec.sequential import Learner


@dataclass(frozen=True)
class Transition:
    """One case of a step, in terms of the state, the parameters, the columns and `draws`.

    Each of `choices` is a discrete draw: its options' indicators, and their probabilities.
    """

    draws: list[Symbol]
    choices: list[dict[Symbol, Number]]
    responses: dict[str, Number]
    changes: dict[Symbol, Number]

    @property
    def results(self) -> list[Number]:
        return [*self.responses.values(), *self.changes.values()]

    @property
    def probabilities(self) -> dict[Symbol, Number]:
        return {
            option: probability for choice in self.choices for option, probability in choice.items()
        }

    def given(self, values: Mapping[Symbol, Number]) -> "Transition":
        """With `values` in place of some variables or intermediate results."""
        new = iter(substituted([*self.results, *self.probabilities.values()], values))
        responses = {name: next(new) for name in self.responses}
        changes = {state: next(new) for state in self.changes}
        choices = [{option: next(new) for option in choice} for choice in self.choices]
        return Transition(self.draws, choices, responses, changes)

    def branches(self) -> Iterator[tuple[Number, "Transition"]]:
        """Each outcome of the discrete draws, and its probability."""
        for drawn in map(set, product(*self.choices)):
            branch = self.given({option: float(option in drawn) for option in self.probabilities})
            yield prod(p for option, p in branch.probabilities.items() if option in drawn), branch


def indicators(probabilities: Iterable[Number], uniform: Symbol) -> Any:
    """A 1 for the option in whose share of the unit interval `uniform` lies, and a 0 for others."""
    return -np.diff([1, *[uniform > edge for edge in accumulate(probabilities)][:-1], 0])


class Names:
    """Whatever `find` returns, by attribute or by item."""

    def __init__(self, find: Callable[[str], Number]) -> None:
        vars(self)["_find"] = find

    def __getattr__(self, name: str) -> Number:
        return self._find(name)

    def __setattr__(self, name: str, value: Number) -> None:
        raise InputError(f'A step changes a state by returning it, as in return {{"{name}": ...}}.')

    __getitem__, __setitem__ = __getattr__, __setattr__


def known(what: str, values: Mapping[str, Number]) -> Names:
    def find(name: str) -> Number:
        if name not in values:
            raise InputError(unknown(what, name, values))
        value = values[name]
        return value.copy().view(Symbols) if isinstance(value, np.ndarray) else value

    return Names(find)


class Noise:
    """Hands a step its draws. Every case uses the same variables, `shared`, in turn."""

    def __init__(self, shared: list[Symbol]) -> None:
        self._shared = shared
        self.draws: list[Symbol] = []
        self.choices: list[dict[Symbol, Number]] = []

    def __call__(self, sd: Number) -> Number:
        if np.ndim(sd):
            return np.array([self(each) for each in sd], dtype=object).view(Symbols)
        if len(self.draws) == len(self._shared):
            self._shared.append(Symbol("draw"))
        self.draws.append(self._shared[len(self.draws)])
        return sd * self.draws[-1]

    def one_of(self, probabilities: Sequence[Number]) -> list[Symbol]:
        self.choices.append({Symbol("option"): probability for probability in probabilities})
        return list(self.choices[-1])


def _numbers(name: str, value: Any, shape: tuple[int, ...]) -> Any:
    """What a step returned for `name`, in that state's or response's shape."""
    values = np.asarray(value, dtype=object)
    if not all(isinstance(each, Symbol | Real | np.bool_) for each in values.flat):
        raise InputError(f"The step must give {name!r} a number, not {value!r}.")
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise InputError(
            f"The step gives {name!r} the shape {values.shape}, where it should have {shape}. Note "
            "that hand, cursor = trial.reach(command) takes one number and gives two, and that a "
            "state is an array only if it starts as one, as with start=lambda p: np.zeros(3)."
        ) from None


class Traced:
    """A learner as graphs: where its state starts, and a transition for each case.

    `shown` names the variables that a user sees, with their places if they are part of a map.
    `supplied` stand for numerical starts, which `supply` computes outside the graph.
    `exact` is whether the likelihood is exact for any data whatever.
    With `at_steady_state`, each `steady` covariance is constant (see `steady_state.py`).
    """

    def __init__(self, learner: Learner, at_steady_state: bool = False) -> None:
        self.learner = learner
        self.steady = {name for name, s in learner.states.items() if s.covariance and s.steady}
        self._held = self.steady if at_steady_state else set()
        self.parameters = {name: Symbol(name) for name in learner.parameters}
        self.columns: dict[str, Symbol] = {}
        self.draws: list[Symbol] = []
        self.start: dict[Symbol, Number] = {}
        self.shown: dict[Symbol, tuple[str, float]] = {}
        self.supplied: list[Symbol] = []
        self._column = Names(lambda name: self.columns.setdefault(name, Symbol(name)))
        self._p = learner.on_row(known("parameter", self.parameters), self._column)
        self._state = {name: self._declare(name) for name in learner.states}
        self.transitions = [self._trace(case) for case in learner.task.cases]
        given = {name for transition in self.transitions for name in transition.responses}
        self.responses = tuple(name for name in learner.task.responses if name in given)
        self.noisy = self._reached_by_noise()
        self.linear = all(
            is_affine(
                [*t.results, *(p * p for p in t.probabilities.values())], [*self.noisy, *t.draws]
            )
            for t in self.transitions
        )
        self.exact = self.linear and not any(t.choices for t in self.transitions)

    def _declare(self, name: str) -> Number:
        """The variable, or the array of variables, that holds a state."""
        state = self.learner.states[name]
        if state.numerical:
            typical = [[np.mean(p.typical or p.bounds) for p in self.learner.parameters.values()]]
            shape = self._numerical_start(name, np.array(typical), {}).shape[1:]
            entries = [Symbol(name) for _ in range(prod(shape))]
            start = np.array(entries, dtype=object).reshape(shape)
            self.supplied += entries
        else:
            with explained():
                start = np.asarray(state.start(self._p), dtype=object)
            start = np.broadcast_to(start, len(state.places) or start.shape)

        if name in self._held:
            return start[()]
        variables: Number = np.empty(start.shape, dtype=object)
        for index in np.ndindex(start.shape):
            if state.covariance and index > index[::-1]:
                variables[index] = variables[index[::-1]]
                continue
            variable = variables[index] = Symbol(name)
            self.start[variable] = start[index]
            if not state.covariance:
                label = f"[{state.labels[index[0]]}]" if state.labels else list(index) or ""
                element = f"{name}{label}", np.nan
                self.shown[variable] = (name, state.places[index[0]]) if state.places else element
        return variables[()]

    def _numerical_start(self, name: str, parameters: Any, first_row: Mapping[str, float]) -> Any:
        by_name = dict(zip(self.parameters, parameters.T, strict=True))
        p = self.learner.on_row(by_name, defaultdict(float, first_row))
        return self.learner.states[name].start(p)

    def supply(self, first_row: Mapping[str, float], parameters: Any) -> Any:
        """parameters[set, parameter], followed by the values of `supplied`."""
        if not self.supplied:
            return parameters
        names = [name for name, state in self.learner.states.items() if state.numerical]
        starts = (self._numerical_start(name, parameters, first_row) for name in names)
        return np.hstack([parameters, *(start.reshape(len(parameters), -1) for start in starts)])

    def _trace(self, case: Hashable) -> Transition:
        state, noise = known("state", self._state), Noise(self.draws)
        with explained(), np.errstate(all="ignore"):  # this case may never occur in the data
            update = self.learner.task.advance(case, state, self._p, self._column, noise)

        responses: dict[str, Number] = {}
        changes: dict[Symbol, Number] = {}
        for name, value in update.items():
            if name in self._held:
                continue
            if name in self._state:
                variables = np.asarray(self._state[name])
                values = _numbers(name, value, variables.shape)
                for variable, new in zip(variables.flat, values.flat, strict=True):
                    changes.setdefault(variable, new)  # a covariance's upper triangle counts
            elif name in self.learner.task.responses:
                responses[name] = _numbers(name, value, ())[()]
            else:
                choices = [*self._state, *self.learner.task.responses]
                raise InputError(unknown("state or response", name, choices))
        if not (responses or changes):
            return Transition([], [], {}, {})
        return Transition(noise.draws, noise.choices, responses, changes)

    def check_constants(self) -> None:
        """None may be NaN. Nor random, since it would be drawn once and serve on every trial."""

        def constants(t: Transition) -> list[str]:
            parts = [*t.results, *(a for node in ancestry(t.results) for a in node.arguments)]
            return [repr(float(part)) for part in parts if not isinstance(part, Symbol)]

        again = constants(self._trace(self.learner.task.cases[0]))
        if "nan" in again:
            raise InputError(
                f"The step of {self.learner.name} computes with NaN. If it changes an array of "
                "plain numbers in place, as in y *= p.rate, any other name for that array is left "
                "without a value. Write y = y * p.rate."
            )
        if again != constants(self.transitions[0]):
            raise InputError(
                f"The step of {self.learner.name} gives another result each time that it runs. "
                "Draw with noise(sd) or noise.one_of(probabilities) rather than np.random, and "
                "keep whatever it must remember in a state."
            )

    def _reached_by_noise(self) -> list[Symbol]:
        """The states that are random variables. The others need no covariance in the filter."""
        changes = [pair for t in self.transitions for pair in t.changes.items()]
        options = (option for t in self.transitions for option in t.probabilities)
        noisy, before = {*self.draws, *options}, 0
        while len(noisy) > before:
            before = len(noisy)
            noisy = involving((new for _, new in changes), noisy)
            noisy.update(variable for variable, new in changes if new in noisy)
        return [variable for variable in self.start if variable in noisy]
