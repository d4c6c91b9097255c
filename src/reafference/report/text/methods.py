"""The report's paragraph of methods."""

from importlib.metadata import version

from reafference.engine.protocol import engine_for
from reafference.inference.comparison.verdict import LEVEL
from reafference.inference.extensions import account
from reafference.inference.results import Fit
from reafference.report.findings import Findings
from reafference.report.text.wording import listed

INTERVALS = {
    "calibrated": "profile-likelihood intervals, with the threshold raised where needed until they "
    "hold 95% of the posterior",
    "profile": "profile-likelihood intervals",
    "bootstrap": "percentiles of a parametric bootstrap of 200",
}
TARGETS = {
    "pooled": "all targets shared one state",
    "separate": "each target had its own state, with shared parameters",
    "generalise": "learning generalised across targets",
    "by person": "targets had their own states where they had their own schedules",
}
POOLED = (
    "For this comparison each model was fitted hierarchically, with everyone drawn from one "
    "population, and scored by its marginal likelihood. "
)


def _likelihood(fits: dict[str, Fit]) -> list[str]:
    together = [name for name, fit in fits.items() if fit.method == "hierarchical"]
    said = []
    if len(together) < len(fits):
        said.append("Each person's parameters maximise the likelihood of their responses.")
    if together:
        said.append(
            f"In {listed(together)}, the logit of each parameter's place in its range was Gaussian "
            "across people. The means and spreads were fitted by EM under weak priors, with each "
            "person's parameters integrated out by importance sampling, and a person's estimates "
            "are posterior means on that scale."
        )
    by_method: dict[str, list[str]] = {}
    for name, fit in fits.items():
        by_method.setdefault(engine_for(fit.model).methods(fit.exact), []).append(name)
    said += [f"The likelihood of {listed(names)} {how}." for how, names in by_method.items()]
    if not together and any({"motor_sd", "bias"} <= {*fit.estimates} for fit in fits.values()):
        said.append(
            "The spike that the first reach gives the likelihood as motor noise vanishes was "
            "discounted, below 0.4 of the hand's scatter from reach to reach."
        )
    return said


def methods(findings: Findings) -> str:
    """A paragraph to adapt for a paper."""
    fits, named = findings.analysis.fullest, findings.fits
    first = fits[0]
    by_source: dict[str, list[str]] = {}
    for name, fit in named.items():
        by_source.setdefault(fit.model.source or "the analyst's own definition", []).append(name)
    said = [f"Models were fitted with reafference {version('reafference')}."]
    said += [
        f"The equations of {listed(names)} follow {source}." for source, names in by_source.items()
    ]
    if any(fit.model.sequential for fit in fits):
        said.append(f"One step of a learner is one {first.trials.attrs.get('time_unit', 'trial')}.")

    if first.method == "lsq":
        target = {
            None: "each person's trials",
            "cycle": "each person's cycle means",
            "group": "each group's cycle means, with counterbalanced directions aligned",
        }[first.settings.average]
        said.append(f"The noiseless curve was fitted by least squares to {target}.")
    else:
        said += _likelihood(named)
    said.append("Optima were found by SLSQP from screened Sobol points, then by basin hopping.")
    if by_em := [name for name, fit in named.items() if fit.method == "em"]:
        said.append(f"For {listed(by_em)} it served only to check the estimates of EM.")
    if jumpy := [name for name, fit in named.items() if not fit.model.smooth]:
        said.append(
            f"For {listed(jumpy)}, whose likelihood jumps, differential evolution followed."
        )
    for name, fit in named.items():
        if limits := _constraints(fit):
            said.append(f"In {name}, {listed(limits)}.")
    said += filter(None, [account(fits)])
    if "target_angle" in first.trials and first.trials["target_angle"].nunique() > 1:
        for way, words in TARGETS.items():
            if names := [name for name, fit in named.items() if fit.targets == way]:
                said.append(f"In {listed(names)}, {words}.")
    if len(fits) > 1 and first.method != "lsq":
        said.append(
            "Models were compared on the same observations by parametric bootstrap cross-fitting "
            "(Wagenmakers et al. 2004). People were simulated from each model's fit and refitted "
            "by that model and by the one with the lowest BIC, or for that one by each rival. A "
            "model was ruled out if its signed root likelihood ratio was lower for the real people "
            f"than for the simulated ones (one-sided paired t test at {LEVEL}, with Bonferroni's "
            "correction for the number of tests and a double bootstrap's for bias). "
            + POOLED
            * bool(findings.analysis.populations)
            + "AIC and BIC were summed over people; a parameter that a person's trials cannot "
            "inform was not counted. "
            "The models' frequencies and protected exceedance probabilities follow Stephan et al. "
            "(2009) and Rigoux et al. (2014), with BIC as the evidence."
        )
    if findings.held_out:
        said.append(
            "Each of the last five tenths of the trials was predicted from a fit to those before, "
            "unless it depended on a parameter that those could not inform."
        )
    return " ".join([*said, *_uncertainty(findings)])


def _constraints(fit: Fit) -> list[str]:
    """What was held, bounded, varied or shared, as clauses."""
    settings, parameters = fit.settings, fit.model.parameters.items()
    held = {
        k: p.default
        for k, p in parameters
        if p.held and p.default and not (p.extension or k in fit.table)
    }
    said = [f"{key} = {value:g}" for key, value in {**held, **settings.fix}.items()]
    said += [f"{low:g} ≤ {key} ≤ {high:g}" for key, (low, high) in settings.bounds.items()]
    said += [f"{key} varied by {column}" for key, column in fit.model.vary.items()]
    for column in dict.fromkeys(settings.between.values()) if fit.joint else ():
        if by := [key for key in fit.estimates if settings.between.get(key) == column]:
            every = len(by) == fit.estimates.shape[1]
            said.append(f"{'every parameter' if every else listed(by)} varied by {column}")
    if settings.share:
        said.append(f"people shared {listed(settings.share)}")
    return said


def _uncertainty(findings: Findings) -> list[str]:
    first = findings.analysis.fullest[0]
    if first.settings.average == "group":
        return ["Intervals and tests come from 200 refits of means of resampled people."]
    if first.method == "hierarchical":
        return [
            "Intervals and t tests of the means use the observed information (Louis 1982). A "
            "person's intervals are the middle 95% of their posterior."
        ]
    said = ["Intervals of the means are bootstrapped across people."]
    if len(findings.contrasts):
        said.append("Differences were tested by paired t tests within people, and Welch's between.")
    if first.settings.share:
        said.append("For shared parameters, a jackknife across people serves instead.")
    if len(findings.intervals):
        learns = any(fit.model.sequential for fit in findings.fits.values())
        way = findings.interval_method or "calibrated"
        way = "profile" if way == "calibrated" and not learns else way
        said.append(f"A person's intervals are {INTERVALS[way]}.")
    return said
