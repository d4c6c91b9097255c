"""The settings of a study file, on small simulated files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import REBOUND, assert_same, blocks, study, wide

import reafference as rf

TRIALS = study(people=3)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_study(text, **settings):
    Path("study.toml").write_text(text, encoding="utf-8")
    return rf.read("study.toml", **settings)


def save_parallel_files():
    codes = np.where(np.arange(len(REBOUND)) >= 110, 360, REBOUND)
    for name, table in {
        "reaches": wide(TRIALS).assign(distortion=codes),
        "targets": wide(TRIALS.assign(hand_angle=TRIALS.index % 7 * 10)).iloc[:, ::-1],
        "probes": wide(TRIALS) / -2,
    }.items():
        table.to_csv(f"{name}.csv", index=False)


PARALLEL = """
[[part]]
file = "reaches.csv"
columns = { hand_angle = "p*", rotation = "distortion" }
rule = [{ where = { distortion = 360 }, set = { clamp = 0 } }]

[[part]]
file = "targets.csv"
join = "beside"
columns = { target_angle = "p*" }

[[part]]
file = "probes.csv"
join = "between"
columns = { hand_report = "p*" }
set = { trial_kind = "proprio_probe" }
"""


def test_parallel_wide_files():
    save_parallel_files()
    read = read_study(PARALLEL)
    reaches, probes = (read.iloc[first::2].reset_index(drop=True) for first in (0, 1))
    assert_same(
        reaches, TRIALS[["subject", "hand_angle"]].assign(target_angle=TRIALS.index % 7 * 10)
    )
    assert_same(probes, TRIALS[["subject"]].assign(hand_report=TRIALS["hand_angle"] / -2))
    assert set(probes["trial_kind"]) == {"proprio_probe"}
    assert ((reaches["fb_mode"] == "clamped") == (TRIALS["trial"] > 110)).all()
    names = [Path(path).name for path in read.attrs["sources"]]
    assert names == ["study.toml", "reaches.csv", "targets.csv", "probes.csv"]


@pytest.mark.parametrize("name", ["targets", "probes"])
def test_parallel_files_out_of_step(name):
    save_parallel_files()
    pd.read_csv(f"{name}.csv").drop(index=5).to_csv(f"{name}.csv", index=False)
    with pytest.raises(rf.InputError, match=f"{name}.csv does not match.*subject p1, row 120"):
        read_study(PARALLEL)


def test_a_schedule_and_a_list_of_groups_in_files_of_their_own():
    TRIALS.drop(columns="rotation").to_csv("hands.csv", index=False)
    TRIALS[["trial", "rotation"]].drop_duplicates()[::-1].to_csv("schedule.csv", index=False)
    Path("groups.csv").write_text("subject,group\np3,old\np1,young\np2,old\n")
    beside = [{"file": name, "join": "beside"} for name in ("schedule.csv", "groups.csv")]
    read = rf.read(part=[{"file": "hands.csv"}, *beside])
    assert_same(read, TRIALS.assign(group=np.where(TRIALS["subject"] == "p1", "young", "old")))


def test_a_file_for_each_person_and_day():
    for who in 10, 2:
        for day in 1, 2:
            Path("old [a]").mkdir(exist_ok=True)
            rows = TRIALS[TRIALS["subject"] == f"p{day}"].drop(columns="subject")
            rows.rename(columns=str.upper if who == 2 else str).to_csv(
                f"old [a]/s{who}_day{day}.csv", index=False
            )
    read = rf.read("{group} [a]/s{subject}_day{session}.csv")
    runs = read[["group", "subject", "session"]].drop_duplicates().to_numpy().tolist()
    assert runs == [["old", 2, 1], ["old", 2, 2], ["old", 10, 1], ["old", 10, 2]]
    assert read["hand_angle"].tolist() == TRIALS["hand_angle"][:240].tolist() * 2
    with pytest.raises(rf.InputError, match="nothing says whose each is"):
        rf.read("old [a]/*.csv")
    rows.drop(columns="rotation").to_csv("old [a]/s3_day1.csv", index=False)
    with pytest.raises(rf.InputError, match=r"s3_day1\.csv lacks the column"):
        rf.read("old [a]/s{subject}_day{session}.csv")


def test_wide_layouts():
    both = pd.concat(
        [wide(TRIALS).add_prefix("hand "), wide(TRIALS, "rotation").add_prefix("rot ")], axis=1
    )
    assert_same(
        rf.read(both, {"hand_angle": "hand {subject}", "rotation": "rot {subject}"}), TRIALS
    )
    by_person = wide(TRIALS).T.add_prefix("t").rename_axis("subject")
    read = rf.read(by_person, {"hand_angle": "t*"}, set={"rotation": 0})
    assert_same(read, TRIALS.drop(columns="rotation"))
    with pytest.raises(rf.InputError, match="'mean' looks like a summary"):
        rf.read(wide(TRIALS).assign(mean=0, rotation=REBOUND), {"hand_angle": "*"})


def test_row_numbers_are_not_a_person():
    wide(TRIALS).assign(rotation=REBOUND).to_csv("wide.csv")
    with pytest.raises(rf.InputError, match="'1' only counts the rows"):
        rf.read("wide.csv", {"hand_angle": "*"})
    assert_same(rf.read("wide.csv", {"hand_angle": "*"}, ignore=1), TRIALS)


def test_schedule_by_trial_range_and_group_with_a_ramp():
    rotation = np.r_[np.zeros(20), np.linspace(1, 30, 30), np.full(30, 30)]
    expected = study(rotation, people=2, counterbalanced=True)
    expected["group"] = expected["subject"].map({"p1": "CCW", "p2": "CW"})
    expected.drop(columns=["rotation", "trial"]).to_csv("hands.csv", index=False)
    text = """
    file = "hands.csv"
    rule = [
        { trials = [1, 20], set = { rotation = 0 } },
        { trials = [21, 50], set = { rotation = [1, 30] } },
        { trials = [51, 80], set = { rotation = 30 } },
        { where = { group = "cw" }, flip = ["rotation"] },
    ]
    """
    assert_same(read_study(text), expected)
    with pytest.raises(rf.InputError, match=r"row 81 \(subject p1\), column 'rotation'.*empty"):
        read_study(text.replace("80", "79"))


def test_flags_for_clamps_and_feedback():
    lab = pd.DataFrame(
        {"ri": [0, 0, 3.5, 3.5, 0], "clampi": [0, 0, 1, 1, 1], "fbi": [0, 1, 1, 0, 1]}
    )
    rules = [
        {"where": {"clampi": 1}, "columns": {"clamp": "ri"}},
        {"where": {"fbi": False}, "set": {"fb_mode": "none"}},
    ]
    read = rf.read(lab, {"rotation": "ri"}, rule=rules)
    assert read["fb_mode"].tolist() == ["none", "veridical", "clamped", "none", "clamped"]
    assert read["clamp"][[2, 4]].tolist() == [3.5, 0]


def test_units_codes_and_frames():
    lab = TRIALS.assign(target_angle=TRIALS.index % 4 + 1, rotation=TRIALS["rotation"] / 30)
    targets = lab["target_angle"] * 90 - 45
    lab["hand_angle"] = np.radians(-(TRIALS["hand_angle"] + targets) % 360)
    lab.loc[7, "hand_angle"] = -999
    read = rf.read(
        lab,
        recode={"target_angle": {1: 45, 2: 135, 3: 225, 4: 315}},
        missing=-999,
        radians="hand_angle",
        scale={"rotation": 30},
        flip="hand_angle",
        subtract={"hand_angle": "target_angle"},
    )
    expected = TRIALS["hand_angle"].mask(TRIALS.index == 7)
    np.testing.assert_allclose(read["hand_angle"], expected, atol=1e-9)
    assert_same(read, TRIALS[["rotation"]].assign(target_angle=targets))


def test_subtract_takes_a_constant_or_any_column():
    assert_same(
        rf.read(TRIALS.assign(hand_angle=TRIALS["hand_angle"] + 90), subtract={"hand_angle": 90}),
        TRIALS,
    )
    start = TRIALS.index % 5 * 70.3
    hand = TRIALS["hand_angle"] + start
    lab = TRIALS.assign(
        Start=start, hand_angle=hand.round(2), rotation=(hand + TRIALS["rotation"]).round(2)
    )
    read = rf.read(lab, subtract={"rotation": "hand_angle", "hand_angle": "Start"})
    assert read["rotation"].tolist() == TRIALS["rotation"].tolist()
    np.testing.assert_allclose(read["hand_angle"], TRIALS["hand_angle"], atol=0.006)
    with pytest.raises(rf.InputError, match=r"row 4.*'Start'.*not a number to subtract"):
        rf.read(
            lab.assign(Start=lab["Start"].mask(lab.index == 4)), subtract={"hand_angle": "Start"}
        )


def test_select():
    table = pd.concat([TRIALS.assign(experiment=1), TRIALS.assign(experiment=2, rotation="?")])
    assert_same(rf.read(table, select={"experiment": 1}), TRIALS)
    some = rf.read(TRIALS, select={"subject": {"not": "p2"}, "trial": {"from": 11, "to": 60}})
    assert_same(some, TRIALS.query("subject != 'p2' and 11 <= trial <= 60"))
    ends = rf.read(TRIALS, select={"rotation": 0}, gaps="ignore")
    assert len(ends) == len(rf.read(ends)) == 3 * 48


def test_a_row_with_two_localisation_trials():
    lab = pd.DataFrame(
        {"n": [2, 1, 3], "light": [5, 0, 9], "sound": [0, 5, None], "later": [7, 8, None]}
    ).assign(first=[1.0, 2, 3], second=[6.0, 9, None], blur=["low", "high", "low"])
    paired = {"cue_visual": "light", "reliability_visual": "blur", "cue_auditory": "sound"}
    parts = [
        {"columns": paired | {"report": "first"}},
        {
            "join": "between",
            "select": {"later": {"not": ""}},
            "columns": {"cue_auditory": "later", "report_auditory": "second"},
        },
    ]
    read = rf.read(lab, {"trial": "n"}, part=parts)
    assert read["trial_orig"].tolist() == [1, 1, 2, 2, 3]
    assert read["cue_auditory"].fillna(-1).tolist() == [5, 8, 0, 7, -1]
    assert read["report_auditory"].fillna(-1).tolist() == [-1, 9, -1, 6, -1]
    assert sorted(read["reliability_visual"].cat.categories) == ["high", "low"]


STUDY = '# Zoë\nfile = "data/trials.csv"\n[columns]\nhand_angle = "Hand°"\n'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (STUDY.replace("\n", "\r\n"), "utf-8-sig"),
        (STUDY.replace("\n", "\r"), "utf-16"),
        (STUDY, "cp1252"),
        (STUDY.replace("file", "File").replace("hand_angle", "Hand_Angle"), "utf-8"),
        (STUDY.replace('"data/trials.csv"', r"'data\trials.csv'"), "utf-8"),
    ],
)
def test_study_files_as_editors_save_them(text, encoding):
    Path("lab/data").mkdir(parents=True)
    TRIALS.rename(columns={"hand_angle": "Hand°"}).to_csv("lab/data/trials.csv", index=False)
    Path("lab/Study.TOML").write_bytes(text.encode(encoding))
    assert_same(rf.read("lab/Study.TOML"), TRIALS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outlier = 'keep'", "Unknown setting 'outlier'. Did you mean 'outliers'"),
        ("outliers = 'kep'", "`outliers`.*Did you mean 'keep'"),
        ("trust = ['sing']", "Did you mean 'sign'"),
        ("columns.hand_angel = 'x'", "Did you mean 'hand_angle'"),
        ("columns.hand_angle = 'hand'", "trials.csv: Unknown column 'hand'. Did you mean"),
        ("[columns]\nunit = 'cm'", "'unit' is a setting.*Move it above"),
        ("[[rule]]\ntrails = [1, 2]", "`rule 1`.*Did you mean 'trials'"),
        ("[[rule]]\ntrials = [1, 2]", "does nothing"),
        ("rule = [{ trials = [9, 2], flip = 'rotation' }]", "runs backwards"),
        ("rule = [{ where.subject = 'p9', flip = 'rotation' }]", "no row fits the rule.*p9"),
        ("select.trial = { form = 3 }", "Did you mean 'from'"),
        ("select.subject = 'p9'", "leaves no rows"),
        ("flip = ['clamp']", "`flip`: Unknown column 'clamp'"),
        ("cycle = -4", "`cycle`: -4 does not fit"),
        ("unit = “cm”", "not valid TOML.*line 2.*straight"),
    ],
)
def test_mistakes_in_settings(text, message):
    TRIALS.to_csv("trials.csv", index=False)
    with pytest.raises(rf.InputError, match=message):
        read_study(f'file = "trials.csv"\n{text}')


def test_arguments_take_the_place_of_the_files_settings():
    study(blocks((20, 0), (20, 30))).to_csv("trials.csv", index=False)
    text = 'file = "trials.csv"\noutliers = "keep"'
    assert "outlier_hand_angle" not in read_study(text)
    assert "outlier_hand_angle" in read_study(text, outliers="mask")
