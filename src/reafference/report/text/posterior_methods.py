"""What the methods paragraph says of hierarchical fits, and of a formula's effects."""

# ruff: noqa: RUF001  (Greek letters are meant)

from collections.abc import Iterator, Mapping, Sequence

from reafference.inference.comparison.verdict import LEVEL
from reafference.inference.hierarchical.convergence import highest_rhat
from reafference.inference.hierarchical.hierarchy import GROUP_SD, LKJ
from reafference.inference.hierarchical.starting_points import CHAINS, TEAMS
from reafference.inference.results import Fit
from reafference.report.text.wording import listed

OF_VERSION_2 = (
    "Each parameter was rescaled to its allowed range and logit-transformed, and was modelled as "
    "Gaussian across participants. The population means and SDs were estimated by Monte Carlo "
    "expectation-maximisation, with weakly informative priors (Chung et al. 2013)."
)


def hierarchy(fits: Mapping[str, Fit]) -> Iterator[str]:
    posteriors = {name: fit.posterior for name, fit in fits.items() if fit.posterior}
    if not posteriors:
        yield OF_VERSION_2
        return
    yield (
        "On their link scales (logit, log or identity), the parameters were multivariate Gaussian "
        "across participants. The population means had Gaussian priors, the SDs half-normal "
        f"priors, and the correlations an LKJ({LKJ}) prior (Lewandowski et al. 2009); the table of "
        "priors gives their ranges."
    )
    if any((own.labels["effect"]["term"] != "Intercept").any() for own in posteriors.values()):
        yield "The effects of each term had Gaussian priors centred on zero."
    if any(own.cells["by"].any() for own in posteriors.values()):
        yield (
            "Each group had its own SDs, whose logarithms scattered about the common one's with a "
            f"prior SD of {GROUP_SD:g}."
        )
    effective = min(own.effective for own in posteriors.values())
    yield (
        f"The posterior was sampled in {TEAMS * CHAINS} Markov chains, which alternated "
        "multiple-proposal Metropolis updates of each participant with Hamiltonian Monte Carlo "
        "updates of the population. Sampling continued until every effect, SD and correlation had "
        f"a rank-normalised R-hat of at most {highest_rhat(effective):.2f} and bulk and tail "
        f"effective sample sizes of at least {effective:,} (Vehtari et al. 2021)."
    )
    if failed := [name for name, own in posteriors.items() if not own.converged]:
        yield f"For {listed(failed)}, sampling was stopped without meeting these criteria."
    if any(fit.settings.share for fit in fits.values()):
        yield (
            "The posterior of shared parameters was widened to a sandwich estimate of their "
            "variance, where that was larger (Shaby 2014)."
        )


def left_out(fits: Sequence[Fit]) -> Iterator[str]:
    if all(fit.posterior for fit in fits):
        yield (
            "Models were compared on the same observations by leave-one-participant-out "
            "cross-validation, with that participant's parameters integrated out, using "
            "Pareto-smoothed importance sampling (Vehtari et al. 2017). A model was rejected if "
            "its log predictive density was lower than the best model's (one-sided paired t test "
            f"across participants, α = {LEVEL}, Bonferroni-corrected for the number of tests)."
        )
    yield (
        "The Akaike and Bayesian information criteria (AIC and BIC) were computed from the "
        "marginal likelihood, with the number of participants as BIC's sample size for the "
        "population's parameters (Delattre et al. 2014)."
    )


def regression(fit: Fit) -> str:
    errors = "cluster-robust (CR2) standard errors"
    errors += ", or the jackknife's for shared parameters" * bool(fit.settings.share)
    return (
        "The effects in each formula were estimated by regressing the estimates, on their link "
        "scales, on the predictors, with "
        f"{'bootstrap standard errors' if fit.settings.average == 'group' else errors}."
    )
