"""Each command is the Python call that docs/commands.md names, with the same options."""

import inspect
import re
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

import reafference as rf
from reafference.cli import app

COMMANDS = typer.main.get_group(app).commands
PAGE = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
CALLS = {
    command: re.findall(r"`rf\.(\w+)`", calls)
    for command, calls in re.findall(r"^\| `(\w+)` \| (.*?) \|", PAGE, re.MULTILINE)
}
RENAMED = {"column": "reading", "outliers": "reading", "scheduler": "jobs", "set_": "values"}


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}


def passed_on(name):
    """The options that a function takes as **settings."""
    of_a_fit = defaults(rf.fit).keys() - {"model", "trials"}
    return {
        "analyse": of_a_fit,
        "recover": of_a_fit,
        "design": {"fix", "bounds", "free", "formula", "vary", "targets", "jobs"},
        "write_simulation": defaults(rf.simulate).keys(),
    }.get(name, set())


def arguments_of(command):
    return set().union(*({*defaults(getattr(rf, n)), *passed_on(n)} for n in CALLS[command]))


def test_the_page_names_every_command():
    assert list(CALLS) == list(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_options_are_the_arguments(command):
    arguments, options = arguments_of(command), set()
    for option in COMMANDS[command].params:
        plural = option.multiple and f"{option.name}s" in arguments
        options.add(RENAMED.get(option.name, option.name + "s" * plural))
    assert options - {"latex"} == arguments  # --latex chooses between two calls


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"models"}))
def test_every_argument_is_passed_with_the_same_default(command, monkeypatch):
    (name,) = CALLS[command]
    function, passed = getattr(rf, name), {}

    def record(*arguments, **keywords):
        passed.update(zip(defaults(function), arguments, strict=False), **keywords)
        raise rf.InputError("called")

    expected, arguments = defaults(function), arguments_of(command)
    monkeypatch.setattr(rf, name, record)
    needed = {"demo": [], "reproduce": [], "simulate": ["--model", "pea"]}.get(command, ["a.csv"])
    assert str(CliRunner().invoke(app, [command, *needed]).exception) == "called"
    assert passed.keys() == arguments
    inner = defaults(rf.simulate if command == "simulate" else rf.fit)
    for key, value in passed.items():
        if isinstance(value, bool | int | float) or (key == "method" and value):
            assert value == (inner | expected)[key], key
