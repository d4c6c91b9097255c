"""The same simulated study, saved in every way that labs save one, reads as the same trials."""

import gzip
import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from lab import REBOUND, assert_same, study, wide
from scipy.io import savemat

import reafference as rf
from reafference.trials.formats import matlab
from reafference.trials.reading import limits

with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", True):
    import matio
    from matio.utils.matclass import MatlabOpaque

TRIALS = study(people=3).round(4).replace({"subject": {"p2": "Zoë"}})
CLEAN = TRIALS.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = TRIALS.to_csv(index=False, sep=";", decimal=",")
NUMBERED = TRIALS.assign(subject=pd.factorize(TRIALS["subject"])[0] + 1)
HANDS = wide(NUMBERED).to_numpy()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="trials.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


SAME = {
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": TRIALS.to_csv(index=False, decimal=","),
    "aligned with spaces": TRIALS.to_string(index=False),
    "spaces after commas": CLEAN.replace(",", ", "),
    "all quoted": TRIALS.to_csv(index=False, quoting=1),
    "capitals and words": f"Subject,TRIAL ,Rotation,Hand Angle\n{BODY}",
    "title": f"Pilot study; simulated\n\n{CLEAN}",
    "details above": f"Exported,2024\nsubject,all\n,,,\n{CLEAN}",
    "names above names": f"who,,design,result\n{CLEAN}",
    "separator line": f"sep=;\n{GERMAN}",
    "empty rows": CLEAN.replace("\np3,1,", "\n\n,,,\n  \np3,1,") + ",,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "decomposed accents": CLEAN.replace("ë", "e\N{COMBINING DIAERESIS}", 7),
    "row names from R": HEADER + "".join(f'\n"{i}",{row}' for i, row in enumerate(BODY.split(), 1)),
}


