"""The report as a results section. Everyone is simulated unless a paper is named."""

import logging
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from studies import localisation, simulated

import reafference as rf
from reafference import cli, progress
from reafference.report import folder
from reafference.report.findings import Findings

STUDIES = Path(__file__).parents[1] / "trials/studies"


def page(out):
    return (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("study", "finding", "figure"),
    [
        (
            "kim2018-experiment2",
            "Early adaptation differed between the groups; late adaptation did not",
            "error_size",
        ),
        (
            "avraham2024",
            "fell from first to second in AntiClampWashRep and GradRotWash, but not",
            "relearning",
        ),
        (
            "kim2025",
            "adapted to a single rotation, but not reliably to a target jump",
            "single_trial",
        ),
        ("hadjiosif2023", "Savings was above zero in every group", "relearning"),
        ("yokoi2022", "Learning curves of channel forces", "curves"),
    ],
)
def test_one_command_gives_a_papers_finding(shared, tmp_path, study, finding, figure):
    rf.measure(STUDIES / f"{study}.toml", out=tmp_path)
    assert finding in page(tmp_path)
    assert f'<section id="{figure}">' in page(tmp_path)


def test_the_command_writes_tables_and_figures_at_a_journals_width(tmp_path, monkeypatch, capsys):
    trials = simulated("one-state", subjects=6)
    trials["group"] = trials["subject"].mod(2).map({0: "<script>", 1: "=1+1"})
    trials.to_csv(tmp_path / "trials.csv", index=False)
    monkeypatch.chdir(tmp_path)
    options = ["--window", "$x_=65:74", "--baseline", "1:64", "--figures", "svg"]
    monkeypatch.setattr(sys, "argv", ["", "measure", "trials.csv", *options])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    assert not stop.value.code
    assert "between the groups (F(1, 4) =" in capsys.readouterr().out
    out = tmp_path / "measures"
    assert "<script>" not in page(out)
    assert set(pd.read_csv(out / "measures.csv")["group"]) == {"<script>", "'=1+1"}
    for name, millimetres in ("curves", 175), ("measures", 87.5):
        points = re.search(r'width="([\d.]+)pt"', (out / f"figures/{name}.svg").read_text())[1]
        assert float(points) / 72 * 25.4 == pytest.approx(millimetres, abs=0.5)


def test_the_answer_and_a_figure_come_before_any_table(tmp_path):
    rf.analyse(simulated("two-state", subjects=4), "one-state", tmp_path, intervals="none", jobs=1)
    text = page(tmp_path)
    marks = "<h1>", "<img", 'id="results"', "<table", 'id="verdict"', 'id="fit"', 'id="parameters"'
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)
    assert re.search(r"furthest off in trials 2\d\d to 2\d\d, where it is [\d.]+° too low", text)
    with pytest.raises(rf.InputError, match="holds the results of a fit"):
        rf.measure(simulated("one-state"), out=tmp_path)


