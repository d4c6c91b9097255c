import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pointing
import pytest
from brute_force import BUTTONS, STRATEGIES, TASKS, Lattice, errors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm
from studies import localisation, usual

import reafference as rf
from reafference.inference.dataset import Dataset
from reafference.inference.parameter_values import as_matrix
from reafference.models.cues.causal_inference import averaging, perceive

MODELS = [f"causal-{strategy}" for strategy in STRATEGIES]
SENSES = {"visual_sd": 2.0, "auditory_sd": 6.0, "report_sd": 1.0}
TRUTH = SENSES | {"p_common": 0.6, "prior_sd": 15.0, "prior_mean": 1.0}
PLAIN = {"growth": 0, "bias": 0, "gain": 1}
FIX = {f"{cue}_{name}": value for cue in ("visual", "auditory") for name, value in PLAIN.items()}
STUDIES = Path(__file__).parents[2] / "trials/studies"
BOTH = "report_auditory+report_visual"


def pairs(rows, asked, seed=0):
    places = np.random.default_rng(seed).choice(BUTTONS, (rows, 2))
    return pd.DataFrame(places, columns=["cue_auditory", "cue_visual"]).assign(asked=asked)


def one_trial(model, p, **responses):
    table = pd.DataFrame([{"cue_auditory": -3.0, "cue_visual": 5.0} | responses])
    return rf.loglik(model, table, p).item()


@pytest.mark.parametrize(
    ("seed", "changes"),
    [
        (0, {"auditory_sd": 6, "visual_sd": 0.6, "report_sd": 0.3, "p_common": 0.95}),
        (1, {"auditory_sd": 5, "visual_sd": 5, "report_sd": 0.25, "prior_sd": 4}),
        (3, {"p_common": 0.1}),
    ],
)
def test_every_kind_of_trial_matches_brute_force(seed, changes):
    found = pd.DataFrame(errors(seed, 26, 1, **changes))
    assert found["error"].abs().max() < 5e-3  # the lattice's own error, at a discontinuity
    smooth = found.query("strategy != 'selection' and task.str.contains('reports?$')")
    assert smooth["error"].abs().max() < 1e-4


@pytest.mark.parametrize("model", MODELS)
@given(seed=st.integers(0, 2**32 - 1))
def test_the_probabilities_of_all_outcomes_sum_to_one_however_odd_the_observer(model, seed):
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform([-3, -3, 0], [1.5, 1.5, 3])
    p = dict(zip(["visual_sd", "auditory_sd", "prior_sd"], sizes, strict=True))
    p |= {"p_common": random.choice([0, 0.01, 0.5, 0.99, 1]), "lapse": 0.01}
    names = "report_auditory", "report_visual", "same"
    table = pd.MultiIndex.from_product([[-6, 0, 4], [-6, 0, 4], [0, 1]], names=names)
    table = table.to_frame(index=False).assign(buttons="-6 0 4", subject=range(18))
    table[["cue_auditory", "cue_visual"]] = random.normal(0, 4, 2)
    for unasked, repeats in ([], 1), (["report_auditory"], 3):
        probabilities = np.exp(rf.loglik(model, table.drop(columns=unasked), p))
        assert probabilities.sum() / repeats == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_a_p_common_of_1_is_the_minimum_variance_rule(model):
    p = SENSES | {"lapse": 0.02, "visual_growth": 0.1, "auditory_pairing": 1.3}
    for asked in BOTH, "report_visual+right_auditory", "report":
        trials = rf.simulate("minimum-variance", pairs(30, asked), p)
        expected = rf.loglik("minimum-variance", trials, p).item()
        found = rf.loglik(model, trials, p | {"p_common": 1, "prior_sd": 1e9}).item()
        assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("report_sd", "report"), [(1, 2), (0, 2), (0.01, 2), (1, 70)])
