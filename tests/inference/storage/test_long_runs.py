"""Kills, lost workers, failures and damaged caches cost time, and never the result."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from studies import simulated

import reafference as rf
from reafference.inference.optimise import person_fit
from reafference.inference.storage import journal

# A numerical start runs with every likelihood, so it can end its own process mid-fit.
MODEL = """
import os
import numpy as np
import reafference as rf

def start(p):
    if os.path.exists(FUSE) and os.getpid() != TESTER:
        try:
            os.remove(FUSE)
        except OSError:
            return 0 * p["learning"]
        os._exit(1)
    return 0 * p["learning"]

@rf.learner(
    "fused",
    states={"x": rf.State("adaptation", start=start, numerical=True)},
    parameters={"learning": rf.rate("share corrected")},
    starts=1,
)
def fused(state, p, trial, noise):
    _, cursor = trial.reach(state.x)
    return {"x": KEPT * state.x - p.learning * cursor}
"""
TRIALS = simulated("one-state", subjects=12)


@pytest.fixture
def own(tmp_path):
    """A model in a file, with a fuse that kills the first other process to fit it."""

    def own(kept=0.97, armed=False):
        fuse, path = tmp_path / "fuse", tmp_path / "my_model.py"
        path.write_text(
            f"KEPT, FUSE, TESTER = {kept, str(fuse), os.getpid()}\n{MODEL}", encoding="utf-8"
        )
        if armed:
            fuse.touch()
        return rf.load_model(path)

    return own


@pytest.fixture
def searches(monkeypatch):
    """Counts the people who are really fitted. `stop` raises its error at that count."""
    real = person_fit._optimised

    def counted(problem):
        counted.calls += 1
        if counted.calls == counted.stop[0]:
            raise counted.stop[1]
        return real(problem)

    counted.calls, counted.stop = 0, (0, None)
    monkeypatch.setattr(person_fit, "_optimised", counted)
    monkeypatch.setattr(journal, "PATIENCE", 0)
    return counted


def test_a_killed_command_carries_on_to_the_same_result(own, tmp_path, searches):
    model, out = own(), tmp_path / "results"
    TRIALS.to_csv(tmp_path / "trials.csv", index=False)
    script = """
import os, reafference as rf
from reafference.inference.storage import journal
from reafference.inference.optimise import person_fit
journal.PATIENCE, real, calls = 0, person_fit._optimised, []
person_fit._optimised = lambda one: os._exit(9) if calls.append(1) or calls[7:] else real(one)
rf.analyse("trials.csv", rf.load_model("my_model.py"), "results", jobs=1)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert [path.name for path in out.iterdir()] == [journal.NAME]
    with (out / journal.NAME).open("ab") as file:
        file.write(b'\n0badf00d {"torn": [1, 2')

    resumed = rf.analyse(tmp_path / "trials.csv", model, out, jobs=1, intervals="none")
    assert searches.calls == 5 and not (out / journal.NAME).exists()
    whole = rf.analyse(tmp_path / "trials.csv", model, jobs=1)
    pd.testing.assert_frame_equal(resumed.table, whole.table, check_exact=True)


@pytest.mark.parametrize(
    ("change", "fitted"),
    [
        ({}, 4),
        ({"kept": 0.96}, 12),
        ({"fix": {"bias": 0}}, 12),
        ({"trials": TRIALS.assign(hand_angle=TRIALS["hand_angle"].mask(TRIALS.index == 5))}, 5),
    ],
)
def test_only_unchanged_work_is_reused_after_ctrl_c(
    change, fitted, own, tmp_path, searches, capsys
):
    def fit(kept=0.97, trials=TRIALS, **options):
        return rf.fit(own(kept), trials, jobs=1, **options).table

    searches.stop = 9, KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt), rf.resumable(tmp_path):
        fit()
    assert "Run the same again" in capsys.readouterr().err
    with rf.resumable(tmp_path):
        resumed = fit(**change)
    assert searches.calls - 9 == fitted
    pd.testing.assert_frame_equal(resumed, fit(**change), check_exact=True)


