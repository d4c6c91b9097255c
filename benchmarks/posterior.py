"""The hierarchical posterior of real people beside NumPyro's NUTS, on one core each.

    python benchmarks/posterior.py [seed] [centred | non-centred]

Both have the same Kalman likelihood and the same priors. The data, of Jonker et al. (2021), are in
../shared. The score is the least bulk effective sample size among the population's means, SDs and
correlations, for each second of the whole run. Neither side's compiling is counted.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import expit

import reafference as rf

STUDY = Path(__file__).parents[1] / "tests/trials/studies/jonker2021.toml"
NAMES = "retention", "learning", "state_sd", "motor_sd", "bias"
CENTRES, WIDTHS, SPREADS = np.array([[3, -2, -1, 1, 0], [2, 2, 2, 2, 5], [1, 1, 1, 1, 3]], float)
UNLINK = expit, expit, np.exp, np.exp, np.asarray


def ours(trials, seed):
    ranges = CENTRES[:, None] + 1.96 * np.outer(WIDTHS, [-1, 1])
    priors = {
        name: rf.Prior(*unlink(ends), spread)
        for name, unlink, ends, spread in zip(NAMES, UNLINK, ranges, SPREADS, strict=True)
    }
    options = {"method": "hierarchical", "priors": priors, "seed": seed, "jobs": 1}
    rf.fit("one-state", trials[trials["subject"] < 9], draws=50, **options)
    began = time.perf_counter()
    data = rf.fit("one-state", trials, **options).to_arviz().posterior
    return time.perf_counter() - began, np.dstack(
        [data[k] for k in ("effect", "sd", "correlation")]
    )


def nuts(trials, seed, centred):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    import jax
    import numpyro
    from numpyro import distributions

    numpyro.enable_x64()
    jnp, people = jax.numpy, trials["subject"].nunique()
    hand, rotation, seen = (
        np.reshape(column.to_numpy(float), (people, -1)).T
        for column in (
            trials["hand_angle"],
            trials["rotation"].fillna(0),
            trials["fb_mode"] != "none",
        )
    )
    rows = np.nan_to_num(hand), ~np.isnan(hand), rotation, seen

    def loglik(own):
        (a, b), (q, r), bias = jax.nn.sigmoid(own.T[:2]), jnp.exp(2 * own.T[2:4]), own.T[4]

        def step(carried, row):
            (mean, variance, total), (recorded, known, turn, shown) = carried, row
            rate, spread, error = b * shown, variance + r, known * (recorded - bias - mean)
            shared = (a - rate) * variance - rate * r  # the next state's covariance with the hand
            total -= known * (jnp.log(2 * jnp.pi * spread) + error**2 / spread) / 2
            mean = a * mean - rate * (mean + turn) + shared / spread * error
            variance = (a - rate) ** 2 * variance + rate**2 * r + q - known * shared**2 / spread
            return (mean, variance, total), None

        return jax.lax.scan(step, (jnp.zeros(people),) * 3, rows)[0][2]

    def model():
        means = numpyro.sample("means", distributions.Normal(CENTRES, WIDTHS))
        sds = numpyro.sample("sds", distributions.HalfNormal(SPREADS))
        root = sds[:, None] * numpyro.sample("root", distributions.LKJCholesky(5, 2.0))
        if centred:
            each = distributions.MultivariateNormal(means, scale_tril=root).expand([people])
            own = numpyro.sample("own", each)
        else:
            own = means + numpyro.sample("u", distributions.Normal().expand([people, 5])) @ root.T
        numpyro.factor("reaches", loglik(own).sum())

    params = dict(zip(NAMES, (f(c) for f, c in zip(UNLINK, CENTRES, strict=True)), strict=True))
    expected = rf.loglik("one-state", trials, {k: float(v) for k, v in params.items()})
    assert np.allclose(loglik(np.tile(CENTRES, (people, 1))), expected, rtol=1e-9)

    def run(warm_up, draws):
        kernel = numpyro.infer.NUTS(model, init_strategy=numpyro.infer.init_to_median)
        sampler = numpyro.infer.MCMC(
            kernel, num_warmup=warm_up, num_samples=draws, progress_bar=False
        )
        began = time.perf_counter()
        sampler.run(jax.random.key(seed))
        found = {name: np.asarray(each) for name, each in sampler.get_samples().items()}
        return time.perf_counter() - began, found

    run(1, 1)
    compiling, (seconds, found) = run(1, 1)[0], run(500, 1000)
    correlations = (found["root"] @ found["root"].swapaxes(1, 2))[:, *np.triu_indices(5, 1)]
    return seconds - compiling, np.hstack([found["means"], found["sds"], correlations])[None]


def main(seed="0", form="centred"):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    trials = rf.read(STUDY, outliers="keep")
    cursor = trials["hand_angle"] + trials["rotation"].fillna(0)
    trials["hand_angle"] = trials["hand_angle"].mask(cursor.abs() > 30)
    runs = {"reafference": ours(trials, int(seed))}
    runs[f"NUTS, {form}"] = nuts(trials, int(seed), form == "centred")
    print(
        "| Sampler | Seconds | Least effective sample size | For each second |\n|---|---|---|---|"
    )
    rates = []
    for name, (seconds, draws) in runs.items():
        least = array_stats.ess(draws, 0, 1).min()
        rates.append(least / seconds)
        print(f"| {name} | {seconds:.1f} | {least:.0f} | {rates[-1]:.3g} |")
    first, second = (draws.reshape(-1, draws.shape[2]) for _, draws in runs.values())
    apart = abs(first.mean(0) - second.mean(0)) / second.std(0)
    print(f"\nRatio {rates[0] / rates[1]:.0f}. The means differ by up to {apart.max():.2f} SDs.")


if __name__ == "__main__":
    main(*sys.argv[1:])
