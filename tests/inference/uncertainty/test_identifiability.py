from dataclasses import replace

import numpy as np
import pytest
from studies import TYPICAL, noiseless, rebound, simulated

import reafference as rf

SIX = "visual_drift_sd, proprio_drift_sd, motor_drift_sd, visual_sd, proprio_sd, motor_sd"


def means(schedule, seed):
    """The mean of very many people. Reaches without feedback tell proprioception from vision."""
    curves = noiseless("bayesian", schedule, TYPICAL["bayesian"])
    return schedule.join(curves + np.random.default_rng(seed).normal(0, 0.05, curves.shape))


@pytest.mark.parametrize("seed", range(3))
def test_mean_reaches_determine_none_of_the_bayesian_learners_sds(seed):
    fit = rf.fit("bayesian", means(rebound(), seed), method="lsq")
    assert fit.table["status"].item() == f"not identified: {SIX}"
    row = fit.identifiability().squeeze()
    assert row["parameters"] == SIX and "of 6 combinations" in row["trouble"]
    assert row["remedy"].startswith("Narrowed most by adding probes")
    assert fit.table["retention"].item() == pytest.approx(0.99, abs=0.001)


@pytest.mark.parametrize("seed", range(3))
def test_mean_probes_leave_only_their_common_scale(seed):
    fit = rf.fit("bayesian", means(rebound(probe_every=4), seed), method="lsq")
    assert fit.table["status"].item() == f"common scale not identified: {SIX}"
    row = fit.identifiability().squeeze()
    assert "not their common scale" in row["trouble"] and "method ml" in row["remedy"]
    fixed = rf.fit(
        "bayesian", means(rebound(probe_every=4), seed), method="lsq", fix={"motor_sd": 3}
    )
    assert fixed.table["status"].item() == "ok"


def test_a_product_is_named_and_gets_no_tight_interval():
    rates = {"a": rf.rate("one factor"), "b": rf.rate("the other"), "kept": rf.retention("kept")}

    @rf.learner("product", states={"x": rf.State("adaptation")}, parameters=rates)
    def product(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": p.kept * state.x - p.a * p.b * cursor}

    fit = rf.fit(
        product,
        simulated("one-state", state_sd=0, learning=0.1),
        bounds={"a": (0.3, 0.4), "b": (0.2, 0.4)},
    )
    assert fit.identifiability().squeeze()[["parameters", "trouble"]].tolist() == [
        "a, b",
        "only their product is determined",
    ]
    table = fit.intervals().set_index("parameter")
    assert table.loc["a"].tolist()[1:] == [0.3, 0.4, "not identified"]
    assert table.loc["kept", "status"] == "ok"


@pytest.mark.parametrize(
    ("second", "trouble"),
    [((0.07, 0.08), "only their sum is determined"), ((0.04, 0.06), "only 1 of 2 combinations")],
)
def test_a_sum_is_not_taken_for_a_product(second, trouble):
    rates = {"a": rf.rate("one part"), "b": rf.rate("the other"), "kept": rf.retention("kept")}

    @rf.learner("total", states={"x": rf.State("adaptation")}, parameters=rates)
    def total(state, p, trial, noise):
        _, cursor = trial.reach(state.x)
        return {"x": p.kept * state.x - (p.a + p.b) * cursor}

    trials = simulated("one-state", state_sd=0, learning=0.1)
    fit = rf.fit(total, trials, bounds={"a": (0.01, 0.09), "b": second})
    part = (fit.table["a"] + fit.table["b"]) / 2
    fit = replace(fit, table=fit.table.assign(a=part, b=part)) if second[0] < 0.05 else fit
    assert trouble in fit.identifiability().squeeze()["trouble"]


def test_two_rates_are_told_apart_by_a_clamp_phase():
    schedule = rf.schedule(rf.block(20), rf.block(40, rotation=10))
    table = rf.fit("two-state", simulated("two-state", schedule, subjects=8)).identifiability()
    assert table["trouble"][0] == "two states fit no better than one"
    assert "clamp phase" in table["remedy"][0]


def test_a_well_determined_fit_has_nothing_to_name():
    assert rf.fit("one-state", simulated("one-state", subjects=3)).identifiability().empty
