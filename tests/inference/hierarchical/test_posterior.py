"""What a hierarchical fit is asked, and what it gives. The people are simulated."""

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from people import population, short
from scipy.special import expit, logit
from studies import TYPICAL, localisation, rebound

import reafference as rf
from reafference.inference.hierarchical import sampling
from reafference.inference.storage import journal

PHASES = rf.schedule(
    *(rf.block(25, rotation=r, phase=k) for k in ("early", "late") for r in (30, -30, 0))
)
FORMULA = "learning ~ group * phase + age"
FEW = rf.simulate("one-state", short(), population("one-state", 6))
QUICK = {"method": "hierarchical", "draws": 50, "fix": {"bias": 0}}


@pytest.fixture(scope="module")
def fit():
    """Patients relearn faster, learning falls with age, and fast learners have less motor noise."""
    values, random = population("one-state", 30), np.random.default_rng(0)
    who = pd.DataFrame({"age": random.uniform(20, 80, 30)}, values.index)
    who["group"], own = np.where(who.index % 2, "control", "patient"), random.normal(0, 0.4, 30)
    early = logit(0.15) + own - 0.02 * (who["age"] - 50)
    values["learning[early]"] = expit(early)
    values["learning[late]"] = expit(early + 0.6 * (who["group"] == "patient"))
    values["motor_sd"] = 3 * np.exp(-0.7 * own + random.normal(0, 0.1, 30))
    trials = rf.simulate(rf.vary("one-state", learning="phase"), PHASES, values).join(
        who, on="subject"
    )
    return rf.fit("one-state", trials, method="hierarchical", formula=FORMULA, draws=200)


def test_effects_and_correlations_are_recovered(fit):
    effects = fit.effects(0.99).query("parameter == 'learning'").set_index("term")
    true = {"Intercept": logit(0.15) + 1, "group[patient]": 0, "phase[late]": 0, "age": -0.02}
    true = pd.Series(true | {"group[patient]:phase[late]": 0.6})
    assert list(effects.index) == list(true.index)
    assert true.between(effects["low"], effects["high"]).all()
    assert (effects["p"] < 0.01).equals(true != 0)
    correlations = fit.correlations().set_index(["first", "second"])
    assert correlations.loc[("learning", "motor_sd"), "high"] < -0.4
    assert ("learning", "learning:phase[late]") in correlations.index


def test_cells_and_contrasts_are_at_the_average_age(fit):
    b = fit.effects().query("parameter == 'learning'").set_index("term")["estimate"]
    age = fit.trials.groupby("subject")["age"].first().mean()
    cells = fit.population().set_index(["parameter", "level"])["mean"]
    expected = expit(b.drop("age").sum() + b["age"] * age)
    assert cells["learning[late]", "patient"] == pytest.approx(expected, rel=0.01)
    assert list(fit.contrasts().query("by == 'phase'")["p"] < 0.01) == [False, True]
    asymptotes = fit.population(derived="asymptote")
    assert (
        len(asymptotes) == 4
        and asymptotes["mean"].between(asymptotes["low"], asymptotes["high"]).all()
    )


def test_arviz_agrees_with_the_diagnostics_and_with_leaving_people_out(fit):
    data, table = fit.to_arviz(), fit.diagnostics()
    effects = table.query("quantity == 'effect'")
    draws = data.posterior["effect"].transpose("term", "chain", "draw").to_numpy()
    assert array_stats.rhat(draws) == pytest.approx(effects["rhat"])
    assert array_stats.ess(draws) == pytest.approx(effects["ess_bulk"])
    assert table["rhat"].max() <= 1.02 and table[["ess_bulk", "ess_tail"]].min(axis=None) >= 200
    own = data.posterior["person"].sel(subject=3, parameter="motor_sd")
    assert float(own.median()) == pytest.approx(fit.table.at[3, "motor_sd"], rel=0.02)
    harmonic = -np.log(
        np.exp(fit.table["loglik"].to_numpy() - data.log_likelihood["responses"]).mean(
            ["chain", "draw"]
        )
    )
    assert np.median(fit.posterior.people["loo"] - fit.table["loglik"] - harmonic) == pytest.approx(
        0, abs=0.05
    )


