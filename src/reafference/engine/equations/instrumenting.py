"""Instrumentation: a copy of a function that reports its operations and variables as it runs."""

import ast
import inspect
import operator
import sys
from types import CodeType, FunctionType
from typing import Any

import numpy as np

# The engine and libraries run unwatched: what they return is read from its graph.
LIBRARIES = {"numpy", "scipy", *sys.stdlib_module_names}
INTERNAL = ("reafference.engine.", "reafference.report.")

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow"},
    **{ast.MatMult: "matmul", ast.USub: "neg", ast.Eq: "eq", ast.NotEq: "ne"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}


def watched(function: FunctionType, watcher: Any) -> FunctionType:
    """`function`, with its calls and operators sent through `watcher.call(callable, ...)`.

    Its variables go through `watcher.named(name, value)`, and its arguments and global arrays
    through `watcher.given`. A function whose source cannot be found is returned as it is.
    """
    module = function.__module__ or ""
    library = module.partition(".")[0] in LIBRARIES or module.startswith(INTERNAL)
    if library or function.__name__ == "<lambda>":  # a lambda's line may hold others
        return function
    try:
        source = inspect.getsource(function.__code__)
        tree = ast.parse(f"if 1:\n{source}" if source[0].isspace() else source)
        definition = next(n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef))
        rewritten = ast.fix_missing_locations(ast.Module([Reporting().visit(definition)], []))
        constants = compile(rewritten, "<watched>", "exec").co_consts
        codes = (constant for constant in constants if isinstance(constant, CodeType))
        code = next(code for code in codes if code.co_name == function.__name__)
    except (OSError, SyntaxError, StopIteration):
        return function

    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    for name in (node.id for node in ast.walk(definition) if isinstance(node, ast.Name)):
        if name not in code.co_varnames and isinstance(scope.get(name), np.ndarray):
            watcher.given(name, scope[name])
    scope |= {"_watcher": watcher, "_operator": operator, "_numpy": np}
    copy = FunctionType(code, scope, argdefs=function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    callee = ast.parse(function, mode="eval").body
    return _reported(ast.Call(callee, list(arguments), []))


def _reported(call: ast.Call) -> ast.Call:
    report = ast.parse("_watcher.call", mode="eval").body
    return ast.Call(report, [call.func, *call.args], call.keywords)


def _reports(method: str, names: list[str]) -> list[ast.stmt]:
    return ast.parse("\n".join(f"{n} = _watcher.{method}({n!r}, {n})" for n in names)).body


class Reporting(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        match self.generic_visit(node):
            case ast.FunctionDef(args=arguments):
                names = [a.arg for a in (*arguments.args, *arguments.kwonlyargs)]
                node.body[:0] = _reports("given", names)
            case ast.AugAssign(ast.Name(name), op, value) if type(op) in OPERATORS:
                in_place = f"_operator.i{OPERATORS[type(op)]}"
                result = _call(in_place, ast.Name(name, ast.Load()), value)
                return [ast.Assign([node.target], result), *_reports("named", [name])]
            case ast.Assign([target]) | ast.AnnAssign(target, _, ast.expr()):
                stored = [n for n in ast.walk(target) if isinstance(n, ast.Name)]
                names = [n.id for n in stored if isinstance(n.ctx, ast.Store)]
                return [node, *_reports("named", names)]
            case ast.Call():
                return _reported(node)
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in OPERATORS:
                return _call(f"_operator.{OPERATORS[type(op)]}", a, b)
            case ast.UnaryOp(ast.USub(), a) if not isinstance(a, ast.Constant):
                return _call("_operator.neg", a)
            case ast.Attribute(a, "T", ast.Load()):
                return _call("_watcher.transpose", a)
            case ast.Subscript(a, index, ast.Load()):
                return _call("_operator.getitem", a, ast.Subscript(_slices(), index, ast.Load()))
        return node


def _slices() -> ast.expr:
    return ast.parse("_numpy.s_", mode="eval").body
