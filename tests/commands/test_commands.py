import subprocess
import sys

import pandas as pd
import pytest
from studies import TYPICAL, rebound, simulated

import reafference as rf
from reafference.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and return what it printed or why it stopped."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["reafference", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or capsys.readouterr().out

    return run


def test_help_loads_nothing_heavy():
    script = "import sys, reafference.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_demo_says_it_is_simulated_and_its_template_fits(run, tmp_path):
    printed = run("demo")
    assert "simulated" in printed
    assert "The bayesian model explains the reaches and probes better" in printed
    assert "Simulated data." in (tmp_path / "demo/report.html").read_text(encoding="utf-8")
    again = rf.fit("one-state", rf.read("demo/trials.csv", outliers="keep")).table
    assert again["loglik"].tolist() == pytest.approx(
        rf.load("demo/result.json")["one-state"].table["loglik"].tolist()
    )

    (tmp_path / "demo/trials.csv").write_text("a lab's own trials")
    assert "would be lost" in run("demo")
    assert (tmp_path / "demo/trials.csv").read_text() == "a lab's own trials"


def test_models_lists_and_describes(run):
    assert all(name in run("models") for name in rf.MODELS)
    assert all(name in run("models two-state") for name in [*TYPICAL["two-state"], "smith2006"])


def test_fit_is_the_same_as_the_call_in_python(run, tmp_path):
    trials = simulated("two-state", subjects=2)
    trials.rename(columns={"hand_angle": "Handdeg"}).to_csv("trials.csv", index=False)
    printed = run(
        "fit trials.csv --model two-state --column hand_angle=Handdeg --outliers keep "
        "--fix bias=0.5 --bound slow_learning=0:0.1 --figures svg --out here"
    )
    expected = rf.fit("two-state", trials, fix={"bias": 0.5}, bounds={"slow_learning": (0, 0.1)})
    assert pd.read_csv("here/fits.csv")["loglik"].tolist() == pytest.approx(
        expected.table["loglik"].tolist()
    )
    assert "report.html" in printed
    assert (tmp_path / "here/figures/reaches.svg").exists()


def test_simulate_takes_a_preset_values_and_fitted_people(run):
    rebound().to_csv("plan.csv", index=False)
    run(
        "simulate plan.csv --model two-state --preset smith2006 --set motor_sd=2 "
        "--subjects 3 --seed 4"
    )
    params = rf.preset("two-state", "smith2006") | {"motor_sd": 2}
    expected = rf.simulate("two-state", rebound(), params, subjects=3, seed=4)
    assert pd.read_csv("simulated/trials.csv")["hand_angle"].tolist() == pytest.approx(
        expected["hand_angle"].tolist()
    )

    run("fit simulated/trials.csv --model one-state --model two-state")
    run(
        "simulate plan.csv --model one-state --params results/fits.csv --set bias=9 --out again.csv"
    )
    fitted = rf.load("results/result.json")["one-state"].table.assign(bias=9)
    expected = rf.simulate("one-state", rebound(), fitted)
    assert pd.read_csv("again.csv")["hand_angle"].tolist() == pytest.approx(
        expected["hand_angle"].tolist()
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit fits.csv --model bayes", "Did you mean 'bayesian'"),
        ("fit fits.csv --fix bias", "--fix takes NAME=VALUE"),
        ("fit fits.csv --fix bias=zero", "bias must be a number"),
        ("fit fits.csv --bound bias=3", "must be a pair"),
        ("fit fits.csv --figures png", "Unknown figure format"),
        ("fit fits.csv --out .", "is an input and would be overwritten"),
        ("fit fits.csv --out fits.csv", "is a file, not a folder"),
        ("simulate fits.csv --model mle --preset poster --out fits.csv", "is an input"),
        ("simulate --model mle --preset poster --out fits.csv", "would be lost"),
        ("simulate --model one-state", "needs a value for: retention"),
    ],
)
def test_bad_input_gets_a_message_and_nothing_is_written(run, tmp_path, line, message):
    simulated("one-state").drop(columns="simulated").to_csv("fits.csv", index=False)
    before = (tmp_path / "fits.csv").read_bytes()
    assert message in run(line)
    assert [path.name for path in tmp_path.iterdir()] == ["fits.csv"]
    assert (tmp_path / "fits.csv").read_bytes() == before


def test_a_parameter_file_may_be_untidy_and_keeps_levels_and_targets(run, tmp_path):
    (tmp_path / "plan.csv").write_text("cue_visual,reliability_visual\n0,High\n0,Low\n")
    (tmp_path / "people.csv").write_text(
        "Subject;Visual SD [High];visual_sd[Low]\n\nann;0;50,5\n;;\n"
    )
    run("simulate plan.csv --model competitive --params people.csv --out first.csv")
    assert list(pd.read_csv("first.csv")["report_visual"].abs() < 1e-9) == [True, False]
    run("simulate plan.csv --model competitive --params people.csv --set visual_sd=0 --out b.csv")
    assert (pd.read_csv("b.csv")["report_visual"].abs() < 1e-9).all()

    plan = rf.schedule(rf.block(60, rotation=30), targets=[0, 90])
    trials = simulated("one-state", plan)
    rf.write(fit := rf.fit("one-state", trials, targets="separate"), "results")
    plan.to_csv("plan.csv", index=False)
    run("simulate plan.csv --model one-state --params results/fits.csv")
    expected = rf.simulate("one-state", plan, fit.table, targets="separate")["hand_angle"]
    assert pd.read_csv("simulated/trials.csv")["hand_angle"].tolist() == pytest.approx(
        expected.tolist()
    )


