"""The rival learners, against plain loops in their papers' own terms, and their signatures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_are
from scipy.stats import multivariate_normal, norm
from studies import TYPICAL, noiseless, rebound

import reafference as rf

NOISE = {"state_sd": 0.7, "motor_sd": 3.0, "bias": 0.5}
REPORTS = {"report_sd": 2.0, "report_bias": -1.0}
PARAMS = {
    "relevance": rf.preset("relevance", "calibrated") | NOISE,
    "memory-of-errors": rf.preset("memory-of-errors", "calibrated") | NOISE | {"memory": 0.08},
    "premo": rf.preset("premo", "calibrated") | NOISE | REPORTS | {"visual_weight": 0.8},
    "pea": rf.preset("pea", "zhang2024") | NOISE | REPORTS | {"carryover": 0.3},
}
SCALES = {"drift_sd": 1.0, "visual_sd": 4.0, "motor_sd": 3.0, "bias": 0.5, "break_trials": 20}
MIXED = rf.schedule(
    rf.block(10, rotation=45, probe_every=4),
    rf.block(6, feedback=False, probe_every=3, proprio_shift=3),
    rf.block(10, clamp=-4, proprio_shift=3),
    rf.block(10, rotation=-5),
)


# Each rule takes the hand and the cursor (None if unseen), and gives the share of x that is kept,
# the change in it, the felt hand, and what a probe would then show.
def relevance(p, memory, hand, cursor):
    C = 1 / p["relevance"] - 1
    b, c = p["learning"] * (1 + C), cursor or 0
    g = np.exp(-(c**2) / (2 * p["error_width"] ** 2))
    return p["retention"], -b * c * g / (g + C), None, None


def memory_of_errors(p, memory, hand, cursor):
    width, e, before = p["error_width"], cursor or 0, memory.get("e", 0)
    unclear = 0.25 * np.hypot(p["motor_sd"], p["state_sd"])

    def phi(e):
        return norm.pdf(np.clip(e / width, -4, 4), np.arange(-4, 5)) / norm.pdf(0)

    w = memory.get("w", np.zeros(9))
    sign = np.tanh(e / unclear) * np.tanh(before / unclear)
    memory.update(e=e, w=w + p["memory"] * sign * phi(before) / np.sum(phi(before) ** 2))
    return p["retention"], -np.clip(p["learning"] + w @ phi(e), 0, 1) * e, None, None


def premo(p, memory, hand, cursor):
    hp, most = p["proprio_weight"] * hand, p["saturation"]
    if cursor is None:
        memory["shift"] *= p["shift_retention"]
    else:
        memory["shift"] = np.clip(p["shift_gain"] * (p["visual_weight"] * cursor - hp), -most, most)
    felt = hp + memory["shift"]
    return 1, -p["learning"] * felt, felt, memory["shift"]


def pea(p, memory, hand, cursor):
    cues = [(0, p["prediction_sd"]), (hand, p["proprio_sd"])]
    if cursor is not None:
        cues.append((cursor, p["visual_sd"] + p["visual_growth"] * abs(cursor)))
    felt = np.average([x for x, _ in cues], weights=[sd**-2 for _, sd in cues])
    again = p["proprio_sd"] ** -2 / sum(sd**-2 for _, sd in cues)
    report = np.average([felt, hand], weights=[1, again])
    return p["retention"], -p["learning"] * felt, report, p["carryover"] * (felt - hand)


def looped(rule, p, trials):
    """With every hand recorded the rule is a known input, and x needs a scalar Kalman filter."""
    x, variance, memory, total, shift = 0.0, 0.0, {}, 0.0, None
    for row in trials.itertuples():
        felt = None
        if row.trial_kind == "reach":
            hand, spread = row.hand_angle - p["bias"], variance + p["motor_sd"] ** 2
            total += norm.logpdf(hand, x, spread**0.5)
            x, variance = x + variance / spread * (hand - x), variance - variance**2 / spread
            cursor = {"none": None, "clamped": row.clamp}.get(row.fb_mode, hand + row.rotation)
            kept, change, felt, shift = rule(p, memory, hand + row.proprio_shift, cursor)
            x, variance = kept * x + change, kept**2 * variance + p["state_sd"] ** 2
        elif row.trial_kind == "proprio_probe" and shift is not None:
            felt = shift + row.proprio_shift
        if felt is not None:
            total += norm.logpdf(row.hand_report, felt + p["report_bias"], p["report_sd"])
    return total


@pytest.mark.parametrize("rule", [relevance, memory_of_errors, premo, pea])
def test_the_likelihood_of_complete_data_is_exact(rule):
    model = rule.__name__.replace("_", "-")
    trials = rf.simulate(model, MIXED, PARAMS[model], subjects=3)
    expected = [looped(rule, PARAMS[model], rows) for _, rows in trials.groupby("subject")]
    rounded = 2e-3 if model == "premo" else 1e-9  # the corners of its clip
    assert_allclose(rf.loglik(model, trials, PARAMS[model]), expected, rtol=0, atol=rounded)


def thirty_timescales(p, trials):
    """The published learner: its noiseless hand, and the likelihood by a second filter over r."""
    tau = np.geomspace(2, 333_333.3, 30)
    A, Q, H = np.diag(1 - 1 / tau), np.diag(1 / tau / np.sum(1 / tau)), np.ones(30)
    Q, Vu, Vv = Q * p["drift_sd"] ** 2, p["motor_sd"] ** 2, p["visual_sd"] ** 2
    P = solve_discrete_are(A, H[:, None], Q, [[Vu + Vv]])
    quiet, r, C, curve, total = np.zeros(30), np.zeros(30), np.zeros((30, 30)), [], 0.0
    for row in trials.itertuples():
        if getattr(row, "break_before", False):
            decay = A ** p["break_trials"]
            quiet, r, C = decay @ quiet, decay @ r, decay @ C @ decay
        K = P @ H / (H @ P @ H + Vu + Vv) * (row.fb_mode != "none")
        P, turn = A @ (P - np.outer(K, H @ P)) @ A + Q, np.nan_to_num(row.rotation)
        curve.append(p["bias"] - quiet.sum())
        quiet = A @ (quiet + K * (turn - quiet.sum()))

        lift = np.vstack([np.eye(30), -H])  # to r and the hand
        mean, joint = lift @ r, lift @ C @ lift.T + np.diag([0] * 30 + [Vu])
        if not np.isnan(row.hand_angle):
            miss, gain = row.hand_angle - p["bias"] - mean[-1], joint[-1] / joint[-1, -1]
            total += norm.logpdf(miss, 0, joint[-1, -1] ** 0.5)
            mean, joint = mean + gain * miss, joint - np.outer(gain, joint[-1])
        step = A @ np.column_stack([np.eye(30), K])
        r, C = step @ mean + A @ K * turn, step @ joint @ step.T + np.outer(A @ K, A @ K) * Vv
    return curve, total


@pytest.mark.parametrize("drift", [0.1, 1, 6])
def test_ten_time_scales_behave_as_the_paper_s_thirty(drift):
    p = SCALES | {"drift_sd": drift}
    schedule = rf.schedule(
        *(rf.block(30), rf.block(600, rotation=30), rf.pause(), rf.block(20, rotation=-30)),
        *(rf.block(100, feedback=False), rf.block(100, rotation=30)),
    )
    trials = rf.simulate("many-timescales", schedule, p)
    trials.loc[::17, "hand_angle"] = np.nan
    curve, loglik = thirty_timescales(p, trials)
    assert_allclose(noiseless("many-timescales", schedule, p)["hand_angle"], curve, atol=0.03)
    assert rf.loglik("many-timescales", trials, p).item() == pytest.approx(loglik, abs=0.05)


def hands(model, params, *blocks):
    trials = rf.simulate(model, rf.schedule(*blocks), params | {"bias": 0}, noise=False)
    return trials["hand_angle"].to_numpy()


def test_many_time_scales_show_rebound_savings_and_faster_learning_after_the_dark():
    def gain(*blocks):
        return -hands("many-timescales", rf.preset("many-timescales", "kording2007"), *blocks)

    up = rf.block(800, rotation=0.35)
    back = (gain(up, rf.block(800, rotation=-0.35))[800:] < 0).argmax()
    undone = up, rf.block(back, rotation=-0.35)
    dark = gain(*undone, rf.block(500, feedback=False))[-500:]
    assert abs(dark[0]) < 0.005
    assert dark.max() > 0.03
    assert gain(*undone, up)[-800:][100] > 1.2 * gain(up)[100]
    assert gain(rf.block(2000, feedback=False), up)[2010] > 1.2 * gain(rf.block(2000), up)[2010]


def test_relevance_makes_the_correction_fall_off_for_large_errors():
    errors = np.array([1, 2, 5, 10, 15, 20, 30, 60])
    p = rf.preset("relevance", "calibrated")
    corrections = np.array([-hands("relevance", p, rf.block(2, clamp=e))[1] for e in errors])
    assert_allclose(corrections[:2], p["learning"] * errors[:2], rtol=0.01)
    assert errors[corrections.argmax()] == 15
    assert corrections[-1] < 0.001 * corrections.max()


def test_a_memory_of_errors_gives_savings_after_washout_and_fades_where_errors_flip():
    p, turn = rf.preset("memory-of-errors", "calibrated"), rf.block(60, rotation=30)

    def relearned(params, *before):
        hand = hands("memory-of-errors", params, *before, rf.block(300), turn)[-60:]
        assert abs(hand[0]) < 0.01
        return -hand[5]

    assert relearned(p, turn) > 1.4 * relearned(p)
    assert relearned(p | {"memory": 0}, turn) == pytest.approx(relearned(p | {"memory": 0}))
    flipping = [rf.block(1, rotation=30 * (-1) ** k) for k in range(6)]
    assert relearned(p, *flipping) < 0.7 * relearned(p)


def test_premo_saturates_where_the_shift_cancels_the_felt_hand():
    p = rf.preset("premo", "calibrated")
    runs = [hands("premo", p, rf.block(400, clamp=size)) for size in (2, 15, 30, 90)]
    limit = p["saturation"] / p["proprio_weight"]  # sat (1 + Vp / Vu)
    assert_allclose([-run[-1] for run in runs[1:]], [limit] * 3, rtol=1e-4)
    assert_allclose(runs[1], runs[3], atol=1e-3)
    assert -runs[0][-1] < limit / 2


@pytest.mark.parametrize("clamp", [2, 4, 8, 16, 32, 64, 95])
def test_pea_s_preset_agrees_with_the_fit_in_its_authors_notebook(clamp):
    preset = rf.preset("pea", "zhang2024")
    refit = {"retention": 0.971, "learning": 0.194, "proprio_sd": 4.729, "prediction_sd": 2.132}
    refit |= {"visual_sd": 0.653, "visual_growth": 0.129}
    ours, theirs = (hands("pea", p, rf.block(80, clamp=clamp)) for p in (preset, preset | refit))
    assert_allclose(ours, theirs, atol=0.5)


def test_pea_s_report_crosses_to_the_hand_s_side_of_the_target():
    """As in Figure 4A of Zhang et al. (2024). The felt hand itself stays on the cursor's side."""
    clamp = rf.schedule(rf.block(80, clamp=30))
    trials = rf.simulate("pea", clamp, rf.preset("pea", "zhang2024"), noise=False)
    assert trials["hand_report"].iloc[0] > 0 > trials["hand_report"].iloc[-1]