def test_it_is_stored_whole_and_opens_without_its_model(fit, tmp_path):
    rf.save(fit, tmp_path / "fit.json")
    path = tmp_path / "fit.json"
    for _ in range(2):
        loaded = rf.load(path)
        for ask in "effects", "correlations", "priors", "diagnostics", "population", "intervals":
            pd.testing.assert_frame_equal(getattr(loaded, ask)(), getattr(fit, ask)())
        assert loaded.to_arviz().posterior.equals(fit.to_arviz().posterior)
        assert loaded.settings == fit.settings
        path.write_text(path.read_text().replace('"built_in":true', '"built_in":false'))


def test_the_report_shows_effects_correlations_and_priors(fit, tmp_path):
    page = rf.write(fit, tmp_path, intervals="none").read_text(encoding="utf-8")
    for part in 'id="effects"', 'id="correlations"', 'id="priors"', "LKJ(2)", "Vehtari, A.":
        assert part in page
    assert "Not converged" not in page
    assert len(pd.read_csv(tmp_path / "effects.csv")) == len(fit.effects())
    assert list(pd.read_csv(tmp_path / "priors.csv")["parameter"]) == list(
        fit.priors()["parameter"]
    )


def test_units_and_coding_change_no_conclusion():
    trials = FEW.assign(age=20.0 + 9 * FEW["subject"], arm=np.where(FEW["subject"] % 2, "a", "b"))
    plain = rf.fit("one-state", trials, formula="learning ~ arm + age", **QUICK)
    other = trials.assign(age=12 * trials["age"] + 1000)
    other = rf.fit("one-state", other, formula="learning ~ 0 + arm + age", **QUICK)
    first, second = (
        f.effects().query("parameter == 'learning'").set_index("term")["estimate"]
        for f in (plain, other)
    )
    assert 12 * second["age"] == pytest.approx(first["age"], abs=0.003)
    assert second["arm[b]"] - second["arm[a]"] == pytest.approx(first["arm[b]"], abs=0.15)


def test_vary_is_short_for_a_formula_and_a_formula_can_say_what_is_random():
    trials = FEW.assign(half=FEW["trial"] > 40, group=FEW["subject"] % 2)
    short = rf.fit("one-state", trials, vary={"learning": ["group", "half"]}, **QUICK)
    long = rf.fit("one-state", trials, formula="learning ~ group * half", **QUICK)
    assert long.table.equals(short.table)
    fit = rf.fit("one-state", trials, formula="learning ~ half + (1 | subject)", **QUICK)
    changes = logit(fit.table["learning[True]"]) - logit(fit.table["learning[False]"])
    assert changes.std() < 1e-5 < fit.table["learning[True]"].std()