@pytest.mark.parametrize("way", SAME)
def test_text_as_people_save_it(way):
    assert_same(rf.read(saved(SAME[way])), TRIALS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert_same(rf.read(saved(GERMAN, "TRIALS.CSV", encoding)), TRIALS)


def test_valid_utf8_is_never_taken_for_another_encoding():
    minus = "\N{MINUS SIGN}"
    text = f"rotation,hand_angle,group\n0,{minus}8.481,young\n0,{minus}1.5,young\n"
    assert rf.read(saved(text))["hand_angle"].tolist() == [-8.481, -1.5]


def test_another_code_page_is_named_and_can_be_set():
    saved(CLEAN.replace("Zoë", "Зоя"), encoding="cp1251")
    assert "set `encoding`" in rf.read("trials.csv").attrs["preparation"][0]
    assert "Зоя" in set(rf.read("trials.csv", encoding="cp1251")["subject"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "has no trials"),
        (f"{HEADER}\n,#,deg,deg\n{BODY}", "row 2, column 'subject'.*units"),
        (f"{CLEAN}Total,360,1440,12\n", "row 362.*totals"),
        (CLEAN.replace(".", ","), "row 2: there are 6 cells under 4 column names.*decimal comma"),
        (f"{CLEAN}p3,121,0,1,5\n", "cannot be read.*362"),
        (f"{CLEAN}\np3,121,0,#DIV/0!\n", r"row 363 \(subject p3\), column 'hand_angle': '#DIV/0!'"),
        (f"{GERMAN}p3;121;0;late\n", "row 362.*'late' is not a number"),
        (f'{CLEAN}p3,"1,021",0,1\n', "'1,021' is not a number"),
        (f"{HEADER},trial\n{BODY}", "two columns named 'trial'"),
        (f"{HEADER},Trial\n{BODY}", "both 'trial' and 'Trial'"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(rf.InputError, match=message):
        rf.read(saved(text))


def test_ids_keep_their_spelling():
    for ids, expected in (
        (["007", "08", "9"], None),
        (["NA", "None", "1e3"], None),
        ("312", [3, 1, 2]),
    ):
        table = TRIALS.assign(subject=np.repeat(list(ids), len(REBOUND)))
        read = rf.read(saved(table.to_csv(index=False)))
        assert read["subject"].unique().tolist() == (expected or ids)


def test_feedback_called_none_is_not_an_empty_cell():
    text = "fb_mode,hand_angle\nNone,1\nVeridical,None\n"
    read = rf.read(saved(text))
    assert read["fb_mode"].tolist() == ["none", "veridical"]
    assert read["hand_angle"].isna().tolist() == [False, True]


def test_no_header():
    saved(NUMBERED.to_csv(index=False, header=False))
    assert_same(rf.read("trials.csv", header=list(TRIALS)), NUMBERED)
    assert_same(rf.read("trials.csv", {name: i for i, name in enumerate(TRIALS, 1)}), NUMBERED)
    with pytest.raises(rf.InputError, match="header = false or header = true"):
        rf.read("trials.csv", {"hand_angle": "*", "rotation": "3"})


def test_an_empty_line_among_bare_responses_is_a_lost_trial():
    read = rf.read(saved("hand_angle\n1\n\n3\n\n"), set={"rotation": 0})
    assert read["hand_angle"].fillna(0).tolist() == [1, 0, 3]


def test_workbook_with_notes_a_title_and_numbers_as_text():
    with pd.ExcelWriter("trials.xlsx") as book:
        pd.DataFrame({"About": ["Simulated"]}).to_excel(book, sheet_name="Info", index=False)
        texts = TRIALS.assign(hand_angle=TRIALS["hand_angle"].astype(str).str.replace(".", ","))
        texts.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Pilot study"
    assert_same(rf.read("trials.xlsx"), TRIALS)


def test_a_sheet_for_each_person():
    with pd.ExcelWriter("trials.xlsx") as book:
        for who, rows in TRIALS.groupby("subject", sort=False):
            rows.drop(columns="subject").to_excel(book, sheet_name=who, index=False)
    with pytest.raises(rf.InputError, match="several tables: p1, Zoë, p3"):
        rf.read("trials.xlsx")
    assert_same(rf.read("trials.xlsx", table="{subject}"), TRIALS)


@pytest.mark.parametrize("cell", ["#REF!", pd.Timestamp("2024-05-01")])
def test_errors_and_dates_in_a_workbook_are_not_numbers(cell):
    TRIALS.to_excel("trials.xlsx", index=False)
    book = openpyxl.load_workbook("trials.xlsx")
    book.active["D9"] = cell
    book.save("trials.xlsx")
    with pytest.raises(rf.InputError, match=r"trials.xlsx, row 9 .*'hand_angle'.*not a number"):
        rf.read("trials.xlsx")


def test_parquet_gzip_and_r():
    TRIALS.assign(path=[[1, 2]] * len(TRIALS)).set_index("subject").to_parquet("trials.parquet")
    with gzip.open("trials.csv.gz", "wb") as file:
        file.write(CLEAN.encode())
    plain = TRIALS.astype({"subject": object})
    rdata.write_rda("trials.rda", {"trials": plain})
    rdata.write_rds("trials.rds", plain)
    for name in "trials.parquet", "trials.csv.gz", "trials.rda", "trials.rds":
        assert_same(rf.read(name), TRIALS)


def test_json_in_every_arrangement():
    for orient in "records", "columns", "index", "split", "table":
        TRIALS.to_json("trials.json", orient=orient)
        assert_same(rf.read("trials.json"), TRIALS)
    TRIALS.to_json("trials.jsonl.gz", orient="records", lines=True)
    assert_same(rf.read("trials.jsonl.gz"), TRIALS)
    nested = [
        {
            "subject": who,
            "about": {"age": 20},
            "trials": rows.drop(columns="subject").to_dict("records"),
        }
        for who, rows in TRIALS.groupby("subject", sort=False)
    ]
    assert_same(rf.read(saved(json.dumps({"people": nested}), "trials.json", "utf-16")), TRIALS)
    inner = [
        row | {"hand_angle": None, "end": {"angle": row["hand_angle"]}}
        for row in TRIALS.to_dict("records")
    ]
    assert_same(
        rf.read(saved(json.dumps(inner), "trials.json"), {"hand_angle": "end.angle"}), TRIALS
    )


def test_an_r_workspace_with_models_formulas_functions_and_summaries():
    """R saved the file from `simulated_workspace.R`."""
    read = rf.read(Path(__file__).with_name("simulated_workspace.RData"))
    assert read["hand_angle"].tolist() == [(n % 7 - 3) / 2 for n in range(1, 25)]
    assert read["subject"].unique().tolist() == ["a", "b"]
    assert read["position_2"].tolist() == list(range(25, 49))


@pytest.mark.parametrize(
    "nan", ["-nan", "nan(ind)", "-nan(ind)", "1.#QNAN", "-1.#IND00", "undefined"]
)
def test_nan_as_other_languages_print_it(nan):
    lost = TRIALS.assign(hand_angle=TRIALS["hand_angle"].mask(TRIALS.index == 7))
    assert_same(rf.read(saved(lost.to_csv(index=False, na_rep=nan))), lost)


def test_a_line_end_written_twice_is_no_lost_trial():
    read = rf.read(
        saved("\r\r\n".join(["hand_angle", *"123", '""', *"567", ""])), set={"rotation": 0}
    )
    assert read["hand_angle"].fillna(0).tolist() == [1, 2, 3, 0, 5, 6, 7]


def test_a_formula_with_no_saved_value():
    TRIALS.to_excel("trials.xlsx", index=False)
    book = openpyxl.load_workbook("trials.xlsx")
    book.active["D9"] = "=D8+1"
    book.save("trials.xlsx")
    with pytest.raises(rf.InputError, match="cell D9: the formula has no saved value"):
        rf.read("trials.xlsx")


def test_thousands_of_other_columns_pass_through():
    others = pd.DataFrame(np.random.default_rng(0).normal(size=(len(TRIALS), 1000))).add_prefix("v")
    table = pd.concat([TRIALS, others.round(2)], axis=1)
    assert_same(rf.read(saved(table.to_csv(index=False))), table)


def cells(*items):
    array = np.empty(len(items), object)
    array[:] = items
    return array


PEOPLE = [rows for _, rows in NUMBERED.groupby("subject")]
BY_INDEX = {"columns": {"subject": "array index"}}
MATLAB = {
    "vectors": ({name: column.to_numpy() for name, column in NUMBERED.items()}, {}),
    "matrix": ({"data": NUMBERED.to_numpy()}, {"header": list(NUMBERED)}),
    "struct of matrices": ({"D": {"hand_angle": HANDS, "rotation": REBOUND}}, BY_INDEX),
    "people in rows": (
        {"hand_angle": HANDS.T, "rotation": REBOUND},
        BY_INDEX | {"transpose": True},
    ),
    "cell of matrices": ({"c": cells(*(p.to_numpy() for p in PEOPLE))}, {"header": list(NUMBERED)}),
    "cells with a header": ({"c": np.array([list(NUMBERED), *NUMBERED.to_numpy()], object)}, {}),
    "trials by columns by people": (
        {"data": np.dstack([p.to_numpy()[:, 1:] for p in PEOPLE])},
        BY_INDEX | {"header": list(NUMBERED)[1:]},
    ),
    "struct for each trial": ({"s": NUMBERED.to_records(index=False)}, {}),
    "struct for each trial, with its path": (
        {"s": cells(*(row | {"path": np.ones(9)} for row in NUMBERED.to_dict("records")))},
        {},
    ),
    "struct for each person": (
        {
            "s": cells(
                *({"subject": i, "runs": p.to_numpy()[:, 1:]} for i, p in enumerate(PEOPLE, 1))
            )
        },
        {"table": "runs", "header": list(NUMBERED)[1:]},
    ),
}


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("layout", MATLAB)
def test_matlab_layouts(layout, installed, monkeypatch):
    monkeypatch.setattr(matlab, "find_spec", lambda _: installed)
    variables, settings = MATLAB[layout]
    savemat("trials.mat", variables, do_compression=True)
    assert_same(rf.read("trials.mat", **settings), NUMBERED)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_tables(version, monkeypatch):
    matio.save_to_mat("trials.mat", {"T": TRIALS.astype({"subject": "string"})}, version=version)
    assert_same(rf.read("trials.mat"), TRIALS)
    monkeypatch.setattr(matlab, "find_spec", lambda _: None)
    with pytest.raises(rf.InputError, match="pip install mat-io"):
        rf.read("trials.mat")


def test_old_matlab_table(monkeypatch):
    properties = {
        "nrows": np.array([[len(TRIALS)]]),
        "varnames": cells(*(np.array([name]) for name in TRIALS)),
        "data": cells(
            cells(*(np.array([who]) for who in TRIALS["subject"])),
            *(TRIALS[[name]].to_numpy() for name in TRIALS.columns[1:]),
        ),
    }
    savemat("trials.mat", {"T": 0})  # no library writes the old form, so its decoding is given
    monkeypatch.setattr(matio, "load_from_mat", lambda _: {"T": MatlabOpaque(properties, "table")})
    assert_same(rf.read("trials.mat"), TRIALS)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"hand_angle": HANDS.T, "rotation": REBOUND}, "transpose = true"),
        ({"hand_angle": HANDS, "rotation": REBOUND}, "'array index' looks like the subject"),
        ({"hand_angle": HANDS[:, 0], "rotation": REBOUND[1:]}, "not columns of one table"),
        ({"c": cells(*[{"a": HANDS, "b": HANDS[1:]}] * 2)}, "several tables: a, b"),
        ({"a": {"x": REBOUND}, "b": {"x": REBOUND}}, "several tables: a, b"),
    ],
)
def test_ambiguous_matlab_files(variables, message):
    savemat("trials.mat", variables)
    with pytest.raises(rf.InputError, match=message):
        rf.read("trials.mat")


