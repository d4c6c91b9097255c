"""Gaussian generalisation across target directions. At an infinite width, targets are pooled."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from types import SimpleNamespace

import numpy as np

from reafference.errors import InputError
from reafference.spec.model import Columns, Nested
from reafference.spec.parameters import Parameter, Regime
from reafference.spec.reach_events import current_targets
from reafference.spec.reaching import Trial, reaching
from reafference.spec.response_noise import Noise
from reafference.spec.sequential import Learner, Step, Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values

Targets = tuple[float, ...]
# For a person's targets: the states, and the step, of a learner that has a map over them.
Mapped = Callable[[Learner, Targets], tuple[Mapping[str, State], Step]]

MOST_TARGETS = 40


def width(meaning: str) -> Parameter:
    """The SD, in degrees, of a Gaussian over target direction."""
    return Parameter(meaning, (1, 3600), (15, 120), (1e-3, np.inf), spacing="near_zero", knee=10)


def generalised(learner: Learner) -> Learner:
    """`learner` with each state as a function of target direction."""
    if any(state.covariance or state.numerical for state in learner.states.values()):
        raise InputError(f"{learner.name} keeps its own uncertainty, so it cannot generalise.")
    if any(np.ndim(state.start(Ones())) for state in learner.states.values()):
        raise InputError(f"{learner.name} has an array as a state, so it cannot generalise.")
    return over_targets(
        learner,
        spreading,
        {"width": width("how far learning spreads across targets")},
        "Each state has a value at every target. A trial's change at its own target spreads to\n"
        "another in proportion to exp(-separation^2 / (2 width^2)), and all targets decay.",
    )


class Ones:
    """Every parameter as 1, which is enough to see a start's shape."""

    def __getattr__(self, name: str) -> Number:
        return np.float64(1)

    __getitem__ = __getattr__


def spreading(learner: Learner, targets: Targets) -> tuple[Mapping[str, State], Step]:
    """Run the learner's own step at the target in use, and spread what it learns."""
    own_step = reaching(learner).step

    def step(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
        here = indicator(targets, trial)
        local = at(here, learner.states, state)
        update = dict(own_step(local, p, trial, noise))
        separations = (np.subtract.outer(targets, targets) + 180) % 360 - 180
        spread = np.exp(-(separations**2) / (2 * p.width**2)) @ here
        for name in learner.states.keys() & update.keys():
            kept = learner.states[name].kept(p)
            learned = update[name] - kept * getattr(local, name)
            update[name] = kept * state[name] + spread * learned
        return update

    return {name: replace(state, places=targets) for name, state in learner.states.items()}, step


def indicator(targets: Targets, trial: Trial) -> Number:
    """A 1 for this trial's target, and a 0 for each other."""
    return np.array([trial.target == angle for angle in targets])


def at(here: Number, states: Mapping[str, State], state: Values) -> Values:
    """Each map's value at one target."""
    maps = [name for name, declared in states.items() if not declared.covariance]
    return SimpleNamespace(**{name: here @ state[name] for name in maps})


def over_targets(
    learner: Learner, mapped: Mapped, widths: Mapping[str, Parameter], equations: str
) -> Learner:
    """A learner that `mapped` lays over each person's own targets."""
    general = replace(
        learner,
        description=f"{learner.description}\n\n{equations}",
        parameters={**learner.parameters, **widths},
        # A likelihood costs hundreds of times as much as with one target.
        regimes=[Regime(max(1, regime.starts // 6), regime.ranges) for regime in learner.regimes],
        nested=[Nested(dict.fromkeys(widths, np.inf), learner)],
        made_from=learner,
    )
    single = _laid_over(general, mapped, (0.0,))
    return replace(single, for_person=partial(_for_person, general, mapped))


def _for_person(general: Learner, mapped: Mapped, columns: Columns) -> Learner:
    targets = tuple(np.unique(current_targets(columns)).tolist())
    if len(targets) > MOST_TARGETS:
        raise InputError(
            f"column 'target_angle': {len(targets)} targets are over the limit of {MOST_TARGETS} "
            "for generalisation. Round the angles, or pool the targets."
        )
    return _laid_over(general, mapped, targets)


@lru_cache(maxsize=32)
def _laid_over(general: Learner, mapped: Mapped, targets: Targets) -> Learner:
    states, step = mapped(general, targets)
    own_probe = reaching(general).probe

    def probe(state: Values, p: Values, trial: Trial, noise: Noise) -> Update:
        local = at(indicator(targets, trial), states, state)
        return own_probe(local, p, trial, noise) if own_probe else {}

    return replace(
        general,
        states=states,
        task=replace(reaching(general), states=states, step=step, probe=probe),
    )
