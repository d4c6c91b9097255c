"""The two things that the machine needs and Numba's Python cannot say."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# Parameter sets that run side by side. Register r of lane l is at r * LANES + l: constant offsets
# into one buffer are what lets LLVM vectorise a loop over lanes.
LANES = 16


@intrinsic
def call(typing: Any, function: Any, registers: Any, inputs: Any, tape: Any) -> Any:
    """Call a block, given addresses. Code that takes Numba's own function values is not cached."""

    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        block = ir.FunctionType(ir.VoidType(), [pointer] * 3).as_pointer()
        arguments = [builder.inttoptr(address, pointer) for address in addresses[1:]]
        builder.call(builder.inttoptr(addresses[0], block), arguments)

    return types.void(*[types.int64] * 4), generate


def _across_lanes(instruction: str) -> Any:
    """r[to] = r[a] op r[b]. LLVM leaves such a loop scalar, in case the registers overlap."""

    @intrinsic
    def operation(typing: Any, r: Any, to: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            register = ir.VectorType(ir.DoubleType(), LANES)
            first = builder.bitcast(arguments[0], register.as_pointer())
            target, *sources = (builder.gep(first, [index]) for index in arguments[1:])
            values = [builder.load(source, align=8) for source in sources]
            builder.store(getattr(builder, instruction)(*values), target, align=8)

        return types.void(r, to, a, b), generate

    return operation


ARITHMETIC = {
    "multiply": _across_lanes("fmul"),
    "add": _across_lanes("fadd"),
    "subtract": _across_lanes("fsub"),
    "divide": _across_lanes("fdiv"),
}
