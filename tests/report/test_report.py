import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from studies import TYPICAL, rebound, simulated

import reafference as rf
from reafference.inference.parallel import for_each
from reafference.report.figures.figure_sections import FAMILIES, sections
from reafference.report.findings import Findings

NAMES = ["<script>", "=1+1", "$x_", "$a^$ 被験者"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def figure_texts(self):
        images = [attrs["src"].partition(",")[2] for tag, attrs in self.tags if tag == "img"]
        trees = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
        return {text.strip() for tree in trees for text in tree.itertext()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    params = pd.DataFrame([TYPICAL["bayesian"]] * len(NAMES), index=NAMES)
    trials = rf.simulate("bayesian", rebound(probe_every=8), params)
    trials["excluded_by_authors"] = trials.index == 0
    out = tmp_path_factory.mktemp("results")
    return rf.analyse(trials, ["bayesian", "mle", "one-state"], out, figures="pdf", jobs=1), out


def test_the_report_leads_with_the_answer_and_stands_alone(written):
    analysis, out = written
    page = Page(out / "report.html")
    gap = analysis.comparison["delta_bic"].iloc[-1]
    opening = page.text[page.text.index("Simulated data.") : page.text.index("Person by person")]
    assert "The bayesian model explains the reaches and probes better than mle" in opening
    assert f"BIC {gap:,.1f} lower than mle" in opening
    assert [attrs["id"] for tag, attrs in page.tags if tag == "section"] == [
        "curves", "results", "measures", "verdict", "comparison", "fit", "reaches", "probes",
        "checks", "residuals", "states", "parameters", "identifiability", "people", "status",
        "methods",
    ]  # fmt: skip
    links = [
        value for _, attrs in page.tags for key, value in attrs.items() if key in ("src", "href")
    ]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "1,151 reaches (hand_angle), and 1 more that were masked" in page.text
    assert re.search(r"bayesian model followed Haith & Vijayakumar.*Smith, Ghazizadeh", page.text)
    assert "Kalman, R. E. (1960)" in page.text


def test_users_text_stays_text(written):
    _, out = written
    page = Page(out / "report.html")
    assert "script" not in [tag for tag, _ in page.tags]
    assert set(NAMES) <= page.figure_texts()
    assert set(pd.read_csv(out / "fits.csv")["subject"]) == {*NAMES, "'=1+1"} - {"=1+1"}


def test_the_folder_holds_the_tables_the_result_and_each_figure(written):
    analysis, out = written
    assert pd.read_csv(out / "fits.csv")["loglik"].tolist() == pytest.approx(
        analysis.table["loglik"].tolist()
    )
    assert rf.load(out / "result.json").comparison.equals(analysis.comparison)
    figures = list((out / "figures").iterdir())
    assert len(figures) == 9
    assert all(path.read_bytes().startswith(b"%PDF") for path in figures)


def test_tables_without_rows_keep_their_columns(written, tmp_path):
    rf.analyse(simulated("one-state"), "one-state", tmp_path, method="lsq")
    for name in "intervals.csv", "checks.csv":
        empty, full = pd.read_csv(tmp_path / name), pd.read_csv(written[1] / name)
        assert empty.empty
        assert list(empty) == list(full)


def test_all_of_a_report_s_work_keeps_to_the_jobs_asked_for(monkeypatch, tmp_path):
    fit, asked = rf.fit("one-state", simulated("one-state")), set()

    def watched(work, tasks, jobs, *rest):
        asked.add(jobs)
        return for_each(work, tasks, jobs, *rest)

    monkeypatch.setattr("reafference.inference.fitted_model.for_each", watched)
    rf.write(fit, tmp_path, jobs=1)
    assert asked == {1}


def test_the_figure_shows_aligned_means_and_few_of_a_true_models_misfits_are_marked():
    trials = simulated("one-state", subjects=12)
    expected = -trials.groupby("trial")["hand_angle"].mean()
    trials.loc[trials["subject"] > 8, ["rotation", "hand_angle"]] *= -1
    figure = rf.figure(rf.fit("one-state", trials), "reaches")
    assert isinstance(figure, Figure)
    (curve, dots), (inside, beyond) = (
        [line.get_ydata() for line in axes.lines[:2]] for axes in figure.axes
    )
    assert dots == pytest.approx(expected)
    assert np.abs(dots - curve).mean() < 1
    assert 0.9 < len(inside) / (len(inside) + len(beyond)) < 0.995


def test_a_large_study_s_individuals_are_those_that_the_caption_says(monkeypatch):
    monkeypatch.setitem(FAMILIES, "reach", (FAMILIES["reach"][0], 5))
    monkeypatch.setattr("reafference.report.text.wording.MOST_INDIVIDUALS", 3)
    fit = rf.fit("one-state", simulated("one-state", subjects=9))
    people = sections(Findings(rf.Analysis([fit])))["people"]
    assert [panel.label for panel in people.panels] == ["Subject 1", "Subject 5", "Subject 9"]
    assert people.caption.endswith("These are 3 people from all through the table.")


def test_each_group_is_named():
    trials = simulated("one-state", subjects=4)
    figure = rf.figure(rf.fit("one-state", trials.assign(group=1 + (trials["subject"] > 2))))
    titles = [axes.get_title("left") for axes in figure.axes[::2]]
    assert titles == ["group 1", "group 2"]


def test_different_schedules_get_their_own_panels():
    other = simulated("one-state", rf.schedule(rf.block(9), rf.block(40, rotation=10)), subjects=2)
    trials = pd.concat(
        [simulated("one-state", subjects=3), other.assign(subject=other["subject"] + 3)]
    )
    titles = [axes.get_title("left") for axes in rf.figure(rf.fit("one-state", trials)).axes]
    assert titles[::2] == ["error size 10", "error size 30"]


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        (lambda t: t, {"method": "lsq", "average": "group"}, "does not penalise"),
        (
            lambda t: t.assign(hand_angle=t["hand_angle"].where(t["subject"] == 1)),
            {},
            "no responses (1)",
        ),
        (
            lambda t: t.assign(hand_angle=t["hand_angle"].where(t["trial"] < 3)),
            {},
            "Nobody could be fitted",
        ),
        (lambda t: t.assign(hand_angle=0.0), {}, "constant responses (2)"),
    ],
)
def test_awkward_results_still_get_a_report(change, settings, words, tmp_path):
    rf.analyse(
        change(simulated("two-state", subjects=2)), ["one-state", "two-state"], tmp_path, **settings
    )
    assert words in Page(tmp_path / "report.html").text


def test_a_person_whom_only_one_model_fits_is_still_drawn(tmp_path):
    trials = simulated("two-state", rf.schedule(rf.block(90, rotation=30)), subjects=2)
    rf.analyse(
        trials[(trials["subject"] == 1) | (trials["trial"] < 8)],
        ["one-state", "two-state"],
        tmp_path,
    )
    assert "too few responses (1)" in Page(tmp_path / "report.html").text


def test_the_methods_are_true_of_every_fit_or_the_report_is_refused(tmp_path):
    trials = simulated("one-state", rf.schedule(rf.block(60, rotation=30), targets=[0, 90]))
    fits = [rf.fit("one-state", trials, targets=way) for way in ("pooled", "separate")]
    text = Page(rf.write(fits, tmp_path)).text
    assert "In the one-state (pooled) model, all targets shared" in text
    assert "In the one-state (separate) model, each target had its own" in text
    with pytest.raises(rf.InputError, match="all by least squares or all by likelihood"):
        rf.write([fits[0], rf.fit("two-state", trials, method="lsq")], tmp_path)
