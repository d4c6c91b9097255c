"""Whatever a table can hold comes back from a result file."""

import datetime as dt
import enum
import json
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import simulated

import reafference as rf
from reafference.inference.storage.json_tables import TEXT, decoded, pieces, read_table

DAYS = pd.to_datetime(["2021-03-27 09:30", None, "2021-10-31 09:30", "2021-03-27 09:30"])
NUMBERS = pd.Series([1.5, np.nan, 7, 1.5])


def objects(*cells):
    return pd.Series(np.fromiter(cells, object), dtype=object)


def arrow(cells, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, kind)))


COLUMNS = {
    "cut": pd.cut(NUMBERS, 3),
    "open cut": pd.cut(NUMBERS, [-np.inf, 2, np.inf], right=False),
    "whole cut": pd.cut(NUMBERS, [0, 5, 10]),
    "cut of days": pd.cut(DAYS, 2),
    "ordered": pd.Categorical(["late", "early", None, "late"], ["late", "mid", "early"], True),
    "numbered": pd.Categorical([3, 1, None, 3], [3, 1]),
    "flags": pd.Categorical([True, False, None, True]),
    "paired": pd.Categorical(objects((1, "a"), (2, "b"), None, (1, "a"))),
    "no categories": pd.Categorical([None] * 4),
    "days as categories": pd.Categorical(DAYS.tz_localize("Asia/Tokyo")),
    "intervals": pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, 2), (0, 1)]),
    "lists": objects([1.0, np.inf], [], None, [[1], "a"]),
    "even lists": objects(*[[1, 2]] * 4),
    "dicts": objects({"a": 1}, {1: (2,)}, {"$": ["float", "1"]}, {}),
    "arrays": objects(np.eye(2), np.array([np.nan, 1]), np.array(["a"]), np.empty((0, 2), int)),
    "mixed": objects(1, "1", True, 1.0),
    "odd": objects(b"\xff", Decimal("0.10"), {1, 2}, Path("a/b")),
    "empties": objects(None, np.nan, pd.NA, pd.NaT),
    "times": objects(dt.date(2020, 1, 2), dt.time(3), dt.timedelta(1), dt.datetime(2020, 1, 2)),
    "text": ["nan", None, "é", ""],
    "text as objects": objects("a", np.nan, "b", "a"),
    "flags as objects": objects(True, None, False, True),
    "huge": objects(10**30, 1, 2, 1),
    "days": DAYS,
    "seconds": DAYS.as_unit("s"),
    "nanoseconds": DAYS.as_unit("ns") + pd.Timedelta(1),
    "zoned": DAYS.tz_localize("Europe/Berlin"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=-3.5))),
    "universal": DAYS.tz_localize("UTC"),
    "durations": DAYS - DAYS[0],
    "periods": DAYS.to_period("W"),
    "complex": np.array([1j, np.nan, 2, 1j]),
    "single": NUMBERS.astype("float32") / 3,
    "unsigned": np.array([2**64 - 1, 0, 1, 2], "uint64"),
    "sparse": NUMBERS.astype("Sparse[float64]"),
    "Int64": pd.array([2**62 + 1, None, 0, 0], "Int64"),
    "Float32": NUMBERS.astype("Float32"),
    "boolean": pd.array([True, None, False, True], "boolean"),
    "string": pd.array(["a", None, "b", "a"], "string"),
    "Arrow integers": arrow([2**62 + 1, None, 0, 0], pa.int64()),
    "Arrow text": arrow(["a", None, "b", "a"], pa.string()),
    "Arrow lists": arrow([[1], None, [], [2, 3]], pa.list_(pa.float32())),
    "Arrow records": arrow([{"x": 1}, None, {"x": 2}, {"x": 1}], pa.struct({"x": pa.int8()})),
    "Arrow days": arrow(DAYS, pa.timestamp("ms", "Europe/Berlin")),
    "Arrow decimals": arrow([Decimal("1.50"), None, 2, 2], pa.decimal128(5, 2)),
    7: range(4),
    ("two", "levels"): range(4),
    pd.Timestamp("2020-01-02"): range(4),
}
with suppress(AttributeError):  # pandas 2 cannot use the newest dateutil's zones
    COLUMNS["by dateutil"] = DAYS.tz_localize("dateutil/Europe/Berlin")


