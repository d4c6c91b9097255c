"""The reference pages, from the package's own signatures, docstrings and help."""

import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import typer.main
from typer.testing import CliRunner

import reafference as rf
from reafference.cli import app

# The package's parts, in the order that a study meets them. Anything else is a whole job.
PARTS = {"trials": "Trials and schedules", "inference": "Simulating, fitting and comparing"}
PARTS |= {"report": "Reports", "models": "Models", "": "Whole jobs, and errors"}


def commands() -> str:
    names = typer.main.get_group(app).commands
    return "\n\n".join(f"## {name}\n\n```text\n{_help(name)}```" for name in names)


def _help(command: str) -> str:
    arguments = [command, "--help"]
    return CliRunner().invoke(app, arguments, prog_name="reafference", terminal_width=88).output


def api() -> str:
    entries: dict[str, list[str]] = defaultdict(list)
    for name in sorted(dir(rf), key=str.lower):
        item = getattr(rf, name)
        if callable(item):  # MODELS is described on the page itself
            part = inspect.unwrap(item).__module__.split(".")[1]
            entries[part if part in PARTS else ""] += _entry(name, item)
    return "\n\n".join(
        text for part, title in PARTS.items() for text in (f"## {title}", *entries[part])
    )


def _entry(name: str, item: Any) -> Iterator[str]:
    yield f"### {name}"
    if not (inspect.isclass(item) and issubclass(item, Exception)):
        yield f"```python\n{_signature(f'rf.{name}', item)}\n```"
    yield _prose(inspect.getdoc(item) or "")
    for key, member in vars(item).items() if inspect.isclass(item) else ():
        attribute = isinstance(member, property | cached_property)
        if (attribute or inspect.isfunction(member)) and not key.startswith("_"):
            call = f"{name}.{key}" if attribute else _signature(f"{name}.{key}", member)
            yield f"- `{' '.join(call.split())}` {_prose(inspect.getdoc(member) or '', '    ')}"


def _signature(name: str, function: Any) -> str:
    """Without annotations, which name types that a caller never imports."""
    plain = []
    for p in inspect.signature(function).parameters.values():
        default = ... if callable(p.default) and p.default is not p.empty else p.default
        if p.name != "self":
            plain.append(p.replace(annotation=p.empty, default=default))
    text = f"{name}{inspect.Signature(plain)}".replace("Ellipsis", "...")
    return textwrap.fill(text, 80, subsequent_indent=" " * (len(name) + 1), break_long_words=False)


def _prose(docstring: str, indent: str = "") -> str:
    """Outside `code`, a docstring is plain text: x[a][b] is no link, and a * b no emphasis."""
    parts = re.split("(`[^`]*`)", docstring)
    parts[::2] = (re.sub(r"[\\*\[$]", r"\\\g<0>", text).replace("<", "&lt;") for text in parts[::2])
    return "".join(parts).replace("\n", f"\n{indent}")
