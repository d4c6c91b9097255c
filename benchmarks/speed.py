"""Time the two-state likelihood and fit beside statsmodels, on one core and the same data.

python benchmarks/speed.py [seed]
"""

import sys
import time
import warnings

import numpy as np
from scipy.special import expit, logit
from statsmodels.tsa.statespace.mlemodel import MLEModel
from threadpoolctl import threadpool_limits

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

    def best_of_three(self):
        with warnings.catch_warnings(action="ignore"):
            found = [self.fit(s, disp=False, maxiter=200, return_params=True) for s in STARTS]
        return max(map(self.loglike, found))


def random_schedule(random):
    """600 trials in blocks of random rotations, ending in a zero clamp."""
    lengths = np.diff([0, *np.sort(random.choice(np.arange(20, 540, 20), 5, replace=False)), 540])
    turns = [0, *random.choice([-45, -30, -15, 15, 30, 45], 5)]
    blocks = [rf.block(n, rotation=turn) for n, turn in zip(lengths, turns, strict=True)]
    return rf.schedule(*blocks, rf.block(60, clamp=0))


def quickest(work, repeats):
    """The least time of several runs, and the result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def ratio(ours, theirs):
    return f"  reafference {ours:.2f}, statsmodels {theirs:.0f}: {theirs / ours:.0f}x"


def main(seed):
    random = np.random.default_rng(seed)
    truth = dict(zip(NAMES, TRUTH, strict=True))
    trials = rf.simulate("two-state", random_schedule(random), truth, subjects=PEOPLE, seed=seed)
    peers = [Peer(person) for _, person in trials.groupby("subject")]

    sets = np.column_stack(
        [
            expit(logit(TRUTH[:4]) + random.normal(0, 0.2, (SETS, 4))),
            random.uniform(0.5, 4, (SETS, 3)),
        ]
    )
    likelihood = rf.likelihood("two-state", trials[trials["subject"] == 1])
    ours, values = quickest(lambda: likelihood(**dict(zip(NAMES, sets.T, strict=True))), 10)
    theirs, expected = quickest(lambda: [peers[0].loglike(p) for p in sets], 3)
    per_trial = 1e9 / SETS / 600
    print(f"Likelihood of {SETS} parameter sets on 600 simulated trials, ns per trial and set")
    print(ratio(ours * per_trial, theirs * per_trial))
    print(f"  largest difference in log-likelihood {np.abs(values - expected).max():.1e}")

    ours, fit = quickest(lambda: rf.fit("two-state", trials, jobs=1), 3)
    theirs, expected = quickest(lambda: [peer.best_of_three() for peer in peers], 1)
    lead = fit.table["loglik"] - expected
    print(f"Whole fit of {PEOPLE} simulated people, ms per person")
    print(ratio(1e3 * ours / PEOPLE, 1e3 * theirs / PEOPLE))
    print(f"  our optimum less theirs: from {lead.min():.1e} to {lead.max():.1e}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
