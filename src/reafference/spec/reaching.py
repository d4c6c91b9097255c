"""The reaching experiment: the world that every reach learner moves in."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reafference.errors import InputError
from reafference.spec import reach_events
from reafference.spec.breaks import FORGETTING, GAPS, forget
from reafference.spec.learner import Learner, Noise, State, Step, Update
from reafference.spec.model import Columns, Nested, Number, Preset, Values
from reafference.spec.parameters import Parameter, Regime, anywhere, offset, sd, size_of
from reafference.trials.columns import CURSOR, CURSOR_TURN, PERTURBATIONS, RESPONSES

WORLD = {
    # States start at exactly 0, so the first reach is `bias` plus motor noise and nothing else.
    "motor_sd": sd("noise in the hand's direction", (0.4, 1.6), "scatter").but(
        bounds=(0.04, 400), knee=0.04, spike=("bias", 0.4)
    ),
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
    """A distance at which a rule bends, in the unit of the hand."""
    return Parameter(meaning, (0.02, 100), typical, (1e-9, np.inf), "hand_angle", "near_zero", 0.05)


class Trial:
    """One row, as a step sees it.

    `kind` is "reach", "proprio_probe" or "visual_probe". `seen`, `clamped` and `channel` are plain
    booleans, fit for an `if`. `target` is the direction of this reach, or of the last one. Any
    other attribute is that numeric column of the trial table.
    """

    def __init__(self, case: str, p: Values, column: Values, noise: Noise) -> None:
        self.kind = case if case in reach_events.PROBES else "reach"
        self.seen = case in ("rotated", "clamped", "channel")
        self.clamped = case == "clamped"
        self.channel = case == "channel"
        self.responses: dict[str, Number] = {}
        self._p, self._column, self._noise = p, column, noise

    def __getattr__(self, name: str) -> Number:
        return getattr(self._column, name)

    def reach(self, command: Number) -> tuple[Number, Number]:
        """Make the movement, record it, and return where the hand and the cursor went."""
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
        hand = command + p.force_gain * self.force + noise(p.motor_sd)
        self.responses["hand_angle"] = hand + p.bias
        return hand, (self.clamp if self.clamped else hand + self.rotation)


@dataclass(frozen=True)
class Reaching:
    """Reaches go to `step` and probes to `probe`; nights and pauses only decay the states."""

    states: Mapping[str, State]
    step: Step
    probe: Step | None

    cases = reach_events.CASES
    responses = RESPONSES
    events = staticmethod(reach_events.events)

    def advance(self, case: str, state: Values, p: Values, column: Values, noise: Noise) -> Update:
        if case in GAPS:
            return forget(case, self.states, state, p)
        trial = Trial(case, p, column, noise)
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

    @staticmethod
    def inputs(columns: Columns) -> Columns:
        none = np.zeros(len(columns["trial"]))
        given = {name: columns.get(name, none) for name in (*PERTURBATIONS, "target_jump")}
        if CURSOR in columns:
            cursor, turn = columns[CURSOR], columns[CURSOR_TURN]
            given["rotation"] = np.where(np.isnan(turn), given["rotation"], turn)
            given["clamp"] = np.where(np.isnan(cursor), given["clamp"], cursor)
        filled = {name: np.where(np.isnan(values), 0, values) for name, values in given.items()}
        return {**columns, **filled, "target": reach_events.current_targets(columns)}

    @staticmethod
    def scales(columns: Columns) -> dict[str, float]:
        size = partial(size_of, columns)
        hand = size("hand_angle", "hand_report", "visual_report", "rotation")
        return dict.fromkeys(RESPONSES, hand) | {
            "scatter": max(_scatter(columns), hand / 400),
            "per_hand_angle": 1 / hand,
            "compensation": size("compensation"),
            "force_gain": hand / size("force"),
            "compensation_gain": size("compensation") / hand,
        }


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


def learner(
    name: str,
    *,
    states: Mapping[str, State],
    parameters: Mapping[str, Parameter],
    probe: Step | None = None,
    source: str = "",
    presets: Mapping[str, Preset] | None = None,
    starts: int = 6,
    regimes: Sequence[Regime] = (),
    nested: Sequence[Nested] = (),
) -> Callable[[Step], Learner]:
    """Turn `step(state, p, trial, noise)` into a model of reaching.

    The step calls `trial.reach(command)` and returns the states that change, by name. `noise(sd)`
    is a fresh Gaussian draw. `probe` has the same arguments and returns the report on a probe row.
    The world's parameters, such as `motor_sd` and `overnight`, come with every learner.

    A fit climbs from `starts` typical points, as many anywhere within the bounds, as many with
    the least motor noise, from any further `regimes`, and from the fit of each `nested` model.
    """
    for kind, given, example in (
        (State, states, 'rf.State("adaptation")'),
        (Parameter, parameters, 'rf.rate("its meaning")'),
    ):
        if not (isinstance(given, Mapping) and all(isinstance(v, kind) for v in given.values())):
            what = f"{kind.__name__.lower()}s"
            raise InputError(f'Declare {what} by name, as in {what}={{"name": {example}}}.')

    def declare(step: Step) -> Learner:
        for rule in filter(None, [step, probe]):
            try:
                inspect.signature(rule).bind(*range(4))
            except TypeError:
                raise InputError("A step takes four arguments: (state, p, trial, noise).") from None
        world = {key: parameter for key, parameter in WORLD.items() if key not in parameters}
        every = {**parameters, **world}
        # The hand's scatter may be motor noise, or all of it may come from noisy learning.
        steady_hand = Regime(starts, {"motor_sd": (0, 0)})
        return Learner(
            name=name,
            description=inspect.getdoc(step) or "",
            source=source,
            parameters=every,
            regimes=[Regime(starts), anywhere(every, starts), steady_hand, *regimes],
            nested=nested,
            presets=presets or {},
            states=states,
            task=Reaching(states, step, probe),
        )

    return declare