def test_tables_survive_an_interrupted_report_and_nothing_old_stays(tmp_path, monkeypatch):
    rf.write(rf.fit("one-state", simulated("one-state")), tmp_path, "svg", intervals="none")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(folder, "sections", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rf.write(rf.fit("mle", simulated("mle")), tmp_path, intervals="none")
    assert rf.load(tmp_path / "result.json")["mle"].table.shape[0] == 1
    assert set(pd.read_csv(tmp_path / "checks.csv")["model"]) == {"mle"}
    assert not [*tmp_path.glob("*.html"), *tmp_path.glob("figures/*")]


def relearning(learning):
    """The second exposure has this rate of learning, and its aftereffect is as large as ever."""
    blocks = rf.block(10), rf.block(60, rotation=30), rf.block(10, feedback=False), rf.block(60)
    plan = rf.schedule(*blocks, *blocks[1:3]).assign(phase=lambda rows: 1 + (rows["trial"] > 140))
    values = {"learning[1]": 0.2, "learning[2]": learning, "retention": 0.99, "bias": 0}
    model = rf.vary("one-state", learning="phase")
    trials = rf.simulate(model, plan, values | {"motor_sd": 2, "state_sd": 0.3}, 12)
    windows = {f"aftereffect[{k}]": {"block": f"test {k}"} for k in (1, 2)}
    return model, rf.read(trials, windows=windows)


def test_a_contrast_that_the_measures_contradict_is_flagged_and_a_true_one_is_not():
    model, trials = relearning(0.03)

    def found():
        return Findings(rf.Analysis([rf.fit(model, trials, jobs=1)])).disagreements["one-state"]

    assert not found()
    tests = trials["fb_mode"] == "none"
    first, second = (tests & (trials["phase"] == phase) for phase in (1, 2))
    trials.loc[second, "hand_angle"] = trials.loc[first, "hand_angle"].to_numpy()[::-1]
    (flagged,) = found()
    assert flagged.measure == "aftereffect"
    assert flagged.parameters["learning"] < 0


def test_a_long_loop_tells_the_log_how_far_it_is(monkeypatch, caplog, capsys):
    monkeypatch.setattr(progress, "EVERY", 0)
    monkeypatch.setattr(cli, "PATIENCE", 0)
    monkeypatch.setattr(progress.LOG, "handlers", [cli._Log()])
    with caplog.at_level(logging.INFO, "reafference"):
        rf.analyse(simulated("one-state", subjects=2), "one-state", jobs=1)
    assert re.search(
        r"s\] Fitting one-state.*one-state: 2 of 2", capsys.readouterr().err, re.DOTALL
    )


def answer(trials, out, *windows, **settings):
    """The headline, and the sentences under it."""
    table = rf.measure(trials, *windows, out=out, **settings)
    return re.search("<h1>(.*)</h1>", page(out))[1], " ".join(table.attrs["findings"])


def test_an_interaction_is_not_headlined_as_main_effects(tmp_path):
    trials = simulated("one-state", subjects=12)
    trials = trials.assign(age=trials["subject"] % 2, drug=trials["subject"] // 2 % 2)
    trials["hand_angle"] *= 1 + (trials["age"] == trials["drug"])
    headline, _ = answer(trials, tmp_path, {"w": (100, 120)}, by=["age", "drug"])
    assert headline == "The difference in w by drug differed by age."


def test_groups_are_told_apart_only_if_they_differ(tmp_path):
    changes = {"a": [0.9, 1, 1.1, 1, 1.2], "b": [3, -0.5, 2.5, -0.6, 1]}  # b's alone is unreliable
    people = [(group, change) for group, own in changes.items() for change in own]
    trials = pd.concat(
        pd.DataFrame({"subject": who, "group": group, "hand_angle": [who / 9, who / 9 + change]})
        for who, (group, change) in enumerate(people)
    ).assign(rotation=0)
    windows = {"x[pre]": {"where": {"rotation": 0}, "trials": (1, 1)}}
    windows["x[post]"] = {"where": {"rotation": 0}, "trials": (2, 2)}
    assert answer(trials, tmp_path, windows)[0] == "X rose from pre to post."


@pytest.mark.parametrize("people", [2, 5])
def test_a_group_of_one_is_said_to_be_left_out(tmp_path, people):
    trials = simulated("one-state", subjects=people)
    trials["group"] = (trials["subject"] == 1).map({True: "patient", False: "control"})
    headline, said = answer(trials, tmp_path)
    assert ("leaving out the group patient" in headline) == (people > 2)
    assert "permutation" not in said


def test_a_response_of_one_group_is_not_said_to_differ_between_groups(tmp_path):
    trials = simulated("one-state", subjects=8).assign(group=lambda t: t["subject"] % 2)
    trials["aim_report"] = (trials["hand_angle"] / 2).where(trials["group"] == 1)
    _, said = answer(trials, tmp_path)
    assert "the groups' reaches" in said and "the groups' aim" not in said


def test_chance_does_not_count_what_least_squares_has_fitted(tmp_path):
    trials = simulated("one-state", subjects=8)
    trials["hand_angle"] += 2 * (trials["subject"] - 4.5)
    rf.analyse(trials, "one-state", tmp_path, method="lsq", jobs=1)
    found = re.search(
        r"by ([\d.]+)° \(root mean square\), where chance.*? ([\d.]+)°", page(tmp_path)
    )
    assert float(found[1]) == pytest.approx(float(found[2]), rel=0.2)


def test_models_of_localisation_are_drawn_on_one_scale():
    senses = {"visual_sd": 2, "auditory_sd": 6}
    trials = rf.simulate("minimum-variance", localisation(300), senses)
    fits = [rf.fit(model, trials, jobs=1) for model in ("minimum-variance", "stochastic")]
    first, second = (part.axes[0] for part in rf.figure(fits, "variance").subfigs)
    assert first.get_ylim() == pytest.approx(second.get_ylim())