def test_a_fit_of_premo_frees_the_saturation_however_small_the_errors():
    schedule = rf.schedule(rf.block(200, clamp=3.5))
    trials = rf.simulate("premo", schedule, PARAMS["premo"] | {"motor_sd": 1})
    assert {"saturation", "shift_gain"} <= set(rf.fit("premo", trials).estimates)


def test_pea_is_recovered_alike_in_any_unit_and_its_reaches_alone_can_be_simulated():
    blocks = [rf.block(60, clamp=size, probe_every=4) for size in (2, -8, 30, -70, 15)]
    trials = rf.simulate("pea", rf.schedule(*blocks), PARAMS["pea"] | {"state_sd": 0.2})
    fit = rf.fit("pea", trials).table.iloc[0]
    for name in "learning", "proprio_sd", "visual_growth", "carryover":
        assert fit[name] == pytest.approx(PARAMS["pea"][name], rel=0.25)
    assert "prediction_sd" not in fit

    small = trials.assign(**{k: trials[k] / 50 for k in ("clamp", "hand_angle", "hand_report")})
    scaled = rf.fit("pea", small).table.iloc[0]
    assert scaled["loglik"] == pytest.approx(fit["loglik"] + fit["n"] * np.log(50), abs=0.01)
    reaches = rf.fit("pea", trials, responses="hand_angle").table
    assert rf.simulate("pea", rf.schedule(rf.block(3)), reaches)["hand_report"].notna().all()


