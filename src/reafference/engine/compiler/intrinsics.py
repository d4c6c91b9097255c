"""LLVM intrinsics for what Numba's Python cannot express: indirect calls and vector arithmetic."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# Parameter sets that are evaluated together. Register r of set s is at r * BATCH_SIZE + s: constant
# offsets into one buffer are what lets LLVM vectorise a loop over the batch.
BATCH_SIZE = 16


@intrinsic
def call(typing: Any, function: Any, registers: Any, inputs: Any, bytecode: Any) -> Any:
    """Call a block, given addresses. Code that takes Numba's own function values is not cached."""

    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        block = ir.FunctionType(ir.VoidType(), [pointer] * 3).as_pointer()
        arguments = [builder.inttoptr(address, pointer) for address in addresses[1:]]
        builder.call(builder.inttoptr(addresses[0], block), arguments)

    return types.void(*[types.int64] * 4), generate


def _vectorised(instruction: str) -> Any:
    """r[to] = r[a] op r[b]. LLVM leaves such a loop scalar, in case the registers overlap."""

    @intrinsic
    def operation(typing: Any, r: Any, to: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            register = ir.VectorType(ir.DoubleType(), BATCH_SIZE)
            first = builder.bitcast(arguments[0], register.as_pointer())
            target, *sources = (builder.gep(first, [index]) for index in arguments[1:])
            values = [builder.load(source, align=8) for source in sources]
            builder.store(getattr(builder, instruction)(*values), target, align=8)

        return types.void(r, to, a, b), generate

    return operation


ARITHMETIC = {
    "multiply": _vectorised("fmul"),
    "add": _vectorised("fadd"),
    "subtract": _vectorised("fsub"),
    "divide": _vectorised("fdiv"),
}
