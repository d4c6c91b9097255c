"""A column that a user's file declares is scheduled, mirrored, averaged and drawn as ours are."""

import numpy as np
import pandas as pd
import pytest

import reafference as rf
from reafference.trials.runs import direction_of
from reafference.trials.validate import validate

FILE = """
import reafference as rf

@rf.learner(
    "chaser",
    states={"x": rf.State("adaptation")},
    parameters={"learning": rf.rate("learning"), "doubt_sd": rf.sd("noise", unit="doubt")},
    columns={
        "jump": rf.Column("how far the target jumps", signed=True, default=0),
        "doubt": rf.Column("the reported doubt", "response"),
    },
)
def chaser(state, p, trial, noise):
    hand, cursor = trial.reach(state.x)
    return {"x": state.x + p.learning * (trial.jump - cursor), "doubt": 3 + noise(p.doubt_sd)}
"""
VALUES = {"learning": 0.2, "doubt_sd": 0.5, "motor_sd": 1, "bias": 0}
SIGNS = pd.Series([1, -1, 1, -1, 1])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "chaser.py"
    path.write_text(FILE)
    return rf.load_model(path)


@pytest.fixture(scope="module")
def trials(model):
    plans = [
        rf.schedule(rf.block(10), rf.block(30, jump=5 * sign), rf.block(10)).assign(subject=who)
        for who, sign in SIGNS.items()
    ]
    return rf.simulate(model, pd.concat(plans), VALUES)


def test_it_is_scheduled_and_has_its_default_elsewhere(model, trials):
    curve = rf.predict(model, trials[trials["subject"] == 1], VALUES, responses="hand_angle")
    expected = np.r_[np.zeros(10), -5 * (1 - 0.8 ** np.arange(31))]
    assert curve["curve"][:41].array == pytest.approx(expected)


def test_it_is_mirrored_and_averaged(model, trials):
    bare = pd.DataFrame(trials.to_dict("list"))  # as from a file, knowing nothing of the model
    fit = rf.fit(model, bare, method="lsq", average="group", jobs=1)
    aligned = trials["hand_angle"] * trials["subject"].map(SIGNS)
    assert fit.trials["jump"].max() == 5
    assert fit.trials["hand_angle"].array == pytest.approx(
        aligned.groupby(trials.trial).mean().array
    )
    assert fit.trials["doubt"].array == pytest.approx(trials.groupby("trial")["doubt"].mean().array)
    assert fit.table["learning"].item() == pytest.approx(0.2, abs=0.04)


def test_it_is_drawn_from_a_file_and_from_a_stored_result(model, trials, tmp_path):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    analysis = rf.analyse(tmp_path / "trials.csv", ["one-state", model], jobs=1)
    rf.save(analysis, tmp_path / "result.json")
    figure = rf.figure(rf.load(tmp_path / "result.json", [model]), "reaches")
    lines = [line for axes in figure.axes for line in axes.lines if line.get_label() == "jump"]
    assert [line.get_ydata().tolist() for line in lines] == [[0] * 10 + [-5] * 30 + [0] * 10]
    assert [axes.get_ylabel() for axes in figure.axes[::2]] == ["hand (°)", "doubt"]
    assert all("5 people" in axes.get_title("left") for axes in figure.axes[::2])


@pytest.mark.parametrize(
    "wrong", ["rotaton", "Rotation", "rot", "clamped", "target", "hand_angle", "perturbation"]
)
def test_a_misspelt_option_is_not_taken_for_a_new_column(wrong):
    with pytest.raises(rf.InputError, match="Unknown option"):
        rf.block(10, **{wrong: 30})


def test_a_declaration_is_checked():
    with pytest.raises(rf.InputError, match="needs no declaration"):
        rf.learner("own", states={}, parameters={}, columns={"rotation": rf.Column("again")})
    with pytest.raises(rf.InputError, match="role of a column"):
        rf.Column("meaning", "stimulus")


def test_a_jump_gives_a_person_their_direction_only_if_nothing_else_does():
    jump = rf.block(3, target_jump=-4)
    for rest, expected in (rf.block(3, rotation=9), 1), (rf.block(3), -1):
        assert set(direction_of(validate(rf.schedule(jump, rest)))) == {expected}