def test_aim_reports_read_the_fast_state_with_or_without_a_reach():
    p = TYPICAL["two-state"] | {"aim_sd": 2, "aim_bias": 1}
    schedule = rf.schedule(rf.block(12, clamp=10))
    schedule.loc[[4, 9], "trial_kind"] = "aim_report_only"
    trials = rf.simulate("two-state-aim", schedule, p)
    reach = (trials["trial_kind"] == "reach").to_numpy()
    assert trials["hand_angle"].notna().tolist() == reach.tolist()

    # In a clamp each state is an AR(1) process with a constant input, stepped by reaches only.
    t = reach.cumsum() - reach

    def moments(a, b):
        shared = (1 - a ** (2 * np.minimum.outer(t, t))) / (1 - a**2)
        return -10 * b * (1 - a**t) / (1 - a), 0.36 * a ** abs(t - t[:, None]) * shared

    (fast, F), (slow, S) = moments(0.7, 0.2), moments(0.99, 0.04)
    mean = np.concatenate([fast + slow + 0.5, fast + 1])
    covariance = np.block([[F + S + 9 * np.eye(12), F], [F, F + 4 * np.eye(12)]])
    values = pd.concat([trials["hand_angle"], trials["aim_report"]]).to_numpy()
    kept = ~np.isnan(values)
    expected = multivariate_normal(mean[kept], covariance[np.ix_(kept, kept)]).logpdf(values[kept])
    assert rf.loglik("two-state-aim", trials, p).item() == pytest.approx(expected, abs=1e-9)

    # The plain model takes no notice of the column.
    plain = rf.loglik("two-state", trials, TYPICAL["two-state"]).item()
    assert plain == pytest.approx(rf.loglik("two-state-aim", trials, p, responses="hand_angle")[1])


