"""A table meets the same guards whichever function it enters by."""

import numpy as np
import pandas as pd
import pytest
from lab import experiment

import reafference as rf
from reafference.trials.reading import admission

TRUTH = experiment(4)
VALUES = {"retention": 0.97, "learning": 0.15, "state_sd": 0.4, "motor_sd": 2.5, "bias": 0}
KEPT = (np.random.default_rng(0).random(len(TRUTH)) > 0.15) | TRUTH["trial"].isin([1, 160])
ENTRANCES = {
    "fit": lambda table: rf.fit("one-state", table, jobs=1),
    "loglik": lambda table: rf.loglik("one-state", table, VALUES),
    "likelihood": lambda table: rf.likelihood("one-state", table),
    "predict": lambda table: rf.predict("one-state", table, VALUES),
    "states": lambda table: rf.states("one-state", table, VALUES),
    "particles": lambda table: rf.particle_loglik("one-state", table, VALUES),
    "simulate": lambda table: rf.simulate("one-state", table, VALUES),
    "contrast": lambda table: rf.contrast("one-state", table, "learning"),
    "analyse": lambda table: rf.analyse(table, "one-state"),
    "recover": lambda table: rf.recover("one-state", table, VALUES),
    "cycle means": rf.cycle_means,
}


def loglik(table, model="one-state", **values):
    return rf.loglik(model, table, VALUES | values).tolist()


@pytest.mark.parametrize("enter", ENTRANCES.values(), ids=ENTRANCES)
def test_every_function_stops_at_a_table_that_was_spoiled_after_reading(enter):
    table = rf.read(TRUTH)
    table["hand_angle"] *= -1
    with pytest.raises(rf.InputError, match="sign is probably reversed"):
        enter(table)


def test_deleted_rows_are_restored_but_not_predicted():
    expected = loglik(TRUTH.assign(hand_angle=TRUTH["hand_angle"].where(KEPT)))
    for table in TRUTH[KEPT], rf.read(TRUTH, outliers="keep")[KEPT]:
        assert loglik(table) == pytest.approx(expected)
        predicted = rf.predict("one-state", table, VALUES)
        pd.testing.assert_series_equal(
            predicted["observed"], table["hand_angle"], check_names=False
        )
    assert "Restored" in rf.fit("one-state", TRUTH[KEPT], jobs=1).trials.attrs["preparation"][0]


def test_a_filter_that_leaves_no_trace_of_the_other_trials_stops():
    table = rf.read(TRUTH)
    for rows, message in (
        (table["trial"] % 8 == 1, "are absent"),
        (table["trial"] > 60, "starts at"),
    ):
        with pytest.raises(rf.InputError, match=message):
            loglik(table[rows])
    assert len(loglik(table[table["trial"] > 20])) == 4


def test_settings_stay_with_a_table():
    table = rf.read(TRUTH, gaps="ignore", outliers="keep")[KEPT]
    assert loglik(table) == pytest.approx(loglik(TRUTH[KEPT].drop(columns="trial")))


@pytest.mark.parametrize(
    "table",
    [
        TRUTH.assign(hand_angle=TRUTH["hand_angle"] % 360),
        TRUTH.set_index(["subject", "trial"]),
        TRUTH.set_index("subject", drop=False),
        TRUTH.rename(columns=str.upper),
        TRUTH.rename(columns={"subject": "participant"}),
        TRUTH.assign(path=[[1, 2]] * len(TRUTH)),
    ],
)
def test_other_forms_of_one_table(table):
    before = table.copy()
    for _ in "first", "second":
        assert loglik(table) == pytest.approx(loglik(TRUTH))
    pd.testing.assert_frame_equal(table, before)
    assert len(rf.predict("one-state", table, VALUES)) == len(table)


def test_outliers_are_screened_by_reading_alone():
    table = TRUTH.assign(hand_angle=TRUTH["hand_angle"].mask(TRUTH.index == 9, 170))
    assert loglik(table)[0] < loglik(rf.read(table))[0] - 100


