"""`reafference read`: its summary, its figure, its clean table and its draft."""

import io
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import REBOUND, assert_same, study
from typer.testing import CliRunner

import reafference as rf
from reafference.cli import app
from reafference.report.figures.overview import overview

TRIALS = study(counterbalanced=True)
LAB = TRIALS.rename(columns={"subject": "SN", "rotation": "Perturbation", "hand_angle": "Handdeg"})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, ["read", *arguments])


def test_summary_table_and_figure():
    lab = TRIALS.rename(columns={"hand_angle": "Handdeg"})
    lab.loc[[3, 50], "Handdeg"] = np.nan, 179
    lab.to_csv("lab.csv", index=False)
    assert 'hand_angle = "Handdeg"' in run("lab.csv").output  # not taken for a schedule
    said = run("lab.csv", "--column", "hand_angle=Handdeg", "--out", "clean").output
    assert "6 people and 720 trials" in said
    assert "6 people, 3 of them mirrored" in said
    assert re.search(r"31-90 +rotation 30 +late hand -2\d", said)
    assert "hand_angle: 719 recorded, 1 lost, 1 masked" in said
    expected = rf.read("lab.csv", {"hand_angle": "Handdeg"})
    pd.testing.assert_frame_equal(rf.read("clean/trials.csv"), expected)
    assert Path("clean/overview.png").read_bytes().startswith(b"\x89PNG")


def test_an_input_is_never_overwritten():
    TRIALS.to_csv("trials.csv", index=False)
    Path("study.toml").write_text('file = "trials.csv"')
    before = Path("trials.csv").read_bytes()
    for out in ".", "trials.csv":
        assert "would be overwritten" in str(run("study.toml", "--out", out).exception)
    assert Path("trials.csv").read_bytes() == before
    assert len(list(Path().iterdir())) == 2


def test_simulated_trials_never_replace_a_clean_table():
    TRIALS.to_csv("lab.csv", index=False)
    run("lab.csv", "--out", "clean")
    with pytest.raises(rf.InputError, match="holds other data"):
        rf.write_simulation("two-state", None, "clean", preset="smith2006")
    with pytest.raises(rf.InputError, match="holds other data"):
        rf.demo("clean")


def test_an_unfamiliar_file_gets_a_draft_that_needs_one_choice():
    LAB.assign(**{'odd"\nname': "a\nfile = 'x'"}).to_csv("lab.csv", index=False)
    assert "Its columns: trial, SN, Perturbation, Handdeg" in str(run("lab.csv").exception)
    result = run("lab.csv", "--out", "draft")
    assert result.exit_code == 0
    assert "no trials were read yet" in result.output
    path = Path("draft/study.toml")
    text = path.read_text(encoding="utf-8")
    assert text in result.output
    assert tomllib.loads(text)["file"] == "../lab.csv"
    with pytest.raises(rf.InputError, match="rotation cannot be told from a clamp"):
        rf.read(path)
    path.write_text(text.replace("# rotation =", "rotation ="), encoding="utf-8")
    assert run("lab.csv", "--out", "draft").exit_code == 1  # and leaves the edited file alone
    assert_same(rf.read(path), TRIALS)
    TRIALS.to_csv("earlier.csv")
    assert run("lab.csv", "--out", "earlier.csv").exit_code == 1


def test_the_call_in_python_gives_the_table_the_draft_and_the_files():
    LAB.to_csv("lab.csv", index=False)
    with pytest.raises(rf.InputError, match="no column that is known") as stop:
        rf.write_trials("lab.csv")
    assert 'hand_angle = "Handdeg"' in stop.value.__notes__[0]
    assert stop.value.__notes__[0] in run("lab.csv").output

    first = rf.write_trials("lab.csv", "out")
    assert first.trials is None and first.files == (Path("out/study.toml"),)
    assert first.draft == first.files[0].read_text(encoding="utf-8")

    columns = {"subject": "SN", "rotation": "Perturbation", "hand_angle": "Handdeg"}
    assert not rf.write_trials("lab.csv", reading={"columns": columns}).files
    second = rf.write_trials(LAB, "out", reading={"columns": columns})
    assert_same(second.trials, TRIALS)
    assert [path.name for path in second.files if path.exists()] == ["trials.csv", "overview.png"]
    assert not second.draft and rf.describe(second.trials) in repr(second)


def drafted(table):
    table.to_csv("lab.csv", index=False)
    assert run("lab.csv", "--out", "draft").exit_code == 0
    return Path("draft/study.toml").read_text(encoding="utf-8")


