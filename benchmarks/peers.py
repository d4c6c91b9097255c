"""Time likelihoods and fits beside statsmodels and dynamax, on one core and the same data.

python benchmarks/peers.py [seed]
"""

import os
import sys
import warnings
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.linalg import solve_discrete_are
from scipy.special import expit, logit
from statsmodels.tsa.statespace.mlemodel import MLEModel
from threadpoolctl import threadpool_limits
from timing import quickest

import reafference as rf

NAMES = [
    "fast_retention", "fast_learning", "slow_retention", "slow_learning",
    "state_sd", "motor_sd", "bias",
]  # fmt: skip
TRUTH = [0.7, 0.2, 0.99, 0.04, 0.6, 3.0, 0.5]
STARTS = [
    [0.59, 0.21, 0.992, 0.02, 1.0, 3.0, 0.0],
    [0.8, 0.1, 0.98, 0.05, 0.5, 5.0, 0.0],
    [0.4, 0.4, 0.95, 0.1, 2.0, 2.0, 0.0],
]
BAYESIAN = {"retention": 0.99, "visual_drift_sd": 0.4, "proprio_drift_sd": 0.3}
BAYESIAN |= {"motor_drift_sd": 0.5, "visual_sd": 2, "proprio_sd": 4, "report_sd": 3.5}
BAYESIAN |= {"motor_sd": 3, "report_bias": -1, "bias": 0.5}
BAYESIAN_STARTS = [
    [0.996, 0.15, 0.12, 0.07, 0.3, 0.14, 1, 1.3, 0, 0],
    [0.98, 0.5, 0.5, 0.5, 3, 3, 3, 3, 0, 0],
    [0.9, 2, 2, 2, 10, 10, 5, 5, 0, 0],
]
PEOPLE, SETS = 40, 4096


class Peer(MLEModel):
    """The two-state model at its cheapest in statsmodels: with no lost trials the error is an
    input, the matrices are constant, and the filter may stop updating once it has settled."""

    def __init__(self, person):
        super().__init__(person["hand_angle"].to_numpy(), k_states=2)
        self.follows = (person["fb_mode"] != "clamped").to_numpy()
        self.offset = np.where(self.follows, person["rotation"], person["clamp"])
        self["design"], self["selection"] = [[1.0, 1.0]], np.eye(2)
        self.ssm.initialize_known(np.zeros(2), np.zeros((2, 2)))

    def transform_params(self, u):
        share = 1 / (1 + np.exp(-u[:4]))
        rates = [share[0] * share[2], share[1], share[2], share[3] * share[1]]
        return np.array([*rates, *np.exp(u[4:6]), u[6]])

    def untransform_params(self, p):
        return np.array([*logit([p[0] / p[2], p[1], p[2], p[3] / p[1]]), *np.log(p[4:6]), p[6]])

    def update(self, params, **options):
        p = super().update(params, **options)
        cursor = self.follows * (self.endog[:, 0] - p[6]) + self.offset
        self["transition"] = np.diag(p[[0, 2]])
        self["state_intercept"] = -np.outer(p[[1, 3]], cursor)
        self["state_cov"] = p[4] ** 2 * np.eye(2)
        self["obs_cov"], self["obs_intercept"] = [[p[5] ** 2]], [p[6]]


class BayesianPeer(MLEModel):
    """The Bayesian learner likewise. With feedback on every trial its own gain is constant, and
    comes from one Riccati equation. A probe is read with the reach that follows it."""

    def __init__(self, person):
        reaches = person[person["trial_kind"] == "reach"]
        step = (person["trial_kind"] == "reach").cumsum().shift(fill_value=0)
        responses = person.groupby(step)[["hand_angle", "hand_report", "visual_report"]].first()
        super().__init__(responses.to_numpy(), k_states=3)
        self.follows = np.resize(reaches["fb_mode"] != "clamped", self.nobs)
        self.offset = np.resize(reaches["rotation"].fillna(reaches["clamp"]), self.nobs)
        self["design"], self["selection"] = [[-1, 0, -1], [0, -1, 0], [-1, 0, 0]], np.eye(3)
        self.ssm.initialize_known(np.zeros(3), np.zeros((3, 3)))

    def transform_params(self, u):
        return np.array([expit(u[0].real), *np.exp(u[1:8]), *u[8:]])

    def untransform_params(self, p):
        return np.array([logit(p[0]), *np.log(p[1:8]), *p[8:]])

    def update(self, params, **options):
        a, *sds, report_bias, bias = super().update(params, **options)
        *drifts, Vv, Vp, Vr, Vu = np.square(sds)
        H, R = np.array([[1.0, 0, 1], [0, 1, 1]]), np.array([[Vv + Vu, Vu], [Vu, Vp + Vu]])
        P = solve_discrete_are(a * np.eye(3), H.T, np.diag(drifts), R)
        K = a * P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
        hand = np.nan_to_num(self.endog[:, 0]) - bias
        self["transition"] = a * np.eye(3) - K @ (H - [1, 0, 1])
        self["state_intercept"] = K @ [self.follows * hand + self.offset, hand]
        self["state_cov"] = K @ np.diag([Vv, Vp]) @ K.T
        self["obs_cov"] = np.diag([Vu, Vr, Vr])
        self["obs_intercept"] = [[bias], [report_bias], [report_bias]]


