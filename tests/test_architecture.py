"""Imports point one way, down the table in docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import reafference as rf

PACKAGE = Path(rf.__file__).parent
LAYERS = [
    ["__main__", "cli", "commands"],
    ["workflow", "planning", "simulating", "demonstration", "given"],
    ["papers"],
    ["report"],
    ["inference"],
    ["engine"],
    ["models"],
    ["trials"],
    ["errors", "files", "options", "outputs"],
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


PUBLIC = {
    node.names[0].name: node.module.partition(".")[0]
    for node in nodes(PACKAGE / "__init__.pyi")
    if isinstance(node, ast.ImportFrom)
}


def parts_used(path):
    """Wherever the import is, and whether it is direct or through a public name such as rf.fit."""
    for node in nodes(path):
        match node:
            case ast.Import(names):
                dotted = [alias.name for alias in names]
            case ast.ImportFrom(module, names):
                dotted = [f"{module}.{alias.name}" for alias in names]
            case ast.Attribute(ast.Name("rf" | "reafference"), name):
                dotted = [f"reafference.{name}"]
            case _:
                continue
        inner = (name.split(".")[1] for name in dotted if name.startswith("reafference."))
        yield from (PUBLIC.get(name, name) for name in inner)


def test_no_part_uses_one_above_it():
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        upward += [(own, path.name, part) for part in parts_used(path) if DEPTH[part] < DEPTH[own]]
    assert not upward


def test_the_models_load_no_pandas_optimiser_or_plot():
    names = [f"reafference.models.{path.stem}" for path in PACKAGE.glob("models/[!_]*.py")]
    script = f"import sys, {', '.join(names)}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "reafference.models.adaptation.bayesian" in loaded
    assert not loaded & {"pandas", "scipy.optimize", "nlopt", "matplotlib", "numba"}