def test_a_p_common_of_0_leaves_each_cue_alone(model, report_sd, report):
    """Even for a perfect hand, and for a report 14 SDs out."""
    expected = 0
    for place, sd, said in (-3, 6, report), (5, 2, 4):
        kept = 15**2 / (15**2 + sd**2)
        expected += norm(1 + kept * (place - 1), np.hypot(kept * sd, report_sd)).logpdf(said)
    p = TRUTH | {"p_common": 0, "report_sd": report_sd}
    found = one_trial(model, p, report_auditory=report, report_visual=4)
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("x", [(-6, 5), (-12, 7), (2, 4), (20, 3)])
def test_a_perfect_hand_s_two_reports_are_a_change_of_variables(x):
    points = x + 1e-5 * np.array([[0, 0], [1, 0], [0, 1]])
    said = np.array(perceive(averaging.strategy, list(points.T), [6**2, 2**2], TRUTH, None)[0])
    stretch = np.linalg.det((said[:, 1:] - said[:, :1]) / 1e-5)
    expected = norm([-3, 5], [6, 2]).logpdf(x).sum() - np.log(stretch)
    reports = {"report_auditory": said[0, 0], "report_visual": said[1, 0]}
    found = one_trial("causal-averaging", TRUTH | {"report_sd": 0}, **reports)
    assert found == pytest.approx(expected, abs=1e-4)