def test_openmotor_zip():
    table = TRIALS.assign(
        trial=TRIALS["trial"] - 1,
        group=TRIALS["subject"].map({"p1": "young"}),
        session=0,
        trial_kind="reach",
        fb_mode=np.where(TRIALS["rotation"], "rotated", "veridical"),
        clamp=np.nan,
        aim_report=np.nan,
        cue_elements="light|tone",
        population=np.where(TRIALS["subject"] == "p1", "parkinsons", "healthy"),
        excluded_by_authors=False,
        subject_excluded_by_authors=TRIALS["subject"] == "p3",
    )
    table.loc[40, ["trial_kind", "excluded_by_authors"]] = "missing", True
    table.loc[40, ["fb_mode", "rotation", "hand_angle"]] = np.nan
    table.loc[300, "fb_mode"] = "mirror"
    with zipfile.ZipFile("Study.zip", "w") as archive:
        archive.writestr("Study/README.txt", "Simulated, not real.\nIt has, as here, commas.\n")
        archive.writestr("Study/columns.csv", "section,column,type\nMovement,hand_angle,number\n")
        archive.writestr("Study/participants.csv", "person,population\np1,parkinsons\n")
        archive.writestr("Study/Study.csv", table.to_csv(index=False))
    read = rf.read("Study.zip")
    assert read.loc[40, ["trial_kind", "fb_mode", "rotation"]].tolist() == [
        "missing",
        "rotated",
        30,
    ]
    assert read["group"].unique().tolist() == ["young", "none"]
    assert_same(read, table[["subject", "trial", "hand_angle", "cue_elements"]])
    said = " ".join(read.attrs["preparation"])
    assert "fb_mode is mirror on 1 trial" in said
    assert "The authors excluded 1 subject" in said
    kept = rf.read("Study.zip", select={"subject_excluded_by_authors": False})
    assert kept["subject"].nunique() == 2
    assert set(rf.read("Study.zip", select={"population": "parkinsons"})["subject"]) == {"p1"}


