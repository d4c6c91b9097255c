"""Windows and blocks, against plain indexing. Everyone is simulated unless a paper is named."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import simulated

import reafference as rf

STUDIES = Path(__file__).parents[1] / "trials/studies"


def savings_study(washouts=(24, 36, 32, 44), targets=(0, 90, 180, 270)):
    """Odd people meet the opposite rotation, and each one's washout has its own length."""
    plans = [
        rf.schedule(
            *(rf.block(12), rf.block(40, rotation=turn), rf.block(8, feedback=False)),
            *(rf.block(length), rf.block(40, rotation=turn)),
            targets=targets,
        ).assign(subject=who, group="ab"[who // 2 % 2])
        for who, length in enumerate(washouts)
        for turn in [30 * (-1) ** who]
    ]
    return simulated("two-state", pd.concat(plans), subjects=None)


def by_hand(trials, pick):
    return [
        -((-1) ** who) * pick(own["hand_angle"].to_numpy()).mean()
        for who, own in trials.groupby("subject")
    ]


@pytest.mark.parametrize(
    ("window", "pick"),
    [
        ((13, 20), lambda hand: hand[12:20]),
        ({"cycles": (4, 5)}, lambda hand: hand[12:20]),
        ({"block": "learning 2", "cycles": (1, 2)}, lambda hand: hand[-40:-32]),
        ({"block": "Last Learning", "trials": (-5, -1)}, lambda hand: hand[-5:]),
        ({"block": "before learning 2", "cycles": (-1, -1)}, lambda hand: hand[-44:-40]),
        ({"block": "after learning", "trials": (2, -2)}, lambda hand: hand[53:59]),
        ({"where": {"fb_mode": "none"}, "trials": (1, 4)}, lambda hand: hand[52:56]),
        ({"block": "test", "baseline": (1, 12)}, lambda hand: hand[52:60] - hand[:12].mean()),
    ],
)
def test_a_window_is_the_aligned_mean_of_its_trials(window, pick):
    trials = savings_study()
    table = rf.measure(trials, {"w": window})
    assert list(table) == ["group", "w"]
    assert table["w"].tolist() == pytest.approx(by_hand(trials, pick))


def test_a_common_baseline_and_masked_responses():
    trials = savings_study()
    trials["outlier_hand_angle"] = trials["trial"] == 14
    table = rf.measure(trials, {"start": (1, 12), "w": (13, 15)}, baseline="start")
    expected = by_hand(trials, lambda hand: hand[[12, 14]] - hand[:12].mean())
    assert table["w"].tolist() == pytest.approx(expected)


def test_a_common_baseline_cancels_in_a_difference():
    trials, windows = savings_study(), {"a": (13, 20), "b": {"trials": (41, 50), "baseline": "a"}}
    table = rf.measure(trials, windows, baseline=(1, 12))
    expected = by_hand(trials, lambda hand: hand[40:50].mean() - hand[12:20])
    assert table["b"].tolist() == pytest.approx(expected)


def test_a_baseline_may_be_of_another_response():
    trials = simulated("mle", rf.schedule(rf.block(8), rf.block(40, rotation=-30, probe_every=4)))
    felt = {"block": "learning", "response": "hand_report"}
    windows = {"felt": felt, "rest": {"block": "learning", "baseline": "felt"}}
    expected = trials["hand_angle"][8:].mean() - trials["hand_report"].mean()
    assert rf.measure(trials, windows)["rest"].item() == pytest.approx(expected)
    predicted = rf.model_measures(rf.fit("mle", trials), windows).set_index("measure").loc["rest"]
    assert predicted["low"] < expected < predicted["high"]


def test_the_tests_know_the_groups_that_were_measured():
    trials = savings_study().assign(dose=lambda t: t["subject"] % 2, age=lambda t: t["subject"])
    tests = rf.measure_tests(rf.measure(trials, {"w": (13, 20)}, by="Dose", trend="AGE"))
    assert set(tests["measure"]) == {"w"}
    assert set(tests["effect"]) == {"dose", "age", "mean"}


def test_one_of_several_responses_is_not_chosen_unasked():
    random = np.random.default_rng(0)
    trials = pd.DataFrame(random.normal(0, 9, (60, 2)), columns=["cue_visual", "cue_auditory"])
    trials = trials.assign(same=random.integers(2, size=60), report_auditory=trials.mean(axis=1))
    assert rf.measure(trials, {"w": {}}, response="same")["w"].item() == pytest.approx(
        trials["same"].mean()
    )
    with pytest.raises(rf.InputError, match="say which `response`"):
        rf.measure(trials, {"w": (1, 50)})


def test_windows_are_offered_by_rule_and_said_to_be():
    trials = savings_study()
    table = rf.measure(trials)
    assert list(table) == ["group", "early", "late", "aftereffect", "savings"]
    assert table.attrs["by_rule"]
    assert "the first 2 cycles of learning 1" in table.attrs["windows"]["early"]

    def savings(hand):
        return hand[-40:-32] - hand[-48:-40].mean() - (hand[12:20] - hand[8:12].mean())

    assert table["savings"].tolist() == pytest.approx(by_hand(trials, savings))


def test_probes_are_measured_too():
    trials = simulated("mle", rf.schedule(rf.block(8), rf.block(40, rotation=-30, probe_every=4)))
    table = rf.measure(trials, {"felt": {"block": "learning"}}, response="hand_report")
    assert table["felt"].item() == pytest.approx(trials["hand_report"].mean())


@pytest.mark.parametrize(
    ("windows", "message"),
    [
        ({"w": (900, 950)}, "nobody has a hand_angle in trials 900 to 950"),
        ({"w": (9, 5)}, "runs backwards"),
        ({"w": {"block": "lerning 1"}}, "Did you mean 'learning 1'"),
        ({"w": {"trials": (-5, -1)}}, "name the `block`"),
        ({"w": {"cycle": (1, 2)}}, "Did you mean 'cycles'"),
        ({"w": {"baseline": "v"}, "v": {"baseline": "w"}}, "its own baseline"),
        ({"w": {"response": "aim_report"}}, "Unknown recorded response"),
        ({"w": {"where": {"phase": 1}}}, "phase"),
        ({"group": (1, 5)}, "cannot be called"),
    ],
)
def test_a_wrong_window_is_refused(windows, message):
    with pytest.raises(rf.InputError, match=message):
        rf.measure(savings_study(), windows)


def test_a_window_counts_within_a_session():
    trials = simulated("one-state", rf.schedule(rf.block(30, rotation=9), rf.night(), rf.block(30)))
    trials["trial"] = trials.groupby("session").cumcount() + 1
    second = rf.measure(trials, {"w": {"where": {"session": 2}, "trials": (1, 3)}})
    assert second["w"].item() == pytest.approx(-trials["hand_angle"][30:33].mean())


@pytest.mark.parametrize(
    ("study", "paper", "windows", "p_values"),
    [
        ("kim2018-experiment2", "kim2018 E2", ["early", "late"], {"overall": [0.0006, 0.86]}),
        (
            "avraham2024",
            "avraham2024",
            ["first aftereffect", "second aftereffect"],
            {"overall": [0.38, 0.006, 0.006], "pair": [0.003, 0.006, 0.32]},
        ),
    ],
)
def test_published_measures_and_tests(shared, study, paper, windows, p_values):
    table = rf.measure(STUDIES / f"{study}.toml", reading={"outliers": "keep"})
    known = pd.read_csv(shared / "reference/measures.csv").query("study == @paper")
    for window, column in zip(windows, table.columns[1:], strict=True):
        ours = table.groupby("group")[column].agg(["mean", "sem"]).sort_values("mean")
        theirs = known.loc[known["window"] == window, ["mean", "sem"]].sort_values("mean")
        assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), abs=0.001)
    tests = rf.measure_tests(table)
    for kind, expected in p_values.items():
        assert tests.loc[tests["kind"] == kind, "p"][: len(expected)].tolist() == pytest.approx(
            expected, rel=0.1
        )
