"""Causal inference a second time, by summing over a dense lattice of sensations.

`python tests/brute_force.py [observers]` measures the library's error against it.
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal, norm

import reafference as rf

CUES = "auditory", "visual"
STRATEGIES = "averaging", "selection", "matching"
BUTTONS = np.array([-20.0, -10, 0, 10, 20])
TASKS = {
    "one report": "report_auditory",
    "the other report": "report_visual",
    "two reports": "report_auditory+report_visual",
    "same": "same",
    "report and same": "report_auditory+same",
    "left or right": "right_auditory",
    "report and side": "report_visual+right_auditory",
    "pair and same": "report+same",
    "one button": "report_visual",
    "two buttons": "report_auditory+report_visual",
    "two buttons and same": "report_auditory+report_visual+same",
}


class Lattice:
    """Every pair of sensations within 6 SDs of one stimulus, on a Fibonacci lattice."""

    def __init__(self, stimulus, p, order):
        step, count = 1, 1
        for _ in range(order):
            step, count = count, step + count
        places = np.arange(count)
        noise = 12 * (np.column_stack([places, places * step % count]) + 0.5) / count - 6
        noise = noise[(noise**2).sum(1) < 36]
        self.mass, self.p = norm.pdf(noise).prod(1) * 144 / count, p

        sd = np.array([p[f"{cue}_sd"] * p.get(f"{cue}_pairing", 1) for cue in CUES])
        rescale = [p.get(f"{cue}_rescale", 1) for cue in CUES]
        z = rescale * ([stimulus[f"cue_{cue}"] for cue in CUES] + sd * noise)
        m, v0, v = p["prior_mean"], p["prior_sd"] ** 2, sd**2
        one = multivariate_normal([m, m], np.diag(v) + v0).logpdf(z) + np.log(p["p_common"])
        two = multivariate_normal([m, m], np.diag(v + v0)).logpdf(z) + np.log1p(-p["p_common"])
        self.posterior = np.exp(one - np.logaddexp(one, two))
        self.fused = (z @ (1 / v) + m / v0) / ((1 / v).sum() + 1 / v0)
        self.alone = dict(zip(CUES, ((z / v + m / v0) / (1 / v + 1 / v0)).T, strict=True))

    def probability(self, strategy, responses, buttons=None):
        """The probability, or density, of all of one trial's responses."""
        post, likelier, total = self.posterior, self.posterior > 0.5, 0
        ways = {
            "averaging": [(1, post, likelier)],
            "selection": [(1, likelier, likelier)],
            "matching": [(post, 1, True), (1 - post, 0, False)],
        }
        for share, weight, same in ways[strategy]:
            mass = self.mass * share
            for name, value in responses.items():
                kind, _, cue = name.partition("_")
                alone = self.alone.get(cue, self.fused)
                estimate = alone + weight * (self.fused - alone)
                if kind != "report":
                    mass = mass * ((same if kind == "same" else estimate > 0) == value)
                elif buttons is None:
                    sd = self.p["report_sd"]
                    mass = mass * np.exp(-(((value - estimate) / sd) ** 2) / 2) / sd * norm.pdf(0)
                else:
                    borders = (buttons[1:] + buttons[:-1]) / 2
                    mass = mass * (buttons[np.searchsorted(borders, estimate)] == value)
            total += mass.sum()
        return total


def observer(random):
    """Cues up to ten times apart in SD, and a hand 2 to 20 times steadier than the worse one."""
    sd = np.exp(random.uniform(np.log(3), np.log(10)))
    sds = random.permutation([sd, sd / 10 ** random.random()])
    return {
        "auditory_sd": sds[0],
        "visual_sd": sds[1],
        "auditory_rescale": random.uniform(0.8, 2),
        "report_sd": sd / random.choice([20, 20, 6, 2]),
        "p_common": random.uniform(0.05, 0.97),
        "prior_mean": random.normal(0, 3),
        "prior_sd": np.exp(random.uniform(np.log(4), np.log(50))),
    }


def errors(seed, order, repeats, **changes):
    """Errors in the log-likelihood of trials that one random observer gave to one stimulus."""
    random = np.random.default_rng(seed)
    p, sound = observer(random) | changes, random.uniform(-15, 15)
    stimulus = {"cue_auditory": sound, "cue_visual": sound + random.normal(0, 10)}
    lattice = Lattice(stimulus, p, order)
    for strategy in STRATEGIES:
        for task, asked in TASKS.items():
            buttons, model = BUTTONS if "button" in task else None, f"causal-{strategy}"
            plan = pd.DataFrame([stimulus | {"asked": asked}])
            if buttons is not None:
                plan["buttons"] = str(buttons)
            trials = rf.simulate(model, plan, p, subjects=repeats, seed=seed)
            rows = trials[asked.split("+")].to_dict("records")
            expected = np.log([lattice.probability(strategy, row, buttons) for row in rows])
            for error in rf.loglik(model, trials, p) - expected:
                yield {"seed": seed, "strategy": strategy, "task": task, "error": error}


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 30
    found = pd.DataFrame([row for seed in range(count) for row in errors(seed, 31, 2)])
    sizes = found["error"].abs().groupby([found["task"], found["strategy"]], sort=False)
    print(sizes.agg(["median", "max"]).unstack().to_string(float_format="{:.0e}".format))
