"""Which default hierarchical fits of real reaches converge, and in what time on one core?

    python studies/convergence.py [MODELS] [DATA SET ...]

MODELS are joined by commas. The real data are in ../shared.
"""

import sys
import time
import warnings

from people import STUDIES

import reafference as rf

MODELS = "one-state,two-state,mle,bayesian"
# kim2025 is left out: its targets jump, which these learners refuse.
REACHES = [
    "thart",
    "kim2019-switch",
    "liddy2026",
    "yokoi2022",
    "hadjiosif2023-experiment4",
    "ruttle-varied",
    "ruttle2021",
    "kim2019",
    "kim2018-experiment2",
    "kim2018",
    "hadjiosif2023",
    "jonker2021",
    "avraham2024",
]


def main(models=MODELS, *names):
    warnings.simplefilter("ignore")
    for model in models.split(","):
        for name in names or REACHES:
            trials, began = rf.read(STUDIES / f"{name}.toml"), time.perf_counter()
            fit = rf.fit(model, trials, method="hierarchical", jobs=1)
            seconds, table = time.perf_counter() - began, fit.diagnostics()
            worst = table.loc[table["ess_bulk"].idxmin()]
            print(
                f"{model:10}{name:26}{seconds:5.0f} s {fit.posterior.iterations:6} iterations  "
                f"{'NOT converged' if fit.warning else 'converged':14}"
                f"R-hat {table['rhat'].max():.3f}  ESS {worst['ess_bulk']:.0f} "
                f"({worst['quantity']} of {worst['name']})",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