def test_probes_that_were_filtered_out_are_not_lost_reaches():
    schedule = rf.schedule(
        rf.block(16, probe_every=4), rf.probes(5), rf.block(48, rotation=30, probe_every=8)
    )
    table = rf.simulate("mle", schedule, rf.preset("mle", "poster") | {"report_sd": 1}, subjects=3)
    reaches = table[table["trial_kind"] == "reach"]
    assert loglik(reaches) == pytest.approx(loglik(table))
    assert len(admission.admit(reaches.drop(index=reaches.index[30]))) == len(reaches)


def test_a_table_is_guarded_once_until_it_changes(monkeypatch):
    calls, take_in = [], admission.take_in
    monkeypatch.setattr(admission, "take_in", lambda *given: calls.append(take_in(*given)))
    table = experiment(2, seed=77)
    for each in rf.read(table), rf.simulate("one-state", rf.read(table), VALUES), table, table:
        loglik(each)
    assert len(calls) == 1
    table.loc[5, "hand_angle"] = -999
    with pytest.raises(rf.InputError, match=r"row 5.*looks like a code.*rf\.read"):
        loglik(table)


def test_a_target_that_jumps_stops_a_model_that_does_not_read_it():
    jumps = TRUTH.assign(target_jump=-TRUTH["rotation"], rotation=0, fb_mode="veridical")
    for table in jumps, jumps.rename(columns={"target_jump": "tgtJump"}):
        with pytest.raises(rf.InputError, match=r"row 24.*jumped by '-30'.*one-state cannot"):
            loglik(rf.read(table))
    parameters = {
        k: rf.MODELS["one-state"].parameters[k] for k in ("retention", "learning", "state_sd")
    }

    @rf.learner("final target", states={"x": rf.State("adaptation")}, parameters=parameters)
    def final_target(state, p, trial, noise):
        error = trial.reach(state.x)[1] - trial.target_jump
        return {"x": p.retention * state.x - p.learning * error + noise(p.state_sd)}

    assert loglik(jumps, final_target) == pytest.approx(loglik(TRUTH))
    assert loglik(TRUTH.assign(target_jump=0)) == pytest.approx(loglik(TRUTH))


def test_other_changes_stop_a_model_or_are_noted():
    with pytest.raises(rf.InputError, match="the hand that moves changes to 'left'"):
        loglik(TRUTH.assign(hand_used=np.where(TRUTH["trial"] > 90, "left", "right")))
    read = rf.read(TRUTH.assign(fb_delay_ms=(TRUTH["trial"] > 90) * 500))
    assert "fb_delay_ms changed within people" in read.attrs["preparation"][-1]


@pytest.mark.parametrize("name", ["hand_angle_fb", "cursor_error"])
def test_people_learn_from_the_cursor_that_they_saw(name):
    """With no state noise the likelihood is a plain recursion."""
    one = TRUTH[:160].copy()
    endpoint = 0.8 * one["hand_angle"] + np.random.default_rng(0).normal(0, 2, 160)
    cursor = endpoint + one["rotation"]
    one[name] = endpoint if name == "hand_angle_fb" else cursor
    one.loc[[30, 31], "hand_angle"] = np.nan
    state, expected = 0, 0
    for hand, seen in zip(one["hand_angle"], cursor, strict=True):
        expected -= np.nan_to_num(
            ((hand - state) / 2.5) ** 2 / 2 + np.log(2.5 * np.sqrt(2 * np.pi))
        )
        state = 0.97 * state - 0.15 * seen
    assert loglik(one, state_sd=0) == pytest.approx([expected])
    with pytest.raises(rf.InputError, match="no longer goes with hand_angle"):
        loglik(rf.read(one).assign(hand_angle=-one["hand_angle"], rotation=-one["rotation"]))
    simulated = rf.simulate("one-state", one, VALUES)
    assert loglik(simulated) == pytest.approx(loglik(simulated[TRUTH.columns]))


@pytest.mark.parametrize("change", [np.round, np.abs, np.negative, lambda degrees: 7 * degrees])
def test_a_cursor_error_that_adds_nothing_is_not_used(change):
    cursor = TRUTH["hand_angle"] + TRUTH["rotation"]
    values = cursor.round(1) if change is np.round else change(cursor)
    assert loglik(TRUTH.assign(cursor_error=values)) == pytest.approx(loglik(TRUTH))
