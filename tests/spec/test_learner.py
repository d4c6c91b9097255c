"""Models declared through the public interface, as a user's would be."""

import math
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm
from studies import TYPICAL, noiseless, rebound, simulated

import reafference as rf

MOTOR = {"motor_sd": 3, "bias": 0}


def declare(rule, **parameters):
    """A one-state learner whose next state is rule(x, cursor, p, trial)."""

    @rf.learner("own", states={"x": rf.State("adaptation")}, parameters=parameters, starts=2)
    def step(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": rule(state.x, cursor, p, trial)}

    return step


def complaint(make_model):
    """The error, less any quoted row of these tests' tables, which holds the expected words."""
    with pytest.raises(rf.InputError) as raised:
        rf.simulate(make_model(), rebound(), MOTOR)
    return re.sub(r"(?m)^ +\(lambda .*", "", str(raised.value))


@pytest.mark.parametrize(
    "function",
    [
        np.tanh,
        np.sin,
        np.cos,
        np.sign,
        abs,
        lambda c: np.exp(-np.square(c) / 200) * c,
        lambda c: np.log(1 + c**2) / np.sqrt(2 + c * c),
        lambda c: np.clip(c, -4, 5),
        lambda c: abs(c) ** 0.7 - 2 ** (-abs(c)),
        lambda c: (c > 2) * c + (c <= -3) * 2.0 + (c == 0) * 1.0,
    ],
)
def test_a_rule_that_is_nonlinear_in_a_recorded_error_is_exact(function):
    model = declare(
        lambda x, cursor, p, trial: 0.9 * x - p.rate * function(cursor), rate=rf.rate("")
    )
    trials = rf.simulate(model, rf.schedule(rf.block(3, rotation=10)), MOTOR | {"rate": 0.3})
    x, expected = 0.0, 0.0
    for hand in trials["hand_angle"]:
        expected += norm(x, 3).logpdf(hand)
        x = 0.9 * x - 0.3 * function(hand + 10)
    assert rf.loglik(model, trials, MOTOR | {"rate": 0.3}).item() == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize(
    "function",
    [
        np.tanh,
        np.sin,
        np.cos,
        np.exp,
        np.log,
        np.sqrt,
        abs,
        lambda c: 1 / c,
        lambda c: c**c,
        lambda c: np.minimum(c, 3),
    ],
)
def test_a_nonlinearity_in_a_hidden_state_is_linearised(function):
    @rf.learner("own", states={"x": rf.State(""), "hidden": rf.State("")}, parameters={})
    def model(state, p, trial, noise):
        trial.reach(0)
        return {"x": function(1.3 + state.hidden), "hidden": noise(3)}

    trials = rf.schedule(rf.block(3))
    slope = (function(1.3 + 1e-6) - function(1.3 - 1e-6)) / 2e-6
    last = rf.states(model, trials, MOTOR, "predicted").query("state == 'x'").iloc[-1]
    assert (last["mean"], last["sd"]) == pytest.approx((function(1.3), 3 * abs(slope)))


def test_the_result_says_when_a_likelihood_may_be_approximate():
    trials = simulated("one-state")
    trials.loc[100, "hand_angle"] = np.nan
    nonlinear = declare(lambda x, cursor, p, trial: x - p.rate * np.tanh(cursor), rate=rf.rate(""))
    assert "approximate" in repr(rf.fit(nonlinear, trials))
    assert rf.fit("one-state", trials).exact


def test_tens_of_states_match_a_dense_gaussian():
    retentions = np.linspace(0.5, 0.999, 24)

    @rf.learner("many", states={"x": rf.State("", start=lambda p: np.zeros(24))}, parameters={})
    def many(state, p, trial, noise):
        _, cursor = trial.reach(state.x.sum())
        return {"x": retentions * state.x - 0.01 * cursor + noise(np.full(24, 0.2))}

    trials = rf.simulate(many, rf.schedule(rf.block(30, clamp=10)), MOTOR)
    # In a clamp each state is an AR(1) process with a constant input.
    t, a = np.arange(30), retentions[:, None, None]
    mean = (-0.1 * (1 - a[:, 0] ** t) / (1 - a[:, 0])).sum(0)
    shared = (1 - a ** (2 * np.minimum.outer(t, t))) / (1 - a**2)
    covariance = (0.04 * a ** abs(t - t[:, None]) * shared).sum(0) + 9 * np.eye(30)
    expected = multivariate_normal(mean, covariance).logpdf(trials["hand_angle"])
    assert rf.loglik(many, trials, MOTOR).item() == pytest.approx(expected, abs=1e-8)


def test_either_of_two_responses_on_a_trial_counts_alone():
    @rf.learner("aiming", states={"x": rf.State("aim")}, parameters={})
    def aiming(state, p, trial, noise):
        trial.reach(state.x)
        return {"x": state.x + noise(1), "aim_report": state.x + noise(2)}

    trials = rf.simulate(aiming, rf.schedule(rf.block(24)), MOTOR)
    trials.loc[::3, "hand_angle"] = trials.loc[::4, "aim_report"] = np.nan
    values = trials[["hand_angle", "aim_report"]].to_numpy().T.ravel()
    walk = np.minimum.outer(np.arange(24), np.arange(24))
    covariance = np.tile(walk, (2, 2)) + np.diag([9] * 24 + [4] * 24)
    kept = ~np.isnan(values)
    expected = multivariate_normal(cov=covariance[np.ix_(kept, kept)]).logpdf(values[kept])
    assert rf.loglik(aiming, trials, MOTOR).item() == pytest.approx(expected, abs=1e-9)


def doubled_in_place(x):
    same = x
    same *= 2
    return x


def turned_in_place(x):
    same = x
    same @= np.array([[0.0, 1], [2, 0]])
    return x


def added_to_plain_numbers(x):
    total = np.ones(2)
    total += x
    return total


def test_plain_numbers_that_were_changed_in_place_are_not_used_as_they_were():
    @rf.learner("aliased", states={"x": rf.State("adaptation")}, parameters={})
    def aliased(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        rates = same = np.ones(2)
        same *= cursor
        return {"x": rates[0]}

    with pytest.raises(rf.InputError, match="in place"):
        rf.simulate(aliased, rf.schedule(rf.block(4)), MOTOR)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.maximum(np.concatenate([x[1:], [0.5]]), 0),
        lambda x: np.exp(np.diag(x)).sum(0),
        lambda x: np.tanh(np.dot([[0, 0], [1, 2]], x)),
        lambda x: np.sin(np.array([x[1], x[0]])),
        lambda x: +x[0] + (x != 1),
        doubled_in_place,
        turned_in_place,
        added_to_plain_numbers,
    ],
)
def test_numpy_does_to_an_array_of_states_what_it_does_to_numbers(function):
    start = np.array([1.0, -2.0])

    @rf.learner("own", states={"x": rf.State("", start=lambda p: start)}, parameters={})
    def model(state, p, trial, noise):
        trial.reach(0)
        return {"x": function(state.x) + np.clip(noise(np.ones(2)), 0, 0)}

    states = rf.states(model, rf.schedule(rf.block(2)), MOTOR)
    assert_allclose(states.loc[1, "mean"], function(start.copy()))


