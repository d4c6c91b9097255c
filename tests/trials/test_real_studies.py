"""Public data sets, from their untouched files. Each study file credits its authors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import assert_same

import reafference as rf
from reafference.trials.reading.study_file import settings_in

STUDIES = Path(__file__).parent / "studies"
SHARED = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data are not in ../shared")


def read(name, **settings):
    return rf.read(STUDIES / f"{name}.toml", **settings)


@pytest.mark.parametrize(
    ("name", "people", "rows"),
    [
        ("ruttle2021", 64, 64 * 288 * 2),
        ("kim2019", 48, 48 * 880),
        ("kim2019-switch", 24, 24 * 220),
        ("kim2018", 96, 96 * 480),
        ("kim2018-experiment2", 30, 30 * 1432),
        ("avraham2024", 132, 132 * 1200),
        ("kim2025", 16, 16 * 1870),
        ("jonker2021", 60, 60 * 900),
        ("cao2019", 15, 15 * 1672),
        ("liddy2026", 72, 72 * 91),
        ("liddy2026-workbook", 72, 72 * 51),
        ("thart", 17, 17 * 164),
        ("hadjiosif2023", 40, 40 * 1300),
        ("hadjiosif2023-experiment4", 25, 25 * 868),
        ("yokoi2022", 29, 29 * 250),
        ("acerbi2018", 11, 38_633),
        ("drugowitsch2014", 7, 44_059),
        ("liu2026", 15, 44_582),
        ("kayser2024", 19, 7339 + 5240),
    ],
)
def test_everyone_and_every_trial_is_read(name, people, rows):
    table = read(name)
    assert (table["subject"].nunique(), len(table)) == (people, rows)
    assert (table.filter(like="outlier_").mean() < 0.015).all()


def test_ruttle_varied_is_the_reference_table():
    assert_same(read("ruttle-varied"), pd.read_csv(SHARED / "reference/ruttle_varied.csv"))


def test_both_of_liddys_files_agree():
    arrays, workbook = read("liddy2026").query("trial <= 51"), read("liddy2026-workbook")
    assert_same(arrays, workbook[["subject", "group", "trial", "fb_mode", "clamp", "break_before"]])
    # The authors' two files differ in some cycles.
    assert np.corrcoef(arrays["hand_angle"], workbook["hand_angle"])[0, 1] > 0.98


def test_known_effects():
    assert read("thart").query("fb_mode == 'clamped'")["hand_angle"].mean() > 4
    table = read("hadjiosif2023-experiment4").query("fb_mode == 'none' and 460 < trial < 755")
    adapted = (-np.sign(table["rotation"]) * table["hand_angle"]).groupby(table["target_angle"])
    assert adapted.median().idxmax() == 0
    table = read("kayser2024")
    discrepancy = (table["cue_visual"] - table["cue_auditory"]).shift()
    after = (table["report_auditory"] - table["cue_auditory"]).where(table["cue_visual"].isna())
    assert after.corr(discrepancy) > 0


@pytest.mark.parametrize(
    ("name", "forgotten", "message"),
    [
        ("hadjiosif2023", "adaptation_positive", "19 of 19 people.*adaptation_positive"),
        ("hadjiosif2023-experiment4", "adaptation_positive", "12 of 12 people"),
        ("liddy2026", "adaptation_positive", "adaptation_positive"),
        ("hadjiosif2023", "rule", "'VF' seems to mark trials without feedback"),
        ("kim2019", "rule", "seems to mark"),
        ("thart", "rule", "may mean a clamp"),
        ("jonker2021", "rule", "'showCursor' seems to mark trials without feedback"),
        ("kim2025", "rule", "'fbi' seems to mark trials without feedback"),
    ],
)
def test_each_trap_is_caught(name, forgotten, message, monkeypatch):
    monkeypatch.chdir(STUDIES)
    settings = settings_in(Path(f"{name}.toml"))
    del settings[forgotten]
    with pytest.raises(rf.InputError, match=message):
        rf.read(**settings)


@pytest.mark.parametrize(
    "name",
    ["ruttle-varied", "ruttle2021", "kim2019", "liddy2026", "thart", "hadjiosif2023", "yokoi2022"],
)
def test_reaches_can_be_fitted(name):
    table = read(name)
    first = table[table["subject"] == table["subject"][0]]
    assert rf.fit("one-state", first, jobs=1).table["learning"].item() > 0
