"""Validation of the three kinds of table, and what the engine is handed."""

import numpy as np
import pandas as pd
import pytest
from lab import study

import reafference as rf
from reafference.trials.columns import kind_of
from reafference.trials.person_arrays import people
from reafference.trials.validate import validate

REACH = study(people=2)
CUES = pd.DataFrame(
    {
        "cue_visual": [0, None, 5],
        "cue_auditory": [None, 0, -5],
        "reliability_visual": ["sharp", None, "blurred"],
        "report_visual": [0.5, None, 4],
        "right_auditory": [None, 1, 0],
        "same": [None, None, 0],
    }
)
ARM = pd.DataFrame({"duration": [0.5, 1], "force": [-3, 0], "error": [0.2, None]})


@pytest.mark.parametrize(
    ("table", "kind"), [(REACH, "reach"), (CUES, "localisation"), (ARM, "arm")]
)
def test_kinds_are_recognised_and_validation_is_idempotent(table, kind):
    before = table.copy()
    once = validate(table)
    assert kind_of(once) == kind_of(rf.read(table)) == kind
    assert ("fb_mode" in once) == (kind == "reach")
    pd.testing.assert_frame_equal(validate(once), once)
    pd.testing.assert_frame_equal(table, before)


def test_a_stimulus_at_zero_is_shown_and_levels_keep_their_labels():
    table = validate(CUES.assign(excluded_by_authors=[0, 0, 1]))
    person = people(table)[1]
    np.testing.assert_array_equal(person["cue_visual"], [0, np.nan, 5])
    np.testing.assert_array_equal(person["report_visual"], [0.5, np.nan, np.nan])
    assert table["reliability_visual"].cat.categories[person["reliability_visual"][0]] == "sharp"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CUES.assign(same=[None, None, 2]), "row 2.*'2' is not 0 or 1"),
        (CUES.assign(same=1), "row 0.*only one cue"),
        (CUES.assign(report_visual=1), "row 1.*cue_visual is empty"),
        (CUES.assign(report_touch=1), "no 'cue_touch'"),
        (CUES.assign(cue_visual=None), "row 0.*no cue was shown"),
        (ARM.assign(duration=[1, None]), "row 1.*not a duration"),
        (
            REACH.assign(fb_mode="rotated", rotation=REACH["rotation"].mask(REACH.index == 150)),
            r"row 150 \(subject p2\), column 'rotation'",
        ),
        (REACH.assign(fb_mode="rotatd"), "Did you mean 'rotated'"),
        (REACH.assign(force=np.nan), "row 0.*'force'.*Write 0"),
        (REACH.assign(hand_angle=pd.Timestamp(0)), "not a number"),
        (REACH.assign(hand_angle=np.inf), "'inf' is not a number"),
        (pd.concat([REACH, REACH[7:8]]), "row 7.*appears twice"),
    ],
)
def test_errors_name_the_place(table, message):
    with pytest.raises(rf.InputError, match=message):
        validate(table)


def test_nonsense_in_a_masked_response_changes_nothing():
    excluded = REACH.assign(excluded_by_authors=REACH.index == 5)
    for read in validate, rf.read:
        expected = people(read(excluded))["p1"]["hand_angle"]
        for nonsense in np.nan, np.inf, 1e300, "lost":
            hands = REACH["hand_angle"].astype(object).mask(REACH.index == 5, nonsense)
            found = people(read(excluded.assign(hand_angle=hands)))["p1"]["hand_angle"]
            np.testing.assert_array_equal(found, expected)


def test_types_of_number_do_not_matter():
    exact = REACH.assign(
        hand_angle=(-REACH["hand_angle"] * 4).round() / 4, rotation=-REACH["rotation"]
    )
    narrow = exact.astype({"trial": np.uint8, "hand_angle": np.float32, "rotation": "Int8"})
    pd.testing.assert_frame_equal(rf.read(narrow), rf.read(exact), check_exact=True)
    assert not np.signbit(validate(exact)["rotation"][0])
    unsigned = pd.DataFrame({"rotation": np.array([0, 30], np.uint8)})
    assert rf.read(unsigned, flip="rotation")["rotation"].tolist() == [0, -30]


def test_shuffled_rows_are_put_in_order():
    shuffled = REACH.sample(frac=1, random_state=0).sort_values("subject", kind="stable")
    pd.testing.assert_frame_equal(validate(shuffled), validate(REACH))


def test_buttons_are_found_in_any_letter_case():
    table = pd.DataFrame({"Cue_Visual": [1, 2], "Report_Visual": [1, 2], "BUTTONS": "1 2"})
    assert rf.read(table)["buttons"].tolist() == ["1 2"] * 2


@pytest.mark.parametrize("counts", [{"trials": 80 / 2}, {"trials": 40, "probe_every": "8"}])
def test_a_block_names_a_count_that_is_not_an_integer(counts):
    with pytest.raises(rf.InputError, match="must be a whole number"):
        rf.block(**counts)
