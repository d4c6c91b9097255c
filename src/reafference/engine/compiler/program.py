"""Graphs as instructions on registers, with one block for each kind of event.

The optimisations are common-subexpression elimination and loop-invariant code motion.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reafference.engine.compiler.graphs import ancestry
from reafference.engine.compiler.symbols import OPERATIONS, Number, Symbol

Assignments = Mapping[Symbol, Number]

# The Gaussian density of the responses so far is exp(-MAHALANOBIS / 2) / sqrt(DETERMINANT), where
# MAHALANOBIS is the squared Mahalanobis distance and DETERMINANT is that of their covariance.
# Multiplying variances into DETERMINANT saves a logarithm on nearly every trial.
DETERMINANT, MAHALANOBIS = Symbol("determinant"), Symbol("mahalanobis")
OPCODES = {name: code for code, name in enumerate([*OPERATIONS, "input"])}


@dataclass(frozen=True)
class Instruction:
    """registers[target] = operation(registers[a], registers[b]), or inputs[a] for "input"."""

    operation: str
    target: int
    a: int
    b: int


class Program:
    """Blocks of simultaneous assignments, and the registers that they work on.

    The registers hold, in order: DETERMINANT and MAHALANOBIS, the parameters, the draws, the
    outputs, the other variables, values that depend on the parameters alone, and scratch space.
    `setup` computes those values once, so that no block repeats them on every trial.
    """

    def __init__(
        self,
        blocks: Sequence[Assignments],
        parameters: Sequence[Symbol],
        inputs: Sequence[Symbol],
        draws: Sequence[Symbol] = (),
        outputs: Sequence[Symbol] = (),
    ) -> None:
        self.draws, self.outputs = len(draws), len(outputs)
        assigned = [variable for block in blocks for variable in block]
        variables = dict.fromkeys(
            [DETERMINANT, MAHALANOBIS, *parameters, *draws, *outputs, *assigned]
        )
        self._register = {variable: place for place, variable in enumerate(variables)}
        self._inputs = {variable: place for place, variable in enumerate(inputs)}
        self._invariant = {self._register[parameter] for parameter in parameters}
        self._hoisted: dict[object, int] = {}
        self.literals: dict[int, float] = {}
        self.setup: list[Instruction] = []
        lowered = [self._lower(block) for block in blocks]
        self.scratch = len(variables) + len(self._hoisted)
        self.blocks = [self._allocate(block) for block in lowered]
        self.size = 1 + max([self.scratch, *(i.target for block in self.blocks for i in block)])

    def _hoist(self, key: object) -> tuple[int, bool]:
        """The register of a value that never changes during a run, and whether it is new."""
        new = key not in self._hoisted
        register = self._hoisted.setdefault(key, len(self._register) + len(self._hoisted))
        self._invariant.add(register)
        return register, new

    def _lower(self, block: Assignments) -> list[Instruction]:
        """Instructions that compute each distinct value once. Scratch values count down from -1."""
        instructions: list[Instruction] = []
        computed: dict[tuple[str, int, int], int] = {}
        place = dict(self._register)

        def find(value: Number) -> int:
            if isinstance(value, Symbol):
                return place[value]
            register, _ = self._hoist(repr(float(value)))
            self.literals[register] = float(value)
            return register

        def compute(operation: str, a: int, b: int) -> int:
            key = (operation, a, b)
            if operation != "input" and {a, b} <= self._invariant:
                register, new = self._hoist(key)
                if new:
                    self.setup.append(Instruction(operation, register, a, b))
                return register
            if key not in computed:
                computed[key] = -1 - len(computed)
                instructions.append(Instruction(operation, computed[key], a, b))
            return computed[key]

        changed = {variable: new for variable, new in block.items() if new is not variable}
        for node in ancestry(changed.values()):
            if node in self._inputs:
                place[node] = compute("input", self._inputs[node], self._inputs[node])
            elif node.arguments:
                a, b = find(node.arguments[0]), find(node.arguments[-1])
                a, b = sorted((a, b)) if node.name in ("add", "multiply") else (a, b)
                place[node] = compute(node.name, a, b)
        # One variable may take another's old value, so everything is read before any is written.
        one, results = find(1.0), [find(new) for new in changed.values()]
        results = [r if r < 0 else compute("multiply", r, one) for r in results]
        for variable, result in zip(changed, results, strict=True):
            instructions.append(Instruction("multiply", self._register[variable], result, one))
        return instructions

    def _allocate(self, block: list[Instruction]) -> list[Instruction]:
        """Give scratch values registers, reusing each after its last use to stay in the cache."""
        last_use = {value: step for step, i in enumerate(block) for value in (i.a, i.b)}
        register: dict[int, int] = {}
        free: list[int] = []
        unused = self.scratch
        allocated = []
        for step, i in enumerate(block):
            if i.target < 0 and not free:
                free, unused = [unused], unused + 1
            if i.target < 0:
                register[i.target] = free.pop()
            places = (register.get(value, value) for value in (i.target, i.a, i.b))
            allocated.append(Instruction(i.operation, *places))
            free += [register[v] for v in sorted({i.a, i.b}) if v < 0 and last_use[v] == step]
        return allocated


def bytecode(block: Sequence[Instruction]) -> NDArray[np.int64]:
    """A block as numbers for the interpreter: its length, then four for each instruction."""
    fields = [number for i in block for number in (OPCODES[i.operation], i.target, i.a, i.b)]
    return np.array([len(block), *fields], dtype=np.int64)
