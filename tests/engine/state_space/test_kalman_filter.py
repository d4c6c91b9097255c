import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Dense, statsmodels_loglik
from scipy.stats import norm
from studies import CORE, TYPICAL, random_study, rebound, simulated

import reafference as rf

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("model", CORE)
def test_matches_the_reference_values(model, shared):
    reference = json.loads((shared / "reference/awkward_loglik.json").read_text())[model]
    trials = rf.read(shared / "reference/awkward_study.csv", outliers="keep")
    values = rf.loglik(model, trials, reference["parameters"])
    assert values.to_dict() == pytest.approx(reference["loglik"], abs=1e-6)


@pytest.mark.parametrize("model", CORE)
@given(seed=seeds)
def test_matches_a_dense_gaussian(model, seed):
    table, params = random_study(model, seed)
    expected = Dense(model, table, params).loglik()
    assert rf.loglik(model, table, params).item() == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("model", CORE)
@given(seed=seeds)
def test_matches_statsmodels_on_long_schedules(model, seed):
    table, params = random_study(model, seed, rows=700)
    expected = statsmodels_loglik(model, table, params)
    assert rf.loglik(model, table, params).item() == pytest.approx(expected, abs=1e-7)


def test_constants_are_included():
    trials = simulated("one-state")
    idle = {"retention": 0.5, "learning": 0, "state_sd": 0, "motor_sd": 7, "bias": 2}
    expected = norm(2, 7).logpdf(trials["hand_angle"]).sum()
    assert rf.loglik("one-state", trials, idle).item() == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_long_sessions_neither_overflow_nor_underflow(unit):
    trials = simulated("one-state", rf.schedule(rf.block(20_000, rotation=30)))
    scaled = trials.assign(hand_angle=trials["hand_angle"] * unit, rotation=30 * unit)
    scaled = rf.read(scaled, unit="any", outliers="keep")
    params = TYPICAL["one-state"]
    sized = params | {name: params[name] * unit for name in ("state_sd", "motor_sd", "bias")}
    expected = rf.loglik("one-state", trials, params).item() - 20_000 * np.log(unit)
    assert rf.loglik("one-state", scaled, sized).item() == pytest.approx(expected, rel=1e-11)


def test_a_lost_reach_is_neither_a_zero_nor_a_dropped_row():
    trials, params = simulated("two-state"), TYPICAL["two-state"]
    lost = trials.assign(hand_angle=trials["hand_angle"].mask(trials.index == 66))
    dense = Dense("two-state", lost.assign(force=0, break_before=False), params | {"force_gain": 1})
    value = rf.loglik("two-state", lost, params).item()
    assert value == pytest.approx(dense.loglik(), abs=1e-8)
    for wrong in trials.drop(index=66, columns="trial"), lost.fillna({"hand_angle": 0}):
        assert abs(rf.loglik("two-state", wrong, params).item() - value) > 0.1


def test_no_feedback_a_zero_clamp_a_channel_and_a_break_all_differ():
    trials = simulated("bayesian").assign(clamp=0.0, break_before=False)
    params, middle = TYPICAL["bayesian"] | {"break_trials": 10}, trials.index == 100
    versions = [
        trials.assign(fb_mode=trials["fb_mode"].mask(middle, mode))
        for mode in ("none", "clamped", "channel")
    ]
    versions += [trials.assign(break_before=middle), trials]
    versions = [table.assign(hand_angle=table["hand_angle"].mask(middle)) for table in versions]
    values = [rf.loglik("bayesian", table, params).item() for table in versions]
    assert np.diff(np.sort(values)).min() > 1e-4


@pytest.mark.parametrize("nonsense", [np.nan, 1e9, np.inf, "lost"])
def test_nonsense_in_a_masked_response_changes_nothing(nonsense):
    trials, params = simulated("two-state"), TYPICAL["two-state"]
    masked = trials.index % 7 == 0
    expected = rf.loglik(
        "two-state", trials.assign(hand_angle=trials["hand_angle"].mask(masked)), params
    )
    spoiled = trials["hand_angle"].astype(object).mask(masked, nonsense)
    table = trials.assign(hand_angle=spoiled, excluded_by_authors=masked)
    assert rf.loglik("two-state", table, params).item() == expected.item()