def test_a_prior_is_in_natural_units_and_is_all_that_speaks_of_an_idle_parameter():
    @rf.learner("idle", states={}, parameters={"a": rf.rate("").but(prior=rf.Prior(0.2, 0.4, 0.3))})
    def idle(state, p, trial, noise):
        trial.reach(1e-6 * p.a)
        return {}

    trials = rf.simulate(idle, short(), {"a": 0.3, "motor_sd": 1, "bias": 0}, 4)
    for priors, expected in ({}, [0.2, 0.4]), ({"a": (0.6, 0.9)}, [0.6, 0.9]):
        fit = rf.fit(idle, trials, method="hierarchical", priors=priors, fix={"bias": 0})
        assert list(fit.priors().loc[0, ["low", "high", "spread"]]) == pytest.approx(
            [*expected, 0.3]
        )
        assert list(fit.population().loc[0, ["low", "high"]]) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"learning": (0, 0.5)}}, "strictly between 0 and 1"),
        ({"priors": {"learning": 0.1}}, r"must be \(low, high\)"),
        ({"priors": {"lerning": (0.1, 0.2)}}, "Did you mean 'learning'"),
        ({"priors": {"learning": rf.Prior(0.1, 0.2, spread=0)}}, "use `share`"),
        ({"priors": {"bias": (-1, 1)}}, "fixed, so it cannot have a prior"),
        ({"priors": {"learning": (0.1, 0.2)}, "method": "ml"}, "Only a hierarchical fit has"),
        (
            {"priors": {"learning:trial": (0, 1)}, "formula": "learning ~ trial"},
            "no prior of its own",
        ),
        ({"formula": "bias ~ trial", "fix": {"bias": 0, "bias:trial": 0}}, "cannot have a formula"),
        ({"share": "all"}, "none has a spread"),
        ({"draws": 5}, "draws must be a whole number from 50"),
    ],
)
def test_impossible_requests_name_the_remedy(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.fit("one-state", FEW, **QUICK | options)


def test_the_prior_predictive_check_passes_weak_priors_and_fails_wrong_ones():
    def inside(**options):
        table = rf.prior_predictive("one-state", FEW, **options)
        return table["observed"].between(table["low"], table["high"]).mean()

    assert inside() > 0.95
    tight = {k: rf.Prior(0.999 * v, 1.001 * v, 1e-4) for k, v in TYPICAL["one-state"].items()}
    assert inside(priors=tight | {"learning": (0.001, 0.01)}) < 0.75
    table = rf.prior_predictive("one-state", rebound()[:120], priors=tight).query(
        "statistic == 'mean'"
    )
    curve = rf.predict("one-state", rebound()[:120], TYPICAL["one-state"])["curve"]
    assert list(table["median"]) == pytest.approx(curve.to_numpy().reshape(40, 3).mean(1), abs=0.3)
    assert table["observed"].isna().all()
    cues = rf.simulate("minimum-variance", localisation(90), {"visual_sd": 2, "auditory_sd": 5}, 3)
    assert rf.prior_predictive("minimum-variance", cues)["observed"].notna().all()


def test_chains_that_do_not_converge_say_so_first(monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "PATIENCE", 1)
    monkeypatch.setattr("reafference.inference.hierarchical.adaptation.LONGEST_STEP", 1e-3)
    monkeypatch.setattr("reafference.inference.hierarchical.markov_chains.MOST_LEAPS", 1)
    with pytest.warns(UserWarning, match="did not converge in 50 iterations"):
        fit = rf.fit("one-state", FEW, jobs=1, **QUICK)
    assert repr(fit).startswith("The hierarchical fit of one-state did not converge")
    for table in fit.table, fit.population(), fit.intervals():
        assert table["status"].str.startswith("not converged").all()
    with pytest.warns(UserWarning, match="did not converge"):
        fit.effects()
    page = rf.write(fit, tmp_path, intervals="none").read_text(encoding="utf-8")
    assert page.index("did not converge") < page.index("<h1>")


def test_a_seed_decides_the_draws_whatever_the_jobs():
    one, two = (rf.fit("one-state", FEW, jobs=jobs, **QUICK) for jobs in (1, 2))
    assert one.table.equals(two.table) and one.effects().equals(two.effects())
    assert not rf.fit("one-state", FEW, seed=1, **QUICK).effects().equals(one.effects())


def test_a_run_that_was_killed_carries_on_to_the_same_result(monkeypatch, tmp_path):
    whole, advanced = rf.fit("one-state", FEW, jobs=1, **QUICK), []
    chains = sampling.advance.__globals__["Chains"]
    start = chains.__init__

    def counted(self, *arguments):
        advanced.append(1)
        if len(advanced) == 8:
            raise KeyboardInterrupt
        start(self, *arguments)

    monkeypatch.setattr(journal, "PATIENCE", 0)
    monkeypatch.setattr(chains, "__init__", counted)
    with pytest.raises(KeyboardInterrupt), rf.resumable(tmp_path):
        rf.fit("one-state", FEW, jobs=1, **QUICK)
    with rf.resumable(tmp_path):
        resumed = rf.fit("one-state", FEW, jobs=1, **QUICK)
    interrupted = len(advanced)
    rf.fit("one-state", FEW, jobs=1, **QUICK)
    assert len(advanced) - interrupted == interrupted - 1  # only the stretch that was cut is redone
    assert resumed.table.equals(whole.table) and resumed.effects().equals(whole.effects())


def test_one_parameter_has_no_correlations_and_every_level_may_be_random(tmp_path):
    fix = {
        name: TYPICAL["one-state"][name] for name in ("retention", "state_sd", "motor_sd", "bias")
    }
    options = QUICK | {"fix": fix}
    fit = rf.fit("one-state", FEW, **options)
    assert fit.correlations().empty and "correlation" not in fit.to_arviz().posterior
    assert 'id="correlations"' not in rf.write(fit, tmp_path).read_text(encoding="utf-8")
    halves, formula = FEW.assign(half=FEW["trial"] > 40), "learning ~ half + (0 + half | subject)"
    assert (
        rf.fit("one-state", halves, formula=formula, **options).population()["spread"] > 0
    ).all()


def test_too_large_a_study_is_refused_before_anyone_is_fitted(monkeypatch):
    monkeypatch.setattr("reafference.inference.hierarchical.specification.MOST_VALUES", 20)
    monkeypatch.delattr("reafference.inference.fitting.for_each")
    with pytest.raises(rf.InputError, match="6 people with 4 parameters each are over the limit"):
        rf.fit("one-state", FEW, **QUICK)
