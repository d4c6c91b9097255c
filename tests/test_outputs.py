"""No command loses a file, or leaves a folder half old and half new."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import TYPICAL, rebound, simulated

import reafference as rf
from reafference.commands.read import read
from reafference.outputs import RECORD, Outputs
from reafference.papers import reproduction
from reafference.report.folder import write_folder
from reafference.workflows import analysing, demonstration, planning

PARAMS = TYPICAL["one-state"]


def held(folder):
    """Every file but the record, hidden ones included."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def reading(out):
    simulated("one-state").to_csv(out.parent / "raw.csv", index=False)
    read(out.parent / "raw.csv", out=out)


JOBS = {
    "read": reading,
    "simulate": lambda out: rf.write_simulation("one-state", None, out, values=PARAMS),
    "fit": lambda out: rf.analyse(simulated("one-state"), "one-state", out, figures="svg"),
    "demo": lambda out: rf.demo(out, "pdf"),
    "recover": lambda out: rf.recover("one-state", rebound(), PARAMS, out=out, figures="svg"),
    "design": lambda out: rf.design("one-state", rebound(), PARAMS, out=out, figures="svg"),
    "reproduce": lambda out: rf.reproduce(out, "svg"),
}


@pytest.fixture
def no_work(monkeypatch):
    """Anything that is slow fails."""
    monkeypatch.setattr(analysing, "fit_models", None)
    monkeypatch.setattr(demonstration, "analyse", None)
    monkeypatch.setattr(planning, "_generating_models", None)
    monkeypatch.setattr(reproduction, "EXPERIMENTS", None)


@pytest.mark.parametrize(
    ("job", "name"),
    [
        ("read", "trials.csv"),
        ("read", "overview.png"),
        ("simulate", "trials.csv"),
        ("fit", "checks.csv"),
        ("fit", "figures/people.svg"),
        ("demo", "trials.csv"),
        ("demo", "figures/states.pdf"),
        ("recover", "parameters.csv"),
        ("recover", "figures/parameters.svg"),
        ("design", "people.csv"),
        ("reproduce", "report.html"),
        ("reproduce", "figures/figure2.svg"),
    ],
)
def test_a_file_of_the_users_stops_a_command_before_its_work(job, name, tmp_path, no_work):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_bytes(b"subject,simulated\n")
    with pytest.raises(rf.InputError, match=f"{mine.name} is not on record.*another --out"):
        JOBS[job](tmp_path / "out")
    assert held(tmp_path / "out") == {name: b"subject,simulated\n"}


def test_our_files_are_replaced_until_someone_changes_one(tmp_path):
    first, second = (rf.fit("one-state", simulated("one-state", seed=seed)) for seed in (1, 2))
    rf.write(first, tmp_path / "old", intervals="none")
    out = shutil.move(tmp_path / "old", tmp_path / "renamed")
    rf.write(second, out, intervals="none")
    assert rf.load(out / "result.json").table["loglik"][0] == second.table["loglik"][1]

    with (out / "fits.csv").open("a") as file:
        file.write("a note\n")
    before = held(out)
    with pytest.raises(rf.InputError, match=r"fits\.csv has changed since"):
        rf.write(first, out)
    assert held(out) == before


def test_a_file_that_is_empty_or_the_same_is_no_obstacle(tmp_path):
    (tmp_path / "trials.csv").touch()
    JOBS["simulate"](tmp_path)
    (tmp_path / RECORD).unlink()
    before = held(tmp_path)
    JOBS["simulate"](tmp_path)
    assert held(tmp_path) == before
    rf.write_simulation("one-state", None, tmp_path, values=PARAMS, seed=1)
    assert held(tmp_path) != before


