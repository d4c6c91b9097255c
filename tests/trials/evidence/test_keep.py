"""A column in `keep` is never taken for one of ours, and never stops reading."""

import numpy as np
import pandas as pd
import pytest
from lab import assert_same, blocks, experiment, study, wide

import reafference as rf
from reafference.files import as_csv
from reafference.workflows.analysing import read_for

ONE_DAY, TWO_DAYS, UNSEEN = experiment(), experiment(days=2), experiment(12, unseen="block")
AIMED = experiment(targets=[60, 90, 120, 150])
TRIAL = ONE_DAY["trial"]


def suggestive():
    """Tables in which one column suggests a role, by that column's name."""
    hidden, bare = UNSEEN["fb_mode"] == "none", UNSEEN.drop(columns="fb_mode")
    for name in "participant", "wer":
        yield name, ONE_DAY.drop(columns="trial").rename(columns={"subject": name})
    yield "k", ONE_DAY.drop(columns="subject").rename(columns={"trial": "k"})
    by_target = AIMED.sort_values(["subject", "target_angle"]).drop(columns="target_angle")
    yield "trial_no", by_target.rename(columns={"trial": "trial_no"})
    yield "onset", by_target.assign(onset=by_target["trial"] * 3.37).drop(columns="trial")
    for name in "day", "kerta":
        yield name, TWO_DAYS.rename(columns={"session": name})
    when = pd.Timestamp("2025-01-01") + pd.to_timedelta(TWO_DAYS["session"], "D")
    yield "when", TWO_DAYS.drop(columns="session").assign(when=when)
    offset = AIMED["target_angle"] - 105
    yield "w", ONE_DAY.assign(w=offset, hand_angle=ONE_DAY["hand_angle"] + offset)
    for name in "jump", "target shift; first":
        yield name, ONE_DAY.assign(**{name: 5.0 * (TRIAL > 150)})
    yield "words", bare.assign(words=np.where(hidden, "no feedback", "a"))
    yield "cursor", bare.assign(cursor=~hidden * 1)
    yield "flag", bare.assign(flag=hidden * 2.5)
    yield "clamp_size", bare.assign(clamp_size=hidden * 1)
    rated = TRIAL % 40 == 0  # on these trials a rating takes the place of the reach
    yield "stage", ONE_DAY.assign(stage=rated * 1, hand_angle=ONE_DAY["hand_angle"].mask(rated))
    cursor = 0.8 * ONE_DAY["hand_angle"] + ONE_DAY["rotation"]
    yield "cursor_error", ONE_DAY.assign(cursor_error=cursor)
    noise = np.random.default_rng(0).normal(size=len(ONE_DAY))
    yield "hand_load", ONE_DAY.drop(columns="hand_angle").assign(hand_load=noise)


TABLES = dict(suggestive())


def is_left_alone(table, **settings):
    try:
        read = rf.read(table, outliers="keep", **settings)
    except rf.InputError:
        return False
    added = set(read) - {*table, "subject", "trial", "trial_kind", "fb_mode"}
    return not added and len(read.attrs["preparation"]) <= 1 and len(read) == len(table)


@pytest.mark.parametrize("name", TABLES)
def test_no_evidence_concerns_a_kept_column(name):
    assert not is_left_alone(TABLES[name])
    assert is_left_alone(TABLES[name], keep=[name])


def test_nor_is_it_taken_for_a_movement_a_person_or_the_perturbation():
    phase = np.tile(np.linspace(0, 1, 40), 20)
    paths = pd.DataFrame({"rotation": 0, "t": phase * 0.4, "x": phase**2, "y": phase**3})
    assert not is_left_alone(paths) and is_left_alone(paths, keep="t")

    people = wide(study()).assign(rotation=study()["rotation"][:120], pain=1.5)
    for keep, count in ([], 7), (["pain"], 6):
        read = rf.read(people, {"hand_angle": "p*"}, keep=keep, trust="ids")
        assert read["subject"].nunique() == count

    with pytest.raises(rf.InputError, match="rotation=NAME"):
        rf.read(study().rename(columns={"rotation": "pert"}), keep="pert")


def test_an_absent_name_or_one_of_ours_changes_nothing():
    plain, kept = rf.read(ONE_DAY), rf.read(ONE_DAY, keep=["absent", "rotation"])
    pd.testing.assert_frame_equal(kept, plain)
    assert kept.attrs == plain.attrs


def test_it_lasts_through_a_filter_and_a_clean_file(tmp_path):
    name = "target shift; first"
    read = rf.read(TABLES[name], keep=name)
    (tmp_path / "clean.csv").write_text(as_csv(read), encoding="utf-8")
    pd.testing.assert_frame_equal(rf.read(tmp_path / "clean.csv"), read)
    some = read[read["subject"] < 3]
    assert "target_jump" not in rf.read(some)
    values = {"retention": 0.97, "learning": 0.15, "state_sd": 0.4, "motor_sd": 2, "bias": 0}
    assert "target_jump" not in rf.simulate("one-state", some, values)


def test_the_study_file_the_caller_and_the_models_all_add_to_it(tmp_path):
    table = TABLES["day"].assign(jump=TABLES["jump"]["jump"], clamp_size=(TRIAL > 90) * 1)
    table.drop(columns="fb_mode").to_csv(tmp_path / "lab.csv", index=False)
    (tmp_path / "study.toml").write_text('file = "lab.csv"\nkeep = "day"')

    @rf.learner("own", states={}, parameters={}, columns={"jump": rf.Column("a jump", default=0)})
    def own(state, p, trial, noise):
        trial.reach(trial.jump)
        return {}

    read = read_for([own], tmp_path / "study.toml", {"keep": ["clamp_size"]})
    assert not {"session", "target_jump"} & set(read)


def test_a_part_may_add_only_a_kept_column(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = study(blocks((20, 0), (40, 30)), 2).assign(effort=lambda t: t["trial"] % 3)
    table.drop(columns="effort").to_csv("reaches.csv", index=False)
    table[["subject", "trial", "effort"]].to_csv("effort.csv", index=False)
    parts = [{"file": "reaches.csv"}, {"file": "effort.csv", "join": "beside"}]
    assert_same(rf.read(part=parts, keep="effort"), table)


@pytest.mark.parametrize("setting", [{"keep": "screen"}, {"trust": "rows"}])
def test_rows_that_were_accepted_stay_in_the_clean_file(setting, tmp_path):
    cues = np.random.default_rng(0).normal(0, 9, 60)
    table = pd.DataFrame({"cue_visual": cues, "report_visual": cues + 1, "screen": "trial"})
    table.loc[0, ["report_visual", "screen"]] = np.nan, "welcome"
    assert len(rf.read(table)) == 59
    (tmp_path / "clean.csv").write_text(as_csv(read := rf.read(table, **setting)))
    assert len(read) == len(rf.read(read)) == len(rf.read(tmp_path / "clean.csv")) == 60
