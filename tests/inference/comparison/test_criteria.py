import pytest
from studies import rebound, simulated

import reafference as rf


@pytest.mark.parametrize(
    ("truth", "rival"),
    [
        ("one-state", "two-state"),
        ("two-state", "one-state"),
        ("bayesian", "mle"),
        ("mle", "bayesian"),
    ],
)
def test_the_generating_model_wins(truth, rival):
    trials = simulated(truth, rebound(probe_every=4), subjects=4)
    fits = [rf.fit(model, trials, jobs=1) for model in (rival, truth)]
    table = rf.compare(fits)
    assert list(table.index) == [truth, rival]
    gap = fits[0].table["bic"] - fits[1].table["bic"]
    assert table.loc[rival, "delta_bic"] == pytest.approx(gap.sum())
    assert table.loc[truth, "wins_bic"] == (gap > 0).sum()


def test_fits_of_different_observations_are_refused():
    trials = simulated("mle", rebound(probe_every=8), subjects=2)
    reaches = rf.fit("one-state", trials)
    with pytest.raises(rf.InputError, match=r"responses=\['hand_angle'\]"):
        rf.compare([rf.fit("mle", trials), reaches])
    for other in (
        trials[:-5],
        trials[trials["subject"] == 1],
        trials.assign(excluded_by_authors=trials.index == 3),
    ):
        with pytest.raises(rf.InputError, match="different observations"):
            rf.compare([reaches, rf.fit("one-state", other)])
    with pytest.raises(rf.InputError, match="different methods"):
        rf.compare([reaches, rf.fit("one-state", trials, method="lsq")])


def test_one_model_fitted_two_ways_keeps_both_rows():
    trials = simulated("one-state", subjects=2)
    backwards = trials.sort_values("subject", ascending=False, kind="stable")
    table = rf.compare(
        [rf.fit("one-state", trials), rf.fit("one-state", backwards, fix={"learning": 0})]
    )
    assert table["parameters"].to_dict() == {"one-state #1": 5, "one-state #2": 4}


def test_a_person_whom_one_model_cannot_fit_counts_for_none():
    trials = simulated("two-state", subjects=2)
    trials["hand_angle"] = trials["hand_angle"].where(
        (trials["subject"] == 1) | trials["trial"].between(70, 75)
    )
    fits = [rf.fit(model, trials) for model in ("one-state", "two-state")]
    assert fits[0].table["loglik"].notna().all()
    assert rf.compare(fits).loc["one-state", ["people", "loglik"]].tolist() == [
        1,
        fits[0].table["loglik"][1],
    ]


def test_an_analysis_compares_on_shared_responses_and_then_on_fuller_ones():
    trials = simulated("mle", rebound(probe_every=8, senses=["proprio"]), subjects=2)
    analysis = rf.analyse(trials, ["mle", "one-state", "bayesian"], fix={"report_bias": -1})
    by_responses = analysis.comparison.groupby("responses")["model"].agg(set).to_dict()
    assert by_responses == {
        "hand_angle": {"mle", "one-state", "bayesian"},
        "hand_angle+hand_report": {"mle", "bayesian"},
    }
    assert list(analysis.table.columns[:3]) == ["model", "responses", "subject"]
    assert analysis["mle"].table.equals(rf.fit("mle", trials, fix={"report_bias": -1}).table)
    with pytest.raises(rf.InputError, match="Unknown parameter 'slow_learning'"):
        rf.analyse(trials, ["mle", "one-state"], fix={"slow_learning": 0})