def again(table):
    text = "".join(pieces(table))
    json.loads(text, parse_constant=pytest.fail)  # other languages read no NaN
    return read_table(decoded(text.encode()))


@pytest.mark.parametrize("name", COLUMNS, ids=str)
def test_a_column_comes_back_with_its_cells_and_its_type(name):
    table = pd.DataFrame({"trial": range(4), name: COLUMNS[name]})
    found = again(table)
    pd.testing.assert_frame_equal(found, table, check_exact=True)
    assert list(map(repr, found[name])) == list(map(repr, table[name]))


CELLS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.binary()
    | st.dates()
    | st.timedeltas(),
    lambda cells: (
        st.lists(cells) | st.tuples(cells) | st.dictionaries(st.integers() | st.text(), cells)
    ),
    max_leaves=5,
)


@settings(max_examples=100)
@given(st.lists(CELLS, min_size=1, max_size=5), CELLS)
def test_any_objects_come_back_as_cells_and_as_notes(cells, note):
    table = pd.DataFrame({"cells": objects(*cells)})
    table.attrs = {"note": note, 1: 2}
    found = again(table)
    assert repr((list(found["cells"]), found.attrs)) == repr((cells, table.attrs))


def test_an_object_of_another_class_is_kept_as_its_text():
    side = enum.Enum("Side", ["left"]).left
    found = again(pd.DataFrame({"side": pd.Categorical(objects(side, "Side.left"))}))
    assert list(found["side"]) == ["Side.left"] * 2


def test_text_is_stored_alike_under_every_pandas():
    text = '{"name":"a","type":"str","empty":{"$":["float","nan"]},"labels":["x"],"codes":[0,-1]}'
    assert "".join(pieces(pd.Series(["x", np.nan], name="a"))) == text
    column = read_table({"columns": [decoded(text.encode())], "notes": {}})["a"]
    assert column.dtype == TEXT and list(column.isna()) == [False, True]


def test_a_fit_to_a_table_of_all_these_is_saved_and_used_again(tmp_path):
    trials = simulated("one-state", subjects=2)
    extra = pd.DataFrame(COLUMNS).iloc[np.arange(len(trials)) % 4].reset_index(drop=True)
    trials = pd.concat([trials, extra], axis=1)
    trials.attrs = {"lab": {("room", 2): np.float32(0.5), "gain": np.nan}, "day": DAYS[0]}
    fits = [rf.fit("one-state", trials, vary={"bias": name}) for name in ("ordered", "cut")]
    rf.save(fits, tmp_path / "fit.json")
    for fit, loaded in zip(fits, rf.load(tmp_path / "fit.json").fits, strict=True):
        pd.testing.assert_frame_equal(loaded.trials, fit.trials, check_exact=True)
        assert repr(loaded.trials.attrs["lab"]) == "{('room', 2): 0.5, 'gain': nan}"
        assert loaded.predict().equals(fit.predict())
        assert loaded.contrasts().equals(fit.contrasts())


@pytest.mark.parametrize(
    "subjects",
    [
        objects(("a", 1), ("a", 2)),
        objects(dt.date(2020, 1, 2), dt.date(2020, 1, 1)),
        objects(1, "2"),
        pd.Series(DAYS[[0, 2]].tz_localize("Europe/Berlin")),
        pd.Series(pd.Categorical(["b", "a"], ["c", "b", "a"])),
        pd.Series([1.5, 2], dtype="Float64"),
    ],
    ids=lambda subjects: repr(subjects[0]),
)
def test_people_keep_their_names(subjects, tmp_path):
    trials = simulated("one-state", subjects=2)
    trials["subject"] = subjects.repeat(len(trials) // 2).array
    fit = rf.fit("one-state", trials, targets="separate")
    rf.save(fit, tmp_path / "fit.json")
    loaded = rf.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(loaded.table, fit.table, check_exact=True)
    assert loaded.separated == fit.separated
    assert loaded.intervals(method="profile").equals(fit.intervals(method="profile"))