def test_a_learner_whose_state_is_an_array_says_that_it_cannot_generalise():
    schedule = rf.schedule(rf.block(8), targets=[0, 90])
    with pytest.raises(rf.InputError, match="array as a state"):
        rf.simulate("memory-of-errors", schedule, {}, targets="generalise")


def dots(axes):
    return next(line.get_ydata() for line in axes.lines if line.get_marker() == "o")


def test_reports_on_reaches_and_on_probes_are_drawn_apart():
    schedule = rf.schedule(rf.block(40, clamp=15, probe_every=4))
    trials = rf.simulate("pea", schedule, PARAMS["pea"])
    fit, reach = rf.fit("pea", trials), trials["trial_kind"] == "reach"
    on_probes, on_reaches = rf.figure(fit, "probes").axes[::2]  # each has its misfit beneath
    against = -trials["hand_report"]  # the clamp
    assert_allclose(dots(on_reaches), against[reach], rtol=1e-6)
    assert_allclose(dots(on_probes), against[~reach].dropna(), rtol=1e-6)
    assert "true" in on_probes.get_ylabel()
    assert "true" not in on_reaches.get_ylabel()
    _, on_reaches, on_probes = rf.figure(fit, "people").axes
    assert (len(dots(on_reaches)), len(dots(on_probes))) == (40, 10)


@pytest.mark.parametrize(
    ("model", "params", "last", "count"),
    [
        ("many-timescales", SCALES, "110,000 trials", 10),
        ("memory-of-errors", PARAMS["memory-of-errors"], "adaptation", 1),
    ],
)
def test_only_states_in_the_hand_s_unit_are_drawn(model, params, last, count):
    fix = {name: value for name, value in params.items() if name != "bias"}
    fit = rf.fit(model, rf.simulate(model, rebound(), params), fix=fix)
    labels = rf.figure(fit, "states").axes[0].get_legend_handles_labels()[1]
    assert (labels[-1], len(labels)) == (last, count)
