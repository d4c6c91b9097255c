"""A formula's text is read, and never run."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import simulated

import reafference as rf
from reafference.inference.formulas.parsing import formulas_by_parameter, parsed, written

TRIALS = simulated("one-state", subjects=4).assign(age=lambda t: 20.0 + 7 * t["subject"])


def terms(text):
    return [":".join(map(str, term)) for term in parsed(text).terms]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("group * phase + age", ["", "group", "phase", "age", "group:phase"]),
        ("0 + group", ["group"]),
        ("a * b - a:b", ["", "a", "b"]),
        ("a / b", ["", "a", "a:b"]),
        ("(a + b + c)^2", ["", "a", "b", "c", "a:b", "a:c", "b:c"]),
        ("center(`reaction time`) + C(day) + âge.1", ["", "center(reaction time)", "day", "âge.1"]),
        ("phase + (1 + phase | subject)", ["", "phase"]),
        ("(0 | subject)", [""]),
    ],
)
def test_operators_mean_what_they_do_in_lme4(text, expected):
    assert terms(text) == expected
    assert parsed(written(parsed(text))) == parsed(text)


def test_one_formula_may_serve_several_parameters():
    assert list(formulas_by_parameter(["a + b ~ x", "c ~ 1"])) == ["a", "b", "c"]


CODE = [
    "__import__('pathlib').Path('ran').touch()",
    "I(open('ran', 'w'))",
    "{open('ran', 'w')}",
    "C(group, open('ran', 'w'))",
    "np.log(age)",
    "age + `a` + exec(`b`)",
    "age[0]",
    "`open('ran', 'w')`",
]


@pytest.mark.parametrize("code", CODE)
def test_code_is_refused_whether_typed_or_stored(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rf.InputError):
        rf.fit("one-state", TRIALS, formula=f"learning ~ {code}")
    rf.save(rf.fit("one-state", TRIALS, formula="learning ~ age"), "fit.json")
    stored = json.loads((tmp_path / "fit.json").read_text())
    stored["fits"][0]["settings"]["formula"]["learning"] = code
    (tmp_path / "fit.json").write_text(json.dumps(stored))
    with pytest.raises(rf.InputError):
        rf.load("fit.json").effects()
    assert [path.name for path in tmp_path.iterdir()] == ["fit.json"]


@given(
    st.lists(st.sampled_from([*"ab01 2+-*:/^()|~`.,", "C(", "subject", "x0", "**"]), max_size=12)
)
def test_any_text_is_read_or_refused_plainly(pieces):
    try:
        formula = formulas_by_parameter("p ~ " + "".join(pieces))["p"]
    except rf.InputError as error:
        assert "formula" in str(error)
    else:
        assert {*map(frozenset, parsed(written(formula)).terms)} == {*map(frozenset, formula.terms)}


def test_a_formula_that_would_explode_is_refused():
    everything = "*".join("abcdefgh")
    for text in f"(({everything})^2)^2", f"({everything})^9", "*".join("abcdefghijklmnopqrstuvwyz"):
        with pytest.raises(rf.InputError):
            parsed(text)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("learning", "PARAMETER ~ PREDICTORS"),
        ("lerning ~ age", "Did you mean 'learning'"),
        ("learning ~ agge", "Did you mean 'age'"),
        ("learning ~ hand_angle", "Unknown column"),
        (["learning ~ age", "learning ~ trial"], "Two formulas name learning"),
        ("learning ~ 0 + age", "needs an intercept"),
        ("learning ~ trial + double", "double on learning cannot be estimated"),
        ("learning ~ age + months", "months on learning cannot be estimated"),
        ("learning ~ year", r"Write center\(year\)"),
        ("learning ~ typed", r"subject 2\), column 'typed': 'n/a\?' is not a number"),
        ("learning ~ unknown", r"subject 3\), column 'unknown': the cell is empty"),
        ("learning ~ shouted", "'EVEN' is nearly 'even'"),
        ("learning ~ slip", "row 5 .*'eben' is on this trial alone"),
        ("learning ~ log(drop)", "has no logarithm"),
        ("learning ~ trial + (1 | subject)", "Only a hierarchical fit"),
        ("learning ~ age + (1 | group)", "Cannot read the formula"),
    ],
)
def test_mistakes_name_their_remedy(formula, message):
    trials = TRIALS.assign(
        double=2.0 * TRIALS["trial"],
        drop=100 - TRIALS["trial"],
        shouted=np.where(TRIALS["trial"] % 2, "odd", np.where(TRIALS["trial"] > 4, "even", "EVEN")),
        slip=np.where(TRIALS.index == 5, "eben", np.where(TRIALS["trial"] % 2, "odd", "even")),
        months=12 * TRIALS["age"],
        year=2020 + TRIALS["trial"] / 1000,
        typed=np.where(TRIALS["subject"] == 2, "n/a?", TRIALS["age"].astype(str)),
        unknown=TRIALS["age"].mask(TRIALS["subject"] == 3),
    )
    with pytest.raises(rf.InputError, match=message):
        rf.fit("one-state", trials, formula=formula)
