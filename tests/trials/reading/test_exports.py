"""Simulated studies, saved in the manner of the programs that labs run experiments with.

Each is read with no more than its hand and its rotation named. It must come out right, or stop; and
if it stops, the settings in `then` must make it come out right.
"""

import json
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from lab import assert_same_experience, experiment
from scipy.io import savemat

import reafference as rf

EXPORTS = []
TARGETS = [45, 135, 225, 315]


class Export(NamedTuple):
    truth: pd.DataFrame
    file: str
    hand: object
    rotation: object
    then: dict | None = None
    given: dict | None = None


def export(function):
    EXPORTS.append(function)
    return function


def people(table):
    return table.groupby("subject")


def times(count):
    return np.random.default_rng(count).gamma(9, 0.04, count).round(4)


def no_feedback(column, value):
    return {"rule": [{"where": {column: value}, "set": {"fb_mode": "none"}}]}


def with_screens(rows, screens):
    """Put a row before each of these places."""
    places = pd.DataFrame(list(screens.values()), index=np.array(list(screens)) - 0.5)
    both = pd.concat([rows.reset_index(drop=True), places])
    return both.sort_index(kind="stable").reset_index(drop=True)


@export
def psychopy_with_a_loop_for_each_phase():
    truth = experiment()
    for who, t in people(truth):
        loop = np.searchsorted([24, 120], t["trial"] - 1, "right")
        rows = pd.DataFrame(
            {"rot_deg": t["rotation"], "reachErr": t["hand_angle"], "mouse.time": times(160)}
        )
        for k, name in enumerate(["aligned", "turned", "after"]):
            rows[f"{name}Loop.thisN"] = pd.Series(np.cumsum(loop == k) - 1.0, t.index).where(
                loop == k
            )
        keys = {"ready_key.keys": "space", "ready_key.rt": 2.5 + who}
        rows = with_screens(rows, dict.fromkeys([0, 24, 120, 160], keys))
        rows.assign(
            participant=f"{who:03}", date=f"2025-03-0{who}_10h15.02.117", frameRate=59.9
        ).to_csv(f"{who:03}_vmr_2025-03-0{who}.csv", index=False)
    return Export(truth, "*_vmr_*.csv", "reachErr", "rot_deg")


@export
def psychopy_in_dutch_with_a_file_for_each_day():
    truth = experiment(days=2)
    for (who, day), t in truth.groupby(["subject", "session"]):
        rows = pd.DataFrame({"draai": t["rotation"], "afwijking": t["hand_angle"]})
        rows["reeks.thisN"], rows["reeks.thisIndex"] = (
            range(80),
            np.random.default_rng(who).permutation(80),
        )
        rows.assign(proefpersoon=who, date=f"2025-05-1{day}_09h0{who}.11.500").to_csv(
            f"{who}_2025-05-1{day}.csv", index=False, sep=";", decimal=","
        )
    return Export(truth, "*_2025*.csv", "afwijking", "draai")


@export
def psychopy_with_cursor_opacity():
    truth = experiment(unseen="block")
    pd.DataFrame(
        {
            "koehenkilo": "KH" + truth["subject"].astype(str),
            "kierto": truth["rotation"],
            "kulma": truth["hand_angle"],
            "opacity": (truth["fb_mode"] != "none") * 1,
            "trials.thisN": truth["trial"] - 1,
        }
    ).to_csv("all.csv", index=False)
    then = {"columns": {"subject": "koehenkilo"}} | no_feedback("opacity", 0)
    return Export(truth, "all.csv", "kulma", "kierto", then)


@export
def psychopy_with_an_aborted_run_and_a_second_download():
    truth = experiment()
    for who, t in people(truth):
        rows = pd.DataFrame(
            {"perturb": t["rotation"], "theta_pv": t["hand_angle"], "participant": who}
        )
        rows.to_csv(f"p{who}_reach.csv", index=False)
    Path("p2_reach - Kopie.csv").write_bytes(Path("p2_reach.csv").read_bytes())
    Path("p7_reach.csv").write_text("")
    Path("p8_reach.csv").write_text("welcome.started,participant\n0.02,8\n")
    return Export(truth, "p*.csv", "theta_pv", "perturb")


def jspsych(t, who, slow=()):
    rows = [{"trial_type": "preload"}, {"trial_type": "instructions", "rt": 8000 + who}]
    for trial in t.itertuples():
        if trial.trial in (25, 121):
            rows.append({"trial_type": "html-button-response", "response": 0, "rt": 3100})
        rows.append({"trial_type": "html-keyboard-response", "stimulus": "+", "rt": None})
        reach = {
            "trial_type": "canvas-reach",
            "offset": trial.rotation,
            "endAngle": trial.hand_angle,
        }
        rows.append(reach | {"rt": 300 + trial.Index % 97, "path": [[0, 0], [1, 2]]})
        if trial.trial in slow:
            rows.append({"trial_type": "html-keyboard-response", "stimulus": "Faster!", "rt": None})
    return [row | {"trial_index": i, "time_elapsed": 900 * i + who} for i, row in enumerate(rows)]


