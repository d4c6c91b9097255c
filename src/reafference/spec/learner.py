"""`rf.learner`: a model of reaching from one plain function."""

import inspect
from collections.abc import Callable, Mapping, Sequence

from reafference.errors import InputError
from reafference.spec.generalisation import generalised
from reafference.spec.model import Nested, Preset
from reafference.spec.parameters import Parameter, Regime, anywhere
from reafference.spec.reaching import MOTOR_NOISE, TASK_PARAMETERS, Reaching
from reafference.spec.response_noise import ResponseNoise
from reafference.spec.sequential import Learner, Step
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.trials.columns import REACH, Column, ours


def learner(
    name: str,
    *,
    states: Mapping[str, State],
    parameters: Mapping[str, Parameter],
    columns: Mapping[str, Column] | None = None,
    noise: ResponseNoise = MOTOR_NOISE,
    probe: Step | None = None,
    source: str = "",
    presets: Mapping[str, Preset] | None = None,
    derived: Mapping[str, Callable[[Values], Number]] | None = None,
    starts: int = 6,
    regimes: Sequence[Regime] = (),
    nested: Sequence[Nested] = (),
) -> Callable[[Step], Learner]:
    """Turn `step(state, p, trial, noise)` into a model of reaching.

    The step calls `trial.reach(command)` and returns the states that change, by name. `noise(sd)`
    is a fresh Gaussian draw. The task's parameters, such as `motor_sd`, `bias` and `overnight`,
    come with every learner.

    Args:
        name: What the model is called in tables and reports.
        states: Its hidden states by name, each an `rf.State`.
        parameters: Its parameters by name, each an `rf.Parameter`. One that has the name of a
            parameter of the task replaces it.
        columns: Any columns of your own that the step reads or predicts, by name, each an
            `rf.Column`.
        noise: An `rf.ResponseNoise` that says how the hand scatters about its command. By default
            it is Gaussian, with an SD of `motor_sd`.
        probe: A function with the step's arguments that returns `hand_report` or `visual_report` on
            a probe row. By default the model predicts no probes.
        source: The reference that the report cites for the model.
        presets: Sets of parameter values by name, each an `rf.Preset`.
        derived: Quantities to report and contrast beside the parameters, by name. Each is a
            function of `p`, and its docstring says what it means.
        starts: The number of starting points for the optimiser, 6 by default. A fit uses this many
            within the typical ranges, as many anywhere within the bounds, and as many with the
            least motor noise.
        regimes: Further regions to draw starting points from, each an `rf.Regime`.
        nested: Special cases of the model, each an `rf.Nested`. The fit of each is a starting point
            too.

    Returns:
        A decorator that turns the step into a model. The step's docstring is the model's
        description.
    """
    for kind, given, example in (
        (State, states, 'rf.State("adaptation")'),
        (Parameter, parameters, 'rf.rate("its meaning")'),
        (Column, columns or {}, 'rf.Column("its meaning")'),
    ):
        if not (isinstance(given, Mapping) and all(isinstance(v, kind) for v in given.values())):
            what = f"{kind.__name__.lower()}s"
            raise InputError(f'Declare {what} by name, as in {what}={{"name": {example}}}.')
    for taken in filter(ours, columns or {}):
        raise InputError(
            f"{taken!r} is one of the trial table's own columns, so it needs no declaration. Leave "
            "it out of `columns`, or give yours another name."
        )
    read = {**REACH, **columns} if columns else REACH

    def declare(step: Step) -> Learner:
        for rule in filter(None, [step, probe]):
            try:
                inspect.signature(rule).bind(*range(4))
            except TypeError:
                raise InputError("A step takes four arguments: (state, p, trial, noise).") from None
        shared = {**MOTOR_NOISE.parameters, **noise.parameters, **TASK_PARAMETERS}
        every = {**parameters, **{key: p for key, p in shared.items() if key not in parameters}}
        # The hand's scatter may be motor noise, or all of it may come from noisy learning.
        no_motor_noise = Regime(starts, {"motor_sd": (0, 0)})
        return Learner(
            name=name,
            description=inspect.getdoc(step) or "",
            source=source,
            columns=read,
            parameters=every,
            noise=noise,
            regimes=[Regime(starts), anywhere(every, starts), no_motor_noise, *regimes],
            nested=nested,
            presets=presets or {},
            derived=derived or {},
            states=states,
            confounded_noise=True,
            across_targets=generalised,
            task=Reaching(states, step, probe, noise, read),
        )

    return declare
