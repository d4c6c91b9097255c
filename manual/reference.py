"""The reference pages, from the package's own signatures, docstrings and help."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import typer.main
from typer.testing import CliRunner

import reafference as rf
from reafference.cli import app

# Every public name, once, under the task that it serves. Both are in the order of the page.
TASKS = {
    "Reading data": "read describe write_trials WrittenTrials cycle_means InputError",
    "Measuring what people did": (
        "measure measure_tests learning_curves cluster_test single_trial_change generalisation"
    ),
    "Building schedules": "schedule block probes pause night",
    "Choosing a model": "MODELS describe_model preset vary",
    "Simulating": "simulate write_simulation simulate_movement demo",
    "Fitting": "fit Fit contrast Prior prior_predictive resumable",
    "Evaluating a model at given parameters": "loglik likelihood predict states particle_loglik",
    "Comparing models": (
        "analyse Analysis compare Variant compare_factors model_measures random_effects optimality"
    ),
    "Planning an experiment": "design Plan recover Recovery",
    "Reports and storage": "write figure latex save load",
    "Writing your own model": (
        "learner load_model State Parameter retention rate sd offset Column ResponseNoise Nested "
        "Regime Preset"
    ),
    "Theory, and the source papers": (
        "fuse fuse_correlated fuse_vectors entropy mutual_information LinearObserver align_maps "
        "AlignedMaps paired_inputs reproduce"
    ),
}
# Classes that users receive and never construct, so their constructors are not shown.
RESULTS = "AlignedMaps", "Analysis", "Fit", "InputError", "Plan", "Recovery", "WrittenTrials"
# A value has no docstring of its own.
VALUES = {"MODELS": "The built-in models, as a dict by name. The [gallery](gallery.md) shows each."}

LISTS = {"Args": "Arguments", "Attributes": "Attributes", "Raises": "Raises"}
SECTION = re.compile(r"^(Args|Attributes|Raises|Returns|Yields):\n((?:(?: .*)?\n)*)", re.MULTILINE)


def commands() -> str:
    names = typer.main.get_group(app).commands
    return "\n\n".join(f"## {name}\n\n```text\n{_help(name)}```" for name in names)


def _help(command: str) -> str:
    arguments = [command, "--help"]
    return CliRunner().invoke(app, arguments, prog_name="reafference", terminal_width=88).output


def api() -> str:
    """A table of the tasks, and then an entry for each name."""
    index, entries = ["| Task | Names |", "|---|---|"], []
    for task, names in TASKS.items():
        links = ", ".join(f"[`{name}`](#{_anchor(name)})" for name in names.split())
        index.append(f"| {task} | {links} |")
        entries += [f"## {task}", *(text for name in names.split() for text in _entry(name))]
    return "\n\n".join(["\n".join(index), *entries])


def _anchor(name: str) -> str:
    """Unlike the default one, this tells `fit` from `Fit`."""
    return f"rf.{name}"


def _entry(name: str) -> Iterator[str]:
    yield f"### {name} {{#{_anchor(name)}}}"
    if name in VALUES:
        yield VALUES[name]
        return
    item = getattr(rf, name)
    if name not in RESULTS:
        yield f"```python\n{_signature(f'rf.{name}', item)}\n```"
    yield from as_markdown(inspect.getdoc(item) or "")
    for key, member in methods(item).items():
        yield f"#### {name}.{key} {{#{_anchor(name)}.{key}}}"
        if inspect.isfunction(member):
            yield f"```python\n{_signature(f'{name}.{key}', member)}\n```"
        yield from as_markdown(inspect.getdoc(member) or "")


def methods(item: Any) -> dict[str, Any]:
    """A class's methods and properties that are meant for users: those that document a result."""
    members = {
        name: getattr(member, "__func__", member)  # of a class method
        for owner in (inspect.getmro(item) if inspect.isclass(item) else ())
        for name in vars(owner)
        if not name.startswith("_")
        for member in [inspect.getattr_static(item, name)]
    }
    return {
        name: member
        for name, member in members.items()
        if inspect.isfunction(member) or isinstance(member, property | cached_property)
        if "Returns" in sections(inspect.getdoc(member) or "")
    }


def _signature(name: str, function: Any) -> str:
    """Without annotations, which name types that a caller never imports."""
    plain = []
    for p in inspect.signature(function).parameters.values():
        default = ... if callable(p.default) and p.default is not p.empty else p.default
        if p.name not in ("self", "cls"):
            plain.append(p.replace(annotation=p.empty, default=default))
    text = re.sub("Ellipsis|<factory>", "...", f"{name}{inspect.Signature(plain)}")
    return textwrap.fill(text, 80, subsequent_indent=" " * (len(name) + 1), break_long_words=False)


def sections(docstring: str) -> dict[str, str]:
    """The text under each heading of a Google-style docstring, such as "Args"."""
    return {title: textwrap.dedent(body) for title, body in SECTION.findall(docstring + "\n")}


def items(section: str) -> dict[str, str]:
    """What a section such as "Args" says of each name. Further lines of an item are indented."""
    each = (" ".join(item.split()) for item in re.split(r"\n(?=\S)", section.strip()) if item)
    return {name: text.strip() for name, _, text in (item.partition(":") for item in each)}


def as_markdown(docstring: str) -> Iterator[str]:
    """The paragraphs of a Google-style docstring, with its arguments and attributes as lists."""
    prose, *rest = SECTION.split(docstring + "\n")
    yield from _paragraphs(prose)
    for title, body, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        text = textwrap.dedent(body)
        if title in LISTS:
            yield f"**{LISTS[title]}**"
            yield "\n".join(f"- `{name}`: {_escaped(said)}" for name, said in items(text).items())
        else:
            first, *others = _paragraphs(text)
            yield from (f"**{title}.** {first}", *others)
        yield from _paragraphs(after)


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", text.strip("\n"))):
        if paragraph.startswith("    "):  # an example or an equation
            yield f"```text\n{textwrap.dedent(paragraph)}\n```"
        else:
            yield _escaped(paragraph)


def _escaped(text: str) -> str:
    """Outside `code`, a docstring is plain text: x[a][b] is no link, and a * b no emphasis."""
    parts = re.split("(`[^`]*`)", text)
    parts[::2] = (re.sub(r"[\\*\[${]", r"\\\g<0>", s).replace("<", "&lt;") for s in parts[::2])
    return "".join(parts)
