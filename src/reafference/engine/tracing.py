"""Run a learner's step on symbols, once for each case of its task."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from reafference.engine.symbols import Number, Symbol, depends_on, is_affine
from reafference.errors import InputError, unknown
from reafference.models.learner import Learner


@dataclass(frozen=True)
class Transition:
    """One case of a step, in terms of the state, the parameters, the columns and `draws`."""

    draws: list[Symbol]
    responses: dict[str, Number]
    changes: dict[Symbol, Number]


class Names:
    """Attribute access to whatever `find` returns."""

    def __init__(self, find: Callable[[str], Number]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Number:
        return self._find(name)


def _known(what: str, values: Mapping[str, Number]) -> Names:
    def find(name: str) -> Number:
        if name not in values:
            raise InputError(unknown(what, name, values))
        value = values[name]
        return value.copy() if isinstance(value, np.ndarray) else value

    return Names(find)


class Traced:
    """A learner as graphs: where its state starts, and a transition for each case."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.parameters = {name: Symbol(name) for name in learner.parameters}
        self.columns: dict[str, Symbol] = {}
        self.draws: list[Symbol] = []
        self.start: dict[Symbol, Number] = {}
        self.shown: list[Symbol] = []
        self._p = _known("parameter", self.parameters)
        self._state = {name: self._declare(name) for name in learner.states}
        self.transitions = [self._trace(case) for case in learner.task.cases]
        self.responses = tuple(dict.fromkeys(r for t in self.transitions for r in t.responses))
        self.noisy = self._reached_by_noise()
        self.exact = all(
            is_affine([*t.responses.values(), *t.changes.values()], [*self.noisy, *t.draws])
            for t in self.transitions
        )

    def _declare(self, name: str) -> Number:
        """The variable, or the array of variables, that holds a state."""
        state = self.learner.states[name]
        start = np.asarray(state.start(self._p), dtype=object)
        variables: Number = np.empty(start.shape, dtype=object)
        for index in np.ndindex(start.shape):
            if state.covariance and index > index[::-1]:
                variables[index] = variables[index[::-1]]
                continue
            variables[index] = Symbol(f"{name}{list(index) or ''}")
            self.start[variables[index]] = start[index]
            if not state.covariance:
                self.shown.append(variables[index])
        return variables[()]

    def _trace(self, case: Hashable) -> Transition:
        used = count()

        def noise(sd: Number) -> Number:
            if np.ndim(sd):
                return np.array([noise(each) for each in sd])
            index = next(used)
            if index == len(self.draws):
                self.draws.append(Symbol(f"draw {index}"))
            return sd * self.draws[index]

        column = Names(lambda name: self.columns.setdefault(name, Symbol(name)))
        state = _known("state", self._state)
        with np.errstate(all="ignore"):  # this case may never occur in the data
            update = self.learner.task.advance(case, state, self._p, column, noise)

        responses: dict[str, Number] = {}
        changes: dict[Symbol, Number] = {}
        for name, value in update.items():
            if name in self._state:
                variables = np.asarray(self._state[name])
                values = np.broadcast_to(np.asarray(value, dtype=object), variables.shape)
                for variable, new in zip(variables.flat, values.flat, strict=True):
                    changes.setdefault(variable, new)  # a covariance's upper triangle counts
            elif name in self.learner.task.responses:
                responses[name] = value
            else:
                known = [*self._state, *self.learner.task.responses]
                raise InputError(unknown("state or response", name, known))
        return Transition(self.draws[: next(used)], responses, changes)

    def _reached_by_noise(self) -> list[Symbol]:
        """The states that the analyst is unsure of. The others need no covariance."""
        noisy = set(self.draws)
        while reached := {
            variable
            for transition in self.transitions
            for variable, new in transition.changes.items()
            if variable not in noisy and depends_on([new], noisy)
        }:
            noisy |= reached
        return [variable for variable in self.start if variable in noisy]
