"""Columns that nobody named are judged by what they hold. Innocent ones stop no one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import assert_same, assert_same_experience, blocks, experiment, study

import reafference as rf

ONE_DAY, TWO_DAYS = experiment(), experiment(days=2)
AIMED = experiment(targets=[0, 90, 180, 270])


def stops(table, message, **settings):
    with pytest.raises(rf.InputError, match=message):
        rf.read(table, **settings)


def said(table):
    return " ".join(table.attrs["preparation"])


@pytest.mark.parametrize("name", ["participantID", "Teilnehmer_Nr", "Número de sujeto", "被试编号"])
def test_a_participant_named_in_full_is_taken(name):
    read = rf.read(ONE_DAY.rename(columns={"subject": name}).assign(**{"Participant Age": 20}))
    assert_same_experience(read, ONE_DAY)
    assert f"Took the column {name!r} as subject" in said(read)


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("ids", [range(6), list("fedcba"), [f"m{n}x" for n in range(6)]])
def test_people_show_by_a_schedule_that_starts_again(ids, numbered):
    lab = ONE_DAY.assign(wer=np.repeat(ids, 160)).drop(columns="subject")
    lab = lab.sort_values("trial", kind="stable") if numbered else lab.drop(columns="trial")
    stops(lab, "'wer' looks like the subject, as the schedule starts again")
    assert_same_experience(rf.read(lab, {"subject": "wer"}), ONE_DAY)


def test_people_show_by_their_ids_where_the_schedule_tells_nothing():
    sizes = np.random.default_rng(0).choice([-4.0, 0, 4], (4, 90))
    people = [study(row, 1, seed=i).assign(kod=f"k{i}") for i, row in enumerate(sizes)]
    stops(pd.concat(people).drop(columns=["subject", "trial"]), "'kod' looks like the subject")
    ruled = {"set": {"rotation": 0}, "rule": [{"trials": [25, 120], "set": {"rotation": 30}}]}
    stops(ONE_DAY[["subject", "hand_angle"]].set_axis(["x", "hand_angle"], axis=1), "'x'", **ruled)


def test_people_with_no_column_show_by_a_count_that_starts_again():
    stops(ONE_DAY.drop(columns="subject").rename(columns={"trial": "k"}), "starts again at row 160")


@pytest.mark.parametrize("name", ["trialNr", "N° essai", "tn"])
def test_a_count_that_is_called_a_trial_gives_the_order(name):
    lab = AIMED.sample(frac=1, random_state=0).sort_values("subject", kind="stable")
    assert_same_experience(rf.read(lab.rename(columns={"trial": name})), AIMED)


def test_another_count_or_a_clock_or_a_sorted_target_stops():
    lab = AIMED.sort_values(["subject", "target_angle"])
    stops(lab.rename(columns={"trial": "lfd"}), 'trial = "lfd"')
    stops(lab.assign(onset=lab["trial"] * 3.37).drop(columns="trial"), "'onset'.*out of order")
    stops(lab.drop(columns="trial"), "'target_angle' is sorted")
    when = pd.Timestamp("2025-01-01") + pd.to_timedelta(AIMED["trial"] * 4, "s")
    newest_first = AIMED.assign(w=when.astype(str))[::-1].drop(columns="trial")
    stops(newest_first, "'w' shows that the rows are out of order")


def test_a_count_with_gaps_shows_deleted_trials():
    kept = (np.random.default_rng(0).random(len(ONE_DAY)) > 0.1) | (ONE_DAY["trial"] == 160)
    whole = ONE_DAY.assign(hand_angle=ONE_DAY["hand_angle"].where(kept))
    assert_same_experience(rf.read(ONE_DAY[kept].rename(columns={"trial": "trial_no"})), whole)
    stops(ONE_DAY[kept].rename(columns={"trial": "q"}), "'q' numbers the rows with gaps")


@pytest.mark.parametrize("name", ["Tag", "día", "visitNumber"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_day_by_name(name, restart):
    lab = TWO_DAYS.assign(trial=(TWO_DAYS["trial"] - 1) % (80 if restart else 160) + 1)
    assert_same_experience(rf.read(lab.rename(columns={"session": name})), TWO_DAYS)


def test_a_day_by_its_dates():
    seconds = TWO_DAYS["session"] * 86_400 + TWO_DAYS["trial"] * 4
    when = pd.Timestamp("2025-01-01 23:57") + pd.to_timedelta(seconds, "s")  # across midnight
    for dates in when, when.astype(str):
        assert_same_experience(rf.read(TWO_DAYS.drop(columns="session").assign(w=dates)), TWO_DAYS)


def test_a_day_by_what_people_forget():
    lab = TWO_DAYS.rename(columns={"session": "kerta"})
    stops(lab, "'kerta' may mark sessions, as people lose much")
    assert_same_experience(rf.read(lab, {"session": "kerta"}), TWO_DAYS)
    assert "session" not in rf.read(lab, {"block": "kerta"})


@pytest.mark.parametrize("targets", [[-8, 0, 8, 16], [60, 90, 120, 150]])
def test_a_hand_that_moves_with_a_column(targets):
    truth = experiment(targets=targets)
    lab = truth.assign(hand_angle=truth["hand_angle"] + truth["target_angle"])
    stops(lab, "not to be measured from the target")
    lab = lab.rename(columns={"target_angle": "w"})
    stops(lab, "'w' seems to be the target")
    assert_same_experience(rf.read(lab, subtract={"hand_angle": "w"}), truth)


def test_targets_with_their_own_schedules():
    schedule = blocks((20, 0), (60, 30))
    halves = [study(schedule * s, seed=s + 1).assign(tgt=90 * (s + 2)) for s in (-1, 1)]
    dual = pd.concat(halves).sort_values(["subject", "trial"], kind="stable").drop(columns="trial")
    assert set(rf.read(dual)["target_angle"]) == {90, 270}
    stops(dual.rename(columns={"tgt": "w"}), "'w' seems to hold targets that each have their own")


@pytest.mark.parametrize("word", ["NoFB", "no cursor", "sans feedback", "ohne_Rückmeldung"])
def test_words_that_deny_feedback_are_taken(word):
    truth = experiment(unseen="block")
    lab = truth.assign(w=np.where(truth["fb_mode"] == "none", word, "a")).drop(columns="fb_mode")
    assert_same_experience(rf.read(lab), truth)


@pytest.mark.parametrize("unseen", ["block", "scattered"])
@pytest.mark.parametrize("values", [(0, 1), ("b", "a"), (np.nan, 2.5)])
def test_a_flag_under_which_people_stop_correcting(unseen, values):
    truth = experiment(12, unseen=unseen)
    lab = truth.assign(w=np.where(truth["fb_mode"] == "none", *values)).drop(columns="fb_mode")
    stops(lab, "'w' seems to mark trials on which people stop correcting")
    rule = {"where": {"w": "" if pd.isna(values[0]) else values[0]}, "set": {"fb_mode": "none"}}
    assert_same_experience(rf.read(lab, rule=[rule]), truth)


def test_no_feedback_under_two_labels_among_many():
    truth = experiment(unseen="block")
    lab = truth.assign(w="b" + ((truth["trial"] - 1) // 12).astype(str)).drop(columns="fb_mode")
    stops(lab, r'where = { "w" = \["b10", "b11"\] }')


def test_a_counter_that_only_trials_without_feedback_have():
    truth = experiment(unseen="block")
    counter = (truth["trial"] // 8).where(truth["fb_mode"] == "none")
    lab = truth.assign(**{"nofb.thisRepN": counter}).drop(columns="fb_mode")
    stops(lab, '= { not = "" }')


@pytest.mark.parametrize("name", ["is_channel", "w"])
def test_force_channels_that_nobody_named(name):
    table = study(blocks((30, 0), (90, 5)), kind="force", noise=0.5, drift=0.05)
    held = table["trial"] % 6 == 0
    lab = table.assign(hand_angle=table["hand_angle"] * np.where(held, 0.02, 1), **{name: held})
    stops(lab, "seems to mark force channels", unit="cm")


def test_people_who_had_no_baseline():
    lab = study(blocks((80, 30), (40, 0))).rename(columns={"subject": "navn"})
    stops(lab, "'navn' looks like the subject")
    each = {who: rows.drop(columns=["navn", "trial"]) for who, rows in lab.groupby("navn")}
    stops(pd.concat(each), "'row label' looks like the subject")


def test_a_name_alone_is_not_taken():
    trial = ONE_DAY["trial"]
    lab = ONE_DAY.drop(columns="fb_mode").assign(
        tag=np.where(trial > 80, "b", "a"),
        dia=trial % 2 + 5,
        max_jump_px=trial % 7,
        tone=np.where(trial % 3, "feedback", "no feedback"),
        w=np.where(trial < 80, "no_feedback", "points"),
    )
    assert_same_experience(read := rf.read(lab), ONE_DAY)
    assert "target_jump" not in read
    stops(
        ONE_DAY.rename(columns={"subject": "ID"}).assign(participant=trial.index // 480), "subject"
    )


@given(
    people=st.sampled_from([1, 2, 8]),
    kept=st.sets(st.sampled_from(["subject", "trial", "target_angle"])),
    seed=st.integers(0, 999),
)
def test_innocent_columns_stop_no_one(people, kept, seed):
    truth, random = (
        experiment(people, targets=[0, 90, 180, 270], seed=seed),
        np.random.default_rng(seed),
    )
    rows, trial = len(truth), truth["trial"]
    lab = truth[
        ["rotation", "hand_angle", *sorted(kept | ({"subject"} if people > 1 else set()))]
    ].assign(
        rt=random.integers(200, 900, rows),
        mt=random.gamma(9, 0.03, rows),
        age=random.integers(18, 80, people).repeat(160),
        reward=np.where(trial > 80, "high", "low"),
        x1=random.integers(2, size=rows),
        x2=(trial - 1) // 40,
        x3=np.searchsorted([25, 121], trial, "right"),
        x4=abs(truth["hand_angle"] + truth["rotation"]) < 5,
        x5=np.concatenate([random.permutation(160) for _ in range(people)]),
        x6=trial * 2.1 + random.random(rows),
        line=np.arange(rows),
    )
    read = rf.read(lab)
    assert_same_experience(read, truth)
    assert_same(read, lab)


def test_raw_samples_are_named():
    phase, angle = np.tile(np.linspace(0, 1, 40), 20), np.repeat(np.arange(20) * 0.8, 40)
    way = 10 * phase**3 - 15 * phase**4 + 6 * phase**5
    samples = pd.DataFrame({"t": phase * 0.4, "x": way * np.cos(angle), "y": way * np.sin(angle)})
    trial = np.repeat(np.arange(20), 40)
    for lab in (
        samples,
        samples.set_axis(list("abc"), axis=1),
        samples.assign(trial=trial, rotation=30),
    ):
        stops(lab, "raw samples of movements")


def test_reports_with_few_values_are_buttons_or_a_question():
    random = np.random.default_rng(0)
    lab = pd.DataFrame({"cue_sound": random.normal(0, 9, 200)})
    lab["report_sound"] = (lab["cue_sound"] / 10).round().clip(-1, 1) * 10
    stops(lab, 'buttons = "-10 0 10"')
    with pytest.raises(rf.InputError, match="does not seem to be pointing"):
        rf.fit("minimum-variance", lab)
    assert len(rf.read(lab, set={"buttons": "-10 0 10"})) == len(rf.read(lab, trust="buttons"))
    sides = pd.DataFrame(
        {"trial_kind": "proprio_probe", "hand_report": random.integers(2, size=50)}
    )
    stops(sides, "takes only the values 0 1")