@export
def jspsych_json_for_each_person():
    truth = experiment()
    for who, t in people(truth):
        rows = jspsych(t, who, slow=(3 * who, 50 + who))
        Path(f"data-{who}.json").write_text(json.dumps(rows))
    return Export(truth, "data-{subject}.json", "endAngle", "offset")


@export
def jspsych_csv_with_a_run_id():
    truth = experiment()
    rows = [row | {"run_id": 100 + who} for who, t in people(truth) for row in jspsych(t, who)]
    pd.DataFrame(rows).to_csv("runs.csv", index=False)
    return Export(truth, "runs.csv", "endAngle", "offset", {"columns": {"subject": "run_id"}})


@export
def jspsych_through_jatos_with_a_line_for_each_person():
    truth = experiment()
    lines = [
        json.dumps([row | {"PROLIFIC_PID": f"5f3a{who}c9e"} for row in jspsych(t, who)])
        for who, t in people(truth)
    ]
    Path("results.jsonl").write_text("\n".join(lines))
    return Export(truth, "results.jsonl", "endAngle", "offset")


@export
def jspsych_filtered_to_its_reaches():
    truth = experiment()
    rows = pd.DataFrame(
        [row | {"sona": 7000 + who} for who, t in people(truth) for row in jspsych(t, who)]
    )
    rows[rows["trial_type"] == "canvas-reach"].to_csv("reaches.csv", index=False)
    return Export(truth, "reaches.csv", "endAngle", "offset", {"columns": {"subject": "sona"}})


def gorilla(truth, zones=("fixation", "mouse_reach")):
    tables = []
    for who, t in people(truth):
        rows = t.loc[t.index.repeat(len(zones))]
        zone = np.tile(zones, len(t))
        rows = pd.DataFrame(
            {
                "Trial Number": rows["trial"].astype(object),
                "Zone Type": zone,
                "Reaction Time": times(len(rows)) * 1000,
                "Response": rows["hand_angle"].where(zone == "mouse_reach"),
                "Spreadsheet: twist": rows["rotation"],
                "Spreadsheet: dot": np.where(rows["fb_mode"] == "none", "blank.png", "dot.png"),
            }
        )
        ends = {0: {"Trial Number": "BEGIN TASK"}, len(rows): {"Trial Number": "END TASK"}}
        rows = with_screens(rows, ends)
        ids = {"Participant Public ID": f"x{who}q", "Participant Private ID": 880000 + who}
        tables.append(rows.assign(**ids, **{"Participant Browser": ["Edge", "Safari"][who % 2]}))
    table = pd.concat(tables)
    table.insert(0, "Event Index", table.index + 1)
    return table


@export
def gorilla_with_a_row_for_each_zone():
    truth = experiment()
    Path("task.csv").write_text(gorilla(truth).to_csv(index=False) + "END OF FILE\n")
    return Export(truth, "task.csv", "Response", "Spreadsheet: twist")


@export
def gorilla_with_its_trial_number_named():
    truth = experiment()
    table = gorilla(truth, ("content_text", "mouse_reach", "timelimit_screen"))
    Path("task.csv").write_text(table.to_csv(index=False) + "END OF FILE\n")
    given = {"columns": {"trial": "Trial Number"}}
    return Export(truth, "task.csv", "Response", "Spreadsheet: twist", given=given)


@export
def gorilla_workbook_with_a_blank_picture_for_no_feedback():
    truth = experiment(unseen="block")
    gorilla(truth).to_excel("task.xlsx", index=False)
    then = no_feedback("Spreadsheet: dot", "blank.png")
    return Export(truth, "task.xlsx", "Response", "Spreadsheet: twist", then)


@export
def gorilla_sorted_by_reaction_time():
    truth = experiment()
    table = gorilla(truth, ("mouse_reach",)).dropna(subset="Response")
    table.sort_values(["Participant Private ID", "Reaction Time"]).to_csv("task.csv", index=False)
    return Export(truth, "task.csv", "Response", "Spreadsheet: twist")


def uxf(t, who, day=1):
    place = np.arange(len(t))
    return pd.DataFrame(
        {
            "experiment": "vr_reach",
            "ppid": f"vr{who}",
            "session_num": day,
            "trial_num": place + 1,
            "block_num": place // 40 + 1,
            "trial_num_in_block": place % 40 + 1,
            "start_time": np.cumsum(times(len(t)) + 2),
            "gain_angle": t["rotation"].to_numpy(),
            "launch_dir": t["hand_angle"].to_numpy(),
            "sphere_hidden": t["fb_mode"].to_numpy() == "none",
        }
    )


@export
def uxf_folders_for_people_and_sessions():
    truth = experiment(days=2)
    for (who, day), t in truth.groupby(["subject", "session"]):
        Path(f"vr{who}/S00{day}").mkdir(parents=True)
        uxf(t, who, day).to_csv(f"vr{who}/S00{day}/trial_results.csv", index=False)
    return Export(truth, "{subject}/S*/trial_results.csv", "launch_dir", "gain_angle")


