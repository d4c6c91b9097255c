"""The localisation experiment as a task for learners: each sense has a map that adapts locally."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reafference.errors import InputError
from reafference.spec import senses
from reafference.spec.breaks import FORGETTING, GAPS, forget, with_gaps
from reafference.spec.model import Columns
from reafference.spec.observer import Integrator, Rule, Signals
from reafference.spec.parameters import Parameter, retention
from reafference.spec.plausibility import implausible
from reafference.spec.response_noise import Noise, ResponseNoise
from reafference.spec.sequential import Learner, Update
from reafference.spec.states import State
from reafference.spec.values import Number, Values
from reafference.trials.design_records import Cue, Design

Change = Callable[[Signals, Signals, Number], Signals]
Places = tuple[float, ...]

MOST_CUES, MOST_PLACES = 3, 17

MAPS = {
    "width": Parameter(
        "how far a change spreads across azimuth",
        bounds=(0.02, 100),
        typical=(0.3, 4),
        limits=(1e-9, np.inf),
        unit="position",
        spacing="near_zero",
        knee=0.2,
    ),
    "retention": retention("share of each map's shift kept each trial", (0.5, 0.9999)).but(
        default=1
    ),
}

ADAPTING = """
x_i    = gain * position + bias + shift_i(position) + N(sqrt(V_i))
V_i    = sd^2 + (growth * position)^2;   report = estimate + N(report_sd)
shift_i(a) <- retention * shift_i(a) + change * exp(-(a - position)^2 / (2 width^2))"""


@dataclass(frozen=True)
class Localising:
    """A case is the set of cues that were shown. A cue alone is sensed, and teaches nothing."""

    cues: tuple[Cue, ...]
    states: Mapping[str, State]
    integrate: Rule
    change: Change
    noise: ResponseNoise

    @property
    def cases(self) -> Sequence[int | str]:
        return *range(2 ** len(self.cues)), *GAPS

    @property
    def responses(self) -> Sequence[str]:
        return senses.asked("report", self.cues)

    def advance(
        self, case: int | str, state: Values, p: Values, column: Values, noise: Noise
    ) -> Update:
        if isinstance(case, str):
            return forget(case, self.states, state, p)
        shown = senses.among(self.cues, case)
        maps = {name: p.retention * state[name] for name in self.states}
        if not shown:
            return maps

        x, variances, spreads = [], [], {}
        for cue in shown:
            name, position = f"{cue.name}_shift", column[f"cue_{cue.name}"]
            places = np.array(self.states[name].places)
            mean, variance = senses.sense(cue, column, p)
            here = between(places, position)
            x.append(mean + here @ state[name] + noise(np.sqrt(variance)))
            variances.append(variance)
            # Scaled so that the map moves by the whole change here, even between its places.
            spread = np.exp(-((places - position) ** 2) / (2 * p.width**2)) + 1e-12 * here
            spreads[name] = spread * (1 / (here @ spread))

        estimate = x[0]
        if len(shown) > 1:
            estimate = self.integrate(x, variances, noise.one_of)
            changes = self.change(x, variances, estimate)
            for (name, spread), change in zip(spreads.items(), changes, strict=True):
                maps[name] = maps[name] + spread * (p.learning * change)
        asked = senses.asked("report", shown)
        return maps | {name: self.noise.scatter(estimate, p, column, noise) for name in asked}

    def events(self, columns: Columns) -> tuple[NDArray[Any], NDArray[Any]]:
        return with_gaps(senses.present(self.cues, columns), columns, night=2 ** len(self.cues))

    def inputs(self, columns: Columns) -> Columns:
        return senses.inputs(self.cues, columns)

    def pools_targets(self, columns: Columns) -> bool:
        return True

    def scales(self, columns: Columns) -> dict[str, float]:
        return senses.scales(self.cues, columns)


def between(places: NDArray[Any], position: Number) -> Number:
    """Weights that interpolate a map linearly."""
    passed = [np.clip((position - a) / (b - a), 0, 1) for a, b in pairwise(places)]
    return -np.diff([1, *passed, 0])


def places_for(positions: NDArray[Any]) -> Places:
    """A map is held at the positions that were used, or on an even grid if they are many."""
    used = np.unique(positions[~np.isnan(positions)])
    if len(used) > MOST_PLACES:
        # Round ends let people share one grid, and so one traced model.
        step = 10 ** np.floor(np.log10(np.ptp(used) / 3))
        ends = np.floor(used[0] / step) * step, np.ceil(used[-1] / step) * step
        used = np.linspace(*ends, MOST_PLACES)
    return tuple(used.tolist()) or (0.0,)


def recalibrator(
    name: str, integrator: Integrator, learning: Parameter, noise: ResponseNoise = senses.POINTING
) -> Callable[[Change], Learner]:
    """Make a learner of a recalibration rule and the integration rule that it goes with."""

    def declare(change: Change) -> Learner:
        bare = Learner(
            name=name,
            description=f"{inspect.getdoc(change)}{ADAPTING}",
            source=integrator.source,
            table="localisation",
            parameters={"learning": learning, **MAPS},
            noise=noise,
            smooth=integrator.smooth,
            task=Localising((), {}, integrator.rule, change, noise),
        )

        def on_design(design: Design) -> Learner:
            return _on_design(bare, design, declared)

        declared = replace(_on_design(bare, Design(), None), on_design=on_design)
        return declared

    return declare


@lru_cache(maxsize=32)
def _on_design(bare: Learner, design: Design, declared: Learner | None) -> Learner:
    assert bare.noise
    if design.buttons:
        raise InputError(
            f"{bare.name} has no account of buttons. To treat the reports as pointing, in every "
            "model that you compare, drop the table's `buttons` column."
        )
    if not 2 <= len(design.cues) <= MOST_CUES:
        raise InputError(
            f"{bare.name} needs from 2 to {MOST_CUES} cue_ columns, not {len(design.cues)}."
        )
    general = replace(
        bare,
        columns=senses.cue_columns(design),
        parameters={
            **bare.parameters,
            **senses.parameters(design),
            **bare.noise.parameters,
            **FORGETTING,
        },
        regimes=senses.regimes(design),
        implausible=partial(implausible, design.cues),
        made_from=declared,
    )
    single = _with_maps(general, design.cues, ((0.0,),) * len(design.cues))
    return replace(single, for_person=partial(_for_person, general, design.cues))


def _for_person(general: Learner, cues: tuple[Cue, ...], columns: Columns) -> Learner:
    return _with_maps(general, cues, tuple(places_for(columns[f"cue_{cue.name}"]) for cue in cues))


@lru_cache(maxsize=32)
def _with_maps(general: Learner, cues: tuple[Cue, ...], places: tuple[Places, ...]) -> Learner:
    states = {
        f"{cue.name}_shift": State(f"{cue.name} shift", "retention", places=own)
        for cue, own in zip(cues, places, strict=True)
    }
    assert isinstance(general.task, Localising)
    return replace(general, states=states, task=replace(general.task, cues=cues, states=states))
