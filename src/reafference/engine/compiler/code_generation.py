"""Code generation: Python source for each block, compiled by Numba and cached by its content."""

import hashlib
import sys
import types
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from reafference.engine.compiler import intrinsics
from reafference.engine.compiler.intrinsics import ARITHMETIC, BATCH_SIZE
from reafference.engine.compiler.program import OPCODES, Instruction, Program
from reafference.engine.compiler.symbols import OPERATIONS
from reafference.machine_code import c_function, digest_of

HEADER = "import numpy as np\nfrom numpy import inf, nan\n\n\ndef block(r, inputs, bytecode):\n"
SIGNATURE = "void(CPointer(float64), CPointer(float64), CPointer(int64))"


def straight_line(program: Program, block: Sequence[Instruction]) -> str:
    """Source that does one block's work and nothing else."""

    def name(register: int) -> str:
        if register >= program.scratch:
            return f"t{register - program.scratch}"
        if register in program.literals:
            return f"({program.literals[register]!r})"
        return f"r[{register * BATCH_SIZE} + member]"

    before, within = [], []
    for i in block:
        if i.operation == "input":
            before.append(f"u{i.a} = inputs[{i.a}]")
            within.append(f"{name(i.target)} = u{i.a}")
        else:
            value = OPERATIONS[i.operation].source.format(a=name(i.a), b=name(i.b))
            within.append(f"{name(i.target)} = {value}")
    lines = [*before, f"for member in range({BATCH_SIZE}):", *(f"    {line}" for line in within)]
    return HEADER + "".join(f"    {line}\n" for line in lines)


def interpreter() -> str:
    """Source of a bytecode interpreter, which runs any block. It is slower, but compiles once."""
    lines = ["for at in range(1, 4 * bytecode[0], 4):"]
    lines += ["    code, to = bytecode[at], bytecode[at + 1]"]
    lines += ["    a, b = bytecode[at + 2], bytecode[at + 3]"]
    for name, code in OPCODES.items():
        lines += [f"    {'elif' if code else 'if'} code == {code}:"]
        if name in ARITHMETIC:
            lines += [f"        {name}(r, to, a, b)"]
        else:
            to, a, b = (f"r[{register} * {BATCH_SIZE} + member]" for register in ("to", "a", "b"))
            value = "inputs[a]" if name == "input" else OPERATIONS[name].source.format(a=a, b=b)
            lines += [f"        for member in range({BATCH_SIZE}):", f"            {to} = {value}"]
    return HEADER + "".join(f"    {line}\n" for line in lines)


@cache
def compiled(source: str) -> Any:
    """The source's `block` as a C function."""
    name = "reafference_" + hashlib.sha256(source.encode()).hexdigest()[:24]
    module = types.ModuleType(name)
    sys.modules[name] = module  # where Numba looks for cached code's globals
    vars(module).update(ARITHMETIC)
    exec(compile(source, f"<{name}>", "exec"), vars(module))
    options = {"error_model": "numpy", "fastmath": {"contract"}}
    return c_function(module.block, SIGNATURE, options, name, digest_of(Path(intrinsics.__file__)))