def test_every_kind_of_kept_work_comes_back_as_it_was(tmp_path, searches):
    def everything():
        shared = rf.fit("one-state", TRIALS, share="retention", jobs=1)
        means = rf.fit("one-state", TRIALS, method="lsq", average="group")
        plan = rf.design(shared, TRIALS, jobs=1)
        return shared.table, shared.intervals(jobs=1), means.intervals(repeats=20), plan.precision

    with pytest.raises(KeyboardInterrupt), rf.resumable(tmp_path):
        first, calls = everything(), searches.calls
        raise KeyboardInterrupt
    with rf.resumable(tmp_path):
        for before, again in zip(first, everything(), strict=True):
            pd.testing.assert_frame_equal(before, again, check_exact=True)
    assert searches.calls == calls


def test_one_persons_failure_costs_nobody_else(searches, tmp_path):
    searches.stop = 3, ZeroDivisionError("by zero")
    table = rf.analyse(TRIALS, "one-state", tmp_path, jobs=1, intervals="none").table
    assert table["status"][2] == "failed: ZeroDivisionError (by zero)"
    assert table["loglik"].count() == 11


def test_a_local_worker_that_dies_is_replaced(own, tmp_path):
    fit = rf.fit(own(armed=True), TRIALS, jobs=2)
    assert not (tmp_path / "fuse").exists()
    pd.testing.assert_frame_equal(fit.table, rf.fit(own(), TRIALS, jobs=1).table, check_exact=True)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(own, tmp_path):
    distributed = pytest.importorskip("distributed")
    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(
        **layout, dashboard_address="127.0.0.1:0", local_directory=tmp_path
    ) as cluster:

        def everything(jobs, model):
            fit = rf.fit(model, TRIALS, jobs=jobs)
            bootstrap = fit.intervals(method="bootstrap", repeats=20, jobs=jobs)
            sampled = rf.fit(model, TRIALS, method="hierarchical", draws=50, jobs=jobs)
            recovered = rf.recover(fit, subjects=6, jobs=jobs)
            return fit.table, bootstrap, recovered.estimates, sampled.table, sampled.effects()

        there = everything(cluster.scheduler_address, own(armed=True))
    assert not (tmp_path / "fuse").exists()
    for remote, local in zip(there, everything(1, own()), strict=True):
        pd.testing.assert_frame_equal(remote, local, check_exact=True)


def test_an_address_that_is_not_a_schedulers_is_refused_plainly():
    pytest.importorskip("distributed")
    with pytest.raises(rf.InputError, match="No Dask scheduler answers"):
        rf.fit("one-state", TRIALS, jobs="nonsense://")


def test_a_damaged_cache_is_repaired_and_one_that_cannot_be_written_is_done_without(tmp_path):
    script = (
        "from reafference.engine.compiler.code_generation import HEADER, compiled\n"
        "import ctypes, numpy as np\n"
        "r = np.array([3.0]); block = compiled(HEADER + '    r[0] *= 2')\n"
        "block.ctypes(r.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), None, None)\n"
        "print(r[0], block.cache_hits)"
    )

    def run(cache):
        settings = os.environ | {"REAFFERENCE_CACHE": str(cache)}
        return subprocess.check_output(
            [sys.executable, "-c", script], env=settings, text=True
        ).split()

    assert run(tmp_path) == ["6.0", "0"]
    (entry,) = Path(tmp_path).iterdir()
    stored = bytearray(entry.read_bytes())
    stored[len(stored) // 2] ^= 1
    entry.write_bytes(stored)
    assert [run(tmp_path), run(tmp_path)] == [["6.0", "0"], ["6.0", "1"]]
    assert run(entry / "beneath a file") == ["6.0", "0"]