def test_states_can_swap_and_start_from_a_parameter():
    states = {"a": rf.State("", start=lambda p: 2 * p.first), "b": rf.State("")}

    @rf.learner("swap", states=states, parameters={"first": rf.offset("")})
    def swap(state, p, trial, noise):
        trial.reach(state.a)
        return {"a": state.b, "b": state.a}

    hand = noiseless(swap, rf.schedule(rf.block(6)), MOTOR | {"first": 2})["hand_angle"]
    assert list(hand) == [4, 0, 4, 0, 4, 0]


def test_a_pause_leaves_a_learner_s_own_uncertainty_alone():
    P = rf.State("", retention=lambda p: 0.5, start=lambda p: 4.0, covariance=True)

    @rf.learner("own", states={"P": P}, parameters={})
    def model(state, p, trial, noise):
        trial.reach(state.P)
        return {}

    schedule = rf.schedule(rf.block(1), rf.pause(), rf.block(1))
    assert list(noiseless(model, schedule, MOTOR | {"break_trials": 1})["hand_angle"]) == [4, 4]


def test_a_step_can_read_any_column():
    model = declare(lambda x, cursor, p, trial: x + trial.reward)
    schedule = rf.schedule(rf.block(4)).assign(reward=[1.0, 0, 2, 0])
    for kind in "float64", "Int64", "category":
        hand = noiseless(
            model, schedule.assign(reward=3 * schedule["reward"]).astype({"reward": kind}), MOTOR
        )
        assert_allclose(hand["hand_angle"], [0, 3, 3, 9])
    with pytest.raises(rf.InputError, match="trial 2, column 'reward'"):
        rf.simulate(model, schedule.assign(reward=[1, np.nan, 1, 1]), MOTOR)


