import re
import sys
from dataclasses import replace

import pandas as pd
import pytest

import reafference as rf
from reafference.cli import main
from reafference.models.arm import dead_reckoning, published
from reafference.papers import dark_arm, integrating, poster, recalibrating, reproduction
from reafference.spec.observer import observer


def test_every_claim_holds_except_where_a_paper_is_wrong(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["reafference", "reproduce", "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match="0"):
        main()
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert list(claims.columns[:4]) == ["claim", "published", "computed", "holds"]
    outcomes = claims.fillna("none").groupby("basis")["holds"].agg(set).to_dict()
    assert outcomes == {
        "equations": {True},
        "calibrated": {True},
        "our formula": {True},
        "paper is wrong": {False},
        "untestable": {"none"},
    }
    held = claims["holds"].eq(True).sum()
    assert held >= 20
    assert f"{held} of {held} claims hold" in capsys.readouterr().out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'id="(?!part|limits)(\w+)"', page)) == set(reproduction.FIGURES)


def averaging(x, variances, one_of):
    """Equal weights."""
    return sum(x) / len(x)


def with_preset(name, **changes):
    model = rf.MODELS[name]
    published = model.presets["poster"]
    return replace(
        model, presets={"poster": replace(published, values={**published.values, **changes})}
    )


@pytest.mark.parametrize(
    ("experiment", "name", "broken", "claim"),
    [
        (
            integrating,
            "minimum-variance",
            observer("broken")(averaging),
            "reach the minimum variance",
        ),
        (recalibrating, "delta", rf.MODELS["weighted-delta"], "vision does not adapt"),
        (
            dark_arm,
            "arm-observer",
            published("broken", rf.MODELS["arm-observer"].parameters)(dead_reckoning.errors),
            "bias then declines",
        ),
        (poster, "bayesian", with_preset("bayesian", overnight=1), "lost overnight"),
    ],
    ids=["integration", "recalibration", "arm", "adaptation"],
)
def test_a_broken_model_fails_its_claim(experiment, name, broken, claim, monkeypatch):
    monkeypatch.setitem(rf.MODELS, name, broken)
    assert any(claim in found.claim and found.holds is False for found in experiment.run().claims)
