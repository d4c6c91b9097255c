import pandas as pd
import pytest

import reafference as rf
from reafference.trials.averaging import aligned
from reafference.trials.validate import validate


def test_a_schedule_lays_out_its_parts_in_order():
    plan = rf.schedule(
        rf.block(2, probe_every=2, senses=["visual"]),
        rf.pause(),
        rf.block(3, rotation=(0, 30)),
        rf.night(),
        rf.block(2, force=5, channel_every=2),
        rf.block(1, clamp=-4),
        rf.block(1, feedback=False, targets=[-45]),
        targets=[0, 90],
    )
    assert "subject" not in plan
    assert list(plan["trial"]) == list(range(1, 11))
    assert list(plan["trial_kind"]) == ["reach"] * 2 + ["visual_probe"] + ["reach"] * 7
    assert list(plan["fb_mode"][3:]) == [
        "veridical",
        "rotated",
        "rotated",
        "veridical",
        "channel",
        "clamped",
        "none",
    ]
    assert list(plan["rotation"][3:6]) == [0, 15, 30]
    assert list(plan["session"]) == [1] * 6 + [2] * 4
    assert list(plan.index[plan["break_before"]]) == [3]
    assert list(plan["force"]) == [0] * 6 + [5, 5, 0, 0]
    assert plan["clamp"][8] == -4
    assert list(plan["target_angle"].dropna()) == [0, 90] * 4 + [315]
    assert list(plan["cycle"]) == [1, 1, 1, 2, 2, 3, 3, 4, 4, 5]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rf.block(10, rotation=30, clamp=0), "Choose one"),
        (lambda: rf.block(0), "from 1 to"),
        (lambda: rf.probes(senses=["proprioceptive"]), "Did you mean 'proprio'"),
        (rf.schedule, "at least one block"),
    ],
)
def test_contradictions_are_refused(build, message):
    with pytest.raises(rf.InputError, match=message):
        build()


def test_a_target_jump_is_scheduled_and_mirrored_like_any_perturbation():
    plans = [
        rf.schedule(rf.block(2), rf.block(3, target_jump=(2 * sign, 6 * sign), phase="jumps"))
        for sign in (1, -1, 1)
    ]
    assert list(plans[1]["target_jump"]) == [0, 0, -2, -4, -6]
    assert list(plans[1]["phase"].dropna()) == ["jumps"] * 3
    table = pd.concat(plan.assign(subject=who) for who, plan in enumerate(plans))
    table = aligned(validate(table.assign(hand_angle=table["target_jump"] / 2)))
    assert list(table["target_jump"]) == list(2 * table["hand_angle"]) == [0, 0, 2, 4, 6] * 3
