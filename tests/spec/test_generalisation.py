import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal
from studies import CORE, TYPICAL, random_study, simulated

import reafference as rf

TARGETS = [0, 40, 300]


def widths(model, kinematic, dynamic=None):
    if model == "bayesian":
        return {"kinematic_width": kinematic, "dynamic_width": dynamic or kinematic}
    return {"width": kinematic}


@pytest.mark.parametrize("model", CORE)
def test_an_infinite_width_is_pooling(model):
    table, params = random_study(model, seed=2, rows=80)
    table["target_angle"] = np.where(table["trial_kind"] == "reach", np.resize(TARGETS, 80), np.nan)
    wide = rf.loglik(model, table, params | widths(model, 1e9), targets="generalise")
    assert wide.item() == pytest.approx(
        rf.loglik(model, table, params, targets="pooled").item(), abs=1e-6
    )


def test_an_error_teaches_by_a_gaussian_of_the_wrapped_separation():
    tests = [359, 1, 30, 299, 179]
    plan = rf.schedule(
        rf.block(1, rotation=20, targets=[359]), rf.block(5, feedback=False, targets=tests)
    )
    params = {"retention": 1, "learning": 0.5, "bias": 0, "width": 30}
    hand = rf.simulate("one-state", plan, params, targets="generalise", noise=False)["hand_angle"]
    assert_allclose(
        hand[1:], -10 * np.exp(-(np.array([0, 2, 31, 60, 180]) ** 2) / 1800), atol=1e-12
    )


def test_the_bayesian_learner_matches_a_dense_gaussian():
    p = TYPICAL["bayesian"] | widths("bayesian", 70, 20)
    plan = rf.schedule(
        rf.block(20, rotation=30),
        rf.block(7, feedback=False),
        rf.block(12, force=9),
        targets=TARGETS,
    )
    trials = rf.simulate("bayesian", plan, p, targets="generalise")

    points = np.exp(1j * np.radians(TARGETS))
    chords = np.degrees(np.abs(points - points[:, None]))
    drifts = [("visual", 70), ("proprio", 70), ("motor", 20)]
    Q = block_diag(
        *(p[f"{k}_drift_sd"] ** 2 * np.exp(-(chords**2) / (2 * w**2)) for k, w in drifts)
    )
    R, a = np.diag([p["visual_sd"], p["proprio_sd"]]) ** 2 + p["motor_sd"] ** 2, p["retention"]

    def update(P, target, used):
        H = np.zeros((2, 9))
        H[0, [target, 6 + target]] = H[1, [3 + target, 6 + target]] = 1
        K = P @ H[used].T @ np.linalg.inv(H[used] @ P @ H[used].T + R[np.ix_(used, used)])
        return H[used], K, a**2 * (P - K @ H[used] @ P) + Q

    P, basis = Q, np.eye(1 + 3 * len(trials))
    for visit in range(3000):  # a lifetime of practice, step by step
        P = update(P, visit % 3, [0, 1])[2]
    r, hands = np.zeros((9, len(basis))), []
    for t, row in enumerate(trials.fillna({"rotation": 0}).itertuples()):
        target, (motor, visual, felt) = t % 3, basis[1 + 3 * t :][:3]
        moved = row.force * basis[0] + p["motor_sd"] * motor
        z = np.array(
            [
                moved + row.rotation * basis[0] + p["visual_sd"] * visual,
                moved + p["proprio_sd"] * felt,
            ]
        )
        hands.append(moved - r[target] - r[6 + target] + p["bias"] * basis[0])
        used = [1] if row.fb_mode == "none" else [0, 1]
        H, K, P = update(P, target, used)
        r = a * (r + K @ (z[used] - H @ r))
    hands = np.array(hands)
    expected = multivariate_normal(hands[:, 0], hands[:, 1:] @ hands[:, 1:].T).logpdf(
        trials["hand_angle"]
    )
    assert rf.loglik("bayesian", trials, p, targets="generalise").item() == pytest.approx(
        expected, abs=1e-7
    )


def train_and_test(**perturbation):
    around = [0, 25, 60, 120]
    bouts = [rf.block(12, targets=[0], **perturbation), rf.block(4, feedback=False, targets=around)]
    return rf.schedule(rf.block(24, targets=around), *bouts * 20)


@pytest.mark.parametrize(
    ("wide", "narrow", "order"), [("rv", "ru", (80, 15)), ("ru", "rv", (15, 80))]
)
def test_kinematic_and_dynamic_learning_spread_by_their_own_widths(wide, narrow, order):
    plan = rf.schedule(rf.block(4, targets=[0, 60]), rf.block(40, rotation=30, targets=[0]))
    params = TYPICAL["bayesian"] | widths("bayesian", *order)
    states = rf.states("bayesian", plan, params, targets="generalise")
    last = states[states["trial"] == 44].pivot(index="at", columns="state", values="mean")
    carried = last.loc[60] / last.loc[0]
    assert carried[wide] > carried[narrow] + 0.2


def test_the_width_is_recovered_and_beats_both_extremes(tmp_path):
    trials = rf.simulate(
        "one-state",
        train_and_test(rotation=30),
        TYPICAL["one-state"] | {"width": 40},
        subjects=3,
        targets="generalise",
    )
    fits = [
        rf.fit("one-state", trials, targets=how, jobs=1)
        for how in ("generalise", "pooled", "separate")
    ]
    assert_allclose(fits[0].table["width"], 40, rtol=0.15)
    assert rf.compare(fits).index[0] == "one-state (generalise)"

    rf.write(fits[0], tmp_path)
    stored = rf.load(tmp_path / "result.json").fits[0]
    assert stored.targets == "generalise"
    assert stored.predict().equals(fits[0].predict())
    aftereffects = rf.figure(stored, "generalisation").axes[0].lines[0]
    assert list(aftereffects.get_xdata()) == [-120, -60, -25, 0]
    assert (np.diff(aftereffects.get_ydata()) > 0).all()


def test_it_needs_targets_and_not_too_many():
    with pytest.raises(rf.InputError, match="needs a target_angle"):
        rf.fit("one-state", simulated("one-state"), targets="generalise")
    with pytest.raises(rf.InputError, match="288 targets are over the limit"):
        rf.fit(
            "one-state",
            simulated("one-state").assign(target_angle=range(288)),
            targets="generalise",
        )
