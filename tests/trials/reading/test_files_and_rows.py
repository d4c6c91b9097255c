"""Which files and rows are a person's trials, and in what order."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import assert_same, assert_same_experience, experiment

import reafference as rf

TRUTH, TWO_DAYS = experiment(4), experiment(4, days=2)
BARE = TRUTH[["subject", "rotation", "hand_angle"]]
PHASE = np.array(["start", "middle", "end"])[np.searchsorted([25, 121], TRUTH["trial"], "right")]
SCHEDULE = {"set": {"rotation": 0}, "rule": [{"trials": [25, 120], "set": {"rotation": 30}}]}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stops(source, message, **settings):
    with pytest.raises(rf.InputError, match=message):
        rf.read(source, **settings)


def save(table, name, *by):
    for keys, rows in table.groupby(["subject", *by]):
        path = Path(name.format(*keys))
        path.parent.mkdir(exist_ok=True)
        rows.drop(columns="subject").to_csv(path, index=False)


def unscored(rows):
    return TRUTH.assign(hand_angle=TRUTH["hand_angle"].mask(rows))


@pytest.mark.parametrize("restarting", [False, True])
def test_words_in_file_names_need_a_stated_order(restarting):
    table = BARE.assign(trial=BARE.groupby(["subject", PHASE]).cumcount()) if restarting else BARE
    save(table, "{}-{}.csv", PHASE)
    for pattern in "{subject}-{phase}.csv", "{subject}-{session}.csv", "{subject}-*.csv":
        stops(pattern, "1-end.csv, 1-middle.csv, 1-start.csv.*in what order")
    order = {"phase": ["Start", "middle", "end"]}
    assert_same_experience(rf.read("{subject}-{phase}.csv", order=order), TRUTH)
    stops(
        "{subject}-{phase}.csv", "'end' is not in order.phase", order={"phase": order["phase"][:2]}
    )


def test_rules_count_rows_in_the_stated_order():
    save(BARE.drop(columns="rotation"), "{}-{}.csv", PHASE)
    order = {"phase": ["start", "middle", "end"]}
    assert_same_experience(rf.read("{subject}-{phase}.csv", order=order, **SCHEDULE), TRUTH)


def test_numbers_in_names_or_rows_give_the_order():
    save(TRUTH, "a{}-{}.csv", PHASE)
    save(BARE, "b{}-part{}.csv", (TRUTH["trial"] - 1) // 10)
    for pattern in "a{subject}-*.csv", "b{subject}-*.csv":
        assert_same_experience(rf.read(pattern), TRUTH)
    save(BARE, "c{}_{}.csv", np.where(TRUTH["trial"] > 80, "02-01-2025", "30-12-2024"))
    stops("c{subject}_*.csv", "in what order")
    save(BARE, "d{}_rot{:g}.csv", BARE["rotation"] + 15 * (TRUTH["trial"] > 120))
    stops("d{subject}_*.csv", "in what order")


def test_sessions_are_ordered_by_number_category_or_setting():
    lab = TWO_DAYS.drop(columns="trial").sort_values(
        ["subject", "session"], ascending=[True, False]
    )
    assert_same_experience(rf.read(lab), TWO_DAYS)
    named = lab.assign(session=lab["session"].map({1: "vorher", 2: "nachher"}))
    assert_same_experience(rf.read(named, order={"session": ["vorher", "nachher"]}), TWO_DAYS)
    ordered = pd.Categorical(named["session"], ["vorher", "nachher"], ordered=True)
    assert_same_experience(rf.read(named.assign(session=ordered)), TWO_DAYS)
    stops(lab, "not in the order of their sessions", **SCHEDULE)
    stops(named.assign(trial=np.tile(range(80), 8)), "sorted by name")


def test_letter_case_drops_no_file():
    save(BARE, "Run{}/data.csv")
    Path("Run2").rename("RUN2")
    Path("Run3/data.csv").rename("Run3/Data.CSV")
    assert_same_experience(rf.read("run{subject}/data.csv"), TRUTH)


@pytest.mark.parametrize("copy", ["s2 (1).csv", "s2 - Copy.csv", "s2_kopie.csv"])
def test_a_second_copy_doubles_no_one(copy):
    save(BARE, "s{}.csv")
    shutil.copy("s2.csv", copy)
    read = rf.read("s{subject}.csv")
    assert_same_experience(read, TRUTH)
    assert f"Left out {copy}, as a second copy." in read.attrs["preparation"]
    Path(copy).write_text(Path(copy).read_text() + "0,1.5\n")
    stops("s{subject}.csv", "differ only in spelling")


def test_other_copies_stop():
    save(BARE, "s{}.csv")
    shutil.copy("s2.csv", "s7.csv")
    stops("s{subject}.csv", "s2.csv and s7.csv hold the same trials")
    stops(pd.concat([BARE, BARE[-160:]]), "second copy")


@pytest.mark.parametrize("ids", [("1", "001"), ("P01", "p1"), ("S 1", "S1")])
def test_an_id_with_two_spellings(ids):
    lab = TWO_DAYS[:160].assign(subject=np.repeat(ids, 80))
    stops(lab, "differ only in spelling")


@pytest.mark.parametrize("aborted", ["", "rotation,hand_angle\n", "\n\n"])
def test_an_aborted_file_is_left_out_and_named(aborted):
    save(BARE, "s{}.csv")
    Path("s9.csv").write_text(aborted)
    read = rf.read("s{subject}.csv")
    assert_same_experience(read, TRUTH)
    assert "Left out s9.csv, with no trials." in read.attrs["preparation"]


@pytest.mark.parametrize("name", ["block", "Bloque", "w", None])
@pytest.mark.parametrize("first", [0, 1])
def test_trial_numbers_that_restart_in_each_block(name, first):
    lab = TRUTH.assign(trial=(TRUTH["trial"] - 1) % 20 + first)
    lab = lab.assign(**{name: (TRUTH["trial"] - 1) // 20}) if name else lab
    assert_same_experience(rf.read(lab), TRUTH)
    deleted = TRUTH.index.isin([39, 40, 200])
    assert_same_experience(rf.read(lab[~deleted]), unscored(deleted))
    if name in ("block", "Bloque"):
        stops(lab, "may count within a block", rule=[{"trials": [1, 5], "flip": "rotation"}])
        assert_same_experience(rf.read(lab.sort_values(["subject", "hand_angle"])), TRUTH)


def test_numbers_that_restart_with_a_day_are_not_blocks():
    lab = TWO_DAYS.drop(columns="session").assign(trial=(TWO_DAYS["trial"] - 1) % 40)
    stops(lab.assign(trial=(TWO_DAYS["trial"] - 1) % 80), "appears twice")


def before_each(table, **screen):
    rows = [table.assign(hand_angle=np.nan, **screen), table]
    return pd.concat(rows).sort_index(kind="stable").reset_index(drop=True)


def test_a_screen_before_each_reach():
    counted = before_each(TRUTH.assign(w="go"), w="Kreuz")
    for lab in counted, counted.drop(columns="trial"), counted.assign(trial=np.tile(range(320), 4)):
        assert_same_experience(rf.read(lab), TRUTH)
    unknown = before_each(BARE.assign(w="a"), w="b")
    stops(unknown, 'select = { "w" = { not = "b" } }')
    assert_same_experience(rf.read(unknown, select={"w": {"not": "b"}}), TRUTH)
    assert len(rf.read(unknown, trust="rows")) == 2 * len(TRUTH)


def test_screens_do_not_shift_a_schedule():
    screens = pd.DataFrame({"subject": TRUTH["subject"], "key": "space"})[
        TRUTH["trial"].isin([1, 25])
    ]
    lab = pd.concat([screens, TRUTH[["subject", "hand_angle"]]]).sort_index(kind="stable")
    assert_same_experience(rf.read(lab, **SCHEDULE), TRUTH)
    by_row = SCHEDULE | {"rule": [{"trials": [27, 122], "set": {"rotation": 30}}]}
    stops(lab, "seem to count the rows of instructions", **by_row)


@given(st.integers(0, 999), st.sampled_from(["too slow", "x", 0]), st.booleans())
def test_lost_trials_are_not_screens(seed, mark, numbered):
    lost = np.random.default_rng(seed).random(len(TRUTH)) < 0.08
    lab = unscored(lost).assign(
        w=np.where(lost, mark, type(mark)(1)), rt=np.where(lost, np.nan, 0.3)
    )
    lab = lab if numbered else lab.drop(columns="trial")
    assert_same_experience(rf.read(lab), unscored(lost))
    assert_same_experience(
        rf.read(lab.drop(columns=["rotation", "fb_mode"]), **SCHEDULE), unscored(lost)
    )


@pytest.mark.parametrize("first", ["n", "subject", "rotation"])
def test_closing_lines(first):
    lab = BARE.assign(n=range(len(BARE)))
    Path("lab.csv").write_text(lab.set_index(first).to_csv() + "Ende der Datei\n")
    assert_same_experience(rf.read("lab.csv"), TRUTH)


@given(st.integers(0, 999), st.booleans())
def test_people_learn_from_trials_that_select_removes(seed, numbered):
    bad = (np.random.default_rng(seed).random(len(TRUTH)) < 0.2) & TRUTH["trial"].between(2, 159)
    lab = (TRUTH if numbered else BARE).assign(good=~bad)
    assert_same_experience(rf.read(lab, select={"good": True}), unscored(bad))


def test_select_keeps_the_history_of_what_is_selected():
    lab = TRUTH.assign(phase=PHASE)
    assert_same_experience(rf.read(lab, select={"phase": "end"}), unscored(PHASE != "end"))
    assert_same_experience(rf.read(lab, select={"phase": "middle"}), TRUTH[PHASE == "middle"])
    second = rf.read(TWO_DAYS.assign(trial=(TWO_DAYS["trial"] - 1) % 80), select={"session": 2})
    assert second["hand_angle"].notna().tolist() == (TWO_DAYS["session"] == 2).tolist()
    assert len(rf.read(lab, select={"phase": "end"}, gaps="ignore")) == 4 * 40


@pytest.mark.parametrize("table", [TRUTH, BARE, TRUTH.assign(session=0)])
def test_another_experiment_with_the_same_ids_is_no_history(table):
    both = pd.concat([table.assign(w=1, hand_angle=table["hand_angle"] + 1), table.assign(w=2)])
    assert_same_experience(rf.read(both, select={"w": 2}), TRUTH)


def test_a_row_for_each_measure_is_not_a_trial_each():
    long = pd.concat([TRUTH.assign(w="peak"), TRUTH.assign(w="end")]).sort_index(kind="stable")
    assert_same_experience(rf.read(long, select={"w": "end"}), TRUTH)
    stops(long.drop(columns="trial"), "keeps one row in 2", select={"w": "end"})


def test_parts_that_select_from_one_file_count_each_row_once():
    parts = [{"select": {"phase": ["start", "end"]}}, {"select": {"phase": "middle"}}]
    assert_same(rf.read(TRUTH.assign(phase=PHASE), part=parts), TRUTH)


def test_exposure_to_a_sustained_conflict_stays():
    place = np.random.default_rng(0).normal(0, 10, 150)
    phase = np.repeat(["pre", "shift", "post"], 50)
    lab = pd.DataFrame({"phase": phase, "cue_a": place, "report_a": place + np.sin(place)})
    lab["cue_v"] = np.where(phase == "shift", place + 15, np.nan)
    assert len(rf.read(lab, select={"phase": ["pre", "post"]})) == 150
    lab["cue_v"] = lab["cue_v"] - 30 * (lab.index % 2)
    assert len(rf.read(lab, select={"phase": ["pre", "post"]})) == 100
