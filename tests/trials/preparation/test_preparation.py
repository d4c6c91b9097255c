"""Outliers, gaps, wraps, baselines and cycles; and that a clean table stays as it is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import REBOUND, assert_same, blocks, study

import reafference as rf
from reafference.files import as_csv
from reafference.trials.person_arrays import counted, people
from reafference.trials.runs import Runs

TRIALS = study()
SCHEDULES = {
    "rebound": blocks((64, 0), (160, 30), (16, -30), (48, 0)),
    "short blocks": np.repeat([0, 0, 30, -30, 15, 0, -15, 30, 0, -30, 30, 0] * 2, 12) * 1.0,
    "single trials": np.where(np.arange(300) % 25 == 20, 45.0, 0),
}


def first_three(perturbation, people):
    changed = np.diff(perturbation, prepend=np.nan) != 0
    return np.tile(changed | np.roll(changed, 1) | np.roll(changed, 2), people)


def masked(table, **settings):
    return rf.read(table, **settings)["outlier_hand_angle"].to_numpy()


@pytest.mark.parametrize("noise", [0, 1, 3])
@pytest.mark.parametrize("kind", ["rotation", "clamp", "force"])
@pytest.mark.parametrize("name", SCHEDULES)
def test_clean_data_keep_their_trials(name, kind, noise):
    lost = masked(study(SCHEDULES[name], 40, kind=kind, noise=noise, drift=noise / 10))
    assert lost.mean() < 0.005
    assert lost[first_three(SCHEDULES[name], 40)].mean() < 0.02


def test_forgetting_after_a_channel_is_no_outlier_even_without_noise():
    schedule = rf.schedule(rf.block(20), rf.block(60, force=10, channel_every=5), rf.block(20))
    gains = {"force_gain": 1, "compensation_gain": 1, "compensation_sd": 0}
    rates = {
        "fast_retention": 0.6,
        "fast_learning": 0.2,
        "slow_retention": 0.99,
        "slow_learning": 0.02,
    }
    silent = {"motor_sd": 0, "state_sd": 0, "bias": 0}
    assert not masked(rf.simulate("two-state", schedule, gains | rates | silent)).any()


def test_a_plain_rolling_median_would_fail_that():
    table = study(SCHEDULES["short blocks"], 40, kind="force", noise=1, drift=0.1)
    hands = table.groupby("subject")["hand_angle"]
    off = table["hand_angle"] - hands.transform(lambda h: h.rolling(7, 1, center=True).median())
    lost = (off.abs() > 4 * 1.4826 * off.abs().median()).to_numpy()
    assert lost[first_three(SCHEDULES["short blocks"], 40)].mean() > 0.1


@pytest.mark.parametrize("kind", ["rotation", "clamp", "force"])
@pytest.mark.parametrize("name", SCHEDULES)
def test_wild_reaches_and_errors_of_8_sd_are_masked(name, kind):
    table = study(SCHEDULES[name] / (3 if kind == "clamp" else 1), 60, kind=kind)
    random = np.random.default_rng(1)
    wild, slips = random.choice(len(table), (2, len(table) // 100), replace=False)
    table.loc[wild, "hand_angle"] = random.choice([-1, 1], len(wild)) * random.uniform(
        170, 180, len(wild)
    )
    table.loc[slips, "hand_angle"] += random.choice([-24, 24], len(slips))
    read = rf.read(table)
    assert read["outlier_hand_angle"][wild].all()
    assert read["outlier_hand_angle"][slips].mean() > 0.9
    assert_same(read, table)
    assert (
        np.isnan(people(read)["p1"]["hand_angle"]).sum()
        == read["outlier_hand_angle"][: len(SCHEDULES[name])].sum()
    )
    assert counted(rf.read(table, outliers="keep"), "hand_angle").notna().all()


def test_wild_reaches_barely_move_a_fit():
    random = np.random.default_rng(0)
    clean = pd.concat(
        study(
            SCHEDULES["rebound"], 1, noise=random.uniform(2, 5), seed=i,
            learning=random.uniform((0.1, 0.02), (0.4, 0.08)),
            retention=random.uniform((0.5, 0.98), (0.85, 0.999)),
        ).assign(subject=i)
        for i in range(20)
    )  # fmt: skip
    wild = clean.assign(hand_angle=clean["hand_angle"].mask(random.random(len(clean)) < 0.01, 178))
    names = ["fast_retention", "fast_learning", "slow_retention", "slow_learning", "motor_sd"]
    before, after = (rf.fit("two-state", rf.read(t), jobs=1).table[names] for t in (clean, wild))
    assert ((after - before).abs().median() < before.std() / 10).all()


def test_real_jumps_are_spared():
    table = study(blocks((40, 0), (120, 45)), 1, noise=1.5, learning=(0.1, 0.04))
    table["break_before"] = table["trial"] == 100
    table["target_angle"] = np.where(table["trial"] % 10 == 5, 180, 0)
    table.loc[table["break_before"], "hand_angle"] *= 0.5
    table.loc[table["target_angle"] == 180, "hand_angle"] -= 15  # a bias at a rare target
    table.loc[table["trial"] > 130, "hand_angle"] -= 20  # a new strategy
    assert not masked(table).any()


def test_a_mask_does_not_depend_on_other_people():
    table = study(noise=4, seed=3)
    table.loc[::37, "hand_angle"] += 18
    alone = np.concatenate([masked(rows) for _, rows in table.groupby("subject")])
    assert 0 < alone.sum() < 20
    assert (alone == masked(table)).all()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(1, 4))
def test_runs_against_plain_loops(lengths, half):
    values = np.random.default_rng(0).normal(size=sum(lengths))
    runs = Runs(np.repeat(np.arange(len(lengths)), lengths))
    pieces = np.split(values, np.cumsum(lengths)[:-1])
    sizes = [np.median(abs(piece)) for piece in pieces]
    np.testing.assert_allclose(runs.median_sizes(values), sizes, rtol=1e-6)
    for piece, found in zip(
        pieces, np.split(runs.running_median(values, half), runs.starts[1:]), strict=True
    ):
        if len(piece) > half:
            padded = np.pad(piece, half, "reflect")
            assert found.tolist() == [
                np.median(padded[i : i + 2 * half + 1]) for i in range(len(piece))
            ]


def test_angles_wrap():
    right = TRIALS.assign(target_angle=np.where(TRIALS.index % 2, 359, 1))
    lab = right.assign(target_angle=np.where(TRIALS.index % 2, -1, 361))
    lab[["hand_angle", "rotation"]] %= 360
    np.testing.assert_allclose(rf.read(lab)[right.columns[1:]], right.iloc[:, 1:], atol=1e-9)
    assert rf.read(pd.DataFrame({"rotation": [0], "hand_angle": [350]}))["hand_angle"][0] == -10


def with_probes(table):
    probes = table[table["trial"] % 5 == 0].assign(trial_kind="proprio_probe", hand_report=1.0)
    both = pd.concat(
        [table.assign(trial_kind="reach"), probes.assign(rotation=np.nan, hand_angle=np.nan)]
    )
    return both.sort_index(kind="stable").reset_index(drop=True)


LAYOUTS = {
    "plain": study(counterbalanced=True),
    "probes share numbers": with_probes(TRIALS),
    "probes have numbers": with_probes(TRIALS).assign(
        trial=lambda t: t.groupby("subject").cumcount()
    ),
    "numbers restart": TRIALS.assign(
        session=(TRIALS["trial"] > 60) + 1, trial=(TRIALS["trial"] - 1) % 60
    ),
    "targets": TRIALS.assign(target_angle=TRIALS["trial"] % 4 * 90, group=TRIALS["subject"] > "p3"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(derandomize=True, max_examples=8, deadline=None)
@given(seed=st.integers(0, 1000))
def test_deleted_rows_are_restored(layout, seed):
    whole = LAYOUTS[layout]
    last = whole["trial"] == whole["trial"].max()
    deleted = (
        (np.random.default_rng(seed).random(len(whole)) < 0.04)
        & ~last
        & whole["hand_angle"].notna()
    )
    expected = rf.read(whole.assign(hand_angle=whole["hand_angle"].mask(deleted)))
    expected.loc[deleted, "trial_kind"] = "missing"
    pd.testing.assert_frame_equal(rf.read(whole[~deleted]), expected)


def test_gaps_that_nobody_can_vouch_for():
    one = TRIALS[TRIALS["subject"] == "p1"]
    assert rf.read(one.drop(index=[50, 51]))["rotation"].tolist() == REBOUND.tolist()
    at_change = one.drop(index=30)
    with pytest.raises(rf.InputError, match=r"row 31 \(subject p1\).*trial 31 is absent"):
        rf.read(at_change)
    assert rf.read(at_change, gaps="previous")["rotation"][30] == 0
    assert_same(rf.read(at_change, gaps="ignore"), at_change)
    with pytest.raises(rf.InputError, match='set gaps = "ignore"'):
        rf.read(one.assign(trial=one["trial"] + 10**12 * (one["trial"] > 60)), gaps="previous")


def test_numbering_that_skips_nothing():
    for numbers in TRIALS["trial"] * 2, TRIALS.index:
        table = TRIALS.assign(trial=numbers)
        assert_same(rf.read(table), table)


def test_baselines_by_target():
    table = TRIALS.assign(target_angle=TRIALS["trial"] % 3 * 120)
    early = table["hand_angle"].where(table["trial"] <= 30)
    bias = early.groupby([table["subject"], table["target_angle"]]).transform("median")
    for baseline in True, (1, 30):
        read = rf.read(table, baseline=baseline)
        assert_same(read, table.assign(hand_angle=table["hand_angle"] - bias, hand_baseline=bias))
    with pytest.raises(rf.InputError, match="no reach to this target in trials 1 to 2"):
        rf.read(table, baseline=(1, 2))


def test_cycles_and_their_means():
    table = TRIALS.assign(target_angle=TRIALS["trial"] % 3 * 120)
    table.loc[4, "hand_angle"] = 175
    for size in 3, "targets":
        read = rf.read(with_probes(table), cycle=size)
        assert (read["cycle"] == (read["trial"] + 2) // 3).all()
    means = rf.cycle_means(read)
    expected = np.nanmean(
        counted(read, "hand_angle")[read["trial_kind"] == "reach"].to_numpy().reshape(-1, 3), 1
    )
    np.testing.assert_allclose(means["hand_angle"].dropna(), expected)
    assert abs(means["hand_angle"]).max() < 60
    assert rf.read(means).attrs["time_unit"] == "cycle"
    with pytest.raises(rf.InputError, match="differs from the rest of its cycle"):
        rf.cycle_means(rf.read(table, cycle=4))
    with pytest.raises(rf.InputError, match="comes up twice in one round"):
        rf.read(table.assign(target_angle=table["trial"] // 7 % 3 * 90), cycle="targets")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"outliers": "keep", "gaps": "ignore"},
        {"flip": "hand_angle", "trust": ["sign", "radians"], "baseline": True, "cycle": 4},
        {"unit": "mm", "time_unit": "cycle"},
    ],
)
def test_a_clean_table_reads_as_itself(settings, tmp_path):
    names = ["<script>", "=1+1", "$x_", "007", "-a", "NA"]
    lab = TRIALS.assign(subject=np.repeat(names, len(REBOUND)), note="@home").drop(index=[40, 200])
    lab.loc[::41, "hand_angle"] += 17
    first = rf.read(lab, **settings)
    assert first["subject"].unique().tolist() == names
    text = as_csv(first)
    assert "\n'=1+1," in text
    (tmp_path / "clean.csv").write_text(text, encoding="utf-8")
    again = [rf.read(tmp_path / "clean.csv"), rf.read(first, outliers=settings.get("outliers"))]
    for table in again:
        pd.testing.assert_frame_equal(table, first, check_exact=True)
        assert [table.attrs[k] for k in ("unit", "time_unit")] == [
            first.attrs[k] for k in ("unit", "time_unit")
        ]
