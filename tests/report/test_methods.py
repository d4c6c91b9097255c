"""The methods paragraph says what was done, and lists exactly the works that it cites."""

import re
from dataclasses import replace

import numpy as np
import pytest
from studies import simulated

import reafference as rf
from reafference.inference.optimise.objective import Problem
from reafference.report.findings import Findings
from reafference.report.text.bibliography import as_citation, cited_in
from reafference.report.text.methods import methods

PENALTY = "log L + min(0, log(σ / (0.4 s)))"  # noqa: RUF001


def written(model="one-state", **options):
    trials = simulated("one-state", subjects=6).assign(group=lambda t: t["subject"] % 2)
    fit = rf.fit(model, trials, jobs=1, **options)
    return methods(Findings(rf.Analysis([fit]), jobs=1))


def dates(text):
    return sorted(re.findall(r"\b(?:19|20)\d\d\b|n\.d\.", text))


def dates_of(references):
    return sorted(dates(re.search(r"\(.*?\)", reference)[0])[0] for reference in references)


@pytest.mark.parametrize("name", rf.MODELS)
def test_every_work_in_a_built_in_source_has_its_reference(name):
    citation = as_citation(rf.MODELS[name].source)
    assert dates_of(cited_in(citation)) == dates(citation) != []


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "hierarchical", "draws": 50}, {"method": "lsq", "average": "group"}],
    ids=str,
)
def test_the_references_are_the_works_that_are_cited(options):
    paragraph, references = written(**options)
    assert dates_of(references) == dates(
        paragraph.replace("(Holm 1979)", "", paragraph.count("Holm") - 1)
    )


def test_a_users_source_is_left_as_written():
    source = "after Koerding et al. (2007), misread"
    paragraph, references = written(replace(rf.MODELS["one-state"], name="own", source=source))
    assert source in paragraph
    assert [each for each in references if "rding" in each] == [source]


@pytest.mark.parametrize(
    ("options", "penalised"),
    [
        ({}, True),
        ({"bounds": {"motor_sd": (0, 9)}}, True),
        ({"bounds": {"motor_sd": (1, 9)}}, False),
        ({"fix": {"bias": 0}}, False),
        ({"share": "bias"}, False),
        ({"method": "lsq"}, False),
    ],
    ids=str,
)
def test_the_penalty_is_stated_only_where_it_was_used(options, penalised):
    assert (PENALTY in written(**options).paragraph) == penalised


def test_constraints_are_stated():
    paragraph, _ = written(fix={"bias": 0, "state_sd": 0}, share="retention")
    assert "bias and state_sd were fixed at 0; retention was shared across" in paragraph


def test_the_stated_formula_is_the_objective():
    fit = rf.fit("one-state", simulated("one-state"))
    problem = Problem(fit.model, fit.settings, fit.dataset.people[1], False)
    s = 1.4826 / np.sqrt(2) * fit.trials["hand_angle"].diff().abs().median()
    sigma = np.array([0.1, 0.3, 0.9]) * s
    values = np.tile(next(fit.people())[2], (3, 1))
    values[:, problem.space.names.index("motor_sd")] = sigma
    expected = problem.loglik(values) + np.minimum(0, np.log(sigma / (0.4 * s)))
    assert problem.objective(values) == pytest.approx(expected)
    assert problem.space.bounds["motor_sd"][0] == pytest.approx(0.04 * s)
