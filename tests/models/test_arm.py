import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.linalg import solve_discrete_are
from scipy.optimize import brentq
from scipy.stats import norm
from studies import by_bic

import reafference as rf

CALIBRATED = rf.preset("arm-observer", "calibrated")


def integrated(p, duration, force, sensing=True):
    """Bias and variance in cm, by SciPy's integrator on the published equations."""
    A, B = np.array([[0, 1], [0, -p["damping"] / p["mass"]]]), np.array([0, 1 / p["mass"]])

    def slope(t, y, u):
        x, estimate, P = y[:2], y[2:4], y[4:].reshape(2, 2)
        K = P / p["sensory_noise"] * sensing
        dP = A @ P + P @ A.T + p["process_noise"] * np.eye(2) - K @ P
        return [
            *(A @ x + B * u),
            *(A @ estimate + p["internal_gain"] * B * u + K @ (x - estimate)),
            *dP.ravel(),
        ]

    def end(brake):
        y = np.zeros(8)
        for span, u in ((0, brake), force), ((brake, duration), -force):
            y = solve_ivp(slope, span, y, "LSODA", args=(u,), rtol=1e-10, atol=1e-14).y[:, -1]
        return y

    y = end(brentq(lambda brake: end(brake)[1], 0.4 * duration, 0.9999 * duration))
    return 100 * (y[2] - y[0]), 1e4 * y[4]


def predicted(model, p, duration, force):
    row = rf.predict(model, pd.DataFrame({"duration": [duration], "force": force}), p).iloc[0]
    return row["curve"], row["sd"] ** 2


@given(
    duration=st.floats(0.1, 8),
    q=st.floats(-6, -1),
    r=st.floats(-6, -1),
    mass=st.floats(1, 8),
    damping=st.floats(0.5, 30),
)
def test_the_closed_forms_match_an_integrator(duration, q, r, mass, damping):
    p = {"internal_gain": 1.4, "process_noise": 10**q, "mass": mass, "damping": damping}
    full = p | {"sensory_noise": 10**r}
    assert predicted("arm-observer", full, duration, 1.5) == pytest.approx(
        integrated(full, duration, 1.5), rel=1e-5, abs=1e-7
    )
    assert predicted("dead-reckoning", p, duration, 1.5) == pytest.approx(
        integrated(full, duration, 1.5, False), rel=1e-5
    )


def test_simulated_movements_stop_and_match_the_closed_form():
    moves = rf.simulate_movement(CALIBRATED, 2.0, 1.9, repeats=6000)
    end, path = moves.groupby("repeat")["error"].last(), moves.groupby("time")["position"].mean()
    assert (end.mean(), end.var()) == pytest.approx(
        predicted("arm-observer", CALIBRATED, 2, 1.9), rel=0.06
    )
    assert abs(path.diff().iloc[-1]) < 0.03 * path.diff().max()


def test_a_simulated_movement_adds_the_person_s_own_force_to_a_load():
    loaded = rf.simulate_movement(CALIBRATED | {"own_force": 1.5}, 1.0, 0.5)
    pd.testing.assert_frame_equal(loaded, rf.simulate_movement(CALIBRATED, 1.0, 2.0))


@pytest.mark.parametrize(
    ("name", "value"), [("duration", 0), ("force", -1), ("repeats", 2.5), ("seed", -1)]
)
def test_an_impossible_movement_is_refused(name, value):
    with pytest.raises(rf.InputError, match=name):
        rf.simulate_movement(CALIBRATED, **{"duration": 1, "force": 1.5, name: value})


@pytest.mark.parametrize("model", ["arm-observer", "dead-reckoning"])
@pytest.mark.parametrize("name", ["mass", "damping", "process_noise", "internal_gain", "bias"])
def test_sets_that_differ_in_one_parameter_are_scored_as_each_is_alone(model, name):
    params = {k: v for k, v in CALIBRATED.items() if k in rf.MODELS[model].parameters}
    likelihood = rf.likelihood(model, experiment("arm-observer", CALIBRATED, rows=40))
    values = [0.7, 1.3, 2.0]
    alone = [float(likelihood(**params | {name: value})) for value in values]
    assert likelihood(**params | {name: np.array(values)}) == pytest.approx(alone, rel=1e-10)


def experiment(model, params, subjects=1, rows=1500):
    random = np.random.default_rng(0)
    plan = pd.DataFrame(
        {"duration": random.uniform(0.2, 3, rows), "force": random.choice([1.3, 1.5, 1.9], rows)}
    )
    return rf.simulate(model, plan, params, subjects=subjects)


