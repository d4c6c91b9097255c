"""The report's methods paragraph, written to be pasted into a paper, and its references."""

# ruff: noqa: RUF001  (Greek letters are meant)

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple, TypeVar

from reafference.engine.protocol import engine_for
from reafference.inference.comparison.criteria import labelled
from reafference.inference.comparison.verdict import LEVEL
from reafference.inference.extensions import extensions_of
from reafference.inference.formulas.factor_levels import with_slopes
from reafference.inference.results import Fit
from reafference.inference.uncertainty.predictive_checks import REPLICATES
from reafference.measures.cluster_permutation import PERMUTATIONS, THRESHOLD
from reafference.measures.study_measures import Measures
from reafference.models.catalogue import MODELS
from reafference.report.findings import Findings
from reafference.report.text.bibliography import as_citation, cited_in
from reafference.report.text.measure_sentences import definitions
from reafference.report.text.posterior_methods import hierarchy, left_out, regression
from reafference.report.text.wording import listed, spoken_measure
from reafference.spec.parameters import stem_of

Key = TypeVar("Key", bound=Hashable)
Fits = Mapping[str, Fit]

FACTOR = re.compile(r"\bC\(([^()]*)\)")
AVERAGES = {
    None: "each participant's trials",
    "cycle": "each participant's cycle means",
    "group": "each group's cycle means, after aligning counterbalanced directions",
}
TARGETS = {
    "pooled": "all targets shared one state",
    "separate": "each target had its own state, with common parameters",
    "generalise": "learning generalised across targets",
    "by person": "each target had its own state for participants whose targets had different "
    "schedules",
}
TESTS = {"F": "analysis of variance", "Welch's F": "Welch's analysis of variance"}
TESTS |= {"robust F": "analysis of variance with heteroscedasticity-consistent (HC3) errors"}
TESTS |= {"multivariate F": "multivariate analysis of variance (Pillai's trace)"}
TESTS |= {"regression t": "linear regression"}
TESTS |= {name: f"{name} tests" for name in ("one-sample t", "paired t", "Welch's t")}
SCATTER = (
    "a robust estimate of the participant's reach-to-reach SD (1.4826/√2 times the median "
    "absolute difference between successive hand angles)"
)


class Methods(NamedTuple):
    paragraph: str
    references: list[str]


def methods(findings: Findings) -> Methods:
    """The references are the works that the paragraph cites. A user's source stays as written."""
    fits, built_in = findings.fits, {model.source for model in MODELS.values()}
    measured = " ".join(_measurement(findings.study.drawn)) if findings.measures.averages else ""
    said = [
        *filter(None, [measured]),
        f"Models were fitted with reafference {version('reafference')}.",
    ]
    references = set(cited_in(measured))
    for source, models in _grouped(fits, lambda fit: fit.model.source).items():
        if not source:
            said.append(f"We defined {models} for this study.")
        elif source in built_in:
            citation = as_citation(source)
            verb = "were adapted from" if citation.startswith("after ") else "followed"
            said.append(f"The equations of {models} {verb} {citation.removeprefix('after ')}.")
            references.update(cited_in(citation) or [source])
        else:
            said.append(f"The equations of {models} followed {source.removesuffix('.')}.")
            references.add(source)
    procedure = " ".join(
        [
            *_specification(fits),
            *_estimation(fits),
            *_comparison(findings),
            *_uncertainty(findings),
        ]
    )
    references.update(cited_in(procedure))
    return Methods(" ".join([*said, procedure]), sorted(references, key=str.casefold))


def methods_of_measures(measures: Measures) -> Methods:
    said = " ".join(
        [f"Data were analysed with reafference {version('reafference')}.", *_measurement(measures)]
    )
    return Methods(said, sorted(cited_in(said), key=str.casefold))


