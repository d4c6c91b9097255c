"""Is the posterior of a hierarchical fit right?

    python studies/calibration.py ranks [STUDIES] [MODEL ...]
    python studies/calibration.py null [STUDIES]

`ranks` is simulation-based calibration (Talts et al. 2018). Each study draws a population from the
prior and people from that, by this file's own code. If the posterior is right, the share of its
draws below each true value is uniform over studies.

`null` counts the intervals that exclude 0 when age, group and phase have no effect.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from people import population
from scipy import stats
from scipy.special import expit, logit

import reafference as rf

REACHES = rf.block(10), rf.block(50, rotation=30), rf.block(10, rotation=-30), rf.block(20, clamp=0)
PROBED = (
    rf.block(10, probe_every=3),
    rf.block(50, rotation=30, probe_every=3),
    rf.block(20, feedback=False),
)
SOURCES = np.random.default_rng(0).choice([-10.0, -5, 0, 5, 10], (90, 2))
CUES = pd.DataFrame(SOURCES, columns=["cue_visual", "cue_auditory"])
CUES.iloc[:30, 0] = CUES.iloc[30:60, 1] = np.nan

NOISE = {"motor_sd": (1.5, 4), "bias": (-1, 1)}
# For each model: its schedule, each parameter's prior range, and what is fixed.
CASES = {
    "one-state": (
        rf.schedule(*REACHES),
        {"retention": (0.85, 0.99), "learning": (0.05, 0.4), "state_sd": (0.2, 1.5), **NOISE},
        {},
    ),
    "two-state": (
        rf.schedule(*REACHES),
        {
            "fast_retention": (0.4, 0.85),
            "fast_learning": (0.1, 0.4),
            "slow_retention": (0.96, 0.998),
        }
        | {"slow_learning": (0.01, 0.08), "state_sd": (0.2, 1), **NOISE},
        {},
    ),
    "bayesian": (
        rf.schedule(*PROBED),
        {
            "retention": (0.95, 0.995),
            "visual_sd": (1, 4),
            "proprio_sd": (2, 6),
            "motor_sd": (1.5, 4),
        }
        | dict.fromkeys(["visual_drift_sd", "proprio_drift_sd", "motor_drift_sd"], (0.2, 0.8)),
        {"bias": 0, "report_bias": 0, "report_sd": 2},
    ),
    "minimum-variance": (
        CUES,
        {"visual_sd": (1, 4), "auditory_sd": (3, 9), "report_sd": (0.5, 2)},
        {"lapse": 0},
    ),
}
PEOPLE, SPREAD = 8, 0.4


def links(name):
    """To the link scale, and back."""
    if name == "bias":
        return np.asarray, np.asarray
    return (np.log, np.exp) if name.endswith("_sd") else (logit, expit)


def lkj(size, random, eta=2):
    """A correlation matrix, from beta-distributed partial correlations on a C-vine."""
    root, left = np.zeros((size, size)), np.ones(size)
    for k in range(size):
        shape = eta + (size - 2 - k) / 2
        root[k, k] = np.sqrt(left[k])
        root[k + 1 :, k] = (2 * random.beta(shape, shape, size - k - 1) - 1) * np.sqrt(
            left[k + 1 :]
        )
        left -= root[:, k] ** 2
    return root @ root.T


def ranks(model, seed, draws=100):
    """The share of the posterior below each true mean, SD, correlation and value of one person."""
    schedule, ranges, fix = CASES[model]
    random = np.random.default_rng([seed, len(ranges)])
    ends = pd.DataFrame({name: links(name)[0](np.array(pair)) for name, pair in ranges.items()})
    means = pd.Series(random.normal(ends.mean(), ends.diff().iloc[1] / 3.92), ends.columns)
    sds = pd.Series(abs(random.normal(0, SPREAD, len(means))), ends.columns)
    correlations = pd.DataFrame(lkj(len(means), random), ends.columns, ends.columns)
    people = random.multivariate_normal(means, correlations * np.outer(sds, sds), PEOPLE)
    people = pd.DataFrame(people, columns=ends.columns).apply(lambda own: links(own.name)[1](own))
    for name, parameter in rf.MODELS[model].parameters.items():
        if parameter.at_most:
            people[name] = people[[name, parameter.at_most]].min(axis=1)

    trials = rf.simulate(model, schedule, people.assign(**fix), seed=seed)
    priors = {name: rf.Prior(*pair, spread=SPREAD) for name, pair in ranges.items()}
    with warnings.catch_warnings(action="ignore"):  # one that did not converge counts too
        fit = rf.fit(
            model,
            trials,
            method="hierarchical",
            priors=priors,
            fix=fix,
            draws=draws,
            seed=seed,
            jobs=1,
        )
    posterior = fit.posterior
    truths = {
        "effect": means[posterior.labels["effect"]["parameter"]],
        "sd": sds[posterior.labels["sd"]["parameter"]],
        "correlation": correlations.stack()[
            list(map(tuple, posterior.labels["correlation"].values))
        ],
    }
    found = {k: (posterior.pooled(k) < true.to_numpy()).mean(0) for k, true in truths.items()}
    found = {k: pd.Series(found[k], list(map(str, true.index))) for k, true in truths.items()}
    found["person"] = posterior.of_person(0).lt(people.loc[0]).mean()
    return pd.concat(found), posterior.converged


def uniformity(shares):
    """For each quantity, a Kolmogorov-Smirnov p, and how often its 90% interval held the truth."""
    p = shares.apply(lambda own: stats.kstest(own, "uniform").pvalue)
    return pd.DataFrame({"p": p, "held": ((shares > 0.05) & (shares < 0.95)).mean()})


def null(seed, people=24, draws=400):
    """Whether each effect's 95% interval excludes 0. People differ in their change with phase."""
    random, values = np.random.default_rng([seed, 1]), population("one-state", people, seed)
    for phase in "early", "late":
        values[f"learning[{phase}]"] = expit(
            logit(values["learning"]) + random.normal(0, 0.15, people)
        )
    phases = [rf.block(15, rotation=r, phase=k) for k in ("early", "late") for r in (30, 0, -30, 0)]
    model = rf.vary("one-state", learning="phase")
    trials = rf.simulate(model, rf.schedule(*phases), values, seed=seed)
    trials["group"] = np.where(trials["subject"] % 2, "control", "patient")
    trials["age"] = random.uniform(20, 80, people + 1)[trials["subject"]]
    formula = "learning ~ group * phase + age"
    with warnings.catch_warnings(action="ignore"):
        fit = rf.fit(
            "one-state",
            trials,
            method="hierarchical",
            formula=formula,
            draws=draws,
            seed=seed,
            jobs=1,
        )
        effects = fit.effects().query("term != 'Intercept'").set_index("term")
    return (effects["low"] > 0) | (effects["high"] < 0)


def main(what="ranks", studies="200", *models):
    seeds = range(int(studies))
    if what == "null":
        excluded = pd.DataFrame(Parallel(-1)(delayed(null)(seed, draws=100) for seed in seeds))
        print(f"Per cent of {studies} studies\n{(100 * excluded.mean()).round(1).to_string()}")
        return
    for model in models or CASES:
        shares, converged = zip(*Parallel(-1)(delayed(ranks)(model, k) for k in seeds), strict=True)
        table = uniformity(pd.DataFrame(shares))
        least, held = table["p"].min(), 100 * table["held"].groupby(level=0).mean()
        print(
            f"{model}: {sum(converged)} of {studies} converged. Of {len(table)} quantities, "
            f"{(table['p'] < 0.05).sum()} have p < 0.05. The least p is {least:.4f}, or "
            f"{min(1, len(table) * least):.2f} after Bonferroni's correction. "
            f"90% intervals held {held.round(1).to_dict()}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