def test_an_edited_step_of_the_same_name_is_not_served_stale():
    trials = simulated("one-state")
    models = [declare(lambda x, cursor, p, trial, b=b: 0.97 * x - b * cursor) for b in (0.1, 0.2)]
    for model, rate in zip(models, (0.1, 0.2), strict=True):
        same = TYPICAL["one-state"] | MOTOR | {"learning": rate, "state_sd": 0}
        assert rf.loglik(model, trials, MOTOR).item() == pytest.approx(
            rf.loglik("one-state", trials, same).item()
        )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x, cursor, p, trial: x if cursor > 0 else -x, r"cannot branch.*\(x > 0\) \* a"),
        (lambda x, cursor, p, trial: math.exp(x), r"(?s)test_learner.py.*Write np.exp"),
        (lambda x, cursor, p, trial: 1 + math.fabs(x), "Write np.abs"),
        (lambda x, cursor, p, trial: min(x, 3), r"Write np.minimum\(a, b\)"),
        (lambda x, cursor, p, trial: 2 * max(x, 3), r"Write np.maximum\(a, b\)"),
        (lambda x, cursor, p, trial: np.where(x > 0, 1, 2), r"Write c \* a \+ \(1 - c\) \* b"),
        (lambda x, cursor, p, trial: norm.pdf(x), "cannot call SciPy"),
        (lambda x, cursor, p, trial: x % 360, "symbols, which take"),
        (lambda x, cursor, p, trial: x + np.random.default_rng().normal(), r"noise\(sd\)"),
        (lambda x, cursor, p, trial: trial.cursor, r"hand, cursor = trial.reach\(command\)"),
        (lambda x, cursor, p, trial: x * trial.sean, "Did you mean 'seen'"),
        (lambda x, cursor, p, trial: trial.reach(x)[1], "one movement"),
        (lambda x, cursor, p, trial: np.array([x, cursor]), r"shape \(2,\), where"),
        (lambda x, cursor, p, trial: None, "must give 'x' a number"),
        (lambda x, cursor, p, trial: np.arctan(x), "cannot use np.arctan"),
        (lambda x, cursor, p, trial: np.sin(np.array([x, cursor]))[0], "to each entry"),
        (lambda x, cursor, p, trial: np.maximum(np.array([x, cursor]), 0)[0], "to each entry"),
        (lambda x, cursor, p, trial: p.motr_sd, "Did you mean 'motor_sd'"),
    ],
)
def test_a_mistake_in_a_step_says_what_to_write(rule, message):
    assert re.search(message, complaint(lambda: declare(rule)))


def assigning(state, p, trial, noise):
    state.x -= 0.1 * trial.reach(state.x)[1]


def filling(state, p, trial, noise):
    errors = np.zeros(2)
    errors[0] = trial.reach(state.x)[1]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, p, trial, noise: {"x": state.x}, r"no movement\. Write hand, cursor ="),
        (lambda s, p, t, n: {"x": t.reach(0)[1] if t.seen else 0}, "no movement without feedback"),
        (lambda state, p, trial, noise: {"x": p.bias * trial.reach(0)}, "gives two values"),
        (lambda state, p, trial, noise: {"x": trial.reach(state.xx)}, "Did you mean 'x'"),
        (lambda state, p, trial, noise: {"xx": trial.reach(0)[1]}, "Did you mean 'x'"),
        (lambda state, p, trial, noise: trial.reach(0)[1], r'as in return \{"x": \.\.\.\}'),
        (lambda state, p, trial, noise: {"x": state.x + noise}, r"Write noise\(p.state_sd\)"),
        (lambda state, p, trial: {}, "four arguments"),
        (assigning, r"(?s)state.x -= 0.1.*by returning it"),
        (filling, r"Build it as np.array"),
    ],
)
def test_a_step_of_the_wrong_form_says_what_to_write(step, message):
    declaring = rf.learner("own", states={"x": rf.State("")}, parameters={})
    assert re.search(message, complaint(lambda: declaring(step)))


def test_states_and_parameters_of_the_wrong_kind_are_refused_with_an_example():
    with pytest.raises(rf.InputError, match=r"dict \(each value a State\)"):
        rf.learner("own", states=["x"], parameters={})
    with pytest.raises(rf.InputError, match=r"rf\.State"):
        rf.learner("own", states={"x": 0}, parameters={})
    with pytest.raises(rf.InputError, match=r"rf\.rate"):
        rf.learner("own", states={}, parameters={"learning": (0, 1)})


def test_kernels_are_cached_on_disk_and_a_damaged_cache_does_no_harm(tmp_path):
    script = (
        "import reafference as rf, studies;"
        "trials = studies.simulated('one-state');"
        "print(rf.loglik('one-state', trials, studies.TYPICAL['one-state']).item())"
    )
    settings = {"REAFFERENCE_CACHE": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}

    def run():
        return float(
            subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
        )

    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.kernel")}

    cold, before = run(), written()
    assert before
    assert (run(), written()) == (cold, before)
    for path in before:
        path.write_bytes(b"damaged")
    assert run() == cold


def test_a_limit_that_bites_only_far_from_its_typical_values_is_still_fitted():
    limit = rf.Parameter("largest error that counts", (1, 500), (200, 400))

    @rf.learner("capped", states={"x": rf.State("adaptation")}, parameters={"limit": limit})
    def capped(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": 0.98 * state.x - 0.2 * np.clip(cursor, -p.limit, p.limit)}

    trials = rf.simulate(capped, rebound(), {"limit": 8, "motor_sd": 2, "bias": 0})
    assert rf.fit(capped, trials).table["limit"].item() == pytest.approx(8, rel=0.1)