def test_the_likelihood_is_gaussian_and_skips_lost_errors():
    p = CALIBRATED | {"report_sd": 0.5, "bias": -0.2}
    trials = experiment("arm-observer", p, rows=50)
    trials.loc[::4, "error"] = np.nan
    rows = rf.predict("arm-observer", trials, p).dropna()
    expected = norm(rows["curve"], rows["sd"]).logpdf(rows["observed"]).sum()
    assert rf.loglik("arm-observer", trials, p).item() == pytest.approx(expected)


@pytest.mark.parametrize("truth", ["arm-observer", "dead-reckoning", "sensing-alone"])
def test_fitting_tells_the_observer_from_its_limits_and_recovers_it(truth):
    params = rf.preset(truth, "calibrated")
    fix = {} if truth == "sensing-alone" else {"bias": 0}
    analysis = rf.analyse(experiment(truth, params), fix=fix, jobs=1)
    assert by_bic(analysis).index[0] == truth
    if truth == "arm-observer":
        analysis = rf.analyse(analysis[truth].trials, truth, fix={"bias": 0, "report_sd": 0})
    found = analysis[truth].estimates.iloc[0]
    assert "mass" not in found
    for name in params.keys() & set(found.index):
        assert found[name] == pytest.approx(params[name], rel=0.25)


def test_errors_in_metres_give_the_same_model():
    trials = experiment("arm-observer", CALIBRATED, rows=40)
    metres = rf.read(trials.assign(error=trials["error"] / 100), unit="m")
    expected = rf.loglik("arm-observer", trials, CALIBRATED).item() + 40 * np.log(100)
    assert rf.loglik("arm-observer", metres, CALIBRATED).item() == pytest.approx(expected)


def test_milliseconds_are_refused():
    with pytest.raises(rf.InputError, match=r"subject 1, trial 1.*seconds"):
        rf.fit("arm-observer", experiment("arm-observer", CALIBRATED, rows=20).assign(duration=900))


def test_forces_may_be_given_as_loads_and_the_person_s_own_is_then_fitted():
    params = rf.preset("dead-reckoning", "calibrated")
    net = experiment("dead-reckoning", params)
    loads = net.assign(force=net["force"] - 1.5)
    expected = rf.loglik("dead-reckoning", net, params).item()
    assert rf.loglik("dead-reckoning", loads, params).item() == pytest.approx(expected)
    assert rf.fit("dead-reckoning", loads).table["own_force"].item() == pytest.approx(1.5, rel=0.15)
    assert "own_force" not in rf.fit("dead-reckoning", net.drop(columns="force")).table


SYSTEM = {
    "A": [[0.9, 0.3], [-0.1, 0.8]],
    "B": [0, 1],
    "C": [1, 0.5],
    "Q": np.diag([0.1, 0.2]),
    "R": 0.5,
}


def test_a_linear_observer_settles_at_scipy_s_riccati_solution():
    errors = rf.LinearObserver(**SYSTEM).errors(np.ones(200))
    steady = solve_discrete_are(np.transpose(SYSTEM["A"]), [[1], [0.5]], SYSTEM["Q"], [[0.5]])
    assert_allclose(errors.covariance[-1], steady)
    assert_allclose(errors.bias, 0, atol=1e-12)


def test_a_wrong_internal_model_s_errors_match_simulation():
    wrong = {"A": 0.7 * np.eye(2), "B": [0, 1.5], "C": [0.8, 0.5]}
    observer = rf.LinearObserver(**SYSTEM, internal=wrong, start=[1, 0], uncertainty=np.eye(2))
    controls = np.sin(np.arange(15))
    exact, runs = observer.errors(controls), observer.simulate(controls, 40_000)
    errors = runs.estimates - runs.states
    assert np.abs(exact.bias).max() > 0.5
    assert_allclose(errors.mean(0), exact.bias, atol=0.03)
    assert_allclose([np.cov(at.T) for at in errors.swapaxes(0, 1)], exact.covariance, atol=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Q": 1}, r"Q must be finite and of shape \(2, 2\)"),
        ({"R": -1}, "negative variance"),
        ({"internal": {"D": 1}}, "Unknown matrix"),
    ],
)
def test_a_malformed_system_is_refused(change, message):
    with pytest.raises(rf.InputError, match=message):
        rf.LinearObserver(**SYSTEM | change)