def test_under_a_broad_prior_same_is_a_window_of_disparity():
    variance, width = 2**2 + 6**2, 1e6
    edge = np.sqrt(variance * (2 * np.log(0.6 / 0.4) + np.log(width**2 / variance)))
    apart = norm(40, variance**0.5)
    found = one_trial("causal-selection", TRUTH | {"prior_sd": width}, cue_visual=37, same=1)
    assert np.exp(found) == pytest.approx(apart.cdf(edge) - apart.cdf(-edge), rel=1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("task", ["two reports", "report and same", "two buttons"])
def test_the_likelihood_is_smooth_enough_for_derivatives(model, task):
    plan = pairs(12, TASKS[task])
    plan = plan.assign(buttons=str(BUTTONS)) if "button" in task else plan
    p = TRUTH | {"report_sd": 0.3, "lapse": 0.01}
    likelihood = rf.likelihood(model, rf.simulate(model, plan, p))
    sds = np.linspace(5, 7, 200)
    here, nearby = (likelihood(**p | {"auditory_sd": sds + step}) for step in (0, 1e-7))
    curve = np.polynomial.Chebyshev.fit(sds, here, 12)
    assert_allclose(here, curve(sds), atol=2e-4, rtol=0)
    assert_allclose((nearby - here) / 1e-7, curve.deriv()(sds), atol=0.02)


@pytest.mark.parametrize("model", [*MODELS, "stochastic"])
@pytest.mark.parametrize("buttons", [{}, {"buttons": "-10 -3 0 10"}])
def test_simulated_moments_match_the_predicted(model, buttons):
    plan = pd.DataFrame({"cue_visual": [np.nan, 4, 9], "cue_auditory": [2, 3, -4], **buttons})
    p = TRUTH if model in MODELS else SENSES
    dataset = Dataset(model, plan)
    values = as_matrix(dataset.model, p | {"lapse": 0.1, "auditory_rescale": 1.4}, [1])
    bound, count = dataset.bind(1), 40_000
    drawn = bound.simulate(values.repeat(count, 0), np.random.default_rng(0))
    exact = bound.prediction(values[0])
    assert_allclose(bound.curve(values)[..., 0], exact.mean)
    errors = (drawn.mean(-1) - exact.mean) / np.sqrt(exact.variance / count)
    assert np.nanmax(np.abs(errors)) < 4
    assert_allclose(drawn.var(-1), exact.variance, rtol=0.05)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_mean_report_matches_brute_force(strategy):
    stimulus = {"cue_auditory": -4.0, "cue_visual": 7.0}
    lattice = Lattice(stimulus, TRUTH, 26)
    weight = lattice.posterior > 0.5 if strategy == "selection" else lattice.posterior
    expected = lattice.mass @ (weight * lattice.fused + (1 - weight) * lattice.alone["auditory"])
    curves = rf.predict(f"causal-{strategy}", pd.DataFrame([stimulus]), TRUTH)
    assert curves.set_index("response")["curve"]["report_auditory"] == pytest.approx(
        expected, abs=2e-3
    )


@pytest.mark.parametrize("model", ["causal-matching", "stochastic"])
def test_parts_of_a_person_s_trials_add_up_to_the_whole(model):
    p = (TRUTH if model in MODELS else SENSES) | {"lapse": 0.2}
    dataset = Dataset(model, rf.simulate(model, localisation(60), p))
    columns, values = dataset.people[1], as_matrix(dataset.model, p, [1])
    central = np.abs(columns["cue_auditory"]) < 15
    parts = [{name: each[rows] for name, each in columns.items()} for rows in (central, ~central)]
    total = sum(
        dataset.engine.bind(part, dataset.responses, False).loglik(values) for part in parts
    )
    assert total == pytest.approx(dataset.bind(1).loglik(values), abs=1e-9)


def test_many_parameter_sets_take_little_memory_and_agree_with_one():
    trials = rf.simulate(
        "causal-selection", pairs(400, "same").assign(cue_visual=range(400)), TRUTH
    )
    likelihood, priors = rf.likelihood("causal-selection", trials), np.linspace(0.1, 0.9, 1000)
    p = TRUTH | {"lapse": 0.01}
    last = likelihood(**p | {"p_common": 0.9})
    tracemalloc.start()
    found = likelihood(**p | {"p_common": priors})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert found[-1] == pytest.approx(last, abs=1e-9)


@pytest.mark.parametrize("truth", MODELS)
def test_fitting_finds_the_strategy_and_its_parameters(truth):
    plan = pairs(2500, BOTH + "+same").assign(buttons="-15 0 15").replace({-20: -10, 20: 10})
    trials = rf.simulate(truth, plan, TRUTH)
    fix = FIX | {"lapse": 0.001, "prior_mean": 1, "prior_sd": 15}
    fits = {model: rf.fit(model, trials, fix=fix, jobs=1) for model in MODELS}
    assert min(fits, key=lambda model: fits[model].table["bic"].item()) == truth
    estimates = fits[truth].estimates.iloc[0].to_dict()
    assert estimates.keys() == {"p_common", "visual_sd", "auditory_sd"}  # buttons have no noise
    assert estimates == pytest.approx({name: TRUTH[name] for name in estimates}, rel=0.12)


def test_a_rule_without_same_is_compared_on_the_rest_and_reported(tmp_path):
    trials = rf.simulate("causal-selection", pairs(200, "report_auditory+same"), TRUTH)
    models = ["minimum-variance", "causal-selection"]
    analysis = rf.analyse(trials, models, fix=FIX | {"prior_mean": 1, "report_sd": 1}, jobs=1)
    assert analysis.table[["model", "responses"]].to_numpy().tolist() == [
        ["minimum-variance", "report_auditory"],
        ["causal-selection", "report_auditory"],
        ["causal-selection", "report_auditory+same"],
    ]
    assert analysis.table["bic"][1] < analysis.table["bic"][0]
    fit = analysis["causal-selection"]
    rf.save(fit, tmp_path / "fit.json")
    assert rf.load(tmp_path / "fit.json").predict().equals(fit.predict())

    gap = trials["cue_visual"] - trials["cue_auditory"]
    model, data = rf.figure(fit, "unity").axes[0].lines
    assert_allclose(data.get_ydata(), trials["same"].groupby(gap).mean())
    assert_allclose(model.get_ydata(), data.get_ydata(), atol=0.2)
    error = trials["report_auditory"] - trials["cue_auditory"]
    everything, by_verdict = (axes.lines for axes in rf.figure(fit, "disparity").axes)
    assert_allclose(everything[1].get_ydata(), error.groupby(gap).mean())
    assert_allclose(by_verdict[3].get_ydata(), error[trials["same"] == 1].groupby(gap).mean())


def test_a_simulation_asks_for_each_cue_and_the_usual_models_follow_what_was_asked():
    trials = rf.simulate("causal-averaging", localisation(40), TRUTH)
    for cue in "visual", "auditory":
        assert trials[f"report_{cue}"].notna().equals(trials[f"cue_{cue}"].notna())
    rules = ["minimum-variance", "competitive", "stochastic"]
    assert usual(trials) == rules + MODELS
    assert usual(trials.assign(cue_touch=0.0)) == rules
    assert usual(rf.simulate("stochastic", localisation(40), SENSES)) == rules
    assert usual(rf.simulate("causal-averaging", pairs(9, "same"), TRUTH)) == MODELS


def test_a_button_is_the_nearest_to_the_estimate():
    table = pd.DataFrame({"cue_visual": 1.0, "report": [-4, 0, 2], "subject": [1, 2, 3]})
    p = {"visual_sd": 2, "lapse": 0.03}
    found = rf.loglik("competitive", table.assign(buttons="[2, -4, 0]"), p)
    assert_allclose(np.exp(found), 0.97 * np.diff(norm(1, 2).cdf([-np.inf, -2, 1, np.inf])) + 0.01)


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("causal-matching", {"cue_touch": 1.0}, "subject 1, trial 1: .* two cues at a time"),
        ("causal-matching", {"report": 1.0}, "not on one trial"),
        ("causal-matching", {"buttons": "0 2"}, "report_visual is 1, which is not among"),
        ("stochastic", {"buttons": "left right"}, "must list the same"),
        ("stochastic", {"buttons": ["0 1", "0 1 2"]}, "must list the same"),
        ("stochastic", {"buttons": 4}, "must list the same"),
        ("delta", {"buttons": "0 1"}, "no account of buttons"),
    ],
)
def test_what_a_model_cannot_represent_is_refused(model, columns, message):
    table = pd.DataFrame({"cue_visual": [0.0, 1], "cue_auditory": 3.0, "report_visual": [0.0, 1]})
    with pytest.raises(rf.InputError, match=message):
        rf.fit(model, table.assign(**columns))


