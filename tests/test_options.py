"""Whatever is given for whichever option, the answer is a result or an InputError."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from studies import TYPICAL, localisation

import reafference as rf

FUNCTIONS = [name for name in rf.__all__ if inspect.isfunction(getattr(rf, name))]
WRONG = [True, 1.5, "?", [1], [["a"]], {"a": 1}, {"bias": [[1], 2]}, {1: 2}, object(), None]


@pytest.fixture(scope="module")
def calls():
    """For each function that takes some thought to call, arguments that are right."""
    plan = rf.schedule(rf.block(10), rf.block(30, rotation=30))
    params = TYPICAL["one-state"]
    trials = rf.simulate("one-state", plan, params, 6)
    fit, model = rf.fit("one-state", trials, jobs=1), {"model": "one-state"}
    mixed = rf.schedule(*(rf.block(1, rotation=size) for size in [4, 0, -4, 0, 0] * 10))
    elsewhere = [rf.block(4, feedback=False, targets=[angle]) for angle in (0, 45, 90)]
    tested = rf.schedule(rf.block(30, rotation=30, targets=[0]), *elsewhere)
    senses = {"visual_sd": 2, "auditory_sd": 3}
    planning = {"models": "one-state", "params": params, "jobs": 1}
    return {
        rf.fit: model | {"trials": trials, "jobs": 1},
        rf.analyse: {"source": trials, "models": "one-state", "jobs": 1},
        rf.simulate: model | {"schedule": plan, "params": params},
        rf.loglik: model | {"trials": trials, "params": params},
        rf.states: model | {"trials": trials, "params": params},
        rf.compare: {"fits": [fit], "jobs": 1},
        rf.contrast: model
        | {"trials": trials.assign(group=trials["subject"] % 2), "parameters": "bias", "jobs": 1}
        | {"method": "ml"},
        rf.recover: planning | {"schedule": plan, "subjects": 2},
        rf.design: planning | {"schedules": plan},
        rf.write_simulation: model | {"schedule": None, "out": "made", "values": params},
        rf.read: {"source": trials},
        rf.write_trials: {"source": trials},
        rf.measure: {"source": trials},
        rf.measure_tests: {"measures": rf.measure(trials)},
        rf.learning_curves: {"source": trials},
        rf.cluster_test: {"source": trials},
        rf.single_trial_change: {"source": rf.simulate("one-state", mixed, params)},
        rf.generalisation: {"source": rf.simulate("one-state", tested, params)},
        rf.model_measures: {"result": fit},
        rf.optimality: {"trials": rf.simulate("stochastic", localisation(90), senses)},
        rf.block: {"trials": 5},
        rf.probes: {},
        rf.vary: model,
        rf.latex: model,
        rf.fuse: {"signals": [1, 2], "variances": [1, 2]},
        rf.entropy: {"probabilities": [0.5, 0.5]},
        fit.intervals: {"jobs": 1},
        fit.population: {},
        fit.states: {},
    }


def test_no_wrong_type_crashes_a_call(calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    passed_on = dict.fromkeys([rf.analyse, rf.contrast, rf.recover, rf.design], rf.fit)
    passed_on[rf.write_simulation] = rf.simulate
    crashes = []
    for function, right in calls.items():
        function(**right)  # or every wrong call might be refused for another reason
        own = inspect.signature(function).parameters
        others = inspect.signature(passed_on.get(function, function)).parameters.values()
        names = {*own, *(p.name for p in others if p.default is not p.empty)}
        for name in sorted(names):
            for value in WRONG:
                # These are right: a folder to write, a cluster's address, or the default.
                if (name, value) in [("out", "?"), ("jobs", "?")] or (
                    value is None and name not in right
                ):
                    continue
                try:
                    with warnings.catch_warnings(action="ignore"):
                        function(**right | {name: value})
                except rf.InputError:
                    pass
                except Exception as error:
                    crashes.append(f"{function.__name__}({name}={value!r}): {error!r:.80}")
    assert not crashes, "\n".join(crashes)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_public_function_refuses_an_object_of_no_known_type(name):
    function = getattr(rf, name)
    assert pickle.loads(pickle.dumps(function)) is function
    for p in inspect.signature(function).parameters.values():
        if (
            p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
            and str(p.annotation) != "typing.Any"
        ):
            with pytest.raises(rf.InputError, match=f"^{p.name} must be"):
                function(**{p.name: object()})


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"share": True}, r"share must be a string or a list \(each a string\), not True"),
        ({"fix": ["bias"]}, r"fix must be a dict \(each value a number\) or None, not \['bias'\]"),
        ({"bounds": {"bias": 1}}, "bounds of bias must be a pair"),
        ({"effort": "2"}, "effort must be a whole number"),
        ({"efort": 2}, "Did you mean 'effort'"),
    ],
)
def test_the_message_says_what_would_do(option, message, calls):
    for function in rf.fit, rf.analyse:
        with pytest.raises(rf.InputError, match=message):
            function(**calls[function] | option)


def test_the_types_of_numpy_and_pandas_will_do(calls):
    fit = rf.fit(
        **calls[rf.fit],
        fix=pd.Series({"bias": 0}),
        share=pd.Index(["motor_sd"]),
        effort=np.int64(1),
    )
    assert fit.settings.share == ("motor_sd",)
    assert len(rf.block(np.int32(4), rotation=[0, np.float32(3)], targets=np.array([0, 90]))) == 4
