"""A model always computes what its code says now, whatever has been edited since it last ran."""

import importlib
import sys
from textwrap import dedent

import pandas as pd
import pytest
from studies import TYPICAL, simulated

import reafference as rf
from reafference.engine.protocol import engine_for

MOTOR = {"motor_sd": 3, "bias": 0}
STEP = """
import functools, numpy as np, pandas as pd, reafference as rf

@rf.learner("own", states={{"x": rf.State("")}}, parameters={{}}, starts=1)
def own(state, p, trial, noise):
    _, cursor = trial.reach(state.x)
    return {{"x": state.x - {rate} * cursor}}
"""


def notebook(rate, *cells):
    names = {"__name__": "__main__"}
    for cell in *cells, STEP.format(rate=rate):
        exec(dedent(cell), names)
    return names


def rate_of(model, **options):
    schedule = rf.schedule(rf.block(2, rotation=1), targets=[0])
    params = MOTOR | ({"width": 30} if options else {})
    return -rf.simulate(model, schedule, params, noise=False, **options)["hand_angle"][1]


@pytest.mark.parametrize(
    ("rate", "first", "edit"),
    [
        ("RATE", "RATE = 0.1", "RATE = 0.2"),
        ("helper()", "def helper(): return 0.1", "def helper(): return 0.2"),
        ("outer()", "outer = lambda: inner()\ninner = lambda: 0.1", "inner = lambda: 0.2"),
        ("helper()", "def helper(a=0.1): return a", "def helper(a=0.2): return a"),
        ("helper()", "make = lambda a: lambda: a\nhelper = make(0.1)", "helper = make(0.2)"),
        ("sum(R for _ in [0])", "R = 0.1", "R = 0.2"),
        ("rates['a'][0]", "rates = {'a': [0.1]}", "rates['a'][0] = 0.2"),
        ("rates[0]", "import numpy\nrates = numpy.array([0.1])", "rates[0] = 0.2"),
        ("rates['a']", "import pandas\nrates = pandas.Series({'a': 0.1})", "rates['a'] = 0.2"),
        ("lab.rate", "class Lab: rate = 0.1\nlab = Lab()", "lab.rate = 0.2"),
        ("lab.rate()", "class Lab: rate = lambda s: 0.1\nlab = Lab()", "Lab.rate = lambda s: 0.2"),
        ("f()", "from functools import cache\nf = cache(lambda: 0.1)", "f = cache(lambda: 0.2)"),
    ],
)
def test_an_edit_in_a_notebook_is_noticed(rate, first, edit):
    names = notebook(rate, first)
    model = names["own"]
    assert rate_of(model) == pytest.approx(0.1)
    assert engine_for(model) is engine_for(model)
    exec(edit, names)
    assert rate_of(model) == pytest.approx(0.2)


def test_an_edit_reaches_a_model_laid_over_targets():
    names = notebook("RATE", "RATE = 0.1")
    assert rate_of(names["own"], targets="generalise") == pytest.approx(0.1)
    names["RATE"] = 0.2
    assert rate_of(names["own"], targets="generalise") == pytest.approx(0.2)


def test_an_unrelated_edit_costs_nothing():
    names = notebook("RATE", "RATE, OTHER = 0.1, 1")
    engine = engine_for(names["own"])
    exec("RATE, OTHER = 0.1, 2", names)
    assert engine_for(names["own"]) is engine


def test_a_reloaded_module_reaches_workers_that_have_seen_the_old_one(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = tmp_path / "lab_rates.py"
    source.write_text("def rate(): return 0.1")
    model = notebook("lab_rates.rate()", "import lab_rates")["own"]
    trials = simulated("one-state", subjects=5)
    for rate in 0.1, 0.2:
        source.write_text(f"def rate(): return {rate}")
        importlib.reload(sys.modules["lab_rates"])
        fit = rf.fit(model, trials, fix={"bias": 0}, jobs=2)
        same = TYPICAL["one-state"] | {"retention": 1, "learning": rate, "state_sd": 0, "bias": 0}
        params = pd.DataFrame(same, fit.table.index).assign(motor_sd=fit.table["motor_sd"])
        assert list(fit.table["loglik"]) == pytest.approx(rf.loglik("one-state", trials, params))
    del sys.modules["lab_rates"]