@pytest.fixture(scope="module")
def liu(shared):
    return pointing.published()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_published_fits_have_their_published_likelihood(strategy, liu):
    trials, published = liu[0], liu[1].loc[strategy]
    found = rf.loglik(f"causal-{strategy}", trials, published)
    assert_allclose(found, published["loglik"], atol=5, rtol=0)


def test_a_refit_does_as_well_as_the_published_fit(liu):
    trials, published = liu[0].query("subject == 8"), liu[1].loc["selection"].loc[[8]]
    fit, _ = pointing.refit("selection", trials)
    assert len(fit.estimates.columns) == 11
    at_theirs = rf.loglik("causal-selection", trials, published).item()
    assert fit.table["loglik"].item() > at_theirs - 0.01


def test_real_heading_judgements_give_plausible_senses(shared):
    """Acerbi et al. (2018) found vestibular SDs near 6.5, and visual SDs that rise with noise."""
    trials = rf.read(STUDIES / "acerbi2018.toml").query("subject == 3")
    fit = rf.fit("causal-averaging", trials, fix={"prior_mean": 0}, jobs=1)
    estimates = fit.estimates.iloc[0]
    assert fit.responses == ("right_vestibular", "same")
    assert estimates.filter(like="visual_sd").is_monotonic_increasing
    assert 4 < estimates["vestibular_sd"] < 10
    judged = fit.predict().query("response == 'same'").dropna(subset="observed")
    gap = (trials["cue_visual"] - trials["cue_vestibular"]).abs().reset_index(drop=True)
    shares = judged.groupby(gap)[["observed", "predicted"]].mean()
    assert_allclose(shares["predicted"], shares["observed"], atol=0.1)
