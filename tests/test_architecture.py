"""The rules of docs/architecture.md: imports point one way, and the protocol is closed."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import reafference as rf

PACKAGE = Path(rf.__file__).parent
LAYERS = [
    ["__main__", "cli", "commands"],
    ["workflows"],
    ["papers"],
    ["report"],
    ["measures"],
    ["inference"],
    ["engine"],
    ["models"],
    ["theory"],
    ["spec"],
    ["trials"],
    ["errors", "files", "options", "outputs", "machine_code", "progress"],
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
FAMILIES = "sequential", "reaching", "reach_events", "localising", "observer", "arm_model", "senses"

NODES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): list(
        ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    )
    for path in PACKAGE.rglob("*.py")
    if path.name != "__init__.py"
}
PUBLIC = {
    node.names[0].name: node.module
    for node in ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8")).body
}


def modules_used(nodes):
    """Wherever the import is, and whether it is direct or through a public name such as rf.fit."""
    for node in nodes:
        match node:
            case ast.Import(names):
                dotted = [alias.name for alias in names]
            case ast.ImportFrom(module, names):
                dotted = [module, *(f"{module}.{alias.name}" for alias in names)]
            case ast.Attribute(ast.Name("rf" | "reafference"), name):
                dotted = [f"reafference.{name}"]
            case _:
                continue
        inner = (name.partition(".")[2] for name in dotted if name.startswith("reafference."))
        yield from (used for name in inner if (used := PUBLIC.get(name, name)) in NODES)


USES = {module: set(modules_used(nodes)) for module, nodes in NODES.items()}
GENERAL = [module for module in NODES if module.startswith(("inference.", "measures.", "report."))]


def test_no_part_uses_one_above_it():
    def depth(module):
        return DEPTH[module.partition(".")[0]]

    assert "inference.fitting" in USES["inference.analysis"]
    assert not [(own, used) for own in USES for used in USES[own] if depth(used) < depth(own)]


def test_no_files_import_each_other_even_for_types():
    assert len(list(TopologicalSorter(USES).static_order())) == len(NODES)


def test_no_two_files_share_a_name():
    names = Counter(module.rpartition(".")[2] for module in NODES)
    assert not [name for name, count in names.items() if count > 1]


def test_inference_and_the_report_know_no_engine_and_no_family():
    def particular(module):
        known = module in ("engine.protocol", "models.catalogue")
        of_family = module in [f"spec.{name}" for name in FAMILIES]
        return of_family or (module.startswith(("engine.", "models.")) and not known)

    assert all(f"spec.{name}" in NODES for name in FAMILIES)
    assert not [(own, used) for own in GENERAL for used in USES[own] if particular(used)]


def asks_its_kind(node):
    match node:
        case ast.Call(ast.Name("getattr" | "hasattr" | "type"), [subject, *_]):
            return ast.unparse(subject).endswith(("model", "bound", "engine"))
        case ast.Compare(ast.Attribute(owner, "table"), _, [ast.Constant() | ast.Tuple()]):
            return ast.unparse(owner).endswith("model")
    return False


def test_they_ask_no_model_what_kind_it_is():
    for question in "hasattr(fit.model, 'task')", "model.table == 'reach'":
        assert asks_its_kind(ast.parse(question).body[0].value)
    asked = [(own, node.lineno) for own in GENERAL for node in NODES[own] if asks_its_kind(node)]
    assert not asked


def test_the_models_load_no_pandas_optimiser_or_plot():
    script = "import sys, reafference.models.catalogue; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert {f"reafference.{name}" for name in NODES if name.startswith("models.")} <= loaded
    assert not loaded & {"pandas", "scipy.optimize", "nlopt", "matplotlib", "numba"}
