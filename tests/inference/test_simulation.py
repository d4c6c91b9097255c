import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import Dense
from studies import CORE, TYPICAL, noiseless, random_study, rebound, simulated

import reafference as rf


@pytest.mark.parametrize("model", CORE)
def test_simulated_moments_match_a_dense_gaussian(model):
    table, params = random_study(model, seed=3, rows=30)
    dense, people = Dense(model, table, params), 4000
    trials = rf.simulate(model, table, params, subjects=people, seed=1)
    responses = trials.filter(regex="hand_|_report|compensation").sum(axis=1)
    draws = responses.to_numpy().reshape(people, -1)[:, dense.rows]
    whitened = np.linalg.solve(np.linalg.cholesky(dense.covariance), (draws - dense.mean).T)
    assert_allclose(whitened.mean(1), 0, atol=4.5 / people**0.5)
    assert_allclose(np.cov(whitened), np.eye(len(whitened)), atol=5.5 / people**0.5)


@pytest.mark.parametrize("model", CORE)
def test_the_hand_first_moves_on_the_trial_after_a_perturbed_one(model):
    schedule = rf.schedule(rf.block(5), rf.block(1, rotation=30), rf.block(3))
    hand = noiseless(model, schedule, TYPICAL[model] | {"bias": 0})["hand_angle"]
    assert (hand[:6] == 0).all()
    assert hand[6] < -1


def test_a_seed_fixes_the_result_and_more_people_leave_the_first_alone():
    few, many = (simulated("mle", subjects=n, seed=5) for n in (2, 300))
    pd.testing.assert_frame_equal(few, many[: len(few)])
    assert not few.equals(simulated("mle", subjects=2, seed=6))


def test_a_parameter_table_names_the_people():
    quiet = TYPICAL["one-state"] | {"state_sd": 0, "motor_sd": 0, "bias": 0}
    params = pd.DataFrame([quiet, quiet | {"learning": 0}]).assign(subject=["ann", "bo"])
    reach = rf.simulate("one-state", rebound(), params).groupby("subject")["hand_angle"].min()
    assert reach.to_dict() == pytest.approx({"ann": -30 * 0.15 / 0.18, "bo": 0})


def test_old_responses_and_their_masks_are_replaced():
    trials = simulated("mle", rebound(probe_every=8), subjects=2).assign(excluded_by_authors=True)
    again = rf.simulate("one-state", trials, TYPICAL["one-state"])
    assert not {"hand_report", "excluded_by_authors"} & set(again)
    assert (again["simulated"] == "one-state").all()
    assert again["hand_angle"].count() == 2 * 288


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subjects": 0}, "from 1 up"),
        ({"subjects": 10**9}, "over the limit"),
        ({"seed": -1}, "seed"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.simulate("one-state", rebound(), TYPICAL["one-state"], **options)
