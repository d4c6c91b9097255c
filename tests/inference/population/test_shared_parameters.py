"""Shared parameters, against SciPy's optimisers on simulated people."""

import numpy as np
import pandas as pd
import pytest
from people import STUDIES, short
from scipy import optimize
from studies import simulated

import reafference as rf

SIZES, STEPS = np.array([2.0, 6, 30]), np.arange(50)


def clamped(people=1, seed=0):
    """Groups who level off alike whatever their clamp, which one set of rates fits unevenly."""
    noise = np.random.default_rng(seed).normal(0, 1.5, (3, people, 50))
    hands = -15 * (1 - 0.9**STEPS) + noise
    table = pd.DataFrame({"subject": np.arange(3 * people).repeat(50), "hand_angle": hands.ravel()})
    table["group"] = table["clamp"] = SIZES.repeat(50 * people)
    return rf.read(table, outliers="keep"), hands


def least(hands, learning, start):
    """The closed form of one state in a clamp. `learning` gives each group's from the vector."""

    def errors(v):
        return (hands + (learning(v) * SIZES)[:, None] * (1 - v[0] ** STEPS) / (1 - v[0])).ravel()

    return optimize.least_squares(errors, start, xtol=1e-12, ftol=1e-12)


def fitted(trials, **options):
    return rf.fit("one-state", trials, method="lsq", fix={"bias": 0}, jobs=1, **options)


@pytest.mark.parametrize("seed", range(3))
def test_shared_least_squares_minimises_everyones_squared_error(seed):
    trials, hands = clamped(seed=seed)
    fit, peer = fitted(trials, share="all"), least(hands[:, 0], lambda v: v[1], [0.9, 0.1])
    assert fit.settings.share == ("retention", "learning")
    assert fit.table["mse"].mean() == pytest.approx(np.mean(peer.fun**2), rel=1e-6)
    assert fit.estimates.iloc[0].tolist() == pytest.approx(peer.x, rel=1e-3)


def test_a_longer_record_counts_for_more_and_own_parameters_are_refitted():
    trials = simulated("one-state", short(), subjects=3, seed=1)
    trials.loc[trials["subject"] == 1, "hand_angle"] *= 1.5
    trials = trials[(trials["subject"] != 2) | (trials["trial"] <= 40)]

    def squares(table):
        return table["mse"] @ table["n"]

    peer = optimize.minimize_scalar(
        lambda value: squares(
            rf.fit("one-state", trials, method="lsq", fix={"learning": value}).table
        ),
        bounds=(0.02, 0.6),
    )
    fit = rf.fit("one-state", trials, method="lsq", share="learning", jobs=1)
    assert squares(fit.table) == pytest.approx(peer.fun, rel=1e-5)


def test_group_means_share_one_set_whose_interval_comes_from_their_people():
    trials, hands = clamped(people=8)
    fit = fitted(trials, average="group", share="all")
    peer = least(hands.mean(1), lambda v: v[1], [0.9, 0.1])
    assert fit.table["mse"].mean() == pytest.approx(np.mean(peer.fun**2), rel=1e-6)

    others = (clamped(8, seed)[1].mean(1) for seed in range(1, 40))
    spread = np.std([least(each, lambda v: v[1], peer.x).x[1] for each in others])
    row = fit.population().set_index("parameter").loc["learning"]
    assert row["people"] == 24
    assert (row["high"] - row["low"]) / 4 == pytest.approx(spread, rel=0.35)
    assert fit.contrasts().empty
    assert len(fit.intervals()) == 6


@pytest.mark.parametrize(
    "options", [{"share": "retention"}, {"share": "all", "vary": {"learning": "group"}}]
)
def test_group_means_share_some_parameters(options):
    trials, hands = clamped(people=4)
    fit = fitted(trials, average="group", **options)
    peer = least(hands.mean(1), lambda v: v[1:], [0.9, 0.5, 0.2, 0.05])
    assert fit.table["mse"].mean() == pytest.approx(np.mean(peer.fun**2), rel=1e-4)
    contrasts = fit.contrasts()
    assert set(contrasts["parameter"]) == {"learning"}
    assert (contrasts["p"] < 0.01).all()


def test_one_set_for_everyone_maximises_the_summed_likelihood():
    trials = simulated("two-state", short(), subjects=5, seed=2)
    one, two = (rf.fit(model, trials, share="all", jobs=1) for model in ("one-state", "two-state"))
    total, names = rf.likelihood("one-state", trials), list(one.estimates)
    peer = optimize.differential_evolution(
        lambda columns: -total(**dict(zip(names, columns, strict=True))),
        [(0, 1), (0, 1), (0, 9), (0.5, 9), (-9, 9)],
        tol=1e-6,
        rng=0,
        vectorized=True,
        updating="deferred",
        polish=False,
    )
    assert one.table["loglik"].sum() == pytest.approx(-peer.fun, abs=0.01)
    assert two.table["loglik"].sum() > one.table["loglik"].sum() - 1e-3
    some = rf.fit("one-state", trials, share=["retention", "learning"], jobs=1)
    assert some.table["loglik"].sum() > one.table["loglik"].sum()


def test_sharing_all_leaves_held_parameters_held():
    trials, _ = clamped()
    fit = rf.analyse(trials, ["pea"], method="lsq", share="all", jobs=1)["pea"]
    assert "visual_sd" in fit.settings.share
    assert "prediction_sd" not in fit.estimates


def test_a_shared_parameter_at_its_bound_shows_in_everyones_status():
    trials = simulated("one-state", subjects=4)
    options = {"share": ["learning", "motor_sd"], "jobs": 1}
    assert (rf.fit("one-state", trials, **options).table["status"] == "ok").all()
    bounds = {"learning": (0.25, 1), "bias": (5, 9)}
    table = rf.fit("one-state", trials, bounds=bounds, **options).table
    assert (table["learning"] == 0.25).all()
    assert (table["status"] == "at bound: bias, learning").all()


def test_a_shared_parameter_that_is_not_identified_shows_too():
    trials = simulated("mle", short(), subjects=3)
    table = rf.fit("mle", trials, method="lsq", share="all", jobs=1).table
    assert table["status"].str.contains("not identified: .*visual_sd, proprio_sd").all()


def test_sharing_only_what_has_no_effect_is_refused():
    with pytest.raises(rf.InputError, match="no use for overnight"):
        rf.fit("one-state", simulated("one-state", short(), subjects=2), share="overnight", jobs=1)


def test_no_one_state_learner_follows_kims_clamps_as_pea_does(shared):
    trials = rf.read(STUDIES / "kim2018.toml")
    one, pea = (
        rf.fit(model, trials, method="lsq", average="group", share="all").table
        for model in ("one-state", "pea")
    )
    assert pea["mse"].mean() < one["mse"].mean() / 3
    assert one["mse"].mean() < 70
