"""How often are the right extensions freed, and optimal people called suboptimal?

python studies/cue_defaults.py [studies]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import reafference as rf

SENSES = {"visual_sd": 2.0, "auditory_sd": 4.0, "lapse": 0.02}
TRUTHS = {
    "classic": {},
    "gain": {"auditory_gain": 0.8},
    "bias": {"auditory_bias": 2},
    "growth": {"auditory_growth": 0.4, "visual_growth": 0.2},
}


def schedule(places, trials):
    """Each cue alone, and both in conflict, equally often."""
    random, kind = np.random.default_rng(0), np.arange(trials) % 3
    place, conflict = random.choice(places, trials), random.choice([-4, 4], trials) * (kind == 2)
    cues = {"cue_visual": place + conflict, "cue_auditory": place}
    return pd.DataFrame(cues, dtype=float).mask(np.column_stack([kind == 1, kind == 0]))


def main(studies="20"):
    for name, changes in TRUTHS.items():
        freed = Counter()
        for seed in range(int(studies)):
            plan, truth = schedule([-20, -10, 0, 10, 20], 450), SENSES | changes | {"report_sd": 1}
            trials = rf.simulate("minimum-variance", plan, truth, 8, seed)
            analysis = rf.analyse(trials, ["minimum-variance", "stochastic"], jobs=1)
            freed["+".join(sorted(analysis.fits[0].settings.demanded)) or "classic"] += 1
        print(name, dict(freed), flush=True)
    for response in "right", "report":
        for lapse in 0, 0.04, 0.1:
            plan = schedule([-12, -6, -3, -1, 1, 3, 6, 12], 1200).assign(asked=response)
            trials = rf.simulate("minimum-variance", plan, SENSES | {"lapse": lapse}, 300)
            tests = rf.optimality(trials).query("quantity == 'variance'")
            print(
                f"{response}, lapse {lapse}: {(tests['p'] < 0.05).mean():.1%} rejected", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