@export
def uxf_with_catch_trials():
    truth = experiment(12, unseen="scattered")
    pd.concat(uxf(t, who) for who, t in people(truth)).to_csv("merged.csv", index=False)
    then = {"columns": {"subject": "ppid"}} | no_feedback("sphere_hidden", True)
    return Export(truth, "merged.csv", "launch_dir", "gain_angle", then)


@export
def uxf_with_bad_trials_deleted():
    truth = experiment()
    table = pd.concat([uxf(t, who) for who, t in people(truth)], ignore_index=True)
    bad = (np.random.default_rng(0).random(len(table)) < 0.1) & (truth["trial"] < 160)
    table[~bad].to_csv("cleaned.csv", index=False)
    truth = truth.assign(hand_angle=truth["hand_angle"].mask(bad))
    return Export(
        truth, "cleaned.csv", "launch_dir", "gain_angle", {"columns": {"subject": "ppid"}}
    )


@export
def uxf_zipped_with_a_hand_in_the_room():
    truth = experiment(targets=[-20, 0, 20, 40])
    with zipfile.ZipFile("study.zip", "w") as archive:
        for who, t in people(truth):
            rows = uxf(t, who).assign(goal_azimuth=t["target_angle"].to_numpy())
            rows["launch_dir"] += rows["goal_azimuth"]
            archive.writestr(f"vr{who}/trial_results.csv", rows.to_csv(index=False))
    given = {"table": "{subject}/trial_results.csv"}
    then = {"subtract": {"hand_angle": "goal_azimuth"}}
    return Export(truth, "study.zip", "launch_dir", "gain_angle", then, given)


@export
def matlab_vectors_in_polish():
    truth = experiment(days=2)
    names = {
        "subject": "osoba",
        "session": "pomiar",
        "trial": "nr",
        "rotation": "obrot",
        "hand_angle": "kat",
    }
    savemat("dane.mat", {their: truth[name].to_numpy(float) for name, their in names.items()})
    then = {"columns": {"subject": "osoba", "session": "pomiar"}}
    return Export(truth, "dane.mat", "kat", "obrot", then)


@export
def matlab_file_for_each_phase():
    truth = experiment()
    for who, t in people(truth):
        for name, rows in {"null": t[:24], "exposure": t[24:120], "decay": t[120:]}.items():
            fields = {
                "k": np.arange(len(rows)) + 1,
                "vmr": rows["rotation"],
                "err": rows["hand_angle"],
            }
            savemat(f"S{who}_{name}.mat", {"D": {k: np.asarray(v) for k, v in fields.items()}})
    then = {"file": "S{subject}_{phase}.mat", "order": {"phase": ["null", "exposure", "decay"]}}
    return Export(truth, "S{subject}_*.mat", "err", "vmr", then)


@export
def matlab_cell_array_with_blocks_and_ages():
    truth = experiment()
    table = pd.DataFrame(
        {
            "Initials": np.repeat(["AB", "CD", "EF", "GH", "IJ", "KL"], 160),
            "Yrs": np.repeat([21, 24, 21, 30, 19, 24], 160),
            "Serie": (truth["trial"] - 1) // 20 + 1,
            "Trial": (truth["trial"] - 1) % 20 + 1,
            "Shift": truth["rotation"],
            "IDE": truth["hand_angle"],
        }
    )
    savemat("raw.mat", {"raw": np.array([list(table), *table.to_numpy().tolist()], object)})
    return Export(truth, "raw.mat", "IDE", "Shift", {"columns": {"subject": "Initials"}})


@export
def matlab_fprintf_sorted_by_target_with_no_header():
    truth = experiment(targets=TARGETS)
    truth.loc[[40, 333], "hand_angle"] = np.nan
    rows = truth.sort_values(["subject", "target_angle"])[
        ["subject", "trial", "target_angle", "rotation", "hand_angle"]
    ]
    Path("out.dat").write_text(rows.to_csv(sep="\t", index=False, header=False, na_rep="-1.#IND00"))
    return Export(truth, "out.dat", 5, 4, {"columns": {"subject": 1, "trial": 2}})


@pytest.mark.parametrize("make", EXPORTS, ids=lambda make: make.__name__)
def test_an_export_is_read_rightly_or_stopped(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth, file, hand, rotation, then, given = make()

    def read(*settings):
        columns = {"hand_angle": hand, "rotation": rotation}
        merged = {"file": file}
        for each in filter(None, settings):
            columns |= each.get("columns", {})
            merged |= each
        return rf.read(**merged | {"columns": columns})

    if then:
        # Whatever part of the remedy is given, the rest must be asked for or found.
        parts = [{}, *({"columns": {k: v}} for k, v in list(then.get("columns", {}).items())[:1])]
        for part in parts:
            try:
                table = read(given, part)
            except rf.InputError:
                continue
            assert_same_experience(table, truth)
    assert_same_experience(read(given, then), truth)
