"""Run a program over a person's events, for many parameter sets at once."""

from typing import Any

import numpy as np

from reafference.engine.compiler.code_generation import compiled, interpreter, straight_line
from reafference.engine.compiler.intrinsics import LANES, call
from reafference.engine.compiler.program import Program, tape
from reafference.engine.protocol import Array
from reafference.machine_code import jit

# Compiling takes about a second for every few hundred instructions, so rare events and the large
# blocks of models with tens of states are interpreted.
FEWEST_USES, MOST_INSTRUCTIONS = 4, 1500


class Machine:
    """A program that is ready to run. With `native`, the blocks that matter are compiled."""

    def __init__(self, program: Program, native: bool) -> None:
        self.program = program
        self._tapes = [tape(block) for block in (*program.blocks, program.setup)]
        self._memory = np.zeros(program.size)
        self._memory[[0, *program.literals]] = [1.0, *program.literals.values()]
        interpret = compiled(interpreter()).address
        self._interpreted = np.array([[interpret, t.ctypes.data] for t in self._tapes], np.int64)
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
        self._machine, self._loaded = machine, loaded  # the machine keeps the tapes alive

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
    buffer = np.empty(len(memory) * LANES + 8)
    skip = -np.int64(buffer.ctypes.data) % 64 // 8  # align the lanes with cache lines
    r = buffer[skip : skip + len(memory) * LANES].reshape(len(memory), LANES)
    volume, misfit, given = r[0], r[1], r[2:]
    drawn, results = given[count:], given[count + draws.shape[2] :]
    registers, density = np.int64(r.ctypes.data), np.empty(sets)

    for first in range(0, sets, LANES):
        lanes = min(LANES, sets - first)
        for register in range(len(memory)):
            r[register] = memory[register]
        for lane in range(LANES):
            for k in range(count):
                given[k, lane] = parameters[min(first + lane, sets - 1), k]
        call(calls[-1, 0], registers, 0, calls[-1, 1])  # the setup

        for event in range(len(inputs)):
            for k in range(draws.shape[2]):
                for lane in range(lanes):
                    drawn[k, lane] = draws[first + lane, event, k]
            row = np.int64(inputs.ctypes.data) + event * inputs.strides[0]
            call(calls[event, 0], registers, row, calls[event, 1])
            for k in range(out.shape[1]):
                for lane in range(lanes):
                    out[event, k, np.uint64(first + lane)] = results[k, lane]
            if event % 8 == 7:
                extreme = False
                for lane in range(LANES):
                    extreme |= (volume[lane] > 1e100) | (volume[lane] < 1e-100)
                if extreme:
                    for lane in range(LANES):
                        misfit[lane] += np.log(volume[lane])
                        volume[lane] = 1.0

        for lane in range(lanes):
            value = constant - 0.5 * (misfit[lane] + np.log(volume[lane]))
            density[first + lane] = value if np.isfinite(value) else -np.inf
    return density
