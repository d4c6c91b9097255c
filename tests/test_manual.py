"""The pages that the site makes from the code."""

import inspect
import tomllib
from collections.abc import Iterator
from pathlib import Path

import gallery
import pytest
import reference

import reafference as rf
from reafference.cli import app

ROOT = Path(__file__).parents[1]


def rises_then_falls(curve):
    return curve.max() > 1.5 * max(curve.iloc[0], curve.iloc[-1])


def better_cue(curves):
    return curves[["vision", "hearing"]].min(axis=1)


def senses_meet(curves):
    """At the minimum-variance estimate, for SDs of 2 and 3 and cues 15 apart."""
    return curves.iloc[-15:].mean().tolist() == pytest.approx([-15 * 4 / 13, 15 * 9 / 13], abs=0.7)


def lets_go(curves):
    return rises_then_falls(curves["mean"].abs())


# What each page says of its figure.
CLAIMS = {
    "one-state": lambda c: c["hand"].iloc[232:].max() < 1,
    "two-state-aim": lambda c: rises_then_falls(c["aim"]),
    "two-state": lambda c: c["hand"].iloc[232] < 0 < 5 < c["hand"].iloc[232:].max(),
    "bayesian": lambda c: (c.iloc[69].abs() > 2).all(),
    "mle": lambda c: c.iloc[69].abs().iloc[0] > 3 * c.iloc[69].abs().iloc[1:].max() > 3,
    "many-timescales": lambda c: c["after none"][2] > 1.5 * c["after feedback"][2],
    "relevance": lambda c: rises_then_falls(c["hand"]),
    "memory-of-errors": lambda c: c["second exposure"][5] > 1.3 * c["first exposure"][5],
    "premo": lambda c: c.loc[24:].iloc[:, 1].std() < 0.01 < c.iloc[:, 1].std(),
    "pea": lambda c: rises_then_falls(c.iloc[:, 1]),
    "minimum-variance": lambda c: (c["both"] < 0.95 * better_cue(c)).loc[2:].all(),
    "competitive": lambda c: (c["both"] / better_cue(c)).between(0.95, 1.05).all(),
    "stochastic": lambda c: (c["both"] > 1.05 * better_cue(c)).loc[[1, 2, 3, 7, 8]].all(),
    **dict.fromkeys(["causal-averaging", "causal-selection", "causal-matching"], lets_go),
    "delta": lambda c: c.iloc[-15:].mean().tolist() == pytest.approx([0, 15], abs=1),
    **dict.fromkeys(["weighted-delta", "variance-weighted-delta", "stochastic-delta"], senses_meet),
    "arm-observer": lambda c: 0.8 <= c["bias"].idxmax() <= 1.4 and rises_then_falls(c["bias"]),
    "dead-reckoning": lambda c: c.iloc[::4].diff().min().min() > 0,
    "sensing-alone": lambda c: c.std().max() < 0.05,
}


@pytest.mark.parametrize("name", rf.MODELS)
def test_each_model_has_an_entry_whose_figure_shows_what_it_says(name):
    assert CLAIMS[name](gallery.signature(name))


def test_a_page_holds_the_models_own_facts(monkeypatch):
    monkeypatch.setattr(rf, "MODELS", {"two-state": rf.MODELS["two-state"]})
    page, figure = gallery.files().values()
    model = rf.MODELS["two-state"]
    assert all(f"`{name}`" in page for name in [*model.parameters, *model.presets])
    assert model.source in page
    assert r"u &= x_{\mathrm{fast}} + x_{\mathrm{slow}}" in page
    assert b"Simulated" in figure


def test_every_public_name_is_under_one_task():
    listed = " ".join(reference.TASKS.values()).split()
    assert sorted(listed) == sorted(rf.__all__)


def test_the_reference_covers_every_name_and_command_and_no_internals():
    api, commands = reference.api(), reference.commands()
    assert all(api.count(f"\n### {name} ") == 1 for name in rf.__all__)
    assert "rf.latex(model, *, symbols=None, cases=None)" in api
    assert "\n- `feedback`: False hides the cursor.\n" in api
    assert "for_people" not in api and "rf.Fit(" not in api
    assert commands.count("Usage: reafference ") == len(app.registered_commands)


def documented():
    """Every public function, and every method and property that the reference shows."""
    for name in rf.__all__:
        if inspect.isfunction(item := getattr(rf, name)):
            yield pytest.param(item, id=name)
        for key, member in reference.methods(item).items():
            yield pytest.param(member, id=f"{name}.{key}")


@pytest.mark.parametrize("item", list(documented()))
def test_each_argument_and_the_result_are_documented(item):
    said = reference.sections(inspect.getdoc(item))
    signature = inspect.signature(item) if callable(item) else inspect.Signature()
    arguments = reference.items(said.get("Args", ""))
    named = [name.strip(" *") for names in arguments for name in names.split(",")]
    assert sorted(named) == sorted(signature.parameters.keys() - {"self", "cls"})
    assert all(arguments.values())
    if signature.return_annotation not in (None, Iterator[None]):
        assert said.get("Returns", said.get("Yields", "")).strip()


def test_a_class_shows_the_methods_that_document_a_result_inherited_or_not():
    class Parent:
        def internal(self):
            """Not for users."""

        def overridden(self):
            """Shown.

            Returns:
                A number.
            """

        @property
        def size(self):
            """Shown.

            Returns:
                A number.
            """

    class Child(Parent):
        def overridden(self):
            """Internal."""

    assert list(reference.methods(Child)) == ["size"]


def test_sections_become_lists():
    docstring = """Sum x[i] * w.

    Args:
        x: The values, as in
            this: `[1, 2]`.
        **rest: More.

    Returns:
        The sum,
        weighted.
    """
    assert list(reference.as_markdown(inspect.cleandoc(docstring))) == [
        r"Sum x\[i] \* w.",
        "**Arguments**",
        "- `x`: The values, as in this: `[1, 2]`.\n- `**rest`: More.",
        "**Returns.** The sum,\nweighted.",
    ]


def test_the_citation_is_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert f"\nversion: {project['version']}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