def test_a_draft_finds_the_hand_in_degrees_beside_a_rotation():
    hand = TRIALS["hand_angle"]
    lab = TRIALS.drop(columns="hand_angle").assign(
        hand=np.radians(hand), zz=hand, rt=hand.index % 91
    )
    assert tomllib.loads(drafted(lab))["columns"]["hand_angle"] == "zz"
    assert_same(rf.read("draft/study.toml"), TRIALS)


def test_a_draft_finds_people_and_the_perturbation_by_what_they_hold():
    text = drafted(TRIALS.set_axis(["a", "b", "c", "d"], axis=1))
    assert tomllib.loads(text)["columns"] == {"subject": "a", "hand_angle": "d"}
    assert '# rotation = "c"' in text


@pytest.mark.parametrize("names", [["lightPos", "soundPos"], ["cue_visual", "cue_auditory"]])
def test_a_draft_for_judgements(names):
    random = np.random.default_rng(0)
    lab = pd.DataFrame(random.choice([-10, 0, 10], (80, 2)), columns=names)
    text = drafted(lab.assign(key_resp=random.choice(["left", "right"], 80)))
    for line in 'right = "key_resp"', "[recode]", "right = { ":
        text = text.replace(f"# {line}", line)
    Path("draft/study.toml").write_text(text, encoding="utf-8")
    assert set(rf.read("draft/study.toml")) >= {"cue_visual", "cue_auditory", "right"}


def test_every_groups_schedule_is_listed():
    groups = [
        study(REBOUND * size / 30, 2, seed=size).assign(group=size) for size in range(10, 80, 10)
    ]
    said = rf.describe(rf.read(pd.concat(groups)))
    assert re.findall(r"31-90 +rotation (\d+)", said) == [str(size) for size in range(10, 80, 10)]


def test_names_stay_text():
    names = ["<script>", "=1+1", "$x_$", "[red]\x1b[31m"]
    people = [study(REBOUND * (i + 1) / 4, 1).assign(subject=name) for i, name in enumerate(names)]
    pd.concat(people).to_csv("lab.csv", index=False)
    said = run("lab.csv", "--out", "clean.csv").output
    assert r"People: <script>, =1+1, $x_$, [red]\x1b[31m." in said
    assert "\n'=1+1," in Path("clean.csv").read_text(encoding="utf-8")
    figure = overview(rf.read("clean.csv"))
    assert [axes.get_title("left") for axes in figure.axes] == [f"Subject {n}" for n in names]


@pytest.mark.parametrize(
    ("trials", "column", "value", "schedules"),
    [
        ([5, 9], "fb_mode", "none", 1),
        (range(103, 121), "fb_mode", "none", 2),
        (range(103, 121), "proprio_shift", 5.0, 2),
    ],
)
def test_people_share_a_schedule_if_only_stray_test_trials_differ(trials, column, value, schedules):
    table = rf.read(TRIALS).assign(proprio_shift=0.0)
    table.loc[(table["subject"] == "p6") & table["trial"].isin(trials), column] = value
    assert rf.describe(table).count("Schedule of") == schedules
    with pytest.raises(rf.InputError, match="had different schedules"):
        rf.fit("one-state", table, method="lsq", average="group")


def test_the_figure_shows_the_aligned_mean():
    (axes,) = overview(rf.read(TRIALS, outliers="keep")).axes
    (line,) = axes.lines
    aligned = TRIALS["hand_angle"].to_numpy().reshape(6, -1) * (-1) ** np.arange(6)[:, None]
    np.testing.assert_allclose(line.get_ydata(), aligned.mean(0))


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"rotation": [0, 30.0]}, "this is a schedule"),
        ({"trial_kind": "proprio_probe", "hand_report": [1, 2]}, "2 proprio_probe"),
        ({"fb_mode": ["channel"], "compensation": [1]}, "force channel"),
        (
            {"cue_a": [0, 1], "cue_b": [None, 2], "same": [None, 1], "report_a": 1},
            "of localisation",
        ),
        ({"cue_a": [0, 1]}, "cue_a: 0, 1"),
        ({"duration": [1, 2], "error": [0.5, 1]}, "error: 2 recorded"),
        ({"duration": [1, 2], "error": [0.5, 1]}, "(2 each), in cm."),
    ],
)
def test_every_kind_of_table_is_described_and_drawn(columns, said):
    table = rf.read(pd.DataFrame(columns))
    assert said in rf.describe(table)
    figure = overview(table)
    figure.savefig(io.BytesIO(), dpi=30)
    assert figure.axes[0].get_xlabel()
