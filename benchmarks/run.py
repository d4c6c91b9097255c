"""Every benchmark, as Markdown tables. It needs the `benchmark` extra and a quiet machine.

python benchmarks/run.py [--seed N] [PART ...]
"""

import argparse
import secrets
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import features
import numpy as np
import processes
import reading
from peers import BAYESIAN, NAMES, TRUTH, random_schedule
from pyarrow import Table, csv

import reafference as rf


def line(work, run):
    print(f"| {work} | {run.seconds:.3g} | {run.megabytes:,.0f} |", flush=True)


def commands(seed):
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        place = {"folder": folder, "cache": Path(folder, "cache")}
        for words, note in (
            ("--help", ""),
            ("demo", ", cold"),
            ("demo", ", again"),
            ("reproduce", ""),
        ):
            line(f"`reafference {words}`{note}", processes.command(words, **place))

        random, truth = np.random.default_rng(seed), dict(zip(NAMES, TRUTH, strict=True))
        people = rf.simulate("two-state", random_schedule(random), truth, 100, seed)
        people.to_csv(Path(folder, "trials.csv"), index=False)
        words = "fit trials.csv --model two-state --method hierarchical"
        line(
            "Hierarchical `two-state`: 100 people of 600 trials, with its report",
            processes.command(words, **place),
        )
        line(
            "`recover`: the demo's four models, 100 people each",
            processes.command("recover demo/result.json", **place),
        )


def large(seed):
    print("| Work | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(Table.from_pandas(reading.simulated(12_500, 424)), Path(folder, "large.csv"))
        run = processes.command("fit large.csv --model two-state", folder=folder)
        size = Path(folder, "results", "report.html").stat().st_size / 1e6
        line(f"12,500 people and 5.3 million trials, `two-state`, to a {size:.1f} MB report", run)

    schedule = random_schedule(np.random.default_rng(seed), probe_every=4)
    trials, seconds = rf.simulate("bayesian", schedule, BAYESIAN, 1500, seed), []
    for jobs in 1, 2:
        began = time.perf_counter()
        rf.fit("bayesian", trials, jobs=jobs)
        seconds.append(time.perf_counter() - began)
    print(f"\n1,500 `bayesian` people: {seconds[0]:.1f} s on one core, {seconds[1]:.1f} s on two.")


def script(name, *arguments):
    print(processes.python(Path(__file__).parent / name, *arguments).output)


def causal(seed):
    if find_spec("bcitoolbox"):
        script("causal.py")
    else:
        print("Skipped. It needs: pip install --no-deps bcitoolbox==0.3.0")


PARTS = {
    "peers": lambda seed: script("peers.py", seed),
    "posterior": lambda seed: script("posterior.py", seed),
    "causal": causal,
    "pointing": lambda seed: script("../studies/pointing.py"),
    "commands": commands,
    "large": large,
    "features": lambda seed: features.main("features", seed),
    "models": lambda seed: features.main("models", seed),
    "reading": lambda seed: script("reading.py"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default, all: {' '.join(PARTS)}")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10_000), help="by default, a new one"
    )
    asked = parser.parse_args()
    if unknown := set(asked.parts).difference(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}, not {unknown.pop()}")
    print(f"Seed {asked.seed}")
    for part in asked.parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        PARTS[part](asked.seed)