def test_narrow_number_types_give_the_float64_result():
    trials = simulated("two-state", rf.schedule(rf.block(20), rf.block(60, rotation=30)))
    trials["hand_angle"] = (trials["hand_angle"] * 4).round() / 4
    narrow = trials.astype({"hand_angle": "float32", "rotation": "uint8", "trial": "uint16"})
    negative_zero = trials.assign(rotation=trials["rotation"].replace(0, -0.0))
    values = [
        rf.loglik("two-state", t, TYPICAL["two-state"]).item()
        for t in (trials, narrow, negative_zero)
    ]
    assert len(set(values)) == 1


def test_a_missing_rotation_names_the_subject_row_and_column():
    trials = simulated("one-state", subjects=2)
    trials.loc[400, "rotation"] = np.nan
    with pytest.raises(rf.InputError, match=r"row 400 \(subject 2\), column 'rotation'"):
        rf.loglik("one-state", trials, TYPICAL["one-state"])


def test_each_subject_can_have_their_own_parameters():
    trials = simulated("one-state", subjects=2)
    first, second = TYPICAL["one-state"], TYPICAL["one-state"] | {"learning": 0.4}
    values = rf.loglik("one-state", trials, pd.DataFrame([second, first], index=[2, 1]))
    assert values[1] == rf.loglik("one-state", trials, first)[1]
    assert values[2] == rf.loglik("one-state", trials, second)[2]


def test_a_grid_of_parameters_matches_single_calls():
    trials, params = simulated("two-state", subjects=2), TYPICAL["two-state"]
    rates, sds = np.linspace(0.1, 0.5, 7), np.linspace(1, 5, 5)
    grid = rf.likelihood("two-state", trials)(
        **params | {"fast_learning": rates[:, None], "motor_sd": sds}
    )
    for i, j in (0, 0), (3, 1), (6, 4):
        one = rf.loglik(
            "two-state", trials, params | {"fast_learning": rates[i], "motor_sd": sds[j]}
        )
        assert grid[i, j] == pytest.approx(one.sum(), abs=1e-9)


def test_only_parameters_that_matter_must_be_given():
    params = {k: v for k, v in TYPICAL["mle"].items() if k not in ("overnight", "report_sd")}
    assert np.isfinite(rf.loglik("mle", simulated("mle"), params).item())
    with pytest.raises(rf.InputError, match="needs a value for: report_sd"):
        rf.loglik("mle", simulated("mle", rebound(probe_every=8)), params)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"retension": 0.9}, "Did you mean 'retention'"),
        ({"motor_sd": -1}, "motor_sd must be a finite number from 0"),
        ({"learning": "fast"}, "learning must be a number"),
    ],
)
def test_bad_parameters_are_explained(change, message):
    with pytest.raises(rf.InputError, match=message):
        rf.loglik("one-state", simulated("one-state"), TYPICAL["one-state"] | change)


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [
        ("fb_mode", "veridical", "mirror"),
        ("trial_kind", "reach", "other"),
        ("instr_strategy", "unspecified", "remove"),
        ("instr_strategy", "allowed", "forbidden"),
    ],
)
def test_what_a_model_cannot_represent_is_refused(column, before, after):
    trials = simulated("one-state", rf.schedule(rf.block(20)))
    trials[column] = [before] * 10 + [after] * 10
    with pytest.raises(rf.InputError, match=f"subject 1, trial 11, column '{column}'.*'{after}'"):
        rf.loglik("one-state", trials, TYPICAL["one-state"])


def test_named_sessions_whose_numbers_restart_need_a_known_order():
    plan = rf.schedule(rf.block(30, rotation=30), rf.night(), rf.block(30))
    trials, params = simulated("one-state", plan), TYPICAL["one-state"]
    expected = rf.loglik("one-state", trials, params).item()
    named = trials.assign(session=["pre"] * 30 + ["post"] * 30, trial=[*range(30)] * 2)
    assert rf.loglik("one-state", named, params).item() == expected
    with pytest.raises(rf.InputError, match="order of the sessions is unknown"):
        rf.loglik("one-state", named.sample(frac=1, random_state=0), params)
    named["session"] = pd.Categorical(named["session"], ["pre", "post"], ordered=True)
    assert rf.loglik("one-state", named[::-1], params).item() == expected