def _measurement(measures: Measures) -> Iterator[str]:
    if measures.positions.of_reaches:
        yield (
            "Responses were signed so that positive values opposed each participant's first "
            "perturbation."
        )
    if each := [
        f"{spoken_measure(name)} was {words}" for name, words in definitions(measures).items()
    ]:
        yield f"For each participant, {'; '.join(each)}."
    if measures.positions.of_reaches and measures.positions.cycles_are_uneven:
        how = (
            "Trials were counted"
            if measures.positions.cycle is None
            else "A cycle was one round of the targets"
        )
        yield f"{how}, because the recorded cycles differed in length between participants."
    if measures.by_rule and measures.windows.settings:
        yield (
            "These windows were chosen from the schedule by a fixed rule, without regard to the "
            "responses."
        )
    used = {TESTS[name] for name in measures.tests["test"]}
    if used:
        yield (
            f"Measures were tested by {listed(sorted(used))}, with 95% confidence intervals for "
            "the "
            "estimates and for the effect sizes. Follow-up tests were corrected for their number "
            "within each measure (Holm 1979)."
        )
    if (
        measures.curves
        and len(measures.positions.subjects) > measures.positions.groups.nunique() > 1
    ):
        yield (
            "The groups' curves were compared by a cluster-based permutation test (Maris & "
            f"Oostenveld 2007), with a cluster-forming threshold of p = {THRESHOLD}, the sum of F "
            "as "
            f"the cluster's mass, and up to {PERMUTATIONS:,} permutations."
        )


def _grouped(fits: Fits, key: Callable[[Fit], Key]) -> dict[Key, str]:
    """For each value of `key`, the models that have it, as in "the bayesian and mle models"."""
    groups: dict[Key, list[str]] = {}
    for name, fit in fits.items():
        groups.setdefault(key(fit), []).append(name)
    return {k: f"the {listed(names)} model{'s' * (len(names) > 1)}" for k, names in groups.items()}


def _specification(fits: Fits) -> Iterator[str]:
    trials = next(iter(fits.values())).trials
    if any(fit.model.sequential for fit in fits.values()):
        yield f"States were updated once per {trials.attrs.get('time_unit', 'trial')}."
    if "target_angle" in trials and trials["target_angle"].nunique() > 1:
        for targets, models in _grouped(fits, lambda fit: fit.targets).items():
            yield f"In {models}, {TARGETS[targets]}."
    for clauses, models in _grouped(fits, _constraints).items():
        if clauses:
            yield f"In {models}, {clauses}."

    savings, requested, held = extensions_of(list(fits.values()))
    if savings:
        each = (f"{name} ({saved:,.1f})" for name, saved in savings.items())
        yield (
            "Forward selection by the Bayesian information criterion (BIC) added these parameters "
            f"to every model, with the mean fall in BIC per participant: {listed(each)}."
        )
    if requested:
        yield f"We also estimated {listed(requested)}."
    if held:
        which = f"{'remaining ' * bool(requested)}{listed(held)} parameters"
        yield f"The {which} were fixed at their default values."


def _constraints(fit: Fit) -> str:
    """What was fixed, bounded, varied or shared."""
    settings, parameters = fit.settings, fit.model.parameters.items()
    held = {
        k: p.default
        for k, p in parameters
        if p.held and p.default and not (p.extension or k in fit.table)
    }
    fixed = {**held, **settings.fix}
    said = [
        f"{_were([key for key in fixed if fixed[key] == value])} fixed at {value:g}"
        for value in dict.fromkeys(fixed.values())
    ]
    said += [
        f"{k} was bounded to [{low:g}, {high:g}]" for k, (low, high) in settings.bounds.items()
    ]
    written = {k for key in settings.formula for k in with_slopes(fit.model, key)}
    said += [
        f"{key} followed the formula {key} ~ {FACTOR.sub(lambda found: found[1], text)}"
        for key, text in settings.formula.items()
    ]
    said += [f"{k} varied by {by}" for k, by in fit.model.vary.items() if k not in settings.formula]
    for column in dict.fromkeys(settings.between.values()) if fit.joint else ():
        if by := [
            k for k in fit.estimates if settings.between.get(k) == column and k not in written
        ]:
            every = len(by) == fit.estimates.shape[1]
            said.append(f"{'every parameter' if every else listed(by)} varied by {column}")
    if settings.share:
        whom = "groups" if settings.average == "group" else "participants"
        said.append(f"{_were(settings.share)} shared across {whom}")
    return "; ".join(said)


