"""Run a program over a person's events, for many parameter sets at once."""

from typing import Any

import numpy as np

from reafference.engine.compiler.code_generation import compiled, interpreter, straight_line
from reafference.engine.compiler.intrinsics import BATCH_SIZE, call
from reafference.engine.compiler.program import Program, bytecode
from reafference.engine.protocol import Array
from reafference.machine_code import jit

# Compiling takes about a second for every few hundred instructions, so rare events and the large
# blocks of models with tens of states are interpreted.
FEWEST_USES, MOST_INSTRUCTIONS = 4, 1500


class Machine:
    """A program that is ready to run. With `native`, the blocks that matter are compiled."""

    def __init__(self, program: Program, native: bool) -> None:
        self.program = program
        self._bytecodes = [bytecode(block) for block in (*program.blocks, program.setup)]
        self._memory = np.zeros(program.size)
        self._memory[[0, *program.literals]] = [1.0, *program.literals.values()]
        interpret = compiled(interpreter()).address
        self._interpreted = np.array(
            [[interpret, t.ctypes.data] for t in self._bytecodes], np.int64
        )
        self._compiled = self._interpreted.copy()
        worth_compiling = [0 < len(block) <= MOST_INSTRUCTIONS for block in program.blocks]
        self._waiting = np.array(worth_compiling) & native

    def load(self, blocks: Array, inputs: Array) -> "Run":
        """Prepare to run these blocks in order, each on its row of `inputs`."""
        uses = np.bincount(blocks, minlength=len(self._waiting))
        common = uses >= max(FEWEST_USES, len(blocks) / 50)
        for index in np.flatnonzero(common & self._waiting):
            source = straight_line(self.program, self.program.blocks[index])
            self._compiled[index, 0], self._waiting[index] = compiled(source).address, False
        calls = np.where(np.append(common, False)[:, None], self._compiled, self._interpreted)
        return Run(self, (calls[np.append(blocks, -1)], self._memory, inputs))


class Run:
    """A machine loaded with one person's events."""

    NOTHING = np.empty((0, 0, 0))

    def __init__(self, machine: Machine, loaded: tuple[Array, Array, Array]) -> None:
        self._machine, self._loaded = machine, loaded  # the machine keeps the bytecode alive

    def log_density(self, parameters: Array, constant: float) -> Array:
        """[set], from parameters[set, parameter] and the constant in 2 pi."""
        calls, memory, inputs = self._loaded
        return _run(calls, memory, inputs, parameters, self.NOTHING, self.NOTHING, constant)

    def outputs(self, parameters: Array, draws: Array = NOTHING) -> Array:
        """[event, output, set], from parameters[set, parameter] and draws[set, event, draw]."""
        out = np.empty((len(self._loaded[2]), self._machine.program.outputs, len(parameters)))
        _run(*self._loaded, parameters, draws, out, 0.0)
        return out


@jit(error_model="numpy", nogil=True)
def _run(
    calls: Any, memory: Any, inputs: Any, parameters: Any, draws: Any, out: Any, constant: float
) -> Any:
    sets, count = parameters.shape
    buffer = np.empty(len(memory) * BATCH_SIZE + 8)
    skip = -np.int64(buffer.ctypes.data) % 64 // 8  # align the registers with cache lines
    r = buffer[skip : skip + len(memory) * BATCH_SIZE].reshape(len(memory), BATCH_SIZE)
    determinant, mahalanobis, given = r[0], r[1], r[2:]
    drawn, results = given[count:], given[count + draws.shape[2] :]
    registers, density = np.int64(r.ctypes.data), np.empty(sets)

    for first in range(0, sets, BATCH_SIZE):
        filled = min(BATCH_SIZE, sets - first)
        for register in range(len(memory)):
            r[register] = memory[register]
        for member in range(BATCH_SIZE):
            for k in range(count):
                given[k, member] = parameters[min(first + member, sets - 1), k]
        call(calls[-1, 0], registers, 0, calls[-1, 1])  # the setup

        for event in range(len(inputs)):
            for k in range(draws.shape[2]):
                for member in range(filled):
                    drawn[k, member] = draws[first + member, event, k]
            row = np.int64(inputs.ctypes.data) + event * inputs.strides[0]
            call(calls[event, 0], registers, row, calls[event, 1])
            for k in range(out.shape[1]):
                for member in range(filled):
                    out[event, k, np.uint64(first + member)] = results[k, member]
            if event % 8 == 7:  # take logarithms before the product can overflow or underflow
                extreme = False
                for member in range(BATCH_SIZE):
                    extreme |= (determinant[member] > 1e100) | (determinant[member] < 1e-100)
                if extreme:
                    for member in range(BATCH_SIZE):
                        mahalanobis[member] += np.log(determinant[member])
                        determinant[member] = 1.0

        for member in range(filled):
            value = constant - 0.5 * (mahalanobis[member] + np.log(determinant[member]))
            density[first + member] = value if np.isfinite(value) else -np.inf
    return density