def best_of(peer, starts, **options):
    logliks = []
    for start in starts:
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, np.linalg.LinAlgError):
            found = peer.fit(start, disp=False, maxiter=200, return_params=True, **options)
            logliks.append(peer.loglike(found))
    return max(logliks)


def dynamax_likelihood(peer):
    """The two-state likelihood of a batch of parameter sets, compiled by JAX for one core."""
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    import jax
    from dynamax.linear_gaussian_ssm.inference import lgssm_filter, make_lgssm_params

    jax.config.update("jax_enable_x64", True)
    jnp = jax.numpy

    def one(p):
        cursor = peer.follows * (peer.endog[:, 0] - p[6]) + peer.offset
        model = make_lgssm_params(
            initial_mean=jnp.zeros(2),
            initial_cov=jnp.zeros((2, 2)),
            dynamics_weights=jnp.diag(p[0:3:2]),
            dynamics_input_weights=-p[1:4:2, None],
            dynamics_cov=p[4] ** 2 * jnp.eye(2),
            emissions_weights=jnp.ones((1, 2)),
            emissions_input_weights=jnp.zeros((1, 1)),
            emissions_bias=p[6:],
            emissions_cov=p[5] ** 2 * jnp.eye(1),
        )
        # dynamax applies a row's input on the way into that row.
        return lgssm_filter(
            model, jnp.asarray(peer.endog), jnp.roll(cursor, 1)[:, None]
        ).marginal_loglik

    batch = jax.jit(jax.vmap(one))
    return lambda sets: np.asarray(batch(sets))


def random_schedule(random, trials=600, **options):
    """Blocks of random lengths and rotations, ending in a zero clamp."""
    edges = np.sort(random.choice(np.arange(1, 27), 5, replace=False))
    lengths = np.diff([0, *edges, 27, 30]) * trials // 30
    turns = [0, *random.choice([-45, -30, -15, 15, 30, 45], 5)]
    blocks = [rf.block(n, rotation=t, **options) for n, t in zip(lengths, turns, strict=False)]
    return rf.schedule(*blocks, rf.block(lengths[-1], clamp=0, **options))


def own_schedules(random, people, **options):
    """A schedule for each person, since some schedules are quicker to fit than others."""
    each = (random_schedule(random, **options).assign(subject=k + 1) for k in range(people))
    return pd.concat(each, ignore_index=True)


def row(work, peer, ours, theirs, check):
    print(
        f"| {work} | {ours:.3g} | {peer} {theirs:,.0f} | {theirs / ours:.0f} | {check} |",
        flush=True,
    )


def likelihoods(random, trials):
    rates = expit(logit(TRUTH[:4]) + random.normal(0, 0.2, (SETS, 4)))
    sets = np.column_stack([rates, random.uniform(0.5, 4, (SETS, 3))])
    likelihood, peer = rf.likelihood("two-state", trials), Peer(trials)
    ours, values = quickest([lambda: likelihood(**dict(zip(NAMES, sets.T, strict=True)))] * 10)
    others = {"statsmodels": lambda sets: [peer.loglike(p) for p in sets]}
    if find_spec("dynamax"):
        others["dynamax"] = dynamax_likelihood(peer)
    for name, other in others.items():
        theirs, expected = quickest([partial(other, sets)] * 3)
        times = np.array([ours, theirs]) * 1e9 / SETS / len(trials)
        check = f"within {np.abs(values - expected).max():.0e}"
        row("Two-state likelihood, ns per trial and set", name, *times, check)


def fits(model, trials, kind, starts, **options):
    peers = [kind(person) for _, person in trials.groupby("subject")]
    ours, fit = quickest([lambda: rf.fit(model, trials, jobs=1)] * 3)
    theirs, expected = quickest([lambda: [best_of(peer, starts, **options) for peer in peers]])
    lead = fit.table["loglik"] - expected
    times = np.array([ours, theirs]) * 1e3 / len(peers)
    check = f"ours higher by {lead.min():.0e} to {lead.max():.0e}"
    row(f"Whole `{model}` fit, ms a person", "statsmodels", *times, check)


def main(seed):
    random, truth = np.random.default_rng(seed), dict(zip(NAMES, TRUTH, strict=True))
    print("| Work | reafference | Peer | Ratio | Log-likelihoods |\n|---|---|---|---|---|")
    trials = rf.simulate("two-state", own_schedules(random, PEOPLE), truth, seed=seed)
    fits("two-state", trials, Peer, STARTS)
    probed = rf.simulate("bayesian", own_schedules(random, 20, probe_every=4), BAYESIAN, seed=seed)
    fits("bayesian", probed, BayesianPeer, BAYESIAN_STARTS, optim_complex_step=False)
    likelihoods(random, trials[trials["subject"] == 1])


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
