"""Each guard stops a wrong reading, names a remedy that works, and lets right tables through."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import REBOUND, assert_same, blocks, study

import reafference as rf

TRIALS = study()
LEARN = blocks((30, 0), (80, 30), (20, 0))


def stops(table, message, **settings):
    with pytest.raises(rf.InputError, match=message):
        rf.read(table, **settings)


@pytest.mark.parametrize("people", [1, 12])
@pytest.mark.parametrize("kind", ["rotation", "clamp"])
def test_a_reversed_hand(kind, people):
    right = study(LEARN / (1 if kind == "rotation" else -6), people, kind=kind)
    wrong = right.assign(hand_angle=-right["hand_angle"])
    stops(wrong, f"follows the .*perturbation in {people} of {people} people")
    assert_same(rf.read(wrong, flip="hand_angle"), right)
    assert_same(rf.read(wrong, trust="sign"), wrong)


def test_half_look_flipped_when_adaptation_was_made_positive():
    right = study(LEARN, 8, counterbalanced=True)
    sign = -np.sign(right.groupby("subject")["rotation"].transform("sum"))
    wrong = right.assign(hand_angle=right["hand_angle"] * sign)
    stops(wrong, "positive perturbation in 4 of 4 people.*adaptation_positive")
    assert_same(rf.read(wrong, adaptation_positive="hand_angle"), right)


def test_weak_learning_is_judged_across_people():
    weak = study(LEARN / 15, 30, noise=4)
    stops(weak.assign(hand_angle=-weak["hand_angle"]), "sign is probably reversed")


def test_one_person_who_follows_gets_a_warning():
    odd = TRIALS.assign(
        hand_angle=TRIALS["hand_angle"] * np.where(TRIALS["subject"] == "p4", -1, 1)
    )
    with pytest.warns(UserWarning, match=r"1 of 6 people \(p4\)"):
        read = rf.read(odd)
    assert_same(read, odd)
    assert "(p4)" in read.attrs["preparation"][-1]


def test_targets_with_opposite_rotations_do_not_look_reversed():
    halves = [
        study(LEARN * sign, seed=sign + 1).assign(target_angle=90 * (sign + 1)) for sign in (-1, 1)
    ]
    dual = pd.concat(halves).sort_values(["subject", "trial"], kind="stable").drop(columns="trial")
    assert_same(rf.read(dual), dual)


@pytest.mark.filterwarnings("ignore:The hand follows")
@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    kind=st.sampled_from(["rotation", "clamp", "force"]),
    size=st.sampled_from([0.1, 0.5, 1, 1.75, 3.5, 15, 45, 90, 135, 170]),
    schedule=st.sampled_from([REBOUND, LEARN, blocks((60, -30)), np.linspace(0, 30, 90)]),
    people=st.integers(1, 8),
    noise=st.sampled_from([0, 1, 3, 8]),
    counterbalanced=st.booleans(),
    seed=st.integers(0, 99),
)
def test_right_tables_pass_unchanged(kind, size, schedule, people, noise, counterbalanced, seed):
    table = study(
        schedule * size / 30, people, kind=kind, noise=noise, drift=noise / 10,
        counterbalanced=counterbalanced, seed=seed,
    )  # fmt: skip
    assert_same(rf.read(table), table)


def test_centimetres_forces_probes_and_schedules_pass():
    centimetres = study(LEARN / 15, noise=0.2, drift=0.02)
    newtons = study(LEARN / 10, kind="force", noise=0.3, drift=0.02)
    newtons["force"] *= 333
    probes = pd.DataFrame({"trial_kind": "proprio_probe", "hand_report": np.sin(np.arange(30))})
    for table in centimetres, newtons, probes, TRIALS.drop(columns="hand_angle"):
        assert_same(rf.read(table), table)
    millimetres = study(LEARN * 10, noise=5)
    assert_same(rf.read(millimetres, unit="mm"), millimetres)


@pytest.mark.parametrize(
    "names", [["hand_angle"], ["rotation"], ["target_angle"], ["rotation", "hand_angle"]]
)
def test_radians(names):
    right = TRIALS.assign(target_angle=TRIALS.index % 8 * 45)
    wrong = right.assign(**{name: np.radians(right[name]) for name in names})
    stops(wrong.round(3), f"{' and '.join(names)} seems? to be in radians")
    assert_same(rf.read(wrong, radians=names), right)


@pytest.mark.parametrize("code", [360, -999, 99])
def test_a_sentinel_in_the_rotation(code):
    lab = TRIALS.rename(columns={"rotation": "turn"})
    lab.loc[lab["trial"] > 110, "turn"] = code
    where = f"row 110 .*'turn' \\(rotation\\).*where = {{ \"turn\" = {code} }}"
    stops(lab, where, columns={"rotation": "turn"})
    read = rf.read(lab, {"rotation": "turn"}, rule=[{"where": {"turn": code}, "set": {"clamp": 0}}])
    assert (read["fb_mode"] == "clamped").sum() == 60


def test_a_sentinel_in_a_response_unless_it_is_excluded():
    lab = TRIALS.assign(hand_angle=TRIALS["hand_angle"].mask(TRIALS.index == 3, 999))
    stops(lab, r"missing = \[999\]")
    assert rf.read(lab, missing=999)["hand_angle"].isna().sum() == 1
    assert len(rf.read(lab.assign(excluded_by_authors=lab.index == 3))) == len(lab)


def test_an_empty_rotation_may_be_a_clamp():
    lab = TRIALS.assign(rotation=TRIALS["rotation"].mask(TRIALS["trial"] > 110))
    stops(lab, r'row 110 \(subject p1\), column .rotation.*where = { "rotation" = "" }')


def test_a_perturbation_is_declared_not_guessed():
    lab = TRIALS.rename(columns={"rotation": "Perturbation"})
    stops(lab, "--column rotation=Perturbation or --column clamp=Perturbation")
    assert_same(rf.read(lab, {"rotation": "perturbation"}), TRIALS)
    clamp = {"columns": {"clamp": "Perturbation"}}
    stops(lab, "0 may be a clamp at 0 or ordinary feedback", **clamp)
    for mode in "veridical", "clamped":
        rule = {"where": {"Perturbation": 0}, "set": {"fb_mode": mode}}
        assert set(rf.read(lab, rule=[rule], **clamp)["fb_mode"]) == {mode, "clamped"}


@pytest.mark.parametrize(
    ("name", "values", "meant"),
    [
        ("isClamp", (0, 1), "clamps"),
        ("phase", ("a", "Clamp"), "clamps"),
        ("VF", (1, 0), "trials without"),
    ],
)
def test_unused_flags(name, values, meant):
    lab = TRIALS.assign(**{name: np.where(TRIALS["trial"] > 110, values[1], values[0])})
    stops(lab, f"'{name}' seems to mark {meant}")
    assert_same(rf.read(lab, trust="feedback"), lab)


def test_ids_that_restart():
    two = pd.concat([TRIALS.assign(group="young"), TRIALS.assign(group="old")], ignore_index=True)
    assert rf.read(two)["subject"].unique()[[0, -1]].tolist() == ["young/p1", "old/p6"]
    stops(two.drop(columns="group"), "row 720 .*trial '1' appears twice.*group or session")
    stops(two.drop(columns=["group", "trial"]), "row 720: subject p1 starts again")
    stops(TRIALS.drop(columns="trial"), "starts again", part=[{}, {}])


def test_people_who_are_not_named_or_are_spelled_twice():
    stops(TRIALS.rename(columns={"subject": "SN"}).drop(columns="trial"), "subject=SN")
    respelled = TRIALS.assign(subject=TRIALS["subject"].mask(TRIALS.index < 9, "P1"))
    stops(respelled, "'P1', 'p1' differ only in spelling")
    assert_same(rf.read(respelled, recode={"subject": {"P1": "p1"}}), TRIALS)


def test_a_group_that_changes_within_a_person():
    lab = TRIALS.assign(group=np.where(TRIALS["trial"] > 60, "late", "early"))
    stops(lab, r"row 60 \(subject p1\).*group changes to 'late'")
    assert rf.read(lab, {"condition": "group"})["subject"].nunique() == 6


def test_numbered_targets_and_a_hand_in_the_workspace():
    stops(TRIALS.assign(target_angle=TRIALS.index % 4 + 1), "look like their numbers")
    stops(TRIALS.assign(hand_angle=TRIALS["hand_angle"] + 90), "not to be measured from the target")
    targets = TRIALS.index % 2 * 40 - 20
    lab = TRIALS.assign(target_angle=targets, hand_angle=TRIALS["hand_angle"] + targets)
    stops(lab, "subtract = ")
