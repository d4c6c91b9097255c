import os
import py_compile
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

import reafference as rf
from reafference.cli import main
from reafference.commands.choosing import chosen_model

HEADER = "import reafference as rf\n"
MODEL = """
@rf.learner("{name}", states={{"x": rf.State("x")}}, parameters={{"learning": rf.rate("rate")}})
def {function}(state, p, trial, noise):
    _, cursor = trial.reach(state.x)
    return {{"x": state.x - p.learning * {error}}}
"""
PARAMS = {"learning": 0.5, "motor_sd": 0, "bias": 0}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    os.utime(path, (1e9, 1e9))  # every edit falls within one second


def model(name="my-own", function="step", error="cursor"):
    return MODEL.format(name=name, function=function, error=error)


def second_reach(model):
    return rf.simulate(model, rf.schedule(rf.block(2, clamp=8)), PARAMS)["hand_angle"][1]


@pytest.mark.parametrize("source", ["a.py", "a.py:step", "a.py:my-own", Path("a.py"), "./a.py:"])
def test_a_model_is_found_by_either_name_or_alone(source):
    write("a.py", f"{HEADER}other = rf.MODELS['mle']{model()}again = step")
    assert second_reach(rf.load_model(source)) == -4


@pytest.mark.skipif(os.name == "nt", reason="every absolute path there has a drive")
@pytest.mark.parametrize("name", ["", ":step"])
def test_a_drive_letter_is_not_a_name(name):
    write(r"C:\lab\a.py", HEADER + model())
    assert chosen_model(rf"C:\lab\a.py{name}").name == "my-own"


def test_a_plain_name_never_runs_a_file():
    write("mine.py", "raise SystemExit")
    assert chosen_model("mine") == "mine"
    with pytest.raises(rf.InputError, match="Unknown model"):
        rf.describe_model("mine.py")  # as a name in a data or result file would arrive


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        (model(), "a.py:stpe", "Did you mean 'step'"),
        (model() + model("b", "second"), "a.py", "Choose a.py:step or a.py:second"),
        ("def step(): ...", "a.py:step", "step in a.py is not a model"),
        ("", "a.py", "declares no model"),
        ("", "b.py:step", "There is no file b.py"),
        ("", "a:step", "not a Python file"),
        ("\nx = 1 / 0", "a.py", r"a\.py, line 3: ZeroDivisionError: .*\n    x = 1 / 0"),
        ("def step(:", "a.py", r"a\.py, line 2: SyntaxError"),
        ("rf.preset('mle', 'x')", "a.py", r"a\.py, line 2: Unknown preset"),
        ("import broken", "a.py", r"broken\.py, line 2: NameError"),
        ("import absent_module", "a.py", r"a\.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "a.py", "line 2: the file exits"),
    ],
)
def test_mistakes_are_named(text, source, message):
    write("a.py", HEADER + text)
    write("broken.py", "\noops")
    finders = list(sys.meta_path)
    with pytest.raises(rf.InputError, match=message):
        rf.load_model(source)
    assert sys.meta_path == finders


def test_a_script_in_the_file_does_not_run():
    write("a.py", f"{HEADER}{model()}if __name__ == '__main__': raise SystemExit")
    assert rf.load_model("a.py").name == "my-own"


def test_edits_within_a_second_are_seen_even_in_an_imported_sibling(monkeypatch):
    write("lab/gains.py", "GAIN = 1")
    py_compile.compile("lab/gains.py")
    monkeypatch.syspath_prepend("lab")
    monkeypatch.setitem(sys.modules, "gains", imported := __import__("gains"))
    for gain, factor in (1, 1), (2, 1), (2, 3):
        write("lab/gains.py", f"GAIN = {gain}")
        write("lab/a.py", f"{HEADER}import gains{model(error=f'cursor * gains.GAIN * {factor}')}")
        assert second_reach(rf.load_model("lab/a.py")) == -4 * gain * factor
    assert sys.modules["gains"] is imported


def test_a_folder_beside_the_file_does_not_hide_a_library():
    write("numpy/notes.txt", "")
    write("json.py", "raise SystemExit")
    write("a.py", f"{HEADER}import json, numpy{model(error='numpy.sign(cursor)')}")
    assert second_reach(rf.load_model("a.py")) == -0.5


def test_a_built_in_name_is_told_apart_in_results():
    write("a.py", HEADER + model("one-state"))
    own = rf.load_model("a.py:one-state")
    assert own.name == "one-state (a.py)"
    assert second_reach(own) == -4


def test_a_model_and_its_siblings_travel_by_value(tmp_path):
    write("lab/tools/__init__.py", "from .scaling import double")
    write("lab/tools/scaling.py", "def double(x): return 2 * x")
    write("lab/plain/signs.py", "def flip(x): return -x")
    imports = "import tools\nfrom plain.signs import flip"
    write("lab/a.py", HEADER + imports + model(error="flip(tools.double(cursor))"))
    sent = cloudpickle.dumps(rf.load_model("lab/a.py"))
    (tmp_path / "lab").rename("gone")
    worker = (
        "import pickle, sys, reafference as rf; model = pickle.load(sys.stdin.buffer)\n"
        f"print(rf.simulate(model, rf.schedule(rf.block(2, clamp=8)), {PARAMS}).hand_angle[1])"
    )
    assert float(subprocess.check_output([sys.executable, "-c", worker], input=sent)) == 8


@pytest.mark.parametrize(
    ("line", "message"),
    [("models a.py", r"a.py, line 2: NameError"), ("models --latex", "Give a model and --latex")],
)
def test_the_command_line_stops_with_a_message(line, message, monkeypatch):
    write("a.py", "\noops")
    monkeypatch.setattr(sys, "argv", ["reafference", *line.split()])
    with pytest.raises(SystemExit, match=message):
        main()
