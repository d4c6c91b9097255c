"""Variants of a model, their comparison by factor, and derived quantities. All is simulated."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import simulated

import reafference as rf
from reafference.cli import main
from reafference.commands.choosing import chosen_variant

PLAN = rf.schedule(rf.block(20), rf.block(60, rotation=30), rf.block(30, clamp=0))
FIXES = {
    "full": {},
    "kept": {"retention": 1},
    "unbiased": {"bias": 0},
    "both": {"retention": 1, "bias": 0},
}


def test_variants_are_named_constrained_stored_and_compared_by_factor(tmp_path):
    trials = simulated("one-state", PLAN, subjects=6, retention=0.9, bias=0)
    variants = [rf.Variant(name, "one-state", fix=fix) for name, fix in FIXES.items()]
    analysis = rf.analyse(trials, variants, fix={"state_sd": 0.8}, bounds={"bias": (-9, 9)}, jobs=1)
    rf.save(analysis, tmp_path / "result.json")
    analysis = rf.load(tmp_path / "result.json")
    plain = rf.fit("one-state", trials, fix=FIXES["both"] | {"state_sd": 0.8}, jobs=1)
    pd.testing.assert_frame_equal(analysis["both"].table, plain.table)

    table = analysis.factors.set_index(["factor", "level"])
    assert table.index[table["delta_bic"] == 0].tolist() == [
        ("retention", "free"),
        ("bias", "fixed at 0"),
    ]
    evidence = {name: -analysis[name].table["bic"] / 2 for name in FIXES}
    gain = np.logaddexp(evidence["unbiased"], evidence["both"]) - np.logaddexp(
        evidence["full"], evidence["kept"]
    )
    assert table.loc[("bias", "free"), "delta_bic"] == pytest.approx(2 * gain.sum())


def test_a_variant_is_spelled_on_the_command_line(tmp_path, monkeypatch, capsys):
    variant = chosen_variant("by day = two-state(bias=0, fast_learning ~ session, force_gain)")
    assert (variant.name, variant.model, variant.fix) == ("by day", "two-state", {"bias": "0"})
    assert (variant.vary, variant.free) == ({"fast_learning": "session"}, ["force_gain"])
    with pytest.raises(rf.InputError, match="NAME=MODEL"):
        chosen_variant("kept=one-state")

    simulated("one-state", PLAN, subjects=3).to_csv(tmp_path / "trials.csv", index=False)
    monkeypatch.chdir(tmp_path)
    models = ["--model", "one-state", "--model", "kept=one-state(retention=1)"]
    monkeypatch.setattr(sys, "argv", ["", "fit", "trials.csv", *models, "--intervals", "none"])
    with pytest.raises(SystemExit):
        main()
    assert "fixed at 1" in capsys.readouterr().out
    assert set(pd.read_csv("results/fits.csv")["model"]) == {"one-state", "kept"}


@pytest.mark.parametrize("model", ["one-state", "two-state"])
def test_the_asymptote_is_where_the_curve_ends(model):
    fit = rf.fit(model, simulated(model, subjects=1), jobs=1)
    curve = rf.predict(model, rf.schedule(rf.block(20_000, rotation=-1)), fit.table.assign(bias=0))
    assert fit.population(derived="asymptote")["mean"].item() == pytest.approx(
        curve["curve"].iloc[-1], abs=1e-4
    )


@pytest.fixture(scope="module")
def groups():
    each = [
        simulated("one-state", PLAN, 8, seed, retention=kept)
        for seed, kept in enumerate((0.9, 0.99))
    ]
    return pd.concat(
        own.assign(group=name, subject=own["subject"] + 10 * k)
        for k, (name, own) in enumerate(zip("ab", each, strict=True))
    )


def test_separate_fits_give_a_t_test_of_each_persons_value(groups):
    fit = rf.fit("one-state", groups, jobs=1)
    loss = 1 - fit.table["retention"]
    found = fit.contrasts(derived={"loss": lambda p: 1 - p.retention}).iloc[0]
    assert found["p"] == pytest.approx(stats.ttest_ind(loss[8:], loss[:8], equal_var=False).pvalue)
    with pytest.raises(rf.InputError, match="Did you mean 'retention'"):
        fit.contrasts(derived={"loss": lambda p: p.retenton})


@pytest.mark.parametrize(
    "options",
    [{"draws": 100}, {"method": "lsq", "average": "group"}, {"method": "ml", "share": "retention"}],
)
def test_every_kind_of_fit_finds_the_difference_in_asymptotes(groups, options):
    found = rf.contrast("one-state", groups, "asymptote", jobs=1, **options)
    assert found["parameter"].tolist() == ["asymptote"]
    assert found["low"].item() - 0.02 < 0.15 / 0.16 - 0.15 / 0.25 < found["high"].item() + 0.02
    assert 0 < found["high"].item() - found["low"].item() < 0.15


def test_a_quantity_has_a_value_at_each_level_within_people():
    plan = PLAN.assign(half=PLAN["trial"] > 50)
    fit = rf.fit("one-state", simulated("one-state", plan, 4), vary={"learning": "half"}, jobs=1)
    doubled, plain = fit.contrasts(derived={"twice": lambda p: 2 * p.learning}), fit.contrasts()
    assert doubled["difference"].item() == pytest.approx(2 * plain["difference"].item())
    assert doubled["by"].item() == "half"