def test_a_link_is_the_users_even_if_it_leads_to_our_file(tmp_path):
    Outputs(tmp_path).write({"a.csv": "1"})
    (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    try:
        (tmp_path / "a.csv").symlink_to("b.csv")
    except OSError:
        pytest.skip("this account cannot make links")
    with pytest.raises(rf.InputError, match="would be lost"):
        Outputs(tmp_path).write({"a.csv": "2"})


def test_figures_go_with_their_report_and_the_users_stay(tmp_path):
    figures = {f"figures/{name}": name for name in ("states.svg", "people.pdf", "edited.svg")}
    Outputs(tmp_path).write({"report.html": "first", **figures})
    (tmp_path / "figures/edited.svg").write_text("with arrows")
    shutil.copy(tmp_path / "figures/states.svg", tmp_path / "figures/copy.svg")
    before = held(tmp_path)
    write_folder(tmp_path, {"report.html": "first"}, {}, None)
    assert held(tmp_path) == before
    write_folder(tmp_path, {"report.html": "second"}, {}, None)
    assert set(held(tmp_path)) == {"report.html", "figures/edited.svg", "figures/copy.svg"}


def test_a_record_that_is_torn_or_names_other_files_deletes_nothing(tmp_path):
    Outputs(tmp_path / "out").write({"../mine.txt": "mine", "figures/../notes.txt": "notes"})
    with (tmp_path / "out" / RECORD).open("ab") as file:
        file.write(b"\n\xff\x00 torn")
    for text in "first", "second":
        write_folder(tmp_path / "out", {"report.html": text}, {}, None)
    assert set(held(tmp_path)) == {"mine.txt", "out/notes.txt", "out/report.html"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError, PermissionError])
@pytest.mark.parametrize("moved", [False, True])
def test_a_failure_at_any_move_leaves_the_old_folder(failure, moved, tmp_path, monkeypatch):
    outputs, replace = Outputs(tmp_path), os.replace
    outputs.write({"a": "old", "b": "old", "figures/gone": "old"})
    before, raised = held(tmp_path), rf.InputError if failure is PermissionError else failure

    def failing(source, target):
        if (now := next(moves) == last) and not moved:
            raise failure
        replace(source, target)
        shown = {text for name, text in held(tmp_path).items() if "." not in name}
        assert len(shown) <= 1  # as a kill would leave it
        if now:
            raise failure

    monkeypatch.setattr(os, "replace", failing)
    for last in range(7):
        moves = itertools.count()
        try:
            outputs.write(dict.fromkeys("abc", "new"), ["figures/gone"])
        except raised:
            assert held(tmp_path) == before
        else:
            assert last == 6
    assert held(tmp_path) == dict.fromkeys("abc", b"new")


@pytest.mark.parametrize("call", ["open", "rename"])
def test_a_locked_file_is_named_before_the_work(call, tmp_path, monkeypatch, no_work):
    Outputs(tmp_path).write({"fits.csv": "old", "report.html": "old"})
    real = getattr(Path, call)

    def locked(path, mode="r", *rest, **options):
        if path.name == "fits.csv" and mode != "rb":
            raise PermissionError(13, "in use")
        return real(path, mode, *rest, **options)

    monkeypatch.setattr(Path, call, locked)
    with pytest.raises(rf.InputError, match=r"Close fits\.csv"):
        JOBS["fit"](tmp_path)


def test_an_old_file_that_cannot_be_put_back_is_kept_and_named(tmp_path, monkeypatch):
    Outputs(tmp_path).write({"a": "old a", "b": "old b"})

    def full(real):
        def move(source, target):
            if Path(target).name == "b" and source != target:
                raise OSError
            real(source, target)

        return move

    for call in "replace", "rename":
        monkeypatch.setattr(os, call, full(getattr(os, call)))
    with pytest.raises(rf.InputError, match=r"Rename .*\.old to b"):
        Outputs(tmp_path).write({"a": "new", "b": "new"})
    assert set(held(tmp_path).values()) == {b"old a", b"old b"}


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from(["a", "b c", "d/é"]), min_size=1)))
)
def test_whatever_the_order_of_runs_and_edits_no_edit_is_lost(steps):
    with tempfile.TemporaryDirectory() as folder:
        expected, edited = {}, set()
        Path(folder, "d").mkdir()
        for step, (by_user, names) in enumerate(steps):
            contents = dict.fromkeys(names, str(step).encode())
            if by_user:
                edited |= names
                for name in names:
                    Path(folder, name).write_bytes(contents[name])
            elif names & edited:
                with pytest.raises(rf.InputError, match="would be lost"):
                    Outputs(folder).write(contents)
                continue
            else:
                Outputs(folder).write(contents)
            expected |= contents
        assert held(folder) == expected
