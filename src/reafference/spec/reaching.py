"""The reaching task, which every reach learner shares: the hand, the cursor and perturbations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reafference.errors import InputError
from reafference.spec import reach_events
from reafference.spec.breaks import FORGETTING, GAPS, forget
from reafference.spec.model import Columns
from reafference.spec.parameters import Parameter, offset, sd, size_of
from reafference.spec.response_noise import Noise, ResponseNoise
from reafference.spec.sequential import Learner, Step, Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.trials.columns import (
    CURSOR,
    CURSOR_TURN,
    REACH,
    RESPONSES,
    Column,
    with_role,
)


def gaussian_hand(command: Number, p: Values, trial: "Trial", noise: Noise) -> Number:
    return command + noise(p.motor_sd)


# States start at exactly 0, so the first reach is `bias` plus motor noise and nothing else.
MOTOR_SD = sd("noise in the hand's direction", (0.4, 1.6), "scatter").but(
    bounds=(0.04, 400), knee=0.04, spike=("bias", 0.4)
)
MOTOR_NOISE = ResponseNoise(gaussian_hand, {"motor_sd": MOTOR_SD})

TASK_PARAMETERS = {
    "bias": offset("constant error in the recorded hand"),
    **FORGETTING,
    "force_gain": Parameter(
        "the hand's displacement per unit of force",
        (-100, 100),
        (-1, 3),
        unit="force_gain",
        default=1,
    ),
    "compensation_gain": Parameter(
        "compensation per unit of command",
        (-100, 100),
        (-2, 2),
        unit="compensation_gain",
        default=1,
    ),
    "compensation_sd": sd("noise in compensation", (0.1, 1), "compensation").but(
        default="motor_sd"
    ),
}


def error_size(meaning: str, typical: tuple[float, float]) -> Parameter:
    """The size of error at which a rule becomes nonlinear, in the unit of the hand."""
    return Parameter(meaning, (0.02, 100), typical, (1e-9, np.inf), "hand_angle", "near_zero", 0.05)


class Trial:
    """One row, as a step sees it.

    `kind` is "reach", "proprio_probe" or "visual_probe". `seen`, `clamped` and `channel` are plain
    booleans, fit for an `if`. `target` is the direction of this reach, or of the last one. Any
    other attribute is that numeric column of the trial table.
    """

    def __init__(
        self,
        case: str,
        p: Values,
        column: Values,
        noise: Noise,
        response_noise: ResponseNoise = MOTOR_NOISE,
    ) -> None:
        self.kind = case if case in reach_events.PROBES else "reach"
        self.seen = case in ("rotated", "clamped", "channel")
        self.clamped = case == "clamped"
        self.channel = case == "channel"
        self.responses: dict[str, Number] = {}
        self._p, self._column, self._noise = p, column, noise
        self._scatter = response_noise.scatter

    def __getattr__(self, name: str) -> Number:
        return getattr(self._column, name)

    def reach(self, command: Number) -> tuple[Number, Number]:
        """Make the movement, and record it as this trial's response.

        Args:
            command: The motor command: the intended direction of the hand, relative to the target.

        Returns:
            Where the hand and the cursor went, relative to the target. Both are 0 in a channel.
        """
        p, noise = self._p, self._noise
        if self.responses:
            raise InputError(
                "A trial has one movement. Write hand, cursor = trial.reach(command) once, and "
                "use those two from then on."
            )
        if self.channel:
            pressed = p.compensation_gain * command + noise(p.compensation_sd)
            self.responses["compensation"] = pressed
            return np.float64(0), np.float64(0)  # which a rule may divide by without raising
        hand = self._scatter(command + p.force_gain * self.force, p, self, noise)
        self.responses["hand_angle"] = hand + p.bias
        return hand, (self.clamp if self.clamped else hand + self.rotation)


@dataclass(frozen=True)
class Reaching:
    """Reaches go to `step` and probes to `probe`; nights and pauses only decay the states."""

    states: Mapping[str, State]
    step: Step
    probe: Step | None
    noise: ResponseNoise
    columns: Mapping[str, Column]

    cases = reach_events.CASES
    events = staticmethod(reach_events.events)

    @property
    def responses(self) -> Sequence[str]:
        return with_role("response", self.columns)

    def pools_targets(self, columns: Columns) -> bool:
        return reach_events.shares_schedule(columns, with_role("perturbation", self.columns))

    def advance(self, case: str, state: Values, p: Values, column: Values, noise: Noise) -> Update:
        if case in GAPS:
            return forget(case, self.states, state, p)
        trial = Trial(case, p, column, noise, self.noise)
        rule = self.probe if case in reach_events.PROBES else self.step
        if case == "idle" or rule is None:
            return {}
        update = rule(state, p, trial, noise)
        if not isinstance(update, Mapping):
            raise InputError(
                f"{rule.__name__} must return a dict of states and responses by name, as in "
                f'return {{"{next(iter(self.states), "x")}": ...}}.'
            )
        update = {**trial.responses, **update}
        if trial.kind == "reach" and not update.keys() & {"hand_angle", "compensation"}:
            raise InputError(
                f"{rule.__name__} makes no movement{'' if trial.seen else ' without feedback'}. "
                "Write hand, cursor = trial.reach(command=state.x), or with whatever the command "
                "is, outside any `if`."
            )
        if case == "aim_report_only":  # the step says what the aim is, but no reach follows
            return {name: value for name, value in update.items() if name == "aim_report"}
        return update

    def inputs(self, columns: Columns) -> Columns:
        empty = np.full(len(columns["trial"]), np.nan)
        given = {
            name: np.where(np.isnan(values), column.default, values)
            for name, column in self.columns.items()
            if column.default is not None
            for values in [columns.get(name, empty)]
        }
        if CURSOR in columns:
            cursor, turn = columns[CURSOR], columns[CURSOR_TURN]
            given["rotation"] = np.where(np.isnan(turn), given["rotation"], turn)
            given["clamp"] = np.where(np.isnan(cursor), given["clamp"], cursor)
        return {**columns, **given, "target": reach_events.current_targets(columns)}

    def scales(self, columns: Columns) -> dict[str, float]:
        size = partial(size_of, columns)
        hand = size("hand_angle", "hand_report", "visual_report", "rotation")
        added = {name: size(name) for name in self.columns if name not in REACH}
        return (
            added
            | dict.fromkeys(RESPONSES, hand)
            | {
                "scatter": max(_scatter(columns), hand / 400),
                "per_hand_angle": 1 / hand,
                "compensation": size("compensation"),
                "force_gain": hand / size("force"),
                "compensation_gain": size("compensation") / hand,
            }
        )


def reaching(learner: Learner) -> Reaching:
    assert isinstance(learner.task, Reaching)
    return learner.task


def _scatter(columns: Columns) -> float:
    """The hand's robust SD from one reach to the next, where the force stays the same."""
    hand = columns["hand_angle"]
    recorded = ~np.isnan(hand)
    steps = np.abs(np.diff(hand[recorded]))
    if "force" in columns:
        steps = steps[np.diff(columns["force"][recorded]) == 0]
    return 1.4826 / np.sqrt(2) * float(np.median(steps)) if len(steps) > 4 else 0.0