@pytest.mark.parametrize(
    "name", ["a.xlsx", "a.mat", "a.rda", "a.parquet", "a.zip", "a.json", "a.pkl"]
)
def test_damaged_and_foreign_files(name):
    with pytest.raises(rf.InputError, match=name):
        rf.read(saved(CLEAN, name))


def test_bombs_are_refused_unopened(monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1_000_000)
    zeros = b"0,0\n" * 1_000_000
    for name in "bomb.zip", "bomb.xlsx":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("trials.csv", zeros)
    for name in "bomb.csv.gz", "bomb.rda":
        with gzip.open(name, "wb") as file:
            file.write(zeros)
    savemat("bomb.mat", {"c": cells(np.zeros(1_000_000), 1)}, do_compression=True)
    for name in "bomb.zip", "bomb.xlsx", "bomb.csv.gz", "bomb.rda", "bomb.mat":
        with pytest.raises(rf.InputError, match="unpacks to more than the limit"):
            rf.read(name)


def test_oversized_input(monkeypatch):
    with pytest.raises(rf.InputError, match="limit of 1 MB"):
        rf.read(saved("#" * 1_000_001, "study.toml"))
    with pytest.raises(rf.InputError, match="limit of 20,000 columns"):
        rf.read(saved("1," * 30_000))
    monkeypatch.setattr(limits, "ROWS", 300)
    with pytest.raises(rf.InputError, match="limit of 300 rows"):
        rf.read(saved(CLEAN))


@pytest.mark.parametrize("separator", ",;")
def test_a_header_below_a_long_preamble(separator):
    text = "a note\n" * 150 + TRIALS.to_csv(index=False, sep=separator)
    assert_same(rf.read(saved(text), header=151), TRIALS)


def test_very_long_lines_and_cells():
    """Python's csv module stops at 131,072 characters a cell, which a trajectory can pass."""
    lab = TRIALS.assign(path=np.where(TRIALS.index == 1, "1 2, " * 30_000, ""))
    assert_same(rf.read(saved(lab.to_csv(index=False))), TRIALS)


def test_an_unnamed_column_beside_people_who_are_numbered():
    name = saved(wide(NUMBERED).assign(rotation=REBOUND).to_csv())
    with pytest.raises(rf.InputError, match="'column 1' only counts the rows"):
        rf.read(name, {"hand_angle": "*"})
    assert_same(rf.read(name, {"hand_angle": "*"}, ignore="column 1"), NUMBERED)


def test_a_file_name_may_give_a_reliability():
    for level in "high", "low":
        saved(f"subject,cue_visual,report_visual\n{level},0,1.5\n", f"{level}.csv")
    read = rf.read("{reliability_visual}.csv")
    assert list(read["reliability_visual"]) == ["high", "low"]