def _were(names: Sequence[str]) -> str:
    return f"{listed(names)} {'were' if len(names) > 1 else 'was'}"


def _estimation(fits: Fits) -> Iterator[str]:
    """One report's fits are all by least squares, all hierarchical, or all by likelihood."""
    first = next(iter(fits.values()))
    if first.method == "lsq":
        data = AVERAGES[first.settings.average]
        yield f"The noise-free predictions were fitted by least squares to {data}."
    else:
        if first.method == "hierarchical":
            yield "All participants were fitted together in a hierarchical model."
            yield from hierarchy(fits)
            yield "Individual estimates were posterior means on the link scale."
        else:
            yield "Parameters were estimated by maximum likelihood from each participant's trials."
        clauses = _grouped(fits, lambda fit: engine_for(fit.model).methods(fit.exact))
        yield from (f"The likelihood of {models} {how}." for how, models in clauses.items())
        for penalty, models in _grouped(fits, _penalty).items():
            if penalty:
                yield f"For {models} we maximised {penalty}"

    optimised = "Starting values came from individual fits," * (first.method == "hierarchical")
    yield (
        f"{optimised or 'Fits were'} optimised by sequential quadratic programming (SLSQP; Kraft "
        "1988) from multiple starting points, chosen from a Sobol sequence, and then by basin "
        "hopping."
    )
    if models := _grouped(fits, lambda fit: fit.model.smooth).get(False, ""):
        yield (
            f"Because the objective of {models} was discontinuous, the optimum was refined by "
            "differential evolution (Storn & Price 1997)."
        )
    if models := _grouped(fits, lambda fit: fit.method).get("em", ""):
        yield (
            f"For {models}, that optimum served only as a check, and the reported estimates came "
            "from expectation-maximisation."
        )


def _penalty(fit: Fit) -> str:
    """The penalty of `Problem.objective`, for each SD that the estimates were subject to."""
    said, settings = {}, fit.settings
    for name in fit.estimates if fit.method == "ml" else ():
        p = fit.model.parameters[name]
        if not p.spike or settings.bounds.get(name, (0, 0))[0] != 0:
            continue
        offset, threshold = p.spike
        if offset in fit.estimates and offset not in settings.share:
            size = SCATTER if p.unit == "scatter" else f"the size of {p.unit or 'one unit'}"
            said[stem_of(name)] = (
                f"a penalised log-likelihood, log L + min(0, log(σ / ({threshold:g} s))), subject "
                f"to σ ≥ {p.bounds[0]:g} s, where σ is the parameter {stem_of(name)} and s is "
                f"{size}. Without the penalty, the likelihood is unbounded as σ approaches 0 with "
                f"the parameter {stem_of(offset)} equal to the first response. Reported "
                "log-likelihoods and information criteria did not include the penalty."
            )
    return " We likewise maximised ".join(said.values())