@pytest.mark.parametrize("vary", ["learning=side", "side"])
def test_the_people_of_a_fit_that_varied_are_simulated_again(run, vary):
    plan = rebound().assign(side=lambda t: 1 - 2 * (t["trial"] > 90))  # -1 and 1 are spelt alike
    plan.to_csv("plan.csv", index=False)
    simulated("one-state", plan, subjects=2).to_csv("trials.csv", index=False)
    run(f"fit trials.csv --model one-state --vary {vary} --fix bias=2 --intervals none")
    again = "simulate plan.csv --model one-state --params results/fits.csv"
    assert "repeat the fit's --vary" in run(again)
    run(f"{again} --vary {vary}")
    fit = rf.load("results/result.json")["one-state"]
    assert pd.read_csv("simulated/trials.csv")["hand_angle"].tolist() == pytest.approx(
        rf.simulate(fit.model, plan, fit.table)["hand_angle"].tolist()
    )


def test_conditions_recovery_and_design_from_the_command_line(run, tmp_path):
    trials = simulated("one-state", subjects=6).assign(half=lambda t: 1 + (t["trial"] > 144))
    trials["group"] = trials["subject"].map(lambda who: "<b>young" if who % 2 else "=old")
    trials.to_csv("trials.csv", index=False)
    printed = run(
        "fit trials.csv --model one-state --vary learning=half --method hierarchical --held-out"
        " --draws 50 --prior learning=0.02:0.5:0.8 --seed 3"
    )
    assert "Differences in one-state" in printed and "delta_held_out" in printed
    contrasts = pd.read_csv("results/contrasts.csv")
    of_parameters = ["half"] * 2 + ["group"] * 6
    assert contrasts["by"].tolist() == [*of_parameters, "half", "half", "group", "group"]
    assert contrasts["parameter"][len(of_parameters) :].str.startswith("asymptote").all()
    assert "'=old" in {*contrasts["level"]}
    assert len(pd.read_csv("results/intervals.csv")) == 6 * 6
    assert "<b>" not in (tmp_path / "results/report.html").read_text(encoding="utf-8")

    assert "100%" in run("recover results/result.json --subjects 6")
    assert "learning[2]" in set(pd.read_csv("recovery/parameters.csv")["parameter"])

    rebound().to_csv("long.csv", index=False)
    rebound()[40:100].to_csv("short.csv", index=False)
    values = "--model two-state --preset smith2006 --set motor_sd=3 --set state_sd=0.5"
    printed = run(
        f"design short.csv long.csv {values} --difference slow_learning=0.01 "
        "--spread slow_learning=0.005"
    )
    assert "'long' gives the most precise" in printed
    assert pd.read_csv("design/ranking.csv")["people"].is_monotonic_increasing
    assert "no responses to fit" in run("recover long.csv --model two-state")
    assert "is an input" in run("design long.csv --model two-state --params design/people.csv")


def test_recovery_of_a_parameter_that_varies(run):
    rebound().assign(half=lambda t: 1 + (t["trial"] > 90)).to_csv("plan.csv", index=False)
    values = " ".join(f"--value {name}={value}" for name, value in TYPICAL["one-state"].items())
    line = f"recover plan.csv --model one-state --subjects 4 --jobs 1 --vary learning=half {values}"
    for more, second in ("", TYPICAL["one-state"]["learning"]), ("--set learning[2]=0.4", 0.4):
        run(f"{line} {more}")
        found = pd.read_csv("recovery/parameters.csv").set_index("parameter")
        assert found.loc["learning[2]", "true"] == second
        assert found.loc["learning[1]", "true"] == TYPICAL["one-state"]["learning"]
        assert found.loc["learning[2]", "median_error"] < 0.1


def test_design_takes_bounds_and_simulate_can_leave_out_noise(run):
    rebound().to_csv("plan.csv", index=False)
    values = " ".join(f"--set {name}={value}" for name, value in TYPICAL["one-state"].items())
    line = f"design plan.csv --model one-state --jobs 1 {values}"
    assert "Report:" in run(f"{line} --bound learning=0:0.5")
    assert "must be a pair" in run(f"{line} --bound learning=3")

    run(f"simulate plan.csv --model one-state --no-noise {values}")
    expected = rf.simulate("one-state", rebound(), TYPICAL["one-state"], noise=False)
    assert pd.read_csv("simulated/trials.csv")["hand_angle"].tolist() == pytest.approx(
        expected["hand_angle"].tolist()
    )
