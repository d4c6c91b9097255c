"""A status is a record: its words decide nothing."""

from pathlib import Path

import pandas as pd
import pytest
from studies import simulated

import reafference as rf
from reafference.inference import status


def test_rewording_changes_no_count(monkeypatch, tmp_path):
    trials = simulated("one-state", subjects=5)
    trials.loc[trials["subject"] == 1, "hand_angle"] = 2.0
    before = rf.fit("two-state", trials, jobs=1)
    for key in status.WORDS:
        monkeypatch.setitem(status.WORDS, key, "hm; so: it, goes")
    rf.save(rf.fit("two-state", trials, jobs=1), tmp_path / "result.json")
    after = rf.load(tmp_path / "result.json")

    assert after.table["status"][1] == "hm; so: it, goes"
    assert after.statuses == before.statuses
    assert after.usable.tolist() == after.informative.tolist() == [2, 3, 4, 5]
    assert any(each.undetermined for each in after.statuses.values())
    pd.testing.assert_frame_equal(after.population(), before.population())


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("storage/*.json")))
def test_the_sentences_that_releases_stored_become_records(path):
    for fit in rf.load(path).fits:
        assert [str(fit.statuses[who]) for who in fit.table.index] == fit.table["status"].tolist()