def _comparison(findings: Findings) -> Iterator[str]:
    analysis, method = findings.analysis, findings.analysis.fits[0].method
    rivals = any(len(fits) > 1 for fits in analysis.by_responses)
    if rivals and method == "lsq":
        yield "Models were ranked by their mean squared error."
    elif rivals:
        if analysis.populations:
            yield (
                "For model comparison, each model was refitted hierarchically, with all "
                "participants drawn from one population."
            )
            yield from hierarchy(labelled(analysis.compared[analysis.primary]))
        if analysis.populations or method == "hierarchical":
            yield from left_out(analysis.compared[analysis.primary])
        else:
            yield (
                "The Akaike and Bayesian information criteria (AIC and BIC) were summed over "
                "participants, counting only parameters that affected a participant's likelihood. "
                "Models were compared on the same observations by parametric bootstrap "
                "cross-fitting (Wagenmakers et al. 2004): data were simulated from each model's "
                "fit, and refitted with that model and with the one that had the lowest BIC, which "
                "was itself tested against every rival. A model was rejected if its signed root "
                "log-likelihood ratio was lower in the observed than in the simulated data "
                f"(one-sided paired t test, α = {LEVEL}, Bonferroni-corrected for the number of "
                "tests, with a double-bootstrap bias correction)."
            )
        yield (
            "Model frequencies and protected exceedance probabilities were estimated by "
            "random-effects Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014), "
            "with −BIC/2 as the log evidence."
        )
    if len(findings.factors):
        yield (
            "Each level of a factor was given the mean evidence of the variants that had it (Penny "
            "et al. 2010)."
        )
    if findings.held_out:
        yield (
            "For cross-validation, each of the last five tenths of a participant's trials was "
            "predicted from a fit to all earlier trials, unless it depended on a parameter that "
            "those could not inform."
        )
    if len(findings.checks):
        yield (
            "Goodness of fit was checked by comparing the mean responses, and the autocorrelation, "
            f"heteroscedasticity and kurtosis of the residuals, with those of {REPLICATES} "
            "sessions simulated for each participant."
        )


def _uncertainty(findings: Findings) -> Iterator[str]:
    fits = list(findings.fits.values())
    first, tests = fits[0], "paired t tests within participants and Welch's t tests between groups"
    if first.settings.average == "group":
        tests = "the same bootstrap"
        yield (
            "The 95% confidence intervals came from a bootstrap, in which participants were "
            "resampled and their means refitted 200 times."
        )
    elif first.posterior:
        tests = "twice the posterior probability of the opposite sign"
        yield "Intervals for the population were central 95% credible intervals."
    elif first.method == "hierarchical":
        tests = "t tests with the same standard errors"
        yield (
            "The 95% confidence intervals of the population means used standard errors from the "
            "observed information (Louis 1982)."
        )
    elif len(first.table) > 1:
        if any({*fit.estimates} - {*fit.settings.share} for fit in fits):
            yield (
                "The 95% confidence intervals of the means across participants were percentile "
                "bootstrap intervals, widened to Student's t interval where that was wider."
            )
        if any(fit.settings.share for fit in fits):
            yield (
                "Intervals and t tests of shared parameters used jackknife standard errors across "
                "participants."
            )
    if len(findings.effects) and not first.posterior:
        yield regression(first)
    if len(findings.contrasts):
        yield f"Differences were tested by {tests}, corrected for multiple tests (Holm 1979)."
    if len(findings.intervals) and first.settings.average != "group":
        yield _individual_intervals(findings)


def _individual_intervals(findings: Findings) -> str:
    fits, method = findings.fits, findings.interval_method or "calibrated"
    if findings.analysis.fits[0].method == "hierarchical":
        return "Individual intervals were central 95% credible intervals."
    if method == "bootstrap":
        return "Individual 95% intervals were percentiles of 200 parametric bootstrap refits."
    said = "Individual 95% intervals were profile-likelihood intervals."
    learners = _grouped(fits, lambda fit: fit.model.sequential).get(True)
    if method == "profile" or not learners:
        return said
    return (
        f"{said} For {learners}, the threshold was raised where necessary until an interval held "
        "95% of a Markov chain Monte Carlo sample of the posterior. If the residuals were "
        "heteroscedastic or heavy-tailed, it was raised further by the ratio of the sandwich "
        "variance (HC3; MacKinnon & White 1985) to the model's own."
    )
